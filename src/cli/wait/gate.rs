//! When `wait` may believe what it sees.

use std::time::{Duration, Instant};

use serde::Serialize;

use crate::{engine::Report, model::Time};

/// The values are the exit codes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Outcome {
    Complete = 0,
    Stalled = 3,
    TimedOut = 4,
    Held = 5,
    Failed = 6,
}

impl Outcome {
    /// Each is `None` while its rollout has not ended.
    pub fn of_all(each: impl Iterator<Item = Option<Self>> + Clone) -> Option<Self> {
        let any = |outcome| each.clone().any(|it| it == outcome);
        let at_once = [Self::Failed, Self::Stalled].into_iter().find(|outcome| any(Some(*outcome)));
        at_once.or_else(|| [Self::Held, Self::Complete].into_iter().find(|outcome| !any(None) && any(Some(*outcome))))
    }
}

/// What one report would mean, if it lasted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Open,
    Passed,
    Held,
    Error,
    /// These two have lasted already, by the report's own dates.
    Stalled,
    TargetFailed,
}

#[derive(Clone, Copy)]
pub struct Reading {
    verdict: Verdict,
    settle: Duration,
    interrupted: bool,
    work: Work,
}

/// What must stay the same while a verdict settles.
#[derive(Clone, Copy, PartialEq)]
struct Work {
    uid: u64,
    generation: Option<i64>,
    /// Moves when work came and went between two readings.
    started: Option<Time>,
}

impl Reading {
    pub fn new(report: &Report, verdict: Verdict, settle: Duration) -> Self {
        let work = Work { uid: report.uid, generation: report.generation, started: report.clock.started };
        Self { verdict, settle, interrupted: report.interrupted, work }
    }
}

#[derive(Default)]
pub struct Gate {
    /// The last reading, since when its work has been watched, and since when it has had its verdict.
    last: Option<(Reading, Instant, Instant)>,
    confirming: Option<Duration>,
}

impl Gate {
    /// The time that the present verdict has yet to last in all.
    pub fn confirming(&self) -> Option<Duration> {
        self.confirming
    }

    /// There is no reading while the rollout is missing, hidden or not yet the one that is wanted.
    pub fn observe(&mut self, reading: Option<Reading>, now: Instant) -> Option<Outcome> {
        let (last, _) = (self.last.take(), self.confirming.take());
        let reading = reading.filter(|reading| !reading.interrupted)?;
        let last = last.filter(|(last, ..)| last.work == reading.work);
        let watched = last.map_or(now, |(_, watched, _)| watched);
        let unchanged = last.filter(|(last, ..)| last.verdict == reading.verdict).map_or(now, |(.., since)| since);
        self.last = Some((reading, watched, unchanged));
        // What was stalled or failing before `wait` began gets that time to react to a fix.
        let (outcome, since) = match reading.verdict {
            Verdict::Open => return None,
            Verdict::Passed => (Outcome::Complete, unchanged),
            Verdict::Held => (Outcome::Held, unchanged),
            Verdict::Error => (Outcome::Failed, unchanged),
            Verdict::Stalled => (Outcome::Stalled, watched),
            Verdict::TargetFailed => (Outcome::Failed, watched),
        };
        self.confirming = Some(reading.settle).filter(|settle| now.duration_since(since) < *settle);
        self.confirming.is_none().then_some(outcome)
    }
}

#[cfg(test)]
mod tests {
    use super::{Outcome::*, *};

    const VERDICTS: [Verdict; 6] =
        [Verdict::Open, Verdict::Passed, Verdict::Held, Verdict::Error, Verdict::Stalled, Verdict::TargetFailed];

    fn reading(verdict: Verdict) -> Reading {
        let work = Work { uid: 0, generation: Some(1), started: None };
        Reading { verdict, settle: Duration::from_secs(5), interrupted: false, work }
    }

    /// The second at which the gate gives its outcome, with one reading a second.
    fn decide(readings: &[(Option<Reading>, usize)]) -> Option<(u64, Outcome)> {
        let (mut gate, start) = (Gate::default(), Instant::now());
        let each_second = readings.iter().flat_map(|(reading, seconds)| std::iter::repeat_n(*reading, *seconds));
        (0..).zip(each_second).find_map(|(second, reading)| {
            gate.observe(reading, start + Duration::from_secs(second)).map(|outcome| (second, outcome))
        })
    }

    #[test]
    fn each_verdict_has_its_outcome_once_it_has_settled() {
        let outcomes = VERDICTS.map(|verdict| decide(&[(Some(reading(verdict)), 100)]));
        let expected = [None, Some(Complete), Some(Held), Some(Failed), Some(Stalled), Some(Failed)];
        assert_eq!(outcomes, expected.map(|outcome| outcome.map(|outcome| (5, outcome))));
        assert_eq!(decide(&[(None, 100)]), None);
    }

    #[test]
    fn a_stall_that_is_watched_ends_it_at_once_and_an_old_one_may_react_to_a_fix() {
        let [open, stalled] = [Verdict::Open, Verdict::Stalled].map(|verdict| Some(reading(verdict)));
        assert_eq!(decide(&[(open, 20), (stalled, 9)]), Some((20, Stalled)));
        assert_eq!(decide(&[(stalled, 4), (open, 100)]), None);
    }

    #[test]
    fn anything_in_between_starts_the_settling_again() {
        let passed = reading(Verdict::Passed);
        let lost = Reading { interrupted: true, ..passed };
        for between in [None, Some(lost), Some(reading(Verdict::Held)), Some(reading(Verdict::Open))] {
            assert_eq!(decide(&[(Some(passed), 4), (between, 1), (Some(passed), 9)]), Some((10, Complete)));
        }
        for work in [Work { generation: Some(2), ..passed.work }, Work { started: Some(Time::MAX), ..passed.work }] {
            assert_eq!(decide(&[(Some(passed), 4), (Some(Reading { work, ..passed }), 9)]), Some((9, Complete)));
        }
    }

    #[test]
    fn nothing_is_believed_without_contact() {
        for verdict in VERDICTS {
            assert_eq!(decide(&[(Some(Reading { interrupted: true, ..reading(verdict) }), 100)]), None);
        }
    }

    #[test]
    fn many_pass_together_and_are_held_only_when_nothing_moves() {
        for (each, all) in [
            (&[][..], None),
            (&[Some(Complete), Some(Complete)], Some(Complete)),
            (&[Some(Complete), None], None),
            (&[Some(Held), None], None),
            (&[Some(Held), Some(Complete)], Some(Held)),
            (&[None, Some(Stalled), Some(Held)], Some(Stalled)),
            (&[Some(Stalled), Some(Failed)], Some(Failed)),
        ] {
            assert_eq!(Outcome::of_all(each.iter().copied()), all, "{each:?}");
        }
    }
}
