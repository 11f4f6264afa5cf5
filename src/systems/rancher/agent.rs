//! ClusterAgent: which clusters of a workspace have been given the agent image that Rancher wants.

use serde::Deserialize;

use super::{
    CLUSTER_AGENT, Rancher, SETTINGS,
    downstream::{Downstream, Health, unreadable_clusters, workspace_rollout},
};
use crate::{
    model::{Dates, Header, Id, Rollout, State, Target, Targets, Time, digest},
    store::{Reader, Unreadable},
    wire::{Meta, Raw, Text, Undecodable},
};

crate::reasons! {
    Reason:
    Deploying "still on another agent image"
    ImageNotRenewed "kept on an old image by spec.desiredAgentImage"
    NotRegistered "not registered"
}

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
    let image = rancher.settings.get(setting).and_then(Result::ok).filter(|image| !image.name.is_empty());
    let readable = members.iter().map(|cluster| {
        let name = cluster.display_name.as_ref();
        target(cluster, image).saying(cluster.message.as_ref().or(name)).held_up_by(name)
    });
    let targets: Vec<_> = readable.chain(unreadable().map(|Unreadable(name)| Target::unreadable(name))).collect();
    Some(Rollout {
        revision: digest(image.map(|image| &image.name)),
        dates: Dates::of_targets(&targets),
        depends_on: vec![setting, unreadable_clusters()],
        ..Rollout::new(&CLUSTER_AGENT, &Header::named(name), Targets::Named(targets))
    })
}

/// <https://github.com/rancher/rancher/blob/59bd052/pkg/systemtemplate/import.go>
fn target(cluster: &Downstream, setting: Option<&Image>) -> Target {
    let name = &cluster.name;
    if let Some(failed) = cluster.failed(name) {
        return failed;
    }
    let Some(desired) = cluster.pinned_image.as_ref().or(setting.map(|image| &image.name)) else {
        return Target::unreadable(name);
    };
    let current = is_image(&cluster.applied_image, desired);
    // Rancher copies the setting into the spec of some clusters, and does not always copy it again.
    let is_old_copy =
        |image: &&Image| repository(&image.name) == repository(desired) && !is_image(desired, &image.name);
    if let Some(image) = setting.filter(|_| current && !cluster.has_override).filter(is_old_copy) {
        return Target::new(name, State::Paused, Reason::ImageNotRenewed).since(image.written);
    }
    // Nothing dates an edit of the cluster's own image, since its status is written with its spec.
    let since = setting.and_then(|image| image.written).filter(|_| cluster.pinned_image.is_none());
    let deploying =
        || Target::new(name, State::Updating, Reason::Deploying).since(since.and(since.max(cluster.changed)));
    match cluster.health {
        Health::Healthy if current => Target::updated(name).since(cluster.changed),
        Health::Healthy => deploying(),
        Health::Unhealthy if cluster.reconciling && cluster.has_joined && !current => deploying(),
        _ if cluster.has_joined => cluster.not_ready(name).current(current),
        _ => Target::new(name, State::NotReady, Reason::NotRegistered).since(cluster.created),
    }
}

/// Rancher puts a private registry in front.
fn is_image(image: &str, wanted: &str) -> bool {
    image.strip_suffix(wanted).is_some_and(|registry| registry.is_empty() || registry.ends_with('/'))
}

fn repository(image: &str) -> Option<&str> {
    Some(image.rsplit('/').next()?.split_once(':')?.0)
}

#[derive(PartialEq)]
pub struct Image {
    name: Text,
    /// An upgrade of Rancher rewrites the setting's default.
    written: Option<Time>,
}

#[derive(Deserialize)]
struct Setting {
    metadata: Meta,
    #[serde(default)]
    value: Text,
    #[serde(default)]
    default: Text,
}

pub struct SettingReader;

impl Reader for SettingReader {
    type Facts = Image;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Image), Undecodable> {
        let Setting { metadata, value, default } = raw.decode()?;
        let written = metadata.last_written();
        Ok((metadata, Image { name: if value.is_empty() { default } else { value }, written }))
    }

    fn keeps(&self, meta: &Meta, _: Option<&Self::Facts>) -> bool {
        meta.name == IMAGE_SETTING
    }
}
