//! The Helm add-on's part of the demo: a moving rollout, and one with a cluster that is offline.

use serde_json::{Value, json};

use super::{CHART_PROXIES, RELEASE_PROXIES, release::CHART_LABEL};
use crate::{
    model::Time,
    systems::{
        capi_cluster::{CAPI_CLUSTERS, CLUSTER_LABEL},
        demo::DemoFleet,
    },
};

const NAMESPACE: &str = "workloads";
const CLUSTERS: [&str; 8] = ["ams-1", "ams-2", "fra-1", "fra-2", "iad-1", "iad-2", "sin-1", "syd-1"];
const SECONDS_PER_CLUSTER: u64 = 12;

pub fn play(fleet: &mut DemoFleet) {
    for name in CLUSTERS {
        let metadata = json!({"name": name, "namespace": NAMESPACE, "labels": {"region": name.split('-').next()}});
        fleet.put(
            &CAPI_CLUSTERS,
            json!({"metadata": metadata, "status": {"initialization": {"controlPlaneInitialized": true}}}),
        );
    }
    moving(fleet);
    one_offline(fleet);
}

/// A new version every three minutes. Each release says `Ready` throughout, and only its generation lags.
fn moving(fleet: &mut DemoFleet) {
    let (cycle, long_ago) = (fleet.cycle(180, 30), fleet.minutes_before(9000));
    let (version, generation) = (format!("1.17.{}", cycle.round + 3), cycle.round + 4);
    let clusters = &CLUSTERS[..7];
    for (cluster, place) in clusters.iter().zip(1..) {
        let observed = if cycle.elapsed >= place * SECONDS_PER_CLUSTER { generation } else { generation - 1 };
        let ready = json!({"type": "HelmReleaseReady", "status": "True", "observedGeneration": observed, "lastTransitionTime": long_ago});
        fleet.put(&RELEASE_PROXIES, release("cilium", cluster, &version, generation, &ready));
    }
    let mut chart = chart("cilium", &version, generation, cycle.began, clusters);
    chart["spec"]["clusterSelector"] =
        json!({"matchExpressions": [{"key": "region", "operator": "NotIn", "values": ["syd"]}]});
    fleet.put(&CHART_PROXIES, chart);
}

fn one_offline(fleet: &mut DemoFleet) {
    let edited = fleet.minutes_before(40);
    for cluster in CLUSTERS {
        let mut ready = json!({"type": "HelmReleaseReady", "status": "True", "observedGeneration": 3, "lastTransitionTime": edited});
        if cluster == "syd-1" {
            ready["status"] = "False".into();
            ready["reason"] = "HelmInstallOrUpgradeFailed".into();
            ready["message"] = "Kubernetes cluster unreachable: dial tcp 192.0.2.17:6443: i/o timeout".into();
        }
        fleet.put(&RELEASE_PROXIES, release("metrics-server", cluster, "3.13.0", 3, &ready));
    }
    fleet.put(&CHART_PROXIES, chart("metrics-server", "3.13.0", 3, edited, &CLUSTERS));
}

fn chart(name: &str, version: &str, generation: u64, edited: Time, clusters: &[&str]) -> Value {
    json!({
        "metadata": {
            "name": name, "namespace": NAMESPACE, "generation": generation, "labels": {"team": "network"},
            "managedFields": [{"time": edited, "fieldsV1": {"f:spec": {}}}],
        },
        "spec": {"chartName": name, "version": version, "clusterSelector": {}},
        "status": {
            "observedGeneration": generation,
            "matchingClusters": clusters.iter().map(|name| json!({"name": name})).collect::<Value>(),
        },
    })
}

fn release(chart: &str, cluster: &str, version: &str, generation: u64, ready: &Value) -> Value {
    json!({
        "metadata": {
            "name": format!("{chart}-{cluster}"), "namespace": NAMESPACE, "generation": generation,
            "labels": {CHART_LABEL: chart, CLUSTER_LABEL: cluster},
        },
        "spec": {"chartName": chart, "version": version},
        "status": {"observedGeneration": ready["observedGeneration"], "conditions": [ready]},
    })
}
