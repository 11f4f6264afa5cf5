//! A pool's Cluster, and the Kubernetes version that its topology or Rancher's RKEControlPlane asks for.
//! <https://github.com/kubernetes-sigs/cluster-api/blob/ae7ff047db49/core/reconcilers/topology/cluster/status.go>

use serde::{Deserialize, de::IgnoredAny};

use super::{
    spec::version_digest,
    target::{PoolFault, Reason},
};
use crate::{
    model::{Fault, Message, State, Time, digest},
    store::{Reader, Tracked},
    systems::{
        capi_cluster,
        mentions::{is_identifier, named, words},
    },
    wire::{Condition, List, Meta, Object, Raw, StringMap, Text, Undecodable, or_default},
};

#[derive(PartialEq)]
pub struct Cluster {
    pub is_paused: bool,
    pub upgrade: Option<Upgrade>,
    /// The topology controller cannot pass changes on to the pools.
    pub failure: Option<(Fault, Option<Time>)>,
}

/// The version that a whole cluster should run. Its pools are given it one after another.
#[derive(PartialEq)]
pub struct Upgrade {
    pub version: Tracked<u64>,
    /// Hashes of the topology's names for the MachineDeployments that must wait.
    deferred: Vec<u64>,
    hook: Option<Hook>,
    pub message: Option<Message>,
}

#[derive(PartialEq)]
struct Hook {
    name: Option<Message>,
    /// Someone has annotated the Cluster to hold the upgrade back.
    is_annotation: bool,
}

impl Upgrade {
    /// Why the pool with this name in the topology has not been given the version.
    pub fn delay(&self, topology_name: Option<u64>) -> (State, Reason, Option<&Message>) {
        match &self.hook {
            _ if topology_name.is_some_and(|name| self.deferred.contains(&name)) => {
                (State::Paused, Reason::UpgradeDeferred, None)
            }
            Some(hook) if hook.is_annotation => (State::Paused, Reason::UpgradeDeferred, hook.name.as_ref()),
            Some(hook) => (State::Waiting, Reason::AwaitingHook, hook.name.as_ref()),
            None => (State::Waiting, Reason::AwaitingUpgrade, None),
        }
    }

    fn inherit(&mut self, previous: Option<&Self>, now: Time) {
        match previous {
            Some(previous) => self.version.inherit(&previous.version, now),
            None => self.version.changed = Some(now),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    paused: Option<bool>,
    #[serde(deserialize_with = "or_default")]
    topology: Topology,
    /// Of an RKEControlPlane.
    kubernetes_version: Text,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Topology {
    version: Text,
    #[serde(deserialize_with = "or_default")]
    workers: Workers,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Workers {
    machine_deployments: List<Worker>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Worker {
    name: Text,
    #[serde(deserialize_with = "or_default")]
    metadata: WorkerMeta,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WorkerMeta {
    annotations: StringMap,
}

impl Workers {
    /// `hold-upgrade-sequence` also holds every later entry.
    fn deferred(&self) -> Vec<u64> {
        let mut is_held = false;
        let deferred = self.machine_deployments.iter().filter(|worker| {
            is_held |= worker.metadata.annotations.has("topology.cluster.x-k8s.io/hold-upgrade-sequence");
            is_held || worker.metadata.annotations.has("topology.cluster.x-k8s.io/defer-upgrade")
        });
        deferred.map(|worker| digest(&*worker.name)).collect()
    }
}

fn hook(reconciled: &Condition) -> Option<Hook> {
    let text = reconciled.raw_message();
    let is_hook = |word: &&str| is_identifier(word) && (word.starts_with("Before") || word.starts_with("After"));
    let name = named("hook", words(text).filter(is_hook).take(1));
    (reconciled.reason == "LifecycleHookBlocking" || (name.is_some() && text.contains("block")))
        .then(|| Hook { name, is_annotation: text.contains("before-upgrade.hook.cluster.cluster.x-k8s.io") })
}

pub struct ClusterReader;

impl Reader for ClusterReader {
    type Facts = Cluster;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Cluster), Undecodable> {
        let Object::<Spec, capi_cluster::Status> { metadata, spec, status } = raw.decode()?;
        let unreconciled = status.conditions.find("TopologyReconciled").filter(|condition| condition.is_false());
        let since = unreconciled.and_then(Condition::since);
        let upgrade = version_digest(&spec.topology.version).map(|version| Upgrade {
            version: Tracked { value: version, changed: since.max(metadata.spec_written()) },
            deferred: spec.topology.workers.deferred(),
            hook: unreconciled.and_then(hook),
            message: unreconciled.and_then(Condition::message),
        });
        let failed = unreconciled.filter(|it| matches!(&*it.reason, "ReconcileFailed" | "TopologyReconcileFailed"));
        let failure = failed.map(|failed| (Fault::new(PoolFault::TopologyFailed, failed.message()), since));
        Ok((metadata, Cluster { is_paused: spec.paused == Some(true), upgrade, failure }))
    }

    fn inherit(&self, cluster: &mut Cluster, previous: &Cluster, now: Time) {
        cluster.upgrade.iter_mut().for_each(|upgrade| upgrade.inherit(previous.upgrade.as_ref(), now));
    }
}

/// It has the name of its Cluster. Rancher upgrades the nodes in place, and never edits their pools.
pub struct RkeReader;

impl Reader for RkeReader {
    type Facts = Option<Upgrade>;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Option<Upgrade>), Undecodable> {
        let Object::<Spec, IgnoredAny> { metadata, spec, .. } = raw.decode()?;
        let upgrade = version_digest(&spec.kubernetes_version).map(|version| Upgrade {
            version: Tracked { value: version, changed: metadata.spec_written() },
            deferred: Vec::new(),
            hook: None,
            message: None,
        });
        Ok((metadata, upgrade))
    }

    fn inherit(&self, upgrade: &mut Option<Upgrade>, previous: &Option<Upgrade>, now: Time) {
        upgrade.iter_mut().for_each(|upgrade| upgrade.inherit(previous.as_ref(), now));
    }
}
