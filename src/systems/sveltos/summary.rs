//! ClusterSummary: the spec that one cluster was handed, and how deploying it went.
//! There is one for every profile and cluster, so each byte kept here counts.

use std::time::Duration;

use serde::Deserialize;

use super::{
    CLUSTER_PROFILES, PROFILES, SUMMARIES,
    cluster::cluster_name,
    fingerprint::{Fingerprint, ProfileSpec, SyncMode, feature_bit},
};
use crate::{
    model::{Id, Message, Name, Resource, Time},
    store::{Reach, Reader},
    systems::capi_cluster::PAUSED_ANNOTATION,
    wire::{List, Meta, Object, Raw, Stamp, Text, Undecodable, or_default},
};

/// The controller never retries a failed feature sooner than this.
const SHORTEST_RETRY: Duration = Duration::from_secs(10);

#[derive(PartialEq)]
pub struct Summary {
    pub cluster: Name,
    pub fingerprint: Fingerprint,
    pub sync_mode: SyncMode,
    pub tier: i32,
    pub deleting: bool,
    pub paused: bool,
    pub first_generation: bool,
    /// Every feature that has something to deploy says `Provisioned`, though perhaps of an older spec.
    pub provisioned: bool,
    /// A feature is on its first attempt.
    pub provisioning: bool,
    /// The controller has put off looking at it, so an old `Provisioned` may never be corrected.
    pub deferred: bool,
    pub awaits_dependency: bool,
    pub trouble: Option<Box<Trouble>>,
    pub spec_written: Option<Time>,
    /// When the part of the spec that is deployed last changed.
    pub deployable_written: Option<Time>,
    /// The latest `lastAppliedTime` of a provisioned feature.
    pub applied_at: Option<Time>,
    /// The status was watched before the spec changed, which timestamps of whole seconds can hide.
    pub status_predates_spec: bool,
    /// Only while it is unprovisioned, so that other writes change no fact.
    pub status_written: Option<Time>,
}

#[derive(PartialEq)]
pub struct Trouble {
    pub kind: TroubleKind,
    pub message: Option<Message>,
    /// It began no later than this.
    pub began_by: Option<Time>,
}

/// Ordered worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TroubleKind {
    Failure,
    /// Another profile manages one of its releases or resources.
    Conflict,
    /// A `validateHealths` check has not passed yet.
    HealthCheck,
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

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Feature {
    #[serde(rename = "featureID")]
    id: Text,
    status: Text,
    consecutive_failures: Option<u32>,
    failure_message: Text,
    last_applied_time: Stamp,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Release {
    status: Text,
}

impl Feature {
    fn is_provisioned(&self) -> bool {
        self.status == "Provisioned"
    }

    fn is_failing(&self) -> bool {
        match &*self.status {
            "Failed" | "FailedNonRetriable" => true,
            // The old message outlives a fix, so only the counter shows a retry.
            "Provisioning" => self.consecutive_failures > Some(0),
            _ => false,
        }
    }

    fn trouble(&self, status: &Status) -> Trouble {
        let message = self.failure_message.to_lowercase();
        let in_conflict =
            self.id == "Helm" && status.helm_release_summaries.iter().any(|release| release.status == "Conflict");
        let kind = if self.status == "FailedNonRetriable" && in_conflict {
            TroubleKind::Conflict
        } else if message.contains("health check") && self.status != "FailedNonRetriable" {
            TroubleKind::HealthCheck
        } else {
            TroubleKind::Failure
        };
        let retries = self.consecutive_failures.unwrap_or(0).saturating_sub(1);
        let began_by = self.last_applied_time.0.map(|last_attempt| last_attempt.minus(SHORTEST_RETRY * retries));
        Trouble { kind, message: Message::new(&self.failure_message), began_by }
    }
}

impl Status {
    fn trouble(&self) -> Option<Trouble> {
        let of_features =
            self.feature_summaries.iter().filter(|feature| feature.is_failing()).map(|feature| feature.trouble(self));
        let overall = Message::new(&self.failure_message).map(|message| Trouble {
            kind: TroubleKind::Failure,
            message: Some(message),
            began_by: None,
        });
        of_features.chain(overall).min_by_key(|trouble| trouble.kind)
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

#[derive(Default)]
pub struct SummaryReader;

impl Reader for SummaryReader {
    type Facts = Summary;
    const REACH: Reach = Reach::Parent;

    fn resource(&self) -> &'static Resource {
        &SUMMARIES
    }

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Summary), Undecodable> {
        let Object::<Spec, Status> { metadata, spec, status } = raw.decode()?;
        if spec.cluster_name.is_empty() {
            return Err(Undecodable { field: "spec.clusterName".to_owned() });
        }
        let copy = &spec.cluster_profile_spec;
        let features = &status.feature_summaries;
        let provisioned = status.provisions(copy.features);
        let spec_written = metadata.spec_written();
        let summary = Summary {
            cluster: cluster_name(&spec.cluster_type, &spec.cluster_namespace, &spec.cluster_name),
            fingerprint: copy.fingerprint(profile_of(&metadata).is_some_and(|(_, namespaced)| namespaced)),
            sync_mode: copy.sync_mode,
            tier: copy.tier(),
            deleting: metadata.is_deleting(),
            paused: metadata.annotations.has(PAUSED_ANNOTATION),
            first_generation: metadata.generation == Some(1),
            provisioned,
            provisioning: features.iter().any(|feature| !feature.is_provisioned() && !feature.is_failing()),
            deferred: status.next_reconcile_time.0.is_some() || status.reconciliation_suspended == Some(true),
            awaits_dependency: !matches!(&*status.dependencies, "" | "no dependencies" | "All dependencies deployed"),
            trouble: status.trouble().map(Box::new),
            spec_written,
            deployable_written: spec_written,
            applied_at: features
                .iter()
                .filter(|feature| feature.is_provisioned())
                .filter_map(|feature| feature.last_applied_time.0)
                .max(),
            status_predates_spec: false,
            status_written: metadata.status_written().filter(|_| !provisioned),
        };
        Ok((metadata, summary))
    }

    fn parent(&self, meta: &Meta, _: Option<&Summary>) -> Option<Id> {
        profile_of(meta).map(|(id, _)| id)
    }

    fn stands_for(&self, meta: &Meta) -> Name {
        match (meta.labels.get("projectsveltos.io/cluster-type"), meta.labels.get("projectsveltos.io/cluster-name")) {
            (Some(cluster_type), Some(name)) => cluster_name(cluster_type, &meta.namespace, name),
            _ => meta.name(SUMMARIES.kind),
        }
    }

    fn inherit(&self, summary: &mut Summary, previous: &Summary, now: Time) {
        if summary.first_generation {
            return;
        }
        if summary.fingerprint == previous.fingerprint {
            // The controller's edits to labels and finalizers move its timestamp too.
            summary.spec_written = previous.spec_written;
        } else if summary.spec_written.is_none() {
            summary.spec_written = Some(now);
        }
        let same_status = summary.provisioned && previous.provisioned && summary.applied_at == previous.applied_at;
        if summary.fingerprint.deployable == previous.fingerprint.deployable {
            summary.deployable_written = previous.deployable_written;
            summary.status_predates_spec = same_status && previous.status_predates_spec;
        } else {
            summary.deployable_written = summary.spec_written;
            summary.status_predates_spec = same_status && summary.applied_at <= summary.spec_written;
        }
    }
}
