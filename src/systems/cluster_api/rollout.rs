//! Joins one pool with its Machines and its cluster.

use super::{
    ClusterApi, MACHINES,
    counters::Counters,
    history::{PoolHistory, Shortfall},
    machine::Machine,
    pool::Pool,
    target::{Desired, Reason},
};
use crate::{
    model::{Dates, Kind, Need, Observed, Rollout, State, Target, Targets, Time, digest},
    store::Unreadable,
    systems::capi_cluster::CAPI_CLUSTERS,
};

pub fn evaluate(api: &ClusterApi, kind: &'static Kind, pool: &Pool, history: PoolHistory, now: Time) -> Rollout {
    let cluster_is_paused = pool.cluster.and_then(|cluster| api.cluster_pauses.get(cluster));
    let holds = [
        (Reason::ClusterPaused, cluster_is_paused == Some(Ok(&true))),
        (Reason::PoolPaused, pool.is_paused),
        (Reason::OnDelete, pool.replaces_on_delete),
    ];
    let desired = Desired {
        pool,
        hold: holds.into_iter().find(|(_, applies)| *applies).map(|(reason, _)| reason),
        forced: pool.forced_after.filter(|after| *after <= now),
        edit: history.edit.filter(|edit| edit.is_in_force(now)),
    };

    let children = || api.machines.children(pool.header.name.id());
    let machines: Vec<_> = children().flatten().collect();
    let mut rollout = Rollout::new(kind, &pool.header, Targets::NotReported);
    if machines_can_say(pool, &machines, children().count()) {
        let unreadable = children().filter_map(Result::err).map(|Unreadable(name)| Target::unreadable(name));
        let targets: Vec<_> = machines.iter().map(|machine| desired.target(machine)).chain(unreadable).collect();
        // The pool's watch can be ahead of the Machines'.
        let is_mistaken = !pool.says_why_it_rolls && machines.iter().any(|machine| machine.is_wrongly_outdated);
        let hears_of_more = pool.rolling_out.is_true && !is_mistaken && targets.iter().all(Target::is_up_to_date);
        let is_short = awaits_replacements(pool, history.shortfall, &machines, targets.len());
        rollout.unfinished = hears_of_more || is_short;
        // With no old Machine left to retire, as in a new cluster, each node that joins is progress.
        if is_short && machines.iter().all(|machine| desired.is_current(machine)) {
            rollout.borrowed_progress = machines.iter().filter_map(|machine| machine.has_node.became(true)).max();
        }
        rollout.targets = Targets::Named(targets);
    } else if let Some(counters) = pool.counters {
        // A forced rollout changes no template, but the Machines' age shows it.
        let was_forced = pool.lags() && machines.iter().any(|machine| desired.is_too_old(machine));
        let is_stale = desired.edit.is_some() || (was_forced && !pool.is_rolling());
        let counters = if is_stale { Counters { up_to_date: 0, ..counters } } else { counters };
        let queued = if desired.hold.is_some() { State::Paused } else { State::Waiting };
        rollout.targets = Targets::Counted(counters.counts(pool.desired.unwrap_or(0), queued));
        rollout.backlog = Some(counters.outdated().into());
        rollout.unfinished = matches!(history.shortfall, Shortfall::Machines(_) | Shortfall::Likely(_));
    }

    if pool.is_old_style {
        rollout.set_need(&MACHINES, Need::Unused);
    }
    if pool.paused.is_present {
        rollout.set_need(&CAPI_CLUSTERS, Need::Unused);
    }
    let upcoming = [pool.forced_after, desired.edit.and_then(|edit| edit.expires)];
    Rollout {
        paused: desired.hold.is_some(),
        observed: pool.header.generation.and(Some(Observed::At(pool.observed_generation))),
        revision: digest((pool.template, desired.forced)),
        max_concurrent: pool.max_concurrent,
        dates: dates(&desired, &rollout, &machines),
        recheck_at: upcoming.into_iter().flatten().filter(|at| *at > now).min(),
        depends_on: pool.cluster.into_iter().collect(),
        ..rollout
    }
}

/// `found` includes the unreadable.
fn machines_can_say(pool: &Pool, machines: &[&Machine], found: usize) -> bool {
    if pool.is_old_style {
        false
    } else if found == 0 {
        pool.counters.is_some_and(|counters| counters.existing == 0)
    } else {
        found > machines.len()
            || machines.iter().any(|machine| machine.up_to_date.is_present || !machine.has_node.value)
    }
}

/// `RollingOut` ends when the last old Machine has gone, whether or not the new ones work.
fn awaits_replacements(pool: &Pool, shortfall: Shortfall, machines: &[&Machine], found: usize) -> bool {
    let staying = || machines.iter().filter(|machine| !machine.is_deleting);
    let has_fewer_nodes_than = |count: u32| {
        let unreadable = found - machines.len();
        staying().filter(|machine| machine.has_node.value).count() + unreadable < count as usize
    };
    let left_without_node = |machine: &&Machine| {
        !machine.has_node.value && machine.created.is_some_and(|created| pool.belongs_to_last_rollout(created))
    };
    // One dead node keeps the conditions short for ever, and would make every later scale-up look owed.
    let has_dead_node = staying().any(|machine| machine.has_node.value && !machine.ready.is_true);
    match shortfall {
        Shortfall::Settled => false,
        Shortfall::Machines(owed) => has_fewer_nodes_than(owed),
        Shortfall::Likely(owed) if !has_dead_node => has_fewer_nodes_than(owed),
        Shortfall::Likely(_) | Shortfall::Unknown => {
            staying().any(left_without_node) && has_fewer_nodes_than(pool.desired.unwrap_or(0))
        }
    }
}

fn dates(desired: &Desired<'_>, rollout: &Rollout, machines: &[&Machine]) -> Dates {
    let pool = desired.pool;
    let work = || rollout.named_targets().iter().filter(|target| target.state.is_work()).map(|target| target.since);
    // A Machine that has gone leaves no timestamp. Only the status write that counted it bounds that.
    let departures_are_dated = match &rollout.targets {
        Targets::Named(targets) => pool.counters.is_some_and(|counters| counters.existing as usize <= targets.len()),
        _ => pool.writes.status.is_some(),
    };
    let edit = pool.lags().then(|| pool.writes.unanswered_edit());
    // In the old style nothing records when a pause annotation was removed.
    let dates = if pool.is_old_style || !departures_are_dated || edit == Some(None) {
        Dates::default()
    } else if pool.rolling_out.is_true || rollout.unfinished {
        Dates::default().work([pool.rolling_out.since])
    } else {
        Dates::default().work(edit.into_iter().chain(work().filter(|_| edit.is_none())))
    };
    let has_work = rollout.targets.counts().is_some_and(|counts| counts.has_work());
    if !(has_work || rollout.unfinished || pool.lags()) {
        return dates.activity([pool.rolling_out.since]);
    }
    // Observing an edit writes the status, which so dates the end of `spec.paused` or `OnDelete`.
    let of_pool = [pool.writes.spec, pool.writes.status, pool.paused.since, pool.rolling_out.since, desired.forced];
    dates.activity(of_pool).activity(machines.iter().map(|machine| machine.last_activity())).activity(work())
}
