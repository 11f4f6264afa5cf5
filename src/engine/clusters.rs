//! What one rollout means for each managed cluster.

use std::collections::BTreeMap;

use super::history::History;
use crate::model::{Counts, Name, Phase, Rollout, State, Target};

/// Only the clusters that are behind or unready, so that a settled fleet costs nothing here.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ClusterStandings {
    /// How many targets each has in each state but `updated`.
    pub unfinished: Box<[(Name, State, u64)]>,
    /// Those that the rollout's failures, unready targets or stall come down to, sorted.
    pub blocking: Box<[Name]>,
}

impl ClusterStandings {
    /// `counts` are those that are reported, which differ from the rollout's own while it cannot be read.
    pub(super) fn count(rollout: &Rollout, counts: Option<Counts>, is_blind: bool) -> Self {
        let mut unfinished = BTreeMap::new();
        if let Some((home, counts)) = rollout.cluster.as_ref().zip(counts) {
            let states = State::ALL.into_iter().filter(|state| *state != State::Updated && counts[*state] > 0);
            unfinished.extend(states.map(|state| ((home.as_cluster(), state), counts[state])));
        } else {
            for target in rollout.named_targets().iter().filter(|target| is_blind || target.state != State::Updated) {
                let state = if is_blind { State::Unknown } else { target.state };
                target
                    .own_cluster(rollout.kind)
                    .into_iter()
                    .for_each(|it| *unfinished.entry((it, state)).or_default() += 1);
            }
        }
        let unfinished = unfinished.into_iter().map(|((cluster, state), count)| (cluster, state, count)).collect();
        Self { unfinished, blocking: Box::default() }
    }

    /// Names no cluster where the fault is the rollout's own, so that silencing a cluster cannot hide it.
    #[must_use]
    pub(super) fn with_blockers(self, rollout: &Rollout, history: &History, phase: Phase, is_lagging: bool) -> Self {
        let is_stalled = phase == Phase::Stalled;
        if rollout.error.is_some() || (is_stalled && (is_lagging || rollout.missing > 0 && rollout.cluster.is_none())) {
            return self;
        }
        if let Some(home) = &rollout.cluster {
            let is_sick = self.unfinished.iter().any(|(_, state, _)| matches!(state, State::Failed | State::NotReady));
            return Self { blocking: (is_stalled || is_sick).then(|| home.as_cluster()).into_iter().collect(), ..self };
        }
        let targets = rollout.named_targets();
        let busy = || targets.iter().filter(|target| matches!(target.state, State::Failed | State::Updating));
        // Where others take up every slot, those that wait are no cause.
        let slots_are_taken = rollout.max_concurrent.is_some_and(|slots| slots > 0 && busy().count() as u64 >= slots);
        let blocks = |target: &&Target| match target.state {
            State::Failed | State::NotReady => true,
            State::Updating | State::Unknown => is_stalled || history.is_failing(target),
            State::Waiting => (is_stalled && !slots_are_taken) || history.is_failing(target),
            State::Paused | State::Updated => false,
        };
        // A target that waits for another is no cause, and one that is in no cluster makes the fault the rollout's own.
        let is_cause = |target: &&Target| {
            rollout.kind.targets_are_clusters || target.state != State::Waiting || target.blocked_by.is_none()
        };
        let causes = targets.iter().filter(blocks).filter(is_cause).map(|target| target.own_cluster(rollout.kind));
        let mut blocking = causes.collect::<Option<Vec<_>>>().unwrap_or_default();
        blocking.sort();
        blocking.dedup();
        Self { blocking: blocking.into(), ..self }
    }
}
