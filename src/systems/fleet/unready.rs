//! What Fleet says about a cluster that is not ready, in a BundleDeployment or in a Bundle's summary.

use serde::Deserialize;

use crate::{
    model::{Message, is_object_name},
    systems::mentions::{is_identifier, named, words},
    wire::{List, Text},
};

/// An entry of `nonReadyStatus`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct UnreadyResource {
    kind: Text,
    namespace: Text,
    name: Text,
}

/// Those of the first one's kind.
pub fn name_resources(resources: &[UnreadyResource]) -> Option<Message> {
    let kind = &resources.first().filter(|first| is_identifier(&first.kind))?.kind;
    let alike = resources.iter().filter(|it| it.kind == *kind && is_object_name(&it.name));
    let path = |it: &UnreadyResource| match is_object_name(&it.namespace) {
        true => format!("{}/{}", &*it.namespace, &*it.name),
        false => it.name.to_string(),
    };
    named(kind, alike.map(path))
}

/// From `dependent bundle(s) are not ready: [a b]`.
/// <https://github.com/rancher/fleet/blob/3b2c622/internal/cmd/agent/deployer/deployer.go>
pub fn awaited_bundles(message: &str) -> Option<Vec<&str>> {
    let (_, list) = message.split_once("dependent bundle(s) are not ready")?;
    Some(words(list).filter(|word| is_object_name(word)).collect())
}

/// An entry of `nonReadyResources`, of which a summary has at most ten.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct UnreadyCluster {
    pub name: Text,
    pub bundle_state: Text,
    pub message: Text,
    pub non_ready_status: List<UnreadyResource>,
}
