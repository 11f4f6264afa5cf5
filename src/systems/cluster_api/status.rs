//! The status of a pool or a Machine, which v1beta1 has in an old style and, since v1.9, a new one.

use serde::{Deserialize, de::IgnoredAny};

use super::target::PoolFault;
use crate::{
    model::{Fault, Time},
    systems::mentions::{is_identifier, named},
    wire::{Condition, Conditions, Raw, Text, or_default},
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub observed_generation: Option<i64>,
    pub replicas: Option<u32>,
    /// Old style only.
    pub updated_replicas: Option<u32>,
    /// Means one thing in each version, as do the conditions.
    pub ready_replicas: Option<u32>,
    pub conditions: Conditions,
    up_to_date_replicas: Option<u32>,
    v1beta2: Option<NewStyle>,

    pub node_ref: Option<IgnoredAny>,
    #[serde(deserialize_with = "or_default")]
    pub node_info: NodeInfo,
    failure_reason: Text,
    failure_message: Text,
    #[serde(deserialize_with = "or_default")]
    deprecated: Deprecated,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NewStyle {
    pub up_to_date_replicas: Option<u32>,
    pub ready_replicas: Option<u32>,
    pub conditions: Conditions,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeInfo {
    pub kubelet_version: Text,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Deprecated {
    #[serde(deserialize_with = "or_default")]
    v1beta1: OldStyle,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct OldStyle {
    conditions: Conditions,
    failure_reason: Text,
    failure_message: Text,
}

impl Status {
    /// `None` where there is only the old style.
    pub fn take_new_style(&mut self, raw: Raw<'_>) -> Option<NewStyle> {
        if raw.version == "v1beta1" || raw.version.starts_with("v1alpha") {
            return self.v1beta2.take();
        }
        Some(NewStyle {
            up_to_date_replicas: self.up_to_date_replicas,
            ready_replicas: self.ready_replicas,
            conditions: std::mem::take(&mut self.conditions),
        })
    }

    /// Of either style, wherever this version has them.
    pub fn all_conditions(&self) -> impl Iterator<Item = &Condition> {
        let new_style = self.v1beta2.iter().flat_map(|style| style.conditions.iter());
        new_style.chain(self.conditions.iter()).chain(self.deprecated.v1beta1.conditions.iter())
    }

    /// What keeps a MachineSet or a control plane from creating or deleting a Machine.
    /// <https://github.com/kubernetes-sigs/cluster-api/blob/ae7ff047db49/core/reconcilers/machineset/machineset_preflight.go>
    pub fn failed_preflight_check(&self) -> Option<Fault> {
        let blocked = self.all_conditions().find(|condition| {
            (condition.reason == "PreflightCheckFailed" && !condition.is_true())
                || (condition.is_true() && condition.raw_message().contains("is blocked because"))
        })?;
        let parts = blocked.raw_message().split("\" preflight check failed");
        let checks = parts.filter_map(|part| Some(part.rsplit_once('"')?.1));
        let checks = named("check", checks.filter(|word| is_identifier(word)));
        Some(Fault::new(PoolFault::PreflightCheckFailed, blocked.message()).held_up_by(checks.as_ref()))
    }

    /// The words about a Machine's failure. It was terminal up to v1.10. Since then a Machine can recover,
    /// and nothing clears the fields, so the deprecated ones count only until it has a node.
    /// <https://github.com/kubernetes-sigs/cluster-api/blob/ae7ff047db49/docs/book/src/developer/providers/contracts/infra-machine.md#inframachine-terminal-failures>
    pub fn failure(&self) -> Option<&str> {
        let OldStyle { failure_reason, failure_message, .. } = &self.deprecated.v1beta1;
        let deprecated = self.node_ref.is_none().then_some((failure_reason, failure_message));
        let mut places = [(&self.failure_reason, &self.failure_message)].into_iter().chain(deprecated);
        let (reason, message) = places.find(|(reason, _)| !reason.is_empty())?;
        Some(if message.is_empty() { reason } else { message })
    }
}

/// What is kept of a condition.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Flag {
    pub is_present: bool,
    pub is_true: bool,
    pub is_false: bool,
    pub since: Option<Time>,
}

impl From<Option<&Condition>> for Flag {
    fn from(condition: Option<&Condition>) -> Self {
        let flag = |it: &Condition| Self {
            is_present: true,
            is_true: it.is_true(),
            is_false: it.is_false(),
            since: it.since(),
        };
        condition.map(flag).unwrap_or_default()
    }
}

impl Flag {
    pub fn of(conditions: &Conditions, r#type: &str) -> Self {
        conditions.find(r#type).into()
    }

    /// For a condition that upstream is known to have got wrong.
    pub fn inverted_if(self, is_wrong: bool) -> Self {
        if is_wrong { Self { is_true: self.is_false, is_false: self.is_true, ..self } } else { self }
    }
}
