//! What `wait` wants of each rollout, and how one report measures up to that.

use std::{str::FromStr, time::Duration};

use super::gate::Verdict;
use crate::{
    engine::Report,
    model::{Phase, State, Time},
};

#[derive(Clone, Copy)]
pub struct Goal {
    /// `None` leaves it to the kind.
    pub settle: Option<Duration>,
    pub share: Option<Share>,
    pub fails_fast: bool,
    pub generation: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Share {
    Count(u64),
    Percent(f64),
}

impl FromStr for Share {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let share = match text.strip_suffix('%') {
            Some(percent) => percent.parse().ok().filter(|it| *it > 0.0 && *it <= 100.0).map(Self::Percent),
            None => text.parse().ok().filter(|count| *count > 0).map(Self::Count),
        };
        share.ok_or("expected a count such as 290 or a percentage such as 95%, above zero")
    }
}

impl Share {
    /// Rounded up.
    pub fn of(self, total: u64) -> u64 {
        match self {
            Self::Count(count) => count,
            // The margin keeps 99.9% of 1,000 from being rounded up to all of them.
            Self::Percent(percent) => ((total as f64 * percent / 100.0 - 1e-9).ceil() as u64).max(1),
        }
    }

    fn is_met(self, report: &Report) -> bool {
        let Some((done, total)) = report.up_to_date().zip(report.counts.map(|counts| counts.total())) else {
            return false;
        };
        // Work that no target accounts for is a change that has yet to reach the counts.
        let may_be_old = report.generation_lag() > Some(0) || report.error.is_some() || report.is_provisional;
        let is_unexplained = done == total && report.phase != Phase::Complete;
        let total_is_unknown = report.is_partial() && matches!(self, Self::Percent(_));
        done >= self.of(total) && !may_be_old && !is_unexplained && !total_is_unknown
    }
}

impl Goal {
    pub fn settle(self, report: &Report) -> Duration {
        self.settle.unwrap_or(report.kind.pace.settle)
    }

    pub fn verdict(self, report: &Report, now: Time) -> Verdict {
        let is_current = self.fails_fast && report.generation_lag() <= Some(0);
        match report.phase {
            _ if self.share.map_or(report.phase == Phase::Complete, |share| share.is_met(report)) => Verdict::Passed,
            _ if is_current && has_failed(report, now.minus(self.settle(report))) => Verdict::TargetFailed,
            _ if is_current && report.error.is_some() => Verdict::Error,
            Phase::Stalled if !may_be_fixed(report, now) => Verdict::Stalled,
            Phase::Held => Verdict::Held,
            _ => Verdict::Open,
        }
    }
}

/// A stall outlasts a new commit, which still gets its own deadline here unless it fails too.
fn may_be_fixed(report: &Report, now: Time) -> bool {
    let has_failure = report.error.is_some() || report.counts.is_some_and(|counts| counts[State::Failed] > 0);
    !has_failure && report.renewed.zip(report.deadline).is_some_and(|(at, deadline)| now <= at.plus(deadline))
}

/// Whether a target has been failing since `by`, through any retries, and not since before this spec's work began.
fn has_failed(report: &Report, by: Time) -> bool {
    let began = report.clock.started.filter(|_| report.clock.is_seen);
    let named = report.blockers.iter().filter(|target| target.state == State::Failed).map(|target| target.since);
    named.chain([report.failed_since]).flatten().any(|since| since <= by && Some(since) >= began)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentage_is_rounded_up_to_whole_targets() {
        for (text, total, needed) in
            [("95%", 300, 285), ("95%", 12, 12), ("99.9%", 1000, 999), ("1%", 0, 1), ("7", 3, 7)]
        {
            assert_eq!(text.parse::<Share>().unwrap().of(total), needed, "{text} of {total}");
        }
        assert!(["0", "0%", "101%", "-1", "NaN%", "0.95", "%"].iter().all(|text| text.parse::<Share>().is_err()));
    }
}
