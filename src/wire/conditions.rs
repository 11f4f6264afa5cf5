use serde::Deserialize;

use super::{List, Stamp, Text};
use crate::model::{Message, Time};

/// A condition in the standard style, or in Cluster API's or Rancher's older ones.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    pub r#type: Text,
    pub status: Text,
    pub reason: Text,
    message: Text,
    pub observed_generation: Option<i64>,
    last_transition_time: Stamp,
    last_update_time: Stamp,
}

impl Condition {
    pub fn is_true(&self) -> bool {
        self.status == "True"
    }

    pub fn is_false(&self) -> bool {
        self.status == "False"
    }

    /// Rancher writes only `lastUpdateTime`.
    pub fn since(&self) -> Option<Time> {
        self.last_transition_time.0.or(self.last_update_time.0)
    }

    /// The message as upstream wrote it. It may quote secrets, so it is only for telling cases apart.
    pub fn raw_message(&self) -> &str {
        &self.message
    }

    pub fn message(&self) -> Option<Message> {
        Message::upstream(&self.message)
    }
}

pub type Conditions = List<Condition>;

impl Conditions {
    pub fn find(&self, r#type: &str) -> Option<&Condition> {
        self.iter().find(|condition| condition.r#type == r#type)
    }

    pub fn is_true(&self, r#type: &str) -> bool {
        self.find(r#type).is_some_and(Condition::is_true)
    }

    pub fn is_false(&self, r#type: &str) -> bool {
        self.find(r#type).is_some_and(Condition::is_false)
    }
}
