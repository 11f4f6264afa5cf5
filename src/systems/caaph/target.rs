//! The state of one cluster in one HelmChartProxy's rollout.

use std::time::Duration;

use super::{
    chart::{Chart, Edit},
    cluster::Cluster,
    release::{Outcome, Release},
};
use crate::model::{Message, State, Target, Time};

crate::reasons! {
    Reason:
    Deploying "deploying"
    Reinstalling "being reinstalled"
    AwaitingController "not yet handed the spec"
    Queued "queued for a step"
    DeploymentFailed "failed to deploy"
    UninstallFailed "failed to uninstall"
    OldValuesKept "keeping values that were removed"
    RepositorySecretUnreadable "without the repository's Secret"
    DuplicateReleases "with two HelmReleaseProxies"
    ClusterPaused "paused"
    ChartProxyPaused "held by the HelmChartProxy's pause"
    ReleaseProxyPaused "held by a HelmReleaseProxy's pause"
    InstallOnce "left alone under InstallOnce"
    SettingsNotPassedOn "without an edit of options, credentials or tlsConfig"
    ValuesNotRendered "without a sign that an edit during a pause was rendered"
    ClusterNotReady "not ready"
    ClusterUnreachable "unreachable"
    RecheckFailed "failing a later check"
    ReleaseNotReady "with a release in an unknown state"
    ReleasePending "with a release that Helm lists as pending"
}

/// A pass that skips a paused cluster still reports success, and the pass after the pause may change no
/// status. The controller gets this long to make that one.
const PASS_AFTER_PAUSE: Duration = Duration::from_mins(2);

/// One cluster that a HelmChartProxy selects.
pub struct Delivery<'a> {
    pub chart: &'a Chart,
    pub cluster: &'a Cluster,
    pub now: Time,
}

impl Delivery<'_> {
    /// The first state that fits. Its `since` errs late, and is absent where a pause may just have ended.
    pub fn target(&self, release: Option<&Release>) -> Target {
        match release {
            Some(release) if release.deleting => self.paused().unwrap_or_else(|| self.uninstalling(release)),
            Some(release) if self.chart.install_once && release.installed => self.installed_once(release),
            Some(release) if self.is_handed(release) => match self.deploying(release) {
                target if target.is_up_to_date() && self.may_have_missed_the_template(release) => {
                    self.is(State::Paused, Reason::ValuesNotRendered).since(self.cluster.resumed)
                }
                target => target,
            },
            _ => self.paused().unwrap_or_else(|| self.waiting(release)),
        }
    }

    /// When the answer may change with no object changing.
    pub fn recheck_at(&self, release: Option<&Release>) -> Option<Time> {
        let times = [
            self.passes_count_from(),
            release.and_then(Release::keeps_old_values_until),
            release.and_then(Release::may_loop_until),
        ];
        times.into_iter().flatten().filter(|at| *at > self.now).min()
    }

    fn is(&self, state: State, reason: Reason) -> Target {
        Target::new(&self.cluster.name, state, reason)
    }

    /// A state that the release's last attempt accounts for.
    fn after(&self, release: &Release, state: State, reason: Reason) -> Target {
        let since = release.since.max(release.since.and(self.cluster.reach_changed));
        self.is(state, reason)
            .since(since)
            .saying(Message::joined(self.cluster.why_unready.iter().chain(&release.message)).as_ref())
    }

    /// Either pause stops a spec from being handed over. Neither stops Helm once it has been.
    fn paused(&self) -> Option<Target> {
        let reason = self.cluster.paused.value.then_some(Reason::ClusterPaused).or(self
            .chart
            .paused
            .value
            .then_some(Reason::ChartProxyPaused));
        reason.map(|reason| self.is(State::Paused, reason))
    }

    fn waiting(&self, release: Option<&Release>) -> Target {
        let chart = self.chart;
        // A running controller observes an edit even during a pause, so a lag dates the wait and nothing else does.
        let since =
            if chart.lags() { chart.edited } else { chart.error_since.max(chart.error_since.and(chart.edited)) };
        // It would also have made a HelmReleaseProxy at once for a cluster that it selects.
        let selected = self.cluster.labelled.zip(chart.edited).filter(|_| release.is_none() && !chart.steps_remain);
        let since =
            since.or(selected.and_then(|(labelled, edited)| chart.metadata_written.max(Some(labelled.max(edited)))));
        self.is(State::Waiting, if chart.steps_remain { Reason::Queued } else { Reason::AwaitingController })
            .since(since)
    }

    fn uninstalling(&self, release: &Release) -> Target {
        match self.out_of_reach(release) {
            Some(reason) => self.after(release, State::NotReady, reason),
            None if release.outcome == Outcome::UninstallFailed => {
                self.after(release, State::Failed, Reason::UninstallFailed)
            }
            None if release.paused => self.is(State::Paused, Reason::ReleaseProxyPaused),
            None => self.is(State::Updating, Reason::Reinstalling).since(release.since),
        }
    }

    fn installed_once(&self, release: &Release) -> Target {
        let (wanted, handed) = (&self.chart.content, &release.content);
        let same_values = match self.chart.template {
            Some(edit) => {
                release.spec_written.zip(edit.at).map_or(edit.generation <= 1, |(rendered, edited)| rendered >= edited)
            }
            None => wanted.values == handed.values,
        };
        let same_name = !wanted.is_named() || wanted.release_name == handed.release_name;
        let same_chart = wanted.source == handed.source && wanted.version == handed.version;
        if same_chart && same_name && same_values && !release.edited_since_helm_ran {
            Target::updated(&self.cluster.name).since(release.since)
        } else {
            self.is(State::Paused, Reason::InstallOnce).since(self.chart.edited)
        }
    }

    fn deploying(&self, release: &Release) -> Target {
        if release.lags {
            return if release.paused {
                self.is(State::Paused, Reason::ReleaseProxyPaused)
            } else {
                self.is(State::Updating, Reason::Deploying)
            };
        }
        let deployed = self.was_deployed(release);
        if let Some(reason) = self.out_of_reach(release) {
            return self.after(release, State::NotReady, reason).current(deployed);
        }
        match release.outcome {
            Outcome::Deployed if release.keeps_old_values_until() > Some(self.now) => {
                self.is(State::Failed, Reason::OldValuesKept)
            }
            Outcome::Deployed if release.may_loop_until() > Some(self.now) => {
                self.is(State::Updating, Reason::Deploying)
            }
            Outcome::Deployed if release.settings != self.chart.settings => {
                self.is(State::Paused, Reason::SettingsNotPassedOn).since(self.chart.edited)
            }
            Outcome::Deployed => Target::updated(&self.cluster.name).since(release.since),
            Outcome::Pending => self.after(release, State::Updating, Reason::ReleasePending),
            Outcome::UnderWay => self.after(release, State::Updating, Reason::Deploying).saying(None),
            // Each resync fetches the chart again, so a repository outage fails releases that lack nothing.
            Outcome::Failed | Outcome::SecretUnreadable if deployed && self.chart.pins_a_version => {
                self.after(release, State::NotReady, Reason::RecheckFailed).current(true)
            }
            Outcome::SecretUnreadable => self.after(release, State::Failed, Reason::RepositorySecretUnreadable),
            Outcome::Failed | Outcome::UninstallFailed => self.after(release, State::Failed, Reason::DeploymentFailed),
            _ => self.after(release, State::NotReady, Reason::ReleaseNotReady),
        }
    }

    fn out_of_reach(&self, release: &Release) -> Option<Reason> {
        match release.outcome {
            Outcome::Deployed => None,
            Outcome::AwaitsControlPlane => Some(Reason::ClusterNotReady),
            // The controller does not always wait for a cluster that is being built, and fails on it.
            _ if !self.cluster.initialized && !release.installed => Some(Reason::ClusterNotReady),
            Outcome::Unreachable => Some(Reason::ClusterUnreachable),
            _ => self.cluster.disconnected.then_some(Reason::ClusterUnreachable),
        }
    }

    /// If the release had no failure when every attempt had ended, its own had succeeded.
    fn was_deployed(&self, release: &Release) -> bool {
        let then = release.without_failure.as_ref().zip(self.chart.all_attempted);
        release.was_deployed || then.is_some_and(|(without_failure, attempted)| without_failure.contains(&attempted))
    }

    /// Whether the controller has nothing more to write into the release's spec.
    fn is_handed(&self, release: &Release) -> bool {
        let (wanted, handed) = (&self.chart.content, &release.content);
        let same_name = if wanted.is_named() {
            wanted.release_name == handed.release_name
        } else {
            // Clearing the name reinstalls a release that was named by hand.
            release.name_is_generated || !handed.is_named() || self.was_passed(self.chart.generation())
        };
        let same_values = match self.chart.template {
            Some(edit) => self.was_passed(edit.generation) || self.was_rendered_after(edit, release),
            None => wanted.values == handed.values,
        };
        // InstallOnce never reinstalls.
        let same_release = self.chart.install_once || (wanted.source == handed.source && same_name);
        same_release && same_values && wanted.version == handed.version
    }

    /// Its values were rendered before an edit, and no pass is known to have come after its pause. That pass leaves no
    /// trace if the values come out the same, so this is no work.
    fn may_have_missed_the_template(&self, release: &Release) -> bool {
        let edited = self.chart.template.and_then(|edit| edit.at);
        let dates = release.spec_written.zip(edited).zip(self.cluster.resumed.max(self.chart.paused.became(false)));
        dates.is_some_and(|((rendered, edited), resumed)| {
            rendered < edited && edited <= resumed && self.chart.status_written <= Some(resumed)
        })
    }

    fn was_passed(&self, generation: i64) -> bool {
        let may_be_skipped =
            self.chart.paused.value || self.cluster.paused.value || self.passes_count_from() > Some(self.now);
        self.chart.has_handed_out(generation) && !may_be_skipped
    }

    fn passes_count_from(&self) -> Option<Time> {
        self.chart
            .paused
            .became(false)
            .max(self.cluster.paused.became(false))
            .map(|resumed| resumed.plus(PASS_AFTER_PAUSE))
    }

    fn was_rendered_after(&self, edit: Edit, release: &Release) -> bool {
        self.chart.has_observed(edit.generation) && edit.at.is_some() && release.spec_written >= edit.at
    }
}
