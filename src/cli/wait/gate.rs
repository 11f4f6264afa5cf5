//! When `wait` may believe what it sees.

use std::time::{Duration, Instant};

use crate::{
    engine::Report,
    model::{Id, Phase, Time},
};

/// The values are the exit codes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Complete = 0,
    Stalled = 3,
    TimedOut = 4,
    Held = 5,
}

/// What must stay the same while a verdict settles.
#[derive(Clone, Copy, PartialEq)]
pub struct Reading {
    rollout: Id,
    phase: Phase,
    interrupted: bool,
    generation: Option<i64>,
    /// Moves when work came and went between two readings.
    started: Option<Time>,
}

impl From<&Report> for Reading {
    fn from(report: &Report) -> Self {
        Self {
            rollout: report.name.id(),
            phase: report.phase,
            interrupted: report.interrupted,
            generation: report.generation,
            started: report.clock.started,
        }
    }
}

pub struct Gate {
    settle: Duration,
    settling: Option<(Reading, Instant)>,
}

impl Gate {
    pub fn new(settle: Duration) -> Self {
        Self { settle, settling: None }
    }

    pub fn is_settling(&self) -> bool {
        self.settling.is_some()
    }

    /// There is no reading while the rollout is missing or hidden.
    pub fn observe(&mut self, reading: Option<Reading>, now: Instant) -> Option<Outcome> {
        let previous = self.settling.take();
        let reading = reading.filter(|reading| !reading.interrupted)?;
        let outcome = match reading.phase {
            Phase::Stalled => return Some(Outcome::Stalled),
            Phase::Complete => Outcome::Complete,
            Phase::Held => Outcome::Held,
            Phase::Progressing | Phase::Empty | Phase::Unknown => return None,
        };
        let since = previous.filter(|(previous, _)| *previous == reading).map_or(now, |(_, since)| since);
        self.settling = Some((reading, since));
        (now.duration_since(since) >= self.settle).then_some(outcome)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reading(phase: Phase) -> Reading {
        Reading { rollout: Id::of("", "", ""), phase, interrupted: false, generation: Some(1), started: None }
    }

    /// The second at which a gate that settles in five gives its outcome, with one reading a second.
    fn decide(readings: &[(Option<Reading>, usize)]) -> Option<(u64, Outcome)> {
        let (mut gate, start) = (Gate::new(Duration::from_secs(5)), Instant::now());
        let each_second = readings.iter().flat_map(|(reading, seconds)| std::iter::repeat_n(*reading, *seconds));
        (0..).zip(each_second).find_map(|(second, reading)| {
            gate.observe(reading, start + Duration::from_secs(second)).map(|outcome| (second, outcome))
        })
    }

    #[test]
    fn each_phase_has_its_outcome() {
        let outcomes = Phase::ALL.map(|phase| decide(&[(Some(reading(phase)), 100)]));
        let expected =
            [Some((0, Outcome::Stalled)), None, None, Some((5, Outcome::Held)), None, Some((5, Outcome::Complete))];
        assert_eq!(outcomes, expected);
        assert_eq!(decide(&[(None, 100)]), None);
    }

    #[test]
    fn anything_in_between_starts_the_settling_again() {
        let complete = reading(Phase::Complete);
        let lost = Reading { interrupted: true, ..complete };
        for between in [None, Some(lost), Some(reading(Phase::Held)), Some(reading(Phase::Progressing))] {
            assert_eq!(
                decide(&[(Some(complete), 4), (between, 1), (Some(complete), 9)]),
                Some((10, Outcome::Complete))
            );
        }
        for after in [Reading { generation: Some(2), ..complete }, Reading { started: Some(Time::MAX), ..complete }] {
            assert_eq!(decide(&[(Some(complete), 4), (Some(after), 9)]), Some((9, Outcome::Complete)));
        }
    }

    #[test]
    fn nothing_is_believed_without_contact() {
        for phase in Phase::ALL {
            assert_eq!(decide(&[(Some(Reading { interrupted: true, ..reading(phase) }), 100)]), None);
        }
    }
}
