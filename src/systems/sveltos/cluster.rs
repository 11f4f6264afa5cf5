//! The two kinds of cluster that Sveltos delivers to.

use serde::Deserialize;

use super::SVELTOS_CLUSTERS;
use crate::{
    model::{Name, Resource, Time},
    store::{Reach, Reader},
    systems::capi_cluster::{CAPI_CLUSTERS, CapiCluster},
    wire::{Meta, Object, Raw, Text, Undecodable},
};

#[derive(PartialEq)]
pub struct Cluster {
    pub paused: bool,
    pub ready: bool,
    /// The last change of `ready` was no later than this.
    pub ready_changed: Option<Time>,
    /// The last pause or unpause was no later than this, unless it only removed the field.
    pub spec_written: Option<Time>,
}

impl Cluster {
    /// Keeps heartbeats and edits to labels from moving the times.
    fn inherit(&mut self, previous: &Self, now: Time) {
        self.ready_changed = if self.ready == previous.ready { previous.ready_changed } else { Some(now) };
        self.spec_written = if self.paused == previous.paused { previous.spec_written } else { Some(now) };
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
    const REACH: Reach = Reach::Referrers;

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
            paused: spec.paused == Some(true),
            ready: status.ready == Some(true) && !lost,
            ready_changed: metadata.status_written(),
            spec_written: metadata.spec_written(),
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
    const REACH: Reach = Reach::Referrers;

    fn resource(&self) -> &'static Resource {
        &CAPI_CLUSTERS
    }

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Cluster), Undecodable> {
        let object: CapiCluster = raw.decode()?;
        let cluster = Cluster {
            paused: object.is_paused(),
            ready: object.is_initialized(),
            ready_changed: object.initialized_changed(),
            spec_written: object.metadata.spec_written(),
        };
        Ok((object.metadata, cluster))
    }

    fn inherit(&self, cluster: &mut Cluster, previous: &Cluster, now: Time) {
        cluster.inherit(previous, now);
    }
}
