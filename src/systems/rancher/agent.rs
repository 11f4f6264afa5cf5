//! ClusterAgent: which clusters of a workspace have been given the agent image that Rancher wants.

use serde::Deserialize;

use super::{
    CLUSTER_AGENT, Rancher, SETTINGS,
    downstream::{Downstream, Health, unreadable_clusters, workspace_rollout},
};
use crate::{
    model::{Dates, Header, Id, Resource, Rollout, State, Target, Targets, digest},
    store::{Reader, Unreadable},
    wire::{Meta, Raw, Text, Undecodable},
};

crate::reasons!(Reason: Deploying NotRegistered);

pub const IMAGE_SETTING: &str = "agent-image";

pub fn evaluate(rancher: &Rancher, id: Id) -> Option<Rollout> {
    let is_member = |cluster: &&Downstream| cluster.agent_rollout.as_ref().is_some_and(|name| name.id() == id);
    let members: Vec<_> = rancher.downstreams.children(id).flatten().filter(is_member).collect();
    // The workspace is in the spec, so a cluster that cannot be read may belong to any.
    let unreadable = || rancher.downstreams.children(unreadable_clusters()).filter_map(Result::err);
    let name = match members.first() {
        Some(member) => member.agent_rollout.clone()?,
        // They get a rollout of their own only when no other would show them.
        None => Some(workspace_rollout("")).filter(|name| {
            name.id() == id
                && unreadable().next().is_some()
                && rancher.downstreams.iter().flatten().all(|cluster| cluster.agent_rollout.is_none())
        })?,
    };
    let setting = Id::of(SETTINGS.kind, "", IMAGE_SETTING);
    let image = rancher.settings.get(setting).and_then(Result::ok).filter(|image| !image.is_empty());
    let readable = members.iter().map(|cluster| target(cluster, image).saying(cluster.display_name.as_ref()));
    let targets: Vec<_> = readable.chain(unreadable().map(|Unreadable(name)| Target::unreadable(name))).collect();
    Some(Rollout {
        revision: digest(image),
        dates: Dates::of_targets(&targets),
        depends_on: vec![setting, unreadable_clusters()],
        ..Rollout::new(&CLUSTER_AGENT, &Header::named(name), Targets::Named(targets))
    })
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
    let deploying = || Target::new(name, State::Updating, Reason::Deploying);
    match cluster.health {
        Health::Healthy if current => Target::updated(name).since(cluster.changed),
        Health::Healthy => deploying(),
        Health::Unhealthy if cluster.reconciling && cluster.has_joined && !current => deploying(),
        _ if cluster.has_joined => cluster.not_ready(name).current(current),
        _ => Target::new(name, State::NotReady, Reason::NotRegistered).since(cluster.created),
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

    fn resource(&self) -> &'static Resource {
        &SETTINGS
    }

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Text), Undecodable> {
        let Setting { metadata, value, default } = raw.decode()?;
        Ok((metadata, if value.is_empty() { default } else { value }))
    }

    fn keeps(&self, meta: &Meta, _: Option<&Self::Facts>) -> bool {
        meta.name == IMAGE_SETTING
    }
}
