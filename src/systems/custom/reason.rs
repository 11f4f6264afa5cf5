//! The reasons that the exporter gives to targets. A file adds its own.

use super::{format::StateName, word::Camel};
use crate::model::{AsReason, State};

crate::reasons! {
    Reason:
    NotCreated AwaitingController FieldMissing NoRuleHolds Outdated RolloutPaused UpToDate Updating Waiting Failed
    Paused NotReady Unknown
}

impl AsReason for &'static Camel {
    fn as_str(self) -> &'static str {
        Camel::as_str(self)
    }
}

/// The state that a rule gives, and its reason unless the rule names one.
pub fn outcome(state: StateName) -> (State, Reason) {
    match state {
        StateName::Updated => (State::Updated, Reason::UpToDate),
        StateName::Updating => (State::Updating, Reason::Updating),
        StateName::Waiting => (State::Waiting, Reason::Waiting),
        StateName::Failed => (State::Failed, Reason::Failed),
        StateName::Paused => (State::Paused, Reason::Paused),
        StateName::NotReady => (State::NotReady, Reason::NotReady),
        StateName::Unknown => (State::Unknown, Reason::Unknown),
    }
}
