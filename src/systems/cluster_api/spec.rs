//! The specs of both kinds, in both versions. The names of their fields do not collide.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{
    model::{Time, digest},
    wire::{IntOrString, Secret, Stamp, Text, or_default},
};

/// What makes a Machine outdated. Replicas, limits, labels and timeouts change with no rollout.
/// <https://github.com/kubernetes-sigs/cluster-api/blob/ae7ff047db49/core/reconcilers/machinedeployment/mdutil/util.go>
#[derive(Clone, Copy, PartialEq, Hash)]
pub struct Template {
    pub version: Option<u64>,
    rest: u64,
}

/// The hash of a Kubernetes version, to which the webhooks add a missing `v`.
pub fn version_digest(version: &str) -> Option<u64> {
    (!version.is_empty()).then(|| digest(version.trim_start_matches('v')))
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub replicas: Option<u32>,
    #[serde(deserialize_with = "or_default")]
    rollout: RolloutSpec,
    rollout_after: Stamp,

    // MachineDeployment
    pub cluster_name: Text,
    pub paused: Option<bool>,
    strategy: Option<Strategy>,
    #[serde(deserialize_with = "or_default")]
    template: MachineTemplate,

    // KubeadmControlPlane
    version: Text,
    #[serde(deserialize_with = "or_default")]
    machine_template: MachineTemplate,
    /// Holds secrets, so it is only hashed. An API server writes its keys in order.
    kubeadm_config_spec: Option<Box<RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RolloutSpec {
    after: Stamp,
    strategy: Option<Strategy>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Strategy {
    r#type: Text,
    rolling_update: Option<Limits>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Limits {
    max_surge: Option<IntOrString>,
    max_unavailable: Option<IntOrString>,
}

#[derive(Default, Deserialize, Hash)]
#[serde(default, rename_all = "camelCase")]
struct MachineTemplate {
    #[serde(deserialize_with = "or_default")]
    spec: MachineSpec,
    infrastructure_ref: Option<Reference>,
}

#[derive(Default, Deserialize, Hash)]
#[serde(default, rename_all = "camelCase")]
struct MachineSpec {
    version: Text,
    failure_domain: Text,
    bootstrap: Option<Bootstrap>,
    infrastructure_ref: Option<Reference>,
}

#[derive(Default, Deserialize, Hash)]
#[serde(default, rename_all = "camelCase")]
struct Bootstrap {
    config_ref: Option<Reference>,
    data_secret_name: Secret,
}

/// Without its API version, which changes when a provider is upgraded.
#[derive(Default, Deserialize, Hash)]
#[serde(default)]
struct Reference {
    kind: Text,
    name: Text,
}

impl Spec {
    pub fn template(&self) -> Template {
        let configuration = self.kubeadm_config_spec.as_deref().map(RawValue::get);
        Template {
            version: version_digest(&self.version).or_else(|| version_digest(&self.template.spec.version)),
            rest: digest((&self.template, &self.machine_template, configuration)),
        }
    }

    /// From this time on, every older Machine is outdated.
    pub fn forced_after(&self) -> Option<Time> {
        self.rollout.after.0.or(self.rollout_after.0)
    }

    fn strategy(&self) -> Option<&Strategy> {
        self.rollout.strategy.as_ref().or(self.strategy.as_ref())
    }

    pub fn replaces_on_delete(&self) -> bool {
        self.strategy().is_some_and(|strategy| strategy.r#type == "OnDelete")
    }

    /// How many Machines a MachineDeployment replaces at once. `maxUnavailable` alone is usually 0.
    pub fn deployment_concurrency(&self) -> Option<u64> {
        let desired = u64::from(self.replicas?);
        let limits = self.strategy().and_then(|strategy| strategy.rolling_update.as_ref());
        let surge = limits.and_then(|limits| limits.max_surge.as_ref()).map_or(Some(1), |n| n.rounded_up(desired))?;
        let unavailable =
            limits.and_then(|limits| limits.max_unavailable.as_ref()).map_or(Some(0), |n| n.rounded_down(desired))?;
        (!self.replaces_on_delete()).then_some(surge.saturating_add(unavailable.min(desired)).max(1))
    }
}
