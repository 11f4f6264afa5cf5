//! Turns counters that overlap into states that do not.

use super::{format::Entry, path::Path, predicate::View};
use crate::{
    model::{Counts, State},
    systems::change::Delivery,
};

#[derive(Clone, Copy, PartialEq)]
pub struct Split {
    updated: u32,
    /// Have the current spec, and are not known to be ready on it.
    unready: u32,
    unready_are: Unready,
    failed: u32,
    waiting: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Unready {
    /// The change is still under way, or nothing works with it.
    Updating,
    /// The controller has called the change finished, so it is not what ails them.
    UpToDate,
    /// Nothing tells a target that is down from one that the change broke.
    InDoubt,
}

impl Split {
    /// `None` when a counter is missing.
    pub fn of(entry: &Entry, view: View<'_>) -> Option<Self> {
        let counters = entry.counters.as_ref()?;
        let count_or = |path: &Option<Path>, default| path.as_ref().map_or(Some(default), |path| view.count(path));
        let (total, up_to_date) = (view.count(&counters.total)?, view.count(&counters.up_to_date)?);
        let ignores_old = counters.ignore_old.as_ref().is_some_and(|test| view.raises(test));
        let old = if ignores_old { 0 } else { count_or(&counters.existing, total)?.saturating_sub(up_to_date) };
        // Taking every old one to be ready never overstates the new.
        let ready = match &counters.ready {
            Some(ready) => view.count(ready)?.saturating_sub(old),
            None => count_or(&counters.up_to_date_ready, up_to_date)?,
        };
        let failed = count_or(&counters.failed, 0)?.min(total);
        // A place is not updated while an old one still fills it, so a surge never reads as 100%.
        let updated = ready.min(up_to_date).min(total.saturating_sub(old)).min(total - failed);
        let unready = (up_to_date.min(total) - updated).saturating_sub(failed);
        let unready_are = match entry.unfinished.as_ref().map(|test| view.raises(test)) {
            _ if old > 0 => Unready::Updating,
            Some(true) => Unready::Updating,
            Some(false) => Unready::UpToDate,
            None if updated == 0 => Unready::Updating,
            None => Unready::InDoubt,
        };
        Some(Self { updated, unready, unready_are, failed, waiting: total - updated - failed - unready })
    }

    pub fn delivery(self) -> Delivery {
        match self.unready_are {
            _ if self.waiting > 0 || self.failed > 0 => Delivery::SomeLackIt,
            Unready::Updating if self.unready > 0 => Delivery::SomeLackIt,
            Unready::InDoubt if self.unready > 0 => Delivery::SomeAreUnready,
            _ => Delivery::Done,
        }
    }

    /// With `stale`, the counters are about an earlier spec. With `was_whole`, all have been ready since the change.
    pub fn counts(self, paused: bool, stale: bool, was_whole: bool) -> Counts {
        let unless_paused = |state| if paused { State::Paused } else { state };
        let waiting = unless_paused(State::Waiting);
        let mut counts = Counts::default();
        counts.add(if stale { waiting } else { State::Updated }, false, self.updated);
        match self.unready_are {
            _ if stale => counts.add(waiting, false, self.unready),
            Unready::Updating => counts.add(unless_paused(State::Updating), false, self.unready),
            Unready::UpToDate => counts.add(State::NotReady, true, self.unready),
            Unready::InDoubt => counts.add(State::NotReady, was_whole, self.unready),
        }
        counts.add(State::Failed, false, self.failed);
        counts.add(waiting, false, self.waiting);
        counts
    }
}
