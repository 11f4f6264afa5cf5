use rollout_exporter::systems::{
    karpenter::{NODE_CLAIMS, NODE_POOLS, systems},
    node::NODES,
};
use serde_json::{Value, json};

use super::timeline::{DAY, Script, Subject, Timeline};
use crate::{
    harness::{World, edit},
    karpenter::fixtures::{Machine, POOL, budgets, observed, pool, template},
};

const NODE_POOL: Subject = Subject { world: || World::of(systems), kind: "NodePool", rollout: POOL };

pub const SCRIPTS: &[Script] = &[
    Script(NODE_POOL, "a rollout", rollout),
    Script(NODE_POOL, "a new image and a budget window", budget_window),
    Script(NODE_POOL, "an edit is observed and not hashed", edit_not_hashed),
    Script(NODE_POOL, "do-not-disrupt is removed", protection_removed),
];

fn install<const N: usize>(t: &mut Timeline, spec: Value) -> [Machine; N] {
    let pool = edit(&pool("v1", t.now), json!({"spec": spec}));
    t.apply(&NODE_POOLS, &edit(&pool, json!({"metadata": {"annotations": null}, "status": null})));
    observe(t);
    let machines = std::array::from_fn(|index| Machine::ready(&format!("old-{index}"), "v1", t.now));
    machines.iter().for_each(|machine| put(t, machine));
    t.wait(DAY);
    machines
}

/// Conditions that stay true keep their time.
fn observe(t: &mut Timeline) {
    t.update(&NODE_POOLS, POOL, |pool, _| {
        observed(pool, pool["metadata"]["creationTimestamp"].as_str().unwrap().parse().unwrap())
    });
}

fn edit_pool(t: &mut Timeline, spec: Value) {
    t.edit(&NODE_POOLS, POOL, json!({"spec": spec}));
}

fn put(t: &mut Timeline, machine: &Machine) {
    let is_new = |(resource, object): (_, &Value)| resource == &NODES && t.find(resource, name(object)).is_none();
    let joins = machine.objects().any(is_new);
    machine.objects().for_each(|(resource, object)| t.put(resource, object));
    recount(t, i64::from(joins));
}

fn remove(t: &mut Timeline, machine: &Machine) {
    machine.objects().for_each(|(resource, object)| t.delete(resource, name(object)));
    recount(t, -i64::from(machine.node.is_some()));
}

fn recount(t: &mut Timeline, change: i64) {
    t.update(&NODE_POOLS, POOL, |pool, _| {
        edit(pool, json!({"status": {"nodes": pool["status"]["nodes"].as_i64().unwrap_or(0) + change}}))
    });
}

fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

fn drift<const N: usize>(t: &mut Timeline, machines: [Machine; N], reason: &str) -> [Machine; N] {
    let machines = machines.map(|machine| machine.drifted(reason, t.now));
    machines.iter().for_each(|machine| t.put(&NODE_CLAIMS, &machine.claim));
    machines
}

fn rollout(t: &mut Timeline) {
    let old = install(t, json!({}));
    t.expect("settled", "complete 2/2: 2 updated");
    edit_pool(t, template("v2"));
    t.expect("a new template", "progressing 2/2: 2 updated");
    t.wait(1);
    observe(t);
    let [first, second] = drift(t, old, "NodePoolDrifted");
    t.expect("both nodes drift", "progressing 0/2: 2 waiting");
    t.wait(1);
    let first = first.picked(t.now);
    put(t, &first);
    put(t, &Machine::requested("new-0", "v2", t.now));
    t.expect("old-0 is picked", "progressing 1/3: 1 updating, 1 waiting, 1 notReady");
    t.wait(10);
    put(t, &Machine::ready("new-0", "v2", t.now));
    put(t, &first.deleting(t.now));
    t.expect("new-0 joins and old-0 drains", "progressing 1/3: 1 updated, 1 updating, 1 waiting");

    t.disconnect();
    t.wait(6);
    remove(t, &first);
    t.wait(1);
    t.expect("an outage", "unknown ?/3: 3 unknown");
    t.reconnect();
    t.expect("old-0 has gone meanwhile", "progressing 1/2: 1 updated, 1 waiting");

    edit_pool(t, budgets(json!([{"nodes": "0"}])));
    observe(t);
    t.wait(300);
    t.expect("the budget has been 0 for long", "held 1/2: 1 updated, 1 paused");
    edit_pool(t, budgets(json!([{"nodes": "1"}])));
    observe(t);
    t.wait(1);
    put(t, &second.picked(t.now));
    let broken = Machine::failing("broken", "v2", t.now);
    put(t, &broken);
    t.expect("it opens, and a launch fails", "progressing 1/3: 1 updated, 1 updating, 1 failed");
    t.wait(5);
    remove(t, &broken);
    put(t, &second);
    t.expect("Karpenter gives up", "progressing 1/2: 1 updated, 1 waiting");
    t.wait(10);
    t.restart();
    t.expect("a restart", "progressing 1/2: 1 updated, 1 waiting");
    t.wait(121);
    t.expect("the deadline passes", "stalled 1/2: 1 updated, 1 waiting");
    put(t, &Machine::ready("new-1", "v2", t.now));
    remove(t, &second);
    t.expect("new-1 replaces old-1", "complete 2/2: 2 updated");
}

fn budget_window(t: &mut Timeline) {
    let closed = json!({"nodes": "0", "schedule": "0 9 * * mon-fri", "duration": "8h"});
    let old = install::<1>(t, budgets(json!([{"nodes": "1"}, closed])));
    t.expect("settled", "complete 1/1: 1 updated");
    drift(t, old, "AMIDrift");
    t.wait(299);
    t.expect("the node drifts in office hours", "held 0/1: 1 paused");
    t.wait(121);
    t.expect("the window has been open for two hours", "progressing 0/1: 1 waiting");
    t.wait(1);
    t.expect("the deadline passes", "stalled 0/1: 1 waiting");
}

fn edit_not_hashed(t: &mut Timeline) {
    install::<1>(t, json!({}));
    t.expect("settled", "complete 1/1: 1 updated");
    edit_pool(t, template("v2"));
    t.update(&NODE_POOLS, POOL, |pool, now| edit(pool, json!({"status": observed(pool, now)["status"]})));
    t.expect("a new template is validated", "progressing 1/1: 1 updated");
}

fn protection_removed(t: &mut Timeline) {
    let [old] = install(t, json!({}));
    t.expect("settled", "complete 1/1: 1 updated");
    put(t, &old.protected());
    edit_pool(t, template("v2"));
    observe(t);
    drift(t, [old], "NodePoolDrifted");
    t.wait(300);
    t.expect("a protected node drifts", "held 0/1: 1 paused");
    t.edit(&NODES, "node-old-0", json!({"metadata": {"annotations": null}}));
    t.wait(5);
    t.expect("it loses its protection, and a pod blocks it", "progressing 0/1: 1 waiting");
}
