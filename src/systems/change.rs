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
const LONGEST_SPREAD: Duration = Duration::from_hours(24);

#[derive(Clone, Copy, PartialEq)]
pub struct Change {
    revision: u64,
    lagging: bool,
    stale: bool,
    course: Course,
    /// The spec's time is left out unless the two are sure to cover the start of the work and all its progress.
    dates: Writes,
}

#[derive(Clone, Copy, PartialEq)]
enum Course {
    Spreading,
    WarmingUp { until: Time },
    Over,
}

/// What an object's counters show, for [`Change::inherit`].
#[derive(Clone, Copy, PartialEq)]
pub enum Spread {
    SomeLackIt,
    SomeAreUnready,
    Done,
}

impl Change {
    pub fn new(meta: &Meta, revision: u64, observed_generation: Option<i64>) -> Self {
        let lag = meta.generation.zip(observed_generation).map(|(latest, observed)| latest.saturating_sub(observed));
        let writes = Writes::of(meta);
        // An edit that only removes a field, such as a pause flag, leaves no time behind.
        let is_dated = match lag {
            Some(..=0) => writes.status.is_some(),
            Some(1) => writes.unanswered_edit().is_some(),
            _ => false,
        };
        let lagging = lag > Some(0);
        let dates = Writes { spec: writes.spec.filter(|_| is_dated), ..writes };
        Self { revision, lagging, stale: lagging, course: Course::Over, dates }
    }

    /// For a change that was already under way when the object was first read.
    #[must_use]
    pub fn seen_at(self, spread: Spread) -> Self {
        // The last target got the change no later than the last write to the status.
        let last_write =
            self.dates.spec.zip(self.dates.status).filter(|(spec, status)| status.since(*spec) < LONGEST_SPREAD);
        let course = match (spread, last_write) {
            _ if self.stale => Course::Spreading,
            (Spread::SomeLackIt, _) => Course::Spreading,
            (Spread::SomeAreUnready, Some((spec, status))) => {
                Course::WarmingUp { until: spec.max(status).plus(WARM_UP) }
            }
            _ => Course::Over,
        };
        Self { course, ..self }
    }

    pub fn inherit(&mut self, previous: &Self, spread: Spread, now: Time) {
        let is_new = self.revision != previous.revision;
        self.stale = self.lagging && (is_new || previous.stale);
        self.course = match (if is_new { Course::Spreading } else { previous.course }, spread) {
            _ if self.stale => Course::Spreading,
            (_, Spread::Done) => Course::Over,
            (Course::Spreading, Spread::SomeAreUnready) => Course::WarmingUp { until: now.plus(WARM_UP) },
            (course, _) => course,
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

    pub fn is_lagging(&self) -> bool {
        self.lagging
    }

    /// The status may describe an earlier spec. A lag that is only an edit of replicas or limits leaves it good.
    pub fn is_stale(&self) -> bool {
        self.stale
    }

    /// Keeps the rollout unfinished while the last targets to get the change start up.
    pub fn allow_warm_up(&self, rollout: &mut Rollout, now: Time) {
        if let Course::WarmingUp { until } = self.course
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
