//! Progress for kinds that publish only counters, where no target can be told from another.

use crate::model::{Counts, State, Time};

#[derive(Default)]
pub struct CountedHistory {
    previous: Counts,
    outdated: u64,
    /// The fewest and the most targets outdated in this stretch of work.
    fewest: u64,
    most: u64,
    /// The outdated count last moved down.
    falling: bool,
    /// Steps counted above `fewest`. Each target counts once, so the total bounds them.
    steps: u64,
    /// The most targets updated in this stretch of work.
    most_updated: u64,
    /// A target has failed since the outdated count last reached a new low.
    has_failed: bool,
    failed_since: Option<Time>,
    not_ready_since: Option<Time>,
}

fn outdated(counts: &Counts) -> u64 {
    counts.total() - counts.up_to_date()
}

impl CountedHistory {
    /// Returns whether the change is progress.
    pub fn observe(&mut self, counts: &Counts, backlog: Option<u64>, afresh: bool, now: Time) -> bool {
        self.date_states(counts, afresh, now);
        let previous = std::mem::replace(&mut self.previous, *counts);
        let after = backlog.unwrap_or_else(|| outdated(counts));
        let before = std::mem::replace(&mut self.outdated, after);
        if afresh {
            (self.fewest, self.most, self.falling, self.steps) = (after, after, false, 0);
            (self.most_updated, self.has_failed) = (counts[State::Updated], counts[State::Failed] > 0);
            return false;
        }
        if after > self.most {
            self.most = after;
            // No target joined or none was outdated, so the change has only now reached the counters.
            if counts.total() <= previous.total() || self.fewest == 0 {
                (self.fewest, self.most_updated) = (after, counts[State::Updated]);
            }
        }
        // After many targets join, a steady fall is progress before it reaches the old low.
        // One that joins and finishes beside a stuck one only returns to that low.
        let steady = after < before && self.falling && after > self.fewest && self.steps < counts.total();
        self.steps += u64::from(steady);
        if after != before {
            self.falling = after < before;
        }
        let new_low = after < self.fewest;
        self.fewest = self.fewest.min(after);
        self.has_failed = counts[State::Failed] > 0 || (self.has_failed && !new_low);
        // While the total grows, targets can finish without the outdated count ever falling. A failure or a
        // backlog shows that it is the same target that stays behind.
        let new_high = counts[State::Updated] > self.most_updated && !self.has_failed && backlog <= Some(0);
        self.most_updated = self.most_updated.max(counts[State::Updated]);
        new_low || steady || new_high
    }

    fn date_states(&mut self, counts: &Counts, afresh: bool, now: Time) {
        let earlier = |since: Option<Time>| Some(since.unwrap_or(now).min(now));
        // A retry can show as updating for a while. Progress since then means that it worked.
        let may_be_retrying = counts[State::Updating] > 0 && !afresh && outdated(counts) >= outdated(&self.previous);
        self.failed_since = match counts[State::Failed] {
            0 => self.failed_since.filter(|_| may_be_retrying),
            _ => earlier(self.failed_since),
        };
        // When the count falls, the one that recovered may have been the longest-standing.
        self.not_ready_since = match counts[State::NotReady] {
            0 => None,
            count if count < self.previous[State::NotReady] => Some(now),
            _ => earlier(self.not_ready_since),
        };
    }

    pub fn since(&self, state: State) -> Option<Time> {
        if state == State::Failed { self.failed_since } else { self.not_ready_since }
    }
}
