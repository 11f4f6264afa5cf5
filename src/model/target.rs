use super::{AsReason, CommonReason, Kind, Message, Name, State, Time};

/// One cluster, node or operator that should run a rollout's spec.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub name: Name,
    pub state: State,
    pub reason: &'static str,
    /// When it entered this state, where an object says so. It may err late, never early.
    pub since: Option<Time>,
    pub message: Option<Message>,
    /// The managed cluster that it is in, where that differs from one target of a rollout to the next.
    pub cluster: Option<Name>,
    /// The commit or version that it has.
    pub revision: Option<Message>,
    /// What is in its way, in our own words and the names of objects. Targets that share it are counted together.
    pub blocked_by: Option<Message>,
    /// The node whose pods have to go before it can move on.
    pub drain: Option<Drain>,
    /// The pods that cannot leave that node, the worst first. Only `--explain-drains` finds them.
    pub blocking_pods: Vec<Name>,
    /// Built from the current spec to replace another. Its arrival or loss is never progress.
    pub is_replacement: bool,
    has_current_spec: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Drain {
    /// Of the kind `Node`.
    pub node: Name,
    pub stage: DrainStage,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DrainStage {
    /// Karpenter has yet to pick the node, and tests budgets by rules of its own.
    KarpenterCandidate,
    /// Karpenter evicts in tiers, and never evicts a pod that has do-not-disrupt.
    KarpenterEvicting,
    /// As `kubectl drain` does.
    Evicting,
}

impl Target {
    pub fn new(name: &Name, state: State, reason: impl AsReason) -> Self {
        Self {
            name: name.clone(),
            state,
            reason: reason.as_str(),
            since: None,
            message: None,
            cluster: None,
            revision: None,
            blocked_by: None,
            drain: None,
            blocking_pods: Vec::new(),
            is_replacement: false,
            has_current_spec: false,
        }
    }

    pub fn updated(name: &Name) -> Self {
        Self::new(name, State::Updated, CommonReason::UpToDate)
    }

    pub fn unreadable(name: &Name) -> Self {
        Self::new(name, State::Unknown, CommonReason::Unreadable)
    }

    /// Whether it has the current spec. That matters only while it is paused or not ready.
    #[must_use]
    pub fn current(self, has_current_spec: bool) -> Self {
        Self { has_current_spec, ..self }
    }

    #[must_use]
    pub fn since(self, since: Option<Time>) -> Self {
        Self { since, ..self }
    }

    #[must_use]
    pub fn saying(self, message: Option<&Message>) -> Self {
        Self { message: message.cloned(), ..self }
    }

    #[must_use]
    pub fn in_cluster(self, cluster: Option<&Name>) -> Self {
        Self { cluster: cluster.cloned(), ..self }
    }

    #[must_use]
    pub fn at_revision(self, revision: Option<&Message>) -> Self {
        Self { revision: revision.cloned(), ..self }
    }

    /// The managed cluster that it is or is in, unless its whole rollout is in one.
    pub fn own_cluster(&self, kind: &Kind) -> Option<Name> {
        self.cluster.clone().or_else(|| kind.targets_are_clusters.then(|| self.name.as_cluster()))
    }

    /// Anyone may read this, so it must hold no text of upstream's.
    #[must_use]
    pub fn blocked_by(self, what: &str) -> Self {
        Self { blocked_by: Message::own(what), ..self }
    }

    /// Like [`Self::blocked_by`], for words that were put together when an object was read.
    #[must_use]
    pub fn held_up_by(self, what: Option<&Message>) -> Self {
        Self { blocked_by: what.cloned(), ..self }
    }

    #[must_use]
    pub fn draining(self, node: &Name, stage: DrainStage) -> Self {
        Self { drain: Some(Drain { node: node.clone(), stage }), ..self }
    }

    #[must_use]
    pub fn replacement(self, is_replacement: bool) -> Self {
        Self { is_replacement, ..self }
    }

    pub fn is_up_to_date(&self) -> bool {
        self.state.is_up_to_date(self.has_current_spec)
    }

    pub fn is_blocker(&self) -> bool {
        !self.is_up_to_date() || self.state == State::NotReady
    }

    /// Sorts the worst state first, and the longest-standing first within it.
    pub fn severity(&self) -> impl Ord + '_ {
        (self.state, self.since.unwrap_or(Time::MAX), &self.name)
    }
}
