//! Which pods a drain waits for, and why each cannot go.

use std::{fmt, time::Duration};

use super::{budget::Budget, pod::Pod};
use crate::model::{DrainStage, Name, Time};

/// Karpenter stops waiting for a pod this long after its grace period.
const KARPENTER_PATIENCE: Duration = Duration::from_mins(1);

/// The most lasting first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Block {
    DoNotDisrupt(Name),
    SeveralBudgets(Name, Name),
    BrokenBudget(Name),
    /// It allows nothing although no pod is missing, so waiting will not help.
    StrictBudget(Name),
    SpentBudget {
        budget: Name,
        healthy: i64,
        expected: i64,
    },
    UnobservedBudget(Name),
    Terminating(Name),
}

/// Karpenter drains in four tiers, and only the first that is left can be to blame. `kubectl drain` leaves the
/// pods of DaemonSets where they are.
/// <https://github.com/kubernetes-sigs/karpenter/blob/2266468104f36373ed002241afaee2d3bbc26078/pkg/controllers/node/termination/terminator/terminator.go>
pub fn next_to_leave<'a>(pods: impl Iterator<Item = &'a Pod>, stage: DrainStage, now: Time) -> Vec<&'a Pod> {
    let pods = pods.filter(|pod| !pod.has_finished);
    match stage {
        DrainStage::KarpenterCandidate => pods.filter(|pod| pod.deleted.is_none()).collect(),
        DrainStage::Evicting => pods.filter(|pod| !pod.is_static && !pod.is_daemon).collect(),
        DrainStage::KarpenterEvicting => {
            let is_given_up = |pod: &Pod| pod.deleted.is_some_and(|end| now.since(end) > KARPENTER_PATIENCE);
            let pods = Vec::from_iter(pods.filter(|pod| !is_left_by_karpenter(pod) && !is_given_up(pod)));
            let tier = |pod: &&Pod| (pod.is_critical, pod.is_daemon);
            let first = pods.iter().map(tier).min();
            pods.into_iter().filter(|pod| Some(tier(pod)) == first).collect()
        }
    }
}

fn is_left_by_karpenter(pod: &Pod) -> bool {
    pod.is_static || pod.tolerates_disruption
}

/// `budgets` are those of the pod's namespace.
pub fn block<'a>(pod: &Pod, budgets: impl Iterator<Item = &'a Budget>, stage: DrainStage, now: Time) -> Option<Block> {
    if pod.deleted.is_some() {
        return Some(Block::Terminating(pod.name.clone()));
    }
    if stage != DrainStage::Evicting && pod.do_not_disrupt_until > Some(now) {
        return Some(Block::DoNotDisrupt(pod.name.clone()));
    }
    let is_candidate = stage == DrainStage::KarpenterCandidate;
    let is_exempt = if is_candidate { is_left_by_karpenter(pod) } else { pod.is_pending };
    let mut covering = budgets.filter(|budget| !is_exempt && budget.covers(pod));
    let budget = covering.next()?;
    if let Some(second) = covering.next() {
        return Some(Block::SeveralBudgets(budget.name.clone(), second.name.clone()));
    }
    let may_go = if is_candidate { karpenter_allows(pod, budget) } else { eviction_allows(pod, budget) };
    (!may_go).then(|| Block::of_budget(budget))
}

/// <https://github.com/kubernetes-sigs/karpenter/blob/2266468104f36373ed002241afaee2d3bbc26078/pkg/utils/pdb/pdb.go>
fn karpenter_allows(pod: &Pod, budget: &Budget) -> bool {
    budget.allowed != 0 || (budget.lets_unready_pods_go && pod.is_ready == Some(false))
}

/// <https://github.com/kubernetes/kubernetes/blob/04791b4906602ffda5ccf9bc4c84d3329f1d7080/pkg/registry/core/pod/storage/eviction.go>
fn eviction_allows(pod: &Pod, budget: &Budget) -> bool {
    let can_spare_unready = budget.lets_unready_pods_go || (budget.healthy >= budget.needed && budget.needed > 0);
    (pod.is_ready != Some(true) && can_spare_unready) || (budget.is_observed && budget.allowed > 0)
}

impl Block {
    fn of_budget(budget: &Budget) -> Self {
        let (name, healthy, expected) = (budget.name.clone(), budget.healthy, budget.expected);
        match budget {
            Budget { is_broken: true, .. } => Self::BrokenBudget(name),
            Budget { is_observed: false, .. } => Self::UnobservedBudget(name),
            _ if healthy < expected => Self::SpentBudget { budget: name, healthy, expected },
            _ => Self::StrictBudget(name),
        }
    }
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = |name: &Name| format!("{}/{}", name.namespace(), name.name());
        match self {
            Self::DoNotDisrupt(pod) => write!(f, "pod {} has do-not-disrupt", path(pod)),
            Self::SeveralBudgets(one, other) => {
                write!(f, "PodDisruptionBudgets {} and {} cover the same pod", path(one), path(other))
            }
            Self::BrokenBudget(budget) => write!(f, "PodDisruptionBudget {} cannot be computed", path(budget)),
            Self::StrictBudget(budget) => write!(f, "PodDisruptionBudget {} allows 0", path(budget)),
            Self::SpentBudget { budget, healthy, expected } => {
                write!(f, "PodDisruptionBudget {} allows 0 with {healthy} of {expected} pods healthy", path(budget))
            }
            Self::UnobservedBudget(budget) => write!(f, "PodDisruptionBudget {} has no current status", path(budget)),
            Self::Terminating(pod) => write!(f, "pod {} is still terminating", path(pod)),
        }
    }
}
