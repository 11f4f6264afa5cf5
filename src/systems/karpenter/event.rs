//! Karpenter's Events, the only place where it says why it passes a node over or what a volume waits for.
//! They come late and never say that a block has ended, so they make no target failed and are never progress.
//! <https://github.com/kubernetes-sigs/karpenter/blob/2266468/pkg/controllers/disruption/events/events.go>

use std::time::Duration;

use internment::ArcIntern;
use serde::Deserialize;

use super::{NODE_CLAIMS, NODES};
use crate::{
    model::{Id, Input, Message, Need, Query, Resource, Time, is_object_name},
    store::Reader,
    systems::mentions::{is_namespaced_name, named, namespaced_names},
    wire::{Meta, Raw, Stamp, Text, Undecodable, or_default},
};

/// A lasting block is reported again every two to five minutes.
const LIFETIME: Duration = Duration::from_mins(15);

pub static EVENTS: Resource =
    Resource { group: "", kind: "Event", plural: "events", versions: &["v1"], namespaced: true };

pub const BLOCKED: Input = input("reason=DisruptionBlocked,involvedObject.kind=NodeClaim");
pub const AWAITING_VOLUMES: Input = input("reason=AwaitingVolumeDetachment,involvedObject.kind=Node");

/// Events about cluster-scoped objects are in `default`.
const fn input(fields: &'static str) -> Input {
    Input {
        query: Query { fields: Some(fields), namespace: Some("default"), ..Query::ALL },
        ..Input::new(&EVENTS, Need::Optional)
    }
}

#[derive(PartialEq)]
pub struct Event {
    /// The claim or the Node.
    pub subject: Id,
    pub at: Time,
    pub block: Block,
    pub words: ArcIntern<Words>,
}

/// Shared, since Karpenter says the same of many nodes and says it again.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Words {
    pub names: Option<Message>,
    /// Only where it says more than the names do.
    pub message: Option<Message>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Block {
    /// Such as a pod that was just planned onto the node.
    Other,
    ProtectedPod,
    PodBudget,
    Unschedulable,
    Volumes,
}

impl Event {
    pub fn expires(&self) -> Time {
        self.at.plus(LIFETIME)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Wire {
    metadata: Meta,
    #[serde(deserialize_with = "or_default")]
    involved_object: Subject,
    reason: Text,
    message: Text,
    last_timestamp: Stamp,
    event_time: Stamp,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Subject {
    kind: Text,
    name: Text,
}

impl Wire {
    fn event(&self) -> Option<Event> {
        let Subject { kind, name } = &self.involved_object;
        let (block, names) = match &*self.reason {
            "DisruptionBlocked" if *kind == NODE_CLAIMS.kind => disruption_block(&self.message),
            "AwaitingVolumeDetachment" if *kind == NODES.kind => {
                let list = self.message.split_once('(').map_or("", |(_, list)| list).split([',', ')']).map(str::trim);
                (Block::Volumes, named("VolumeAttachment", list.filter(|word| is_object_name(word))))
            }
            _ => return None,
        };
        let says_more = names.is_none() || block == Block::Unschedulable;
        Some(Event {
            subject: Id::of(kind, "", name),
            at: self.last_timestamp.0.or(self.event_time.0).or(self.metadata.created())?,
            block,
            words: ArcIntern::new(Words {
                names,
                message: says_more.then(|| Message::upstream(&self.message)).flatten(),
            }),
        })
    }
}

/// The wording has changed between releases, so only a few words of it are matched.
fn disruption_block(message: &str) -> (Block, Option<Message>) {
    let lower = message.to_lowercase();
    if lower.contains("would schedule") {
        let pods = message.split(" =>").take(message.matches(" =>").count()).filter_map(|part| part.rsplit(' ').next());
        (Block::Unschedulable, named("pod", pods.filter(|word| is_namespaced_name(word))))
    } else if lower.contains("karpenter.sh/do-not-disrupt") && lower.contains("pod ") {
        // Before the test for a budget, whose word can be part of a pod's name.
        (Block::ProtectedPod, named("pod", namespaced_names(message)))
    } else if lower.contains("pdb") || lower.contains("prevents pod evictions") {
        (Block::PodBudget, named("PodDisruptionBudget", namespaced_names(message)))
    } else {
        (Block::Other, None)
    }
}

pub struct EventReader;

impl Reader for EventReader {
    type Facts = Option<Event>;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Option<Event>), Undecodable> {
        let wire: Wire = raw.decode()?;
        let event = wire.event();
        Ok((wire.metadata, event))
    }

    fn keeps(&self, _: &Meta, event: Option<&Option<Event>>) -> bool {
        event.is_some_and(Option::is_some)
    }

    fn parent(&self, _: &Meta, event: Option<&Option<Event>>) -> Option<Id> {
        Some(event?.as_ref()?.subject)
    }
}
