use rollout_exporter::systems::fleet::BUNDLES;
use serde_json::json;

use super::fixtures::bundle;
use crate::harness::{ControlPlane, Exporter, edit};

#[test]
fn a_change_goes_through_six_clusters() {
    let control_plane = ControlPlane::start();
    control_plane.install(&[&BUNDLES]);
    let settled = bundle("web", 1, json!({"ready": 6}), 0);
    control_plane.put(&BUNDLES, &settled);
    control_plane.put(&BUNDLES, &bundle("fleet-agent-c1", 1, json!({"ready": 1}), 0));
    let exporter = Exporter::watching(&control_plane, &["--systems=fleet"]);
    let samples = exporter.expect("Bundle", "web", "complete 6/6: 6 updated");
    assert_eq!(samples.value("fleet_rollout_max_concurrent", &[]), Some(2.0));
    assert_eq!(samples.standing("Bundle", "fleet-agent-c1"), None);

    control_plane.put(&BUNDLES, &edit(&settled, json!({"spec": bundle("web", 2, json!({}), 0)["spec"]})));
    let samples = exporter.expect("Bundle", "web", "progressing 0/6: 6 waiting");
    assert_eq!(samples.value("fleet_rollout_generation_lag", &[]), Some(1.0));
    for (summary, unavailable, expected) in [
        (json!({"waitApplied": 6}), 2, "progressing 0/6: 2 updating, 4 waiting"),
        (
            json!({"ready": 3, "errApplied": 1, "waitApplied": 2}),
            2,
            "progressing 3/6: 3 updated, 1 updating, 1 waiting, 1 failed",
        ),
        (json!({"ready": 5, "notReady": 1}), 1, "progressing 5/6: 5 updated, 1 notReady"),
        (json!({"ready": 5, "modified": 1}), 0, "complete 6/6: 6 updated"),
    ] {
        control_plane.put(&BUNDLES, &bundle("web", 2, summary, unavailable));
        exporter.expect("Bundle", "web", expected);
    }
    assert!(!(exporter.get("/metrics").text() + &exporter.process.log()).contains("hunter2"));

    let with_agents = Exporter::watching(&control_plane, &["--systems=fleet", "--fleet.include-agent-bundles"]);
    with_agents.expect("Bundle", "fleet-agent-c1", "complete 1/1: 1 updated");
}
