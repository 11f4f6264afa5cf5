//! The state of one Machine.

use super::{history::Edit, machine::Machine, pool::Pool};
use crate::model::{State, Target, Time};

pub const REASONS: &[&str] = &[
    "Replacing",
    "InPlaceUpdate",
    "Queued",
    "AwaitingController",
    "HealthCheckFailed",
    "MachineFailed",
    "PoolPaused",
    "ClusterPaused",
    "OnDelete",
    "Provisioning",
    "Deleting",
    "MachineNotReady",
    "VerdictMissing",
];

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Current,
    Outdated,
    /// It is called up to date, or nothing yet, by a controller that may not have seen the edit.
    Doubtful,
    Missing,
}

/// What a pool's Machines are judged against at one moment.
pub struct Standard<'a> {
    pub pool: &'a Pool,
    /// Why outdated Machines are left alone.
    pub hold: Option<&'static str>,
    /// The time of a forced rollout, once it has passed.
    pub forced: Option<Time>,
    pub edit: Option<Edit>,
}

impl Standard<'_> {
    /// `UpToDate` trails an edit, so what the Machine's own fields show comes first.
    fn verdict(&self, machine: &Machine) -> Verdict {
        let wanted = self.pool.template.version;
        let has_other_version = machine.version.zip(wanted).is_some_and(|(has, wanted)| has != wanted);
        let is_doubtful = self.edit.is_some_and(|edit| {
            let version_tells = machine.version.is_some() && edit.from.is_some_and(|from| from.version != wanted);
            let judged_since = edit.made.is_some() && machine.created.max(machine.up_to_date.since) > edit.made;
            !version_tells && !judged_since
        });
        let is_brand_new = !machine.up_to_date.is_present && !machine.has_node.value;
        if machine.up_to_date.is_false || has_other_version || self.is_too_old(machine) {
            Verdict::Outdated
        } else if is_doubtful {
            Verdict::Doubtful
        } else if machine.up_to_date.is_true || is_brand_new {
            Verdict::Current
        } else {
            Verdict::Missing
        }
    }

    pub fn is_too_old(&self, machine: &Machine) -> bool {
        machine.created.zip(self.forced).is_some_and(|(created, forced)| created < forced)
    }

    pub fn is_current(&self, machine: &Machine) -> bool {
        self.verdict(machine) == Verdict::Current
    }

    pub fn target(&self, machine: &Machine) -> Target {
        let verdict = self.verdict(machine);
        let (state, reason, since) = self.state(machine, verdict);
        // Only the end of a Machine known to be outdated is progress. A doubt that clears is none.
        Target::new(&machine.name, state, reason)
            .since(since)
            .saying(machine.message.as_ref())
            .current(verdict == Verdict::Current)
            .replacement(verdict != Verdict::Outdated)
    }

    fn state(&self, machine: &Machine, verdict: Verdict) -> (State, &'static str, Option<Time>) {
        let Machine { up_to_date, ready, updating, .. } = machine;
        if machine.is_deleting && verdict == Verdict::Outdated {
            (State::Updating, "Replacing", machine.deleted.max(up_to_date.since))
        } else if updating.is_true {
            (State::Updating, "InPlaceUpdate", updating.since)
        } else if let Some(failure) = machine.failure {
            (State::Failed, failure.reason, failure.since)
        } else if machine.is_deleting {
            (State::NotReady, "Deleting", machine.deleted)
        } else if !ready.is_true {
            let reason = if machine.has_node.value { "MachineNotReady" } else { "Provisioning" };
            (State::NotReady, reason, if ready.is_present { ready.since } else { machine.created })
        } else if verdict == Verdict::Current {
            (State::Updated, Target::UP_TO_DATE, None)
        } else if verdict == Verdict::Missing {
            (State::NotReady, "VerdictMissing", up_to_date.since)
        } else if machine.node_is_behind {
            (State::Updating, "InPlaceUpdate", self.queued_since(machine))
        } else if let Some(hold) = self.hold {
            (State::Paused, hold, self.queued_since(machine))
        } else {
            let reason = if up_to_date.is_false { "Queued" } else { "AwaitingController" };
            (State::Waiting, reason, self.queued_since(machine))
        }
    }

    /// The latest event that can have put a ready Machine in the queue, or on hold.
    fn queued_since(&self, machine: &Machine) -> Option<Time> {
        let pool = self.pool;
        let outdated_since = if machine.up_to_date.is_false {
            machine.up_to_date.since
        } else if pool.lags() {
            pool.writes.unanswered_edit()
        } else {
            None
        };
        outdated_since.and(outdated_since.max(machine.ready.since).max(pool.paused.since).max(pool.writes.spec))
    }
}
