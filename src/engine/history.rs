//! All that is remembered of one rollout between evaluations: what its present objects cannot say.

mod clock;
mod counted;
mod named;
mod runs;

use std::time::Duration;

pub use clock::Clock;
pub use runs::{Ending, Outcome};

use self::{counted::CountedHistory, named::NamedHistory, runs::Runs};
use crate::model::{Observed, Phase, Rollout, Span, State, Target, Targets, Time};

#[derive(Default)]
pub(super) struct History {
    uid: u64,
    first_seen: Option<Time>,
    previous: Option<Observation>,
    clock: Clock,
    targets: TargetHistory,
    runs: Runs,
    last_observed_generation: Option<i64>,
    /// Work on this spec was seen before the present hold.
    has_worked: bool,
    /// When a new revision last came and left the clock alone.
    pub renewed: Option<Time>,
    pub was_stalled: bool,
    pub was_blind: bool,
}

#[derive(Clone, Copy)]
struct Observation {
    revision: u64,
    activity: Activity,
}

#[derive(Clone, Copy, PartialEq)]
enum Activity {
    Working,
    /// Some targets lack the spec, and no controller is expected to act.
    Held,
    Done,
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
            // A restore from backup starts the generations again, and keeps a status that is about another spec.
            Observed::At(observed) if rollout.header.generation.is_some_and(|generation| observed > generation) => {
                Some(rollout.header.generation?.saturating_sub(1).max(0))
            }
            // Some CRDs default it to -1.
            Observed::At(generation) => Some(*self.last_observed_generation.insert(generation.max(0))),
            Observed::Behind => {
                let latest_possible = rollout.header.generation?.saturating_sub(1).max(0);
                Some(self.last_observed_generation.unwrap_or(latest_possible).min(latest_possible))
            }
        }
    }

    pub fn observe(&mut self, rollout: &Rollout, work_remains: bool, deadline: Option<Duration>, now: Time) -> Clock {
        let some_lack_it = rollout.counts().is_some_and(|counts| counts.up_to_date() < counts.total());
        let activity = match work_remains {
            true if !rollout.is_held() => Activity::Working,
            false if !some_lack_it => Activity::Done,
            _ => Activity::Held,
        };
        let previous = self.previous.replace(Observation { revision: rollout.revision, activity });
        let first_seen = *self.first_seen.get_or_insert(now);
        if previous.is_none() {
            self.clock = Clock::rebuilt(rollout.dates, work_remains, now);
        }
        let new_spec = previous.is_some_and(|previous| previous.revision != rollout.revision);
        let work_began = previous.is_some_and(|previous| match previous.activity {
            Activity::Working => false,
            Activity::Held => activity == Activity::Working && !self.resumes(rollout),
            Activity::Done => work_remains,
        });
        let is_resumed = previous.is_some_and(|it| it.activity == Activity::Held) && activity == Activity::Working;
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
            (Targets::Named(_), TargetHistory::Named(history)) => {
                history.observe(rollout, new_spec, self.clock.started.unwrap_or(now), now)
            }
            (Targets::Counted(counts), TargetHistory::Counted(history)) => {
                history.observe(counts, rollout.backlog, afresh, now)
            }
            _ => false,
        };
        let keeps_clock = matches!(&self.targets, TargetHistory::Named(history) if history.has_missed_a_revision());
        self.renewed = (new_spec && keeps_clock).then_some(now).or(self.renewed);
        let new_spec = new_spec && !keeps_clock;
        if let TargetHistory::Named(history) = &mut self.targets {
            if afresh || activity == Activity::Done {
                history.end_stretch();
            }
            if activity == Activity::Working {
                history.note_work();
            }
        }
        self.has_worked = activity == Activity::Working || (self.has_worked && activity == Activity::Held && !new_spec);
        // Progress that went unseen cannot be ruled out, but an outage must not end a stall either.
        let unseen = std::mem::take(&mut self.was_blind) && previous.is_some() && work_remains && !self.was_stalled;
        if new_spec || work_began {
            self.clock = Clock::starting(now);
        } else if progressed || unseen {
            self.clock.progress(now);
        } else if is_resumed {
            self.clock.resume(deadline, now);
        }
        self.clock.is_seen |= new_spec || work_began || progressed;
        if let Some(borrowed) =
            rollout.borrowed_progress.filter(|at| *at <= now && Some(*at) > self.clock.last_progress)
        {
            let assumed = self.clock.assumed;
            self.clock.progress(borrowed);
            (self.clock.assumed, self.clock.is_seen) = (assumed, borrowed > first_seen);
        }
        if activity == Activity::Held {
            self.clock.hold(now);
        }
        self.clock.limit_to(now);
        self.clock
    }

    /// Call it before [`Self::observe`]. At first sight every spec is new.
    pub fn is_new_spec(&self, rollout: &Rollout) -> bool {
        self.previous.is_none_or(|previous| previous.revision != rollout.revision)
    }

    /// Returns the run that has just ended. `at` is the present time, unless the change may be older.
    pub fn time_run(&mut self, rollout: &Rollout, phase: Phase, is_new_spec: bool, at: Option<Time>) -> Option<Ending> {
        self.runs.observe(rollout, phase, is_new_spec, at)
    }

    pub fn latest_run(&self) -> Span {
        self.runs.latest
    }

    pub fn step_clock(&mut self, from: Time, to: Time) {
        self.runs.step(from, to);
        self.clock.step(from, to);
        self.first_seen = self.first_seen.map(|time| time.stepped(from, to));
    }

    /// Whether a state that is dated so began while the rollout was watched.
    pub fn saw_start(&self, since: Time) -> bool {
        Some(since) > self.first_seen
    }

    /// Whether the work that follows a hold is the work that was held, and not that of other targets.
    fn resumes(&self, rollout: &Rollout) -> bool {
        match &self.targets {
            TargetHistory::Named(history) => history.resumes(rollout.named_targets()),
            _ => self.has_worked,
        }
    }

    /// Since when the target has been in its state, and whether that is only when it was first seen.
    pub fn of_target(&self, target: &Target) -> Option<(Time, bool)> {
        if let TargetHistory::Named(history) = &self.targets { history.of_target(target) } else { None }
    }

    /// It has failed, or is being retried after that.
    pub fn is_failing(&self, target: &Target) -> bool {
        matches!(&self.targets, TargetHistory::Named(history) if history.is_failing(target))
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
