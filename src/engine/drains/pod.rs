//! What decides whether a pod can be evicted. Its containers, which hold secrets, are never decoded.

use std::{collections::BTreeMap, time::Duration};

use serde::Deserialize;

use crate::{
    model::{Id, Name, Resource, Time},
    wire::{Conditions, List, Object, Raw, Stamp, Text, Undecodable, parse_go_duration},
};

pub static PODS: Resource = Resource { group: "", kind: "Pod", plural: "pods", versions: &["v1"], namespaced: true };

pub struct Pod {
    pub name: Name,
    pub labels: BTreeMap<String, String>,
    pub has_finished: bool,
    pub is_pending: bool,
    /// When its grace period ends, once it has been deleted.
    pub deleted: Option<Time>,
    /// `None` unless the condition is True or False.
    pub is_ready: Option<bool>,
    pub is_static: bool,
    pub is_daemon: bool,
    pub is_critical: bool,
    /// It tolerates the taint of a node that Karpenter disrupts, so Karpenter leaves it be.
    pub tolerates_disruption: bool,
    pub do_not_disrupt_until: Option<Time>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    node_name: Text,
    priority_class_name: Text,
    tolerations: List<Toleration>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Toleration {
    key: Text,
    operator: Text,
    value: Text,
    effect: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: Text,
    conditions: Conditions,
    start_time: Stamp,
}

impl Pod {
    /// Also returns its node.
    pub fn read(raw: Raw<'_>) -> Result<(Id, Self), Undecodable> {
        let Object::<Spec, Status> { metadata, spec, status } = raw.decode()?;
        let annotation = metadata.annotations.get("karpenter.sh/do-not-disrupt");
        let pod = Self {
            name: metadata.name(PODS.kind),
            labels: metadata.labels.iter().map(|(key, value)| (key.into(), value.into())).collect(),
            has_finished: matches!(&*status.phase, "Succeeded" | "Failed"),
            is_pending: status.phase == "Pending",
            deleted: metadata.deleted(),
            is_ready: status.conditions.find("Ready").filter(|it| it.is_true() || it.is_false()).map(|it| it.is_true()),
            is_static: metadata.owner("Node").is_some(),
            is_daemon: metadata.owner("DaemonSet").is_some(),
            is_critical: matches!(&*spec.priority_class_name, "system-cluster-critical" | "system-node-critical"),
            tolerates_disruption: spec.tolerations.iter().any(Toleration::covers_disruption),
            do_not_disrupt_until: annotation.and_then(|value| do_not_disrupt_until(value, status.start_time.0)),
        };
        Ok((Id::of("Node", "", &spec.node_name), pod))
    }
}

impl Toleration {
    /// The taint is `karpenter.sh/disrupted:NoSchedule`, with no value.
    fn covers_disruption(&self) -> bool {
        matches!(&*self.key, "" | "karpenter.sh/disrupted")
            && matches!(&*self.effect, "" | "NoSchedule")
            && (self.operator == "Exists" || self.value.is_empty())
    }
}

/// <https://github.com/kubernetes-sigs/karpenter/blob/2266468104f36373ed002241afaee2d3bbc26078/pkg/utils/pod/scheduling.go>
fn do_not_disrupt_until(annotation: &str, started: Option<Time>) -> Option<Time> {
    if annotation == "true" {
        return Some(Time::MAX);
    }
    let nanoseconds = u64::try_from(parse_go_duration(annotation)?).ok().filter(|count| *count > 0)?;
    Some(started.unwrap_or(Time::MAX).plus(Duration::from_nanos(nanoseconds)))
}
