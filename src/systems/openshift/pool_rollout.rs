//! Joins a MachineConfigPool with its Nodes, and with the changes that have yet to be rendered for it.

use std::{collections::BTreeSet, time::Duration};

use kube::core::SelectorExt;

use super::{
    CLUSTER_OPERATORS, CLUSTER_VERSIONS, CONFIG_NODES, OpenShift,
    machine_config::every_machine_config,
    members::Members,
    node::{Node, Reason, every_node},
    operator::{MACHINE_CONFIG, every_operator},
    pool::{Obstacle, Pool, every_pool},
};
use crate::{
    model::{Counts, Dates, Fault, Id, Name, Rollout, State, Targets, Time},
    systems::mentions::named,
};

/// The controller renders five seconds after an edit. One that renders to the same configuration leaves no trace.
const RENDER_PATIENCE: Duration = Duration::from_mins(1);

pub fn evaluate(openshift: &OpenShift, pool: &Pool, now: Time) -> Rollout {
    let mut rollout = pool.by_counters.clone();
    rollout.may_be_outdated = rollout.error.is_some();
    let version = Id::of(CLUSTER_VERSIONS.kind, "", "version");
    rollout.depends_on = vec![every_node(), every_pool(), every_machine_config(), every_operator(), version];
    let Some(counts) = rollout.counts().filter(|counts| counts.total() > 0) else { return rollout };

    let unrendered = unrendered_release(openshift, pool, version).or_else(|| unrendered_configs(openshift, pool, now));
    let queued = if rollout.paused { State::Paused } else { State::Waiting };
    let nodes = openshift.members.get_or_init(|| Members::of(openshift)).nodes(openshift, pool);
    let reason = match (rollout.paused, &unrendered) {
        (true, _) => Reason::PoolPaused,
        (_, Some(_)) => Reason::AwaitingRender,
        (_, None) => Reason::Queued,
    };
    let target = |node: &&Node| {
        let id = Id::of(CONFIG_NODES.kind, "", node.name.name());
        rollout.depends_on.push(id);
        let drain = openshift.drains.find(id);
        node.target(unrendered.is_none().then_some(pool.rendered), (queued, reason), drain)
    };
    let mut targets = Vec::from_iter(nodes.iter().map(target));
    // Only the pool knows which image its nodes should run.
    let up_to_date = targets.iter().filter(|target| target.is_up_to_date()).count() as u64;
    let hides_an_image = nodes.iter().any(|node| node.has_image) && up_to_date > counts.up_to_date();
    if targets.len() as u64 >= counts.total() && !hides_an_image {
        rollout.unfinished |= counts.has_work();
        for (_, target) in nodes.iter().zip(&mut targets).filter(|(node, _)| node.is_sick() && pool.has_never_settled) {
            // It has never worked with this configuration.
            rollout.unfinished |= target.is_up_to_date();
            *target = target.clone().current(false);
        }
        if targets.iter().any(|target| target.state == State::Failed) {
            rollout.obstacles.clear();
        }
        rollout.targets = Targets::Named(targets);
    } else {
        let has_never_worked = pool.has_never_settled && counts[State::NotReady] > 0;
        rollout.unfinished |= has_never_worked;
        if unrendered.is_some() || (has_never_worked && !counts.has_work()) {
            rollout.targets =
                Targets::Counted(recount(counts, if unrendered.is_some() { queued } else { State::Updated }));
        }
    }
    if rollout.unfinished && !counts.has_work() {
        rollout.dates = pool.dates_of_work;
    }
    if let Some(Unrendered { fault, since, progress, until }) = unrendered {
        (rollout.recheck_at, rollout.no_stall_before) = (until, until);
        rollout.obstacles.push(fault);
        rollout.dates = Dates { started: Dates::default().work([since]).started, ..rollout.dates }.activity([progress]);
        rollout.borrowed_progress = progress;
    }
    rollout
}

/// With no unready node up to date, and the updated ones in the given state.
fn recount(counts: Counts, updated: State) -> Counts {
    let mut outdated = Counts::default();
    for state in State::ALL {
        let count = counts[state].try_into().unwrap_or(u32::MAX);
        outdated.add(if state == State::Updated { updated } else { state }, false, count);
    }
    outdated
}

/// A change that the pool's configuration does not hold yet, so that no node can have it.
struct Unrendered {
    fault: Fault,
    since: Option<Time>,
    progress: Option<Time>,
    /// It may have changed nothing, which is assumed from then on.
    until: Option<Time>,
}

/// The machine config operator updates last, and only then renders the pools for the new release.
/// <https://github.com/openshift/oc/blob/6b8e30c5b39a/pkg/cli/admin/upgrade/status/workerpool.go>
fn unrendered_release(openshift: &OpenShift, pool: &Pool, version: Id) -> Option<Unrendered> {
    let cluster = openshift.versions.find(version)?;
    let update = cluster.running_update().filter(|update| !update.is_install)?;
    let operators = openshift.operators.available();
    let operator = operators.and_then(|table| table.get(Id::of(CLUSTER_OPERATORS.kind, "", MACHINE_CONFIG))?.ok());
    if operator.is_some_and(|operator| operator.is_at_target(cluster)) {
        return None;
    }
    let rendered = openshift.machine_configs.find(pool.rendered);
    let is_old = match rendered.and_then(|config| config.release.as_ref()).filter(|_| !update.keeps_version) {
        Some(release) => *release != cluster.desired.version,
        None => operator.is_some_and(|operator| !operator.is_progressing) || pool.updated_changed < update.started,
    };
    let operators = operators.into_iter().flat_map(|table| table.iter().flatten());
    is_old.then(|| Unrendered {
        fault: Fault::new(Obstacle::ReleaseNotRendered, None),
        since: update.started,
        progress: operators.filter_map(|operator| operator.last_activity(cluster, update)).max(),
        until: None,
    })
}

/// <https://github.com/openshift/machine-config-operator/blob/7ff337a4ffac/pkg/controller/render/render_controller.go>
fn unrendered_configs(openshift: &OpenShift, pool: &Pool, now: Time) -> Option<Unrendered> {
    let selector = pool.config_selector.as_ref().filter(|_| !pool.sources.is_empty())?;
    let configs = openshift.machine_configs.available()?;
    let selected = configs.iter().flatten().filter(|it| selector.matches(&it.labels));
    let (kept, added): (Vec<_>, Vec<_>) = selected.partition(|config| pool.sources.contains(&config.name));
    // A dump may have only the rendered ones, or only a few others.
    let has_all = !kept.is_empty() && configs.get(pool.rendered).is_some();
    let removed = pool.sources.iter().filter(|name| has_all && configs.get(name.id()).is_none());
    let sure = Vec::from_iter(added.iter().map(|config| &config.name).chain(removed));
    let is_fresh = |at: Time| Some(at) >= pool.spec_written && now < at.plus(RENDER_PATIENCE);
    let edited = Vec::from_iter(kept.iter().filter(|config| config.generation.changed.is_some_and(is_fresh)));
    let last_edit = edited.iter().filter_map(|config| config.generation.changed).max();
    let names = BTreeSet::from_iter(sure.iter().copied().chain(edited.iter().map(|config| &config.name)));
    let names = named("MachineConfig", names.into_iter().map(Name::name))?;
    Some(Unrendered {
        fault: Fault::new(Obstacle::ConfigNotRendered, None).held_up_by(Some(&names)),
        // Nothing dates a deletion.
        since: added
            .iter()
            .filter_map(|config| config.labelled)
            .max()
            .max(last_edit)
            .filter(|_| sure.len() == added.len()),
        progress: None,
        until: last_edit.filter(|_| sure.is_empty()).map(|at| at.plus(RENDER_PATIENCE)),
    })
}
