//! ClusterSummary: the spec that one cluster was handed, and how deploying it went.
//! There is one for every profile and cluster, so each byte kept here counts.

use std::time::Duration;

use serde::Deserialize;

use super::{
    CLUSTER_PROFILES, PROFILES,
    cluster::cluster_name,
    fingerprint::{Fingerprint, ProfileSpec, SyncMode, feature_bit},
    problem::{Feature, Owner, Problem, ProblemKind, awaited_profile},
    releases::{self, Release},
};
use crate::{
    model::{Id, Message, Name, Time},
    store::Reader,
    systems::capi_cluster::PAUSED_ANNOTATION,
    wire::{List, Meta, Object, Raw, Stamp, Text, Undecodable, or_default},
};

/// How far the controller's clock may run ahead of the API server's.
const CLOCK_TOLERANCE: Duration = Duration::from_mins(1);

#[derive(PartialEq)]
pub struct Summary {
    pub cluster: Name,
    pub fingerprint: Fingerprint,
    pub sync_mode: SyncMode,
    pub tier: i32,
    pub deleting: bool,
    pub paused: bool,
    /// The controller has seen a pause, and not yet its end.
    pub suspended: bool,
    /// Every feature that has something to deploy says `Provisioned`, though perhaps of an older spec.
    pub provisioned: bool,
    /// The status is known to speak of the present spec.
    pub confirmed: bool,
    /// A feature is on its first attempt.
    pub provisioning: bool,
    /// The controller has put it off, so an old `Provisioned` may never be corrected.
    pub deferred: bool,
    /// Its `extraLabels` or `extraAnnotations` may be newer than its last deployment. They start none themselves.
    pub may_lack_extras: bool,
    delay: Option<Box<Delay>>,
    pub spec_written: Option<Time>,
    /// When the part of the spec that is deployed last changed.
    pub deployable_written: Option<Time>,
    /// The latest `lastAppliedTime` of a provisioned feature.
    pub applied_at: Option<Time>,
    /// The attempt under way began no later than this.
    pub provisioning_since: Option<Time>,
    /// When it was seen to stop waiting for a dependency.
    pub released_at: Option<Time>,
    extras: u16,
    charts: u16,
    /// The charts that its spec had when its status last moved.
    reported_charts: u16,
    pub first_generation: bool,
}

/// What few summaries have.
#[derive(Default, PartialEq)]
struct Delay {
    problem: Option<Problem>,
    awaited: Option<Message>,
    deleted_at: Option<Time>,
    has_old_release: bool,
    was_found_suspended: bool,
    /// The controller's clock is ahead, so its times date no progress.
    is_dated_ahead: bool,
}

impl Summary {
    pub fn problem(&self) -> Option<&Problem> {
        self.delay.as_ref()?.problem.as_ref()
    }

    /// The profile that must be deployed, or removed, first.
    pub fn awaited(&self) -> Option<&Message> {
        self.delay.as_ref()?.awaited.as_ref()
    }

    /// Its status lists a release at another version than its spec asks for.
    pub fn has_old_release(&self) -> bool {
        self.delay.as_ref().is_some_and(|delay| delay.has_old_release)
    }

    /// It has been suspended since it was first seen, so an edit that only removed fields may have gone unseen.
    pub fn was_found_suspended(&self) -> bool {
        self.delay.as_ref().is_some_and(|delay| delay.was_found_suspended)
    }

    pub fn deleted_at(&self) -> Option<Time> {
        self.delay.as_ref()?.deleted_at
    }

    /// Its charts were seen to change, which no `Provisioned` can outlive while the controller runs.
    pub fn must_redeploy(&self) -> bool {
        self.charts != self.reported_charts
    }

    pub fn conflict(&self) -> Option<&Problem> {
        self.problem().filter(|problem| problem.kind == ProblemKind::Conflict)
    }

    /// The latest moment at which it was handed a spec or finished deploying one.
    pub fn last_activity(&self) -> Option<Time> {
        self.spec_written.max(self.applied_at.filter(|_| self.delay.as_ref().is_none_or(|it| !it.is_dated_ahead)))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    cluster_type: Text,
    cluster_namespace: Text,
    cluster_name: Text,
    #[serde(deserialize_with = "or_default")]
    cluster_profile_spec: ProfileSpec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    dependencies: Text,
    failure_message: Text,
    feature_summaries: List<Feature>,
    helm_release_summaries: List<Release>,
    next_reconcile_time: Stamp,
    reconciliation_suspended: Option<bool>,
}

impl Status {
    fn problem(&self, namespace: &str, profile: Option<Id>, handed_at: Option<Time>) -> Option<Problem> {
        let has_release_in_conflict = self.helm_release_summaries.iter().any(|release| release.status == "Conflict");
        let owner = Owner { namespace, profile, has_release_in_conflict };
        let failing = self.feature_summaries.iter().filter(|feature| feature.is_failing(handed_at));
        let problems = failing.map(|feature| feature.problem(&owner));
        problems.chain(Problem::of_summary(&self.failure_message)).min_by_key(|problem| problem.kind)
    }

    fn provisions(&self, features: u8) -> bool {
        let reported = self.feature_summaries.iter().fold(0, |bits, feature| bits | feature_bit(&feature.id));
        features & !reported == 0 && self.feature_summaries.iter().all(Feature::is_provisioned)
    }
}

/// The profile's id, and whether it is namespaced. A profile's own labels are copied onto its
/// summaries and can mislead, so the owner wins.
fn profile_of(meta: &Meta) -> Option<(Id, bool)> {
    let cluster_profile = |name: &str| (Id::of(CLUSTER_PROFILES.kind, "", name), false);
    let profile = |name: &str| (Id::of(PROFILES.kind, &meta.namespace, name), true);
    None.or_else(|| meta.owner(CLUSTER_PROFILES.kind).map(|owner| cluster_profile(&owner.name)))
        .or_else(|| meta.owner(PROFILES.kind).map(|owner| profile(&owner.name)))
        .or_else(|| meta.labels.get("projectsveltos.io/cluster-profile-name").map(cluster_profile))
        .or_else(|| meta.labels.get("projectsveltos.io/profile-name").map(profile))
}

pub struct SummaryReader;

impl Reader for SummaryReader {
    type Facts = Summary;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Summary), Undecodable> {
        let Object::<Spec, Status> { metadata, spec, status } = raw.decode()?;
        if spec.cluster_name.is_empty() {
            return Err(Undecodable { field: "spec.clusterName".to_owned() });
        }
        let copy = &spec.cluster_profile_spec;
        let features = &status.feature_summaries;
        let profile = profile_of(&metadata);
        let spec_written = metadata.spec_written();
        let provisioning =
            features.iter().any(|feature| !feature.is_provisioned() && !feature.is_failing(spec_written));
        let provisioned_features = features.iter().filter(|feature| feature.is_provisioned());
        let applied_at = provisioned_features.filter_map(|feature| feature.last_applied_time.0).max();
        let first_generation = metadata.generation == Some(1);
        // `lastAppliedTime` comes from the controller's clock, and a deployment takes more than a second.
        // So a time that only equals the spec's, or a status that was written earlier, is of an older spec.
        let status_is_older = metadata.status_written().is_some_and(|written| Some(written) < spec_written);
        let follows_spec = spec_written.is_some() && applied_at > spec_written && !status_is_older;
        let helm_follows_spec =
            follows_spec && features.iter().any(|it| it.id == "Helm" && it.last_applied_time.0 > spec_written);
        let suspended = status.reconciliation_suspended == Some(true);
        let delay = Delay {
            problem: status.problem(&metadata.namespace, profile.map(|(id, _)| id), spec_written),
            awaited: awaited_profile(&status.dependencies),
            deleted_at: metadata.deleted(),
            has_old_release: !first_generation
                && !helm_follows_spec
                && releases::any_is_behind(&status.helm_release_summaries, raw),
            was_found_suspended: suspended && !first_generation,
            is_dated_ahead: metadata
                .status_written()
                .is_some_and(|written| applied_at > Some(written.plus(CLOCK_TOLERANCE))),
        };
        let summary = Summary {
            cluster: cluster_name(&spec.cluster_type, &spec.cluster_namespace, &spec.cluster_name),
            fingerprint: copy.fingerprint(profile.is_some_and(|(_, namespaced)| namespaced)),
            sync_mode: copy.sync_mode,
            tier: copy.tier(),
            deleting: metadata.is_deleting(),
            paused: metadata.annotations.has(PAUSED_ANNOTATION),
            suspended,
            provisioned: status.provisions(copy.features),
            confirmed: first_generation || follows_spec,
            provisioning,
            deferred: status.next_reconcile_time.0.is_some(),
            may_lack_extras: copy.extras != 0 && spec_written.is_some(),
            extras: copy.extras,
            delay: (delay != Delay::default()).then(|| Box::new(delay)),
            spec_written,
            deployable_written: spec_written,
            applied_at,
            provisioning_since: metadata.status_written().filter(|_| provisioning),
            released_at: None,
            charts: copy.charts(),
            reported_charts: copy.charts(),
            first_generation,
        };
        Ok((metadata, summary))
    }

    fn parent(&self, meta: &Meta, _: Option<&Summary>) -> Option<Id> {
        profile_of(meta).map(|(id, _)| id)
    }

    fn stands_for(&self, meta: &Meta) -> Option<Name> {
        let label = |key| meta.labels.get(key);
        Some(cluster_name(
            label("projectsveltos.io/cluster-type")?,
            &meta.namespace,
            label("projectsveltos.io/cluster-name")?,
        ))
    }

    fn inherit(&self, summary: &mut Summary, previous: &Summary, now: Time) {
        // Each retry rewrites the status, and says nothing new.
        if summary.provisioning && previous.provisioning {
            summary.provisioning_since = previous.provisioning_since;
        }
        if let Some((problem, earlier)) =
            summary.delay.as_mut().and_then(|it| it.problem.as_mut()).zip(previous.problem())
        {
            problem.attempts = earlier.attempts;
        }
        summary.delay.iter_mut().for_each(|delay| delay.was_found_suspended &= previous.was_found_suspended());
        let is_released = previous.awaited().is_some() && summary.awaited().is_none() && previous.problem().is_none();
        summary.released_at = if is_released { Some(now) } else { previous.released_at };
        if summary.first_generation {
            return;
        }

        if summary.fingerprint == previous.fingerprint {
            // The controller's edits to annotations and finalizers move its timestamp too.
            summary.spec_written = previous.spec_written;
        } else if summary.spec_written <= previous.spec_written {
            // An edit that only removes fields does not.
            summary.spec_written = Some(now);
        }
        let same_status = summary.provisioned == previous.provisioned && summary.applied_at == previous.applied_at;
        if summary.fingerprint.deploys_the_same(previous.fingerprint) {
            summary.deployable_written = previous.deployable_written;
            summary.delay.iter_mut().for_each(|delay| delay.has_old_release &= previous.has_old_release());
            // The order of events is surer than timestamps of whole seconds from two clocks.
            summary.confirmed = previous.confirmed || !same_status;
        } else {
            summary.deployable_written = summary.spec_written;
            summary.confirmed = !same_status && summary.applied_at >= summary.spec_written;
        }
        summary.may_lack_extras =
            summary.extras != previous.extras || (previous.may_lack_extras && !previous.confirmed);
        if same_status {
            summary.reported_charts = previous.reported_charts;
        }
    }
}
