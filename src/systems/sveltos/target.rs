//! The state of one cluster in one profile's rollout.

use std::time::Duration;

use super::{
    cluster::Cluster,
    fingerprint::SyncMode,
    profile::Profile,
    summary::{Summary, Trouble, TroubleKind},
};
use crate::model::{Name, State, Target, Time};

pub const REASONS: &[&str] = &[
    "ClusterPaused",
    "SummaryPaused",
    "DryRun",
    "ProfilePaused",
    "Overridden",
    "OneTime",
    "ClusterNotReady",
    "ClusterMissing",
    "Withdrawing",
    "Deploying",
    "HealthCheckPending",
    "DependencyPending",
    "Queued",
    "AwaitingController",
    "SummaryWriteFailed",
    "DeploymentFailed",
    "Conflict",
];

/// An edit that changes nothing on the clusters never moves `lastAppliedTime`. The controller gets
/// this long to withdraw an old `Provisioned` before it is believed.
const TRUST_PROVISIONED_AFTER: Duration = Duration::from_mins(2);
/// A failure that may have begun this long after a spec was handed over is taken for a separate event.
const SAME_INCIDENT: Duration = Duration::from_hours(24);

/// Everything known about one cluster of one profile.
pub struct Evidence<'a> {
    pub profile: &'a Profile,
    pub name: &'a Name,
    pub cluster: Option<&'a Cluster>,
    pub summary: Option<&'a Summary>,
    /// The summary holds the profile's current spec.
    pub handed: bool,
    /// Its conflict is with a profile that is meant to win.
    pub overridden: bool,
    /// The profile has waves and no summary at all, so its own lists decide.
    pub lists_decide: bool,
    pub now: Time,
}

impl Evidence<'_> {
    /// The first state that fits. Its `since` errs late, and is absent where nothing dates it.
    pub fn target(&self) -> Target {
        let is = |state, reason| Target::new(self.name, state, reason).current(self.is_current());
        if let Some(reason) = self.pause() {
            return is(State::Paused, reason)
                .since(self.cluster.filter(|cluster| cluster.paused).and_then(|cluster| cluster.spec_written));
        }
        let matches = self.profile.matching.contains(self.name);
        if matches && self.is_applied() {
            return Target::updated(self.name).since(self.summary.and_then(|summary| summary.applied_at));
        }
        let in_updating_list = self.profile.updating.contains(self.name);
        match self.cluster {
            _ if self.lists_decide && in_updating_list => return is(State::Updating, "Deploying"),
            None => return is(State::NotReady, "ClusterMissing"),
            Some(cluster) if !cluster.ready => {
                return is(State::NotReady, "ClusterNotReady").since(cluster.ready_changed);
            }
            Some(_) => {}
        }
        if !matches {
            return is(State::Updating, "Withdrawing")
                .saying(self.trouble().and_then(|trouble| trouble.message.as_ref()));
        }
        if self.overridden {
            return is(State::Paused, "Overridden").saying(self.trouble().and_then(|trouble| trouble.message.as_ref()));
        }
        let one_time = self.profile.sync_mode == SyncMode::OneTime;
        if one_time && !self.handed && self.summary.is_some_and(|summary| summary.provisioned && !summary.deleting) {
            return is(State::Paused, "OneTime").since(self.profile.spec_written);
        }
        if let Some(failure) = self.profile.write_failures.iter().find(|failure| failure.cluster == *self.name) {
            let since = incident_start(self.profile.spec_written, failure.at);
            return is(State::Failed, "SummaryWriteFailed").saying(failure.message.as_ref()).since(since);
        }
        // Under OneTime no newer spec will come to end the trouble.
        if let Some(trouble) = self.trouble().filter(|_| self.handed || one_time) {
            let target = match trouble.kind {
                TroubleKind::Failure => is(State::Failed, "DeploymentFailed"),
                TroubleKind::Conflict => is(State::Failed, "Conflict"),
                TroubleKind::HealthCheck => is(State::Updating, "HealthCheckPending"),
            };
            return target.saying(trouble.message.as_ref()).since(incident_start(self.handed_at(), trouble.began_by));
        }
        match self.summary.filter(|_| self.handed) {
            Some(summary) if summary.awaits_dependency => {
                is(if in_updating_list { State::Updating } else { State::Waiting }, "DependencyPending")
            }
            Some(summary) => is(State::Updating, "Deploying").since(self.deployment_start(summary)),
            None if in_updating_list => is(State::Updating, "Deploying").since(self.profile.status_written),
            None if self.profile.paused => is(State::Paused, "ProfilePaused"),
            None if self.profile.has_waves() => is(State::Waiting, "Queued").since(self.wanted_since()),
            None => is(State::Waiting, "AwaitingController").since(self.wanted_since()),
        }
    }

    fn trouble(&self) -> Option<&Trouble> {
        self.summary?.trouble.as_deref()
    }

    fn pause(&self) -> Option<&'static str> {
        if self.profile.sync_mode == SyncMode::DryRun {
            Some("DryRun")
        } else if self.cluster.is_some_and(|cluster| cluster.paused) {
            Some("ClusterPaused")
        } else {
            self.summary.is_some_and(|summary| summary.paused).then_some("SummaryPaused")
        }
    }

    fn is_applied(&self) -> bool {
        if self.lists_decide {
            return self.profile.updated.contains(self.name);
        }
        self.handed && self.summary.is_some_and(|summary| self.has_deployed_its_spec(summary))
    }

    /// A cluster that the controller skips lacks nothing after an edit that deploys nothing.
    fn is_current(&self) -> bool {
        let has_the_same_content = self.summary.is_some_and(|summary| {
            !summary.deleting
                && summary.fingerprint.deployable == self.profile.fingerprint.deployable
                && self.has_deployed_its_spec(summary)
        });
        self.profile.sync_mode != SyncMode::DryRun && (self.is_applied() || has_the_same_content)
    }

    fn has_deployed_its_spec(&self, summary: &Summary) -> bool {
        summary.provisioned
            && (is_dated_as_applied(summary) || self.trusted_from(summary).is_some_and(|from| from <= self.now))
    }

    fn trusted_from(&self, summary: &Summary) -> Option<Time> {
        let is_served = self.cluster.is_some_and(|cluster| cluster.ready && !cluster.paused) && !summary.paused;
        let from = summary.deployable_written.map_or(Time::MIN, |written| written.plus(TRUST_PROVISIONED_AFTER));
        (is_served && !summary.deferred && !summary.awaits_dependency && summary.trouble.is_none()).then_some(from)
    }

    /// When an old `Provisioned` will come to be trusted.
    pub fn recheck_at(&self) -> Option<Time> {
        let summary = self.summary.filter(|summary| summary.provisioned && !is_dated_as_applied(summary))?;
        self.trusted_from(summary).filter(|from| *from > self.now)
    }

    /// When the cluster last came within the controller's reach.
    fn reachable_since(&self) -> Option<Time> {
        self.cluster.and_then(|cluster| cluster.spec_written.max(cluster.ready_changed))
    }

    fn handed_at(&self) -> Option<Time> {
        self.summary?.spec_written.map(|written| self.reachable_since().unwrap_or(written).max(written))
    }

    fn deployment_start(&self, summary: &Summary) -> Option<Time> {
        if summary.provisioning {
            // Only the status can date a redeployment.
            summary.status_written.max(summary.status_written.and(self.handed_at()))
        } else {
            self.handed_at()
        }
    }

    /// The latest write that can have left the cluster without the current spec, or ended a pause.
    fn wanted_since(&self) -> Option<Time> {
        let profile = self.profile;
        let edited = profile.spec_written.filter(|_| !profile.suspended)?;
        [profile.metadata_written, profile.status_written, self.reachable_since()]
            .into_iter()
            .flatten()
            .chain([edited])
            .max()
    }
}

fn is_dated_as_applied(summary: &Summary) -> bool {
    let applied_since_written =
        summary.deployable_written.is_some() && summary.applied_at >= summary.deployable_written;
    summary.first_generation || (applied_since_written && !summary.status_predates_spec)
}

/// The spec write, unless what is under way may have begun so much later that it has another cause:
/// a referenced ConfigMap can start a deployment with no new spec.
pub fn incident_start(spec_written: Option<Time>, began_by: Option<Time>) -> Option<Time> {
    match (spec_written, began_by) {
        (Some(written), Some(began_by)) if began_by.since(written) > SAME_INCIDENT => Some(began_by),
        _ => spec_written.or(began_by),
    }
}
