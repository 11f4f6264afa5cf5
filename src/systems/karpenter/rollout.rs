//! Joins one pool with its claims and their Nodes.

use super::{
    Karpenter, NODE_CLAIMS, NODE_POOL, NODES,
    budget::Allowance,
    dating,
    pool::Pool,
    target::{Cause, Member, Queue, Reason},
};
use crate::{
    model::{Fault, Need, Outdated, Rollout, State, Target, Targets, Time},
    store::Unreadable,
};

pub fn evaluate(karpenter: &Karpenter, pool: &Pool, now: Time) -> Rollout {
    let (mut members, mut unreadable) = (Vec::new(), Vec::new());
    for claim in karpenter.claims.children(pool.header.name.id()) {
        match claim.map(|claim| (claim, claim.node.and_then(|node| karpenter.nodes.get(node)).transpose())) {
            Ok((claim, Ok(node))) => members.push(Member::new(pool, claim, node)),
            Ok((claim, Err(_))) => unreadable.push(Target::unreadable(&claim.name)),
            Err(Unreadable(name)) => unreadable.push(Target::unreadable(name)),
        }
    }
    let allowance = pool.budgets.allowance(count(&members, |member| member.counts_for_budgets()), now);
    let queue = queue(pool, &allowance, &members);
    let mut targets: Vec<_> = members.iter().map(|member| member.target(&queue)).collect();

    // With nothing to replace, a failed launch is part of scaling, and one that passes must not add
    // up with the next to a stall.
    let is_rolling = targets.iter().any(|target| matches!(target.state, State::Waiting | State::Updating));
    if is_rolling || pool.registration_failing.is_some() {
        for (member, target) in members.iter().zip(&mut targets) {
            target.is_replacement = member.cause.is_none() && target.state == State::Failed;
        }
    }
    let dates = dating::date(pool, &allowance, &members, &targets);
    let outdated = Outdated {
        spec: count(&members, |member| member.cause == Some(Cause::Spec)),
        provider: count(&members, |member| member.cause == Some(Cause::Provider)),
    };
    let looks_current = members.iter().any(|member| member.cause.is_none());
    let rehash_due = pool.rehash_due.filter(|due| *due > now && looks_current);
    let error = error(pool, &allowance, &queue, &members, &targets);
    targets.append(&mut unreadable);
    // A dump of a pool with no nodes looks like one that left them out. Only the pool can tell them apart.
    let is_empty = targets.is_empty() && !pool.counts_nodes && pool.replicas.unwrap_or(0) == 0;
    let mut rollout = Rollout {
        unfinished: rehash_due.is_some(),
        error,
        observed: pool.observed,
        revision: pool.revision,
        max_concurrent: allowance.nodes,
        outdated: Some(outdated),
        dates,
        recheck_at: Time::earliest(allowance.next_change, rehash_due),
        ..Rollout::new(&NODE_POOL, &pool.header, Targets::Named(targets))
    };
    if is_empty {
        rollout.set_need(&NODE_CLAIMS, Need::IfPresent);
    }
    if members.iter().all(|member| member.claim.node.is_none()) {
        rollout.set_need(&NODES, Need::IfPresent);
    }
    rollout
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
    Queue { state, reason, changed: allowance.changed.max(pool.spec_written).max(pool.ready_changed) }
}

/// A fault counts only while it is in the way. Otherwise it would page for a pool with nothing to do.
fn error(
    pool: &Pool,
    allowance: &Allowance,
    queue: &Queue,
    members: &[Member<'_>],
    targets: &[Target],
) -> Option<Fault> {
    // Karpenter goes on picking the nodes of a static pool that is not ready, and each attempt fails at once.
    let is_in_the_way =
        targets.iter().any(|target| target.reason == queue.reason || target.reason == Reason::Replacing);
    let needs_nodes = || {
        targets.iter().any(|target| target.state.is_work()) || members.iter().any(|member| member.is_another_try(pool))
    };
    let (reason, message) = match queue.reason {
        Reason::InvalidBudget if is_in_the_way => (Reason::InvalidBudget, allowance.fault.clone()),
        Reason::PoolNotReady if is_in_the_way => (Reason::PoolNotReady, pool.not_ready.as_ref()?.message.clone()),
        Reason::NodeLimitReached if is_in_the_way => (Reason::NodeLimitReached, None),
        // The condition outlasts the claims that failed, and on an idle pool it is never cleared.
        _ if needs_nodes() => (Reason::RegistrationFailed, pool.registration_failing.as_ref()?.message.clone()),
        _ => return None,
    };
    Some(Fault::new(reason, message))
}
