//! Cuts an Application down to what was compared, how far its sync has come, and its health.
//! <https://github.com/argoproj/argo-cd/blob/37ee009/controller/appcontroller.go>

use std::{mem, time::Duration};

use serde::{Deserialize, de::IgnoredAny};

use super::{
    APPLICATION_SETS, APPLICATIONS, Reason,
    fingerprint::{self, Fingerprint, Source},
    project::{self, Placement},
    status::{Destination, Operation, Status},
};
use crate::{
    model::{Header, Id, Message, Name, Time, digest},
    store::{Reader, Tracked},
    systems::failure::Failure,
    wire::{List, Meta, Raw, Text, Undecodable, or_default},
};

#[derive(PartialEq)]
pub struct Application {
    pub header: Header,
    pub is_owned: bool,
    pub project: Id,
    pub placement: Placement,
    pub cluster: Option<Name>,
    pub sources: Box<[Source]>,
    /// A hash of what is compared: the sources, the destination and the differences to ignore.
    pub spec: Tracked<u64>,
    /// The status is about that spec.
    pub is_compared: bool,
    /// One for each source that was compared: its track, and the revision that it resolved to.
    pub resolved: Tracked<Box<[(u64, Message)]>>,
    pub reconciled: Option<Time>,
    pub is_skipped: bool,
    pub syncs_by_itself: bool,
    pub is_synced: bool,
    pub needs_pruning: bool,
    /// The resolved revisions have reached the cluster, whatever has happened there since.
    pub is_delivered: bool,
    pub deployed: Option<(Option<Message>, Option<Time>)>,
    /// An operation is under way, since then.
    pub operation: Option<(Option<Message>, Option<Time>)>,
    pub failure: Option<Failure<Reason>>,
    pub health: Health,
}

#[derive(PartialEq)]
pub struct Health {
    pub status: HealthStatus,
    pub message: Option<Message>,
    pub since: Option<Time>,
    /// Releases before 2.14 do not date health, so `since` is when it was first worked out as it is.
    is_undated: bool,
    /// It has been seen healthy since its last deployment.
    pub was_healthy: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum HealthStatus {
    Healthy,
    Suspended,
    Degraded,
    Other,
    /// It was worked out before the last operation ended.
    Outdated,
}

pub struct ApplicationReader {
    pub stale_after: Option<Duration>,
}

impl Reader for ApplicationReader {
    type Facts = Application;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Application), Undecodable> {
        let Whole { metadata, spec, status, operation: requested } = raw.decode()?;
        let (sync, sources) = (&status.sync, fingerprint::sources(&spec.source, &spec.sources));
        let compared = &sync.compared_to;
        // With a hydrator, the source that is compared is a branch that Argo CD writes.
        let is_compared = (spec.source_hydrator.is_some() || sources == compared.sources())
            && (&spec.destination, spec.ignore_differences) == (&compared.destination, compared.ignore_differences)
            && status.reconciled_at.0.is_some();
        let hydrating = status.source_hydrator.current_operation.as_ref().filter(|it| it.phase == "Hydrating");
        let running = status.operation_state.as_ref().filter(|it| matches!(&*it.phase, "Running" | "Terminating"));
        let operation =
            running.map(|it| (Message::upstream(&it.message), it.started_at.0)).or(requested.map(|_| (None, None)));
        let (failure, deployment) = (failure(&status, running)?, status.last_deployment());
        let (is_synced, edited) = (sync.status == "Synced", metadata.spec_written());
        // The history does not record the destination, so it proves nothing after an edit.
        let is_recorded =
            deployment.as_ref().is_some_and(|it| it.is_of(sync) && (is_synced || edited <= it.deployed_at.0));
        let needs_no_sync = is_synced && operation.is_none() && failure.is_none();
        // Without self-heal, Argo CD syncs the same revision and sources only once.
        // <https://github.com/argoproj/argo-cd/blob/37ee009/controller/appcontroller.go> (`alreadyAttemptedSync`)
        let may_sync =
            |it: &Automated| it.self_heal == Some(true) || !deployment.as_ref().is_some_and(|it| it.is_of(sync));
        let tracks = compared.sources().iter().map(Source::track).zip(sync.revisions());
        // After an error the revision can be the unresolved name, such as HEAD.
        let tracks = tracks.filter(|_| is_compared && matches!(&*sync.status, "Synced" | "OutOfSync"));
        let health = health(&status, operation.is_none(), deployment.as_ref().and_then(|it| it.deployed_at.0));
        let application = Application {
            // It has no status subresource, so every poll raises its generation.
            header: Header { generation: None, ..metadata.header(APPLICATIONS.kind) },
            is_owned: metadata.owner(APPLICATION_SETS.kind).is_some(),
            project: project::key(&spec.project),
            placement: Placement::of(&spec.destination),
            cluster: cluster(&spec.destination),
            sources: sources.into(),
            spec: Tracked {
                value: digest((sources, &spec.destination, spec.ignore_differences, spec.source_hydrator)),
                changed: edited,
            },
            is_compared: is_compared && hydrating.is_none(),
            resolved: Tracked::new(
                tracks.filter_map(|(track, revision)| Some((track, Message::own(revision)?))).collect(),
            ),
            reconciled: status.reconciled_at.0,
            is_skipped: metadata.annotations.get("argocd.argoproj.io/skip-reconcile").is_some_and(is_true),
            syncs_by_itself: spec
                .sync_policy
                .automated
                .as_ref()
                .is_some_and(|it| it.enabled != Some(false) && may_sync(it)),
            is_synced,
            needs_pruning: !is_synced
                && status.only_deletions_remain()?
                && spec.sync_policy.automated.as_ref().is_none_or(|it| it.prune != Some(true)),
            is_delivered: is_compared && (is_recorded || needs_no_sync),
            deployed: deployment
                .map(|it| (Message::own(&joined(it.revisions().iter().map(|it| &**it))), it.deployed_at.0)),
            health,
            operation,
            failure,
        };
        Ok((metadata, application))
    }

    fn parent(&self, meta: &Meta, _: Option<&Application>) -> Option<Id> {
        Some(Id::of(APPLICATION_SETS.kind, &meta.namespace, &meta.owner(APPLICATION_SETS.kind)?.name))
    }

    fn inherit(&self, application: &mut Application, previous: &Application, now: Time) {
        if application.resolved.value.is_empty() {
            application.resolved.value.clone_from(&previous.resolved.value);
        }
        application.spec.inherit(&previous.spec, now);
        application.resolved.inherit(&previous.resolved, now);
        // Otherwise drift, after a commit that changed none of its files, would look like a change that is pending.
        let is_same =
            application.spec.value == previous.spec.value && application.resolved.value == previous.resolved.value;
        application.is_delivered |= previous.is_delivered && is_same && application.deployed == previous.deployed;
        if application.health.is_undated && application.health.status == previous.health.status {
            application.health.since = previous.health.since;
        }
        application.health.was_healthy |= previous.health.was_healthy && application.deployed == previous.deployed;
    }

    /// Every poll moves `reconciledAt`. That is news only if the Application may have turned stale meanwhile.
    fn is_heartbeat(&self, application: &mut Application, previous: &Application) -> bool {
        let reconciled = mem::replace(&mut application.reconciled, previous.reconciled);
        let is_same = application == previous;
        application.reconciled = reconciled;
        let gap = reconciled.zip(previous.reconciled).filter(|(new, old)| new >= old).map(|(new, old)| new.since(old));
        is_same && gap.is_some_and(|gap| self.stale_after.is_none_or(|limit| gap < limit / 2))
    }
}

pub fn joined<'a>(revisions: impl Iterator<Item = &'a str>) -> String {
    Vec::from_iter(revisions).join(",")
}

/// As Go's `strconv.ParseBool`.
fn is_true(text: &str) -> bool {
    matches!(text, "1" | "t" | "T" | "true" | "True" | "TRUE")
}

/// Argo CD's own cluster is no managed one. A server's address may hold a user or a path, and only its host is kept.
fn cluster(Destination { name, server, .. }: &Destination) -> Option<Name> {
    let address = server.parse::<http::Uri>().unwrap_or_default();
    let name = if name.is_empty() { address.host()? } else { name };
    (!matches!(name, "in-cluster" | "kubernetes.default.svc")).then(|| Name::new("Cluster", "", name))
}

fn failure(status: &Status, running: Option<&Operation>) -> Result<Option<Failure<Reason>>, Undecodable> {
    let condition = |r#type, reason| {
        status.conditions.find(r#type).map(|it| Failure { reason, message: it.message(), since: it.since() })
    };
    let of_operation =
        |it: &Operation, reason, since| Failure { reason, message: Message::upstream(&it.message), since };
    let hydration = status.source_hydrator.current_operation.as_ref().filter(|it| it.phase == "Failed");
    let uncompared = condition("InvalidSpecError", Reason::InvalidSpec)
        .or_else(|| {
            ["ComparisonError", "UnknownError"].into_iter().find_map(|it| condition(it, Reason::ComparisonFailed))
        })
        .or_else(|| hydration.map(|it| of_operation(it, Reason::ComparisonFailed, it.finished_at.0)));
    let Some(operation) = status.operation_state.as_ref().filter(|_| uncompared.is_none()) else {
        return Ok(uncompared.or_else(|| condition("SyncError", Reason::SyncFailed)));
    };
    let result = operation.sync_result.as_ref();
    let hook = result.filter(|_| operation.phase != "Succeeded").map_or(Ok(None), |it| it.failed_hook())?;
    let reason = if hook.is_some() { Reason::HookFailed } else { Reason::SyncFailed };
    // Later commits that change none of its files leave it Synced, and do not run the hook again.
    let still_counts = result.is_none_or(|it| it.is_of(&status.sync))
        || (hook.is_some_and(|phase| phase == "PostSync") && status.sync.status == "Synced");
    Ok(match (running, &*operation.phase) {
        (Some(_), _) => {
            (operation.retry_count > Some(0)).then(|| of_operation(operation, reason, operation.started_at.0))
        }
        (None, "Failed" | "Error") if still_counts => Some(of_operation(operation, reason, operation.finished_at.0)),
        (None, "Failed" | "Error") => None,
        (None, _) => condition("SyncError", Reason::SyncFailed),
    })
}

fn health(status: &Status, is_idle: bool, deployed: Option<Time>) -> Health {
    // The history gets its entry a moment before the operation ends.
    let finished = status.operation_state.as_ref().and_then(|operation| operation.finished_at.0).max(deployed);
    let is_of_that_second = finished.is_some() && status.reconciled_at.0 == finished && status.sync.status != "Synced";
    let health = match &*status.health.status {
        // Another loop works out health, so it can still describe the old workload.
        _ if status.reconciled_at.0 < finished || is_of_that_second => HealthStatus::Outdated,
        "Healthy" => HealthStatus::Healthy,
        "Suspended" => HealthStatus::Suspended,
        "Degraded" => HealthStatus::Degraded,
        _ => HealthStatus::Other,
    };
    let since = status.health.last_transition_time.0;
    Health {
        status: health,
        message: Message::upstream(&status.health.message),
        since: since.or(status.reconciled_at.0.filter(|_| health != HealthStatus::Healthy)),
        is_undated: since.is_none(),
        was_healthy: health == HealthStatus::Healthy && is_idle && status.sync.status == "Synced",
    }
}

#[derive(Deserialize)]
struct Whole {
    metadata: Meta,
    #[serde(default, deserialize_with = "or_default")]
    spec: Spec,
    #[serde(default, deserialize_with = "or_default")]
    status: Status,
    /// A sync has been asked for.
    operation: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    project: Text,
    source: Option<Source>,
    sources: List<Source>,
    source_hydrator: Option<Fingerprint>,
    #[serde(deserialize_with = "or_default")]
    destination: Destination,
    ignore_differences: Fingerprint,
    #[serde(deserialize_with = "or_default")]
    sync_policy: SyncPolicy,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SyncPolicy {
    automated: Option<Automated>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Automated {
    self_heal: Option<bool>,
    enabled: Option<bool>,
    prune: Option<bool>,
}
