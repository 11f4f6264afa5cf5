//! What a stuck profile says is in its way, and since when.

use serde_json::json;

use super::scene::{CLUSTERS, KIND, QUOTA, Scene};
use crate::harness::minutes;

fn released_but_for_the_last() -> Scene {
    let mut scene = Scene::settled(true, json!({}));
    scene.release("2");
    scene.start(&CLUSTERS);
    scene.deploy(&["c1", "c2"]);
    scene
}

#[test]
fn a_wait_for_a_missing_dependency_names_it_and_is_dated() {
    let mut scene = Scene::new(true);
    scene.create(json!({"dependsOn": ["base"]}));
    scene.hand(&CLUSTERS);
    let sentence =
        "ClusterProfile base is a dependency. The ClusterSummary instance for this profile/cluster was not found";
    CLUSTERS.iter().for_each(|name| scene.summary(name, json!({"status": {"dependencies": sentence}})));
    scene.quiet_for(30, |_| {});
    scene.pass(minutes(1));
    scene.expect("stalled 0/3: 3 waiting");
    scene.expect_cause("3 clusters waiting for a dependency: ClusterProfile base");
}

#[test]
fn a_time_in_the_future_does_not_keep_a_dependent_from_stalling() {
    for has_managed_fields in [true, false] {
        let mut scene = released_but_for_the_last();
        scene.has_managed_fields = has_managed_fields;
        scene.feature("c1", json!({"lastAppliedTime": scene.watching.now.plus(minutes(9000))}));
        scene.name = "dashboard";
        scene.create(json!({"dependsOn": ["ingress"]}));
        scene.hand(&CLUSTERS);
        scene.deploy(&["c1", "c2"]);
        scene.summary("c3", json!({"status": {"dependencies": "ClusterProfile ingress is a dependency"}}));
        scene.watching.report(KIND, "dashboard");
        scene.pass(minutes(31));
        assert_eq!(scene.watching.standing(KIND, "dashboard"), "stalled 2/3: 2 updated, 1 waiting");
    }
}

#[test]
fn a_teardown_is_dated_by_the_deletion_of_its_summary() {
    let mut scene = Scene::settled(true, json!({}));
    scene.matching(&["c1", "c2"]);
    let status = json!({"dependencies": "web still depends on this profile and has not been removed yet"});
    scene.summary("c3", json!({"metadata": {"deletionTimestamp": scene.watching.now}, "status": status}));
    scene.quiet_for(30, |_| {});
    scene.pass(minutes(1));
    scene.expect("stalled 2/3: 2 updated, 1 updating");
    scene.expect_cause("1 cluster still being withdrawn from: web");
}

#[test]
fn neither_a_heartbeat_nor_new_error_text_restarts_the_clock() {
    let mut scene = released_but_for_the_last();
    for minute in 0..=31 {
        scene.cluster("c3", json!({"status": {"agentLastReportTime": scene.watching.now}}));
        scene.fail("c3", &format!("attempt {minute} failed"));
        scene.watching.report(KIND, "ingress");
        scene.pass(minutes(1));
    }
    scene.expect("stalled 2/3: 2 updated, 1 failed");
}

#[test]
fn a_failure_that_is_not_counted_or_is_on_an_unready_cluster_keeps_its_message() {
    let mut scene = released_but_for_the_last();
    scene.pass(minutes(5));
    scene.feature("c3", json!({"failureMessage": QUOTA, "lastAppliedTime": scene.watching.now}));
    scene.expect_target("c3", "updating Retrying");
    assert_eq!(scene.watching.message(KIND, "ingress", "c3"), QUOTA);
    scene.cluster("c3", json!({"status": {"connectionStatus": "Down", "failureMessage": "no route to host"}}));
    assert_eq!(scene.watching.message(KIND, "ingress", "c3"), format!("no route to host; {QUOTA}"));
}

#[test]
fn a_failure_from_before_the_latest_edit_is_marked_as_such() {
    let mut scene = released_but_for_the_last();
    scene.fail("c3", QUOTA);
    scene.pass(minutes(5));
    scene.release("3");
    scene.hand(&["c3"]);
    scene.expect_target("c3", "updating AwaitingRetry");
    assert_eq!(scene.watching.message(KIND, "ingress", "c3"), format!("before the latest edit: {QUOTA}"));
}
