//! The Helm add-on on a real API server, with upstream's schemas.

use rollout_exporter::{
    model::Time,
    systems::{
        caaph::{CHART_PROXIES, RELEASE_PROXIES},
        capi_cluster::CAPI_CLUSTERS,
    },
};
use serde_json::json;

use super::fixtures::*;
use crate::harness::{ControlPlane, Exporter};

const CLUSTERS: [&str; 3] = ["a", "b", "c"];

#[test]
fn a_new_version_reaches_three_clusters() {
    let control_plane = ControlPlane::start();
    control_plane.install(&RESOURCES);
    let now = Time::now();
    let chart = passed(&chart(now), &CLUSTERS, "UpToDate", now);
    control_plane.put(&CHART_PROXIES, &chart);
    let releases = CLUSTERS.map(|name| {
        control_plane.put(&CAPI_CLUSTERS, &cluster(name, now));
        let release = deployed(&release(&chart, name, now), now);
        control_plane.put(&RELEASE_PROXIES, &release);
        release
    });
    let exporter = Exporter::watching(&control_plane, &["--systems=caaph"]);
    let expect = |standing| exporter.expect(KIND, ROLLOUT, standing);
    expect("complete 3/3: 3 updated");

    let chart = respecified(&chart, json!({"version": "2.0.0"}), now);
    control_plane.put(&CHART_PROXIES, &chart);
    assert_eq!(expect("progressing 0/3: 3 waiting").value("fleet_rollout_generation_lag", &[]), Some(1.0));

    control_plane.put(&CHART_PROXIES, &passed(&chart, &CLUSTERS, "HelmReleaseProxySpecsUpdating", now));
    let [a, b, c] = releases.map(|release| {
        let release = respecified(&release, json!({"version": "2.0.0"}), now);
        control_plane.put(&RELEASE_PROXIES, &release);
        release
    });
    expect("progressing 0/3: 3 updating");

    control_plane.put(&RELEASE_PROXIES, &deployed(&a, now));
    control_plane.put(&RELEASE_PROXIES, &unavailable(&b, "GetKubeconfigFailed", now));
    control_plane.put(&RELEASE_PROXIES, &helm_says(&c, HELM_FAILED, "exceeded quota", now));
    let samples = expect("progressing 1/3: 1 updated, 1 failed, 1 notReady");
    let blocker = [("target", "Cluster/fleet/c"), ("reason", "DeploymentFailed")];
    assert!(samples.value("fleet_rollout_blocker_since_timestamp_seconds", &blocker).is_some());

    for release in [b, c] {
        control_plane.put(&RELEASE_PROXIES, &deployed(&release, now));
    }
    assert_eq!(expect("complete 3/3: 3 updated").value("fleet_rollout_up_to_date_ratio", &[]), Some(1.0));
}
