use rollout_exporter::{
    model::{Phase, State},
    systems::{
        Options,
        fleet::{self, BUNDLES},
    },
};
use serde_json::{Value, json};

use super::fixtures::bundle;
use crate::{
    harness::{World, damaged, edit, minutes},
    openshift::fixtures::written,
};

const WEB: &str = "fleet-default/web";

fn world_with(object: &Value) -> World {
    let mut world = World::of(fleet::systems);
    world.put(&BUNDLES, object);
    world
}

#[test]
fn each_counter_has_its_state() {
    for (summary, unavailable, expected) in [
        (json!({"ready": 4}), 0, "complete 4/4: 4 updated"),
        (json!({"ready": 3, "modified": 1}), 0, "complete 4/4: 4 updated"),
        (json!({"ready": 3, "pending": 1}), 0, "progressing 3/4: 3 updated, 1 waiting"),
        (json!({"ready": 3, "errApplied": 1}), 1, "progressing 3/4: 3 updated, 1 failed"),
        (json!({"ready": 3, "notReady": 1}), 1, "held 3/4: 3 updated, 1 notReady"),
        (json!({}), 0, "empty 0/0"),
        // From 0.16, and before.
        (json!({"ready": 1, "waitApplied": 5}), 2, "progressing 1/6: 1 updated, 2 updating, 3 waiting"),
        (json!({"ready": 1, "waitApplied": 2, "outOfSync": 3}), 2, "progressing 1/6: 1 updated, 2 updating, 3 waiting"),
        // The broken ones use up the budget.
        (
            json!({"notReady": 1, "errApplied": 1, "waitApplied": 4}),
            2,
            "progressing 0/6: 4 waiting, 1 failed, 1 notReady",
        ),
        // The first summary after an edit, before 0.16.
        (json!({"ready": 6}), 2, "progressing 4/6: 4 updated, 2 updating"),
        // Nothing is in flight, and Fleet still holds two back: they are paused.
        (json!({"ready": 4, "waitApplied": 2}), 0, "held 4/6: 4 updated, 2 paused"),
        (json!({"ready": 4, "outOfSync": 2}), 0, "held 4/6: 4 updated, 2 paused"),
        (json!({"desiredReady": 4, "ready": 3, "aNewCounter": 1}), 0, "unknown 3/4: 3 updated, 1 unknown"),
        (json!({"desiredReady": 1, "ready": -1}), 0, "unknown ?/?"),
    ] {
        assert_eq!(
            world_with(&bundle("web", 1, summary.clone(), unavailable)).standing("Bundle", WEB),
            expected,
            "{summary}"
        );
    }
}

#[test]
fn the_spec_changes_what_the_counters_mean() {
    let halfway = bundle("web", 1, json!({"ready": 2, "notReady": 1, "waitApplied": 3}), 2);
    for (patch, expected, max_concurrent) in [
        (json!({}), "progressing 2/6: 2 updated, 1 updating, 2 waiting, 1 notReady", Some(2)),
        (json!({"spec": {"paused": true}}), "held 2/6: 2 updated, 3 paused, 1 notReady", Some(2)),
        (json!({"metadata": {"generation": 2}}), "progressing 0/6: 1 updating, 4 waiting, 1 notReady", Some(2)),
        (
            json!({"spec": {"rolloutStrategy": null}, "status": {"maxUnavailable": 6, "unavailable": 1}}),
            "held 2/6: 2 updated, 3 paused, 1 notReady",
            None,
        ),
        (
            json!({"spec": {"rolloutStrategy": {"maxUnavailable": 0}}, "status": {"maxUnavailable": null, "unavailable": 1}}),
            "held 2/6: 2 updated, 3 paused, 1 notReady",
            Some(0),
        ),
        (json!({"status": null}), "progressing ?/?", None),
        (json!({"spec": {"paused": "yes"}}), "unknown ?/?", None),
    ] {
        let mut world = world_with(&edit(&halfway, patch.clone()));
        assert_eq!(world.standing("Bundle", WEB), expected, "{patch}");
        assert_eq!(world.report("Bundle", WEB).max_concurrent, max_concurrent, "{patch}");
    }
}

#[test]
fn only_a_new_spec_makes_the_counters_stale() {
    let settled = bundle("web", 1, json!({"ready": 4}), 0);
    let mut world = world_with(&settled);
    let new_budget = json!({"metadata": {"generation": 2}, "spec": {"rolloutStrategy": {"maxUnavailable": 3}}});
    world.put(&BUNDLES, &edit(&settled, new_budget));
    assert_eq!(world.standing("Bundle", WEB), "progressing 4/4: 4 updated");
    world.put(&BUNDLES, &edit(&settled, json!({"metadata": {"generation": 3}, "spec": {"helm": {"version": "2"}}})));
    assert_eq!(world.standing("Bundle", WEB), "progressing 0/4: 4 waiting");
    assert_eq!(world.report("Bundle", WEB).generation_lag(), Some(2));
}

#[test]
fn an_error_of_the_bundle_is_told_from_the_digest_of_its_clusters() {
    let digest = "NotReady(1) [Cluster fleet-default/a]; deployment.apps web/web [progressing]";
    for (generation, reason, message, expected) in [
        (2, "Error", "targeting error: bad template", true),
        (2, "", "targeting error: bad template", true),
        (1, "Error", "targeting error: bad template", true),
        (2, "", digest, false),
        (1, "Error", digest, false),
    ] {
        let conditions = json!([{"type": "Ready", "status": "False", "reason": reason, "message": message}]);
        let patch = json!({"metadata": {"generation": generation}, "status": {"conditions": conditions}});
        let mut world = world_with(&edit(&bundle("web", 1, json!({"ready": 1, "notReady": 1}), 1), patch));
        let error = world.scrape().value("fleet_rollout_error", &[("reason", "BundleError")]);
        assert_eq!(error.is_some(), expected, "{generation} {reason} {message}");
    }
}

#[test]
fn clusters_that_start_up_after_a_change_are_not_held_at_once() {
    let mut world = world_with(&bundle("web", 1, json!({"ready": 2}), 0));
    world.put(&BUNDLES, &bundle("web", 2, json!({"waitApplied": 2}), 2));
    world.advance(minutes(15));
    world.put(&BUNDLES, &bundle("web", 2, json!({"notReady": 2}), 2));
    world.advance(minutes(9));
    assert_eq!(world.standing("Bundle", WEB), "progressing 0/2: 2 notReady");
    world.advance(minutes(1));
    assert_eq!(world.standing("Bundle", WEB), "held 0/2: 2 notReady");
    world.put(&BUNDLES, &bundle("web", 2, json!({"ready": 2}), 0));
    world.put(&BUNDLES, &bundle("web", 2, json!({"ready": 1, "notReady": 1}), 1));
    assert_eq!(world.report("Bundle", WEB).phase, Phase::Held);
}

#[test]
fn clusters_that_are_starting_up_at_first_sight_are_not_held_either() {
    let ago = |count| World::start_time().minus(minutes(count));
    for (edited, last_write, expected) in
        [(0, 0, Phase::Progressing), (180, 9, Phase::Progressing), (180, 10, Phase::Held), (43_200, 1, Phase::Held)]
    {
        let starting = written(&bundle("web", 2, json!({"notReady": 2}), 2), ago(edited), ago(last_write));
        let short_deadline = json!({"metadata": {"annotations": {"rollout-exporter/progress-deadline": "1m"}}});
        let mut world = world_with(&edit(&starting, short_deadline));
        assert_eq!(world.report("Bundle", WEB).phase, expected, "{edited} {last_write}");
        world.advance(minutes(10));
        assert_eq!(world.report("Bundle", WEB).phase, Phase::Held);
    }
}

#[test]
fn a_slow_wave_that_then_starts_up_does_not_stall() {
    let mut world = world_with(&bundle("web", 1, json!({"ready": 2}), 0));
    world.put(&BUNDLES, &bundle("web", 2, json!({"waitApplied": 2}), 2));
    world.advance(minutes(25));
    world.put(&BUNDLES, &bundle("web", 2, json!({"notReady": 2}), 2));
    for _ in 0..20 {
        world.advance(minutes(1));
        assert_ne!(world.report("Bundle", WEB).phase, Phase::Stalled);
    }
}

#[test]
fn agent_bundles_are_left_out_unless_asked_for() {
    let agent = bundle("fleet-agent-c1", 1, json!({"ready": 1}), 0);
    let from_git =
        json!({"metadata": {"name": "fleet-agent-x", "labels": {"fleet.cattle.io/repo-name": "fleet-agent"}}});
    for include_agent_bundles in [false, true] {
        let mut world = World::of(move || fleet::with(Options { include_agent_bundles, ..Default::default() }));
        world.put(&BUNDLES, &agent);
        world.put(&BUNDLES, &edit(&agent, from_git.clone()));
        assert_eq!(world.find("Bundle", "fleet-default/fleet-agent-c1").is_some(), include_agent_bundles);
        assert!(world.find("Bundle", "fleet-default/fleet-agent-x").is_some());
    }
}

#[test]
fn any_counters_sum_to_the_total_and_any_damage_is_survived() {
    let mut random = fastrand::Rng::with_seed(9);
    let mut world = World::of(fleet::systems);
    for _ in 0..500 {
        let counters = ["pending", "errApplied", "waitApplied", "notReady", "outOfSync", "modified", "ready"];
        let summary: Value = counters.into_iter().map(|counter| (counter, random.u32(..4))).collect();
        let object = bundle("web", random.u64(1..3), summary, random.u64(..12));
        world.put(&BUNDLES, &object);
        let counts = world.report("Bundle", WEB).counts.unwrap();
        let summary = &object["status"]["summary"];
        assert_eq!(summary["desiredReady"], counts.total());
        assert!(counts[State::Updated] <= summary["ready"].as_u64().unwrap() + summary["modified"].as_u64().unwrap());

        world.put(&BUNDLES, &damaged(&object, &mut random));
        assert!(world.find("Bundle", WEB).is_some());
    }
}
