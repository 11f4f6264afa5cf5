//! HelmReleaseProxy: what one cluster has been handed, and what Helm made of it.
//! <https://github.com/kubernetes-sigs/cluster-api-addon-provider-helm/blob/8c58141/controllers/helmreleaseproxy/helmreleaseproxy_controller.go>

use std::{ops::Range, time::Duration};

use serde::Deserialize;

use super::{
    CHART_PROXIES,
    spec::{Content, Spec},
};
use crate::{
    model::{Id, Message, Name, Time},
    store::Reader,
    systems::capi_cluster::{CAPI_CLUSTERS, CLUSTER_LABEL, PAUSED_ANNOTATION},
    wire::{Condition, Conditions, Meta, Object, Raw, Text, Undecodable},
};

pub const CHART_LABEL: &str = "helmreleaseproxy.addons.cluster.x-k8s.io/helmchartproxy-name";
const INSTALLED_ANNOTATION: &str = "helmreleaseproxy.addons.cluster.x-k8s.io/release-successfully-installed";
const GENERATED_NAME_ANNOTATION: &str = "helmreleaseproxy.addons.cluster.x-k8s.io/is-release-name-generated";

/// Two upgrades to an unchanged spec within this time are a loop.
const LOOP_WINDOW: Duration = Duration::from_mins(10);
/// A loop's first upgrade follows the edit's own at once.
const LOOP_START: Duration = Duration::from_mins(1);

#[derive(PartialEq)]
pub struct Release {
    pub cluster: Id,
    pub content: Content,
    pub settings: u64,
    pub name_is_generated: bool,
    pub deleting: bool,
    pub paused: bool,
    /// Some spec of it has been deployed.
    pub installed: bool,
    /// Its spec changed after the last attempt that ran Helm began.
    pub edited_since_helm_ran: bool,
    /// No attempt at its present spec has ended.
    pub lags: bool,
    pub outcome: Outcome,
    /// Its present spec has been deployed, whatever went wrong afterwards.
    pub was_deployed: bool,
    /// Throughout this time it had its present spec, and its last attempt had succeeded or was not over.
    pub without_failure: Option<Range<Time>>,
    pub message: Option<Message>,
    pub spec_written: Option<Time>,
    /// The outcome began no later than this.
    pub since: Option<Time>,
    sets_values: bool,
    /// Present when Helm would keep any values that the release has had.
    valueless: Option<Box<Valueless>>,
}

/// When the last value is removed, Helm keeps the old ones and reports success. The controller then sees
/// a difference and upgrades again, for ever. Only a watch can be sure of the removal or the loop.
#[derive(Default, PartialEq)]
struct Valueless {
    /// Helm's revision, and the generation that was observed with it.
    revision: Option<(i64, i64)>,
    /// The last two signs of it, oldest first.
    seen: [Option<Time>; 2],
    /// At first sight it had been edited, perhaps by the removal, and that edit was not yet deployed.
    is_edit_pending: bool,
    /// Until when another upgrade would show a loop that began before the watch did.
    suspected_until: Option<Time>,
}

impl Release {
    pub fn may_loop_until(&self) -> Option<Time> {
        self.valueless.as_ref()?.suspected_until
    }

    /// Until when it is taken to run values that its spec no longer has.
    pub fn keeps_old_values_until(&self) -> Option<Time> {
        self.valueless.as_ref()?.seen[0].map(|seen| seen.plus(LOOP_WINDOW))
    }
}

/// How the last attempt ended.
#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Deployed,
    UnderWay,
    /// Helm lists it as `pending-install` or the like, and the controller never retries such a release.
    Pending,
    AwaitsControlPlane,
    Unreachable,
    /// The Secret with the repository's credentials or CA could not be read.
    SecretUnreadable,
    Failed,
    UninstallFailed,
    Unrecognized,
}

impl Outcome {
    /// `HelmReleaseReady` keeps its old value when an attempt ends before Helm runs.
    fn of(access: Option<&Condition>, helm: Option<&Condition>) -> Self {
        if let Some(access) = access.filter(|access| access.is_false()) {
            return match &*access.reason {
                "WaitingForControlPlaneAvailable" | "NotAvailable" => Self::AwaitsControlPlane,
                "GetCredentialsFailed" | "GetCACertificateFailed" => Self::SecretUnreadable,
                _ => Self::Unreachable,
            };
        }
        let Some(helm) = helm else { return Self::UnderWay };
        // Only Helm's wording tells a cluster that is offline from a chart that is broken.
        let says_unreachable = helm.raw_message().contains("ubernetes cluster unreachable");
        match &*helm.reason {
            _ if helm.is_true() => Self::Deployed,
            _ if says_unreachable => Self::Unreachable,
            "PreparingToHelmInstall" | "HelmReleaseDeleted" => Self::UnderWay,
            "HelmReleasePending" => Self::Pending,
            "HelmReleaseDeletionFailed" | "HelmReleaseGetFailed" => Self::UninstallFailed,
            reason if reason.ends_with("Failed") => Self::Failed,
            _ => Self::Unrecognized,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    conditions: Conditions,
    observed_generation: Option<i64>,
    /// Helm's word for the last release that it returned.
    status: Text,
    revision: Option<i64>,
}

pub struct ReleaseReader;

impl Reader for ReleaseReader {
    type Facts = Release;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Release), Undecodable> {
        let Object::<Spec, Status> { metadata, spec, status } = raw.decode()?;
        let (access, helm) = (status.conditions.find("ClusterAvailable"), status.conditions.find("HelmReleaseReady"));
        let content = spec.content(spec.values);
        let name_is_generated = metadata.annotations.get(GENERATED_NAME_ANNOTATION) == Some("true");
        let generation = metadata.generation.unwrap_or(1);
        // The controller writes a generated name into the spec, which is no edit.
        let edited_generation = generation.saturating_sub((name_is_generated && content.is_named()).into());
        let as_created = edited_generation <= 1;
        let helm_generation = helm.and_then(|helm| helm.observed_generation);
        let behind = status.observed_generation.or(helm_generation).is_some_and(|observed| observed < generation);

        let mut outcome = Outcome::of(access, helm);
        let succeeded = helm.is_some_and(Condition::is_true);
        let success_is_current = succeeded
            && (as_created || helm_generation.map_or(!behind && outcome == Outcome::Deployed, |of| of >= generation));
        if outcome == Outcome::Deployed && !success_is_current {
            outcome = Outcome::Unrecognized;
        }
        let installed = succeeded || metadata.annotations.has(INSTALLED_ANNOTATION);
        let still_installed = installed && status.status == "deployed";

        let spec_written = if as_created { metadata.created() } else { metadata.spec_written() };
        let (access_changed, helm_changed) = (access.and_then(Condition::since), helm.and_then(Condition::since));
        // In the old style a new message moves the transition time too, so it proves nothing.
        let turned_bad = helm_changed.filter(|_| still_installed && !succeeded && helm_generation.is_some());
        // So a spec that has never been deployed has been failing since it was written.
        let is_retry =
            helm_generation.is_none() && outcome == Outcome::Failed && !still_installed && spec_written.is_some();
        let helm_changed = helm_changed.filter(|_| !is_retry);
        let good_from = spec_written.filter(|_| access.is_some_and(Condition::is_true)).zip(access_changed);
        // A clean upgrade moves no transition time.
        let finished = metadata.status_written().filter(|_| outcome == Outcome::Deployed);
        let cluster = metadata.labels.get(CLUSTER_LABEL).unwrap_or(&spec.cluster_ref.name);
        let release = Release {
            cluster: Id::of(CAPI_CLUSTERS.kind, &metadata.namespace, cluster),
            content,
            settings: spec.settings(),
            name_is_generated,
            deleting: metadata.is_deleting(),
            paused: metadata.annotations.has(PAUSED_ANNOTATION),
            installed,
            edited_since_helm_ran: helm_generation.is_some_and(|of| of < edited_generation),
            lags: status.conditions.is_empty() || (behind && !success_is_current),
            outcome,
            was_deployed: success_is_current || (still_installed && as_created),
            without_failure: good_from.zip(turned_bad).map(|((written, reached), until)| written.max(reached)..until),
            message: access.into_iter().chain(helm).find(|condition| condition.is_false()).and_then(Condition::message),
            spec_written,
            since: [spec_written, access_changed, helm_changed, finished, metadata.deleted()]
                .into_iter()
                .max()
                .flatten(),
            sets_values: spec.values.sets_anything,
            valueless: spec.keeps_old_values_unasked().then(|| {
                // Retries too can account for more upgrades than edits.
                let patience = if status.revision > Some(generation) { LOOP_WINDOW } else { LOOP_START };
                Box::new(Valueless {
                    revision: status.revision.zip(status.observed_generation),
                    is_edit_pending: !as_created && !success_is_current,
                    suspected_until: finished.filter(|_| !as_created).map(|at| at.plus(patience)),
                    ..Valueless::default()
                })
            }),
        };
        Ok((metadata, release))
    }

    fn inherit(&self, release: &mut Release, previous: &Release, now: Time) {
        let Some(valueless) = &mut release.valueless else { return };
        // An edit or a retry accounts for a new revision.
        let upgraded_again = |before: &Valueless| {
            let pair = before.revision.zip(valueless.revision);
            previous.outcome == Outcome::Deployed && pair.is_some_and(|((old, was), (new, is))| new > old && is == was)
        };
        valueless.seen = match previous.valueless.as_deref() {
            None => [(previous.sets_values && previous.installed).then_some(now); 2],
            Some(before) if upgraded_again(before) => [before.seen[1], Some(now)],
            Some(before) => before.seen,
        };
        let was_pending = previous.valueless.as_ref().is_some_and(|before| before.is_edit_pending);
        valueless.is_edit_pending &= was_pending;
        valueless.suspected_until = if was_pending && !valueless.is_edit_pending {
            Some(now.plus(LOOP_START))
        } else {
            previous.valueless.as_ref().and_then(|before| before.suspected_until)
        };
    }

    fn parent(&self, meta: &Meta, _: Option<&Release>) -> Option<Id> {
        let chart = meta.labels.get(CHART_LABEL)?;
        Some(Id::of(CHART_PROXIES.kind, &meta.namespace, chart))
    }

    fn stands_for(&self, meta: &Meta) -> Option<Name> {
        Some(Name::new(CAPI_CLUSTERS.kind, &meta.namespace, meta.labels.get(CLUSTER_LABEL)?))
    }
}
