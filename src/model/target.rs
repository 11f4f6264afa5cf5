use super::{AsReason, CommonReason, Message, Name, State, Time};

/// One cluster, node or operator that should run a rollout's spec.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub name: Name,
    pub state: State,
    pub reason: &'static str,
    /// When it entered this state, where an object says so. It may err late, never early.
    pub since: Option<Time>,
    pub message: Option<Message>,
    /// Built from the current spec to replace another. Its arrival or loss is never progress.
    pub is_replacement: bool,
    has_current_spec: bool,
}

impl Target {
    pub fn new(name: &Name, state: State, reason: impl AsReason) -> Self {
        Self {
            name: name.clone(),
            state,
            reason: reason.as_str(),
            since: None,
            message: None,
            is_replacement: false,
            has_current_spec: false,
        }
    }

    pub fn updated(name: &Name) -> Self {
        Self::new(name, State::Updated, CommonReason::UpToDate)
    }

    pub fn unreadable(name: &Name) -> Self {
        Self::new(name, State::Unknown, CommonReason::Unreadable)
    }

    /// Whether it has the current spec. That matters only while it is paused or not ready.
    #[must_use]
    pub fn current(self, has_current_spec: bool) -> Self {
        Self { has_current_spec, ..self }
    }

    #[must_use]
    pub fn since(self, since: Option<Time>) -> Self {
        Self { since, ..self }
    }

    #[must_use]
    pub fn saying(self, message: Option<&Message>) -> Self {
        Self { message: message.cloned(), ..self }
    }

    #[must_use]
    pub fn replacement(self, is_replacement: bool) -> Self {
        Self { is_replacement, ..self }
    }

    pub fn is_up_to_date(&self) -> bool {
        self.state.is_up_to_date(self.has_current_spec)
    }

    /// Sorts the worst state first, and the longest-standing first within it.
    pub fn severity(&self) -> impl Ord + '_ {
        (self.state, self.since.unwrap_or(Time::MAX), &self.name)
    }
}
