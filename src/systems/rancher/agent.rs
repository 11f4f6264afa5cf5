//! ClusterAgent: which clusters of a workspace have been given the agent image that Rancher wants.

use serde::Deserialize;

use super::{
    CLUSTER_AGENT, Rancher, SETTINGS, dated_by_targets,
    downstream::{Downstream, Health},
};
use crate::{
    model::{Header, Id, IdSet, Name, Resource, Rollout, State, Target, digest},
    store::{Reach, Reader, Unreadable},
    wire::{Meta, Raw, Text, Undecodable},
};

pub const REASONS: &[&str] =
    &["Deploying", "AgentDeploymentFailed", "ProvisioningFailed", "Disconnected", "Unhealthy", "NotRegistered"];

pub const IMAGE_SETTING: &str = "agent-image";
const NO_WORKSPACE: &str = "no-workspace";

pub fn rollout_name(workspace: &str) -> Name {
    Name::new(CLUSTER_AGENT.name, "", if workspace.is_empty() { NO_WORKSPACE } else { workspace })
}

pub fn rollouts(rancher: &Rancher) -> IdSet {
    let of_clusters = rancher.downstreams.iter().flatten().filter_map(|cluster| cluster.agent_rollout.as_ref());
    of_clusters.map(Name::id).chain([rollout_name("").id()]).collect()
}

pub fn evaluate(rancher: &Rancher, id: Id) -> Option<Rollout> {
    let clusters = || rancher.downstreams.iter();
    let is_member = |cluster: &&Downstream| cluster.agent_rollout.as_ref().is_some_and(|name| name.id() == id);
    let members: Vec<_> = clusters().flatten().filter(is_member).collect();
    let name = match members.first() {
        Some(member) => member.agent_rollout.clone()?,
        // Unreadable clusters get a rollout of their own only when no other would show them.
        None => Some(rollout_name("")).filter(|name| {
            name.id() == id
                && clusters().any(|cluster| cluster.is_err())
                && clusters().flatten().all(|cluster| cluster.agent_rollout.is_none())
        })?,
    };
    let setting = rancher.settings.get(Id::of(SETTINGS.kind, "", IMAGE_SETTING));
    let image = setting.and_then(Result::ok).filter(|image| !image.is_empty());
    let readable = members.iter().map(|cluster| target(cluster, image).saying(cluster.display_name.as_ref()));
    // The workspace is in the spec, so one that cannot be read may belong to any.
    let unreadable = clusters().filter_map(Result::err).map(|Unreadable(name)| Target::unreadable(name));
    let rollout = dated_by_targets(&CLUSTER_AGENT, &Header::named(name), readable.chain(unreadable).collect());
    Some(Rollout { revision: digest(image), ..rollout })
}

fn target(cluster: &Downstream, setting: Option<&Text>) -> Target {
    let name = &cluster.name;
    if let Some(failed) = cluster.failed(name) {
        return failed;
    }
    let Some(desired) = cluster.pinned_image.as_ref().or(setting) else { return Target::unreadable(name) };
    // Rancher puts a private registry in front.
    let registry = cluster.applied_image.strip_suffix(&**desired);
    let current = registry.is_some_and(|registry| registry.is_empty() || registry.ends_with('/'));
    // Nothing dates a change of the setting.
    let deploying = || Target::new(name, State::Updating, "Deploying");
    match cluster.health {
        Health::Healthy if current => Target::updated(name).since(cluster.changed),
        Health::Healthy => deploying(),
        Health::Unhealthy if cluster.reconciling && cluster.has_joined && !current => deploying(),
        _ if cluster.has_joined => cluster.not_ready(name).current(current),
        _ => Target::new(name, State::NotReady, "NotRegistered").since(cluster.created),
    }
}

#[derive(Deserialize)]
struct Setting {
    metadata: Meta,
    #[serde(default)]
    value: Text,
    #[serde(default)]
    default: Text,
}

#[derive(Default)]
pub struct SettingReader;

impl Reader for SettingReader {
    type Facts = Text;
    const REACH: Reach = Reach::All;

    fn resource(&self) -> &'static Resource {
        &SETTINGS
    }

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Text), Undecodable> {
        let Setting { metadata, value, default } = raw.decode()?;
        Ok((metadata, if value.is_empty() { default } else { value }))
    }

    fn keeps(&self, meta: &Meta) -> bool {
        meta.name == IMAGE_SETTING
    }
}
