//! The state of one cluster in one profile's rollout.

use std::time::Duration;

use super::{
    cluster::Cluster,
    fingerprint::SyncMode,
    problem::{Problem, ProblemKind},
    profile::{Profile, WriteFailure},
    sources::Source,
    summary::Summary,
};
use crate::model::{Message, Name, State, Target, Time};

crate::reasons! {
    Reason:
    ClusterPaused "paused"
    SummaryPaused "paused by an annotation on the summary"
    DryRun "left alone by a dry run"
    ProfilePaused "held by the profile's pause"
    Overridden "overridden by another profile"
    OneTime "left alone under OneTime"
    NotRedeployed "not deployed again since a change"
    NotOnboarded "selected and not taken on by Sveltos"
    ClusterNotReady "not ready"
    ClusterMissing "missing"
    Withdrawing "still being withdrawn from"
    Deploying "deploying"
    Retrying "deploying again after a failure"
    AwaitingRetry "not tried again since the edit"
    HealthCheckPending "waiting for a health check to pass"
    DeploymentDeferred "put off by the controller"
    DependencyPending "waiting for a dependency"
    DependencyHeld "waiting for a dependency that is held"
    Queued "queued for a maxUpdate slot"
    AwaitingController "not yet handed the spec"
    SourceChanged "waiting to deploy a new revision"
    SummaryWriteFailed "without a summary, which cannot be written"
    DeploymentFailed "failed to deploy"
    Conflict "in conflict with another profile"
    AwaitingPromotion "waiting to be promoted"
    EarlierStage "waiting for an earlier stage"
    EarlierStageHeld "behind a stage that is held"
    AwaitingApproval "waiting for approval"
    PromotionDelay "waiting for a delay to pass"
    PromotionWindow "waiting for a promotion window"
    LicenseRequired "Sveltos refuses the promotion without a license"
    SourceFailed "a Flux source cannot be fetched"
}

/// An edit that changes nothing on the clusters never moves `lastAppliedTime`. The controller gets
/// this long to withdraw an old `Provisioned` before it is believed.
const TRUST_PROVISIONED_AFTER: Duration = Duration::from_mins(2);

/// Everything known about one cluster of one profile.
pub struct ClusterFacts<'a> {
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
    /// Other clusters have shown that the last edit changes what is deployed.
    pub edit_deploys: bool,
    /// Of the clusters that are not paused and have the spec.
    pub oldest_deployment: Option<Time>,
    /// A source that has changed since its last deployment, and whether that was surely a new revision.
    pub newer_source: Option<(&'a Source, bool)>,
    pub now: Time,
}

impl ClusterFacts<'_> {
    /// The first state that fits. Its `since` errs late, and is absent where nothing dates it.
    pub fn target(&self) -> Target {
        let is = |state, reason| Target::new(self.name, state, reason).current(self.is_current());
        if let Some(reason) = self.pause() {
            return is(State::Paused, reason).since(self.cluster.and_then(|cluster| cluster.paused.became(true)));
        }
        let matches = self.profile.matching.contains(self.name);
        if matches && self.is_applied() {
            return Target::updated(self.name).since(self.summary.and_then(|summary| summary.applied_at));
        }
        let in_updating_list = self.profile.updating.contains(self.name);
        match self.cluster {
            _ if self.lists_decide && in_updating_list => return is(State::Updating, Reason::Deploying),
            None => return is(State::NotReady, Reason::ClusterMissing),
            Some(cluster) if !cluster.ready.value => {
                let failure = self.problem().filter(|problem| problem.kind != ProblemKind::Interruption);
                let messages = [cluster.failure.as_ref(), failure.and_then(|problem| problem.message.as_ref())];
                let message = Message::joined(messages.into_iter().flatten());
                return is(State::NotReady, Reason::ClusterNotReady)
                    .since(cluster.ready.changed)
                    .saying(message.as_ref());
            }
            Some(_) => {}
        }
        if !matches {
            let target = is(State::Updating, Reason::Withdrawing)
                .saying(self.problem().and_then(|problem| problem.message.as_ref()))
                .since(self.reachable(self.summary.and_then(Summary::deleted_at)));
            return target.held_up_by(self.summary.and_then(Summary::awaited));
        }
        if self.overridden {
            return is(State::Paused, Reason::Overridden)
                .saying(self.problem().and_then(|problem| problem.message.as_ref()));
        }
        let one_time = self.profile.sync_mode == SyncMode::OneTime;
        if one_time && !self.handed && self.summary.is_some_and(|summary| summary.provisioned && !summary.deleting) {
            return is(State::Paused, Reason::OneTime).since(self.profile.spec_written);
        }
        let write_failure = self.profile.write_failures.iter().find(|failure| failure.cluster == *self.name);
        // An entry can outlive the problem, and the spec that it was about.
        let is_of_this_spec = |failure: &&WriteFailure| failure.at.is_none() || failure.at >= self.profile.spec_written;
        if let Some(failure) = write_failure.filter(|failure| !self.handed && is_of_this_spec(failure)) {
            // Retries move the time of the failure, and only a cluster with a summary was there for the edit.
            let since = self.summary.and(self.profile.spec_written).or(failure.at);
            return is(State::Failed, Reason::SummaryWriteFailed)
                .saying(failure.message.as_ref())
                .since(self.reachable(since));
        }
        // Under OneTime no newer spec will come, so the first one is still on its way.
        match self.summary.filter(|summary| self.handed || (one_time && !summary.deleting)) {
            Some(summary) => self.deployment(summary, in_updating_list),
            None if in_updating_list => is(State::Updating, Reason::Deploying).since(self.profile.status_written),
            None if self.profile.paused => is(State::Paused, Reason::ProfilePaused),
            None if self.profile.has_waves() => is(State::Waiting, Reason::Queued).since(self.wanted_since()),
            None => is(State::Waiting, Reason::AwaitingController).since(self.wanted_since()),
        }
    }

    /// For a cluster that has been handed its spec and has not applied it.
    fn deployment(&self, summary: &Summary, holds_slot: bool) -> Target {
        let is = |state, reason| Target::new(self.name, state, reason);
        // While it waits for a dependency, nothing replaces the failure of an earlier spec.
        let is_outdated = |problem: &Problem| {
            let last_attempt = problem.attempts.map(|attempts| attempts.last);
            problem.kind == ProblemKind::Interruption
                || (last_attempt.is_some() && last_attempt < summary.deployable_written)
        };
        if summary.awaited().is_some() && self.problem().is_none_or(is_outdated) {
            let target = is(if holds_slot { State::Updating } else { State::Waiting }, Reason::DependencyPending);
            // A summary that has deployed this spec waits again only after a change that has no date.
            let since = summary.spec_written.filter(|handed| summary.applied_at <= Some(*handed));
            let since = since.and(since.max(self.newer_source.and_then(|(source, _)| source.changed())));
            return target.held_up_by(summary.awaited()).since(self.reachable(since));
        }
        if let Some(target) = self.not_redeployed(summary) {
            return target;
        }
        let target = match self.problem() {
            Some(problem)
                if problem.kind == ProblemKind::Failure && !summary.first_generation && is_outdated(problem) =>
            {
                is(State::Updating, Reason::AwaitingRetry)
                    .saying(problem.message.as_ref().map(Message::outdated).as_ref())
            }
            Some(problem) => match problem.kind {
                ProblemKind::Retry => is(State::Updating, Reason::Retrying),
                ProblemKind::Failure => is(State::Failed, Reason::DeploymentFailed),
                ProblemKind::Conflict => is(State::Failed, Reason::Conflict),
                ProblemKind::HealthCheck => is(State::Updating, Reason::HealthCheckPending),
                ProblemKind::Interruption => is(State::Updating, Reason::Deploying),
            }
            .saying(problem.message.as_ref()),
            None if summary.deferred && !summary.provisioning => is(State::Updating, Reason::DeploymentDeferred),
            None => is(State::Updating, Reason::Deploying),
        };
        target.since(self.reachable(self.deployment_start(summary)))
    }

    /// For a summary that says `Provisioned` of something older, with no deployment under way.
    fn not_redeployed(&self, summary: &Summary) -> Option<Target> {
        let is = |state, reason| Target::new(self.name, state, reason);
        if self.lacks_extras(summary) && self.believes_provisioned(summary) {
            let target = is(State::Paused, Reason::NotRedeployed).blocked_by("extraLabels or extraAnnotations");
            return Some(target.since(summary.deployable_written));
        }
        let (source, is_new) = self.newer_source.filter(|_| self.believes_provisioned(summary))?;
        let target = if self.profile.sync_mode == SyncMode::OneTime {
            is(State::Paused, Reason::OneTime)
        } else if is_new || source.changed().is_some_and(|changed| self.now < changed.plus(TRUST_PROVISIONED_AFTER)) {
            is(State::Waiting, Reason::SourceChanged)
        } else {
            is(State::Paused, Reason::NotRedeployed)
        };
        Some(target.blocked_by(&source.name.in_words()).since(self.reachable(source.changed())))
    }

    fn problem(&self) -> Option<&Problem> {
        self.summary?.problem()
    }

    fn pause(&self) -> Option<Reason> {
        if self.profile.sync_mode == SyncMode::DryRun {
            Some(Reason::DryRun)
        } else if self.cluster.is_some_and(|cluster| cluster.paused.value) {
            Some(Reason::ClusterPaused)
        } else {
            self.summary.is_some_and(|summary| summary.paused).then_some(Reason::SummaryPaused)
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
                && summary.fingerprint.deploys_the_same(self.profile.fingerprint)
                && self.has_deployed_its_spec(summary)
        });
        self.profile.sync_mode != SyncMode::DryRun && (self.is_applied() || has_the_same_content)
    }

    /// Whether the controller would act on the cluster.
    pub fn is_served(&self) -> bool {
        self.cluster.is_some_and(|cluster| cluster.ready.value && !cluster.paused.value)
            && !self.summary.is_some_and(|summary| summary.paused)
    }

    fn has_deployed_its_spec(&self, summary: &Summary) -> bool {
        self.believes_provisioned(summary) && !self.lacks_extras(summary) && self.newer_source.is_none()
    }

    /// They are no part of the hash that starts a deployment.
    /// <https://github.com/projectsveltos/addon-controller/blob/60c63580/controllers/handlers_utils.go#L1500>
    fn lacks_extras(&self, summary: &Summary) -> bool {
        summary.may_lack_extras && !summary.confirmed
    }

    fn believes_provisioned(&self, summary: &Summary) -> bool {
        let is_trusted = || self.trusted_from(summary).is_some_and(|from| from <= self.now);
        // An edit that only removes fields moves no timestamp, so only other clusters can show that there was none.
        let paused_at = self.cluster.and_then(|cluster| cluster.paused.became(true)).max(summary.applied_at);
        let may_have_missed_an_edit =
            summary.was_found_suspended() && self.oldest_deployment.is_none_or(|oldest| Some(oldest) > paused_at);
        summary.provisioned
            && !summary.has_old_release()
            && !may_have_missed_an_edit
            && (summary.confirmed || is_trusted())
    }

    fn trusted_from(&self, summary: &Summary) -> Option<Time> {
        let is_stuck =
            summary.deferred || summary.suspended || summary.awaited().is_some() || summary.problem().is_some();
        let missed_the_edit = self.edit_deploys && summary.applied_at < self.profile.spec_written;
        let from = summary.deployable_written.map_or(Time::MIN, |written| written.plus(TRUST_PROVISIONED_AFTER));
        (self.is_served() && !is_stuck && !summary.must_redeploy() && !missed_the_edit).then_some(from)
    }

    /// When the controller will have had its time to withdraw an old `Provisioned`.
    pub fn recheck_at(&self) -> Option<Time> {
        let summary = self.summary.filter(|summary| summary.provisioned)?;
        let after_edit = Some(summary).filter(|summary| !summary.confirmed).and_then(|it| self.trusted_from(it));
        let after_source = self.newer_source.and_then(|(it, _)| Some(it.changed()?.plus(TRUST_PROVISIONED_AFTER)));
        after_edit.into_iter().chain(after_source).filter(|at| *at > self.now).min()
    }

    /// The date, or the later moment at which the cluster last came within the controller's reach.
    fn reachable(&self, since: Option<Time>) -> Option<Time> {
        let has_just_resumed = self.summary.is_some_and(|summary| summary.suspended);
        let reachable_since = self.cluster.and_then(|cluster| cluster.paused.changed.max(cluster.ready.changed));
        since.filter(|_| !has_just_resumed).and(since.max(reachable_since))
    }

    fn deployment_start(&self, summary: &Summary) -> Option<Time> {
        let return_is_undated = self.cluster.is_none_or(|cluster| cluster.ready.changed.is_none());
        match self.problem() {
            Some(problem) if problem.kind == ProblemKind::Interruption => None,
            Some(problem) if problem.unreachable && return_is_undated => None,
            Some(Problem { attempts: Some(attempts), .. }) => attempts.began(summary.spec_written, self.now),
            // Only the status can date a redeployment.
            _ if summary.provisioning => {
                summary.provisioning_since.and(summary.provisioning_since.max(summary.spec_written))
            }
            _ => summary.spec_written,
        }
    }

    /// The latest write that can have left the cluster without the current spec, or ended a pause.
    fn wanted_since(&self) -> Option<Time> {
        let profile = self.profile;
        let edited = profile.spec_written.filter(|_| !profile.suspended)?;
        // A summary that is newer than the last dated edit shows that another edit went undated.
        let edit_is_undated = self.summary.is_some_and(|summary| summary.spec_written >= Some(edited));
        // A first generation is dated without managedFields, but a cluster that joins it is not.
        let joining_is_undated =
            profile.header.generation == Some(1) && profile.has_finalizer && profile.status_written.is_none();
        let latest_write = Some(edited).max(profile.metadata_written).max(profile.status_written);
        self.reachable(latest_write.filter(|_| !edit_is_undated && !joining_is_undated))
    }
}
