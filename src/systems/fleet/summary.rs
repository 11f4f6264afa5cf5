//! Turns Fleet's counters into states.

use serde::Deserialize;

use crate::{
    model::{Counts, State},
    systems::change::Delivery,
};

/// Fleet puts each cluster in one counter, and leaves out those that are zero.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Summary {
    desired_ready: Option<u32>,
    pending: Option<u32>,
    err_applied: Option<u32>,
    wait_applied: Option<u32>,
    not_ready: Option<u32>,
    out_of_sync: Option<u32>,
    modified: Option<u32>,
    ready: Option<u32>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Clusters {
    updated: u32,
    updating: u32,
    waiting: u32,
    held: u32,
    failed: u32,
    not_ready: u32,
    /// In a counter that a later Fleet has added.
    unknown: u32,
}

impl Summary {
    /// `unavailable` counts the clusters that have been released a change and are not ready on it. It
    /// alone tells those from the ones held back, which Fleet 0.16 also counts as `waitApplied`.
    pub fn split(&self, unavailable: u32, holds_on_purpose: bool) -> Clusters {
        let count = |counter: Option<u32>| counter.unwrap_or(0);
        let (pending, failed, not_ready) = (count(self.pending), count(self.err_applied), count(self.not_ready));
        let behind = count(self.wait_applied).saturating_add(count(self.out_of_sync));
        let ready = count(self.ready).saturating_add(count(self.modified));
        let released = unavailable.saturating_sub(not_ready).saturating_sub(failed);
        // Before 0.16 the summary is taken ahead of the release, so it can call those clusters ready.
        let called_ready = released.saturating_sub(behind).min(ready);
        let held_back = behind.saturating_sub(released);
        let held = if holds_on_purpose && pending == 0 { held_back } else { 0 };
        let counted = [pending, failed, not_ready, behind, ready].into_iter().fold(0, u32::saturating_add);
        Clusters {
            updated: ready - called_ready,
            updating: behind - held_back + called_ready,
            waiting: pending.saturating_add(held_back - held),
            held,
            failed,
            not_ready,
            unknown: count(self.desired_ready).saturating_sub(counted),
        }
    }
}

impl Clusters {
    pub fn delivery(self) -> Delivery {
        match self {
            Self { updating: 0, waiting: 0, not_ready: 0, failed: 0, .. } => Delivery::Done,
            Self { updating: 0, waiting: 0, failed: 0, .. } => Delivery::SomeAreUnready,
            _ => Delivery::SomeLackIt,
        }
    }

    /// With `stale`, the counters are about an earlier spec.
    pub fn counts(self, paused: bool, stale: bool) -> Counts {
        let unless_paused = |state| if paused { State::Paused } else { state };
        let mut counts = Counts::default();
        for (state, count) in [
            (if stale { unless_paused(State::Waiting) } else { State::Updated }, self.updated),
            (unless_paused(State::Updating), self.updating),
            (unless_paused(State::Waiting), self.waiting),
            (State::Paused, self.held),
            (State::Failed, self.failed),
            (State::NotReady, self.not_ready),
            (State::Unknown, self.unknown),
        ] {
            // Some permanent Helm errors show as notReady, so that says nothing of the spec a cluster has.
            counts.add(state, false, count);
        }
        counts
    }
}
