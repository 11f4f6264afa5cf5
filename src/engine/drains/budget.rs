//! A PodDisruptionBudget.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::{Selector, SelectorExt};
use serde::Deserialize;

use super::pod::Pod;
use crate::{
    model::{Name, Resource},
    wire::{Conditions, Object, Raw, Text, Undecodable},
};

pub static BUDGETS: Resource = Resource {
    group: "policy",
    kind: "PodDisruptionBudget",
    plural: "poddisruptionbudgets",
    versions: &["v1"],
    namespaced: true,
};

pub struct Budget {
    pub name: Name,
    /// An empty one covers every pod of the namespace, and a missing one none.
    selector: Option<Selector>,
    pub lets_unready_pods_go: bool,
    /// Its status is about its present spec.
    pub is_observed: bool,
    /// The controller cannot compute it, as with `maxUnavailable` over the pods of a Job.
    pub is_broken: bool,
    pub allowed: i64,
    pub healthy: i64,
    pub needed: i64,
    pub expected: i64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    selector: Option<LabelSelector>,
    unhealthy_pod_eviction_policy: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    observed_generation: i64,
    disruptions_allowed: i64,
    current_healthy: i64,
    desired_healthy: i64,
    expected_pods: i64,
    conditions: Conditions,
}

impl Budget {
    pub fn read(raw: Raw<'_>) -> Result<Self, Undecodable> {
        let Object::<Spec, Status> { metadata, spec, status } = raw.decode()?;
        Ok(Self {
            name: metadata.name(BUDGETS.kind),
            selector: spec.selector.and_then(|selector| selector.try_into().ok()),
            lets_unready_pods_go: spec.unhealthy_pod_eviction_policy == "AlwaysAllow",
            is_observed: Some(status.observed_generation) >= metadata.generation,
            is_broken: status.conditions.find("DisruptionAllowed").is_some_and(|it| it.reason == "SyncFailed"),
            allowed: status.disruptions_allowed,
            healthy: status.current_healthy,
            needed: status.desired_healthy,
            expected: status.expected_pods,
        })
    }

    /// For a pod of its own namespace.
    pub fn covers(&self, pod: &Pod) -> bool {
        self.selector.as_ref().is_some_and(|selector| selector.matches(&pod.labels))
    }
}
