//! Sveltos objects that upstream's schemas accept. Other tests use them as their ordinary rollout.

use rollout_exporter::{
    model::{Resource, Time},
    systems::sveltos::{CLUSTER_PROFILES, PROFILES, SUMMARIES, SVELTOS_CLUSTERS},
};
use serde_json::{Value, json};

pub const NAMESPACE: &str = "fleet";
pub static RESOURCES: [&Resource; 4] = [&CLUSTER_PROFILES, &PROFILES, &SUMMARIES, &SVELTOS_CLUSTERS];

pub fn cluster(name: &str) -> Value {
    json!({"metadata": {"name": name, "namespace": NAMESPACE}, "spec": {}, "status": {"ready": true}})
}

pub fn references(clusters: &[&str]) -> Value {
    let reference = |name| json!({"apiVersion": "lib.projectsveltos.io/v1beta1", "kind": "SveltosCluster", "namespace": NAMESPACE, "name": name});
    clusters.iter().map(reference).collect()
}

/// A spec with one Helm chart.
pub fn spec(chart_version: &str) -> Value {
    json!({"helmCharts": [{
        "repositoryURL": "https://charts.example.com", "repositoryName": "example", "chartName": "example/ingress",
        "chartVersion": chart_version, "releaseName": "ingress", "releaseNamespace": "ingress",
    }]})
}

/// A ClusterProfile that the controller has taken on.
pub fn profile(name: &str, spec: &Value, matching: &[&str]) -> Value {
    json!({
        "metadata": {"name": name, "generation": 1, "finalizers": ["clusterprofilefinalizer.projectsveltos.io"]},
        "spec": spec,
        "status": {"matchingClusters": references(matching)},
    })
}

/// `status` is that of its Helm feature, such as `Provisioned`, and `at` its `lastAppliedTime`.
pub fn summary(profile: &str, cluster: &str, spec: &Value, status: &str, at: Time) -> Value {
    json!({
        "metadata": {
            "name": format!("{profile}-sveltos-{cluster}"), "namespace": NAMESPACE, "generation": 1,
            "labels": {
                "projectsveltos.io/cluster-profile-name": profile,
                "projectsveltos.io/cluster-name": cluster,
                "projectsveltos.io/cluster-type": "Sveltos",
            },
            "ownerReferences": [{"apiVersion": "config.projectsveltos.io/v1beta1", "kind": "ClusterProfile", "name": profile, "uid": "1"}],
        },
        "spec": {"clusterType": "Sveltos", "clusterNamespace": NAMESPACE, "clusterName": cluster, "clusterProfileSpec": spec},
        "status": {"featureSummaries": [{"featureID": "Helm", "status": status, "lastAppliedTime": at}]},
    })
}
