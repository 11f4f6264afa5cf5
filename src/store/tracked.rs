use crate::model::Time;

/// A value, and when it was seen to change. A write that leaves the value alone never moves the time.
#[derive(Clone, Copy, PartialEq)]
pub struct Tracked<T> {
    pub value: T,
    /// Until a change is seen, the latest time at which the object says that there can have been one.
    pub changed: Option<Time>,
}

impl<T: PartialEq> Tracked<T> {
    pub fn new(value: T) -> Self {
        Self { value, changed: None }
    }

    /// For [`super::Reader::inherit`].
    pub fn inherit(&mut self, previous: &Self, now: Time) {
        self.changed = if self.value == previous.value { previous.changed } else { Some(now) };
    }

    /// When it changed to this value, if it has that now.
    pub fn became(&self, value: T) -> Option<Time> {
        self.changed.filter(|_| self.value == value)
    }
}
