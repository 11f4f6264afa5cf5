//! Joins the ClusterVersion with its operators.

use std::time::Duration;

use super::{
    CLUSTER_VERSION,
    operator::{MACHINE_CONFIG, OperatorReader, every_operator},
    version::ClusterVersion,
};
use crate::{
    model::{Dates, Deadline, Observed, Rollout, Span, Target, Targets, Time, digest},
    store::{Table, Unreadable},
};

/// As long as the cluster version operator itself gives machine-config before it calls it slow.
const MACHINE_CONFIG_DEADLINE: Deadline = Deadline::After(Duration::from_mins(90));

pub fn evaluate(cluster: &ClusterVersion, operators: &Table<OperatorReader>, now: Time) -> Rollout {
    let is_running = cluster.running_update().is_some();
    let mut rollout = Rollout {
        unfinished: is_running || cluster.pending_request.is_some() || cluster.is_loading,
        error: cluster.error.clone(),
        obstacles: cluster.obstacle.clone().into_iter().collect(),
        observed: cluster.observed_generation.map(Observed::At),
        // A retarget is a new spec once it is accepted. A refused one must not end a stall.
        revision: digest((&cluster.desired, cluster.pending_request.filter(|_| !is_running))),
        versions: cluster.versions(),
        depends_on: vec![every_operator()],
        skipped: Some(operators.iter().flatten().filter(|operator| !operator.is_in_release).count() as u64),
        ..Rollout::new(&CLUSTER_VERSION, &cluster.header, Targets::NotReported)
    };
    let Some(update) = cluster.latest else { return rollout };
    if is_running || !rollout.unfinished {
        rollout.recorded = Span { started: update.started, completed: update.completed.filter(|_| !is_running) };
    }
    if cluster.desired.version.is_empty() {
        // No operator can be compared with it, so any sign of life in one may be progress.
        let changes = operators.iter().flatten().map(|operator| operator.progressing_changed);
        let dates = Dates::default().work([update.started.filter(|_| is_running)]).activity(changes);
        return Rollout { dates, ..rollout };
    }

    let counted = || operators.iter().flatten().filter(|operator| operator.is_in_release);
    let unreadable = operators.iter().filter_map(Result::err).map(|Unreadable(name)| Target::unreadable(name));
    let targets: Vec<_> = counted().map(|operator| operator.target(cluster, update, now)).chain(unreadable).collect();
    let remaining: Vec<_> = targets.iter().filter(|target| !target.is_up_to_date()).collect();
    if targets.iter().any(Target::is_blocker) {
        rollout.obstacles.clear();
    }
    if matches!(remaining[..], [only] if only.name.name() == MACHINE_CONFIG) {
        rollout.default_deadline = MACHINE_CONFIG_DEADLINE;
    }
    rollout.dates = if is_running {
        Dates::default().work([update.started]).activity(counted().map(|it| it.last_activity(cluster, update)))
    } else {
        let start = start_outside_an_update(cluster, update.started)
            .filter(|_| remaining.is_empty() || cluster.pending_request.is_some());
        Dates::default().work([start]).activity([update.completed])
    };
    rollout.recheck_at = counted().filter_map(|operator| operator.next_failure(now)).min();
    Rollout { targets: Targets::Named(targets), ..rollout }
}

/// The history knows nothing of a request before it is accepted.
fn start_outside_an_update(cluster: &ClusterVersion, latest_start: Option<Time>) -> Option<Time> {
    let lags = cluster.observed_generation.is_some() && cluster.header.generation > cluster.observed_generation;
    if cluster.pending_request.is_some() {
        cluster.writes.spec.or(cluster.refused_since.filter(|_| !lags))
    } else if lags {
        cluster.writes.unanswered_edit()
    } else if cluster.error.is_some() {
        cluster.refused_since.and(cluster.refused_since.max(cluster.writes.spec))
    } else {
        latest_start.filter(|_| !cluster.is_loading)
    }
}
