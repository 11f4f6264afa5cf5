//! Karpenter: a NodePool, joined with its NodeClaims and their Nodes.
//!
//! No field says whether an edit has reached the nodes, so Karpenter's own tests for drift and its
//! budget arithmetic are repeated here. `docs/systems/karpenter.md` describes the result.

mod budget;
mod claim;
mod dating;
mod demo;
mod event;
mod node;
mod node_class;
mod pool;
mod requirements;
mod rollout;
mod target;

pub use event::EVENTS;
pub use node_class::NODE_CLASSES;

use self::{claim::ClaimReader, event::EventReader, node::NodeReader, node_class::NodeClassReader, pool::PoolReader};
use super::{System, demo::DemoFleet, node::NODES};
use crate::{
    model::{Id, Input, Kind, Need, Pace, Query, Reported, Resource, Rollout, Time},
    store::{Sink, Table, Unreadable},
    wire::Meta,
};

const GROUP: &str = "karpenter.sh";
const POOL_LABEL: &str = "karpenter.sh/nodepool";

const fn resource(group: &'static str, kind: &'static str, plural: &'static str) -> Resource {
    Resource { group, kind, plural, versions: &["v1"], namespaced: false }
}

pub static NODE_POOLS: Resource = resource(GROUP, "NodePool", "nodepools");
pub static NODE_CLAIMS: Resource = resource(GROUP, "NodeClaim", "nodeclaims");

static NODE_POOL: Kind = Kind {
    system: "karpenter",
    name: NODE_POOLS.kind,
    plural: NODE_POOLS.plural,
    group: GROUP,
    namespaced: false,
    has_objects: true,
    has_versions: false,
    reported: Reported::Always,
    pace: Pace::MACHINES,
    inputs: &[
        Input::new(&NODE_POOLS, Need::Anchor),
        Input::new(&NODE_CLAIMS, Need::Required),
        Input { query: Query { labels: Some(POOL_LABEL), ..Query::ALL }, ..Input::new(&NODES, Need::Required) },
        event::BLOCKED,
        event::AWAITING_VOLUMES,
        node_class::input(0),
        node_class::input(1),
        node_class::input(2),
        node_class::input(3),
        node_class::input(4),
    ],
    target_noun: "node",
    targets_are_clusters: false,
    reasons: &[target::Reason::TEXTS, target::PoolFault::TEXTS],
};

pub fn systems() -> Vec<Box<dyn System>> {
    vec![Box::new(Karpenter {
        pools: Table::new(&NODE_POOLS, PoolReader),
        claims: Table::new(&NODE_CLAIMS, ClaimReader),
        nodes: Table::new(&NODES, NodeReader),
        events: Table::new(&EVENTS, EventReader),
        classes: NODE_CLASSES.each_ref().map(|resource| Table::new(resource, NodeClassReader(resource))),
    })]
}

struct Karpenter {
    pools: Table<PoolReader>,
    claims: Table<ClaimReader>,
    nodes: Table<NodeReader>,
    events: Table<EventReader>,
    classes: [Table<NodeClassReader>; 5],
}

impl System for Karpenter {
    fn kinds(&self) -> Vec<&'static Kind> {
        vec![&NODE_POOL]
    }

    fn tables(&mut self) -> Vec<&mut dyn Sink> {
        let mut tables: Vec<&mut dyn Sink> = vec![&mut self.pools, &mut self.claims, &mut self.nodes, &mut self.events];
        tables.extend(self.classes.iter_mut().map(|table| table as &mut dyn Sink));
        tables
    }

    fn rollouts(&self) -> Vec<Id> {
        self.pools.ids().collect()
    }

    fn evaluate(&self, id: Id, now: Time) -> Option<Rollout> {
        Some(match self.pools.get(id)? {
            Ok(pool) => rollout::evaluate(self, pool, now),
            Err(Unreadable(name)) => Rollout::unreadable(&NODE_POOL, name),
        })
    }

    fn demo(&self, fleet: &mut DemoFleet) {
        demo::play(fleet);
    }
}

fn pool_named(name: &str) -> Id {
    Id::of(NODE_POOLS.kind, "", name)
}

fn pool_of(meta: &Meta) -> Option<Id> {
    meta.labels.get(POOL_LABEL).map(pool_named)
}

fn forbids_disruption(meta: &Meta) -> bool {
    meta.annotations.get("karpenter.sh/do-not-disrupt") == Some("true")
}
