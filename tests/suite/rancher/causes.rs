//! Clusters that Rancher leaves behind, and what it says of them.

use rollout_exporter::systems::{
    capi_cluster::CAPI_CLUSTERS,
    rancher::{self, MANAGEMENT_CLUSTERS, SETTINGS},
};
use serde_json::json;

use super::fixtures::*;
use crate::{
    harness::{World, edit, minutes},
    openshift::fixtures::written,
};

const OLD: &str = "rancher/rancher-agent:v2.12.0";
const NEW: &str = "rancher/rancher-agent:v2.13.0";

#[test]
fn an_agent_that_an_upgrade_left_behind_is_dated_and_named() {
    let copied = |image| json!({"desiredAgentImage": format!("registry.example/{image}")});
    for (spec, applied, standing, cause) in [
        (json!({}), OLD, "stalled 0/1: 1 updating", "1 cluster still on another agent image: mill"),
        (copied(OLD), OLD, "held 0/1: 1 paused", "1 cluster kept on an old image by spec.desiredAgentImage: mill"),
        (copied(NEW), NEW, "complete 1/1: 1 updated", ""),
        (json!({"agentImageOverride": OLD}), OLD, "complete 1/1: 1 updated", ""),
    ] {
        let mut world = World::of(rancher::systems);
        let upgraded = world.ago(minutes(31));
        world.put(&SETTINGS, &written(&setting(NEW), upgraded, upgraded));
        let cluster =
            downstream("mill", "Ready=True", &format!("registry.example/{applied}"), world.ago(minutes(9000)));
        world.put(&MANAGEMENT_CLUSTERS, &edit(&cluster, json!({"spec": spec})));
        AGENT.expect(&mut world, standing);
        assert_eq!(world.cause(AGENT.0, AGENT.1), cause);
    }
}

#[test]
fn an_import_says_why_its_cluster_is_not_up() {
    let mut world = World::of(rancher::systems);
    let broken =
        json!({"status": {"conditions": [{"type": "InfrastructureReady", "status": "False", "message": "no quota"}]}});
    world.put(&CAPI_CLUSTERS, &edit(&capi_cluster("mill", Some("true"), world.now), broken));
    assert_eq!(world.message(IMPORT.0, IMPORT.1, "mill"), "no quota");

    world.put(&CAPI_CLUSTERS, &capi_cluster("mill", Some("true"), world.now));
    let silent = json!({"status": {"conditions": [{"type": "Ready", "status": "False", "message": "no agent"}]}});
    world.put(&MANAGEMENT_CLUSTERS, &edit(&downstream("mill", "Ready=False", "", world.now), silent));
    assert_eq!(world.message(IMPORT.0, IMPORT.1, "mill"), "no agent");
}
