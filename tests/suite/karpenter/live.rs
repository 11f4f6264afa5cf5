//! Karpenter's objects on a real API server.

use rollout_exporter::{
    model::Time,
    systems::{karpenter::NODE_POOLS, node::NODES},
};
use serde_json::json;

use super::fixtures::*;
use crate::harness::{ControlPlane, Exporter, Samples, edit};

#[test]
fn an_edit_replaces_two_nodes_one_at_a_time() {
    let control_plane = ControlPlane::start();
    control_plane.put(&NODES, &json!({"metadata": {"name": "not-karpenters"}}));
    let of_nodes = [("system", "karpenter"), ("resource", "nodes")];

    let elsewhere = Exporter::watching(&control_plane, &["--systems=karpenter"]).scrape();
    assert_eq!(elsewhere.active("rollout_exporter_resource_status", &of_nodes, "status"), Some("absent"));
    assert!(elsewhere.matching("rollout_exporter_api_requests_total", &of_nodes[1..]).is_empty());

    control_plane.install(&CRDS);
    let old = old_machines(2);
    let settled = edit(&pool("v1", long_ago()), json!({"spec": {"replicas": 2, "limits": {"nodes": "3"}}}));
    control_plane.put(&NODE_POOLS, &settled);
    old.iter().for_each(|machine| machine.apply(&control_plane));
    let exporter = Exporter::watching(&control_plane, &[]);
    let expect = |standing| exporter.expect("NodePool", POOL, standing);
    let lag = |samples: &Samples| samples.value("fleet_rollout_generation_lag", &[]);
    let samples = expect("complete 2/2: 2 updated");
    assert_eq!(samples.value("rollout_exporter_resource_objects", &of_nodes), Some(2.0));
    assert_eq!(lag(&samples), Some(0.0));

    let never_open = budgets(json!([{"nodes": "0", "schedule": "@hourly", "duration": "2h", "reasons": ["Drifted"]}]));
    let changed = edited(&settled, edit(&template("v2"), never_open), Time::now());
    control_plane.put(&NODE_POOLS, &changed);
    assert_eq!(lag(&expect("progressing 2/2: 2 updated")), Some(1.0));

    let seen = observed(&changed, Time::now());
    control_plane.put(&NODE_POOLS, &seen);
    let samples = expect("held 0/2: 2 paused");
    assert_eq!(samples.value("fleet_rollout_targets_outdated", &[("cause", "spec")]), Some(2.0));
    assert_eq!(samples.value("fleet_rollout_max_concurrent", &[]), Some(0.0));

    let opened = edited(&seen, budgets(json!([{"nodes": "1"}])), Time::now());
    control_plane.put(&NODE_POOLS, &observed(&opened, Time::now()));
    let drifted: Vec<_> = old.iter().map(|machine| machine.drifted("NodePoolDrifted", Time::now())).collect();
    drifted[0].picked(Time::now()).apply(&control_plane);
    drifted[1].protected().apply(&control_plane);
    Machine::failing("new-0", "v2", Time::now()).apply(&control_plane);
    let samples = expect("progressing 0/3: 1 updating, 1 failed, 1 paused");
    let blocker = [("target", "NodeClaim/new-0"), ("reason", "LaunchFailed")];
    assert!(samples.value("fleet_rollout_blocker_since_timestamp_seconds", &blocker).is_some());

    let retire =
        |machine: &Machine| machine.objects().for_each(|(resource, object)| control_plane.delete(resource, object));
    Machine::ready("new-0", "v2", Time::now()).apply(&control_plane);
    retire(&old[0]);
    expect("held 1/2: 1 updated, 1 paused");

    drifted[1].picked(Time::now()).apply(&control_plane);
    Machine::requested("new-1", "v2", Time::now()).apply(&control_plane);
    expect("progressing 2/3: 1 updated, 1 updating, 1 notReady");

    Machine::ready("new-1", "v2", Time::now()).apply(&control_plane);
    retire(&old[1]);
    assert_eq!(expect("complete 2/2: 2 updated").value("fleet_rollout_up_to_date_ratio", &[]), Some(1.0));
}
