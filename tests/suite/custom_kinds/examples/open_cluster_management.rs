use serde_json::{Value, json};

use super::{Story, condition};
use crate::{
    harness::{World, edit, minutes},
    openshift::fixtures::written,
};

fn template(version: u32) -> Value {
    let manifest =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"v": version.to_string()}});
    json!({"workload": {"manifests": [manifest]}})
}

/// The summary counts only the clusters that have been given the current template.
fn replica_set(version: u32, given: u32, is_rolled_out: bool) -> Value {
    let summary = json!({
        "total": given, "applied": given, "available": given, "degraded": 0, "progressing": 0, "desiredTotal": 0, "updated": 0,
    });
    let (status, reason) = if is_rolled_out { ("True", "Complete") } else { ("False", "Progressing") };
    let conditions =
        [condition("PlacementVerified", "True", "AsExpected", 0), condition("PlacementRolledOut", status, reason, 0)];
    json!({
        "apiVersion": "work.open-cluster-management.io/v1alpha1", "kind": "ManifestWorkReplicaSet",
        "metadata": {"name": "web", "namespace": "ns", "generation": version},
        "spec": {
            "manifestWorkTemplate": template(version),
            "placementRefs": [{"name": "all", "rolloutStrategy": {"type": "Progressive"}}],
        },
        "status": {
            "conditions": conditions, "summary": summary,
            "placementSummary": [{"name": "all", "availableDecisionGroups": "1", "summary": summary}],
        },
    })
}

fn work(cluster: &str, version: u32, observed: u32, applied: &str) -> Value {
    let conditions = [
        condition("Applied", applied, "AppliedManifestWork", observed),
        condition("Available", "True", "ResourcesAvailable", observed),
        condition("Progressing", "False", "ConditionRulesAggregated", observed),
    ];
    let labels = json!({"work.open-cluster-management.io/manifestworkreplicaset": "ns.web"});
    json!({
        "apiVersion": "work.open-cluster-management.io/v1", "kind": "ManifestWork",
        "metadata": {"name": "webx7k2p", "namespace": cluster, "generation": version, "labels": labels},
        "spec": template(version), "status": {"conditions": conditions},
    })
}

pub fn replica_set_story() -> Story {
    let steps = vec![
        // The second cluster has yet to be given its first ManifestWork.
        (vec![work("east", 1, 1, "True"), replica_set(1, 1, false)], "progressing 1/1: 1 updated"),
        (vec![work("west", 1, 1, "True"), replica_set(1, 2, true)], "complete 2/2: 2 updated"),
        (vec![replica_set(2, 2, true)], "progressing 0/2: 2 waiting"),
        (vec![work("east", 2, 1, "True"), replica_set(2, 1, false)], "progressing 0/2: 1 updating, 1 waiting"),
        (vec![work("east", 2, 2, "True"), work("west", 2, 2, "False")], "progressing 1/2: 1 updated, 1 failed"),
        (vec![work("west", 2, 2, "True"), replica_set(2, 2, true)], "complete 2/2: 2 updated"),
    ];
    let stuck = (4, "west", "ApplyFailed");
    Story { example: "open-cluster-management", kind: "ManifestWorkReplicaSet", rollout: "ns/web", steps, stuck }
}

#[test]
fn a_replica_set_that_goes_to_all_at_once_completes_without_a_progressing_rule() {
    let mut played = replica_set_story().played(2);
    let placed = |names: &[&str]| {
        let references =
            Vec::from_iter(names.iter().map(|name| json!({"name": name, "rolloutStrategy": {"type": "All"}})));
        edit(&replica_set(1, 2, false), json!({"spec": {"placementRefs": references}}))
    };
    assert_eq!(played.after(&[placed(&["all"])]), "complete 2/2: 2 updated");
    assert_eq!(played.after(&[placed(&["all", "more"])]), "progressing 2/2: 2 updated");
}

fn policy(east: Option<&str>, west: Option<&str>) -> Value {
    let item =
        |(name, verdict)| edit(&json!({"clustername": name, "clusternamespace": name}), json!({"compliant": verdict}));
    json!({
        "apiVersion": "policy.open-cluster-management.io/v1", "kind": "Policy",
        "metadata": {"name": "audit", "namespace": "ns", "generation": 1},
        "spec": {"disabled": false, "remediationAction": "enforce", "policy-templates": []},
        "status": {"status": ([("east", east), ("west", west)].map(item))},
    })
}

pub fn policy_story() -> Story {
    let labels = json!({"policy.open-cluster-management.io/root-policy": "ns.audit"});
    let metadata = json!({"name": "ns.audit", "namespace": "east", "labels": labels});
    let replica = edit(&policy(None, None), json!({"metadata": metadata, "status": null}));
    let steps = vec![
        (vec![replica, policy(Some("Pending"), None)], "progressing 0/2: 1 updating, 1 waiting"),
        (vec![policy(Some("Compliant"), Some("NonCompliant"))], "progressing 1/2: 1 updated, 1 failed"),
        (vec![policy(Some("Compliant"), Some("Compliant"))], "complete 2/2: 2 updated"),
    ];
    let stuck = (1, "west", "NonCompliant");
    Story { example: "open-cluster-management", kind: "Policy", rollout: "ns/audit", steps, stuck }
}

#[test]
fn a_policys_replica_is_no_rollout_and_a_finding_is_no_failure() {
    let mut played = policy_story().played(2);
    assert!(played.world.find("Policy", "east/ns.audit").is_none());
    let informing =
        edit(&policy(Some("Compliant"), Some("NonCompliant")), json!({"spec": {"remediationAction": "inform"}}));
    played.after(&[informing]);
    played.world.advance(minutes(2));
    assert_eq!(played.after(&[]), "held 1/2: 1 updated, 1 paused");
}

#[test]
fn a_policys_verdicts_are_not_believed_just_after_an_edit() {
    for restarts in [false, true] {
        let mut played = policy_story().played(3);
        played.world.advance(minutes(600));
        let patch = json!({"metadata": {"generation": 2}, "spec": {"policy-templates": [{"objectDefinition": {}}]}});
        let edited = edit(&policy(Some("Compliant"), Some("Compliant")), patch);
        played.after(&[written(&edited, played.world.now, World::start_time())]);
        played.world.advance(minutes(1));
        if restarts {
            played.world.restart();
        }
        assert_eq!(played.after(&[]), "progressing 0/2: 2 waiting");
        played.world.advance(minutes(1));
        assert_eq!(played.after(&[]), "complete 2/2: 2 updated");
    }
}
