use std::ops::Index;

/// Where one target stands. Ordered worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Failed,
    Unknown,
    Updating,
    NotReady,
    Waiting,
    Paused,
    Updated,
}

impl State {
    /// In the order in which people read them.
    pub const ALL: [Self; 7] =
        [Self::Updated, Self::Updating, Self::Waiting, Self::Failed, Self::Paused, Self::NotReady, Self::Unknown];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Updated => "updated",
            Self::Updating => "updating",
            Self::Waiting => "waiting",
            Self::Failed => "failed",
            Self::Paused => "paused",
            Self::NotReady => "notReady",
            Self::Unknown => "unknown",
        }
    }

    /// Whether a controller is expected to act. A paused or unready target alone never stalls a rollout.
    pub fn is_work(self) -> bool {
        matches!(self, Self::Updating | Self::Waiting | Self::Failed)
    }

    pub(super) fn is_up_to_date(self, has_current_spec: bool) -> bool {
        self == Self::Updated || (has_current_spec && matches!(self, Self::Paused | Self::NotReady))
    }
}

/// Where a whole rollout stands. Ordered worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Stalled,
    Unknown,
    Progressing,
    Held,
    Empty,
    Complete,
}

impl Phase {
    pub const ALL: [Self; 6] =
        [Self::Stalled, Self::Unknown, Self::Progressing, Self::Held, Self::Empty, Self::Complete];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Stalled => "stalled",
            Self::Unknown => "unknown",
            Self::Progressing => "progressing",
            Self::Held => "held",
            Self::Empty => "empty",
            Self::Complete => "complete",
        }
    }
}

/// Targets per state. Index it with a [`State`] to read one count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    by_state: [u64; 7],
    up_to_date: u64,
}

impl Counts {
    /// Adds targets in one state. `current` says whether they have the current spec, and matters only
    /// for the paused and the unready.
    pub fn add(&mut self, state: State, current: bool, count: u32) {
        self.by_state[state as usize] += u64::from(count);
        if state.is_up_to_date(current) {
            self.up_to_date += u64::from(count);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.by_state.iter_mut().zip(other.by_state).for_each(|(count, more)| *count += more);
        self.up_to_date += other.up_to_date;
    }

    /// The same targets, when nothing can be said about them.
    #[must_use]
    pub fn all_unknown(&self) -> Self {
        let mut unknown = Self::default();
        unknown.by_state[State::Unknown as usize] = self.total();
        unknown
    }

    pub fn total(&self) -> u64 {
        self.by_state.iter().sum()
    }

    pub fn up_to_date(&self) -> u64 {
        self.up_to_date
    }

    pub fn ratio(&self) -> Option<f64> {
        (self.total() > 0).then(|| self.up_to_date as f64 / self.total() as f64)
    }

    pub fn has_work(&self) -> bool {
        State::ALL.into_iter().any(|state| state.is_work() && self[state] > 0)
    }
}

impl Index<State> for Counts {
    type Output = u64;

    fn index(&self, state: State) -> &u64 {
        &self.by_state[state as usize]
    }
}
