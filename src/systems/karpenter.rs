//! Karpenter: a NodePool, joined with its NodeClaims and their Nodes.
//!
//! No field says whether an edit has reached the nodes, so Karpenter's own tests for drift and its
//! budget arithmetic are repeated here. `docs/systems/karpenter.md` describes the result.

mod budget;
mod claim;
pub mod cron;
mod dating;
mod demo;
mod node;
mod pool;
mod requirements;
mod rollout;
mod target;

use self::{claim::ClaimReader, node::NodeReader, pool::PoolReader};
use super::{System, demo::DemoFleet};
use crate::{
    model::{Id, Input, Kind, Need, Pace, Query, Resource, Rollout, Time},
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
pub static NODES: Resource = resource("", "Node", "nodes");

static NODE_POOL: Kind = Kind {
    system: "karpenter",
    name: NODE_POOLS.kind,
    plural: NODE_POOLS.plural,
    group: GROUP,
    namespaced: false,
    pace: Pace::MACHINES,
    inputs: &[
        Input::new(&NODE_POOLS, Need::Anchor),
        Input::new(&NODE_CLAIMS, Need::Required),
        Input { query: Query { labels: Some(POOL_LABEL), ..Query::ALL }, ..Input::new(&NODES, Need::Required) },
    ],
    target_noun: "node",
    reasons: &[target::Reason::TEXTS],
};

pub fn systems() -> Vec<Box<dyn System>> {
    vec![Box::new(Karpenter::default())]
}

#[derive(Default)]
struct Karpenter {
    pools: Table<PoolReader>,
    claims: Table<ClaimReader>,
    nodes: Table<NodeReader>,
}

impl System for Karpenter {
    fn kinds(&self) -> Vec<&'static Kind> {
        vec![&NODE_POOL]
    }

    fn tables(&mut self) -> Vec<&mut dyn Sink> {
        vec![&mut self.pools, &mut self.claims, &mut self.nodes]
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
