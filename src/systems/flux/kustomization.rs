//! Reads a Kustomization.
//! <https://github.com/fluxcd/kustomize-controller/blob/186fb3b/internal/controller/kustomization_controller.go>

use serde::Deserialize;

use super::{
    KUSTOMIZATIONS, Reason,
    consumer::{self, Activity, Consumer, KubeConfig},
    source::Reference,
};
use crate::{
    model::{Id, Message, Time},
    store::Reader,
    systems::failure::Failure,
    wire::{Condition, Conditions, List, Meta, Object, Raw, Stamp, StringMap, Text, Undecodable, or_default},
};

const SUCCEEDED: &str = "ReconciliationSucceeded";

pub struct KustomizationReader;

impl Reader for KustomizationReader {
    type Facts = Consumer;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Consumer), Undecodable> {
        let Object::<Spec, Status> { metadata, spec, status } = raw.decode()?;
        let ready = status.conditions.find("Ready");
        let is_present = |generation| consumer::is_present_spec(generation, &metadata, spec.suspend);
        let of_this_spec = ready.filter(|ready| is_present(ready.observed_generation));
        let is_checking = status.conditions.find("Healthy").is_some_and(|healthy| healthy.status == "Unknown");
        let cluster = spec.kube_config.cluster(&metadata);
        let kustomization = Consumer {
            header: metadata.header(KUSTOMIZATIONS.kind),
            is_suspended: spec.suspend,
            source: spec.source_ref.name(&metadata),
            repository: None,
            applied_by: consumer::applied_by(&metadata),
            dependencies: consumer::dependencies(&spec.depends_on, KUSTOMIZATIONS.kind, &metadata),
            applied: Message::own(&status.last_applied_revision),
            attempted: Message::own(&status.last_attempted_revision),
            has_spec: of_this_spec.is_some()
                && is_present(Some(status.observed_generation))
                && status.last_applied_revision == status.last_attempted_revision,
            activity: match Activity::of(of_this_spec) {
                Activity::Reconciling(since) if is_checking => Activity::CheckingHealth(since),
                activity => activity,
            },
            failure: of_this_spec.and_then(|ready| status.failure(ready)),
            edited: consumer::edited(&metadata, ready),
            finished: status.began().or_else(|| ready?.since()),
            has_releases: cluster.is_none()
                && status.inventory.entries.iter().any(|it| it.id.ends_with("_HelmRelease")),
            cluster,
        };
        Ok((metadata, kustomization))
    }

    fn parent(&self, meta: &Meta, _: Option<&Consumer>) -> Option<Id> {
        Consumer::parent(meta)
    }

    fn keys(&self, kustomization: Option<&Consumer>) -> Vec<Id> {
        Consumer::keys(kustomization)
    }

    /// `Ready` drops the error for each retry, and whenever a dependency is in a routine pass.
    fn inherit(&self, kustomization: &mut Consumer, previous: &Consumer, _: Time) {
        if kustomization.activity != Activity::Idle {
            let is_retry = (kustomization.header.generation, &kustomization.attempted)
                == (previous.header.generation, &previous.attempted);
            kustomization.failure = previous.failure.clone().filter(|_| is_retry);
        }
    }
}

impl Status {
    fn failure(&self, ready: &Condition) -> Option<(Failure<Reason>, bool)> {
        let latest =
            self.history.first().filter(|it| it.metadata.get("revision") == Some(&self.last_attempted_revision));
        let recorded = latest.map(|latest| &*latest.last_reconciled_status).filter(|outcome| *outcome != SUCCEEDED);
        let (upstream, message) = match &*ready.status {
            "False" => (&*ready.reason, ready.message()),
            "Unknown" => (recorded?, None),
            _ => return None,
        };
        let reason = match upstream {
            "DependencyNotReady" | "HealthCheckCanceled" | "Progressing" => return None,
            "ArtifactFailed" | "AccessDenied" => Reason::SourceFailed,
            "BuildFailed" | "InvalidCELExpression" => Reason::BuildFailed,
            "HealthCheckFailed" => Reason::HealthCheckFailed,
            _ => Reason::ApplyFailed,
        };
        let since = self.began().filter(|_| recorded == Some(upstream)).or(ready.since());
        let is_of_attempt = reason != Reason::SourceFailed && upstream != "InvalidCELExpression";
        Some((Failure { reason, message, since }, is_of_attempt))
    }

    /// When its latest output first had its present outcome. A revert reuses an old entry, with its old time.
    fn began(&self) -> Option<Time> {
        let before = self.history.get(1).and_then(|entry| entry.last_reconciled.0);
        self.history.first()?.first_reconciled.0.max(before)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    #[serde(deserialize_with = "or_default")]
    suspend: bool,
    #[serde(deserialize_with = "or_default")]
    source_ref: Reference,
    depends_on: List<Reference>,
    #[serde(deserialize_with = "or_default")]
    kube_config: KubeConfig,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    #[serde(deserialize_with = "or_default")]
    observed_generation: i64,
    conditions: Conditions,
    last_applied_revision: Text,
    last_attempted_revision: Text,
    history: List<Pass>,
    #[serde(deserialize_with = "or_default")]
    inventory: Inventory,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Pass {
    first_reconciled: Stamp,
    last_reconciled: Stamp,
    last_reconciled_status: Text,
    metadata: StringMap,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Inventory {
    entries: List<InventoryEntry>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct InventoryEntry {
    id: Text,
}
