//! What a rollout that reports through its own status cannot say about its latest change: whether
//! that status is about it yet, when it began, and whether unready targets are only starting up.

use std::time::Duration;

use crate::{
    model::{Dates, Rollout, Time, digest},
    wire::{Meta, Writes},
};

/// How long targets may take to become ready after the last of them got a change. Without it, every
/// healthy rollout would be `held` on its way to `complete`.
const WARM_UP: Duration = Duration::from_mins(10);
/// At first sight, a target that turned unready this long after the last edit is taken to have fallen ill.
const LONGEST_DELIVERY: Duration = Duration::from_hours(24);

#[derive(Clone, Copy, PartialEq)]
pub struct Change {
    revision: u64,
    lagging: bool,
    stale: bool,
    stage: Stage,
    /// The spec's time is left out unless the two are sure to cover the start of the work and all its progress.
    dates: Writes,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Delivering,
    WarmingUp { until: Time },
    Over,
}

/// What an object's counters show, for [`Change::inherit`].
#[derive(Clone, Copy, PartialEq)]
pub enum Delivery {
    SomeLackIt,
    SomeAreUnready,
    Done,
}

impl Change {
    pub fn new(meta: &Meta, revision: u64, observed_generation: Option<i64>) -> Self {
        // After a restore from backup the status can be ahead, and is then about another spec too.
        let lag = meta.generation.zip(observed_generation).map(|(latest, observed)| latest.abs_diff(observed));
        let writes = Writes::of(meta);
        // An edit that only removes a field, such as a pause flag, leaves no time behind.
        let is_dated = match lag {
            Some(0) => writes.status.is_some(),
            Some(1) => writes.unanswered_edit().is_some(),
            _ => false,
        };
        let lagging = lag > Some(0);
        let dates = Writes { spec: writes.spec.filter(|_| is_dated), ..writes };
        Self { revision, lagging, stale: lagging, stage: Stage::Over, dates }
    }

    /// For a change that was already under way when the object was first read.
    #[must_use]
    pub fn seen_at(self, delivery: Delivery) -> Self {
        // The last target got the change no later than the last write to the status.
        let last_write =
            self.dates.spec.zip(self.dates.status).filter(|(spec, status)| status.since(*spec) < LONGEST_DELIVERY);
        let stage = match (delivery, last_write) {
            _ if self.stale => Stage::Delivering,
            (Delivery::SomeLackIt, _) => Stage::Delivering,
            (Delivery::SomeAreUnready, Some((spec, status))) => {
                Stage::WarmingUp { until: spec.max(status).plus(WARM_UP) }
            }
            _ => Stage::Over,
        };
        Self { stage, ..self }
    }

    pub fn inherit(&mut self, previous: &Self, delivery: Delivery, now: Time) {
        let is_new = self.revision != previous.revision;
        self.stale = self.lagging && (is_new || previous.stale);
        self.stage = match (if is_new { Stage::Delivering } else { previous.stage }, delivery) {
            _ if self.stale => Stage::Delivering,
            (_, Delivery::Done) => Stage::Over,
            (Stage::Delivering, Delivery::SomeAreUnready) => Stage::WarmingUp { until: now.plus(WARM_UP) },
            (stage, _) => stage,
        };
    }

    /// Gives the rollout its revision, its dates and its warm-up.
    pub fn apply(&self, rollout: &mut Rollout, now: Time) {
        rollout.revision = self.revision();
        self.date(rollout);
        self.allow_warm_up(rollout, now);
    }

    /// It changes again when the status catches up, since only then is there a count to measure progress from.
    pub fn revision(&self) -> u64 {
        digest((self.revision, self.stale))
    }

    /// Every target has been ready since the change, as far as can be told.
    pub fn is_over(&self) -> bool {
        self.stage == Stage::Over
    }

    pub fn is_lagging(&self) -> bool {
        self.lagging
    }

    /// The status may describe an earlier spec. A lag that is only an edit of replicas or limits leaves it good.
    pub fn is_stale(&self) -> bool {
        self.stale
    }

    /// Keeps the rollout unfinished while the last targets to get the change start up.
    pub fn allow_warm_up(&self, rollout: &mut Rollout, now: Time) {
        if let Stage::WarmingUp { until } = self.stage
            && now < until
        {
            rollout.unfinished = true;
            rollout.recheck_at = Some(until);
            // Getting here did not count as progress, and must not lead to a stall.
            rollout.no_stall_before = Some(until);
        }
    }

    /// Right only where each step of progress, and each start of work, is a write to the object itself.
    pub fn date(&self, rollout: &mut Rollout) {
        rollout.dates = Dates::default().work([self.dates.spec]).activity([self.dates.status]);
    }
}
