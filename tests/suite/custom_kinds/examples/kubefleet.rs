use serde_json::{Value, json};

use super::{Story, condition};
use crate::harness::edit;

const STAGES: [&str; 6] = ["Scheduled", "RolloutStarted", "Overridden", "WorkSynchronized", "Applied", "Available"];

/// Its conditions end with the stage that is false, if there is one.
fn member(name: &str, stops_at: &str) -> Value {
    let passed = STAGES.iter().take_while(|stage| **stage != stops_at).map(|stage| condition(stage, "True", stage, 1));
    let stopped = (!stops_at.is_empty()).then(|| condition(stops_at, "False", "NotYet", 1));
    json!({"clusterName": name, "conditions": Vec::from_iter(passed.chain(stopped))})
}

/// An edit of the selected resources makes a new snapshot, and no new generation.
fn placement(snapshot: u32, scheduled: &str, members: &[Value]) -> Value {
    json!({
        "apiVersion": "placement.kubernetes-fleet.io/v1beta1", "kind": "ClusterResourcePlacement",
        "metadata": {"name": "shop", "generation": 1},
        "spec": {
            "resourceSelectors": [{"group": "", "version": "v1", "kind": "Namespace", "name": "shop"}],
            "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": "25%"}},
        },
        "status": {
            "conditions": [condition("ClusterResourcePlacementScheduled", scheduled, "Scheduling", 1)],
            "observedResourceIndex": snapshot.to_string(), "placementStatuses": members,
        },
    })
}

fn stages(snapshot: u32, [first, second, third]: [&str; 3]) -> Vec<Value> {
    vec![placement(snapshot, "True", &[member("member1", first), member("member2", second), member("member3", third)])]
}

pub fn story() -> Story {
    let mut refused = stages(1, ["", "Applied", "RolloutStarted"]);
    refused[0]["status"]["placementStatuses"][1]["failedPlacements"] = json!([{"version": "v1", "kind": "Service", "name": "cart", "condition": condition("Applied", "False", "FailedToApply", 1)}]);
    let steps = vec![
        (stages(0, ["", "", ""]), "complete 3/3: 3 updated"),
        (stages(1, ["Available", "RolloutStarted", "RolloutStarted"]), "progressing 0/3: 1 updating, 2 waiting"),
        (refused, "progressing 1/3: 1 updated, 1 waiting, 1 failed"),
        (stages(1, ["", "", ""]), "complete 3/3: 3 updated"),
    ];
    let stuck = (2, "member2", "ApplyFailed");
    Story { example: "kubefleet", kind: "ClusterResourcePlacement", rollout: "shop", steps, stuck }
}

#[test]
fn a_placement_is_not_complete_before_the_scheduler_has_found_every_cluster() {
    let mut played = story().played(1);
    // A quarter of three, rounded up as the rollout controller does.
    assert_eq!(played.world.report("ClusterResourcePlacement", "shop").max_concurrent, Some(1));
    let edited = json!({"metadata": {"generation": 2}, "spec": {"policy": {"placementType": "PickN"}}});
    assert_eq!(played.after(&[edit(&stages(0, ["", "", ""])[0], edited)]), "progressing 0/3: 3 waiting");
    assert!(played.after(&[placement(0, "Unknown", &[])]).starts_with("progressing"));
    let nameless = json!({"conditions": [condition("Scheduled", "False", "ScheduleFailed", 1)]});
    assert_eq!(
        played.after(&[placement(0, "False", &[member("member1", ""), nameless])]),
        "progressing 1/1: 1 updated"
    );
    assert_eq!(played.world.cause("ClusterResourcePlacement", "shop"), "error NotScheduled");
}
