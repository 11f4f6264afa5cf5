//! The state of one Machine.

use super::{history::Edit, machine::Machine, pool::Pool};
use crate::model::{State, Target, Time};

crate::reasons! {
    Reason:
    Replacing InPlaceUpdate Queued AwaitingController PoolPaused ClusterPaused OnDelete Provisioning Deleting
    MachineNotReady VerdictMissing
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Current,
    Outdated,
    /// It is called up to date, or nothing yet, by a controller that may not have seen the edit.
    Doubtful,
    Missing,
}

/// What a pool's Machines are judged against at one moment.
pub struct Desired<'a> {
    pub pool: &'a Pool,
    /// Why outdated Machines are left alone.
    pub hold: Option<Reason>,
    /// The time of a forced rollout, once it has passed.
    pub forced: Option<Time>,
    pub edit: Option<Edit>,
}

impl Desired<'_> {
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
        // Only the end of a Machine known to be outdated is progress. A doubt that clears is none.
        self.state(machine, verdict)
            .saying(machine.message.as_ref())
            .current(verdict == Verdict::Current)
            .replacement(verdict != Verdict::Outdated)
    }

    fn state(&self, machine: &Machine, verdict: Verdict) -> Target {
        let is = |state, reason, since| Target::new(&machine.name, state, reason).since(since);
        let Machine { up_to_date, ready, updating, .. } = machine;
        if machine.is_deleting && verdict == Verdict::Outdated {
            is(State::Updating, Reason::Replacing, machine.deleted.max(up_to_date.since))
        } else if updating.is_true {
            is(State::Updating, Reason::InPlaceUpdate, updating.since)
        } else if let Some(failure) = machine.failure {
            Target::new(&machine.name, State::Failed, failure.reason).since(failure.since)
        } else if machine.is_deleting {
            is(State::NotReady, Reason::Deleting, machine.deleted)
        } else if !ready.is_true {
            let reason = if machine.has_node.value { Reason::MachineNotReady } else { Reason::Provisioning };
            is(State::NotReady, reason, if ready.is_present { ready.since } else { machine.created })
        } else if verdict == Verdict::Current {
            Target::updated(&machine.name)
        } else if verdict == Verdict::Missing {
            is(State::NotReady, Reason::VerdictMissing, up_to_date.since)
        } else if machine.node_is_behind {
            is(State::Updating, Reason::InPlaceUpdate, self.queued_since(machine))
        } else if let Some(hold) = self.hold {
            is(State::Paused, hold, self.queued_since(machine))
        } else {
            let reason = if up_to_date.is_false { Reason::Queued } else { Reason::AwaitingController };
            is(State::Waiting, reason, self.queued_since(machine))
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
