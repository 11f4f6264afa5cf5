//! ClusterAgent.

use rollout_exporter::{
    model::State::{Failed, NotReady, Unknown, Updated, Updating},
    systems::rancher::{MANAGEMENT_CLUSTERS, SETTINGS},
};
use serde_json::{Value, json};

use super::fixtures::*;
use crate::harness::{World, edit, minutes};

/// Rancher has just been upgraded, a month after these clusters got the old agent.
fn upgraded(clusters: &[&str]) -> World {
    let mut world = World::new();
    world.put(&SETTINGS, &setting(OLD_AGENT));
    clusters.iter().for_each(|name| report(&mut world, name, HEALTHY, OLD_AGENT));
    world.advance(minutes(30 * 24 * 60));
    world.put(&SETTINGS, &setting(NEW_AGENT));
    world
}

fn put(world: &mut World, conditions: &str, image: &str, patch: Value) {
    world.put(&MANAGEMENT_CLUSTERS, &edit(&downstream("a", conditions, image, world.now), patch));
}

#[test]
fn each_state() {
    let provisioning = "Ready=Unknown/Provisioning Connected=True AgentDeployed=True";
    let rows = [
        (HEALTHY, NEW_AGENT, false, (Updated, "UpToDate", true)),
        (HEALTHY, OLD_AGENT, false, (Updating, "Deploying", false)),
        (APPLY_FAILED, OLD_AGENT, false, (Failed, "AgentDeploymentFailed", false)),
        ("Ready=True Provisioned=False", NEW_AGENT, false, (Failed, "ProvisioningFailed", false)),
        (provisioning, OLD_AGENT, true, (Updating, "Deploying", false)),
        (provisioning, NEW_AGENT, true, (NotReady, "Unhealthy", true)),
        (provisioning, OLD_AGENT, false, (NotReady, "Unhealthy", false)),
        ("Ready=True Connected=False AgentDeployed=True", OLD_AGENT, true, (NotReady, "Disconnected", false)),
        (OFFLINE, NEW_AGENT, false, (NotReady, "Disconnected", true)),
        ("Connected=False AgentDeployed=False/Error", OLD_AGENT, false, (NotReady, "Disconnected", false)),
        (JOINING, "", false, (NotReady, "NotRegistered", false)),
        ("Ready=Unknown", "", true, (NotReady, "NotRegistered", false)),
    ];
    let mut world = upgraded(&[]);
    for (conditions, image, reconciling, verdict) in rows {
        put(&mut world, conditions, image, json!({"status": {"readyReconciling": reconciling, "ready": true}}));
        assert_eq!(AGENT.verdict(&mut world, "c-a"), verdict, "{conditions} with {image}");
    }
    assert_eq!(world.report(AGENT.0, AGENT.1).generation, None);
}

#[test]
fn the_desired_image_is_the_override_then_the_cluster_s_then_the_setting() {
    let rows = [
        (json!({"agentImageOverride": "x", "desiredAgentImage": "y"}), "x", true),
        (json!({"agentImageOverride": "x", "desiredAgentImage": "y"}), "y", false),
        (json!({"agentImageOverride": "", "desiredAgentImage": "y"}), "y", true),
        (json!({"desiredAgentImage": "y"}), NEW_AGENT, false),
        (json!({"desiredAgentImage": "fixed"}), NEW_AGENT, true),
        (json!({}), "registry.example.com:5000/rancher/rancher-agent:v2.15.0", true),
        (json!({}), "not-rancher/rancher-agent:v2.15.0", false),
        (json!({}), "", false),
    ];
    let mut world = upgraded(&[]);
    for (spec, image, current) in rows {
        put(&mut world, HEALTHY, image, json!({"spec": spec}));
        assert_eq!(AGENT.verdict(&mut world, "c-a").2, current, "{image} for {spec}");
    }
    report(&mut world, "a", HEALTHY, OLD_AGENT);
    world.put(&SETTINGS, &edit(&setting(NEW_AGENT), json!({"value": OLD_AGENT})));
    world.put(&SETTINGS, &edit(&setting("other"), json!({"metadata": {"name": "shell-image"}})));
    AGENT.expect(&mut world, "complete 1/1: 1 updated");
}

#[test]
fn without_the_setting_no_image_is_taken_for_current() {
    let mut world = upgraded(&["a"]);
    world.put(&SETTINGS, &edit(&setting(""), json!({"value": 7})));
    assert_eq!(AGENT.verdict(&mut world, "c-a"), (Unknown, "Unreadable", false));
    world.delete(&SETTINGS, &setting(""));
    AGENT.expect(&mut world, "unknown 0/1: 1 unknown");
}

#[test]
fn rollouts_follow_workspaces_and_leave_out_rancher_s_own_cluster() {
    let mut world = upgraded(&["a"]);
    for patch in [json!({"spec": {"internal": true}}), json!({"metadata": {"deletionTimestamp": world.now}})] {
        put(&mut world, HEALTHY, NEW_AGENT, patch);
        assert!(world.engine.snapshot(world.now).rollouts.is_empty());
    }
    put(&mut world, HEALTHY, NEW_AGENT, json!({"spec": {"fleetWorkspaceName": null}}));
    report(&mut world, "b", HEALTHY, OLD_AGENT);
    assert_eq!(world.standing(AGENT.0, "no-workspace"), "complete 1/1: 1 updated");
    AGENT.expect(&mut world, "progressing 0/1: 1 updating");
}

#[test]
fn an_undecodable_cluster_may_be_in_any_workspace() {
    let mut world = upgraded(&[]);
    put(&mut world, HEALTHY, NEW_AGENT, json!({"status": {"conditions": 7}}));
    assert_eq!(world.standing(AGENT.0, "no-workspace"), "unknown 0/1: 1 unknown");
    report(&mut world, "b", HEALTHY, NEW_AGENT);
    AGENT.expect(&mut world, "unknown 1/2: 1 updated, 1 unknown");
    assert!(world.find(AGENT.0, "no-workspace").is_none());
}

#[test]
fn odd_timestamps_are_read_or_ignored() {
    for (stamp, since) in [(json!("2026-06-01T13:00:00+02:00"), "2026-06-01T11:00:00Z".parse().ok()), (json!(""), None)]
    {
        let mut world = upgraded(&[]);
        let ready = json!({"type": "Ready", "status": "False", "lastUpdateTime": stamp});
        put(&mut world, "", NEW_AGENT, json!({"status": {"conditions": [ready]}}));
        assert_eq!(world.target(AGENT.0, AGENT.1, "c-a").since, since);
    }
}

#[test]
fn a_failed_deployment_stalls() {
    let mut world = upgraded(&["a", "b"]);
    report(&mut world, "a", HEALTHY, NEW_AGENT);
    report(&mut world, "b", APPLY_FAILED, OLD_AGENT);
    world.advance(minutes(30));
    AGENT.expect(&mut world, "progressing 1/2: 1 updated, 1 failed");
    world.advance(minutes(1));
    AGENT.expect(&mut world, "stalled 1/2: 1 updated, 1 failed");
}

#[test]
fn a_cluster_that_flips_or_is_ignored_stalls_within_a_deadline_of_a_restart() {
    let mut world = upgraded(&["a"]);
    AGENT.expect(&mut world, "progressing 0/1: 1 updating");
    for conditions in [APPLY_FAILED, HEALTHY].repeat(4) {
        report(&mut world, "a", conditions, OLD_AGENT);
        world.advance(minutes(4));
    }
    AGENT.expect_now(&mut world, "stalled 0/1: 1 updating");
    world.restart();
    world.advance(minutes(31));
    AGENT.expect_now(&mut world, "stalled 0/1: 1 updating");
}

#[test]
fn a_slow_upgrade_and_an_offline_cluster_stay_quiet() {
    let mut world = upgraded(&["a", "b", "c"]);
    report(&mut world, "c", OFFLINE, OLD_AGENT);
    world.advance(minutes(25));
    report(&mut world, "a", HEALTHY, NEW_AGENT);
    world.advance(minutes(25));
    AGENT.expect(&mut world, "progressing 1/3: 1 updated, 1 updating, 1 notReady");
    report(&mut world, "b", HEALTHY, NEW_AGENT);
    world.advance(minutes(30 * 24 * 60));
    AGENT.expect(&mut world, "held 2/3: 2 updated, 1 notReady");
    report(&mut world, "c", HEALTHY, OLD_AGENT);
    world.advance(minutes(5));
    AGENT.expect(&mut world, "progressing 2/3: 2 updated, 1 updating");
}
