//! The state of one Machine.

use super::{cluster::Upgrade, history::Edit, machine::Machine, pool::Pool};
use crate::model::{IdMap, State, Target, Time};

crate::reasons! {
    Reason:
    Replacing "being replaced"
    DrainBlocked "cannot drain"
    AwaitingHook "waiting for a hook"
    AwaitingVolumeDetachment "waiting for volumes to detach"
    InPlaceUpdate "being updated in place"
    Queued "queued"
    AwaitingController "waiting for the controller"
    AwaitingUpgrade "waiting for the rest of the cluster to be upgraded"
    UpgradeDeferred "held back from the cluster's upgrade"
    PoolPaused "held by the pool's pause"
    ClusterPaused "held by the cluster's pause"
    OnDelete "waiting to be deleted under OnDelete"
    Provisioning "without a node"
    Deleting "being deleted"
    MachineNotReady "not ready"
    VerdictMissing "without an UpToDate condition"
}

crate::reasons! {
    PoolFault:
    PreflightCheckFailed "a preflight check fails"
    TopologyFailed "the cluster's topology cannot be reconciled"
    UpgradePending "the cluster's version has not been passed on to it"
    StillRollingOut "it reports a rollout, although no Machine looks outdated"
    MachineStuck "a Machine is in the way"
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Current,
    Outdated,
    /// It is called up to date, or nothing yet, by a controller that may not have seen the edit.
    Doubtful,
    Missing,
}

/// What a pool's Machines are judged against at one moment.
pub struct Desired<'a> {
    pub pool: &'a Pool,
    /// Why outdated Machines are left alone.
    pub hold: Option<Reason>,
    /// The time of a forced rollout, once it has passed.
    pub forced: Option<Time>,
    pub edit: Option<Edit>,
    /// Whether each of its MachineSets has its template. Empty where they cannot say.
    pub sets: IdMap<bool>,
    /// The cluster's version, while the pool or one of its nodes lacks it.
    pub upgrade: Option<&'a Upgrade>,
}

impl Desired<'_> {
    /// `UpToDate` trails an edit, so what the Machine's own fields show comes first.
    fn verdict(&self, machine: &Machine) -> Verdict {
        let wanted = self.pool.template.version;
        let has_other_version = machine.version.zip(wanted).is_some_and(|(has, wanted)| has != wanted);
        let is_doubtful = self.edit.is_some_and(|edit| {
            let set_tells = edit.from.is_none() && !self.pool.lags() && self.set_is_current(machine).is_some();
            let version_tells = machine.version.is_some() && edit.from.is_some_and(|from| from.version != wanted);
            let judged_since = edit.made.is_some() && machine.created.max(machine.up_to_date.since) > edit.made;
            !version_tells && !set_tells && !judged_since
        });
        let is_brand_new = !machine.up_to_date.is_present && !machine.has_node;
        let set_is_current = self.set_is_current(machine);
        let is_behind = has_other_version || set_is_current == Some(false) || machine.is_upgrading_in_place();
        if machine.up_to_date.is_false
            || is_behind
            || self.is_too_old(machine)
            || self.awaited_upgrade(machine).is_some()
        {
            Verdict::Outdated
        } else if set_is_current.unwrap_or(machine.reconciled.is_true && !is_doubtful) && !machine.up_to_date.is_present
        {
            Verdict::Current
        } else if is_doubtful {
            Verdict::Doubtful
        } else if machine.up_to_date.is_true || is_brand_new {
            Verdict::Current
        } else {
            Verdict::Missing
        }
    }

    pub fn set_is_current(&self, machine: &Machine) -> Option<bool> {
        self.sets.get(&machine.set?).copied()
    }

    fn awaited_upgrade(&self, machine: &Machine) -> Option<&Upgrade> {
        self.upgrade.filter(|upgrade| self.pool.is_in_topology || lacks_kubelet(machine, upgrade))
    }

    pub fn is_too_old(&self, machine: &Machine) -> bool {
        machine.created.zip(self.forced).is_some_and(|(created, forced)| created < forced)
    }

    pub fn is_current(&self, machine: &Machine) -> bool {
        self.verdict(machine) == Verdict::Current
    }

    pub fn target(&self, machine: &Machine) -> Target {
        let verdict = self.verdict(machine);
        // Only the end of a Machine known to be outdated is progress. A doubt that clears is none.
        let target = self.state(machine, verdict);
        let deletion = machine.deletion.as_deref();
        let message = deletion.and_then(|it| it.message.as_ref()).or(machine.message.as_ref());
        let blocked_by = deletion.and_then(|it| it.blocked_by.clone()).or(target.blocked_by.clone());
        target
            .saying(message)
            .held_up_by(blocked_by.as_ref())
            .current(verdict == Verdict::Current)
            .replacement(verdict != Verdict::Outdated)
    }

    fn state(&self, machine: &Machine, verdict: Verdict) -> Target {
        let is = |state, reason, since| Target::new(&machine.name, state, reason).since(since);
        let Machine { up_to_date, ready, updating, .. } = machine;
        if machine.is_deleting && verdict == Verdict::Outdated {
            let reason = machine.deletion.as_ref().and_then(|deletion| deletion.reason).unwrap_or(Reason::Replacing);
            is(State::Updating, reason, machine.deleted.max(up_to_date.since))
        } else if updating.is_true {
            is(State::Updating, Reason::InPlaceUpdate, updating.since)
        } else if machine.is_upgrading_in_place() {
            is(State::Updating, Reason::InPlaceUpdate, machine.reconciled.since)
        } else if let Some(failure) = machine.failure {
            Target::new(&machine.name, State::Failed, failure.reason).since(failure.since)
        } else if machine.is_deleting {
            is(State::NotReady, Reason::Deleting, machine.deleted)
        } else if !ready.is_true {
            let reason = if machine.has_node { Reason::MachineNotReady } else { Reason::Provisioning };
            is(State::NotReady, reason, if ready.is_present { ready.since } else { machine.created })
        } else if verdict == Verdict::Current {
            Target::updated(&machine.name)
        } else if verdict == Verdict::Missing {
            is(State::NotReady, Reason::VerdictMissing, up_to_date.since)
        } else if machine.node_is_behind {
            is(State::Updating, Reason::InPlaceUpdate, self.queued_since(machine))
        } else if let Some(hold) = self.hold {
            is(State::Paused, hold, self.queued_since(machine))
        } else if let Some(upgrade) = self.awaited_upgrade(machine).filter(|_| !up_to_date.is_false) {
            let (state, reason, hook) = upgrade.delay(self.pool.topology_name);
            is(state, reason, upgrade.version.changed).held_up_by(hook)
        } else {
            let reason =
                if up_to_date.is_false || self.pool.is_old_style { Reason::Queued } else { Reason::AwaitingController };
            is(State::Waiting, reason, self.queued_since(machine))
        }
    }

    /// The latest event that can have put a ready Machine in the queue, or on hold.
    fn queued_since(&self, machine: &Machine) -> Option<Time> {
        let pool = self.pool;
        let outdated_since = if machine.up_to_date.is_false {
            machine.up_to_date.since
        } else if pool.lags() {
            pool.writes.unanswered_edit()
        } else {
            None
        };
        outdated_since.and(outdated_since.max(machine.ready.since).max(pool.paused.since).max(pool.writes.spec))
    }
}

/// Rancher's versions, such as `v1.31.4+rke2r1`, are spelt as its kubelets spell them.
pub fn lacks_kubelet(machine: &Machine, upgrade: &Upgrade) -> bool {
    machine.reconciled.is_present && machine.kubelet_version.is_some_and(|version| version != upgrade.version.value)
}
