//! Rancher on a real API server that serves all three kinds called `Cluster`.

use rollout_exporter::{
    model::{Resource, Time},
    systems::{
        capi_cluster::CAPI_CLUSTERS,
        rancher::{MANAGEMENT_CLUSTERS, NAMESPACES, SETTINGS},
    },
};
use serde_json::json;

use super::fixtures::*;
use crate::harness::{ControlPlane, Exporter, edit, stub_crd};

static PROVISIONING_CLUSTERS: Resource =
    Resource { group: "provisioning.cattle.io", versions: &["v1"], ..CAPI_CLUSTERS };

#[test]
fn a_cluster_is_imported_and_then_rancher_is_upgraded() {
    let control_plane = ControlPlane::start();
    control_plane.install(&[&CAPI_CLUSTERS]);
    // Up to Rancher 2.14 there is no status subresource, so every status write is a new generation.
    let mut management = stub_crd(&MANAGEMENT_CLUSTERS, &["v3"]);
    management["spec"]["versions"][0]["subresources"] = json!({});
    control_plane.install_crds(&[management]);
    control_plane.install_stubs(&[&SETTINGS, &PROVISIONING_CLUSTERS]);
    let now = Time::now();
    let report =
        |name, conditions, image| control_plane.put(&MANAGEMENT_CLUSTERS, &downstream(name, conditions, image, now));
    control_plane.put(&SETTINGS, &setting(OLD_AGENT));
    control_plane.put(&NAMESPACES, &namespace("team", Some("true")));
    control_plane.put(&CAPI_CLUSTERS, &capi_cluster("a", None, now));
    report("a", HEALTHY, OLD_AGENT);
    let latched =
        edit(&capi_cluster("b", Some("true"), now), json!({"status": {"ready": true, "agentDeployed": true}}));
    control_plane.put(&PROVISIONING_CLUSTERS, &latched);

    let exporter = Exporter::watching(&control_plane, &["--systems=rancher"]);
    let expect = |import, agent| {
        exporter.expect(IMPORT.0, IMPORT.1, import);
        exporter.expect(AGENT.0, AGENT.1, agent)
    };
    expect("complete 1/1: 1 updated", "complete 1/1: 1 updated");

    control_plane.put(&CAPI_CLUSTERS, &capi_cluster("b", None, now));
    expect("progressing 1/2: 1 updated, 1 updating", "complete 1/1: 1 updated");
    report("b", JOINING, "");
    expect("progressing 1/2: 1 updated, 1 updating", "held 1/2: 1 updated, 1 notReady");
    report("b", HEALTHY, OLD_AGENT);
    expect("complete 2/2: 2 updated", "complete 2/2: 2 updated");

    control_plane.put(&SETTINGS, &setting(NEW_AGENT));
    expect("complete 2/2: 2 updated", "progressing 0/2: 2 updating");
    report("a", HEALTHY, NEW_AGENT);
    report("b", OFFLINE, OLD_AGENT);
    expect("held 1/2: 1 updated, 1 notReady", "held 1/2: 1 updated, 1 notReady");
    report("b", HEALTHY, NEW_AGENT);
    let samples = expect("complete 2/2: 2 updated", "complete 2/2: 2 updated");
    assert!(samples.matching("fleet_rollout_generation_lag", &[]).is_empty());
    assert!(samples.matching("rollout_exporter_resource_status", &[("group", PROVISIONING_CLUSTERS.group)]).is_empty());
}
