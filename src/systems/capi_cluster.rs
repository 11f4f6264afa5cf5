//! Cluster API's `Cluster`, which several systems deliver to.

use serde::Deserialize;

use crate::{
    model::{Message, Resource, Time},
    wire::{Condition, Conditions, Object, or_default},
};

pub static CAPI_CLUSTERS: Resource = Resource {
    group: "cluster.x-k8s.io",
    kind: "Cluster",
    plural: "clusters",
    versions: &["v1beta2", "v1beta1"],
    namespaced: true,
};

/// Names the Cluster that an object belongs to.
pub const CLUSTER_LABEL: &str = "cluster.x-k8s.io/cluster-name";
/// Pauses whatever carries it, with any value.
pub const PAUSED_ANNOTATION: &str = "cluster.x-k8s.io/paused";

pub type CapiCluster = Object<Spec, Status>;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Spec {
    paused: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub conditions: Conditions,
    pub control_plane_ready: Option<bool>,
    #[serde(deserialize_with = "or_default")]
    initialization: Initialization,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Initialization {
    control_plane_initialized: Option<bool>,
}

impl CapiCluster {
    pub fn is_paused(&self) -> bool {
        self.spec.paused == Some(true)
    }

    /// In any of the three ways that the versions say it.
    pub fn is_initialized(&self) -> bool {
        self.status.conditions.is_true("ControlPlaneInitialized")
            || self.status.initialization.control_plane_initialized == Some(true)
            || self.status.control_plane_ready == Some(true)
    }

    /// From the earliest stage of provisioning that has not succeeded.
    pub fn why_unready(&self) -> Option<Message> {
        let stages = ["InfrastructureReady", "ControlPlaneInitialized", "ControlPlaneAvailable", "ControlPlaneReady"];
        let conditions = stages.into_iter().filter_map(|stage| self.status.conditions.find(stage));
        conditions.filter(|condition| !condition.is_true()).find_map(Condition::message)
    }

    /// When [`Self::is_initialized`] last changed.
    pub fn initialized_changed(&self) -> Option<Time> {
        self.status.conditions.find("ControlPlaneInitialized")?.since()
    }
}
