//! Which pool each node is in. Master goes before a custom pool, and that before worker. A node in two custom pools
//! belongs to none.
//! <https://github.com/openshift/machine-config-operator/blob/7ff337a4ffac/pkg/helpers/helpers.go>

use kube::core::SelectorExt;

use super::{OpenShift, node::Node, pool::Pool};
use crate::{
    model::{Id, IdMap},
    store::Index,
    systems::labels,
};

/// The nodes, by pool. They are sorted out for all pools at once, so that no pool has to look at every node.
pub struct Members(Index);

impl Members {
    pub fn of(openshift: &OpenShift) -> Self {
        let mut by_label = IdMap::<Vec<_>>::default();
        for pool in openshift.pools.iter().flatten() {
            let Some(selector) = &pool.node_selector else { continue };
            for key in labels::keys_to_search("", selector, &Index::default()) {
                by_label.entry(key).or_default().push((pool, selector));
            }
        }
        let mut members = Index::default();
        for node in openshift.nodes.available().into_iter().flat_map(|nodes| nodes.iter().flatten()) {
            let candidates = labels::keys("", &node.labels).into_iter().filter_map(|key| by_label.get(&key)).flatten();
            let pools = Vec::from_iter(candidates.filter(|(_, it)| it.matches(&node.labels)).map(|(pool, _)| *pool));
            let highest = pools.iter().copied().map(rank).max();
            if let [pool] = Vec::from_iter(pools.into_iter().filter(|pool| Some(rank(pool)) == highest))[..] {
                members.update(node.name.id(), &[], &[id(pool)]);
            }
        }
        Self(members)
    }

    pub fn nodes<'a>(&self, openshift: &'a OpenShift, pool: &Pool) -> Vec<&'a Node> {
        self.0.get(id(pool)).iter().filter_map(|node| openshift.nodes.find(*node)).collect()
    }
}

fn id(pool: &Pool) -> Id {
    pool.by_counters.header.name.id()
}

fn rank(pool: &Pool) -> u8 {
    match pool.by_counters.header.name.name() {
        "master" | "arbiter" => 2,
        "worker" => 0,
        _ => 1,
    }
}
