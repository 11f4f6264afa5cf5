//! Joins one HelmChartProxy with its releases and clusters.

use kube::core::SelectorExt;

use super::{
    HELM_CHART_PROXY, HelmAddOn, RELEASE_PROXIES,
    chart::Chart,
    cluster::Cluster,
    release::Release,
    target::{Delivery, Reason},
};
use crate::{
    model::{Dates, Fault, IdMap, IdSet, Message, Need, Observed, Rollout, State, Target, Targets, Time, digest},
    store::Unreadable,
    systems::labels,
};

/// One cluster's HelmReleaseProxies.
#[derive(Default)]
struct Releases<'a> {
    /// The live one, or else the one whose deletion is the oldest news.
    chosen: Option<&'a Release>,
    live: usize,
    unreadable: bool,
}

pub fn evaluate(add_on: &HelmAddOn, chart: &Chart, now: Time) -> Rollout {
    let mut by_cluster = IdMap::<Releases<'_>>::default();
    let mut any_anonymous = false;
    for release in add_on.releases.children(chart.header.name.id()) {
        match release {
            Ok(release) => by_cluster.entry(release.cluster).or_default().add(release),
            Err(Unreadable(name)) if name.kind() == RELEASE_PROXIES.kind => any_anonymous = true,
            Err(Unreadable(cluster)) => by_cluster.entry(cluster.id()).or_default().unreadable = true,
        }
    }

    let is_listed = |id| chart.matching.binary_search(&id).is_ok();
    // The list stands still while the controller is down, or trips over another proxy's selector.
    let is_selected = |cluster: &Cluster| chart.selector.as_ref().is_some_and(|by| by.matches(&cluster.labels));
    let mut targets = Vec::with_capacity(chart.matching.len());
    let mut rechecks = Vec::new();
    let (namespace, index) = (chart.header.name.namespace(), add_on.clusters.index());
    let keys: Vec<_> = chart.selector.iter().flat_map(|by| labels::keys_to_search(namespace, by, index)).collect();
    let candidates: IdSet = keys.iter().flat_map(|key| index.get(*key)).chain(&chart.matching).copied().collect();
    for cluster in candidates.into_iter().filter_map(|id| add_on.clusters.get(id)) {
        match cluster {
            Ok(cluster) if !cluster.deleting && (is_listed(cluster.name.id()) || is_selected(cluster)) => {
                targets.push(match by_cluster.remove(&cluster.name.id()) {
                    Some(Releases { unreadable: true, .. }) => Target::unreadable(&cluster.name),
                    None if any_anonymous => Target::unreadable(&cluster.name),
                    Some(Releases { live: 2.., .. }) => {
                        Target::new(&cluster.name, State::Failed, Reason::DuplicateReleases)
                    }
                    releases => {
                        let (delivery, release) = (Delivery { chart, cluster, now }, releases.and_then(|of| of.chosen));
                        rechecks.extend(delivery.recheck_at(release));
                        delivery.target(release)
                    }
                });
            }
            Err(Unreadable(name)) if is_listed(name.id()) => {
                by_cluster.remove(&name.id());
                targets.push(Target::unreadable(name));
            }
            _ => {}
        }
    }

    let has_work = targets.iter().any(|target| target.state.is_work());
    let dates = Dates::of_targets(&targets)
        .work(chart.lags().then_some(chart.edited))
        .work(chart.error.as_ref().map(|_| chart.error_since))
        .or_started(chart.edited.filter(|_| !chart.steps_remain))
        .activity([chart.edited, chart.all_attempted, chart.metadata_written.filter(|_| has_work)]);
    let outdated = |error: &Fault| Fault { message: error.message.as_ref().map(Message::outdated), ..error.clone() };
    let mut rollout = Rollout {
        paused: chart.paused.value,
        unfinished: chart.steps_remain,
        error: chart.error.clone(),
        obstacles: chart.earlier_error.iter().map(outdated).collect(),
        observed: chart.observed.map(Observed::At),
        revision: digest(chart.content),
        max_concurrent: chart
            .step_size
            .as_ref()
            .and_then(|size| size.rounded_up(targets.len() as u64))
            // Steps limit only the first install. An upgrade goes to every cluster at once.
            .filter(|size| *size > 0 && chart.steps_remain),
        skipped: Some(by_cluster.len() as u64).filter(|orphans| *orphans > 0),
        dates,
        depends_on: [&keys[..], &chart.matching].concat(),
        recheck_at: rechecks.into_iter().min(),
        ..Rollout::new(&HELM_CHART_PROXY, &chart.header, Targets::Named(targets))
    };
    if chart.matching.is_empty() {
        rollout.set_need(&RELEASE_PROXIES, Need::IfPresent);
    }
    rollout
}

impl<'a> Releases<'a> {
    fn add(&mut self, release: &'a Release) {
        self.live += usize::from(!release.deleting);
        let rank = |release: &Release| (release.deleting, release.since, release.outcome as u8, release.paused);
        if self.chosen.is_none_or(|chosen| rank(release) < rank(chosen)) {
            self.chosen = Some(release);
        }
    }
}
