//! What the add-on's rollouts need of a Cluster API cluster.

use std::collections::BTreeMap;

use crate::{
    model::{Id, Message, Name, Time},
    store::{Reader, Tracked},
    systems::{
        capi_cluster::{CAPI_CLUSTERS, CapiCluster},
        labels,
    },
    wire::{Condition, Meta, Raw, Undecodable},
};

#[derive(PartialEq)]
pub struct Cluster {
    pub name: Name,
    pub labels: BTreeMap<String, String>,
    pub deleting: bool,
    /// `spec.paused`. The pause annotation on a Cluster does not keep an edit from it.
    pub paused: Tracked<bool>,
    /// Any pause ended no later than this.
    pub resumed: Option<Time>,
    pub initialized: bool,
    /// Cluster API's own probe fails.
    pub disconnected: bool,
    /// When either of the last two changed.
    pub reach_changed: Option<Time>,
    /// No earlier than it got its labels, or a pause ended.
    pub labelled: Option<Time>,
    pub why_unready: Option<Message>,
}

pub struct ClusterReader;

impl Reader for ClusterReader {
    type Facts = Cluster;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Cluster), Undecodable> {
        let object: CapiCluster = raw.decode()?;
        let probe = object.status.conditions.find("RemoteConnectionProbe");
        let pause = object.status.conditions.find("Paused");
        let resumed = pause.and_then(Condition::since).max(object.metadata.spec_written());
        let cluster = Cluster {
            labelled: object.metadata.metadata_written().and_then(|labelled| resumed.max(Some(labelled))),
            why_unready: object.why_unready().filter(|_| !object.is_initialized()),
            name: object.metadata.name(CAPI_CLUSTERS.kind),
            labels: object.metadata.labels.to_map(),
            deleting: object.metadata.is_deleting(),
            paused: Tracked::new(object.is_paused()),
            resumed: pause.map_or(
                object.metadata.spec_written().filter(|_| object.metadata.generation > Some(1)),
                Condition::since,
            ),
            initialized: object.is_initialized(),
            disconnected: probe.is_some_and(Condition::is_false),
            reach_changed: object.initialized_changed().max(probe.and_then(Condition::since)),
        };
        Ok((object.metadata, cluster))
    }

    fn keys(&self, cluster: Option<&Cluster>) -> Vec<Id> {
        cluster.map(|cluster| labels::keys(cluster.name.namespace(), &cluster.labels)).unwrap_or_default()
    }

    fn inherit(&self, cluster: &mut Cluster, previous: &Cluster, now: Time) {
        cluster.paused.inherit(&previous.paused, now);
        cluster.resumed = previous.resumed.max(cluster.paused.became(false));
    }
}
