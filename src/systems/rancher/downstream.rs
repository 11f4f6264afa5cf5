//! A cluster as Rancher knows it: `clusters.management.cattle.io`.
//!
//! The object can hold a token and a kubeconfig, and `AgentDeployed` can quote the agent's manifest.
//! No field that could hold one is kept.
//! <https://github.com/rancher/rancher/blob/59bd052/pkg/controllers/management/clusterdeploy/clusterdeploy.go>

use serde::Deserialize;

use super::{CLUSTER_AGENT, CLUSTER_IMPORT, MANAGEMENT_CLUSTERS};
use crate::{
    model::{Id, Message, Name, State, Target, Time},
    store::Reader,
    systems::capi_cluster::CAPI_CLUSTERS,
    wire::{Condition, Conditions, Meta, Object, Raw, Text, Undecodable},
};

pub const OWNED_LABEL: &str = "cluster-api.cattle.io/owned";
pub const OWNER_LABEL: &str = "cluster-api.cattle.io/capi-cluster-owner";
pub const OWNER_NAMESPACE_LABEL: &str = "cluster-api.cattle.io/capi-cluster-owner-ns";

crate::reasons! {
    Reason:
    AgentDeploymentFailed "failed to deploy the agent"
    ProvisioningFailed "failed to be provisioned"
    Disconnected "disconnected"
    Unhealthy "unhealthy"
}

pub fn workspace_rollout(workspace: &str) -> Name {
    Name::new(CLUSTER_AGENT.name, "", if workspace.is_empty() { "no-workspace" } else { workspace })
}

/// The key of the clusters that cannot be decoded.
pub fn unreadable_clusters() -> Id {
    Id::of(MANAGEMENT_CLUSTERS.kind, "", "")
}

#[derive(PartialEq)]
pub struct Downstream {
    pub name: Name,
    /// Its name is generated, so this is how people know it.
    pub display_name: Option<Message>,
    /// The rollout of its workspace. Rancher's own cluster has no agent, and so none.
    pub agent_rollout: Option<Name>,
    /// The rollout that imports it, which may not exist without it.
    import_rollout: Option<Id>,
    pub created: Option<Time>,
    pub health: Health,
    /// An agent has been deployed to it at some time.
    pub has_joined: bool,
    /// The provisioner is at work on it, and has taken over `Ready`.
    pub reconciling: bool,
    pub failure: Option<Reason>,
    /// The image that it is to run in place of Rancher's setting.
    pub pinned_image: Option<Text>,
    /// A person has pinned it.
    pub has_override: bool,
    pub applied_image: Text,
    /// Why it is not healthy.
    pub message: Option<Message>,
    /// The latest change to any of the conditions behind these.
    pub changed: Option<Time>,
    health_changed: Option<Time>,
}

/// Ordered best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Health {
    Healthy,
    Unhealthy,
    Disconnected,
}

impl Downstream {
    /// Rancher also tries to deploy to a cluster that is offline, and that failure is no news.
    pub fn failed(&self, name: &Name) -> Option<Target> {
        let offline = self.has_joined && self.health == Health::Disconnected;
        self.failure.filter(|_| !offline).map(|reason| Target::new(name, State::Failed, reason).since(self.changed))
    }

    /// For a cluster that has joined.
    pub fn not_ready(&self, name: &Name) -> Target {
        let reason = if self.health == Health::Disconnected { Reason::Disconnected } else { Reason::Unhealthy };
        Target::new(name, State::NotReady, reason).since(self.health_changed)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    display_name: Text,
    internal: Option<bool>,
    fleet_workspace_name: Text,
    agent_image_override: Text,
    desired_agent_image: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    conditions: Conditions,
    agent_image: Text,
    ready_reconciling: Option<bool>,
}

pub struct DownstreamReader;

impl Reader for DownstreamReader {
    type Facts = Downstream;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Downstream), Undecodable> {
        let Object::<Spec, Status> { metadata, spec, status } = raw.decode()?;
        let [ready, connected, agent_deployed, provisioned] =
            ["Ready", "Connected", "AgentDeployed", "Provisioned"].map(|name| status.conditions.find(name));
        let is_false = |condition: Option<&Condition>| condition.is_some_and(Condition::is_false);
        let since = |condition: Option<&Condition>| condition.and_then(Condition::since);
        let health = match ready {
            _ if is_false(connected) => Health::Disconnected,
            Some(ready) if ready.is_true() => Health::Healthy,
            Some(ready) if ready.reason == "Disconnected" => Health::Disconnected,
            _ => Health::Unhealthy,
        };
        let failure = if is_false(agent_deployed) {
            Some(Reason::AgentDeploymentFailed)
        } else {
            is_false(provisioned).then_some(Reason::ProvisioningFailed)
        };
        let has_override = !spec.agent_image_override.is_empty();
        let faults = [provisioned, ready, connected].into_iter().flatten().filter(|condition| !condition.is_true());
        let image = [spec.agent_image_override, spec.desired_agent_image].into_iter().find(|image| !image.is_empty());
        let downstream = Downstream {
            name: metadata.name(MANAGEMENT_CLUSTERS.kind),
            display_name: Message::own(&spec.display_name),
            agent_rollout: (spec.internal != Some(true)).then(|| workspace_rollout(&spec.fleet_workspace_name)),
            import_rollout: metadata.labels.get(OWNER_NAMESPACE_LABEL).map(|it| Id::of(CLUSTER_IMPORT.name, "", it)),
            created: metadata.created(),
            health,
            has_joined: agent_deployed.is_some_and(Condition::is_true) || !status.agent_image.is_empty(),
            reconciling: status.ready_reconciling == Some(true),
            failure,
            pinned_image: image.filter(|image| *image != "fixed"),
            has_override,
            message: Message::joined(&Vec::from_iter(faults.filter_map(Condition::message))),
            applied_image: status.agent_image,
            changed: [ready, connected, agent_deployed, provisioned].into_iter().filter_map(since).max(),
            health_changed: since(ready).max(since(connected)),
        };
        Ok((metadata, downstream))
    }

    fn keeps(&self, meta: &Meta, _: Option<&Self::Facts>) -> bool {
        !meta.is_deleting()
    }

    /// Any cluster can bring about or end the rollout of those that have no workspace.
    fn keys(&self, cluster: Option<&Downstream>) -> Vec<Id> {
        let own = cluster.map_or(Some(unreadable_clusters()), |cluster| cluster.agent_rollout.as_ref().map(Name::id));
        own.into_iter()
            .chain(cluster.and_then(|cluster| cluster.import_rollout))
            .chain([workspace_rollout("").id()])
            .collect()
    }

    /// The Cluster API cluster that Turtles made it for.
    fn parent(&self, meta: &Meta, _: Option<&Downstream>) -> Option<Id> {
        let (namespace, name) = meta.labels.get(OWNER_NAMESPACE_LABEL).zip(meta.labels.get(OWNER_LABEL))?;
        meta.labels.has(OWNED_LABEL).then(|| Id::of(CAPI_CLUSTERS.kind, namespace, name))
    }
}
