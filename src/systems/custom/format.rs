//! Version 1 of the file. Files outlive releases: a key may be added here, and none may change its
//! meaning or go. The doc comments are the descriptions in the JSON Schema.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    path::Path,
    predicate::Test,
    word::{Camel, DeadlineText, Group, LabelKey, Slug},
};

pub const VERSION: u64 = 1;

/// Kinds of rollout for rollout-exporter to report beside its built-in ones.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with version and kinds")]
#[schemars(title = "rollout-exporter configuration")]
pub struct File {
    /// The version of this format.
    #[serde(rename = "version")]
    #[schemars(extend("const" = VERSION))]
    _version: u64,
    pub kinds: Vec<Entry>,
}

/// One kind of rollout. It has either counters or children.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a map that describes a kind")]
#[schemars(extend("oneOf" = [{"required": ["counters"]}, {"required": ["children"]}]))]
pub struct Entry {
    /// The value of the system label.
    pub system: Slug,
    /// The API group, or "" for the core group.
    pub group: Group,
    /// The kind, as the API server spells it.
    pub kind: Camel,
    /// The resource's plural, where kubectl's guess from the kind would be wrong.
    pub plural: Option<Slug>,
    /// Namespaced unless stated.
    pub scope: Option<Scope>,
    /// The API version that the paths are written for. Unless it is served, the preferred one is read.
    pub prefer_version: Option<Slug>,
    /// The value of the kind label, where the kind's own name is taken.
    pub name: Option<Camel>,
    /// A missing field counts as 0, false or empty, instead of making the answer unknown.
    #[serde(default)]
    pub absent_means_zero: bool,
    /// The generation that the controller has observed.
    pub observed_generation: Option<Path>,
    /// The fields whose change is a new rollout. By default the spec, without replicas, total and the pause flag.
    pub revision: Option<Vec<Path>>,
    /// Holds while the whole rollout is paused.
    pub paused: Option<Test>,
    /// Holds from the start of a change until the controller calls it finished.
    pub unfinished: Option<Test>,
    /// Faults that belong to no single target. The first that holds is reported.
    #[serde(default)]
    pub errors: Vec<ErrorRule>,
    /// How long work may remain without progress, or off. 30m unless stated.
    pub progress_deadline: Option<DeadlineText>,
    pub counters: Option<Counters>,
    pub children: Option<Children>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema, PartialEq)]
pub enum Scope {
    Namespaced,
    Cluster,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with reason and when")]
pub struct ErrorRule {
    /// The value of the reason label.
    pub reason: Camel,
    pub when: Test,
    /// Text under status that explains it.
    pub message: Option<Path>,
}

/// Targets that the object counts itself. Each path leads to a number, or to a list whose length counts.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a map with total and upToDate")]
#[schemars(extend("not" = {"required": ["ready", "upToDateReady"]}))]
pub struct Counters {
    /// How many there should be.
    pub total: Path,
    /// How many have the current spec, ready or not.
    pub up_to_date: Path,
    /// How many are ready, whichever spec they have.
    pub ready: Option<Path>,
    /// How many are ready and have the current spec.
    pub up_to_date_ready: Option<Path>,
    /// How many have failed.
    pub failed: Option<Path>,
    /// How many exist, old and new, where that can differ from the total.
    pub existing: Option<Path>,
    /// Holds while those on an old spec are only kept for a rollback.
    pub ignore_old: Option<Test>,
}

/// Targets that are objects of their own.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a map with group, kind and states")]
pub struct Children {
    /// The API group, or "" for the core group.
    pub group: Group,
    /// The kind, as the API server spells it.
    pub kind: Camel,
    /// The resource's plural, where kubectl's guess from the kind would be wrong.
    pub plural: Option<Slug>,
    /// Namespaced unless stated.
    pub scope: Option<Scope>,
    /// The API version that the paths are written for. Unless it is served, the preferred one is read.
    pub prefer_version: Option<Slug>,
    /// The label that holds the parent's name. Without it, the parent is the child's owner.
    pub parent_label: Option<LabelKey>,
    /// The label that holds the parent's namespace, where that is not the child's own.
    pub parent_namespace_label: Option<LabelKey>,
    /// How many children there should be, as a path in the parent.
    pub total: Option<Path>,
    /// Holds for a child that has been given the parent's current spec.
    pub up_to_date: Option<Test>,
    /// The controller replaces children that fail, so neither creating one nor losing a new one is progress.
    #[serde(default)]
    pub replaced: bool,
    /// The first that holds gives a child its state.
    #[schemars(length(min = 1))]
    pub states: Vec<StateRule>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with state and when")]
pub struct StateRule {
    pub state: StateName,
    /// The value of the reason label. By default the state, in CamelCase.
    pub reason: Option<Camel>,
    /// Without it, the rule always holds.
    pub when: Option<Test>,
    /// Text under the child's status that explains it.
    pub message: Option<Path>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum StateName {
    Updated,
    Updating,
    Waiting,
    Failed,
    Paused,
    NotReady,
    Unknown,
}

impl Entry {
    pub fn name(&self) -> &str {
        self.name.as_ref().unwrap_or(&self.kind).as_str()
    }

    /// The plural of [`Self::name`], which commands accept for it.
    pub fn name_plural(&self) -> String {
        plural(self.name(), self.plural.as_ref().filter(|_| self.name.is_none()))
    }
}

/// kubectl's guess, unless the file states one.
pub fn plural(kind: &str, stated: Option<&Slug>) -> String {
    let kind = kind.to_ascii_lowercase();
    match (stated, kind.strip_suffix('y')) {
        (Some(stated), _) => stated.as_str().to_owned(),
        _ if kind.ends_with("endpoints") => kind,
        _ if kind.ends_with('s') => kind + "es",
        (_, Some(stem)) => format!("{stem}ies"),
        _ => kind + "s",
    }
}
