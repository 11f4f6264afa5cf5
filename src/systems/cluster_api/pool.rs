//! The facts of a MachineDeployment or a KubeadmControlPlane.

use std::time::Duration;

use super::{counters::Counters, spec::Template, status::Flag};
use crate::{
    model::{Fault, Header, Name, Time},
    wire::Writes,
};

/// How long a change may take to pass from the pool through its MachineSets to the Machines, and back.
pub const PROPAGATION: Duration = Duration::from_secs(60);

#[derive(PartialEq)]
pub struct Pool {
    pub header: Header,
    pub observed_generation: i64,
    pub cluster: Option<Name>,
    /// A ClusterClass manages it.
    pub is_in_topology: bool,
    /// A hash of a MachineDeployment's name there.
    pub topology_name: Option<u64>,
    pub template: Template,
    pub forced_after: Option<Time>,
    pub desired: Option<u32>,
    pub max_concurrent: Option<u64>,
    /// By its annotation, its `spec.paused` or its condition.
    pub is_paused: bool,
    pub replaces_on_delete: bool,
    pub is_old_style: bool,
    /// `None` until they have been computed.
    pub counters: Option<Counters>,
    pub paused: Flag,
    pub rolling_out: Flag,
    pub says_why_it_rolls: bool,
    pub remediating: Flag,
    pub obstacle: Option<Fault>,
    /// Since when a Machine has been unready or missing.
    pub short_since: Option<Time>,
    pub writes: Writes,
}

impl Pool {
    pub fn lags(&self) -> bool {
        self.header.generation.is_some_and(|latest| latest != self.observed_generation)
    }

    /// By its own word. The new style's counter is the worse witness, as it leaves out brand-new Machines.
    pub fn is_rolling(&self) -> bool {
        if self.rolling_out.is_present {
            self.rolling_out.is_true
        } else {
            self.counters.is_some_and(|counters| counters.outdated() > 0)
        }
    }

    /// A MachineDeployment's counters trail its conditions, and can still hold an old Machine that has gone.
    pub fn has_ready(&self, count: u32) -> bool {
        self.counters.map_or(0, |counters| counters.ready.saturating_sub(counters.outdated())) >= count
    }

    /// Whether something began no later than the last old Machine went, or the pool was created.
    /// After a later edit it may as well belong to a scale-up.
    pub fn belongs_to_last_rollout(&self, time: Time) -> bool {
        Some(time) < self.last_rollout_is_over_at() && self.writes.spec <= self.rolling_out.since
    }

    /// When the last replacement must have been created.
    pub fn last_rollout_is_over_at(&self) -> Option<Time> {
        self.rolling_out.since.map(|ended| ended.plus(PROPAGATION + Duration::from_secs(1)))
    }
}
