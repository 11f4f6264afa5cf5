//! The fields of an Application's status that are read.
//! <https://github.com/argoproj/argo-cd/blob/37ee009/pkg/apis/application/v1alpha1/types.go>

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use super::fingerprint::{self, Fingerprint, Source};
use crate::{
    model::digest,
    wire::{Conditions, List, Stamp, Text, Undecodable, or_default},
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    #[serde(deserialize_with = "or_default")]
    pub sync: Sync,
    #[serde(deserialize_with = "or_default")]
    pub health: Health,
    pub conditions: Conditions,
    pub reconciled_at: Stamp,
    pub operation_state: Option<Operation>,
    /// Each holds a copy of the sources, and only the last is decoded.
    history: List<Box<RawValue>>,
    resources: Resources,
    #[serde(deserialize_with = "or_default")]
    pub source_hydrator: Hydrator,
}

impl Status {
    /// Only a sync of all resources that succeeded is recorded.
    pub fn last_deployment(&self) -> Option<Synced> {
        serde_json::from_str(self.history.last()?.get()).ok()
    }

    pub fn only_deletions_remain(&self) -> Result<bool, Undecodable> {
        let resources = self.resources.decode::<Managed>("status.resources")?;
        let mut differing = resources.iter().filter(|resource| resource.status == "OutOfSync").peekable();
        Ok(differing.peek().is_some() && differing.all(|resource| resource.requires_pruning == Some(true)))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Sync {
    pub status: Text,
    revision: Text,
    revisions: List<Text>,
    #[serde(deserialize_with = "or_default")]
    pub compared_to: ComparedTo,
}

impl Sync {
    /// Those that were compared, which need not have been deployed.
    pub fn revisions(&self) -> &[Text] {
        if self.compared_to.sources.is_empty() { std::slice::from_ref(&self.revision) } else { &self.revisions }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ComparedTo {
    source: Option<Source>,
    sources: List<Source>,
    #[serde(deserialize_with = "or_default")]
    pub destination: Destination,
    pub ignore_differences: Fingerprint,
}

impl ComparedTo {
    pub fn sources(&self) -> &[Source] {
        fingerprint::sources(&self.source, &self.sources)
    }
}

#[derive(Default, PartialEq, Hash, Deserialize)]
#[serde(default)]
pub struct Destination {
    pub name: Text,
    pub server: Text,
    pub namespace: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Health {
    pub status: Text,
    pub message: Text,
    pub last_transition_time: Stamp,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Operation {
    pub phase: Text,
    pub message: Text,
    pub retry_count: Option<i64>,
    pub started_at: Stamp,
    pub finished_at: Stamp,
    pub sync_result: Option<Synced>,
}

/// An entry of the history, or an operation's result.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Synced {
    revision: Text,
    revisions: List<Text>,
    source: Option<Source>,
    sources: List<Source>,
    pub deployed_at: Stamp,
    resources: Resources,
}

impl Synced {
    pub fn revisions(&self) -> &[Text] {
        if self.sources.is_empty() { std::slice::from_ref(&self.revision) } else { &self.revisions }
    }

    pub fn is_of(&self, sync: &Sync) -> bool {
        self.revisions() == sync.revisions()
            && digest(fingerprint::sources(&self.source, &self.sources)) == digest(sync.compared_to.sources())
    }

    /// The phase of the sync in which a hook failed.
    pub fn failed_hook(&self) -> Result<Option<Text>, Undecodable> {
        let has_failed = |it: &Outcome| !it.hook_type.is_empty() && matches!(&*it.hook_phase, "Failed" | "Error");
        Ok(self.resources.decode("status.operationState")?.into_iter().find(has_failed).map(|hook| hook.sync_phase))
    }
}

/// Such lists are most of an Application, and matter only when something is wrong, so they are decoded only then.
#[derive(Default, Deserialize)]
struct Resources(Option<Box<RawValue>>);

impl Resources {
    fn decode<T: DeserializeOwned>(&self, field: &str) -> Result<Vec<T>, Undecodable> {
        let Some(json) = &self.0 else { return Ok(Vec::new()) };
        serde_json::from_str(json.get()).map_err(|_| Undecodable { field: field.into() })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Outcome {
    hook_type: Text,
    hook_phase: Text,
    sync_phase: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Managed {
    status: Text,
    requires_pruning: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Hydrator {
    pub current_operation: Option<Operation>,
}
