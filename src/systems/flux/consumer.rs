//! What a Kustomization and a HelmRelease have in common: each applies a source's revision by itself.

use serde::Deserialize;

use super::{KUSTOMIZATIONS, Reason, source::Reference};
use crate::{
    model::{Header, Id, Message, Name, Time},
    systems::failure::Failure,
    wire::{Condition, Meta, Text, Writes},
};

#[derive(PartialEq)]
pub struct Consumer {
    pub header: Header,
    pub is_suspended: bool,
    /// `None` where that is of a kind that is not watched.
    pub source: Option<Name>,
    /// For a release, the repository that its generated chart comes from.
    pub repository: Option<Name>,
    pub applied_by: Option<Name>,
    pub dependencies: Box<[Name]>,
    pub cluster: Option<Name>,
    /// The revision of its last success.
    pub applied: Option<Message>,
    pub attempted: Option<Message>,
    /// Its last success was of the present spec, and nothing else has been tried since.
    pub has_spec: bool,
    pub activity: Activity,
    /// Of the present spec, and whether it is about the attempted revision. Other failures come before any attempt.
    pub failure: Option<(Failure<Reason>, bool)>,
    pub edited: Option<Time>,
    pub finished: Option<Time>,
    /// A Kustomization has applied HelmReleases in this cluster.
    pub has_releases: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Activity {
    Idle,
    /// Since then.
    Reconciling(Option<Time>),
    /// The manifests of the attempted revision are in the cluster.
    CheckingHealth(Option<Time>),
    AwaitingDependency,
}

impl Activity {
    pub fn of(ready: Option<&Condition>) -> Self {
        match ready {
            Some(ready) if ready.reason == "DependencyNotReady" => Self::AwaitingDependency,
            Some(ready) if ready.status == "Unknown" => Self::Reconciling(ready.since()),
            _ => Self::Idle,
        }
    }
}

impl Consumer {
    /// A release names only the digest of `TAG@DIGEST`.
    pub fn is_same(own: Option<&Message>, revision: &Message) -> bool {
        own.and_then(|own| revision.as_str().strip_suffix(own.as_str()))
            .is_some_and(|tag| tag.is_empty() || tag.ends_with('@'))
    }

    /// One that cannot be decoded is still found by its labels.
    pub fn parent(meta: &Meta) -> Option<Id> {
        applied_by(meta).as_ref().map(Self::applied_by_key)
    }

    pub fn keys(consumer: Option<&Self>) -> Vec<Id> {
        let Some(consumer) = consumer else { return vec![Self::unreadable_key()] };
        consumer.source.iter().chain(&consumer.repository).map(Name::id).collect()
    }

    pub fn applied_by_key(kustomization: &Name) -> Id {
        Id::of("applied by", kustomization.namespace(), kustomization.name())
    }

    /// Its source is not known, so it may belong to any.
    pub fn unreadable_key() -> Id {
        Id::of("unreadable consumer", "", "")
    }
}

/// <https://github.com/fluxcd/pkg/blob/e2cfd1a/ssa/manager.go>
pub fn applied_by(meta: &Meta) -> Option<Name> {
    let label = |name| meta.labels.get_under("kustomize.toolkit.fluxcd.io/", name);
    Some(Name::new(KUSTOMIZATIONS.kind, label("namespace")?, label("name")?))
}

/// Suspending is one edit, and the controller marks every later one as observed without applying it.
pub fn is_present_spec(generation: Option<i64>, meta: &Meta, is_suspended: bool) -> bool {
    let edits = meta.generation.zip(generation).map(|(present, generation)| present.saturating_sub(generation));
    edits.is_some_and(|edits| edits == 0 || (edits == 1 && is_suspended))
}

/// Resuming only removes a field, which moves no time in managedFields. So an edit is dated by the controller's
/// answer to it, or by its own write where it is the only one since the last answer.
pub fn edited(meta: &Meta, ready: Option<&Condition>) -> Option<Time> {
    match meta.generation?.saturating_sub(ready.and_then(|ready| ready.observed_generation).unwrap_or(0)) {
        0 => ready?.since(),
        1 => Writes::of(meta).unanswered_edit(),
        _ => None,
    }
}

pub fn dependencies(references: &[Reference], kind: &'static str, meta: &Meta) -> Box<[Name]> {
    references.iter().map(|reference| reference.of_kind(kind, meta)).collect()
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct KubeConfig {
    secret_ref: Option<Named>,
    config_map_ref: Option<Named>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    name: Text,
}

impl KubeConfig {
    /// Cluster API names a cluster's Secret after it, so this joins the two in the views by cluster.
    pub fn cluster(&self, meta: &Meta) -> Option<Name> {
        let name = &self.secret_ref.as_ref().or(self.config_map_ref.as_ref())?.name;
        Some(Name::new("Cluster", &meta.namespace, name.strip_suffix("-kubeconfig").unwrap_or(name)))
    }
}
