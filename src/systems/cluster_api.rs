//! Cluster API: a MachineDeployment or KubeadmControlPlane, joined with its Machines.
//!
//! Both kinds are called a *pool* here. `docs/systems/cluster-api.md` describes the result.

mod cluster;
mod counters;
mod dating;
mod deletion;
mod demo;
mod history;
mod kubelet;
mod machine;
mod machine_set;
mod pool;
mod pool_reader;
mod rollout;
mod spec;
mod status;
mod target;

use self::{
    cluster::{ClusterReader, RkeReader},
    machine::MachineReader,
    machine_set::MachineSetReader,
    pool_reader::PoolReader,
};
use super::{System, capi_cluster::CAPI_CLUSTERS, demo::DemoFleet};
use crate::{
    model::{Id, Input, Kind, Need, Pace, Reported, Resource, Rollout, Time},
    store::{Sink, Table, Unreadable},
    wire::Meta,
};

const fn resource(group: &'static str, kind: &'static str, plural: &'static str) -> Resource {
    Resource { group, kind, plural, versions: &["v1beta2", "v1beta1"], namespaced: true }
}

pub static DEPLOYMENTS: Resource = resource("cluster.x-k8s.io", "MachineDeployment", "machinedeployments");
pub static CONTROL_PLANES: Resource =
    resource("controlplane.cluster.x-k8s.io", "KubeadmControlPlane", "kubeadmcontrolplanes");
pub static MACHINES: Resource = resource("cluster.x-k8s.io", "Machine", "machines");
pub static MACHINE_SETS: Resource = resource("cluster.x-k8s.io", "MachineSet", "machinesets");
pub static RKE_CONTROL_PLANES: Resource =
    Resource { versions: &["v1"], ..resource("rke.cattle.io", "RKEControlPlane", "rkecontrolplanes") };

// In a dump the counters stand in for the Machines, and the `Paused` condition for the cluster.
static MACHINE_INPUT: Input = Input::new(&MACHINES, Need::IfPresent);
static CLUSTER_INPUT: Input = Input::new(&CAPI_CLUSTERS, Need::IfPresent);

static DEPLOYMENT: Kind = Kind {
    system: "cluster-api",
    name: DEPLOYMENTS.kind,
    plural: DEPLOYMENTS.plural,
    group: DEPLOYMENTS.group,
    namespaced: true,
    has_objects: true,
    has_versions: false,
    reported: Reported::Always,
    pace: Pace::MACHINES,
    inputs: &[
        Input::new(&DEPLOYMENTS, Need::Anchor),
        MACHINE_INPUT,
        CLUSTER_INPUT,
        Input::new(&MACHINE_SETS, Need::Optional),
        Input::new(&RKE_CONTROL_PLANES, Need::Optional),
    ],
    target_noun: "machine",
    targets_are_clusters: false,
    reasons: &[target::Reason::TEXTS, machine::FailureReason::TEXTS, target::PoolFault::TEXTS],
};

static CONTROL_PLANE: Kind = Kind {
    name: CONTROL_PLANES.kind,
    plural: CONTROL_PLANES.plural,
    group: CONTROL_PLANES.group,
    inputs: &[Input::new(&CONTROL_PLANES, Need::Anchor), MACHINE_INPUT, CLUSTER_INPUT],
    ..DEPLOYMENT
};

pub fn systems() -> Vec<Box<dyn System>> {
    vec![Box::new(ClusterApi {
        deployments: Table::new(&DEPLOYMENTS, PoolReader(&DEPLOYMENTS)),
        control_planes: Table::new(&CONTROL_PLANES, PoolReader(&CONTROL_PLANES)),
        machines: Table::new(&MACHINES, MachineReader),
        sets: Table::new(&MACHINE_SETS, MachineSetReader),
        clusters: Table::new(&CAPI_CLUSTERS, ClusterReader),
        rke_control_planes: Table::new(&RKE_CONTROL_PLANES, RkeReader),
    })]
}

struct ClusterApi {
    deployments: Table<PoolReader>,
    control_planes: Table<PoolReader>,
    machines: Table<MachineReader>,
    sets: Table<MachineSetReader>,
    clusters: Table<ClusterReader>,
    rke_control_planes: Table<RkeReader>,
}

impl System for ClusterApi {
    fn kinds(&self) -> Vec<&'static Kind> {
        vec![&DEPLOYMENT, &CONTROL_PLANE]
    }

    fn tables(&mut self) -> Vec<&mut dyn Sink> {
        vec![
            &mut self.deployments,
            &mut self.control_planes,
            &mut self.machines,
            &mut self.sets,
            &mut self.clusters,
            &mut self.rke_control_planes,
        ]
    }

    fn rollouts(&self) -> Vec<Id> {
        self.deployments.ids().chain(self.control_planes.ids()).collect()
    }

    fn evaluate(&self, id: Id, now: Time) -> Option<Rollout> {
        let (kind, pool) = match self.deployments.get(id) {
            Some(pool) => (&DEPLOYMENT, pool),
            None => (&CONTROL_PLANE, self.control_planes.get(id)?),
        };
        Some(match pool {
            Ok((pool, history)) => rollout::evaluate(self, kind, pool, *history, now),
            Err(Unreadable(name)) => Rollout::unreadable(kind, name),
        })
    }

    fn demo(&self, fleet: &mut DemoFleet) {
        demo::play(fleet);
    }
}

/// By a label that is never hashed, unlike its siblings: a MachineDeployment's name must be a valid label value.
fn deployment_of(meta: &Meta) -> Option<Id> {
    Some(Id::of(DEPLOYMENTS.kind, &meta.namespace, meta.labels.get("cluster.x-k8s.io/deployment-name")?))
}
