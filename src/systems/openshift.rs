//! OpenShift: a ClusterVersion with its ClusterOperators, and each MachineConfigPool with its Nodes.
//!
//! An update is called complete while the workers are still rolling, so the pools are rollouts of
//! their own. `docs/systems/openshift.md` describes the result.

mod demo;
mod drain;
mod machine_config;
mod members;
mod node;
mod operator;
mod pool;
mod pool_rollout;
mod update;
mod version;

use std::{cell::OnceCell, time::Duration};

use self::{
    drain::DrainReader, machine_config::MachineConfigReader, members::Members, node::NodeReader,
    operator::OperatorReader, pool::PoolReader, version::VersionReader,
};
use super::{System, demo::DemoFleet, node::NODES};
use crate::{
    model::{Id, Input, Kind, Need, Pace, Query, Reported, Resource, Rollout, Time},
    store::{Sink, Table, Unreadable},
};

const fn resource(group: &'static str, kind: &'static str, plural: &'static str) -> Resource {
    Resource { group, kind, plural, versions: &["v1"], namespaced: false }
}

pub static CLUSTER_VERSIONS: Resource = resource("config.openshift.io", "ClusterVersion", "clusterversions");
pub static CLUSTER_OPERATORS: Resource = resource("config.openshift.io", "ClusterOperator", "clusteroperators");
pub static POOLS: Resource = resource("machineconfiguration.openshift.io", "MachineConfigPool", "machineconfigpools");
pub static MACHINE_CONFIGS: Resource = resource(POOLS.group, "MachineConfig", "machineconfigs");
pub static CONFIG_NODES: Resource = resource(POOLS.group, "MachineConfigNode", "machineconfignodes");

pub(super) static CLUSTER_VERSION: Kind = Kind {
    system: "openshift",
    name: CLUSTER_VERSIONS.kind,
    plural: CLUSTER_VERSIONS.plural,
    group: CLUSTER_VERSIONS.group,
    namespaced: false,
    has_objects: true,
    has_versions: true,
    reported: Reported::Always,
    pace: Pace { deadline: Duration::from_hours(1), ..Pace::SOFTWARE },
    inputs: &[Input::new(&CLUSTER_VERSIONS, Need::Anchor), Input::new(&CLUSTER_OPERATORS, Need::Required)],
    target_noun: "operator",
    targets_are_clusters: false,
    reasons: &[operator::Reason::TEXTS, version::Error::TEXTS],
};

pub(super) static POOL: Kind = Kind {
    name: POOLS.kind,
    plural: POOLS.plural,
    group: POOLS.group,
    has_objects: true,
    has_versions: false,
    reported: Reported::Always,
    pace: Pace::MACHINES,
    inputs: &[
        Input::new(&POOLS, Need::Anchor),
        Input::new(&NODES, Need::Optional),
        Input::new(&CONFIG_NODES, Need::Optional),
        Input::new(&CLUSTER_VERSIONS, Need::Optional),
        Input::new(&CLUSTER_OPERATORS, Need::Optional),
        Input {
            query: Query { metadata_only: true, ..Query::ALL },
            is_sensitive: true,
            ..Input::new(&MACHINE_CONFIGS, Need::Optional)
        },
    ],
    target_noun: "node",
    targets_are_clusters: false,
    reasons: &[node::Reason::TEXTS, pool::Error::TEXTS, pool::Obstacle::TEXTS],
    ..CLUSTER_VERSION
};

pub fn systems() -> Vec<Box<dyn System>> {
    vec![Box::new(OpenShift {
        versions: Table::new(&CLUSTER_VERSIONS, VersionReader),
        operators: Table::new(&CLUSTER_OPERATORS, OperatorReader),
        pools: Table::new(&POOLS, PoolReader),
        nodes: Table::new(&NODES, NodeReader),
        drains: Table::new(&CONFIG_NODES, DrainReader),
        machine_configs: Table::new(&MACHINE_CONFIGS, MachineConfigReader),
        members: OnceCell::new(),
    })]
}

struct OpenShift {
    versions: Table<VersionReader>,
    operators: Table<OperatorReader>,
    pools: Table<PoolReader>,
    nodes: Table<NodeReader>,
    drains: Table<DrainReader>,
    machine_configs: Table<MachineConfigReader>,
    members: OnceCell<Members>,
}

impl System for OpenShift {
    fn kinds(&self) -> Vec<&'static Kind> {
        vec![&CLUSTER_VERSION, &POOL]
    }

    fn tables(&mut self) -> Vec<&mut dyn Sink> {
        vec![
            &mut self.versions,
            &mut self.operators,
            &mut self.pools,
            &mut self.nodes,
            &mut self.drains,
            &mut self.machine_configs,
        ]
    }

    fn rollouts(&self) -> Vec<Id> {
        self.versions.ids().chain(self.pools.ids()).collect()
    }

    fn evaluate(&self, id: Id, now: Time) -> Option<Rollout> {
        let (kind, rollout) = match self.versions.get(id) {
            Some(version) => (&CLUSTER_VERSION, version.map(|version| update::evaluate(version, &self.operators, now))),
            None => (&POOL, self.pools.get(id)?.map(|pool| pool_rollout::evaluate(self, pool, now))),
        };
        Some(rollout.unwrap_or_else(|Unreadable(name)| Rollout::unreadable(kind, name)))
    }

    fn clear_cache(&mut self) {
        self.members.take();
    }

    fn demo(&self, fleet: &mut DemoFleet) {
        demo::play(fleet);
    }
}
