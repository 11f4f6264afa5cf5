//! As of when a dump is judged.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Engine, evaluator::Shared};
use crate::model::Time;

/// Where a dump's time comes from: `--at`, its collector, the file's modification time, or the clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Dating {
    Given,
    Collected,
    Modified,
    Now,
}

#[derive(Clone, Copy, Debug)]
pub struct DumpTime {
    pub dating: Dating,
    /// The objects' own newest timestamp, if some rollout has another phase as of then.
    pub other: Option<Time>,
}

impl Engine {
    /// To be called once the dump has been read.
    pub fn date_dump(&mut self, at: Time, dating: Dating, newest: Option<Time>) {
        self.refresh(at);
        let shared = Shared { feeds: &self.feeds, drains: None, settings: &self.settings };
        let differs = |time: &Time| self.evaluators.iter().any(|evaluator| evaluator.differs_at(shared, *time));
        self.dump = Some(DumpTime { dating, other: newest.filter(|_| dating != Dating::Given).filter(differs) });
    }
}
