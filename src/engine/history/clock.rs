//! The progress clock, by which a rollout stalls.

use crate::model::{Dates, Time};

/// Of the current or latest stretch of work.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Clock {
    pub started: Option<Time>,
    pub last_progress: Option<Time>,
    /// Nothing dated the work, so both times are when it was first seen.
    pub assumed: bool,
}

impl Clock {
    /// At first sight, from the objects' own timestamps.
    pub(super) fn rebuilt(dates: Dates, work_remains: bool, now: Time) -> Self {
        match dates.started.time() {
            None if work_remains => Self { assumed: true, ..Self::starting(now) },
            started => Self { started, last_progress: started.max(dates.last_activity), assumed: false },
        }
    }

    pub(super) fn starting(now: Time) -> Self {
        Self { started: Some(now), last_progress: Some(now), assumed: false }
    }

    /// Keeps both times out of the future, where an object's timestamp or a step of the clock can put them.
    pub(super) fn limit_to(&mut self, now: Time) {
        for time in [&mut self.started, &mut self.last_progress] {
            *time = time.map(|time| time.min(now));
        }
    }
}
