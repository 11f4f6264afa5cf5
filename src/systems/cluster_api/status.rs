//! The status of a pool or a Machine, which v1beta1 has in an old style and, since v1.9, a new one.

use serde::{Deserialize, de::IgnoredAny};

use crate::{
    model::Time,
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
    conditions: Conditions,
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
    v1beta1: Failure,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Failure {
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

    /// The words about a Machine's failure. It was terminal up to v1.10. Since then a Machine can recover,
    /// and nothing clears the fields, so the deprecated ones count only until it has a node.
    /// <https://github.com/kubernetes-sigs/cluster-api/blob/ae7ff047db49/docs/book/src/developer/providers/contracts/infra-machine.md#inframachine-terminal-failures>
    pub fn failure(&self) -> Option<&str> {
        let Failure { failure_reason, failure_message } = &self.deprecated.v1beta1;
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

impl Flag {
    pub fn of(conditions: &Conditions, r#type: &str) -> Self {
        let flag = |condition: &Condition| Self {
            is_present: true,
            is_true: condition.is_true(),
            is_false: condition.is_false(),
            since: condition.since(),
        };
        conditions.find(r#type).map(flag).unwrap_or_default()
    }

    /// For a condition that upstream is known to have got wrong.
    pub fn inverted_if(self, is_wrong: bool) -> Self {
        if is_wrong { Self { is_true: self.is_false, is_false: self.is_true, ..self } } else { self }
    }
}
