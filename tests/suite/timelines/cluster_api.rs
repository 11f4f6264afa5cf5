use rollout_exporter::{
    model::Time,
    systems::cluster_api::{CONTROL_PLANES, DEPLOYMENTS, MACHINES, systems},
};
use serde_json::json;

use super::timeline::{DAY, Script, Subject, Timeline};
use crate::{
    cluster_api::fixtures::{NAME, Pool, Style},
    harness::World,
    openshift::fixtures::condition,
};

const DEPLOYMENT: Subject = Subject { world: || World::of(systems), kind: "MachineDeployment", rollout: NAME };
const CONTROL_PLANE: Subject = Subject { kind: "KubeadmControlPlane", ..DEPLOYMENT };

pub const SCRIPTS: &[Script] = &[
    Script(DEPLOYMENT, "a rollout", |t| rollout(t, Style::V1beta2)),
    Script(CONTROL_PLANE, "a rollout", |t| rollout(t, Style::NewV1beta1)),
    Script(DEPLOYMENT, "a rollout before v1.9", counted_rollout),
    Script(DEPLOYMENT, "an edit is observed and not passed on", edit_not_passed_on),
    Script(DEPLOYMENT, "the last replacement has no node", last_replacement),
];

fn install(t: &mut Timeline, style: Style) -> Pool {
    let resource = if t.subject.kind == DEPLOYMENT.kind { &DEPLOYMENTS } else { &CONTROL_PLANES };
    let mut pool = Pool::empty(resource, style, t.now);
    pool.replicas = 2;
    edit(t, &mut pool, |_| ());
    step(t, &mut pool, |pool, now| ["old-0", "old-1"].into_iter().for_each(|name| pool.launch(name, now)));
    t.wait(5);
    step(t, &mut pool, |pool, now| ["old-0", "old-1"].into_iter().for_each(|name| pool.join(name, now)));
    t.wait(DAY);
    pool
}

/// A user's edit, which the controller has not seen.
fn edit(t: &mut Timeline, pool: &mut Pool, change: impl FnOnce(&mut Pool)) {
    change(pool);
    t.apply(pool.resource, &pool.object());
    pool.generation = t.get(pool.resource, "pool")["metadata"]["generation"].as_u64().unwrap() as u32;
}

/// A change to the Machines, and the pool's status that follows from it.
fn step(t: &mut Timeline, pool: &mut Pool, change: impl FnOnce(&mut Pool, Time)) {
    let before = pool.machines.clone();
    change(pool, t.now);
    pool.machine_objects().iter().for_each(|machine| t.put(&MACHINES, machine));
    let gone = before.iter().filter(|old| pool.machines.iter().all(|machine| machine.name != old.name));
    gone.for_each(|machine| t.delete(&MACHINES, &machine.name));
    pool.reconcile(t.now);
    t.put(pool.resource, &pool.object());
}

fn pause(t: &mut Timeline, pool: &mut Pool, is_paused: bool) {
    let annotations = is_paused.then(|| json!({"cluster.x-k8s.io/paused": ""}));
    edit(t, pool, |pool| pool.patch = json!({"metadata": {"annotations": annotations}}));
    step(t, pool, |pool, now| pool.paused.set(is_paused, now));
}

fn begin(t: &mut Timeline, pool: &mut Pool) {
    step(t, pool, Pool::outdate);
    step(t, pool, |pool, now| pool.launch("new-0", now));
}

fn swap(t: &mut Timeline, pool: &mut Pool, new: &str, old: &str) {
    step(t, pool, |pool, now| pool.join(new, now));
    step(t, pool, |pool, now| pool.drain(old, now));
}

fn rollout(t: &mut Timeline, style: Style) {
    let pool = &mut install(t, style);
    t.expect("settled", "complete 2/2: 2 updated");
    edit(t, pool, |pool| pool.version = "v1.34.0");
    t.expect("a new version", "progressing 0/2: 2 waiting");
    t.wait(1);
    begin(t, pool);
    t.expect("new-0 is created", "progressing 1/3: 2 waiting, 1 notReady");
    t.wait(10);
    swap(t, pool, "new-0", "old-0");
    t.expect("new-0 joins and old-0 drains", "progressing 1/3: 1 updated, 1 updating, 1 waiting");

    t.disconnect();
    t.wait(6);
    step(t, pool, |pool, _| pool.remove("old-0"));
    t.wait(1);
    t.expect("an outage", "unknown ?/3: 3 unknown");
    t.reconnect();
    t.expect("old-0 has gone meanwhile", "progressing 1/2: 1 updated, 1 waiting");

    pause(t, pool, true);
    t.wait(300);
    t.expect("the pool has been paused for long", "held 1/2: 1 updated, 1 paused");
    pause(t, pool, false);
    t.wait(1);
    step(t, pool, |pool, now| pool.launch("broken", now));
    t.expect("it is resumed, and a Machine is created", "progressing 2/3: 1 updated, 1 waiting, 1 notReady");
    t.wait(20);
    step(t, pool, |pool, now| {
        pool.machine("broken").conditions = vec![condition("HealthCheckSucceeded", "False", now)]
    });
    t.expect("that Machine fails", "progressing 1/3: 1 updated, 1 waiting, 1 failed");
    t.wait(10);
    step(t, pool, |pool, _| pool.remove("broken"));
    step(t, pool, |pool, now| pool.launch("new-1", now));
    t.expect("new-1 takes its place", "progressing 2/3: 1 updated, 1 waiting, 1 notReady");
    t.wait(10);
    swap(t, pool, "new-1", "old-1");
    t.restart();
    t.expect("old-1 drains, and a restart", "progressing 2/3: 2 updated, 1 updating");
    t.wait(121);
    t.expect("the deadline passes", "stalled 2/3: 2 updated, 1 updating");
    step(t, pool, |pool, _| pool.remove("old-1"));
    t.expect("old-1 goes", "complete 2/2: 2 updated");
}

fn counted_rollout(t: &mut Timeline) {
    let pool = &mut install(t, Style::OldV1beta1);
    t.expect("settled", "complete 2/2: 2 updated");
    edit(t, pool, |pool| pool.image = "b");
    t.expect("a new image", "progressing 0/2: 2 waiting");
    t.wait(1);
    begin(t, pool);
    t.expect("new-0 is created", "progressing 0/3: 1 updating, 2 waiting");
    t.wait(10);
    swap(t, pool, "new-0", "old-0");
    t.wait(10);
    step(t, pool, |pool, _| pool.remove("old-0"));
    t.expect("it replaces old-0", "progressing 1/2: 1 updated, 1 waiting");
    t.disconnect();
    t.wait(7);
    t.expect("an outage", "unknown ?/2: 2 unknown");
    t.reconnect();
    pause(t, pool, true);
    t.wait(300);
    t.expect("the pool has been paused for long", "held 1/2: 1 updated, 1 paused");
    pause(t, pool, false);
    step(t, pool, |pool, now| pool.launch("new-1", now));
    t.wait(10);
    t.restart();
    t.expect("it is resumed, and a restart", "progressing 1/3: 1 updated, 1 updating, 1 waiting");
    t.wait(121);
    t.expect("the deadline passes", "stalled 1/3: 1 updated, 1 updating, 1 waiting");
    swap(t, pool, "new-1", "old-1");
    step(t, pool, |pool, _| pool.remove("old-1"));
    t.expect("new-1 replaces old-1", "complete 2/2: 2 updated");
}

fn edit_not_passed_on(t: &mut Timeline) {
    let pool = &mut install(t, Style::V1beta2);
    t.expect("settled", "complete 2/2: 2 updated");
    edit(t, pool, |pool| pool.image = "b");
    step(t, pool, |_, _| ());
    t.expect("a new image is observed", "progressing 0/2: 2 waiting");
}

fn last_replacement(t: &mut Timeline) {
    let pool = &mut install(t, Style::V1beta2);
    t.expect("settled", "complete 2/2: 2 updated");
    edit(t, pool, |pool| pool.image = "b");
    begin(t, pool);
    t.wait(10);
    swap(t, pool, "new-0", "old-0");
    step(t, pool, |pool, now| pool.drain("old-1", now));
    t.wait(10);
    step(t, pool, |pool, _| ["old-0", "old-1"].into_iter().for_each(|name| pool.remove(name)));
    t.expect("the old Machines go first", "progressing 1/2: 1 updated, 1 waiting");
    t.wait(10);
    step(t, pool, |pool, now| pool.launch("new-1", now));
    t.wait(10);
    t.expect("new-1 is created", "progressing 1/2: 1 updated, 1 notReady");
}
