//! Where each run of a rollout begins and ends. Unlike the progress clock, a run goes on through a hold.

use std::time::Duration;

use crate::model::{Phase, Rollout, Span, Time};

#[derive(Default)]
pub struct Runs {
    current: Option<Run>,
    /// The latest that completed.
    pub latest: Span,
}

#[derive(Clone, Copy)]
struct Run {
    started: Option<Time>,
    /// The generation whose spec it delivers. `None` until then, since work can begin before the edit reaches the
    /// rollout's own object, as with a Git commit.
    generation: Option<Option<i64>>,
    has_stalled: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Outcome {
    Completed,
    /// A new spec came first.
    Superseded,
}

impl Outcome {
    pub const ALL: [Self; 2] = [Self::Completed, Self::Superseded];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Completed => "completed",
            Self::Superseded => "superseded",
        }
    }
}

pub struct Ending {
    pub outcome: Outcome,
    pub has_stalled: bool,
    /// Of a completed run whose start and end are both known.
    pub duration: Option<Duration>,
}

impl Runs {
    /// `at` is the time of the change, unless it may have happened unseen some time ago.
    pub fn observe(&mut self, rollout: &Rollout, phase: Phase, is_new_spec: bool, at: Option<Time>) -> Option<Ending> {
        let generation = Some(rollout.header.generation);
        let new_run = Run {
            started: rollout.recorded.started.or(at),
            generation: generation.filter(|_| is_new_spec),
            has_stalled: false,
        };
        let mut ending = None;
        match (phase, self.current) {
            (Phase::Unknown, _) => {}
            (Phase::Empty, _) => self.current = None,
            (Phase::Complete, run) => {
                if rollout.recorded.completed.is_some() {
                    // The record is of upstream's last rollout. What ends now may be a later repair.
                    let is_known = std::mem::replace(&mut self.latest, rollout.recorded) == rollout.recorded;
                    self.current = run.filter(|_| !is_known);
                } else if let Some(run) = run {
                    self.latest = Span { started: run.started, completed: at };
                }
                ending = self.current.take().map(|run| run.end(Outcome::Completed, self.latest.duration()));
            }
            (_, None) => self.current = Some(new_run),
            (_, Some(run)) if is_new_spec && run.generation.is_some() && run.generation != generation => {
                ending = Some(run.end(Outcome::Superseded, None));
                self.current = Some(new_run);
            }
            (_, Some(run)) => self.current = Some(Run { generation: run.generation.or(new_run.generation), ..run }),
        }
        self.current.iter_mut().for_each(|run| run.has_stalled |= phase == Phase::Stalled);
        ending
    }

    /// Keeps the length of the current run as it is.
    pub fn step(&mut self, from: Time, to: Time) {
        self.current.iter_mut().for_each(|run| run.started = run.started.map(|time| time.stepped(from, to)));
    }
}

impl Run {
    fn end(self, outcome: Outcome, duration: Option<Duration>) -> Ending {
        Ending { outcome, has_stalled: self.has_stalled, duration }
    }
}
