//! The facts of a Machine.

use serde::Deserialize;

use super::{
    CONTROL_PLANES, DEPLOYMENTS, MACHINES, kubelet,
    spec::version_digest,
    status::{Flag, Status},
};
use crate::{
    model::{Id, Message, Name, Resource, Time},
    store::{Reader, Tracked},
    wire::{Condition, Meta, Object, Raw, Text, Undecodable},
};

/// Never hashed, unlike its siblings: a MachineDeployment's name must be a valid label value.
const DEPLOYMENT_LABEL: &str = "cluster.x-k8s.io/deployment-name";

crate::reasons!(FailureReason: HealthCheckFailed MachineFailed);

#[derive(PartialEq)]
pub struct Machine {
    pub name: Name,
    pub created: Option<Time>,
    pub is_deleting: bool,
    pub deleted: Option<Time>,
    pub version: Option<u64>,
    pub has_node: Tracked<bool>,
    pub up_to_date: Flag,
    /// Upstream calls it outdated only for a suffix in its kubelet's version. `up_to_date` is corrected.
    pub is_wrongly_outdated: bool,
    /// Its spec is current, and its node has yet to follow.
    pub node_is_behind: bool,
    pub ready: Flag,
    pub updating: Flag,
    pub failure: Option<Failure>,
    /// Why it failed, or else why it is not ready. That covers a drain that is blocked.
    pub message: Option<Message>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Failure {
    pub reason: FailureReason,
    pub since: Option<Time>,
}

impl Machine {
    /// The latest of its timestamps that could be progress or the start of work.
    pub fn last_activity(&self) -> Option<Time> {
        let became_ready = self.ready.since.filter(|_| self.ready.is_true && self.up_to_date.is_true);
        self.created.max(self.deleted).max(self.up_to_date.since).max(became_ready)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    version: Text,
}

#[derive(Default)]
pub struct MachineReader;

impl Reader for MachineReader {
    type Facts = Machine;

    fn resource(&self) -> &'static Resource {
        &MACHINES
    }

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Machine), Undecodable> {
        let Object::<Spec, Status> { metadata, spec, mut status } = raw.decode()?;
        let conditions = status.take_new_style(raw).unwrap_or_default().conditions;
        let failed_check = conditions.find("HealthCheckSucceeded").filter(|condition| condition.is_false());
        let (failure, message) = match (status.failure().filter(|_| !conditions.is_true("Ready")), failed_check) {
            (Some(words), _) => {
                (Some(Failure { reason: FailureReason::MachineFailed, since: None }), Message::upstream(words))
            }
            (_, Some(check)) => {
                (Some(Failure { reason: FailureReason::HealthCheckFailed, since: check.since() }), check.message())
            }
            _ => (None, conditions.find("Ready").filter(|ready| !ready.is_true()).and_then(Condition::message)),
        };
        let awaits_node = conditions.find("UpToDate").filter(|it| it.is_false() && it.reason == "Updating");
        let is_wrongly_outdated = awaits_node.is_some_and(|verdict| !verdict.raw_message().contains("In-place"))
            && !conditions.is_true("Updating")
            && kubelet::runs(&status.node_info.kubelet_version, &spec.version);
        let machine = Machine {
            name: metadata.name(MACHINES.kind),
            created: metadata.created(),
            is_deleting: metadata.is_deleting(),
            deleted: metadata.deleted(),
            version: version_digest(&spec.version),
            has_node: Tracked::new(status.node_ref.is_some() || conditions.is_true("Ready")),
            up_to_date: Flag::of(&conditions, "UpToDate").inverted_if(is_wrongly_outdated),
            is_wrongly_outdated,
            node_is_behind: awaits_node.is_some() && !is_wrongly_outdated,
            ready: Flag::of(&conditions, "Ready"),
            updating: Flag::of(&conditions, "Updating"),
            failure,
            message,
        };
        Ok((metadata, machine))
    }

    fn parent(&self, meta: &Meta, _: Option<&Machine>) -> Option<Id> {
        let (kind, name) = match meta.owner(CONTROL_PLANES.kind) {
            Some(owner) => (CONTROL_PLANES.kind, &*owner.name),
            None => (DEPLOYMENTS.kind, meta.labels.get(DEPLOYMENT_LABEL)?),
        };
        Some(Id::of(kind, &meta.namespace, name))
    }

    fn inherit(&self, machine: &mut Machine, previous: &Machine, now: Time) {
        machine.has_node.inherit(&previous.has_node, now);
    }
}
