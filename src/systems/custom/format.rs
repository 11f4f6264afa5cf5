//! Version 1 of the file. Files outlive releases: a key may be added here, and none may change its
//! meaning or go. The doc comments are the descriptions in the JSON Schema.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    path::Path,
    predicate::Test,
    word::{Camel, DeadlineText, Group, LabelKey, Pattern, Slug},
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

/// One kind of rollout. It has one of counters, children, items and itself.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a map that describes a kind")]
#[schemars(extend("oneOf" = [
    {"required": ["counters"]}, {"required": ["children"]}, {"required": ["items"]}, {"required": ["itself"]},
]))]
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
    /// Holds for the objects that are rollouts. Without it, all are.
    pub filter: Option<Test>,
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
    /// For a status that does not say which spec it is about: how long after an edit it is not believed.
    pub settle: Option<DeadlineText>,
    /// The version or commit that is being delivered. It is shown.
    pub version: Option<Path>,
    /// How many targets may update at once: a number, or a percentage that is rounded up.
    pub max_concurrent: Option<Path>,
    pub owner: Option<Owner>,
    pub counters: Option<Counters>,
    pub children: Option<Children>,
    pub items: Option<Items>,
    pub itself: Option<Itself>,
}

/// The object that owns the rollout's own. Its targets' tests reach it as $owner.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a map with group and kind")]
pub struct Owner {
    pub group: Group,
    pub kind: Camel,
    pub plural: Option<Slug>,
    pub scope: Option<Scope>,
    pub prefer_version: Option<Slug>,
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

/// The keys that every form with named targets has.
#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub filter: &'a Option<Test>,
    pub name: &'a Option<Path>,
    pub cluster: &'a Option<Path>,
    pub total: &'a Option<Path>,
    pub up_to_date: &'a Option<Test>,
    pub states: &'a [StateRule],
}

/// Adds those keys to a form's own. With serde's `flatten`, a mistake would lose its place in the file.
macro_rules! form {
    ($(#[$attribute:meta])* $form:ident { $($keys:tt)* }) => {
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields, rename_all = "camelCase")]
        $(#[$attribute])*
        pub struct $form {
            $($keys)*
            /// Holds for those that are targets. Without it, all are.
            pub filter: Option<Test>,
            /// The target's name, which is shown. By default its cluster's, or else the object's.
            pub name: Option<Path>,
            /// The name of the cluster that the target is, or is in.
            pub cluster: Option<Path>,
            /// How many targets there should be, as a path in the parent.
            pub total: Option<Path>,
            /// Holds for a target that has been given the parent's current spec.
            pub up_to_date: Option<Test>,
            /// The first that holds gives a target its state.
            #[schemars(length(min = 1))]
            pub states: Vec<StateRule>,
        }

        impl $form {
            fn rules(&self) -> Rules<'_> {
                let Self { filter, name, cluster, total, up_to_date, states, .. } = self;
                Rules { filter, name, cluster, total, up_to_date, states }
            }
        }
    };
}

form! {
    /// Targets that are objects of their own.
    #[serde(expecting = "a map with group, kind and states")]
    Children {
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
        /// The label that holds the parent's name. Without it, parentField or selector, the parent is the child's owner.
        pub parent_label: Option<LabelKey>,
        /// The field that holds the parent's name.
        pub parent_field: Option<Path>,
        /// What that label or field holds, where it is more than the name.
        pub parent_pattern: Option<Pattern>,
        /// The label that holds the parent's namespace, where that is not the child's own.
        pub parent_namespace_label: Option<LabelKey>,
        /// The label selector that picks the children, as a path in the parent.
        pub selector: Option<Path>,
        /// The controller replaces children that fail, so neither creating one nor losing a new one is progress.
        #[serde(default)]
        pub replaced: bool,
        /// What is written whenever a child starts or finishes. Its last write then dates progress, as in a dump.
        pub dated_by: Option<DatedBy>,
    }
}

form! {
    /// Targets that are the items of a list in the object.
    #[serde(expecting = "a map with path and states")]
    Items {
        /// The list. The other paths start from one of its items.
        pub path: Path,
    }
}

form! {
    /// An object that is its own single target.
    #[serde(expecting = "a map with states")]
    Itself {}
}

#[derive(Clone, Copy, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum DatedBy {
    Parent,
    Children,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with state and when")]
pub struct StateRule {
    pub state: StateName,
    /// The value of the reason label. By default the state, in CamelCase.
    pub reason: Option<Camel>,
    /// Without it, the rule always holds.
    pub when: Option<Test>,
    /// Text under status that explains it.
    pub message: Option<Path>,
    /// When the target entered this state.
    pub since: Option<Path>,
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
    /// With the key that they stand under. `None` for counters.
    pub fn rules(&self) -> Option<(&'static str, Rules<'_>)> {
        let children = self.children.as_ref().map(|it| ("children", it.rules()));
        let items = self.items.as_ref().map(|it| ("items", it.rules()));
        children.or(items).or(self.itself.as_ref().map(|it| ("itself", it.rules())))
    }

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
