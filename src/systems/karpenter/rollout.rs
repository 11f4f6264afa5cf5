//! Joins one pool with its claims and their Nodes.

use super::{
    Karpenter, NODE_CLAIMS, NODE_CLASSES, NODE_POOL, NODES,
    budget::Allowance,
    dating,
    event::EVENTS,
    node_class::NodeClass,
    pool::Pool,
    target::{Cause, Member, PoolFault, Queue, Reason},
};
use crate::{
    model::{Dates, Fault, IdSet, Need, Outdated, Rollout, State, Target, Targets, Time},
    store::Unreadable,
};

pub fn evaluate(karpenter: &Karpenter, pool: &Pool, now: Time) -> Rollout {
    let mut rollout = Rollout::new(&NODE_POOL, &pool.header, Targets::NotReported);
    let (members, mut unknown) = members(karpenter, pool, &mut rollout, now);
    let pool_size = count(&members, |member| member.counts_for_budgets());
    let allowance = pool.budgets.allowance(pool_size, now);
    let queue = queue(pool, &allowance, &members);
    let last_ready = members.iter().filter(|it| it.cause.is_none()).filter_map(|it| it.claim.initialized_at).max();
    let spec_works = members.iter().any(|member| member.cause.is_none() && member.claim.initialized);
    // While outdated nodes remain, they are the work.
    let is_replacing = members.iter().any(|member| member.cause.is_some());
    let overdue_from = |member: &Member<'_>| member.overdue_from(pool, spec_works).filter(|_| !is_replacing);
    let target = |member: &Member<'_>| member.target(&queue, overdue_from(member).is_some_and(|at| at <= now), now);
    let mut targets = Vec::from_iter(members.iter().map(target));

    // With nothing to replace, a failed launch is part of scaling, and one that passes must not add
    // up with the next to a stall.
    let is_rolling = targets.iter().any(|target| matches!(target.state, State::Waiting | State::Updating));
    if is_rolling || pool.registration_failing.is_some() {
        for (member, target) in members.iter().zip(&mut targets) {
            target.is_replacement |= member.cause.is_none() && target.state == State::Failed;
        }
    }

    let missing = missing(pool, members.len() + unknown.len());
    let unseen_class = unseen_class(karpenter, pool, &mut rollout);
    // The pool's status counts its nodes, so it dates the loss of one.
    let shortfall = (missing > 0).then(|| pool.status_written.and(pool.spec_written));
    let other_work = Vec::from_iter(shortfall.into_iter().chain(unseen_class.map(|class| class.edited)));
    let mut dates = dating::date(pool, &members, &targets, &other_work);
    if let Some((opened, last_activity)) = allowance.changed.zip(dates.last_activity).filter(|_| is_replacing) {
        let held = pool.budgets.closed_for(pool_size, last_activity.min(now), now);
        dates = Dates { held, resumed: Some(opened), ..dates };
    }
    for target in targets.iter_mut().filter(|target| matches!(target.state, State::Waiting | State::Paused)) {
        target.since = target.since.and(target.since.max(allowance.changed));
    }

    let looks_current = members.iter().any(|member| member.cause.is_none());
    let rehash_due = pool.rehash_due.filter(|due| *due > now && looks_current);
    let rechecks = members.iter().flat_map(|member| [overdue_from(member), member.block(now).map(|it| it.expires())]);
    let rechecks = rechecks.chain([allowance.next_change, rehash_due]).flatten();
    let is_building = missing > 0 || targets.iter().any(|target| target.reason == Reason::NeverReady);
    let error = error(pool, &allowance, &queue, &members, &targets, missing);
    targets.append(&mut unknown);

    // A dump of a pool with no nodes looks like one that left them out. Only the pool can tell them apart.
    if targets.is_empty() && !pool.counts_nodes && pool.replicas.unwrap_or(0) == 0 {
        rollout.set_need(&NODE_CLAIMS, Need::IfPresent);
    }
    if members.iter().all(|member| member.claim.node.is_none()) {
        rollout.set_need(&NODES, Need::IfPresent);
    }
    if !is_replacing {
        rollout.set_need(&EVENTS, Need::Unused);
    }
    let is_provisional = rehash_due.is_some() || unseen_class.is_some();
    let not_observed =
        |class: &NodeClass| Fault::new(PoolFault::NodeClassNotObserved, None).blocked_by(&class.name.in_words());
    Rollout {
        targets: Targets::Named(targets),
        missing,
        unfinished: is_provisional,
        is_provisional,
        error,
        obstacles: unseen_class.map(not_observed).into_iter().collect(),
        observed: pool.observed,
        revision: pool.revision,
        max_concurrent: allowance.nodes,
        outdated: Some(Outdated {
            spec: count(&members, |member| member.cause == Some(Cause::Spec)),
            provider: count(&members, |member| member.cause == Some(Cause::Provider)),
        }),
        dates,
        borrowed_progress: last_ready.filter(|_| is_building && !is_replacing),
        recheck_at: rechecks.filter(|at| *at > now).min(),
        ..rollout
    }
}

/// Also returns a target for each claim or Node that cannot be judged.
fn members<'a>(
    karpenter: &'a Karpenter,
    pool: &Pool,
    rollout: &mut Rollout,
    now: Time,
) -> (Vec<Member<'a>>, Vec<Target>) {
    let (mut members, mut unknown) = (Vec::new(), Vec::new());
    for claim in karpenter.claims.children(pool.header.name.id()) {
        match claim.map(|claim| (claim, claim.node.and_then(|node| karpenter.nodes.get(node)).transpose())) {
            Ok((claim, Ok(node))) => members.push(Member::new(pool, claim, node, now)),
            Ok((claim, Err(_))) => unknown.push(Target::unreadable(&claim.name)),
            Err(Unreadable(name)) => unknown.push(Target::unreadable(name)),
        }
    }
    for member in members.iter_mut().filter(|member| member.cause.is_some()) {
        for subject in member.claim.node.into_iter().chain([member.claim.name.id()]) {
            let events = karpenter.events.available().into_iter().flat_map(|events| events.children(subject));
            member.events.extend(events.flatten().flatten());
            rollout.depends_on.push(subject);
        }
    }
    if unknown.is_empty() {
        let claimed = IdSet::from_iter(members.iter().filter_map(|member| member.claim.node));
        let unclaimed = karpenter.nodes.index().get(pool.header.name.id()).iter().filter(|id| !claimed.contains(id));
        let nodes = unclaimed.filter_map(|id| karpenter.nodes.get(*id)?.ok());
        let orphans = nodes.filter(|node| node.initialized && !node.deleting);
        unknown.extend(orphans.map(|node| Target::new(&node.name(), State::Unknown, Reason::ClaimMissing)));
    }
    (members, unknown)
}

/// How many nodes a static pool is short of.
fn missing(pool: &Pool, claims: usize) -> u32 {
    let wanted = pool.replicas.filter(|_| !pool.header.deleting).unwrap_or(0);
    wanted.saturating_sub(claims as u64).try_into().unwrap_or(u32::MAX)
}

/// The pool's NodeClass, if it has an edit that Karpenter has not seen.
fn unseen_class<'a>(karpenter: &'a Karpenter, pool: &Pool, rollout: &mut Rollout) -> Option<&'a NodeClass> {
    rollout.depends_on.push(pool.node_class);
    for resource in NODE_CLASSES.iter().filter(|_| pool.node_class_observed.is_none()) {
        rollout.set_need(resource, Need::Unused);
    }
    let class = karpenter.classes.iter().find_map(|table| table.find(pool.node_class))?;
    (class.generation? > pool.node_class_observed?).then_some(class)
}

fn count(members: &[Member<'_>], test: impl Fn(&Member<'_>) -> bool) -> u64 {
    members.iter().filter(|member| test(member)).count() as u64
}

fn queue(pool: &Pool, allowance: &Allowance, members: &[Member<'_>]) -> Queue {
    let remaining = || count(members, |member| !member.claim.deleting);
    let (state, reason) = match (allowance.nodes, pool.replicas) {
        _ if allowance.fault.is_some() => (State::Waiting, Reason::InvalidBudget),
        (Some(0), _) => (State::Paused, Reason::BudgetClosed),
        _ if pool.not_ready.is_some() => (State::Waiting, Reason::PoolNotReady),
        // A static pool launches before it removes, so it needs room for one more.
        (_, Some(replicas)) if pool.node_limit.is_some_and(|limit| limit <= replicas) => {
            (State::Waiting, Reason::NodeLimitReached)
        }
        (Some(allowed), _) if count(members, |member| member.uses_budget()) >= allowed => {
            (State::Waiting, Reason::BudgetInUse)
        }
        (_, Some(replicas)) if remaining() > replicas => (State::Waiting, Reason::AboveReplicas),
        _ => (State::Waiting, Reason::Queued),
    };
    Queue { state, reason, changed: pool.spec_written.max(pool.ready_changed) }
}

/// A fault counts only while it is in the way. Otherwise it would page for a pool with nothing to do.
fn error(
    pool: &Pool,
    allowance: &Allowance,
    queue: &Queue,
    members: &[Member<'_>],
    targets: &[Target],
    missing: u32,
) -> Option<Fault> {
    // Karpenter goes on picking the nodes of a static pool that is not ready, and each attempt fails at once.
    let is_in_the_way =
        targets.iter().any(|target| target.reason == queue.reason || target.reason == Reason::Replacing);
    let needs_nodes = || {
        missing > 0
            || targets.iter().any(|target| target.state.is_work())
            || members.iter().any(|member| member.is_another_try(pool))
    };
    let (reason, message) = match queue.reason {
        Reason::InvalidBudget if is_in_the_way => (PoolFault::InvalidBudget, allowance.fault.clone()),
        Reason::PoolNotReady if is_in_the_way || missing > 0 => {
            (PoolFault::PoolNotReady, pool.not_ready.as_ref()?.message.clone())
        }
        Reason::NodeLimitReached if is_in_the_way || (missing > 0 && pool.node_limit < pool.replicas) => {
            (PoolFault::NodeLimitReached, None)
        }
        // The condition outlasts the claims that failed, and on an idle pool it is never cleared.
        _ if needs_nodes() => (PoolFault::RegistrationFailed, pool.registration_failing.as_ref()?.message.clone()),
        _ => return None,
    };
    Some(Fault::new(reason, message))
}
