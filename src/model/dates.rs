//! The dates that a system states, from which the engine rebuilds the progress clock after a restart.

use std::time::Duration;

use super::{Target, Time};

/// Since when something has been so.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Since {
    /// It is not so.
    #[default]
    Never,
    At(Time),
    /// It is so, and may have begun a moment ago.
    Unknown,
}

impl Since {
    /// Since when either has been so.
    fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Never, since) | (since, Self::Never) => since,
            (Self::At(one), Self::At(other)) => Self::At(one.min(other)),
            _ => Self::Unknown,
        }
    }

    pub fn time(self) -> Option<Time> {
        if let Self::At(time) = self { Some(time) } else { None }
    }
}

/// When a rollout began and ended, where that is known to the second.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Span {
    pub started: Option<Time>,
    pub completed: Option<Time>,
}

impl Span {
    pub fn duration(self) -> Option<Duration> {
        Some(self.completed?.since(self.started?))
    }
}

/// Read only at first sight. Each date may err late. One that errs early is how a restart would cause a stall.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Dates {
    /// When the current or latest work began.
    pub started: Since,
    /// The latest timestamp that could be progress, the start of work or the end of a hold.
    pub last_activity: Option<Time>,
    /// For holds that come and go, such as a schedule: how long they have lasted in all since `last_activity`.
    pub held: Duration,
    /// When the latest of those holds ended.
    pub resumed: Option<Time>,
}

impl Dates {
    /// For targets whose `since` is when their work began, or when they finished it.
    pub fn of_targets(targets: &[Target]) -> Self {
        let since = |test: fn(&Target) -> bool| targets.iter().filter(move |it| test(it)).map(|it| it.since);
        Self::default()
            .work(since(|it| it.state.is_work()))
            .activity(since(|it| it.state.is_work() || it.is_up_to_date()))
    }

    /// Adds pieces of work that remain, each with its start. One that has none leaves the whole undated.
    #[must_use]
    pub fn work(self, starts: impl IntoIterator<Item = Option<Time>>) -> Self {
        let starts = starts.into_iter().map(|start| start.map_or(Since::Unknown, Since::At));
        Self { started: starts.fold(self.started, Since::or), ..self }
    }

    /// The start of the latest rollout, for when no work has been added.
    #[must_use]
    pub fn or_started(self, start: Option<Time>) -> Self {
        if self.started == Since::Never { self.work([start]) } else { self }
    }

    #[must_use]
    pub fn activity(self, times: impl IntoIterator<Item = Option<Time>>) -> Self {
        Self { last_activity: times.into_iter().fold(self.last_activity, Option::max), ..self }
    }
}
