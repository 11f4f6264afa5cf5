//! Pools whose claims all look current, or that look busy, each beside a healthy twin.

use rollout_exporter::{
    model::Phase,
    systems::karpenter::{NODE_CLAIMS, NODE_CLASSES, NODE_POOLS},
};
use serde_json::json;

use super::{fixtures::*, story::Story};
use crate::harness::{World, edit, minutes};

#[test]
fn a_static_pool_that_is_short_of_nodes_stalls_however_often_claims_are_refused() {
    let mut story = Story::new(json!({"replicas": 2}), 2);
    story.retire_one();
    assert_eq!(standing(&mut story.world), "progressing 1/2: 1 updated, 1 waiting");
    assert_eq!(story.world.cause(NODE_POOLS.kind, POOL), "1 node not created yet");
    for round in 1..=13 {
        let refused = story.launch(Machine::requested);
        story.wait(1);
        story.remove(&refused);
        assert_eq!(story.wait(9), if round > 12 { Phase::Stalled } else { Phase::Progressing }, "round {round}");
    }
    story.launch(Machine::ready);
    assert_eq!(story.wait(0), Phase::Complete);
}

#[test]
fn a_static_pool_that_fills_slowly_never_stalls() {
    for mut story in Story::both(json!({"replicas": 1}), 1) {
        story.edit(json!({"replicas": 4}));
        for _ in 0..3 {
            assert_eq!(story.wait(100), Phase::Progressing);
            story.launch(Machine::ready);
        }
        assert_eq!(story.wait(0), Phase::Complete);
    }
}

#[test]
fn nodes_that_have_never_worked_are_unfinished_and_those_that_fall_sick_are_not() {
    let start = World::start_time();
    let joined = |name| Machine::ready(name, "v1", start).node_ready("False", start);
    let stuck = |name| joined(name).with(condition("Initialized", "Unknown", "NodeNotReady", start));
    for (spec, machines, at_first, later) in [
        (json!({"replicas": 2}), [stuck("a"), stuck("b")], Phase::Progressing, Phase::Stalled),
        (json!({"replicas": 2}), [stuck("a"), joined("b")], Phase::Progressing, Phase::Stalled),
        (json!({}), [stuck("a"), stuck("b")], Phase::Complete, Phase::Stalled),
        (json!({}), [stuck("a"), joined("b")], Phase::Complete, Phase::Complete),
        (json!({"replicas": 2}), [joined("a"), joined("b")], Phase::Complete, Phase::Complete),
    ] {
        let mut world = world_with(&edit(&pool("v1", start), json!({"spec": spec})), &machines);
        assert_eq!(report(&mut world).phase, at_first, "{spec}");
        world.advance(minutes(360));
        world.restart();
        assert_eq!(report(&mut world).phase, later, "{spec}");
    }
}

#[test]
fn a_node_without_its_claim_is_unknown_unless_it_is_going() {
    let mut story = Story::new(json!({}), 2);
    story.world.delete(&NODE_CLAIMS, &story.old[0].claim);
    assert_eq!(standing(&mut story.world), "unknown 1/2: 1 updated, 1 unknown");
    story.change(0, |machine, now| machine.node(json!({"metadata": {"deletionTimestamp": now}})));
    story.world.delete(&NODE_CLAIMS, &story.old[0].claim);
    assert_eq!(standing(&mut story.world), "complete 1/1: 1 updated");
}

#[test]
fn a_restore_from_backup_is_not_complete() {
    let (pool, machine) = (pool("v1", long_ago()), Machine::ready("a", "v1", long_ago()));
    let stripped = json!({"status": null});
    let ahead = edit(&condition("ValidationSucceeded", "True", "", long_ago()), json!({"observedGeneration": 7}));
    for (pool, machine) in [
        (edit(&pool, stripped.clone()), machine.clone()),
        (pool.clone(), Machine { node: None, ..machine.claim(stripped) }),
        (edit(&pool, json!({"status": {"conditions": [ahead]}})), machine),
    ] {
        assert_eq!(report(&mut world_with(&pool, &[machine])).phase, Phase::Progressing);
    }
}

#[test]
fn an_edit_to_the_node_class_is_work_until_the_pool_has_observed_it() {
    let reference = json!({"group": "karpenter.k8s.aws", "kind": "EC2NodeClass"});
    for mut story in Story::both(json!({"template": {"spec": {"nodeClassRef": reference}}}), 1) {
        let observe = |story: &mut Story, generation| {
            story.set_pool(edit(&story.pool, json!({"status": {"nodeClassObservedGeneration": generation}})));
        };
        observe(&mut story, 3);
        let class = json!({"metadata": {"name": "default", "generation": 4}});
        story.world.put(&NODE_CLASSES[0], &written(&class, "spec", story.now()));
        story.stalls_after_one_deadline();
        assert_eq!(
            story.world.cause(NODE_POOLS.kind, POOL),
            "Karpenter has not acted on an edit: EC2NodeClass default"
        );
        observe(&mut story, 4);
        assert_eq!(story.wait(0), Phase::Complete);
    }
}

#[test]
fn an_hour_a_day_adds_up_to_a_stall_unless_nodes_are_replaced() {
    // A world begins at noon, as the window ends.
    let window = budgets(json!([{"nodes": "1"}, {"nodes": "0", "schedule": "0 12 * * *", "duration": "23h"}]));
    for replaces in [false, true] {
        for mut story in Story::both(window.clone(), 6) {
            story.roll();
            for day in 1..=4 {
                assert_eq!(story.wait(23 * 60 - 1), Phase::Held);
                assert_eq!(story.wait(1), Phase::Progressing);
                let expected = if day > 2 && !replaces { Phase::Stalled } else { Phase::Progressing };
                assert_eq!(story.wait(30), expected, "day {day}");
                if replaces {
                    story.launch(Machine::ready);
                    story.retire_one();
                }
                story.wait(0);
                story.wait(30);
                if day == 3 && !replaces {
                    break;
                }
            }
        }
    }
}

#[test]
fn a_loop_of_replacements_that_never_register_is_stalled_at_first_sight() {
    let mut story = Story::new(json!({}), 2);
    story.drift("AMIDrift");
    story.registration_fails();
    story.wait(300);
    story.change(0, Machine::picked);
    story.launch(Machine::requested);
    story.world.restart();
    assert_eq!(story.wait(4), Phase::Stalled);
}
