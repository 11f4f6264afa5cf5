//! The facts of a Node, and its state in its pool's rollout.
//! <https://github.com/openshift/machine-config-operator/blob/7ff337a4ffac/pkg/controller/common/layered_node_state.go>

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{
    drain::{self, Drain},
    machine_config,
};
use crate::{
    model::{DrainStage, Id, Message, Name, State, Target, Time},
    store::Reader,
    systems::node::NODES,
    wire::{Condition, Conditions, Meta, Object, Raw, Undecodable},
};

crate::reasons! {
    Reason:
    DrainFailed "cannot drain"
    Degraded "degraded"
    Draining "draining"
    Updating "applying the configuration"
    NodeNotReady "not ready"
    Cordoned "cordoned"
    PoolPaused "held by the pool's pause"
    AwaitingRender "waiting for a new configuration to be rendered"
    Queued "queued"
}

#[derive(PartialEq)]
pub struct Node {
    pub name: Name,
    pub labels: BTreeMap<String, String>,
    /// Rendered configurations. A node that has only just joined has neither.
    current: Option<Id>,
    desired: Option<Id>,
    pub has_image: bool,
    awaits_image: bool,
    is_degraded: bool,
    is_draining: bool,
    failed_to_drain: bool,
    message: Option<Message>,
    pods: Option<Message>,
    is_cordoned: bool,
    /// Since when it has been unhealthy, and how.
    sickness: Option<(Option<Time>, Option<Message>)>,
}

impl Node {
    pub fn is_sick(&self) -> bool {
        self.sickness.is_some()
    }

    /// `wanted` is the pool's configuration. `queue` is the state and reason of a node that waits for it.
    pub fn target(&self, wanted: Option<Id>, queue: (State, Reason), drain: Option<&Drain>) -> Target {
        let is_current = wanted.is_some() && self.current.is_none_or(|_| self.current == wanted);
        let is = |state, reason| Target::new(&self.name, state, reason).current(is_current);
        let failure = drain.and_then(|drain| drain.failure.as_ref());
        let draining = |target: Target| {
            let message = [failure.and_then(|(_, error)| error.as_ref()), self.message.as_ref()];
            let target = target.saying(Message::joined(message.into_iter().flatten()).as_ref());
            target
                .held_up_by(failure.map(|(pods, _)| pods).or(self.pods.as_ref()))
                .draining(&self.name, DrainStage::Evicting)
        };
        if self.is_degraded && self.failed_to_drain {
            draining(is(State::Failed, Reason::DrainFailed))
        } else if self.is_degraded {
            is(State::Failed, Reason::Degraded).saying(self.message.as_ref())
        } else if self.is_draining {
            draining(is(State::Updating, if failure.is_some() { Reason::DrainFailed } else { Reason::Draining }))
        } else if self.current != self.desired || self.awaits_image {
            is(State::Updating, Reason::Updating).saying(self.sickness.as_ref().and_then(|(_, how)| how.as_ref()))
        } else if let Some((since, how)) = &self.sickness {
            is(State::NotReady, Reason::NodeNotReady).since(*since).saying(how.as_ref())
        } else if self.is_cordoned {
            is(State::NotReady, Reason::Cordoned)
        } else if is_current {
            Target::updated(&self.name)
        } else {
            is(queue.0, queue.1)
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    unschedulable: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    conditions: Conditions,
}

/// The key that they are all filed under.
pub fn every_node() -> Id {
    Id::of(NODES.kind, "", "")
}

pub struct NodeReader;

impl Reader for NodeReader {
    type Facts = Node;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Node), Undecodable> {
        let Object::<Spec, Status> { metadata, spec, status: Status { conditions } } = raw.decode()?;
        let annotation = |name| {
            metadata.annotations.get_under("machineconfiguration.openshift.io/", name).filter(|it| !it.is_empty())
        };
        let is_degraded = matches!(annotation("state"), Some("Degraded" | "Unreconcilable"));
        let reason = annotation("reason").filter(|_| is_degraded).unwrap_or_default();
        let drain_request = annotation("desiredDrain").filter(|request| request.starts_with("drain-"));
        let is_bad = |it: &&Condition| match &*it.r#type {
            "Ready" => !it.is_true(),
            "DiskPressure" | "NetworkUnavailable" => !it.is_false(),
            _ => false,
        };
        let node = Node {
            name: metadata.name(NODES.kind),
            labels: metadata.labels.to_map(),
            current: annotation("currentConfig").map(machine_config::named),
            desired: annotation("desiredConfig").map(machine_config::named),
            has_image: annotation("desiredImage").is_some(),
            awaits_image: annotation("desiredImage") != annotation("currentImage"),
            is_degraded,
            is_draining: drain_request.is_some() && drain_request != annotation("lastAppliedDrain"),
            failed_to_drain: reason.contains("failed to drain"),
            message: Message::upstream(reason),
            pods: drain::pods(reason),
            is_cordoned: spec.unschedulable == Some(true),
            sickness: conditions.iter().find(is_bad).map(|it| (it.since(), it.message())),
        };
        Ok((metadata, node))
    }

    /// One that has only just joined has the label, and no annotation yet.
    fn keeps(&self, meta: &Meta, node: Option<&Node>) -> bool {
        let is_managed = node.is_some_and(|node| node.current.is_some()) || meta.labels.has("node.openshift.io/os_id");
        is_managed && meta.labels.get("kubernetes.io/os") != Some("windows")
    }

    fn parent(&self, _: &Meta, _: Option<&Node>) -> Option<Id> {
        Some(every_node())
    }
}
