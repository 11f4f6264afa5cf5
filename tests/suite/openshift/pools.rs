//! MachineConfigPool: exclusive counts from overlapping ones, and its clock.

use rollout_exporter::{model::Phase, systems::openshift::POOLS};
use serde_json::{Value, json};

use super::fixtures::{condition, pool, with_condition, written};
use crate::harness::{World, edit, minutes};

const KIND: &str = "MachineConfigPool";
const NAME: &str = "worker";

fn world_of(pool: &Value) -> World {
    let mut world = World::new();
    world.put(&POOLS, pool);
    world
}

fn fresh(target: &str, counters: [u32; 5]) -> Value {
    pool(target, counters, World::start_time())
}

/// The controller writes the status now. Its conditions are as old as a cordon of last month.
fn report(world: &mut World, counters: [u32; 5], spec: Value) {
    let last_month = World::start_time().minus(minutes(43_200));
    let object = edit(&pool("b", counters, last_month), json!({"spec": spec}));
    world.put(&POOLS, &written(&object, last_month, world.now));
}

#[track_caller]
fn assert_phase_across_restart(world: &mut World, expected: Phase) {
    assert_eq!(world.report(KIND, NAME).phase, expected);
    world.restart();
    assert_eq!(world.report(KIND, NAME).phase, expected, "after a restart");
}

#[test]
fn overlapping_counters_become_exclusive_states() {
    // Machines, updated, ready, unavailable, degraded.
    let rows = [
        ([3, 3, 3, 0, 0], "complete 3/3: 3 updated"),
        ([3, 3, 2, 1, 0], "progressing 2/3: 2 updated, 1 notReady"),
        ([3, 1, 1, 1, 0], "progressing 1/3: 1 updated, 1 updating, 1 waiting"),
        ([3, 1, 1, 0, 1], "progressing 1/3: 1 updated, 1 waiting, 1 failed"),
        ([59, 23, 22, 13, 7], "progressing 23/59: 22 updated, 5 updating, 24 waiting, 7 failed, 1 notReady"),
        ([3, 9, 9, 9, 9], "complete 3/3: 3 updated"),
        ([3, 1, 2, 9, 1], "progressing 1/3: 1 updated, 1 updating, 1 failed"),
        ([0, 0, 0, 0, 0], "empty 0/0"),
    ];
    for (counters, standing) in rows {
        assert_eq!(world_of(&fresh("b", counters)).standing(KIND, NAME), standing, "{counters:?}");
    }
    let changed = |patch| world_of(&edit(&fresh("b", [3, 1, 1, 1, 0]), patch)).standing(KIND, NAME);
    assert_eq!(changed(json!({"spec": {"paused": true}})), "held 1/3: 1 updated, 1 updating, 1 paused");
    assert_eq!(changed(json!({"status": {"updatedMachineCount": null}})), "progressing 0/3: 1 updating, 2 waiting");
    assert_eq!(changed(json!({"status": null})), "progressing ?/?");
    assert_eq!(changed(json!({"status": {"machineCount": -1}})), "unknown ?/?");
}

#[test]
fn counters_of_an_earlier_configuration_are_not_believed() {
    let edited = |pool: &Value, spec| {
        world_of(&edit(pool, json!({"metadata": {"generation": 3}, "spec": spec}))).standing(KIND, NAME)
    };
    let retarget = |name| json!({"configuration": {"name": format!("rendered-worker-{name}")}});
    let (settled, rolling) = (fresh("a", [3, 3, 3, 0, 0]), fresh("b", [3, 2, 2, 1, 0]));
    let no_messages = edit(&settled, json!({"status": {"conditions": null}}));
    assert_eq!(edited(&settled, retarget("b")), "progressing 0/3: 3 waiting");
    assert_eq!(edited(&no_messages, retarget("b")), "progressing 0/3: 3 waiting");
    assert_eq!(edited(&rolling, retarget("a")), "progressing 0/3: 1 updating, 2 waiting");
    assert_eq!(edited(&rolling, json!({"maxUnavailable": 2})), "progressing 2/3: 2 updated, 1 updating");
    assert_eq!(edited(&no_messages, json!({"maxUnavailable": 2})), "progressing 3/3: 3 updated");
}

#[test]
fn an_image_build_or_a_failed_render_is_work_with_every_node_updated() {
    let rows = [("RenderDegraded", "True"), ("ImageBuildDegraded", "True"), ("Updated", "False")];
    for (r#type, status) in rows {
        let pool = with_condition(&fresh("a", [3, 3, 3, 0, 0]), condition(r#type, status, World::start_time()));
        let report = world_of(&pool).report(KIND, NAME);
        let error = (status == "True").then_some(r#type);
        assert_eq!((report.phase, report.error.as_ref().map(|error| error.reason)), (Phase::Progressing, error));
    }
}

#[test]
fn max_unavailable_rounds_down_to_at_least_one() {
    let rows = [
        ("worker", json!(null), Some(1)),
        ("worker", json!(4), Some(4)),
        ("worker", json!(0), Some(1)),
        ("worker", json!("39%"), Some(3)),
        ("worker", json!("5%"), Some(1)),
        ("worker", json!("many"), None),
        ("arbiter", json!(4), Some(1)),
    ];
    for (name, limit, expected) in rows {
        let patch = json!({"metadata": {"name": name}, "spec": {"maxUnavailable": limit}});
        let pool = edit(&fresh("a", [10, 10, 10, 0, 0]), patch);
        assert_eq!(world_of(&pool).report(KIND, name).max_concurrent, expected, "{limit}");
    }
}

#[test]
fn a_slow_pool_is_quiet_until_a_node_takes_longer_than_the_deadline() {
    let mut world = World::new();
    for updated in 0..3 {
        report(&mut world, [3, updated, updated, 1, 0], json!({}));
        world.advance(minutes(120));
        assert_phase_across_restart(&mut world, Phase::Progressing);
    }
    world.advance(minutes(1));
    assert_phase_across_restart(&mut world, Phase::Stalled);
}

#[test]
fn flips_new_nodes_and_new_limits_do_not_hide_a_stuck_node() {
    let mut world = World::new();
    for round in 0..5 {
        let (machines, spec) = (3 + round, json!({"maxUnavailable": round + 1}));
        report(&mut world, [machines, machines - 1, machines - 1, 1, round % 2], spec.clone());
        world.advance(minutes(20));
        report(&mut world, [machines + 1, machines - 1, machines - 1, 2, round % 2], spec);
        world.advance(minutes(5));
    }
    assert_eq!(world.report(KIND, NAME).phase, Phase::Stalled);
    world.restart();
    world.advance(minutes(116));
    assert_eq!(world.report(KIND, NAME).phase, Phase::Stalled);
}

#[test]
fn a_paused_pool_never_stalls_and_gets_a_whole_deadline_afterwards() {
    let mut world = World::new();
    report(&mut world, [3, 0, 0, 1, 0], json!({"paused": true}));
    world.advance(minutes(20_000));
    assert_phase_across_restart(&mut world, Phase::Held);
    report(&mut world, [3, 0, 0, 1, 0], json!({}));
    world.advance(minutes(120));
    assert_phase_across_restart(&mut world, Phase::Progressing);
}

#[test]
fn a_controller_that_is_down_after_an_edit_stalls_the_pool() {
    let mut world = World::new();
    let patch = json!({"metadata": {"generation": 3}, "spec": {"configuration": {"name": "rendered-worker-b"}}});
    let long_ago = world.ago(minutes(9000));
    world.put(&POOLS, &written(&edit(&pool("a", [3, 3, 3, 0, 0], long_ago), patch), world.now, long_ago));
    world.advance(minutes(120));
    assert_phase_across_restart(&mut world, Phase::Progressing);
    world.advance(minutes(1));
    assert_phase_across_restart(&mut world, Phase::Stalled);
}

#[test]
fn a_dead_node_autoscaling_deletion_and_undated_work_stay_quiet() {
    let mut world = World::new();
    for machines in 3..9 {
        report(&mut world, [machines, machines - 1, machines - 2, 2, 0], json!({}));
        world.advance(minutes(5));
        assert_phase_across_restart(&mut world, Phase::Progressing);
        let was_whole = json!({"status": {"configuration": {"name": "rendered-worker-b"}}});
        let settled = pool("b", [machines, machines, machines - 1, 1, 0], world.now);
        world.put(&POOLS, &written(&edit(&settled, was_whole), world.now, world.now));
        world.advance(minutes(300));
        assert_phase_across_restart(&mut world, Phase::Complete);
    }
    let undated = pool("b", [3, 0, 0, 1, 0], world.ago(minutes(9000)));
    world.put(&POOLS, &undated);
    assert_phase_across_restart(&mut world, Phase::Progressing);
    world.put(&POOLS, &edit(&undated, json!({"metadata": {"deletionTimestamp": world.now}})));
    world.advance(minutes(300));
    assert_phase_across_restart(&mut world, Phase::Held);
}
