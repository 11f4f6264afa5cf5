use rollout_exporter::systems::openshift::{CLUSTER_OPERATORS, CLUSTER_VERSIONS, POOLS, systems};
use serde_json::{Value, json};

use super::timeline::{DAY, Script, Subject, Timeline};
use crate::{
    harness::{World, edit},
    openshift::fixtures::{NEW, OLD, cluster_version, condition, entry, image, operator, pool, with_condition},
};

const VERSION: Subject = Subject { world: || World::of(systems), kind: "ClusterVersion", rollout: "version" };
const POOL: Subject = Subject { kind: "MachineConfigPool", rollout: "worker", ..VERSION };

pub const SCRIPTS: &[Script] = &[Script(VERSION, "a rollout", update), Script(POOL, "a rollout", pool_rollout)];

fn set_condition(t: &mut Timeline, name: &str, r#type: &str, status: &str) {
    t.update(&CLUSTER_OPERATORS, name, |operator, now| with_condition(operator, condition(r#type, status, now)));
}

fn finish(t: &mut Timeline, name: &str) {
    t.update(&CLUSTER_OPERATORS, name, |old, now| {
        let new = edit(old, json!({"status": {"versions": operator(name, NEW, now)["status"]["versions"]}}));
        with_condition(&new, condition("Progressing", "False", now))
    });
}

fn set_history(t: &mut Timeline, history: &[Value]) {
    t.report(&CLUSTER_VERSIONS, "version", &cluster_version(history)["status"]);
}

fn update(t: &mut Timeline) {
    let installed = entry("Completed", OLD, t.now);
    t.apply(&CLUSTER_VERSIONS, &cluster_version(std::slice::from_ref(&installed)));
    set_history(t, std::slice::from_ref(&installed));
    for name in ["etcd", "dns", "machine-config"] {
        t.put(&CLUSTER_OPERATORS, &operator(name, OLD, t.now));
    }
    t.wait(DAY);
    t.expect("settled", "complete 3/3: 3 updated");
    t.edit(&CLUSTER_VERSIONS, "version", json!({"spec": {"desiredUpdate": {"version": NEW, "image": image(NEW)}}}));
    t.expect("an update is requested", "progressing 0/3: 3 waiting");
    t.wait(1);
    let started = entry("Partial", NEW, t.now);
    set_history(t, &[started.clone(), installed.clone()]);
    set_condition(t, "etcd", "Progressing", "True");
    t.expect("it is accepted, and etcd starts", "progressing 0/3: 1 updating, 2 waiting");
    t.wait(20);
    finish(t, "etcd");
    set_condition(t, "dns", "Progressing", "True");
    t.expect("etcd finishes and dns starts", "progressing 1/3: 1 updated, 1 updating, 1 waiting");

    t.disconnect();
    t.wait(6);
    finish(t, "dns");
    set_condition(t, "machine-config", "Progressing", "True");
    t.wait(1);
    t.expect("an outage", "unknown ?/3: 3 unknown");
    t.reconnect();
    t.expect("dns has finished meanwhile", "progressing 2/3: 2 updated, 1 updating");

    t.wait(10);
    set_condition(t, "machine-config", "Degraded", "True");
    set_condition(t, "dns", "Degraded", "True");
    t.wait(6);
    t.update(&CLUSTER_VERSIONS, "version", |version, now| with_condition(version, condition("Failing", "True", now)));
    t.expect("two operators are degraded", "progressing 2/3: 1 updated, 1 failed, 1 notReady");
    t.restart();
    t.expect("a restart", "progressing 2/3: 1 updated, 1 failed, 1 notReady");
    t.wait(91);
    t.expect("the deadline passes", "stalled 2/3: 1 updated, 1 failed, 1 notReady");

    // An update cannot be paused, so deletion is this kind's only hold.
    let deleted = |time| json!({"metadata": {"deletionTimestamp": time}});
    t.edit(&CLUSTER_VERSIONS, "version", deleted(t.now));
    t.expect("the ClusterVersion is being deleted", "held 2/3: 1 updated, 1 failed, 1 notReady");
    t.wait(10);
    ["dns", "machine-config"].into_iter().for_each(|name| set_condition(t, name, "Degraded", "False"));
    finish(t, "machine-config");
    set_history(t, &[edit(&started, json!({"state": "Completed", "completionTime": t.now})), installed]);
    t.expect("machine-config finishes", "complete 3/3: 3 updated");
}

fn pool_rollout(t: &mut Timeline) {
    // The counters are machines, updated, ready, unavailable and degraded.
    let report = |t: &mut Timeline, target, counters, since| {
        t.report(&POOLS, "worker", &pool(target, counters, since)["status"]);
    };
    t.put(&POOLS, &pool("a", [3, 3, 3, 0, 0], t.now));
    report(t, "a", [3, 3, 3, 0, 0], t.now);
    t.wait(DAY);
    t.expect("settled", "complete 3/3: 3 updated");
    t.update(&POOLS, "worker", |pool, _| edit(pool, json!({"spec": {"configuration": {"name": "rendered-worker-b"}}})));
    t.expect("a new configuration", "progressing 0/3: 3 waiting");
    t.wait(1);
    let started = t.now;
    report(t, "b", [3, 0, 0, 1, 0], started);
    t.expect("a node starts", "progressing 0/3: 1 updating, 2 waiting");
    t.wait(20);
    report(t, "b", [3, 1, 1, 1, 0], started);
    t.expect("it finishes and the next starts", "progressing 1/3: 1 updated, 1 updating, 1 waiting");

    t.disconnect();
    t.wait(6);
    report(t, "b", [3, 2, 2, 0, 0], started);
    t.wait(1);
    t.expect("an outage", "unknown ?/3: 3 unknown");
    t.reconnect();
    t.expect("the second has finished meanwhile", "progressing 2/3: 2 updated, 1 waiting");

    t.edit(&POOLS, "worker", json!({"spec": {"paused": true}}));
    report(t, "b", [3, 2, 2, 0, 0], started);
    t.wait(300);
    t.expect("the pool has been paused for long", "held 2/3: 2 updated, 1 paused");
    t.edit(&POOLS, "worker", json!({"spec": {"paused": false}}));
    t.wait(1);
    let resumed = t.now;
    report(t, "b", [3, 2, 2, 1, 0], resumed);
    t.expect("it is resumed", "progressing 2/3: 2 updated, 1 updating");
    t.wait(60);
    report(t, "b", [3, 2, 2, 1, 1], resumed);
    t.expect("the last node is degraded", "progressing 2/3: 2 updated, 1 failed");
    t.wait(10);
    t.restart();
    t.expect("a restart", "progressing 2/3: 2 updated, 1 failed");
    t.wait(121);
    t.expect("the deadline passes", "stalled 2/3: 2 updated, 1 failed");
    report(t, "b", [3, 3, 2, 1, 0], resumed);
    t.expect("it is updated and still cordoned", "stalled 2/3: 2 updated, 1 notReady");
    t.wait(1);
    report(t, "b", [3, 3, 3, 0, 0], t.now);
    t.expect("it is ready", "complete 3/3: 3 updated");
}
