//! The facts of a Machine.

use std::time::Duration;

use serde::Deserialize;

use super::{
    CONTROL_PLANES, MACHINE_SETS, MACHINES,
    deletion::Deletion,
    deployment_of, kubelet,
    spec::version_digest,
    status::{Flag, Status},
};
use crate::{
    model::{Id, Message, Name, Time},
    store::{Reader, Tracked},
    systems::capi_cluster::CLUSTER_LABEL,
    wire::{Condition, Meta, Object, Raw, Text, Undecodable},
};

/// The conditions of a Machine's first pass are stamped within this time of each other.
const FIRST_PASS: Duration = Duration::from_secs(2);
/// In the old style, a Machine that turned unready later than this after its creation is taken to have worked before.
const LONGEST_START: Duration = Duration::from_mins(30);

crate::reasons!(FailureReason: HealthCheckFailed "failed a health check" MachineFailed "failed");

#[derive(PartialEq)]
pub struct Machine {
    pub name: Name,
    pub created: Option<Time>,
    pub is_deleting: bool,
    pub deleted: Option<Time>,
    pub version: Option<u64>,
    pub set: Option<Id>,
    cluster: Option<Id>,
    pub has_node: bool,
    /// It has been ready at some time.
    pub has_worked: Tracked<bool>,
    /// Only a Machine that Rancher manages has it, and it is true once Rancher's plan has been applied.
    pub reconciled: Flag,
    pub kubelet_version: Option<u64>,
    pub deletion: Option<Box<Deletion>>,
    pub up_to_date: Flag,
    /// Upstream calls it outdated only for a suffix in its kubelet's version. `up_to_date` is corrected.
    pub is_wrongly_outdated: bool,
    /// Its spec is current, and its node has yet to follow.
    pub node_is_behind: bool,
    pub ready: Flag,
    pub updating: Flag,
    pub failure: Option<Failure>,
    /// Why it failed, or else why it is not ready.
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
        self.created.max(self.deleted).max(self.up_to_date.since).max(self.finished())
    }

    /// When it last became ready with its pool's spec, or finished an upgrade in place.
    pub fn finished(&self) -> Option<Time> {
        let became_ready = self.ready.since.filter(|_| self.ready.is_true && !self.up_to_date.is_false);
        became_ready.max(self.reconciled.since.filter(|_| self.reconciled.is_true))
    }

    pub fn is_upgrading_in_place(&self) -> bool {
        self.reconciled.is_present && !self.reconciled.is_true && self.has_worked.value && !self.is_deleting
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    version: Text,
}

/// The key of all a cluster's Machines. It is not the Cluster's own id, on which every pool depends.
pub fn in_cluster(namespace: &str, cluster: &str) -> Id {
    Id::of("machines", namespace, cluster)
}

pub struct MachineReader;

impl Reader for MachineReader {
    type Facts = Machine;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Machine), Undecodable> {
        let Object::<Spec, Status> { metadata, spec, mut status } = raw.decode()?;
        let reconciled = status.all_conditions().find(|condition| condition.r#type == "Reconciled").cloned();
        let new_style = status.take_new_style(raw);
        let conditions = new_style.as_ref().map_or(&status.conditions, |style| &style.conditions);
        let has_node = status.node_ref.is_some() || (new_style.is_some() && conditions.is_true("Ready"));
        // The old style's `Ready` says nothing about the node.
        let node_fault = conditions.find("NodeHealthy").filter(|healthy| new_style.is_none() && !healthy.is_true());
        let readiness = node_fault.filter(|_| conditions.is_true("Ready")).or(conditions.find("Ready"));
        let ready = Flag::from(readiness);
        let ready = Flag { is_true: ready.is_true && has_node, ..ready };
        // `Ready` also moves between False and Unknown. `Available` stays False from the first pass until it works.
        // <https://github.com/kubernetes-sigs/cluster-api/blob/ae7ff047db49/core/reconcilers/machine/machine_controller_status.go#L868>
        let first_pass = conditions.find("Deleting").filter(|it| it.is_false()).and_then(Condition::since);
        let fell_sick = match conditions.find("Available").and_then(Condition::since).zip(first_pass) {
            Some((unavailable, first_pass)) => unavailable.since(first_pass) > FIRST_PASS,
            None => ready.since.zip(metadata.created()).is_none_or(|(since, born)| since.since(born) > LONGEST_START),
        };
        let failed_check = conditions.find("HealthCheckSucceeded").filter(|condition| condition.is_false());
        let (failure, message) = match (status.failure().filter(|_| !ready.is_true), failed_check) {
            (Some(words), _) => {
                (Some(Failure { reason: FailureReason::MachineFailed, since: None }), Message::upstream(words))
            }
            (_, Some(check)) => {
                (Some(Failure { reason: FailureReason::HealthCheckFailed, since: check.since() }), check.message())
            }
            _ => (
                None,
                [reconciled.as_ref(), readiness]
                    .into_iter()
                    .flatten()
                    .filter(|it| !it.is_true())
                    .find_map(Condition::message),
            ),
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
            set: metadata.owner(MACHINE_SETS.kind).map(|set| Id::of(MACHINE_SETS.kind, &metadata.namespace, &set.name)),
            cluster: metadata.labels.get(CLUSTER_LABEL).map(|name| in_cluster(&metadata.namespace, name)),
            has_node,
            has_worked: Tracked::new(ready.is_true || (has_node && fell_sick)),
            reconciled: Flag::from(reconciled.as_ref()),
            kubelet_version: version_digest(&status.node_info.kubelet_version),
            deletion: Deletion::of(conditions).filter(|_| metadata.is_deleting()).map(Box::new),
            up_to_date: Flag::of(conditions, "UpToDate").inverted_if(is_wrongly_outdated),
            is_wrongly_outdated,
            node_is_behind: awaits_node.is_some() && !is_wrongly_outdated,
            ready,
            updating: Flag::of(conditions, "Updating"),
            failure,
            message,
        };
        Ok((metadata, machine))
    }

    fn parent(&self, meta: &Meta, _: Option<&Machine>) -> Option<Id> {
        let control_plane = meta.owner(CONTROL_PLANES.kind);
        control_plane
            .map(|owner| Id::of(CONTROL_PLANES.kind, &meta.namespace, &owner.name))
            .or_else(|| deployment_of(meta))
    }

    fn keys(&self, machine: Option<&Machine>) -> Vec<Id> {
        machine.and_then(|machine| machine.cluster).into_iter().collect()
    }

    fn inherit(&self, machine: &mut Machine, previous: &Machine, now: Time) {
        machine.has_worked.value = machine.ready.is_true || previous.has_worked.value;
        machine.has_worked.inherit(&previous.has_worked, now);
    }
}
