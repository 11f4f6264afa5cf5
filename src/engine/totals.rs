//! How many rollouts of a kind this process has seen end, and how long they took.

use super::history::{Ending, Outcome};

#[derive(Clone, Debug, Default)]
pub struct Totals {
    /// By outcome, and by whether it stalled on the way.
    ended: [[u64; 2]; 2],
    /// How many durations fall in each of [`Self::BOUNDS`], and not in an earlier one.
    pub buckets: [u64; Self::BOUNDS.len()],
    pub timed: u64,
    pub seconds: u64,
}

impl Totals {
    /// From a small chart on one cluster to a fleet of nodes that moves only in a weekly window.
    pub const BOUNDS: [u64; 11] = [30, 60, 120, 300, 600, 1800, 3600, 7200, 21_600, 86_400, 604_800];

    pub fn ended(&self, outcome: Outcome, has_stalled: bool) -> u64 {
        self.ended[outcome as usize][usize::from(has_stalled)]
    }

    pub(super) fn add(&mut self, ending: &Ending) {
        self.ended[ending.outcome as usize][usize::from(ending.has_stalled)] += 1;
        let Some(seconds) = ending.duration.map(|duration| duration.as_secs()) else { return };
        (self.timed, self.seconds) = (self.timed + 1, self.seconds + seconds);
        if let Some(bucket) = Self::BOUNDS.iter().position(|bound| seconds <= *bound) {
            self.buckets[bucket] += 1;
        }
    }
}
