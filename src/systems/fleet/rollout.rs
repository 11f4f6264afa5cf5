//! Joins a Bundle with its BundleDeployments and its GitRepo.

use super::{BUNDLE, Error, Fleet, GIT_REPOS, Reason, bundle::Bundle, deployment::Deployment, summary::Clusters};
use crate::{
    model::{Dates, Fault, IdSet, Need, Observed, Rollout, Since, State, Target, Targets, Time},
    store::Unreadable,
};

pub fn evaluate(fleet: &Fleet, bundle: &Bundle, now: Time) -> Rollout {
    let repo = bundle.repo.and_then(|id| fleet.repos.find(id));
    let newer_repo = repo.filter(|repo| repo.is_ahead_of(bundle.commit));
    let is_stale = bundle.change.is_stale() || newer_repo.is_some();
    let counts = bundle.clusters.map(|clusters| clusters.counts(bundle.paused, is_stale));
    let mut rollout = Rollout {
        paused: bundle.paused,
        error: bundle.error.clone(),
        obstacles: bundle.obstacle.clone().into_iter().collect(),
        observed: Some(Observed::At(bundle.observed_generation)),
        max_concurrent: bundle.max_concurrent,
        depends_on: bundle.repo.into_iter().collect(),
        ..Rollout::new(&BUNDLE, &bundle.header, counts.map_or(Targets::NotReported, Targets::Counted))
    };
    bundle.change.apply(&mut rollout, now);
    // `Ready` quotes the counters, so it moves with each step. Only an edit that changes none of them escapes it.
    if rollout.dates.started == Since::Unknown && (bundle.error.is_some() || !bundle.change.is_lagging()) {
        rollout.dates =
            Dates::default().work([bundle.unready_since]).activity([bundle.edited, rollout.dates.last_activity]);
    }
    if let Some(clusters) = bundle.clusters {
        name_targets(fleet, bundle, clusters, is_stale, &mut rollout);
    }

    if let Some((fault, since)) = repo.and_then(|repo| repo.failure.clone()).filter(|_| rollout.error.is_none()) {
        (rollout.error, rollout.may_be_outdated) = (Some(fault), true);
        rollout.dates = Dates::default().work([since]).activity([rollout.dates.last_activity]);
    } else if let Some(repo) = newer_repo {
        rollout.obstacles.push(Fault::new(Error::CommitNotBundled, None).blocked_by(&repo.name.in_words()));
        rollout.dates = Dates::default();
    }
    if bundle.repo.is_none() {
        rollout.set_need(&GIT_REPOS, Need::Unused);
    }
    rollout
}

/// Leaves the counters in place unless each cluster that has a BundleDeployment can be seen.
fn name_targets(
    fleet: &Fleet,
    bundle: &Bundle,
    clusters: Clusters,
    is_stale: bool,
    rollout: &mut Rollout,
) -> Option<()> {
    let table = fleet.deployments.available()?;
    let children = || table.children(bundle.header.name.id());
    let deployments = Vec::from_iter(children().flatten().filter(|deployment| !deployment.is_deleting));
    let by_counters = rollout.counts()?;
    let found = deployments.len() + children().filter(Result::is_err).count();
    let missing = u32::try_from(by_counters.total().saturating_sub(found as u64)).ok();
    let missing = missing.filter(|missing| found > 0 && *missing <= clusters.pending)?;

    let only_holds_remain = !deployments.iter().any(|it| it.is_busy()) && deployments.iter().any(|it| it.is_held());
    let queue = if bundle.paused {
        (State::Paused, Reason::Paused)
    } else if is_stale {
        (State::Waiting, Reason::AwaitingController)
    } else if only_holds_remain || by_counters[State::Paused] > 0 {
        (State::Paused, Reason::HeldBack)
    } else {
        (State::Waiting, Reason::Queued)
    };
    let unreadable = children().filter_map(Result::err).map(|Unreadable(name)| Target::unreadable(name));
    let unreached = unreached(bundle, clusters, &deployments);
    let target = |it: &&Deployment| it.target(queue, is_stale || unreached.contains(&it.cluster.id()));
    let mut targets = Vec::from_iter(deployments.iter().map(target).chain(unreadable));
    // A cluster that has moved to another namespace has two for a moment. The worse one counts.
    targets.sort_by(|a, b| (&a.name, a.state).cmp(&(&b.name, b.state)));
    targets.dedup_by(|a, b| a.name == b.name);

    let awaited = IdSet::from_iter(deployments.iter().flat_map(|it| it.awaited.iter().copied()));
    let prerequisites = awaited.iter().flat_map(|id| table.children(*id).flatten());
    rollout.borrowed_progress = prerequisites.filter_map(Deployment::finished).max();
    rollout.depends_on.extend(awaited);

    let dates = Dates::of_targets(&targets);
    if matches!(dates.started, Since::At(_)) && !is_stale && missing == 0 {
        rollout.dates = dates.activity([bundle.edited]);
    } else {
        rollout.dates = rollout.dates.activity([dates.last_activity]);
    }
    // The Bundle's watch can be ahead of its deployments'.
    rollout.unfinished |= by_counters.has_work() && targets.iter().all(Target::is_up_to_date);
    (rollout.targets, rollout.missing, rollout.obstacles) = (Targets::Named(targets), missing, Vec::new());
    Some(())
}

/// Fleet does not even stage a change in the partitions that it has not reached, so their BundleDeployments look
/// finished. Only the Bundle counts them as behind.
/// <https://github.com/rancher/fleet/blob/3b2c622/internal/cmd/controller/target/partition.go>
fn unreached(bundle: &Bundle, clusters: Clusters, deployments: &[&Deployment]) -> IdSet {
    let mut ready = Vec::from_iter(deployments.iter().filter(|it| it.is_ready()));
    let surplus = ready.len().saturating_sub(clusters.ready() as usize).min(clusters.held_back() as usize);
    if surplus == 0 {
        return IdSet::default();
    }
    // Where the summary does not name them all, they are those that have been ready the longest.
    ready.sort_by_key(|it| (!bundle.behind.contains(&it.cluster.id()), it.ready_since, &it.cluster));
    ready.into_iter().take(surplus).map(|it| it.cluster.id()).collect()
}
