//! Sveltos on a real API server, read through a real Prometheus.

use rollout_exporter::{
    model::Time,
    systems::sveltos::{CLUSTER_PROFILES, PROFILES, SUMMARIES, SVELTOS_CLUSTERS},
};
use serde_json::json;

use super::fixtures::{NAMESPACE, RESOURCES, cluster, profile, references, spec, summary};
use crate::harness::{ControlPlane, Exporter, Prometheus, edit, program, run};

const CLUSTERS: [&str; 7] = ["c1", "c2", "c3", "c4", "c5", "c6", "c7"];

#[test]
fn a_change_goes_through_seven_clusters_wave_by_wave() {
    let control_plane = ControlPlane::start();
    control_plane.install(&RESOURCES);
    let [old, new] = ["1.0.0", "2.0.0"].map(|version| edit(&spec(version), json!({"maxUpdate": "40%"})));
    let report = |clusters: &[&str], spec, status| {
        for name in clusters {
            control_plane.put(&SUMMARIES, &summary("ingress", name, spec, status, Time::now()));
        }
    };
    for name in CLUSTERS {
        control_plane.put(&SVELTOS_CLUSTERS, &cluster(name));
    }
    control_plane.put(&CLUSTER_PROFILES, &profile("ingress", &old, &CLUSTERS));
    report(&CLUSTERS, &old, "Provisioned");

    let exporter = Exporter::watching(&control_plane, &[]);
    let prometheus = Prometheus::scraping(&[&exporter]);
    let expect = |[updated, updating, waiting, failed]: [f64; 4], lag, phase| {
        for (state, count) in [("updated", updated), ("updating", updating), ("waiting", waiting), ("failed", failed)] {
            prometheus.expect(&format!("fleet_rollout_targets{{rollout='ingress', state='{state}'}}"), &[count]);
        }
        prometheus.expect("sum(fleet_rollout_targets)", &[7.0]);
        prometheus.expect("fleet_rollout_up_to_date_ratio", &[updated / 7.0]);
        prometheus.expect("fleet_rollout_generation_lag", &[lag]);
        prometheus.expect(&format!("fleet_rollout_phase{{phase='{phase}'}}"), &[1.0]);
    };
    expect([7.0, 0.0, 0.0, 0.0], 0.0, "complete");
    prometheus.expect("fleet_rollout_max_concurrent", &[3.0]);

    let edited = profile("ingress", &new, &CLUSTERS);
    control_plane.put(&CLUSTER_PROFILES, &edited);
    expect([0.0, 0.0, 7.0, 0.0], 1.0, "progressing");

    let set_lists = |updated, updating| {
        let lists = json!({"updatedClusters": {"clusters": references(updated)}, "updatingClusters": {"clusters": references(updating)}});
        control_plane.put(&CLUSTER_PROFILES, &edit(&edited, json!({"status": lists})));
    };
    set_lists(&[], &CLUSTERS[..3]);
    report(&CLUSTERS[..3], &new, "Provisioning");
    expect([0.0, 3.0, 4.0, 0.0], 0.0, "progressing");

    report(&CLUSTERS[..3], &new, "Provisioned");
    set_lists(&CLUSTERS[..3], &CLUSTERS[3..6]);
    report(&CLUSTERS[3..6], &new, "Provisioning");
    expect([3.0, 3.0, 1.0, 0.0], 0.0, "progressing");

    // The controller clears both lists as it hands the spec to the last wave.
    report(&CLUSTERS[3..6], &new, "Provisioned");
    set_lists(&[], &[]);
    report(&CLUSTERS[6..], &new, "Failed");
    expect([6.0, 0.0, 0.0, 1.0], 0.0, "progressing");
    prometheus.expect("count(fleet_rollout_blocker_since_timestamp_seconds{target='SveltosCluster/fleet/c7'})", &[1.0]);
    run(program("promtool").args(["check", "metrics"]), &exporter.get("/metrics").text());

    report(&CLUSTERS[6..], &new, "Provisioned");
    expect([7.0, 0.0, 0.0, 0.0], 0.0, "complete");

    control_plane.patch(&CLUSTER_PROFILES, &edited, json!({"metadata": {"finalizers": null}}));
    control_plane.delete(&CLUSTER_PROFILES, &edited);
    prometheus.expect("{rollout='ingress'}", &[]);

    a_namespaced_profile_gets_past_each_obstacle(&control_plane, &exporter);
}

/// Shares the API server, which is slow to start.
fn a_namespaced_profile_gets_past_each_obstacle(control_plane: &ControlPlane, exporter: &Exporter) {
    let expect = |standing| exporter.expect("Profile", "fleet/web", standing);
    let put_profile = |version, status| {
        let patch = json!({"metadata": {"namespace": NAMESPACE}, "status": status});
        control_plane.put(&PROFILES, &edit(&profile("web", &spec(version), &["c1"]), patch));
    };
    let put_summary = |version, feature_status, status| {
        let owner =
            json!({"apiVersion": "config.projectsveltos.io/v1beta1", "kind": "Profile", "name": "web", "uid": "2"});
        let patch = json!({"metadata": {"ownerReferences": [owner]}, "status": status});
        control_plane.put(&SUMMARIES, &edit(&summary("web", "c1", &spec(version), feature_status, Time::now()), patch));
    };
    put_profile("1.0.0", json!({}));
    put_summary("1.0.0", "Provisioned", json!({}));
    expect("complete 1/1: 1 updated");

    let refusal = json!({"clusterRef": references(&["c1"])[0], "failureMessage": "denied by a webhook"});
    put_profile("2.0.0", json!({"failedClusters": [refusal]}));
    expect("progressing 0/1: 1 failed");

    let dependencies = "Profile base is a dependency and it is not fully deployed yet";
    put_summary("2.0.0", "Provisioning", json!({"dependencies": dependencies, "nextReconcileTime": Time::now()}));
    expect("progressing 0/1: 1 waiting");

    let release = json!({"releaseName": "ingress", "releaseNamespace": "ingress", "status": "Conflict"});
    put_summary("2.0.0", "FailedNonRetriable", json!({"helmReleaseSummaries": [release]}));
    expect("progressing 0/1: 1 failed");

    control_plane.put(&SVELTOS_CLUSTERS, &edit(&cluster("c1"), json!({"status": {"connectionStatus": "Down"}})));
    expect("held 0/1: 1 notReady");

    control_plane.put(&SVELTOS_CLUSTERS, &cluster("c1"));
    put_summary("2.0.0", "Provisioned", json!({}));
    expect("complete 1/1: 1 updated");
}
