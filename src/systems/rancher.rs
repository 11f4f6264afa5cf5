//! Rancher: whether marked Cluster API clusters have arrived, and who runs the current agent.
//!
//! No upstream object stands for either rollout. Of Rancher's two kinds called `Cluster` only the
//! management one is read: the provisioning one mirrors it, and its `status.ready` never turns false.
//! `docs/systems/rancher.md` describes the result.

mod agent;
mod demo;
mod downstream;
mod import;

use self::{
    agent::SettingReader,
    downstream::DownstreamReader,
    import::{CandidateReader, NamespaceReader},
};
use super::{System, capi_cluster::CAPI_CLUSTERS, demo::DemoFleet};
use crate::{
    model::{Id, Input, Kind, Need, Pace, Reported, Resource, Rollout, Time},
    store::{Sink, Table},
};

pub static MANAGEMENT_CLUSTERS: Resource = Resource {
    group: "management.cattle.io",
    kind: "Cluster",
    plural: "clusters",
    versions: &["v3"],
    namespaced: false,
};

pub static SETTINGS: Resource = Resource { kind: "Setting", plural: "settings", ..MANAGEMENT_CLUSTERS };

pub static NAMESPACES: Resource =
    Resource { group: "", kind: "Namespace", plural: "namespaces", versions: &["v1"], ..MANAGEMENT_CLUSTERS };

static CLUSTER_IMPORT: Kind = Kind {
    system: "rancher",
    name: "ClusterImport",
    plural: "clusterimports",
    group: MANAGEMENT_CLUSTERS.group,
    namespaced: false,
    has_objects: false,
    has_versions: false,
    reported: Reported::Always,
    pace: Pace::SOFTWARE,
    inputs: &[
        Input::new(&MANAGEMENT_CLUSTERS, Need::Anchor),
        Input::new(&CAPI_CLUSTERS, Need::Anchor),
        Input::new(&NAMESPACES, Need::Required),
    ],
    target_noun: "cluster",
    targets_are_clusters: true,
    reasons: &[import::Reason::TEXTS, downstream::Reason::TEXTS],
};

static CLUSTER_AGENT: Kind = Kind {
    name: "ClusterAgent",
    plural: "clusteragents",
    inputs: &[Input::new(&MANAGEMENT_CLUSTERS, Need::Anchor), Input::new(&SETTINGS, Need::Required)],
    target_noun: "cluster",
    targets_are_clusters: true,
    reasons: &[agent::Reason::TEXTS, downstream::Reason::TEXTS],
    ..CLUSTER_IMPORT
};

pub fn systems() -> Vec<Box<dyn System>> {
    vec![Box::new(Rancher {
        downstreams: Table::new(&MANAGEMENT_CLUSTERS, DownstreamReader),
        settings: Table::new(&SETTINGS, SettingReader),
        candidates: Table::new(&CAPI_CLUSTERS, CandidateReader),
        namespaces: Table::new(&NAMESPACES, NamespaceReader),
    })]
}

struct Rancher {
    downstreams: Table<DownstreamReader>,
    settings: Table<SettingReader>,
    candidates: Table<CandidateReader>,
    namespaces: Table<NamespaceReader>,
}

impl System for Rancher {
    fn kinds(&self) -> Vec<&'static Kind> {
        vec![&CLUSTER_IMPORT, &CLUSTER_AGENT]
    }

    fn tables(&mut self) -> Vec<&mut dyn Sink> {
        vec![&mut self.downstreams, &mut self.settings, &mut self.candidates, &mut self.namespaces]
    }

    fn rollouts(&self) -> Vec<Id> {
        self.candidates
            .index()
            .keys()
            .chain(self.namespaces.index().keys())
            .chain(self.downstreams.index().keys())
            .collect()
    }

    fn evaluate(&self, id: Id, _now: Time) -> Option<Rollout> {
        import::evaluate(self, id).or_else(|| agent::evaluate(self, id))
    }

    fn demo(&self, fleet: &mut DemoFleet) {
        demo::play(fleet);
    }
}
