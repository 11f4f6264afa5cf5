//! The little that a Node adds to its claim, whose own conditions latch.

use serde::Deserialize;

use super::{NODES, forbids_disruption, pool_of};
use crate::{
    model::{Id, Name, Time},
    store::Reader,
    wire::{Conditions, List, Meta, Object, Raw, Text, Undecodable},
};

/// Nothing here moves with a heartbeat. That rules out the times in `managedFields`.
#[derive(PartialEq)]
pub struct Node {
    /// Few are ever shown, and a [`Name`] costs more.
    name: Box<str>,
    pub deleting: bool,
    pub ready: bool,
    pub ready_changed: Option<Time>,
    pub initialized: bool,
    pub do_not_disrupt: bool,
    /// Karpenter has picked it for removal.
    pub disrupted: bool,
}

impl Node {
    pub fn name(&self) -> Name {
        Name::new(NODES.kind, "", &self.name)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    taints: List<Taint>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Taint {
    key: Text,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    conditions: Conditions,
}

pub struct NodeReader;

impl Reader for NodeReader {
    type Facts = Node;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Node), Undecodable> {
        let Object::<Spec, Status> { metadata, spec, status } = raw.decode()?;
        let node = Node {
            name: (*metadata.name).into(),
            deleting: metadata.is_deleting(),
            ready: status.conditions.is_true("Ready"),
            ready_changed: status.conditions.find("Ready").and_then(|ready| ready.since()),
            initialized: metadata.labels.get("karpenter.sh/initialized") == Some("true"),
            do_not_disrupt: forbids_disruption(&metadata),
            disrupted: spec.taints.iter().any(|taint| taint.key == "karpenter.sh/disrupted"),
        };
        Ok((metadata, node))
    }

    fn parent(&self, meta: &Meta, _: Option<&Node>) -> Option<Id> {
        pool_of(meta)
    }
}
