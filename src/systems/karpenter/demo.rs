//! Karpenter's part of the demo: an edit that rolls, a new image that is held back, and a settled pool.

use serde_json::{Value, json};

use super::{NODE_CLAIMS, NODE_POOLS, NODES, POOL_LABEL};
use crate::{model::Time, systems::demo::DemoFleet};

const STEP_SECONDS: u64 = 20;

pub fn play(fleet: &mut DemoFleet) {
    rolling(fleet);
    held(fleet);
    settled(fleet);
}

/// An edit every four minutes, which takes a moment to be seen and replaces two nodes at a time.
fn rolling(fleet: &mut DemoFleet) {
    const NOTICED_AFTER: u64 = 6;
    let cycle = fleet.cycle(240, 50);
    let (noticed, long_ago) = (cycle.at(NOTICED_AFTER), fleet.minutes_before(600));
    let (old, new) = (cycle.round + 1, cycle.round + 2);
    let observed = if fleet.now < noticed { old } else { new };
    put_pool(fleet, "general", (new, observed), cycle.began, "2");
    for slot in 0..16 {
        let picked = NOTICED_AFTER + slot / 2 * STEP_SECONDS;
        let [picked, replaced, gone] = [0, STEP_SECONDS / 2, STEP_SECONDS].map(|after| cycle.at(picked + after));
        if fleet.now < gone {
            let mut machine = Machine::ready("general", old, slot, long_ago);
            if fleet.now >= noticed {
                machine.set("Drifted", "NodePoolDrifted", noticed);
            }
            if fleet.now >= picked {
                machine.set("DisruptionReason", "Drifted", picked);
            }
            if fleet.now >= replaced {
                machine.claim["metadata"]["deletionTimestamp"] = json!(replaced);
            }
            machine.put(fleet);
        }
        if fleet.now >= replaced {
            Machine::ready("general", new, slot, replaced).put(fleet);
        } else if fleet.now >= picked {
            Machine::launched("general", new, slot, picked).put(fleet);
        }
    }
}

/// A new machine image has reached all but two nodes, which must not be disrupted.
fn held(fleet: &mut DemoFleet) {
    let (long_ago, published, replaced) =
        (fleet.minutes_before(20_000), fleet.minutes_before(300), fleet.minutes_before(240));
    put_pool(fleet, "gpu", (3, 3), long_ago, "10%");
    for slot in 0..6 {
        let mut machine = Machine::ready("gpu", 3, slot, if slot < 2 { long_ago } else { replaced });
        if slot < 2 {
            machine.set("Drifted", "AMIDrift", published);
            machine.node["metadata"]["annotations"] = json!({"karpenter.sh/do-not-disrupt": "true"});
        }
        machine.put(fleet);
    }
}

/// Up to date, although one node has stopped answering.
fn settled(fleet: &mut DemoFleet) {
    let long_ago = fleet.minutes_before(9000);
    put_pool(fleet, "spot", (2, 2), long_ago, "20%");
    for slot in 0..12 {
        let mut machine = Machine::ready("spot", 2, slot, long_ago);
        if slot == 0 {
            machine.node["status"]["conditions"][0] = condition("Ready", "Unknown", "", fleet.minutes_before(12));
        }
        machine.put(fleet);
    }
}

fn condition(r#type: &str, status: &str, reason: &str, since: Time) -> Value {
    json!({"type": r#type, "status": status, "reason": reason, "lastTransitionTime": since})
}

fn hashed(generation: u64) -> Value {
    json!({"karpenter.sh/nodepool-hash": generation.to_string(), "karpenter.sh/nodepool-hash-version": "v3"})
}

fn put_pool(fleet: &mut DemoFleet, name: &str, (generation, observed): (u64, u64), edited: Time, budget: &str) {
    let seen = |r#type| json!({"type": r#type, "status": "True", "observedGeneration": observed});
    let pool = json!({
        "metadata": {
            "name": name, "generation": generation, "labels": {"team": "compute"}, "annotations": hashed(observed),
            "managedFields": [{"time": edited, "fieldsV1": {"f:spec": {}}}],
        },
        "spec": {
            "template": {"metadata": {"labels": {"revision": generation.to_string()}}},
            "disruption": {"budgets": [{"nodes": budget}]},
        },
        "status": {"conditions": [seen("ValidationSucceeded"), seen("NodeClassReady")]},
    });
    fleet.put(&NODE_POOLS, pool);
}

/// A claim and its Node.
struct Machine {
    claim: Value,
    node: Value,
}

impl Machine {
    fn launched(pool: &str, generation: u64, slot: u64, at: Time) -> Self {
        let name = format!("{pool}-{generation}x{slot:02}");
        let metadata = json!({"name": name, "labels": {POOL_LABEL: pool}, "creationTimestamp": at});
        let status = json!({"nodeName": name, "conditions": [condition("Launched", "True", "Launched", at)]});
        let mut claim = json!({"metadata": metadata, "status": status});
        claim["metadata"]["annotations"] = hashed(generation);
        Self { claim, node: json!({"metadata": metadata}) }
    }

    fn ready(pool: &str, generation: u64, slot: u64, at: Time) -> Self {
        let mut machine = Self::launched(pool, generation, slot, at);
        machine.set("Initialized", "Initialized", at);
        machine.node["metadata"]["labels"]["karpenter.sh/initialized"] = "true".into();
        machine.node["status"] = json!({"conditions": [condition("Ready", "True", "KubeletReady", at)]});
        machine
    }

    fn set(&mut self, r#type: &str, reason: &str, since: Time) {
        if let Some(conditions) = self.claim["status"]["conditions"].as_array_mut() {
            conditions.push(condition(r#type, "True", reason, since));
        }
    }

    fn put(self, fleet: &mut DemoFleet) {
        fleet.put(&NODE_CLAIMS, self.claim);
        fleet.put(&NODES, self.node);
    }
}
