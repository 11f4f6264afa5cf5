//! OpenShift: a ClusterVersion with its ClusterOperators, and each MachineConfigPool by its own counters.
//!
//! An update is called complete while the workers are still rolling, so the pools are rollouts of
//! their own. `docs/systems/openshift.md` describes the result.

mod demo;
mod operator;
mod pool;
mod update;
mod version;

use std::time::Duration;

use self::{operator::OperatorReader, pool::PoolReader, version::VersionReader};
use super::{System, demo::DemoFleet};
use crate::{
    model::{Id, Input, Kind, Need, Pace, Resource, Rollout, Time},
    store::{Sink, Table, Unreadable},
};

const fn resource(group: &'static str, kind: &'static str, plural: &'static str) -> Resource {
    Resource { group, kind, plural, versions: &["v1"], namespaced: false }
}

pub static CLUSTER_VERSIONS: Resource = resource("config.openshift.io", "ClusterVersion", "clusterversions");
pub static CLUSTER_OPERATORS: Resource = resource("config.openshift.io", "ClusterOperator", "clusteroperators");
pub static POOLS: Resource = resource("machineconfiguration.openshift.io", "MachineConfigPool", "machineconfigpools");

static CLUSTER_VERSION: Kind = Kind {
    system: "openshift",
    name: CLUSTER_VERSIONS.kind,
    plural: CLUSTER_VERSIONS.plural,
    group: CLUSTER_VERSIONS.group,
    namespaced: false,
    pace: Pace { deadline: Duration::from_hours(1), ..Pace::SOFTWARE },
    inputs: &[Input::new(&CLUSTER_VERSIONS, Need::Anchor), Input::new(&CLUSTER_OPERATORS, Need::Required)],
    target_noun: "operator",
    reasons: &[operator::Reason::TEXTS, version::Error::TEXTS],
};

static POOL: Kind = Kind {
    name: POOLS.kind,
    plural: POOLS.plural,
    group: POOLS.group,
    pace: Pace::MACHINES,
    inputs: &[Input::new(&POOLS, Need::Anchor)],
    target_noun: "node",
    reasons: &[pool::Error::TEXTS],
    ..CLUSTER_VERSION
};

pub fn systems() -> Vec<Box<dyn System>> {
    vec![Box::new(OpenShift::default())]
}

#[derive(Default)]
struct OpenShift {
    versions: Table<VersionReader>,
    operators: Table<OperatorReader>,
    pools: Table<PoolReader>,
}

impl System for OpenShift {
    fn kinds(&self) -> Vec<&'static Kind> {
        vec![&CLUSTER_VERSION, &POOL]
    }

    fn tables(&mut self) -> Vec<&mut dyn Sink> {
        vec![&mut self.versions, &mut self.operators, &mut self.pools]
    }

    fn rollouts(&self) -> Vec<Id> {
        self.versions.ids().chain(self.pools.ids()).collect()
    }

    fn evaluate(&self, id: Id, now: Time) -> Option<Rollout> {
        let (kind, rollout) = match self.versions.get(id) {
            Some(version) => (&CLUSTER_VERSION, version.map(|version| update::evaluate(version, &self.operators, now))),
            None => (&POOL, self.pools.get(id)?.cloned()),
        };
        Some(rollout.unwrap_or_else(|Unreadable(name)| Rollout::unreadable(kind, name)))
    }

    fn demo(&self, fleet: &mut DemoFleet) {
        demo::play(fleet);
    }
}
