//! The facts of a ClusterOperator, and its state in an update.

use std::time::Duration;

use serde::{Deserialize, de::IgnoredAny};

use super::{
    CLUSTER_OPERATORS,
    version::{ClusterVersion, Update},
};
use crate::{
    model::{Id, Message, Name, State, Target, Time},
    store::Reader,
    wire::{Condition, Conditions, List, Meta, Object, Raw, Text, Undecodable, Writes},
};

crate::reasons! {
    Reason:
    Progressing "updating"
    Queued "queued"
    AwaitingRelease "waiting for the release to be accepted"
    Degraded "degraded"
    Unavailable "unavailable"
}

/// Updates last, and reboots the control plane's nodes.
pub const MACHINE_CONFIG: &str = "machine-config";

/// Healthy operators are briefly degraded or unavailable while they update, above all on a single node.
const TOLERANCE: Duration = Duration::from_mins(5);

/// `oc adm upgrade status` counts the operators that have an annotation with one of these prefixes.
/// <https://github.com/openshift/oc/blob/6b8e30c5b39a/pkg/cli/admin/upgrade/status/controlplane.go>
const RELEASE_ANNOTATIONS: [&str; 2] = ["include.release.openshift.io/", "exclude.release.openshift.io/"];

#[derive(PartialEq)]
pub struct Operator {
    name: Name,
    pub is_in_release: bool,
    version: Text,
    pub is_progressing: bool,
    pub progressing_changed: Option<Time>,
    progress_message: Option<Message>,
    /// The worst first.
    problems: Vec<Problem>,
    writes: Writes,
}

#[derive(PartialEq)]
struct Problem {
    reason: Reason,
    since: Option<Time>,
    /// When it makes an outdated operator a failed one. Never, if the operator has only not said that it is well.
    fails_at: Option<Time>,
    message: Option<Message>,
}

impl Problem {
    fn new(reason: Reason, condition: Option<&Condition>, is_declared: bool) -> Self {
        let since = condition.and_then(Condition::since);
        let fails_at = since.filter(|_| is_declared).map(|since| since.plus(TOLERANCE));
        Self { reason, since, fails_at, message: condition.and_then(Condition::message) }
    }
}

impl Operator {
    pub fn is_at_target(&self, cluster: &ClusterVersion) -> bool {
        // Every operator shows the target version from the start of such an update.
        let cannot_show_it =
            self.name.name() == MACHINE_CONFIG && cluster.running_update().is_some_and(|update| update.keeps_version);
        self.version == cluster.desired.version && !cannot_show_it
    }

    pub fn target(&self, cluster: &ClusterVersion, update: Update, now: Time) -> Target {
        let with_problem = |state, problem: &Problem| {
            Target::new(&self.name, state, problem.reason).saying(problem.message.as_ref()).blocked_by(self.name.name())
        };
        if cluster.pending_request.is_some() && !update.is_running {
            return Target::new(&self.name, State::Waiting, Reason::AwaitingRelease).since(cluster.writes.spec);
        }
        if self.is_at_target(cluster) {
            let Some(worst) = self.problems.first() else { return Target::updated(&self.name) };
            let arrived = if update.is_running { self.arrived(update) } else { update.completed };
            let unwell_since = self.problems.iter().filter_map(|problem| problem.since).min();
            let since = unwell_since.and(unwell_since.max(arrived).max(update.started));
            return with_problem(State::NotReady, worst).current(true).since(since);
        }
        // Outside an update nothing says when an operator fell behind.
        let within_update =
            |time: Option<Time>| update.started.filter(|_| update.is_running).and(time.max(update.started));
        let failures = || self.problems.iter().filter(|problem| problem.fails_at.is_some_and(|at| at <= now));
        if let Some(worst) = failures().next() {
            let since = failures().filter_map(|problem| problem.fails_at).min();
            return with_problem(State::Failed, worst).since(within_update(since));
        }
        let (state, reason) =
            if self.is_progressing { (State::Updating, Reason::Progressing) } else { (State::Waiting, Reason::Queued) };
        let target = Target::new(&self.name, state, reason).since(within_update(self.progressing_changed));
        if self.is_progressing {
            target.saying(self.progress_message.as_ref()).blocked_by(self.name.name())
        } else {
            target
        }
    }

    /// No earlier than the operator reached the target. Many do so without ever saying `Progressing`.
    fn arrived(&self, update: Update) -> Option<Time> {
        let finished_progressing = !self.is_progressing && self.progressing_changed > update.started;
        self.progressing_changed.max(self.writes.status.filter(|_| !finished_progressing))
    }

    /// The latest of its timestamps that could be progress.
    pub fn last_activity(&self, cluster: &ClusterVersion, update: Update) -> Option<Time> {
        if self.is_at_target(cluster) { self.arrived(update) } else { None }
    }

    pub fn next_failure(&self, now: Time) -> Option<Time> {
        self.problems.iter().filter_map(|problem| problem.fails_at).filter(|at| *at > now).min()
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    versions: List<Operand>,
    conditions: Conditions,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Operand {
    name: Text,
    version: Text,
}

/// The key that they are all filed under.
pub fn every_operator() -> Id {
    Id::of(CLUSTER_OPERATORS.kind, "", "")
}

pub struct OperatorReader;

impl Reader for OperatorReader {
    type Facts = Operator;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Operator), Undecodable> {
        let Object::<IgnoredAny, Status> { metadata, status: Status { versions, conditions }, .. } = raw.decode()?;
        let unavailable = (!conditions.is_true("Available"))
            .then(|| Problem::new(Reason::Unavailable, conditions.find("Available"), conditions.is_false("Available")));
        let degraded =
            conditions.is_true("Degraded").then(|| Problem::new(Reason::Degraded, conditions.find("Degraded"), true));
        let marks_release = |key: &str| RELEASE_ANNOTATIONS.iter().any(|prefix| key.starts_with(prefix));
        let itself = versions.iter().find(|operand| operand.name == "operator");
        let operator = Operator {
            name: metadata.name(CLUSTER_OPERATORS.kind),
            is_in_release: metadata.annotations.iter().any(|(key, _)| marks_release(key)),
            version: itself.map(|operand| operand.version.clone()).unwrap_or_default(),
            is_progressing: conditions.is_true("Progressing"),
            progressing_changed: conditions.find("Progressing").and_then(Condition::since),
            progress_message: conditions.find("Progressing").filter(|it| it.is_true()).and_then(Condition::message),
            problems: unavailable.into_iter().chain(degraded).collect(),
            writes: Writes::of(&metadata),
        };
        Ok((metadata, operator))
    }

    fn parent(&self, _: &Meta, _: Option<&Operator>) -> Option<Id> {
        Some(every_operator())
    }
}
