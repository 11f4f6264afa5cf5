//! The examples, on objects that look finished or whose cause is in a condition.

use serde_json::{Value, json};

use super::{
    check_config::outcome,
    fixtures::{example, file_of},
};
use crate::{
    harness::{World, edit, minutes},
    openshift::fixtures::written,
};

/// The row of `status`, six hours after the objects were last written.
fn row(definition: &str, objects: &[Value]) -> String {
    let start = World::start_time();
    let dump = Vec::from_iter(objects.iter().map(|object| written(object, start, start).to_string())).join("\n");
    let (files, at) = ([file_of(definition), file_of(&dump)], start.plus(minutes(360)).to_string());
    let [config, dump] = files.each_ref().map(|file| file.path().to_str().unwrap());
    let (_, stdout, stderr) = outcome(&["status", "--config", config, "--from-file", dump, "--at", &at]);
    Vec::from_iter(stdout.lines().nth(1).unwrap_or(&stderr).split_whitespace().skip(2)).join(" ")
}

fn definition(name: &str) -> String {
    std::fs::read_to_string(example(name)).unwrap()
}

fn object(api_version: &str, kind: &str, status: Value) -> Value {
    let metadata = json!({"name": "web", "namespace": "ns", "generation": 2});
    let spec = json!({"replicas": 2, "template": {}});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec, "status": edit(&json!({"observedGeneration": 2}), status)})
}

fn daemon_set(available: u32) -> Value {
    let counters = json!({"desiredNumberScheduled": 2, "currentNumberScheduled": 2, "updatedNumberScheduled": 2});
    object("apps/v1", "DaemonSet", edit(&counters, json!({"numberAvailable": available})))
}

#[track_caller]
fn assert_starts(row: &str, expected: &str) {
    assert!(row.starts_with(expected), "{row}");
}

#[test]
fn a_daemon_set_with_no_pod_available_stalls() {
    assert_starts(&row(&definition("daemonset"), &[daemon_set(0)]), "stalled 0/2");
    assert_starts(&row(&definition("daemonset"), &[daemon_set(2)]), "complete 2/2");
}

#[test]
fn the_usual_observed_generation_counts_without_being_named() {
    let line = "observedGeneration: status.observedGeneration";
    let [unnamed, ignored] =
        ["", "observedGeneration: metadata.generation"].map(|it| definition("daemonset").replace(line, it));
    for (definition, observed, expected) in [
        (&unnamed, json!(1), "progressing 0/2"),
        (&unnamed, json!(7), "progressing 0/2"),
        (&unnamed, json!(2), "complete"),
        (&unnamed, json!("5f7d"), "complete"),
        (&ignored, json!(1), "complete"),
    ] {
        assert_starts(
            &row(definition, &[edit(&daemon_set(2), json!({"status": {"observedGeneration": observed}}))]),
            expected,
        );
    }
}

#[test]
fn an_argo_rollout_with_an_invalid_spec_or_a_newer_workload_is_not_complete() {
    let status =
        json!({"replicas": 2, "updatedReplicas": 2, "availableReplicas": 2, "stableRS": "a", "currentPodHash": "a"});
    let workload = |latest| {
        let annotations = json!({"rollout.argoproj.io/workload-generation": latest});
        json!({"metadata": {"annotations": annotations}, "status": {"workloadObservedGeneration": "3"}})
    };
    let invalid = json!({"status": {"conditions": [{"type": "InvalidSpec", "status": "True"}]}});
    for (patch, is_complete) in [(json!({}), true), (workload("3"), true), (workload("4"), false), (invalid, false)] {
        let rollout = edit(&object("argoproj.io/v1alpha1", "Rollout", status.clone()), patch);
        assert_starts(&row(&definition("argo-rollouts"), &[rollout]), if is_complete { "complete" } else { "stalled" });
    }
}

#[test]
fn a_deployment_past_its_own_deadline_says_so() {
    let conditions = json!([{"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"}]);
    let deployment =
        object("apps/v1", "Deployment", json!({"replicas": 3, "updatedReplicas": 1, "conditions": conditions}));
    assert!(row(&definition("deployment"), &[deployment]).contains("error ProgressDeadlineExceeded"));
}

#[test]
fn a_stateful_sets_new_pod_dates_its_stall() {
    let set = object("apps/v1", "StatefulSet", json!({"currentRevision": "old", "updateRevision": "new"}));
    let pod = |name, revision, ready, created| {
        let metadata = json!({
            "name": name, "namespace": "ns", "creationTimestamp": created, "labels": {"controller-revision-hash": revision},
            "ownerReferences": [{"kind": "StatefulSet", "name": "web"}],
        });
        let status = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": ready}]});
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "status": status})
    };
    let start = World::start_time();
    for (created, expected) in [(start, "stalled 0/2"), (start.plus(minutes(355)), "progressing 0/2")] {
        let objects = [set.clone(), pod("web-0", "old", "True", start), pod("web-1", "new", "False", created)];
        assert_starts(&row(&definition("statefulset"), &objects), expected);
    }
}
