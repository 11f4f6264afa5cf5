//! The state of one NodeClaim.

use super::{
    claim::Claim,
    node::Node,
    pool::{Pool, TemplateHash},
};
use crate::model::{State, Target, Time};

crate::reasons! {
    Reason:
    Replacing Draining LaunchFailed RegistrationFailed Provisioning NodeMissing NodeNotReady UnknownRevision
    DoNotDisrupt BudgetClosed InvalidBudget PoolNotReady NodeLimitReached BudgetInUse AboveReplicas Queued
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    Spec,
    Provider,
}

/// What holds for every outdated claim of a pool that Karpenter has not picked yet.
pub struct Queue {
    pub state: State,
    pub reason: Reason,
    /// The budgets last opened or closed no later than this.
    pub changed: Option<Time>,
}

/// One claim of a pool, with its Node.
pub struct Member<'a> {
    pub claim: &'a Claim,
    pub node: Option<&'a Node>,
    /// Why it is outdated, if it is.
    pub cause: Option<Cause>,
    pub outdated_since: Option<Time>,
    comparable: bool,
}

impl<'a> Member<'a> {
    /// The `Drifted` condition alone is not enough: it comes late, and never while Karpenter is down.
    pub fn new(pool: &Pool, claim: &'a Claim, node: Option<&'a Node>) -> Self {
        let same_hash = TemplateHash::agree(pool.hash, claim.hash);
        let drift = claim.drift.as_deref();
        // Before its launch a claim lacks the labels that the provider chooses.
        let off_spec = same_hash == Some(false)
            || drift.is_some_and(|drift| drift.from_pool)
            || (claim.launched && !pool.requirements.are_met_by(&claim.labels));
        let edited = pool.spec_written.map(|written| Some(written).max(pool.metadata_written).max(claim.created));
        Self {
            claim,
            node,
            cause: if off_spec { Some(Cause::Spec) } else { drift.map(|_| Cause::Provider) },
            outdated_since: drift.map_or(edited.flatten(), |drift| drift.since),
            comparable: same_hash.is_some(),
        }
    }

    pub fn is_leaving(&self) -> bool {
        self.claim.deleting || self.claim.disrupted || self.node.is_some_and(|node| node.disrupted)
    }

    /// It has no Node yet, and the pool's last claims never got one.
    pub fn is_another_try(&self, pool: &Pool) -> bool {
        pool.registration_failing.is_some() && self.claim.node.is_none() && !self.claim.initialized
    }

    /// Whether it is one of the nodes that a percentage is taken of.
    pub fn counts_for_budgets(&self) -> bool {
        self.node.is_some_and(|node| node.initialized) && !self.claim.instance_terminating
    }

    pub fn uses_budget(&self) -> bool {
        self.counts_for_budgets() && (self.is_leaving() || self.node.is_some_and(|node| !node.ready))
    }

    pub fn target(&self, queue: &Queue) -> Target {
        let Self { claim, node, .. } = *self;
        let outdated = self.cause.is_some();
        let target = |state, reason| {
            let why = claim.drift.as_ref().and_then(|drift| drift.reason.as_ref());
            Target::new(&claim.name, state, reason).current(!outdated).saying(why)
        };
        let not_before = |time: Option<Time>| self.outdated_since.and_then(|since| time.max(Some(since)));

        if self.is_leaving() && outdated {
            let picked = claim.disrupted_at.or(claim.deleted_at);
            let reason = if claim.deleting { Reason::Draining } else { Reason::Replacing };
            return target(State::Updating, reason).since(picked.and(not_before(picked)));
        }
        if self.is_leaving() && claim.initialized {
            return Target::updated(&claim.name);
        }
        if let Some(failure) = &claim.failure {
            let reason = if failure.launching { Reason::LaunchFailed } else { Reason::RegistrationFailed };
            return target(State::Failed, reason).since(failure.since).saying(failure.message.as_ref());
        }
        if !claim.initialized {
            return target(State::NotReady, Reason::Provisioning).since(claim.created);
        }
        match node {
            None => target(State::NotReady, Reason::NodeMissing),
            Some(node) if !node.ready => target(State::NotReady, Reason::NodeNotReady).since(node.ready_changed),
            Some(_) if !outdated && !self.comparable => target(State::Waiting, Reason::UnknownRevision),
            Some(_) if !outdated => Target::updated(&claim.name),
            Some(node) if node.do_not_disrupt => target(State::Paused, Reason::DoNotDisrupt).since(self.outdated_since),
            // Nothing records when the annotation was taken off.
            Some(_) if claim.began_protected => target(queue.state, queue.reason),
            Some(node) => target(queue.state, queue.reason)
                .since(not_before(queue.changed.max(claim.initialized_at).max(node.ready_changed))),
        }
    }
}
