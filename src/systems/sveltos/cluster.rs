//! The two kinds of cluster that Sveltos delivers to.

use serde::Deserialize;

use super::SVELTOS_CLUSTERS;
use crate::{
    model::{Id, Message, Name, Time},
    store::{Reader, Tracked},
    systems::{
        capi_cluster::{CAPI_CLUSTERS, CapiCluster},
        labels,
    },
    wire::{Meta, Object, Raw, Stamp, StringMap, Text, Undecodable},
};

#[derive(PartialEq)]
pub struct Cluster {
    pub name: Name,
    pub labels: StringMap,
    pub annotation_keys: Box<[Id]>,
    pub deleting: bool,
    /// Why it is not ready.
    pub failure: Option<Message>,
    labelled: Option<Time>,
    /// A resumption that only removed the field moves no timestamp, so only a watch sees it.
    pub paused: Tracked<bool>,
    pub ready: Tracked<bool>,
}

impl Cluster {
    fn new(name: Name, meta: &Meta, paused: bool, ready: Tracked<bool>, failure: Option<Message>) -> Self {
        Self {
            name,
            labels: meta.labels.clone(),
            annotation_keys: meta.annotations.iter().map(|(key, _)| Id::of("annotation", "", key)).collect(),
            deleting: meta.is_deleting(),
            failure: failure.filter(|_| !ready.value),
            labelled: meta.metadata_written(),
            paused: Tracked { value: paused, changed: meta.spec_written() },
            ready,
        }
    }

    /// The latest moment at which a selector can have begun to match it.
    pub fn joined(&self) -> Option<Time> {
        self.labelled.and(self.labelled.max(self.ready.changed).max(self.paused.changed))
    }

    /// A Profile selects in its own namespace, and a ClusterProfile in all.
    fn keys(&self) -> Vec<Id> {
        let labels = self.labels.to_map();
        [labels::keys(self.name.namespace(), &labels), labels::keys("", &labels)].concat()
    }

    fn inherit(&mut self, previous: &Self, now: Time) {
        self.labelled = if self.labels == previous.labels { previous.labelled } else { Some(now) };
        self.paused.inherit(&previous.paused, now);
        self.ready.inherit(&previous.ready, now);
    }
}

/// From a reference's `kind`, or from a summary's `clusterType`.
pub fn cluster_name(kind_or_type: &str, namespace: &str, name: &str) -> Name {
    let is_sveltos = kind_or_type == SVELTOS_CLUSTERS.kind || kind_or_type.eq_ignore_ascii_case("sveltos");
    Name::new(if is_sveltos { SVELTOS_CLUSTERS.kind } else { CAPI_CLUSTERS.kind }, namespace, name)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    paused: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    ready: Option<bool>,
    connection_status: Text,
    agent_last_report_time: Stamp,
    failure_message: Text,
}

pub struct SveltosClusterReader;

impl Reader for SveltosClusterReader {
    type Facts = Cluster;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Cluster), Undecodable> {
        let Object::<Spec, Status> { metadata, spec, status } = raw.decode()?;
        // `ready` latches, so the connection decides once a cluster has been reached.
        let failure = status.failure_message.to_lowercase();
        let agent_is_silent = failure.contains("agentlastreporttime") || failure.contains("heartbeat");
        let lost = status.connection_status == "Down" || agent_is_silent;
        let is_ready = status.ready == Some(true) && !lost;
        // In pull mode every heartbeat is a write to the status.
        let changed = metadata.status_written().filter(|_| !is_ready || status.agent_last_report_time.0.is_none());
        let (name, failure) = (metadata.name(SVELTOS_CLUSTERS.kind), Message::upstream(&status.failure_message));
        let ready = Tracked { value: is_ready, changed };
        let cluster = Cluster::new(name, &metadata, spec.paused == Some(true), ready, failure);
        Ok((metadata, cluster))
    }

    fn keys(&self, cluster: Option<&Cluster>) -> Vec<Id> {
        cluster.map(Cluster::keys).unwrap_or_default()
    }

    fn inherit(&self, cluster: &mut Cluster, previous: &Cluster, now: Time) {
        cluster.inherit(previous, now);
    }
}

pub struct CapiClusterReader;

impl Reader for CapiClusterReader {
    type Facts = Cluster;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Cluster), Undecodable> {
        let object: CapiCluster = raw.decode()?;
        let ready = Tracked { value: object.is_initialized(), changed: object.initialized_changed() };
        let name = object.metadata.name(CAPI_CLUSTERS.kind);
        let cluster = Cluster::new(name, &object.metadata, object.is_paused(), ready, object.why_unready());
        Ok((object.metadata, cluster))
    }

    fn keys(&self, cluster: Option<&Cluster>) -> Vec<Id> {
        cluster.map(Cluster::keys).unwrap_or_default()
    }

    fn inherit(&self, cluster: &mut Cluster, previous: &Cluster, now: Time) {
        cluster.inherit(previous, now);
    }
}
