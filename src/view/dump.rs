//! Says that a reply is about saved objects, and as of when.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::{
    engine::{Dating, DumpTime, Snapshot},
    model::Time,
};

/// The objects come from a dump, and are judged as of `at`.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Dump {
    pub dating: Dating,
    /// The objects' own newest timestamp, if some rollout has another phase as of then.
    pub other_at: Option<Time>,
    /// The same in sentences. The wording may change.
    pub note: String,
}

impl Dump {
    pub fn of(snapshot: &Snapshot) -> Option<Self> {
        let DumpTime { dating, other } = snapshot.dump?;
        let why = match dating {
            Dating::Given => "which --at gives",
            Dating::Collected => "when its collector began",
            Dating::Modified => "when it was last modified",
            Dating::Now => "when it was read",
        };
        let hint = other.map(|time| format!(" As of its newest timestamp a phase differs; see --at {time}"));
        let note = format!("This is a dump, judged as of {}, {why}.{}", snapshot.at, hint.unwrap_or_default());
        Some(Self { dating, other_at: other, note })
    }

    /// For a command's user, who knows the time if they gave it.
    pub fn remark(snapshot: &Snapshot) -> Option<String> {
        Self::of(snapshot).filter(|dump| dump.dating != Dating::Given).map(|dump| format!("note: {}", dump.note))
    }
}
