//! States from a pool's own counters, where its Machines cannot say whether they are up to date.

use crate::model::{Counts, State};

/// Neither `up_to_date` nor `ready` exceeds `existing`. No counter gives their overlap.
#[derive(Clone, Copy, PartialEq)]
pub struct Counters {
    pub existing: u32,
    pub up_to_date: u32,
    pub ready: u32,
}

impl Counters {
    pub fn new(existing: u32, up_to_date: u32, ready: u32) -> Self {
        Self { existing, up_to_date: up_to_date.min(existing), ready: ready.min(existing) }
    }

    pub fn outdated(self) -> u32 {
        self.existing - self.up_to_date
    }

    /// `queued` is the state of the outdated. With `is_short`, the unready have not worked since the change.
    pub fn counts(self, desired: u32, queued: State, is_short: bool) -> Counts {
        let surely_updated = self.ready.saturating_sub(self.outdated());
        let arriving = if self.outdated() > 0 { State::Updating } else { State::NotReady };
        let mut counts = Counts::default();
        counts.add(State::Updated, true, surely_updated);
        counts.add(arriving, !is_short, self.up_to_date - surely_updated);
        counts.add(queued, false, self.outdated());
        // Machines yet to be created are as up to date as those that are arriving.
        let is_current = self.existing > 0 && self.outdated() == 0 && !is_short;
        counts.add(State::NotReady, is_current, desired.saturating_sub(self.existing));
        counts
    }
}
