//! Names the pods and budgets that keep a node from draining. They explain a target, and change no state.

mod budget;
mod pod;
mod rules;

use std::collections::{BTreeMap, HashMap};

use compact_str::CompactString;

pub use self::{budget::BUDGETS, pod::PODS};
use self::{budget::Budget, pod::Pod};
use crate::{
    model::{Id, IdMap, Message, Name, Resource, Rollout, Target, Targets, Time},
    wire::Raw,
};

const MOST_PODS: usize = 10;

#[derive(Default)]
pub struct Drains {
    /// By node.
    pods: IdMap<BTreeMap<Name, Pod>>,
    /// By namespace.
    budgets: HashMap<CompactString, BTreeMap<Name, Budget>>,
}

impl Drains {
    pub const RESOURCES: [&Resource; 2] = [&PODS, &BUDGETS];

    /// An object that cannot be decoded is passed over, which only leaves a drain unexplained.
    pub fn add(&mut self, resource: &Resource, raw: Raw<'_>) {
        if *resource == PODS {
            if let Ok((node, pod)) = Pod::read(raw) {
                self.pods.entry(node).or_default().insert(pod.name.clone(), pod);
            }
        } else if let Ok(budget) = Budget::read(raw) {
            self.budgets.entry(budget.name.namespace().into()).or_default().insert(budget.name.clone(), budget);
        }
    }

    /// Those whose pods are known.
    pub(super) fn nodes(&self) -> impl Iterator<Item = Id> {
        self.pods.keys().copied()
    }

    pub(super) fn explain(&self, rollout: &mut Rollout, now: Time) {
        let Targets::Named(targets) = &mut rollout.targets else { return };
        for target in targets {
            self.explain_target(target, now);
        }
    }

    /// Where no pod is in the way, what the system said stands: an Event can know of more than evictions.
    fn explain_target(&self, target: &mut Target, now: Time) -> Option<()> {
        let drain = target.drain.as_ref()?;
        let pods = rules::next_to_leave(self.pods.get(&drain.node.id())?.values(), drain.stage, now);
        let block = |pod: &Pod| {
            let budgets = self.budgets.get(pod.name.namespace()).into_iter().flat_map(BTreeMap::values);
            Some((rules::block(pod, budgets, drain.stage, now)?, pod.name.clone()))
        };
        let mut blocks = Vec::from_iter(pods.into_iter().filter_map(block));
        blocks.sort();
        // Only the most lasting one, so that the nodes which share it are counted together.
        target.blocked_by = Message::own(&blocks.first()?.0.to_string());
        target.blocking_pods = blocks.into_iter().take(MOST_PODS).map(|(_, pod)| pod).collect();
        Some(())
    }
}
