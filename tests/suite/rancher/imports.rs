//! ClusterImport.

use rollout_exporter::{
    model::State::{Failed, NotReady, Paused, Updated, Updating},
    systems::{
        capi_cluster::CAPI_CLUSTERS,
        rancher::{MANAGEMENT_CLUSTERS, NAMESPACES},
    },
};
use serde_json::{Value, json};

use super::fixtures::*;
use crate::harness::{World, edit, minutes};

fn mark(world: &mut World, name: &str, patch: Value) {
    world.put(&CAPI_CLUSTERS, &edit(&capi_cluster(name, Some("true"), world.now), patch));
}

fn marked(patch: Value) -> World {
    let mut world = World::new();
    mark(&mut world, "a", patch);
    world
}

#[test]
fn any_label_on_the_cluster_overrides_the_namespace() {
    let yes = ["1", "t", "T", "true", "TRUE", "True"].map(|mark| (Some(mark), Some(true)));
    let no = ["false", "yes", "tRUE", ""].map(|mark| (Some(mark), Some(false)));
    let marks = [&yes[..], &no, &[(None, None)]].concat();
    let mut world = World::new();
    for (of_namespace, namespace_says) in &marks {
        world.put(&NAMESPACES, &namespace("team", *of_namespace));
        for (of_cluster, cluster_says) in &marks {
            world.put(&CAPI_CLUSTERS, &capi_cluster("a", *of_cluster, world.now));
            let targets = world.find(IMPORT.0, IMPORT.1).map_or(0, |(_, targets)| targets.len());
            let expected = cluster_says.or(*namespace_says) == Some(true);
            assert_eq!(targets, usize::from(expected), "{of_cluster:?} in {of_namespace:?}");
        }
    }
}

#[test]
fn before_rancher_has_a_cluster() {
    let awaiting = (Updating, "AwaitingTurtles", false);
    let v1beta1 = |status| json!({"apiVersion": "cluster.x-k8s.io/v1beta1", "status": status});
    let rows = [
        (json!({}), awaiting),
        (json!({"spec": {"paused": true}}), awaiting),
        (v1beta1(json!({"conditions": null, "controlPlaneReady": true})), awaiting),
        (v1beta1(json!({"conditions": [{"type": "ControlPlaneReady", "status": "True"}]})), awaiting),
        (json!({"status": null}), (NotReady, "ControlPlaneNotReady", false)),
        (json!({"metadata": {"annotations": {"imported": "false"}}}), (Paused, "RemovedFromRancher", false)),
    ];
    for (patch, verdict) in rows {
        assert_eq!(IMPORT.verdict(&mut marked(patch.clone()), "a"), verdict, "{patch}");
    }
    assert!(!IMPORT.exists(&mut marked(json!({"metadata": {"deletionTimestamp": World::start_time()}}))));
}

#[test]
fn once_rancher_has_a_cluster() {
    let rows = [
        (HEALTHY, NEW_AGENT, (Updated, "UpToDate", true)),
        ("Ready=True", "", (Updated, "UpToDate", true)),
        (APPLY_FAILED, OLD_AGENT, (Updated, "UpToDate", true)),
        ("Ready=True Connected=False AgentDeployed=True", NEW_AGENT, (NotReady, "Disconnected", false)),
        (OFFLINE, NEW_AGENT, (NotReady, "Disconnected", false)),
        ("Ready=False/Disconnected AgentDeployed=False/Error", OLD_AGENT, (NotReady, "Disconnected", false)),
        ("Ready=False Connected=True AgentDeployed=True", NEW_AGENT, (NotReady, "Unhealthy", false)),
        ("Connected=True AgentDeployed=False/Error", "", (Failed, "AgentDeploymentFailed", false)),
        ("Connected=False Provisioned=False/Error", "", (Failed, "ProvisioningFailed", false)),
        (JOINING, "", (Updating, "Joining", false)),
        ("", "", (Updating, "Joining", false)),
    ];
    let mut world = marked(json!({}));
    for (conditions, image, verdict) in rows {
        report(&mut world, "a", conditions, image);
        assert_eq!(IMPORT.verdict(&mut world, "a"), verdict, "{conditions}");
    }
    mark(&mut world, "a", json!({"status": null}));
    assert_eq!(IMPORT.verdict(&mut world, "a"), (NotReady, "ControlPlaneNotReady", false));
}

#[test]
fn the_link_is_by_labels_and_the_best_live_cluster_counts() {
    let mut world = marked(json!({}));
    let healthy = downstream("a", HEALTHY, NEW_AGENT, world.now);
    let unrelated = [
        json!({"labels": null}),
        json!({"labels": {"cluster-api.cattle.io/owned": null}}),
        json!({"labels": {"cluster-api.cattle.io/capi-cluster-owner-ns": "other"}}),
        json!({"deletionTimestamp": world.now}),
    ];
    for metadata in unrelated {
        world.put(&MANAGEMENT_CLUSTERS, &edit(&healthy, json!({"metadata": metadata})));
        assert_eq!(IMPORT.verdict(&mut world, "a"), (Updating, "AwaitingTurtles", false), "{metadata}");
    }
    report(&mut world, "a", JOINING, "");
    world.put(&MANAGEMENT_CLUSTERS, &edit(&healthy, json!({"metadata": {"name": "c-z"}})));
    world.put(&CAPI_CLUSTERS, &capi_cluster("a", None, world.now));
    IMPORT.expect(&mut world, "complete 1/1: 1 updated");
}

#[test]
fn the_namespace_gives_its_labels_and_deadline_and_no_generation() {
    let mut world = World::new();
    world.put(&NAMESPACES, &namespace("team", None));
    assert!(!IMPORT.exists(&mut world));
    let metadata = json!({"generation": 3, "annotations": {"rollout-exporter/progress-deadline": "2h"}});
    world.put(&NAMESPACES, &edit(&namespace("team", Some("true")), json!({"metadata": metadata})));
    IMPORT.expect(&mut world, "empty 0/0");
    let report = world.report(IMPORT.0, IMPORT.1);
    assert_eq!((report.deadline, report.generation, report.labels.len()), (Some(minutes(120)), None, 1));
}

#[test]
fn an_undecodable_object_makes_its_target_unknown() {
    let mut world = marked(json!({"status": {"conditions": 7}}));
    mark(&mut world, "b", json!({}));
    world.put(&MANAGEMENT_CLUSTERS, &edit(&downstream("b", HEALTHY, NEW_AGENT, world.now), json!({"spec": 7})));
    IMPORT.expect(&mut world, "unknown 0/2: 2 unknown");
    world.put(&CAPI_CLUSTERS, &capi_cluster("c", None, world.now));
    world.put(&NAMESPACES, &json!({"metadata": {"name": "team", "labels": 7}}));
    IMPORT.expect(&mut world, "unknown 0/3: 3 unknown");
}

#[test]
fn a_cluster_that_never_joins_stalls_whoever_else_arrives() {
    let mut world = marked(json!({}));
    report(&mut world, "a", JOINING, "");
    world.advance(minutes(30));
    IMPORT.expect(&mut world, "progressing 0/1: 1 updating");
    world.advance(minutes(1));
    IMPORT.expect(&mut world, "stalled 0/1: 1 updating");
    mark(&mut world, "b", json!({}));
    world.advance(minutes(2));
    report(&mut world, "b", HEALTHY, NEW_AGENT);
    IMPORT.expect_now(&mut world, "stalled 1/2: 1 updated, 1 updating");
}

#[test]
fn a_cluster_that_turtles_does_not_create_stalls() {
    let write = json!({"time": World::start_time(), "fieldsV1": {"f:metadata": {}}});
    let mut world =
        marked(json!({"metadata": {"finalizers": ["capicluster.turtles.cattle.io"], "managedFields": [write]}}));
    world.advance(minutes(31));
    IMPORT.expect(&mut world, "stalled 0/1: 1 updating");
}

#[test]
fn clusters_that_are_offline_removed_or_being_built_stay_quiet_and_so_does_their_return() {
    let mut world = marked(json!({}));
    report(&mut world, "a", OFFLINE, NEW_AGENT);
    let unblocked = capi_cluster("b", Some("true"), world.now);
    mark(&mut world, "b", json!({"metadata": {"annotations": {"imported": "true"}}}));
    mark(&mut world, "c", json!({"status": null}));
    world.advance(minutes(30 * 24 * 60));
    IMPORT.expect(&mut world, "held 0/3: 1 paused, 2 notReady");
    world.put(&CAPI_CLUSTERS, &unblocked);
    world.advance(minutes(5));
    IMPORT.expect(&mut world, "progressing 0/3: 1 updating, 2 notReady");
}

#[test]
fn a_stream_of_clusters_that_each_take_a_while_stays_quiet() {
    let mut world = World::new();
    for number in 0..5_u8 {
        mark(&mut world, &number.to_string(), json!({}));
        report(&mut world, &number.to_string(), JOINING, "");
        if let Some(previous) = number.checked_sub(1) {
            report(&mut world, &previous.to_string(), HEALTHY, NEW_AGENT);
        }
        world.advance(minutes(20));
    }
    IMPORT.expect(&mut world, "progressing 4/5: 4 updated, 1 updating");
}
