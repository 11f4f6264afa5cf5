//! The progress clock, by which a rollout stalls.

use std::time::Duration;

use crate::model::{Dates, Time};

/// After a hold, work has at least this fraction of its deadline to show progress.
const GRACE_DIVISOR: u32 = 6;

/// Of the current or latest stretch of work.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Clock {
    pub started: Option<Time>,
    pub last_progress: Option<Time>,
    /// Nothing dated the work, so both times are when it was first seen.
    pub assumed: bool,
    /// This process saw the last progress, or the start of the work. A clock that it rebuilt after a restart or
    /// restarted after an outage says nothing about whether a stall has ended.
    pub is_seen: bool,
    /// The time since the last progress that does not count, because the work was held.
    held: Duration,
    held_since: Option<Time>,
    /// The end of the latest hold, unless the deadline had already passed in an earlier grace.
    grace_from: Option<Time>,
    has_had_grace: bool,
}

impl Clock {
    /// At first sight, from the objects' own timestamps.
    pub(super) fn rebuilt(dates: Dates, work_remains: bool, now: Time) -> Self {
        match dates.started.time() {
            None if work_remains => Self { assumed: true, ..Self::starting(now) },
            started => Self {
                started,
                last_progress: started.max(dates.last_activity),
                held: dates.held,
                grace_from: dates.resumed,
                ..Self::default()
            },
        }
    }

    pub(super) fn starting(now: Time) -> Self {
        Self { started: Some(now), last_progress: Some(now), ..Self::default() }
    }

    pub(super) fn progress(&mut self, at: Time) {
        *self = Self { started: self.started, ..Self::starting(at) };
    }

    pub(super) fn hold(&mut self, now: Time) {
        self.held_since.get_or_insert(now);
    }

    /// A hold stops the clock and does not reset it, or a window that is shorter than the deadline could never stall.
    /// For the same reason only one grace may reach past the deadline.
    pub(super) fn resume(&mut self, deadline: Option<Duration>, now: Time) {
        let Some(since) = self.held_since.take() else { return };
        self.held = self.held.saturating_add(now.since(since));
        if !self.has_had_grace {
            let limit = deadline.and_then(|deadline| self.limit(deadline));
            self.grace_from = Some(now);
            self.has_had_grace = deadline.and_then(|deadline| self.limit(deadline)) > limit;
        }
    }

    /// The last moment at which the rollout is not yet stalled.
    pub fn limit(&self, deadline: Duration) -> Option<Time> {
        let limit = self.last_progress?.plus(self.held).plus(deadline);
        Some(limit).max(self.grace_from.map(|resumed| resumed.plus(deadline / GRACE_DIVISOR)))
    }

    /// Keeps every age as it is.
    pub(super) fn step(&mut self, from: Time, to: Time) {
        for time in [&mut self.started, &mut self.last_progress, &mut self.held_since, &mut self.grace_from] {
            *time = time.map(|time| time.stepped(from, to));
        }
    }

    /// Keeps both times out of the future, where an object's timestamp or a step of the clock can put them.
    pub(super) fn limit_to(&mut self, now: Time) {
        for time in [&mut self.started, &mut self.last_progress, &mut self.grace_from] {
            *time = time.map(|time| time.min(now));
        }
    }
}
