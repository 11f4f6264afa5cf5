//! The two kinds of cluster that Sveltos delivers to.

use serde::Deserialize;

use super::SVELTOS_CLUSTERS;
use crate::{
    model::{Name, Resource, Time},
    store::{Reader, Tracked},
    systems::capi_cluster::{CAPI_CLUSTERS, CapiCluster},
    wire::{Meta, Object, Raw, Text, Undecodable},
};

#[derive(PartialEq)]
pub struct Cluster {
    /// A resumption that only removed the field moves no timestamp, so only a watch sees it.
    pub paused: Tracked<bool>,
    pub ready: Tracked<bool>,
}

impl Cluster {
    fn inherit(&mut self, previous: &Self, now: Time) {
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
    failure_message: Text,
}

#[derive(Default)]
pub struct SveltosClusterReader;

impl Reader for SveltosClusterReader {
    type Facts = Cluster;

    fn resource(&self) -> &'static Resource {
        &SVELTOS_CLUSTERS
    }

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Cluster), Undecodable> {
        let Object::<Spec, Status> { metadata, spec, status } = raw.decode()?;
        // `ready` latches, so the connection decides once a cluster has been reached.
        let failure = status.failure_message.to_lowercase();
        let agent_is_silent = failure.contains("agentlastreporttime") || failure.contains("heartbeat");
        let lost = status.connection_status == "Down" || agent_is_silent;
        let cluster = Cluster {
            paused: Tracked { value: spec.paused == Some(true), changed: metadata.spec_written() },
            ready: Tracked { value: status.ready == Some(true) && !lost, changed: metadata.status_written() },
        };
        Ok((metadata, cluster))
    }

    fn inherit(&self, cluster: &mut Cluster, previous: &Cluster, now: Time) {
        cluster.inherit(previous, now);
    }
}

#[derive(Default)]
pub struct CapiClusterReader;

impl Reader for CapiClusterReader {
    type Facts = Cluster;

    fn resource(&self) -> &'static Resource {
        &CAPI_CLUSTERS
    }

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Cluster), Undecodable> {
        let object: CapiCluster = raw.decode()?;
        let cluster = Cluster {
            paused: Tracked { value: object.is_paused(), changed: object.metadata.spec_written() },
            ready: Tracked { value: object.is_initialized(), changed: object.initialized_changed() },
        };
        Ok((object.metadata, cluster))
    }

    fn inherit(&self, cluster: &mut Cluster, previous: &Cluster, now: Time) {
        cluster.inherit(previous, now);
    }
}
