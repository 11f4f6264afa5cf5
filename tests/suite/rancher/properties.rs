//! What holds whatever Rancher's objects contain.

use rollout_exporter::systems::{
    capi_cluster::CAPI_CLUSTERS,
    rancher::{self, MANAGEMENT_CLUSTERS, NAMESPACES, SETTINGS},
};
use serde_json::json;

use super::fixtures::*;
use crate::harness::{World, edit, withstands_damage};

#[test]
fn damaged_objects_in_any_order_give_one_consistent_answer() {
    let now = World::start_time();
    let mut objects = vec![(&SETTINGS, setting(NEW_AGENT)), (&NAMESPACES, namespace("team", Some("true")))];
    for (name, conditions, image) in [("a", HEALTHY, NEW_AGENT), ("b", JOINING, ""), ("c", APPLY_FAILED, OLD_AGENT)] {
        objects.push((&CAPI_CLUSTERS, capi_cluster(name, None, now)));
        objects.push((&MANAGEMENT_CLUSTERS, downstream(name, conditions, image, now)));
    }
    let twin = edit(&downstream("b", OFFLINE, OLD_AGENT, now), json!({"metadata": {"name": "c-twin"}}));
    objects.push((&MANAGEMENT_CLUSTERS, twin));
    withstands_damage(rancher::systems, &objects);
}

#[test]
fn no_credential_is_kept_and_a_heartbeat_costs_no_evaluation() {
    let mut world = World::new();
    world.put(&SETTINGS, &setting(NEW_AGENT));
    world.put(&CAPI_CLUSTERS, &capi_cluster("a", Some("true"), world.now));
    let cluster = |secret: &str, generation: u32| {
        let failure = json!({"type": "AgentDeployed", "status": "False", "message": format!("token: {secret}")});
        let secrets = json!({
            "metadata": {"generation": generation, "annotations": {"example.com/token": secret}},
            "spec": {"importedConfig": {"kubeConfig": secret}},
            "status": {"serviceAccountToken": secret, "conditions": [failure]},
        });
        edit(&downstream("a", "", "", World::start_time()), secrets)
    };
    world.put(&MANAGEMENT_CLUSTERS, &cluster("hunter2", 1));
    let shown = format!("{:?}", [IMPORT, AGENT].map(|subject| world.find(subject.0, subject.1)));
    assert!(shown.matches("AgentDeploymentFailed").count() >= 2 && !shown.contains("hunter2"), "{shown}");

    // Facts that held any of it, or a hash of it, would now differ.
    let before = world.engine.evaluations();
    world.put(&MANAGEMENT_CLUSTERS, &cluster("swordfish", 2));
    world.engine.refresh(world.now);
    assert_eq!(world.engine.evaluations(), before);
}
