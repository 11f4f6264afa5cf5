use rollout_exporter::engine::Health;
use serde_json::{Value, json};

use super::{Story, condition};
use crate::harness::edit;

fn deployment(generation: u32) -> Value {
    let labels = json!({"app": "web"});
    let containers = json!([{"name": "main", "image": format!("web:{generation}")}]);
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment",
        "metadata": {"name": "web", "namespace": "ns", "generation": generation},
        "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": {"containers": containers}}},
    })
}

/// One pod has the spec, and one is available.
fn member(name: &str, generation: u32, pods: u32, health: &str) -> Value {
    let status = json!({
        "generation": generation, "observedGeneration": generation, "resourceTemplateGeneration": generation,
        "replicas": pods, "updatedReplicas": 1, "availableReplicas": 1,
    });
    json!({"clusterName": name, "applied": true, "health": health, "status": status})
}

fn healthy(name: &str, generation: u32) -> Value {
    member(name, generation, 1, "Healthy")
}

fn binding(generation: u32, members: &[Value]) -> Value {
    let is_applied = members.len() == 2 && members.iter().all(|member| member["applied"] == true);
    let conditions = [
        condition("Scheduled", "True", "Success", 0),
        condition("FullyApplied", if is_applied { "True" } else { "False" }, "FullyApplied", 0),
    ];
    let template = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
    json!({
        "apiVersion": "work.karmada.io/v1alpha2", "kind": "ResourceBinding",
        "metadata": {
            "name": "web-deployment", "namespace": "ns", "generation": generation,
            "ownerReferences": [edit(&template, json!({"uid": "u1"}))],
        },
        "spec": {
            "resource": edit(&template, json!({"namespace": "ns", "resourceVersion": generation.to_string()})),
            "clusters": [{"name": "east"}, {"name": "west"}],
        },
        "status": {"schedulerObservedGeneration": generation, "conditions": conditions, "aggregatedStatus": members},
    })
}

pub fn story() -> Story {
    let refused = json!({"clusterName": "west", "appliedMessage": "denied by a webhook", "health": "Unknown"});
    let steps = vec![
        (vec![deployment(1), binding(1, &[healthy("east", 1)])], "progressing 1/2: 1 updated, 1 waiting"),
        (vec![binding(1, &[healthy("east", 1), healthy("west", 1)])], "complete 2/2: 2 updated"),
        // The binding has yet to hear of the edit.
        (vec![deployment(2)], "progressing 0/2: 2 waiting"),
        // The old pod is the one that is available.
        (
            vec![binding(2, &[member("east", 2, 2, "Healthy"), healthy("west", 1)])],
            "progressing 0/2: 1 updating, 1 waiting",
        ),
        (vec![binding(2, &[healthy("east", 2), refused])], "progressing 1/2: 1 updated, 1 failed"),
        // West is offline, and nothing in the binding says so.
        (vec![binding(2, &[healthy("east", 2), healthy("west", 1)])], "progressing 1/2: 1 updated, 1 waiting"),
        (vec![binding(2, &[healthy("east", 2), healthy("west", 2)])], "complete 2/2: 2 updated"),
    ];
    Story {
        example: "karmada",
        kind: "ResourceBinding",
        rollout: "ns/web-deployment",
        steps,
        stuck: (5, "west", "Outdated"),
    }
}

#[test]
fn a_suspended_cluster_holds_the_rollout() {
    let suspension = json!({"spec": {"suspension": {"dispatchingOnClusters": {"clusterNames": ["west"]}}}});
    let suspended = edit(&binding(2, &[healthy("east", 2), healthy("west", 1)]), suspension);
    assert_eq!(story().played(6).after(&[suspended]), "held 1/2: 1 updated, 1 paused");
}

#[test]
fn a_binding_with_no_cluster_is_no_work() {
    let nowhere = edit(&binding(2, &[]), json!({"spec": {"clusters": null}}));
    assert!(story().played(7).after(&[nowhere]).starts_with("empty"));
}

#[test]
fn nothing_is_proven_without_the_deployment() {
    let mut played = story().played(7);
    let deployments = played.definition.owner_resource.unwrap();
    played.world.set_health(deployments, Health::Forbidden);
    assert_eq!(played.world.cause("ResourceBinding", played.rollout), "cannot read deployments.apps");
    played.world.delete(deployments, &deployment(2));
    played.world.restart();
    assert_eq!(played.after(&[]), "unknown 0/2: 2 unknown");
}
