use crate::model::{AsReason, Message, Name, State, Target, Time};

/// What a target's own object says has gone wrong.
#[derive(Clone, PartialEq)]
pub struct Failure<R> {
    pub reason: R,
    pub message: Option<Message>,
    pub since: Option<Time>,
}

impl<R: AsReason + Copy> Failure<R> {
    /// It is `failed` if the target lacks the spec, and `notReady` if it has it.
    pub fn target(&self, name: &Name, state: State) -> Target {
        Target::new(name, state, self.reason).saying(self.message.as_ref()).since(self.since)
    }
}
