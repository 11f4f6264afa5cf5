//! Sveltos: a ClusterProfile or Profile, joined with the ClusterSummary and the cluster of each target, and a
//! ClusterPromotion, joined with the profile of each stage.
//!
//! The profile's own lists of updated and updating clusters are cleared before the last wave has
//! deployed, so the summaries decide. `docs/systems/sveltos.md` describes the result.

mod cluster;
mod conflicts;
mod demo;
mod dependencies;
mod fingerprint;
mod problem;
mod profile;
mod promotion;
mod references;
mod releases;
mod rollout;
mod sources;
mod stages;
mod summaries;
mod summary;
mod target;
mod unlisted;

use std::cell::OnceCell;

pub use fingerprint::{Fingerprint, ProfileSpec};
pub use sources::GIT_REPOSITORIES;

use self::{
    cluster::{CapiClusterReader, SveltosClusterReader},
    dependencies::Prerequisites,
    profile::{Profile, ProfileReader},
    promotion::PromotionReader,
    sources::{SOURCES, SourceReader},
    summary::SummaryReader,
};
use super::{System, capi_cluster::CAPI_CLUSTERS, demo::DemoFleet};
use crate::{
    model::{Id, Input, Kind, Need, Pace, Reported, Resource, Rollout, Time},
    store::{Sink, Table, Unreadable},
};

const GROUP: &str = "config.projectsveltos.io";

const fn resource(group: &'static str, kind: &'static str, plural: &'static str, namespaced: bool) -> Resource {
    Resource { group, kind, plural, versions: &["v1beta1"], namespaced }
}

pub static CLUSTER_PROFILES: Resource = resource(GROUP, "ClusterProfile", "clusterprofiles", false);
pub static PROFILES: Resource = resource(GROUP, "Profile", "profiles", true);
pub static PROMOTIONS: Resource = resource(GROUP, "ClusterPromotion", "clusterpromotions", false);
pub static SUMMARIES: Resource = resource(GROUP, "ClusterSummary", "clustersummaries", true);
pub static SVELTOS_CLUSTERS: Resource = resource("lib.projectsveltos.io", "SveltosCluster", "sveltosclusters", true);

/// Every kind reads the summaries, the clusters and the Flux sources, beside its own inputs.
macro_rules! inputs {
    ($($resource:ident: $need:ident),+) => {
        &[
            $(Input::new(&$resource, Need::$need),)+
            Input::new(&SUMMARIES, Need::Required),
            Input::new(&SVELTOS_CLUSTERS, Need::IfServed),
            Input::new(&CAPI_CLUSTERS, Need::IfServed),
            Input::new(SOURCES[0], Need::Optional),
            Input::new(SOURCES[1], Need::Optional),
            Input::new(SOURCES[2], Need::Optional),
        ]
    };
}

static CLUSTER_PROFILE: Kind = Kind {
    system: "sveltos",
    name: CLUSTER_PROFILES.kind,
    plural: CLUSTER_PROFILES.plural,
    group: GROUP,
    namespaced: false,
    has_objects: true,
    has_versions: false,
    reported: Reported::Always,
    pace: Pace::SOFTWARE,
    // A profile of the other kind can be the winner of a conflict.
    inputs: inputs![CLUSTER_PROFILES: Anchor, PROFILES: Optional, PROMOTIONS: Optional],
    target_noun: "cluster",
    targets_are_clusters: true,
    reasons: &[target::Reason::TEXTS],
};

static PROFILE: Kind = Kind {
    name: PROFILES.kind,
    plural: PROFILES.plural,
    namespaced: true,
    inputs: inputs![PROFILES: Anchor, CLUSTER_PROFILES: Optional],
    ..CLUSTER_PROFILE
};

static PROMOTION: Kind = Kind {
    name: PROMOTIONS.kind,
    plural: PROMOTIONS.plural,
    reported: Reported::WherePermitted,
    inputs: inputs![PROMOTIONS: Anchor, CLUSTER_PROFILES: Required, PROFILES: Optional],
    ..CLUSTER_PROFILE
};

pub fn systems() -> Vec<Box<dyn System>> {
    vec![Box::new(Sveltos::default())]
}

struct Sveltos {
    cluster_profiles: Table<ProfileReader>,
    profiles: Table<ProfileReader>,
    promotions: Table<PromotionReader>,
    summaries: Table<SummaryReader>,
    sveltos_clusters: Table<SveltosClusterReader>,
    capi_clusters: Table<CapiClusterReader>,
    sources: [Table<SourceReader>; 3],
    prerequisites: OnceCell<Prerequisites>,
}

impl Default for Sveltos {
    fn default() -> Self {
        Self {
            cluster_profiles: Table::new(&CLUSTER_PROFILES, ProfileReader(&CLUSTER_PROFILES)),
            profiles: Table::new(&PROFILES, ProfileReader(&PROFILES)),
            promotions: Table::new(&PROMOTIONS, PromotionReader),
            summaries: Table::new(&SUMMARIES, SummaryReader),
            sveltos_clusters: Table::new(&SVELTOS_CLUSTERS, SveltosClusterReader),
            capi_clusters: Table::new(&CAPI_CLUSTERS, CapiClusterReader),
            sources: SOURCES.map(|resource| Table::new(resource, SourceReader(resource))),
            prerequisites: OnceCell::new(),
        }
    }
}

impl Sveltos {
    /// Of either kind, if it exists and could be read.
    fn profile(&self, id: Id) -> Option<&Profile> {
        [&self.cluster_profiles, &self.profiles].into_iter().find_map(|table| table.available()?.get(id))?.ok()
    }
}

impl System for Sveltos {
    fn kinds(&self) -> Vec<&'static Kind> {
        vec![&CLUSTER_PROFILE, &PROFILE, &PROMOTION]
    }

    fn tables(&mut self) -> Vec<&mut dyn Sink> {
        let [git, oci, buckets] = &mut self.sources;
        vec![
            &mut self.cluster_profiles,
            &mut self.profiles,
            &mut self.promotions,
            &mut self.summaries,
            &mut self.sveltos_clusters,
            &mut self.capi_clusters,
            git,
            oci,
            buckets,
        ]
    }

    fn rollouts(&self) -> Vec<Id> {
        self.cluster_profiles.ids().chain(self.profiles.ids()).chain(self.promotions.ids()).collect()
    }

    fn evaluate(&self, id: Id, now: Time) -> Option<Rollout> {
        match self.promotions.get(id) {
            Some(Ok(promotion)) => return Some(stages::evaluate(self, promotion, now)),
            Some(Err(Unreadable(name))) => return Some(Rollout::unreadable(&PROMOTION, name)),
            None => {}
        }
        let (kind, profile) = match self.cluster_profiles.get(id) {
            Some(profile) => (&CLUSTER_PROFILE, profile),
            None => (&PROFILE, self.profiles.get(id)?),
        };
        Some(match profile {
            Ok(profile) => {
                let mut rollout = rollout::evaluate(self, kind, profile, now);
                stages::hold_if_behind(self, profile, &mut rollout);
                rollout
            }
            Err(Unreadable(name)) => Rollout::unreadable(kind, name),
        })
    }

    fn clear_cache(&mut self) {
        self.prerequisites.take();
    }

    fn demo(&self, fleet: &mut DemoFleet) {
        demo::play(fleet);
    }
}
