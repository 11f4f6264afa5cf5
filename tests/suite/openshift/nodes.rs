//! A pool beside its Nodes, its MachineConfigs and the cluster's update.

use rollout_exporter::{
    engine::Health,
    model::{Phase, Time},
    systems::{
        node::NODES,
        openshift::{self, CLUSTER_OPERATORS, CLUSTER_VERSIONS, CONFIG_NODES, MACHINE_CONFIGS, POOLS},
    },
};
use serde_json::{Value, json};

use super::fixtures::*;
use crate::harness::{World, edit, minutes};

const KIND: &str = "MachineConfigPool";
const EVICTION: &str = r#"failed to drain node: error when evicting pods/"db-0" -n "shop": global timeout reached"#;

fn annotated(node: &Value, annotations: &[(&str, &str)]) -> Value {
    let pairs =
        annotations.iter().map(|(key, value)| (format!("machineconfiguration.openshift.io/{key}"), json!(value)));
    edit(node, json!({"metadata": {"annotations": Value::Object(pairs.collect())}}))
}

fn node(name: &str, current: &str, desired: &str) -> Value {
    let ready = condition("Ready", "True", World::start_time());
    let node = json!({"metadata": {"name": name, "labels": {"worker": ""}}, "status": {"conditions": [ready]}});
    let [current, desired] = [current, desired].map(|config| format!("rendered-worker-{config}"));
    annotated(&node, &[("currentConfig", &current), ("desiredConfig", &desired), ("state", "Done")])
}

fn workers(target: &str, counters: [u32; 5], since: Time) -> Value {
    let selectors = json!({"nodeSelector": {"matchLabels": {"worker": ""}}, "machineConfigSelector": {"matchLabels": {"role": "worker"}}});
    let pool = edit(&pool(target, counters, since), json!({"spec": selectors}));
    written(&edit(&pool, json!({"spec": {"configuration": {"source": [{"name": "00-worker"}]}}})), since, since)
}

fn world_with(target: &str, counters: [u32; 5], nodes: &[Value]) -> World {
    let mut world = World::of(openshift::systems);
    world.put(&POOLS, &workers(target, counters, world.ago(minutes(360))));
    nodes.iter().for_each(|node| world.put(&NODES, node));
    world
}

#[test]
fn each_node_has_a_state_and_the_counters_stand_in_when_nodes_cannot_be_read() {
    let nodes = [
        node("done", "b", "b"),
        node("next", "a", "a"),
        node("rebooting", "a", "b"),
        annotated(&node("draining", "a", "b"), &[("desiredDrain", "drain-b"), ("lastAppliedDrain", "uncordon-a")]),
        annotated(&node("stuck", "a", "b"), &[("state", "Degraded"), ("reason", EVICTION)]),
        edit(&node("cordoned", "a", "a"), json!({"spec": {"unschedulable": true}})),
        edit(&node("windows", "a", "a"), json!({"metadata": {"labels": {"kubernetes.io/os": "windows"}}})),
        edit(&node("infra", "a", "a"), json!({"metadata": {"labels": {"infra": ""}}})),
    ];
    let mut world = world_with("b", [6, 1, 1, 4, 1], &nodes);
    let infra = json!({"metadata": {"name": "infra"}, "spec": {"nodeSelector": {"matchLabels": {"infra": ""}}}});
    world.put(&POOLS, &edit(&pool("i", [1, 1, 1, 0, 0], world.now), infra));
    for (name, reason) in [
        ("done", "UpToDate"),
        ("next", "Queued"),
        ("rebooting", "Updating"),
        ("draining", "Draining"),
        ("cordoned", "Cordoned"),
    ] {
        assert_eq!(world.target(KIND, "worker", name).reason, reason);
    }
    assert_eq!(world.report(KIND, "worker").counts.unwrap().total(), 6);
    assert!(world.cause(KIND, "worker").starts_with("1 node cannot drain: pod shop/db-0;"));
    world.set_health(&NODES, Health::Forbidden);
    assert_eq!(world.standing(KIND, "worker"), "stalled 1/6: 1 updated, 3 updating, 1 waiting, 1 failed");
}

#[test]
fn the_pool_alone_names_its_degraded_nodes() {
    let mut world = world_with("b", [3, 1, 1, 2, 2], &[]);
    let message = ["w1", "w2"].map(|name| format!("Node {name} is reporting: {EVICTION:?}")).join(", ");
    let degraded = edit(&condition("NodeDegraded", "True", world.now), json!({"message": message}));
    world.put(&POOLS, &with_condition(&workers("b", [3, 1, 1, 2, 2], world.now), degraded));
    assert_eq!(world.cause(KIND, "worker"), "nodes cannot drain: w1, w2 (pod shop/db-0); 2 nodes failed");
}

#[test]
fn a_drains_error_outlasts_each_retry_and_goes_with_the_drain() {
    let draining = annotated(&node("w1", "a", "b"), &[("desiredDrain", "drain-b")]);
    let mut world = world_with("b", [1, 0, 0, 1, 0], &[draining]);
    let blocked = "1 node cannot drain: pod shop/db-0";
    for (status, message, cause) in
        [("Unknown", EVICTION, blocked), ("Unknown", "Draining node.", blocked), ("True", "", "1 node draining")]
    {
        let drained = edit(&condition("Drained", status, world.now), json!({"message": message}));
        world.put(&CONFIG_NODES, &json!({"metadata": {"name": "w1"}, "status": {"conditions": [drained]}}));
        assert_eq!(world.cause(KIND, "worker"), cause);
    }
}

#[test]
fn nodes_that_never_came_back_stall_and_those_that_fall_sick_later_do_not() {
    // The fixture's pool last settled on `a`.
    for (target, phase) in [("b", Phase::Stalled), ("a", Phase::Complete)] {
        let sick = with_condition(&node("w1", target, target), condition("Ready", "False", World::start_time()));
        for nodes in [&[sick][..], &[]] {
            assert_eq!(world_with(target, [1, 1, 0, 1, 0], nodes).report(KIND, "worker").phase, phase);
        }
    }
}

#[test]
fn no_node_has_a_release_before_it_is_rendered() {
    for nodes in [&[node("w1", "a", "a")][..], &[]] {
        let mut world = world_with("a", [1, 1, 1, 0, 0], nodes);
        let history = [entry("Partial", NEW, world.now), entry("Completed", OLD, world.ago(minutes(9000)))];
        world.put(&CLUSTER_VERSIONS, &cluster_version(&history));
        world.put(&CLUSTER_OPERATORS, &operator("machine-config", OLD, world.ago(minutes(9000))));
        for name in ["etcd", "dns"] {
            world.advance(minutes(100));
            assert_eq!(world.standing(KIND, "worker"), "progressing 0/1: 1 waiting");
            world.put(&CLUSTER_OPERATORS, &operator(name, NEW, world.now));
            world.restart();
        }
        world.put(&CLUSTER_OPERATORS, &operator("machine-config", NEW, world.now));
        assert_eq!(world.standing(KIND, "worker"), "complete 1/1: 1 updated");
    }
}

#[test]
fn a_selected_machine_config_has_to_be_rendered() {
    let mut world = world_with("a", [1, 1, 1, 0, 0], &[]);
    let mut add = |name, role| {
        let metadata = json!({"name": name, "labels": {"role": role}, "creationTimestamp": world.ago(minutes(200))});
        world.put(&MACHINE_CONFIGS, &json!({"metadata": metadata}));
        world.restart();
        (world.report(KIND, "worker").phase, world.cause(KIND, "worker"))
    };
    assert_eq!(add("00-worker", "worker").0, Phase::Complete);
    assert_eq!(add("99-master", "master").0, Phase::Complete);
    let cause = "its configuration has not been rendered again: MachineConfig 99-ntp; 1 node waiting to start";
    assert_eq!(add("99-ntp", "worker"), (Phase::Stalled, cause.to_owned()));
}

#[test]
fn an_edited_or_deleted_machine_config_has_to_be_rendered() {
    let config = |name, generation, at| {
        let metadata = json!({"name": name, "generation": generation, "labels": {"role": (name != "rendered-worker-a").then_some("worker")}});
        written(&json!({"metadata": metadata}), at, at)
    };
    let mut world = world_with("a", [1, 1, 1, 0, 0], &[]);
    let sources = json!({"spec": {"configuration": {"source": [{"name": "00-worker"}, {"name": "99-ntp"}]}}});
    world.put(&POOLS, &edit(&workers("a", [1, 1, 1, 0, 0], world.ago(minutes(9))), sources));
    for name in ["00-worker", "99-ntp", "rendered-worker-a"] {
        world.put(&MACHINE_CONFIGS, &config(name, 2, world.ago(minutes(10))));
    }
    assert_eq!(world.standing(KIND, "worker"), "complete 1/1: 1 updated");
    world.put(&MACHINE_CONFIGS, &config("99-ntp", 3, world.now));
    for _ in ["running", "restarted"] {
        assert_eq!(world.standing(KIND, "worker"), "progressing 0/1: 1 waiting");
        world.restart();
    }
    world.advance(minutes(1));
    assert_eq!(world.standing(KIND, "worker"), "complete 1/1: 1 updated");
    world.delete(&MACHINE_CONFIGS, &config("99-ntp", 3, world.now));
    world.advance(minutes(5));
    assert!(world.cause(KIND, "worker").contains("rendered again: MachineConfig 99-ntp"));
}

#[test]
fn an_update_to_a_release_with_no_version_is_dated_by_its_history() {
    let mut world = World::of(openshift::systems);
    world.put(&CLUSTER_VERSIONS, &cluster_version(&[entry("Partial", "", world.ago(minutes(61)))]));
    assert_eq!(world.report("ClusterVersion", "version").phase, Phase::Stalled);
}
