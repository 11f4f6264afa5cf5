//! ClusterProfile and Profile, which share one shape.

use kube::core::Selector;
use serde::{Deserialize, de::IgnoredAny};

use super::{
    PROMOTIONS,
    cluster::cluster_name,
    fingerprint::{Fingerprint, ProfileSpec, Promoted, SyncMode},
    problem::is_write_race,
    references::References,
    sources::SOURCES,
};
use crate::{
    model::{CONFIG_KINDS, Header, Id, Message, Name, Resource, Time, digest},
    store::Reader,
    systems::capi_cluster,
    wire::{IntOrString, List, Meta, Object, Raw, Secret, Stamp, Text, Undecodable, or_default},
};

const PAUSED_ANNOTATION: &str = "profile.projectsveltos.io/paused";

#[derive(PartialEq)]
pub struct Profile {
    pub header: Header,
    pub paused: bool,
    /// The controller has seen a pause, and not yet its end.
    pub suspended: bool,
    pub has_finalizer: bool,
    pub fingerprint: Fingerprint,
    /// The ClusterPromotion that owns it, and its copy of that one's spec.
    pub promotion: Option<Box<(Name, Promoted)>>,
    /// A copy written since then has the current values of the fields that we do not know.
    pub unknown_fields_written: Option<Time>,
    pub sync_mode: SyncMode,
    pub tier: i32,
    pub continue_on_conflict: bool,
    pub max_update: Option<IntOrString>,
    pub depends_on: Box<[Id]>,
    pub selector: Option<Selector>,
    /// Flux's. An empty namespace stands for each cluster's own.
    pub sources: Box<[Name]>,
    /// ConfigMaps and Secrets, likewise.
    pub configuration: Box<[Name]>,
    pub matching: ClusterSet,
    pub updating: ClusterSet,
    pub updated: ClusterSet,
    pub write_failures: Vec<WriteFailure>,
    pub spec_written: Option<Time>,
    pub metadata_written: Option<Time>,
    pub status_written: Option<Time>,
    /// The controller has written more than `dependenciesHash` since the spec changed.
    pub status_follows_spec: bool,
    status_digest: u64,
}

/// The controller could not write this cluster's summary.
#[derive(PartialEq)]
pub struct WriteFailure {
    pub cluster: Name,
    pub message: Option<Message>,
    pub at: Option<Time>,
}

/// Upstream's lists have held duplicates.
#[derive(PartialEq)]
pub struct ClusterSet(Box<[Name]>);

impl ClusterSet {
    fn new(references: &[Reference]) -> Self {
        let mut names: Vec<_> = references.iter().map(Reference::name).collect();
        names.sort_unstable_by_key(Name::id);
        names.dedup();
        Self(names.into())
    }

    pub fn contains(&self, cluster: &Name) -> bool {
        self.0.binary_search_by_key(&cluster.id(), Name::id).is_ok()
    }

    pub fn names(&self) -> &[Name] {
        &self.0
    }
}

impl Profile {
    /// Whether a `maxUpdate` rollout is under way, by the profile's own account.
    pub fn has_waves(&self) -> bool {
        !self.updating.names().is_empty() || !self.updated.names().is_empty()
    }

    /// The controller reads any string as a percentage, `"5"` included, and zero as no limit.
    /// <https://github.com/projectsveltos/addon-controller/blob/60c63580/controllers/profile_utils.go>
    pub fn max_concurrent(&self) -> Option<u64> {
        let limit = self.max_update.as_ref()?;
        let resolved = match limit {
            IntOrString::Int(_) => limit.count()?,
            IntOrString::String(_) => {
                let percent = limit.percent().or_else(|| limit.count())?;
                percent.saturating_mul(self.matching.names().len() as u64).div_ceil(100)
            }
        };
        (resolved > 0).then_some(resolved)
    }
}

#[derive(Default, Deserialize, Hash)]
#[serde(default)]
struct Reference {
    kind: Text,
    namespace: Text,
    name: Text,
}

impl Reference {
    fn name(&self) -> Name {
        cluster_name(&self.kind, &self.namespace, &self.name)
    }
}

#[derive(Default, Deserialize, Hash)]
#[serde(default)]
struct Wave {
    hash: Secret,
    clusters: List<Reference>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct FailedCluster {
    #[serde(deserialize_with = "or_default")]
    cluster_ref: Reference,
    failure_message: Text,
    last_failure_time: Stamp,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    matching_clusters: List<Reference>,
    #[serde(deserialize_with = "or_default")]
    updating_clusters: Wave,
    #[serde(deserialize_with = "or_default")]
    updated_clusters: Wave,
    failed_clusters: List<FailedCluster>,
    reconciliation_suspended: Option<bool>,
}

pub struct ProfileReader(pub &'static Resource);

impl Reader for ProfileReader {
    type Facts = Profile;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Profile), Undecodable> {
        let Object::<ProfileSpec, Status> { metadata, spec, status } = raw.decode()?;
        let references = raw.decode::<Object<References, Option<IgnoredAny>>>()?.spec;
        let write_failure = |failed: &FailedCluster| WriteFailure {
            cluster: failed.cluster_ref.name(),
            message: Message::upstream(&failed.failure_message),
            at: failed.last_failure_time.0,
        };
        let (spec_written, status_written) = (metadata.spec_written(), metadata.status_written());
        let fingerprint = spec.fingerprint(self.0.namespaced);
        let is_first_generation = metadata.generation == Some(1);
        let is_failure = |failed: &&FailedCluster| {
            !is_write_race(&failed.failure_message) && !failed.failure_message.ends_with("being deleted")
        };
        let profile = Profile {
            header: metadata.header(self.0.kind),
            // The second is copied onto every summary, and pauses it.
            paused: [PAUSED_ANNOTATION, capi_cluster::PAUSED_ANNOTATION]
                .iter()
                .any(|key| metadata.annotations.has(key)),
            suspended: status.reconciliation_suspended == Some(true),
            has_finalizer: metadata.finalizers.iter().any(|finalizer| finalizer.ends_with("projectsveltos.io")),
            fingerprint,
            promotion: metadata
                .owner(PROMOTIONS.kind)
                .filter(|_| !self.0.namespaced)
                .map(|owner| Box::new((Name::new(PROMOTIONS.kind, "", &owner.name), spec.promoted()))),
            unknown_fields_written: if fingerprint.unknown == 0 { Some(Time::MIN) } else { spec_written },
            sync_mode: spec.sync_mode,
            tier: spec.tier(),
            continue_on_conflict: spec.continue_on_conflict,
            depends_on: spec.depends_on.iter().map(|name| Id::of(self.0.kind, &metadata.namespace, name)).collect(),
            max_update: spec.max_update,
            selector: references.selector(),
            sources: references.of_kinds(&SOURCES, &metadata.namespace),
            configuration: references.of_kinds(&CONFIG_KINDS, &metadata.namespace),
            matching: ClusterSet::new(&status.matching_clusters),
            updating: ClusterSet::new(&status.updating_clusters.clusters),
            updated: ClusterSet::new(&status.updated_clusters.clusters),
            write_failures: status.failed_clusters.iter().filter(is_failure).map(write_failure).collect(),
            spec_written,
            metadata_written: metadata.metadata_written(),
            status_written,
            status_follows_spec: spec_written.is_some()
                && (status_written > spec_written || (is_first_generation && status_written.is_some())),
            status_digest: digest((
                &status.matching_clusters,
                &status.updating_clusters,
                &status.updated_clusters,
                status.failed_clusters.len(),
            )),
        };
        Ok((metadata, profile))
    }

    fn inherit(&self, profile: &mut Profile, previous: &Profile, now: Time) {
        let status_changed = profile.status_digest != previous.status_digest;
        if profile.header.generation == previous.header.generation {
            // The manager's edits to labels move its timestamp too.
            profile.spec_written = previous.spec_written;
            profile.status_follows_spec = previous.status_follows_spec || status_changed;
        } else {
            // An edit that only removes fields leaves every manager's timestamp as it was.
            if profile.spec_written <= previous.spec_written {
                profile.spec_written = Some(now);
            }
            profile.status_follows_spec = status_changed && profile.status_written > profile.spec_written;
        }
        let is_edited = profile.fingerprint.unknown != previous.fingerprint.unknown;
        profile.unknown_fields_written = if is_edited { profile.spec_written } else { previous.unknown_fields_written };
    }
}
