//! What the add-on's rollouts need of a Cluster API cluster.

use std::collections::BTreeMap;

use crate::{
    model::{Id, Name, Resource, Time},
    store::{Reach, Reader},
    systems::capi_cluster::{CAPI_CLUSTERS, CapiCluster},
    wire::{Condition, Meta, Raw, Undecodable},
};

#[derive(PartialEq)]
pub struct Cluster {
    pub name: Name,
    pub labels: BTreeMap<String, String>,
    pub deleting: bool,
    /// `spec.paused`. The pause annotation on a Cluster does not keep an edit from it.
    pub paused: bool,
    /// When a pause was seen to end.
    pub resumed: Option<Time>,
    pub initialized: bool,
    /// Cluster API's own probe fails.
    pub disconnected: bool,
    /// When either of the last two changed.
    pub reach_changed: Option<Time>,
}

/// What clusters are found under.
pub fn namespace_id(namespace: &str) -> Id {
    Id::of("Namespace", "", namespace)
}

#[derive(Default)]
pub struct ClusterReader;

impl Reader for ClusterReader {
    type Facts = Cluster;
    // A new cluster or label can make it the target of any selector.
    const REACH: Reach = Reach::All;

    fn resource(&self) -> &'static Resource {
        &CAPI_CLUSTERS
    }

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Cluster), Undecodable> {
        let object: CapiCluster = raw.decode()?;
        let probe = object.status.conditions.find("RemoteConnectionProbe");
        let cluster = Cluster {
            name: object.metadata.name(CAPI_CLUSTERS.kind),
            labels: object.metadata.labels.iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect(),
            deleting: object.metadata.is_deleting(),
            paused: object.is_paused(),
            resumed: None,
            initialized: object.is_initialized(),
            disconnected: probe.is_some_and(Condition::is_false),
            reach_changed: object.initialized_changed().max(probe.and_then(Condition::since)),
        };
        Ok((object.metadata, cluster))
    }

    fn parent(&self, meta: &Meta, _: Option<&Cluster>) -> Option<Id> {
        Some(namespace_id(&meta.namespace))
    }

    fn inherit(&self, cluster: &mut Cluster, previous: &Cluster, now: Time) {
        cluster.resumed = if previous.paused && !cluster.paused { Some(now) } else { previous.resumed };
    }
}
