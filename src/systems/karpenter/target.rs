//! The state of one NodeClaim.

use std::time::Duration;

use super::{
    claim::Claim,
    event::{Block, Event},
    node::Node,
    pool::{Pool, TemplateHash},
};
use crate::model::{DrainStage, State, Target, Time};

/// A claim that is created this soon after its static pool is part of building it, and no scale-up.
const FIRST_LAUNCH: Duration = Duration::from_mins(10);
/// Karpenter itself gives a node 15 minutes to register.
const LONGEST_START: Duration = Duration::from_mins(20);
const LONGEST_WITHOUT_STATUS: Duration = Duration::from_mins(1);

crate::reasons! {
    Reason:
    Replacing "waiting for a replacement"
    Draining "draining"
    AwaitingVolumeDetachment "waiting for volumes to detach"
    LaunchFailed "failed to launch"
    RegistrationFailed "failed to register"
    Provisioning "starting up"
    NeverReady "not ready since the change"
    NodeMissing "without a Node"
    NodeNotReady "not ready"
    ClaimMissing "without a NodeClaim"
    UnknownRevision "of an unknown revision"
    DoNotDisrupt "marked do-not-disrupt"
    PodDoNotDisrupt "held by do-not-disrupt"
    BudgetClosed "held by the pool's disruption budgets"
    InvalidBudget "waiting behind an invalid budget"
    PoolNotReady "waiting for the pool to be ready"
    NodeLimitReached "waiting for room under limits.nodes"
    BudgetInUse "waiting for room in the disruption budget"
    AboveReplicas "waiting for the pool to shrink to its replicas"
    EvictionBlocked "cannot drain"
    PodsUnschedulable "with pods that fit nowhere else"
    Queued "queued"
}

crate::reasons! {
    PoolFault:
    InvalidBudget "Karpenter cannot parse a disruption budget"
    PoolNotReady "the pool is not ready"
    NodeLimitReached "limits.nodes leaves no room for another node"
    RegistrationFailed "new nodes fail to register"
    NodeClassNotObserved "Karpenter has not acted on an edit"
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
    /// The latest edit that can have opened or closed the budgets.
    pub changed: Option<Time>,
}

/// One claim of a pool, with its Node.
pub struct Member<'a> {
    pub claim: &'a Claim,
    pub node: Option<&'a Node>,
    /// Why it is outdated, if it is.
    pub cause: Option<Cause>,
    pub outdated_since: Option<Time>,
    /// About the claim or its Node, in no order.
    pub events: Vec<&'a Event>,
    comparable: bool,
}

impl<'a> Member<'a> {
    /// The `Drifted` condition alone is not enough: it comes late, and never while Karpenter is down.
    /// <https://github.com/kubernetes-sigs/karpenter/blob/2266468/pkg/controllers/nodeclaim/disruption/drift.go>
    pub fn new(pool: &Pool, claim: &'a Claim, node: Option<&'a Node>, now: Time) -> Self {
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
            events: Vec::new(),
            comparable: same_hash.is_some()
                && (claim.has_conditions || claim.created.is_some_and(|at| now.since(at) < LONGEST_WITHOUT_STATUS)),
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

    /// From when it is unfinished work that it has never been ready, as opposed to an ordinary scale-up.
    /// `spec_works` says that some claim of the current spec has been initialized.
    pub fn overdue_from(&self, pool: &Pool, spec_works: bool) -> Option<Time> {
        let claim = self.claim;
        let created = claim.created.filter(|_| !claim.initialized && self.cause.is_none() && !claim.deleting)?;
        let is_among_the_first = pool.created.is_some_and(|pool| created.since(pool) <= FIRST_LAUNCH);
        // A claim that is refused for lack of capacity lasts a moment, in which the shortfall must not seem over.
        let is_refill = !claim.launched && pool.spec_written.is_some_and(|at| created.since(at) > FIRST_LAUNCH);
        match pool.replicas {
            Some(_) => (!spec_works || is_among_the_first || is_refill).then_some(created),
            None => (!spec_works).then(|| created.plus(LONGEST_START)),
        }
    }

    /// The newest Event that still holds. A lasting block goes before a passing one, so that the state does not flap.
    pub fn block(&self, now: Time) -> Option<&'a Event> {
        // Karpenter reports these two for consolidation also where a grace period lets drift go ahead.
        let is_lifted = |block| self.claim.has_grace_period && matches!(block, Block::ProtectedPod | Block::PodBudget);
        let events = self.events.iter().copied().filter(|event| event.expires() > now && !is_lifted(event.block));
        let events = events.filter(|event| (event.block == Block::Volumes) == self.claim.awaits_volumes);
        events.max_by_key(|event| (event.block != Block::Other, event.at, event.block, &*event.words))
    }

    pub fn target(&self, queue: &Queue, is_overdue: bool, now: Time) -> Target {
        let Self { claim, node, .. } = *self;
        let outdated = self.cause.is_some();
        let target = |state, reason| {
            let why = claim.drift.as_ref().and_then(|drift| drift.reason.as_ref());
            Target::new(&claim.name, state, reason).current(!outdated).saying(why)
        };
        let not_before = |time: Option<Time>| self.outdated_since.and_then(|since| time.max(Some(since)));

        if self.is_leaving() && outdated {
            let picked = claim.disrupted_at.or(claim.deleted_at);
            let is = |reason| target(State::Updating, reason).since(picked.and(not_before(picked)));
            return match node {
                _ if claim.awaits_volumes => is(Reason::AwaitingVolumeDetachment)
                    .held_up_by(self.block(now).and_then(|event| event.words.names.as_ref())),
                Some(node) if claim.deleting && !claim.drained => {
                    is(Reason::Draining).draining(&node.name(), DrainStage::KarpenterEvicting)
                }
                _ => is(if claim.deleting { Reason::Draining } else { Reason::Replacing }),
            };
        }
        if self.is_leaving() && claim.initialized {
            return Target::updated(&claim.name);
        }
        if let Some(failure) = &claim.failure {
            let reason = if failure.launching { Reason::LaunchFailed } else { Reason::RegistrationFailed };
            return target(State::Failed, reason).since(failure.since).saying(failure.message.as_ref());
        }
        if !outdated && !claim.has_conditions && !self.comparable {
            return target(State::Waiting, Reason::UnknownRevision);
        }
        if is_overdue {
            return target(State::Updating, Reason::NeverReady).since(claim.created).replacement(true);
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
            Some(node) => {
                let released = self.events.iter().filter(|it| it.block == Block::ProtectedPod).map(|it| it.expires());
                let released = released.filter(|at| *at <= now).max();
                let since = not_before(queue.changed.max(claim.initialized_at).max(node.ready_changed).max(released));
                // Nothing records when the Node's annotation was taken off.
                let queued = target(queue.state, queue.reason).since(since.filter(|_| !claim.began_protected));
                self.explain(queued, node, now)
            }
        }
    }

    /// Adds why Karpenter passes over a node that is in its queue.
    fn explain(&self, mut queued: Target, node: &Node, now: Time) -> Target {
        if queued.state == State::Paused {
            return queued;
        }
        if let Some(event) = self.block(now) {
            let is_next = queued.reason == Reason::Queued;
            let instead = |state, reason| {
                Target::new(&queued.name, state, reason).since(queued.since).held_up_by(event.words.names.as_ref())
            };
            let message = event.words.message.as_ref().or(queued.message.as_ref()).cloned();
            queued = match event.block {
                Block::ProtectedPod => instead(State::Paused, Reason::PodDoNotDisrupt),
                Block::PodBudget if is_next => instead(State::Waiting, Reason::EvictionBlocked),
                Block::Unschedulable if is_next => instead(State::Waiting, Reason::PodsUnschedulable),
                _ => queued,
            }
            .saying(message.as_ref());
        }
        if self.claim.has_grace_period { queued } else { queued.draining(&node.name(), DrainStage::KarpenterCandidate) }
    }
}
