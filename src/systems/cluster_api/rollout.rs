//! Joins one pool with its Machines and its cluster.

use super::{
    ClusterApi, MACHINES, RKE_CONTROL_PLANES,
    cluster::{Cluster, Upgrade},
    counters::Counters,
    dating,
    history::{PoolHistory, Shortfall},
    machine::{self, Machine},
    machine_set::MachineSet,
    pool::Pool,
    target::{Desired, PoolFault, Reason, lacks_kubelet},
};
use crate::{
    model::{Fault, Id, IdMap, Kind, Name, Need, Observed, Rollout, State, Target, Targets, Time, digest},
    store::Unreadable,
    systems::capi_cluster::CAPI_CLUSTERS,
};

pub fn evaluate(api: &ClusterApi, kind: &'static Kind, pool: &Pool, history: PoolHistory, now: Time) -> Rollout {
    let id = pool.header.name.id();
    let cluster = pool.cluster.as_ref().and_then(|name| api.clusters.find(name.id()));
    let children = || api.machines.children(id).filter(|_| !pool.is_old_style || api.machines.available().is_some());
    let machines: Vec<_> = children().flatten().collect();
    let sets = Vec::from_iter(api.sets.available().into_iter().flat_map(|sets| sets.children(id).flatten()));

    let mut rollout = Rollout::new(kind, &pool.header, Targets::NotReported);
    rollout.depends_on.extend(pool.cluster.as_ref().map(Name::id));
    let holds = [
        (Reason::ClusterPaused, cluster.is_some_and(|cluster| cluster.is_paused)),
        (Reason::PoolPaused, pool.is_paused),
        (Reason::OnDelete, pool.replaces_on_delete),
    ];
    let desired = Desired {
        pool,
        hold: holds.into_iter().find(|(_, applies)| *applies).map(|(reason, _)| reason),
        forced: pool.forced_after.filter(|after| *after <= now),
        edit: history.edit.filter(|edit| edit.is_in_force(now)),
        sets: current_sets(pool, &sets),
        upgrade: awaited_upgrade(api, pool, cluster, &machines, &mut rollout),
    };
    if machines_can_say(&desired, &machines, children().count()) {
        let unreadable = children().filter_map(Result::err).map(|Unreadable(name)| Target::unreadable(name));
        let targets = machines.iter().map(|machine| desired.target(machine)).chain(unreadable).collect();
        name_targets(&mut rollout, targets, &desired, history.shortfall, &machines, now);
    } else if let Some(counters) = pool.counters {
        count_targets(&mut rollout, counters, &desired, history.shortfall, &machines);
    }

    let mut dates = dating::dates(&desired, &rollout, &machines);
    let current_set = sets.iter().filter(|set| set.template == pool.template).max_by_key(|set| set.created);
    dates = dates.activity([current_set.and_then(|set| set.created)]);
    rollout.obstacles.extend(current_set.and_then(|set| set.obstacle.clone()).or_else(|| pool.obstacle.clone()));
    if let Some((upgrade, name)) = desired.upgrade.zip(pool.cluster.as_ref()) {
        // Its turn comes sooner with each Machine of the cluster that finishes.
        let key = machine::in_cluster(name.namespace(), name.name());
        rollout.depends_on.push(key);
        let finished = api.machines.children(key).flatten().filter_map(Machine::finished).max();
        rollout.borrowed_progress = rollout.borrowed_progress.max(finished);
        let fault = Fault::new(PoolFault::UpgradePending, upgrade.message.clone());
        rollout.obstacles.extend(pool.is_in_topology.then(|| fault.held_up_by(upgrade.delay(pool.topology_name).2)));
    }
    if let Some((fault, since)) = cluster.and_then(|it| it.failure.clone()).filter(|_| pool.is_in_topology) {
        (rollout.error, dates) = (Some(fault), dates.work([since]).activity([since]));
    }
    if pool.is_old_style {
        rollout.set_need(&MACHINES, Need::Optional);
    }
    if pool.paused.is_present {
        rollout.set_need(&CAPI_CLUSTERS, if pool.is_in_topology { Need::Optional } else { Need::Unused });
    }
    let upcoming = [pool.forced_after, desired.edit.and_then(|edit| edit.expires), pool.last_rollout_is_over_at()];
    Rollout {
        cluster: pool.cluster.clone(),
        paused: desired.hold.is_some(),
        observed: pool.header.generation.and(Some(Observed::At(pool.observed_generation))),
        revision: digest((pool.template, desired.forced)),
        max_concurrent: pool.max_concurrent,
        dates,
        recheck_at: upcoming.into_iter().flatten().filter(|at| *at > now).min(),
        ..rollout
    }
}

/// If the controller has seen the template and no set has it, our comparison is not upstream's, and decides nothing.
fn current_sets(pool: &Pool, sets: &[&MachineSet]) -> IdMap<bool> {
    let can_say = pool.lags() || pool.is_paused || sets.iter().any(|set| set.template == pool.template);
    sets.iter().filter(|_| can_say).map(|set| (set.id, set.template == pool.template)).collect()
}

fn awaited_upgrade<'a>(
    api: &'a ClusterApi,
    pool: &Pool,
    cluster: Option<&'a Cluster>,
    machines: &[&Machine],
    rollout: &mut Rollout,
) -> Option<&'a Upgrade> {
    if machines.iter().all(|machine| !machine.reconciled.is_present) {
        rollout.set_need(&RKE_CONTROL_PLANES, Need::Unused);
        let lacks = |upgrade: &&Upgrade| pool.template.version.is_some_and(|version| version != upgrade.version.value);
        return cluster?.upgrade.as_ref().filter(|_| pool.is_in_topology).filter(lacks);
    }
    let name = pool.cluster.as_ref()?;
    let id = Id::of(RKE_CONTROL_PLANES.kind, name.namespace(), name.name());
    rollout.depends_on.push(id);
    let upgrade = api.rke_control_planes.find(id)?.as_ref();
    upgrade.filter(|upgrade| machines.iter().any(|machine| lacks_kubelet(machine, upgrade)))
}

fn name_targets(
    rollout: &mut Rollout,
    mut targets: Vec<Target>,
    desired: &Desired<'_>,
    shortfall: Shortfall,
    machines: &[&Machine],
    now: Time,
) {
    let pool = desired.pool;
    // The pool's watch can be ahead of the Machines'.
    let is_mistaken = !pool.says_why_it_rolls && machines.iter().any(|machine| machine.is_wrongly_outdated);
    let hears_of_more = pool.rolling_out.is_true && !is_mistaken && targets.iter().all(Target::is_up_to_date);
    let is_short = awaits_replacements(pool, shortfall, machines, targets.len(), now);
    // A control plane's old Machine loses readiness while etcd takes in the new one, and is still to be replaced.
    let is_old_and_unready = |target: &Target| target.state == State::NotReady && !target.is_up_to_date();
    let has_more_to_replace = pool.rolling_out.is_true && desired.hold.is_none();
    rollout.unfinished = hears_of_more || is_short || (has_more_to_replace && targets.iter().any(is_old_and_unready));
    rollout.obstacles.extend(hears_of_more.then(|| Fault::new(PoolFault::StillRollingOut, None)));
    // With no old Machine left to retire, as in a new cluster, each one that starts to work is progress.
    if is_short && machines.iter().all(|machine| desired.is_current(machine)) {
        rollout.borrowed_progress = machines.iter().filter_map(|machine| machine.has_worked.became(true)).max();
        rollout.missing = pool.desired.unwrap_or(0).saturating_sub(targets.len().try_into().unwrap_or(u32::MAX));
    }
    // Upstream goes straight on to replace a pool's only Machine, so the gap is not an empty pool.
    if targets.is_empty() {
        rollout.missing = pool.desired.unwrap_or(0);
    }
    if is_short || may_await_replacements(pool, shortfall, machines) {
        let unproven = targets.iter_mut().zip(machines).filter(|(_, machine)| !machine.has_worked.value);
        unproven.for_each(|(target, _)| *target = target.clone().current(false));
    }
    rollout.targets = Targets::Named(targets);
}

fn count_targets(
    rollout: &mut Rollout,
    counters: Counters,
    desired: &Desired<'_>,
    shortfall: Shortfall,
    machines: &[&Machine],
) {
    let pool = desired.pool;
    // A forced rollout changes no template, but the Machines' age shows it.
    let was_forced = pool.lags() && machines.iter().any(|machine| desired.is_too_old(machine));
    let upgrade = desired.upgrade.filter(|_| pool.is_in_topology);
    let is_stale = desired.edit.is_some() || (was_forced && !pool.is_rolling()) || upgrade.is_some();
    let counters = if is_stale { Counters { up_to_date: 0, ..counters } } else { counters };
    let queued = upgrade.map_or(State::Waiting, |upgrade| upgrade.delay(pool.topology_name).0);
    let queued = if desired.hold.is_some() { State::Paused } else { queued };
    rollout.unfinished = matches!(shortfall, Shortfall::Machines(_) | Shortfall::Likely(_));
    rollout.targets = Targets::Counted(counters.counts(pool.desired.unwrap_or(0), queued, rollout.unfinished));
    rollout.backlog = Some(counters.outdated().into());

    let stuck = machines.iter().filter(|it| !it.ready.is_true || it.is_deleting || it.failure.is_some());
    let worst = stuck.map(|machine| desired.target(machine)).min_by(|a, b| a.severity().cmp(&b.severity()));
    rollout
        .obstacles
        .extend(worst.map(|it| Fault::new(PoolFault::MachineStuck, it.message).blocked_by(&it.name.in_words())));
}

/// `found` includes the unreadable.
fn machines_can_say(desired: &Desired<'_>, machines: &[&Machine], found: usize) -> bool {
    let pool = desired.pool;
    if pool.is_old_style {
        let is_known = |machine: &&Machine| desired.set_is_current(machine).is_some() || machine.reconciled.is_present;
        found > 0 && machines.iter().all(is_known)
    } else if found == 0 {
        pool.counters.is_some_and(|counters| counters.existing == 0)
    } else {
        found > machines.len() || machines.iter().any(|machine| machine.up_to_date.is_present || !machine.has_node)
    }
}

/// `RollingOut` ends when the last old Machine has gone, whether or not the new ones work.
fn awaits_replacements(pool: &Pool, shortfall: Shortfall, machines: &[&Machine], found: usize, now: Time) -> bool {
    let staying = || machines.iter().filter(|machine| !machine.is_deleting);
    let fewer_have_worked_than = |count: u32| {
        let unreadable = found - machines.len();
        staying().filter(|machine| machine.has_worked.value).count() + unreadable < count as usize
    };
    let never_worked = |machine: &&Machine| {
        !machine.has_worked.value && machine.created.is_some_and(|created| pool.belongs_to_last_rollout(created))
    };
    // One dead node keeps the conditions short for ever, and would make every later scale-up look owed.
    let has_dead_node = staying().any(|machine| machine.has_worked.value && !machine.ready.is_true);
    match shortfall {
        Shortfall::Machines(owed) => fewer_have_worked_than(owed),
        Shortfall::Likely(owed) if !has_dead_node => fewer_have_worked_than(owed),
        // Counters that trail the Machines can pass for settled just as the last old one goes.
        Shortfall::Likely(_) | Shortfall::Unknown | Shortfall::Settled => {
            (staying().any(never_worked) || pool.belongs_to_last_rollout(now))
                && fewer_have_worked_than(pool.desired.unwrap_or(0))
        }
    }
}

/// At first sight a Machine that has never worked may be a rollout's last replacement, or replace one that died later.
/// That is no work, and no proof of the end either. An edit after the rollout shows that it belongs to a scale-up.
fn may_await_replacements(pool: &Pool, shortfall: Shortfall, machines: &[&Machine]) -> bool {
    let working = machines.iter().filter(|machine| !machine.is_deleting && machine.has_worked.value).count();
    let was_edited_since = pool.rolling_out.since.is_some() && pool.writes.spec > pool.rolling_out.since;
    shortfall == Shortfall::Unknown && working < pool.desired.unwrap_or(0) as usize && !was_edited_since
}
