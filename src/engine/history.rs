//! All that is remembered of one rollout between evaluations: what its present objects cannot say.

mod clock;
mod counted;
mod named;

pub use clock::Clock;

use self::{counted::CountedHistory, named::NamedHistory};
use crate::model::{Observed, Rollout, State, Target, Targets, Time};

#[derive(Default)]
pub(super) struct History {
    uid: u64,
    previous: Option<Observation>,
    clock: Clock,
    targets: TargetHistory,
    last_observed_generation: Option<i64>,
    pub was_stalled: bool,
    pub was_blind: bool,
}

#[derive(Clone, Copy)]
struct Observation {
    revision: u64,
    work_remains: bool,
    held: bool,
}

/// A rollout can switch between the two, as when its Machines go for a moment. Only the progress clock
/// survives that. The dates of states start again, and the switch is no progress.
#[derive(Default)]
enum TargetHistory {
    #[default]
    Empty,
    Named(NamedHistory),
    Counted(CountedHistory),
}

impl History {
    /// An object that was deleted and made again is a new rollout.
    pub fn of(&mut self, rollout: &Rollout) -> &mut Self {
        if self.uid != rollout.header.uid {
            *self = Self { uid: rollout.header.uid, ..Self::default() };
        }
        self
    }

    pub fn observed_generation(&mut self, rollout: &Rollout) -> Option<i64> {
        match rollout.observed? {
            // Some CRDs default it to -1.
            Observed::At(generation) => Some(*self.last_observed_generation.insert(generation.max(0))),
            Observed::Behind => {
                let latest_possible = rollout.header.generation?.saturating_sub(1).max(0);
                Some(self.last_observed_generation.unwrap_or(latest_possible).min(latest_possible))
            }
        }
    }

    pub fn observe(&mut self, rollout: &Rollout, work_remains: bool, now: Time) -> Clock {
        let (revision, held) = (rollout.revision, rollout.is_held());
        let previous = self.previous.replace(Observation { revision, work_remains, held });
        if previous.is_none() {
            self.clock = Clock::rebuilt(rollout.dates, work_remains, now);
        }
        let new_spec = previous.is_some_and(|previous| previous.revision != revision);
        let work_began = previous.is_some_and(|it| work_remains && (!it.work_remains || (it.held && !held)));
        let mut afresh = previous.is_none() || new_spec || work_began;

        match (&rollout.targets, &self.targets) {
            (Targets::Named(_), TargetHistory::Empty | TargetHistory::Counted(_)) => {
                self.targets = TargetHistory::Named(NamedHistory::default());
                afresh = true;
            }
            (Targets::Counted(_), TargetHistory::Empty | TargetHistory::Named(_)) => {
                self.targets = TargetHistory::Counted(CountedHistory::default());
                afresh = true;
            }
            _ => {}
        }
        let progressed = match (&rollout.targets, &mut self.targets) {
            (Targets::Named(targets), TargetHistory::Named(history)) => {
                history.observe(targets, rollout.error.is_some(), new_spec, self.clock.started.unwrap_or(now), now)
            }
            (Targets::Counted(counts), TargetHistory::Counted(history)) => {
                history.observe(counts, rollout.backlog, afresh, now)
            }
            _ => false,
        };
        if let TargetHistory::Named(history) = &mut self.targets
            && (afresh || !work_remains)
        {
            history.end_stretch();
        }
        // Progress that went unseen cannot be ruled out, but an outage must not end a stall either.
        let unseen = std::mem::take(&mut self.was_blind) && previous.is_some() && work_remains && !self.was_stalled;
        if new_spec || work_began {
            self.clock = Clock::starting(now);
        } else if progressed || unseen {
            self.clock = Clock { started: self.clock.started, ..Clock::starting(now) };
        }
        self.clock.last_progress = self.clock.last_progress.max(rollout.borrowed_progress);
        self.clock.limit_to(now);
        self.clock
    }

    /// Since when the target has been in its state, and whether that is only when it was first seen.
    pub fn of_target(&self, target: &Target) -> Option<(Time, bool)> {
        if let TargetHistory::Named(history) = &self.targets { history.of_target(target) } else { None }
    }

    /// Of the target that has been `failed` or `notReady` the longest, while there is one.
    pub fn since(&self, state: State) -> Option<Time> {
        match &self.targets {
            TargetHistory::Empty => None,
            TargetHistory::Named(history) => history.since(state),
            TargetHistory::Counted(history) => history.since(state),
        }
    }
}
