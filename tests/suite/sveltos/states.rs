//! Each state and reason, in the order in which they are tried.

use rollout_exporter::systems::{
    capi_cluster::CAPI_CLUSTERS,
    sveltos::{SUMMARIES, SVELTOS_CLUSTERS},
};
use serde_json::{Value, json};

use super::{
    fixtures::{NAMESPACE, references},
    scene::{CLUSTERS, KIND, QUOTA, Scene, UNHEALTHY},
};
use crate::harness::{edit, minutes};

fn settled() -> Scene {
    Scene::settled(true, json!({}))
}

/// Version 2 has reached c1 and c2.
fn all_but_the_last() -> Scene {
    let mut scene = settled();
    scene.release("2");
    scene.deploy(&["c1", "c2"]);
    scene
}

fn write_failure(cluster: &str, message: &str) -> Value {
    json!({"status": {"failedClusters": [{"clusterRef": references(&[cluster])[0], "failureMessage": message}]}})
}

#[test]
fn a_paused_cluster_is_up_to_date_until_the_next_edit() {
    let mut scene = settled();
    scene.cluster("c3", json!({"spec": {"paused": true}}));
    scene.expect("complete 3/3: 2 updated, 1 paused");
    scene.release("2");
    scene.deploy(&["c1", "c2"]);
    scene.hand(&["c3"]);
    scene.pass(minutes(60));
    scene.expect("held 2/3: 2 updated, 1 paused");
    scene.expect_target("c3", "paused ClusterPaused");
}

#[test]
fn a_summary_is_paused_by_its_annotation() {
    let mut scene = settled();
    scene.summary("c3", json!({"metadata": {"annotations": {"cluster.x-k8s.io/paused": ""}}}));
    scene.expect_target("c3", "paused SummaryPaused");
}

#[test]
fn a_dry_run_is_never_up_to_date() {
    Scene::settled(true, json!({"syncMode": "DryRun"})).expect("held 0/3: 3 paused");
}

#[test]
fn an_applied_cluster_is_updated_even_when_it_is_down() {
    let mut scene = settled();
    scene.cluster("c3", json!({"status": {"connectionStatus": "Down"}}));
    scene.expect("complete 3/3: 3 updated");
}

#[test]
fn an_unready_cluster_is_not_ready_even_while_it_fails_in_a_slot() {
    for status in [
        json!({"ready": false}),
        json!({"connectionStatus": "Down"}),
        json!({"failureMessage": "AgentLastReportTime is older than max allowed age."}),
    ] {
        let mut scene = all_but_the_last();
        scene.cluster("c3", json!({"status": status}));
        scene.lists(&["c1", "c2"], &["c3"]);
        scene.hand(&["c3"]);
        scene.fail("c3", "cluster is not ready");
        scene.expect("held 2/3: 2 updated, 1 notReady");
        scene.expect_target("c3", "notReady ClusterNotReady");
    }
}

#[test]
fn a_cluster_that_does_not_exist_is_not_ready() {
    let mut scene = all_but_the_last();
    scene.remove(&SVELTOS_CLUSTERS, "c3");
    scene.expect_target("c3", "notReady ClusterMissing");
}

#[test]
fn a_departing_cluster_counts_until_its_summary_is_gone() {
    let mut scene = settled();
    scene.matching(&["c1", "c2"]);
    scene.expect_target("c3", "updating Withdrawing");
    // A selector also drops a cluster for being unready.
    scene.cluster("c3", json!({"status": {"ready": false}}));
    scene.expect_target("c3", "notReady ClusterNotReady");
    scene.remove(&SUMMARIES, &scene.summary_name("c3"));
    scene.expect("complete 2/2: 2 updated");
}

#[test]
fn one_time_ignores_later_edits() {
    let mut scene = Scene::settled(true, json!({"syncMode": "OneTime"}));
    scene.profile(json!({"spec": {"maxUpdate": 1}}));
    scene.expect("complete 3/3: 3 updated");
    scene.release("2");
    scene.expect("held 0/3: 3 paused");
    scene.expect_target("c1", "paused OneTime");
    assert_eq!(scene.lag(), None);
    // The first spec is still being tried.
    scene.fail("c1", QUOTA);
    scene.expect_target("c1", "failed DeploymentFailed");
}

#[test]
fn a_summary_that_cannot_be_written_is_a_failure() {
    let mut scene = all_but_the_last();
    scene.profile(write_failure("c3", "admission webhook denied the request"));
    scene.expect_target("c3", "failed SummaryWriteFailed");
    let mut leftover = write_failure("c3", "admission webhook denied the request");
    leftover["status"]["failedClusters"][0]["lastFailureTime"] = json!(scene.watching.ago(minutes(60)));
    scene.profile(leftover);
    scene.expect_target("c3", "waiting AwaitingController");
    scene.profile(write_failure("c3", "admission webhook denied the request"));
    scene.start(&["c3"]);
    scene.expect_target("c3", "updating Deploying");
    // The list is never pruned of former targets.
    scene.profile(write_failure("gone", "admission webhook denied the request"));
    scene.expect("progressing 2/3: 2 updated, 1 updating");
}

#[test]
fn what_a_feature_says_decides_between_failed_and_updating() {
    for (status, failures, message, expected) in [
        ("Failed", 1, QUOTA, "failed DeploymentFailed"),
        ("FailedNonRetriable", 2, "Referenced resource: ConfigMap a/b does not exist", "failed DeploymentFailed"),
        ("Provisioning", 3, QUOTA, "failed DeploymentFailed"),
        ("Provisioning", 0, QUOTA, "updating Deploying"),
        ("Failed", 4, UNHEALTHY, "updating HealthCheckPending"),
        ("Provisioning", 4, UNHEALTHY, "updating HealthCheckPending"),
        ("Failed", 1, "hook failed: the pod's health check is misconfigured", "failed DeploymentFailed"),
        ("Failed", 0, "cluster is not ready", "updating Deploying"),
        ("Reticulating", 0, "", "updating Deploying"),
    ] {
        let mut scene = all_but_the_last();
        scene.hand(&["c3"]);
        let feature = json!({"status": status, "consecutiveFailures": failures, "failureMessage": message});
        scene.feature("c3", edit(&feature, json!({"lastAppliedTime": scene.watching.now})));
        scene.expect_target("c3", expected);
    }
}

#[test]
fn the_summarys_own_failure_message_is_a_failure() {
    let mut scene = all_but_the_last();
    scene.hand(&["c3"]);
    scene.summary("c3", json!({"status": {"failureMessage": "cannot read the cluster"}}));
    scene.pass(minutes(5));
    scene.expect_target("c3", "failed DeploymentFailed");
    assert_eq!(scene.watching.target(KIND, "ingress", "c3").message.unwrap().as_str(), "cannot read the cluster");
}

#[test]
fn a_race_between_the_controllers_own_writes_is_no_failure() {
    let race = "Operation cannot be fulfilled on clustersummaries.config.projectsveltos.io \"ingress-sveltos-c3\": \
                the object has been modified; please apply your changes to the latest version and try again";
    let mut scene = all_but_the_last();
    scene.profile(write_failure("c3", race));
    scene.expect_target("c3", "waiting AwaitingController");
    scene.start(&["c3"]);
    scene.fail("c3", race);
    scene.expect_target("c3", "updating Deploying");
}

#[test]
fn a_failure_of_the_old_spec_is_not_one_of_the_new() {
    let mut scene = settled();
    scene.fail("c3", QUOTA);
    scene.release("2");
    scene.expect_target("c3", "waiting AwaitingController");
}

#[test]
fn a_slot_a_queue_and_a_paused_profile() {
    let mut scene = Scene::settled(true, json!({"maxUpdate": 1}));
    scene.release("2");
    scene.expect_target("c1", "waiting AwaitingController");
    scene.lists(&[], &["c1"]);
    scene.expect_target("c1", "updating Deploying");
    scene.expect_target("c2", "waiting Queued");
    scene.start(&["c1"]);
    for annotation in ["profile.projectsveltos.io/paused", "cluster.x-k8s.io/paused"] {
        scene.profile(json!({"metadata": {"annotations": {annotation: "false"}}}));
        scene.expect("held 0/3: 1 updating, 2 paused");
        scene.expect_target("c2", "paused ProfilePaused");
        scene.profile(json!({"metadata": {"annotations": null}}));
    }
}

#[test]
fn max_update_is_resolved_as_the_controller_does() {
    let mut scene = settled();
    for (limit, expected) in [
        (json!(2), Some(2)),
        (json!("34%"), Some(2)),
        (json!("33%"), Some(1)),
        (json!("5"), Some(1)),
        (json!(0), None),
        (json!("0%"), None),
        (Value::Null, None),
    ] {
        scene.profile(json!({"spec": {"maxUpdate": limit}}));
        assert_eq!(scene.watching.report(KIND, "ingress").max_concurrent, expected, "{limit}");
    }
}

#[test]
fn a_cluster_api_cluster_is_another_target_than_its_namesake() {
    for (api_version, ready) in [
        ("v1beta2", json!({"initialization": {"controlPlaneInitialized": true}})),
        ("v1beta2", json!({"conditions": [{"type": "ControlPlaneInitialized", "status": "True"}]})),
        ("v1beta1", json!({"controlPlaneReady": true})),
    ] {
        let mut scene = settled();
        let api_version = format!("cluster.x-k8s.io/{api_version}");
        let mut matching = references(&CLUSTERS).as_array().unwrap().clone();
        for listed_as in [&api_version, "cluster.x-k8s.io/v1alpha4"] {
            matching.push(json!({"apiVersion": listed_as, "kind": "Cluster", "namespace": NAMESPACE, "name": "c1"}));
        }
        scene.profile(json!({"status": {"matchingClusters": matching}}));
        let metadata = json!({"name": "c1", "namespace": NAMESPACE});
        scene.write(&CAPI_CLUSTERS, "c1", json!({"apiVersion": api_version, "metadata": metadata}));
        scene.expect("held 3/4: 3 updated, 1 notReady");
        scene.write(&CAPI_CLUSTERS, "c1", json!({"status": ready}));
        scene.expect("progressing 3/4: 3 updated, 1 waiting");
        scene.write(&CAPI_CLUSTERS, "c1", json!({"spec": {"paused": true}}));
        scene.expect("held 3/4: 3 updated, 1 paused");
    }
}

#[test]
fn an_unreadable_object_costs_only_its_target() {
    let mut scene = settled();
    scene.summary("c1", json!({"status": {"featureSummaries": 7}}));
    scene.cluster("c2", json!({"status": {"ready": "yes"}}));
    scene.expect("unknown 1/3: 1 updated, 2 unknown");
}
