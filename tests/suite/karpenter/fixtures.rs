//! Karpenter's objects in the shapes that its controllers write, all for one pool.

use std::sync::Arc;

use rollout_exporter::{
    engine::Report,
    model::{Resource, Time},
    systems::{
        karpenter::{NODE_CLAIMS, NODE_POOLS},
        node::NODES,
    },
};
use serde_json::{Value, json};

use crate::harness::{ControlPlane, Standing, World, edit};

pub const POOL: &str = "general";
/// Nodes need no CRD.
pub static CRDS: [&Resource; 2] = [&NODE_POOLS, &NODE_CLAIMS];

pub fn condition(r#type: &str, status: &str, reason: &str, since: Time) -> Value {
    json!({"type": r#type, "status": status, "reason": reason, "message": "", "lastTransitionTime": since})
}

/// The object with the condition in place of any of its type.
pub fn with_condition(object: &Value, condition: Value) -> Value {
    let mut conditions = object["status"]["conditions"].as_array().cloned().unwrap_or_default();
    conditions.retain(|other| other["type"] != condition["type"]);
    conditions.push(condition);
    edit(object, json!({"status": {"conditions": conditions}}))
}

fn hash_of(template: &str) -> Value {
    let hash = template.bytes().fold(17_u64, |hash, byte| hash * 31 + u64::from(byte));
    json!({"karpenter.sh/nodepool-hash": hash.to_string(), "karpenter.sh/nodepool-hash-version": "v3"})
}

fn node_class() -> Value {
    json!({"group": "example.com", "kind": "NodeClass", "name": "default"})
}

/// The pool with its `managedFields` saying that this part was written at that time.
pub fn written(pool: &Value, part: &str, at: Time) -> Value {
    let mut writes = pool["metadata"]["managedFields"].as_array().cloned().unwrap_or_default();
    writes.retain(|write| write["manager"] != part);
    writes.push(json!({"manager": part, "time": at, "fieldsV1": {format!("f:{part}"): {}}}));
    edit(pool, json!({"metadata": {"managedFields": writes}}))
}

/// A pool with a budget of one, which Karpenter has seen. `template` is a short word that stands for its template.
pub fn pool(template: &str, created: Time) -> Value {
    let pool = json!({
        "metadata": {"name": POOL, "uid": "pool", "generation": 1, "creationTimestamp": created},
        "spec": {
            "disruption": {"consolidateAfter": "0s", "budgets": [{"nodes": "1"}]},
            "template": {
                "metadata": {"labels": {"template": template}},
                "spec": {"nodeClassRef": node_class(), "requirements": []},
            },
        },
    });
    observed(&written(&pool, "spec", created), created)
}

/// The pool after an edit that Karpenter has not seen.
pub fn edited(pool: &Value, spec: Value, at: Time) -> Value {
    let generation = pool["metadata"]["generation"].as_i64().unwrap() + 1;
    written(&edit(pool, json!({"metadata": {"generation": generation}, "spec": spec})), "spec", at)
}

/// For [`edited`].
pub fn template(template: &str) -> Value {
    json!({"template": {"metadata": {"labels": {"template": template}}}})
}

/// For [`edited`].
pub fn budgets(budgets: Value) -> Value {
    json!({"disruption": {"budgets": budgets}})
}

/// The pool once Karpenter has hashed it and found it ready.
pub fn observed(pool: &Value, at: Time) -> Value {
    let hash = hash_of(pool["spec"]["template"]["metadata"]["labels"]["template"].as_str().unwrap());
    let conditions = ["ValidationSucceeded", "NodeClassReady", "Ready"].map(|r#type| {
        edit(&condition(r#type, "True", r#type, at), json!({"observedGeneration": pool["metadata"]["generation"]}))
    });
    written(&edit(pool, json!({"metadata": {"annotations": hash}, "status": {"conditions": conditions}})), "status", at)
}

/// A claim, and its Node once it has one.
#[derive(Clone)]
pub struct Machine {
    pub claim: Value,
    pub node: Option<Value>,
}

impl Machine {
    /// Created from a template, and not launched yet.
    pub fn requested(name: &str, template: &str, at: Time) -> Self {
        let pending = ["Launched", "Registered", "Initialized"];
        let claim = json!({
            "metadata": {
                "name": name, "creationTimestamp": at,
                "labels": {"karpenter.sh/nodepool": POOL}, "annotations": hash_of(template),
            },
            "spec": {"nodeClassRef": node_class(), "requirements": []},
            "status": {"conditions": pending.map(|r#type| condition(r#type, "Unknown", "AwaitingReconciliation", at))},
        });
        Self { claim, node: None }
    }

    pub fn failing(name: &str, template: &str, at: Time) -> Self {
        let failure = edit(&condition("Launched", "Unknown", "LaunchFailed", at), json!({"message": "no such subnet"}));
        Self::requested(name, template, at).with(failure)
    }

    pub fn ready(name: &str, template: &str, at: Time) -> Self {
        let node_name = format!("node-{name}");
        let labels = json!({"karpenter.sh/nodepool": POOL, "karpenter.sh/initialized": "true"});
        let node = json!({
            "metadata": {"name": node_name, "labels": labels},
            "status": {"conditions": [condition("Ready", "True", "KubeletReady", at)]},
        });
        let machine = Self { node: Some(node), ..Self::requested(name, template, at) };
        let steps = ["Launched", "Registered", "Initialized"];
        let machine = steps.iter().fold(machine, |machine, step| machine.with(condition(step, "True", step, at)));
        machine.claim(json!({"status": {"nodeName": node_name}}))
    }

    pub fn with(&self, condition: Value) -> Self {
        Self { claim: with_condition(&self.claim, condition), node: self.node.clone() }
    }

    pub fn claim(&self, patch: Value) -> Self {
        Self { claim: edit(&self.claim, patch), node: self.node.clone() }
    }

    pub fn node(&self, patch: Value) -> Self {
        Self { claim: self.claim.clone(), node: self.node.as_ref().map(|node| edit(node, patch)) }
    }

    pub fn drifted(&self, reason: &str, at: Time) -> Self {
        self.with(condition("Drifted", "True", reason, at))
    }

    pub fn tainted(&self) -> Self {
        self.node(json!({"spec": {"taints": [{"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}]}}))
    }

    /// Chosen for removal.
    pub fn picked(&self, at: Time) -> Self {
        self.tainted().with(condition("DisruptionReason", "True", "Drifted", at))
    }

    pub fn deleting(&self, at: Time) -> Self {
        self.claim(json!({"metadata": {"deletionTimestamp": at}}))
    }

    pub fn protected(&self) -> Self {
        self.node(json!({"metadata": {"annotations": {"karpenter.sh/do-not-disrupt": "true"}}}))
    }

    pub fn node_ready(&self, status: &str, since: Time) -> Self {
        self.node(json!({"status": {"conditions": [condition("Ready", status, "Kubelet", since)]}}))
    }

    pub fn objects(&self) -> impl Iterator<Item = (&'static Resource, &Value)> {
        self.node.iter().map(|node| (&NODES, node)).chain([(&NODE_CLAIMS, &self.claim)])
    }

    pub fn put(&self, world: &mut World) {
        self.objects().for_each(|(resource, object)| world.put(resource, object));
    }

    pub fn remove(&self, world: &mut World) {
        self.objects().for_each(|(resource, object)| world.delete(resource, object));
    }

    pub fn apply(&self, control_plane: &ControlPlane) {
        for (resource, object) in self.objects() {
            control_plane.put(resource, object);
        }
    }
}

/// A world with these objects, which the exporter sees for the first time.
pub fn world_with(pool: &Value, machines: &[Machine]) -> World {
    let mut world = World::of(rollout_exporter::systems::karpenter::systems);
    world.put(&NODE_POOLS, pool);
    machines.iter().for_each(|machine| machine.put(&mut world));
    world
}

/// A month before a [`World`] begins.
pub fn long_ago() -> Time {
    "2026-05-01T12:00:00Z".parse().unwrap()
}

/// Nodes `old-0`, `old-1` and so on, built long ago from the template `v1`.
pub fn old_machines(count: usize) -> Vec<Machine> {
    (0..count).map(|number| Machine::ready(&format!("old-{number}"), "v1", long_ago())).collect()
}

#[track_caller]
pub fn standing(world: &mut World) -> Standing {
    world.standing(NODE_POOLS.kind, POOL)
}

#[track_caller]
pub fn report(world: &mut World) -> Arc<Report> {
    world.report(NODE_POOLS.kind, POOL)
}

/// Such as `waiting Queued`.
#[track_caller]
pub fn verdict(world: &mut World, claim: &str) -> String {
    let target = world.target(NODE_POOLS.kind, POOL, claim);
    format!("{} {}", target.state.as_str(), target.reason)
}

#[track_caller]
pub fn error(world: &mut World) -> Option<&'static str> {
    report(world).error.as_ref().map(|error| error.reason)
}
