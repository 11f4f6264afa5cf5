use serde_json::{Value, json};

use super::Story;
use crate::{
    harness::{World, edit, minutes},
    openshift::fixtures::written,
};

fn plan(wanted: u32, resolved: u32, reason: &str, applying: &[&str]) -> Value {
    let conditions = json!([
        {"type": "Validated", "status": "True", "reason": "PlanIsValid"},
        {"type": "LatestResolved", "status": "True", "reason": "Version"},
        {"type": "Complete", "status": if reason == "Complete" { "True" } else { "False" }, "reason": reason},
    ]);
    let applying = Vec::from_iter(applying.iter().map(|node| format!("{node}.lan")));
    let status = json!({"conditions": conditions, "latestVersion": format!("v1.3{resolved}.0-k3s1"), "latestHash": format!("h{resolved}")});
    json!({
        "apiVersion": "upgrade.cattle.io/v1", "kind": "Plan",
        "metadata": {"name": "agents", "namespace": "system-upgrade", "generation": wanted},
        "spec": {
            "concurrency": 1, "version": format!("v1.3{wanted}.0+k3s1"), "upgrade": {"image": "k3s-upgrade"},
            "nodeSelector": {"matchExpressions": [{"key": "node-role.kubernetes.io/control-plane", "operator": "DoesNotExist"}]},
        },
        "status": edit(&status, json!({"applying": (!applying.is_empty()).then_some(applying)})),
    })
}

fn node(name: &str, hash: &str) -> Value {
    let labels = json!({
        "kubernetes.io/hostname": format!("{name}.lan"), "plan.upgrade.cattle.io/agents": hash,
        "plan.upgrade.cattle.io/agents-os": "h2",
    });
    json!({
        "apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels},
        "status": {"conditions": [{"type": "Ready", "status": "True"}]},
    })
}

pub fn story() -> Story {
    let server =
        edit(&node("server", ""), json!({"metadata": {"labels": {"node-role.kubernetes.io/control-plane": "true"}}}));
    let fleet =
        vec![server, node("spare", "disabled"), node("n1", "h1"), node("n2", "h1"), plan(1, 1, "Complete", &[])];
    let steps = vec![
        (fleet, "complete 2/2: 2 updated"),
        (vec![plan(2, 1, "Complete", &[])], "progressing 0/2: 2 waiting"),
        (vec![plan(2, 2, "Waiting", &[])], "held 0/2: 2 paused"),
        (vec![plan(2, 2, "SyncJob", &["n1"])], "progressing 0/2: 1 updating, 1 waiting"),
        (vec![node("n1", "h2"), plan(2, 2, "JobFailed", &["n2"])], "progressing 1/2: 1 updated, 1 failed"),
        (vec![node("n2", "h2"), plan(2, 2, "Complete", &[])], "complete 2/2: 2 updated"),
    ];
    let stuck = (4, "n2", "JobFailed");
    Story { example: "system-upgrade-controller", kind: "Plan", rollout: "system-upgrade/agents", steps, stuck }
}

#[test]
fn a_plan_has_a_version_and_a_limit_and_takes_in_a_new_node() {
    let mut played = story().played(6);
    let samples = played.world.scrape();
    assert_eq!(samples.value("fleet_rollout_max_concurrent", &[]), Some(1.0));
    assert_eq!(played.world.report("Plan", played.rollout).versions.as_ref().unwrap().desired(), "v1.32.0-k3s1");
    let joined = edit(&node("n3", ""), json!({"metadata": {"labels": {"plan.upgrade.cattle.io/agents": null}}}));
    assert_eq!(played.after(&[joined]), "progressing 2/3: 2 updated, 1 waiting");
    assert_eq!(played.world.cause("Plan", played.rollout), "1 node waiting (Outdated)");
}

#[test]
fn the_plans_last_write_dates_progress_and_a_nodes_heartbeat_does_not() {
    for (since_status, phase) in [(119, "progressing"), (121, "stalled")] {
        let mut played = story().played(4);
        played.world.advance(minutes(600));
        let (start, now) = (World::start_time(), played.world.now);
        let plan = written(&plan(2, 2, "SyncJob", &["n1"]), start, played.world.ago(minutes(since_status)));
        played.after(&[plan, written(&node("n1", "h1"), start, now)]);
        played.world.restart();
        assert_eq!(played.after(&[]), format!("{phase} 0/2: 1 updating, 1 waiting"));
    }
}
