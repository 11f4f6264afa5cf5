//! The least that kube-state-metrics must export for PromQL to approximate the same counts.

use rollout_exporter::{
    model::Resource,
    systems::{
        cluster_api::{DEPLOYMENTS, MACHINES},
        flux::{GIT_REPOSITORIES, KUSTOMIZATIONS},
        karpenter::{NODE_CLAIMS, NODE_POOLS},
        sveltos::{CLUSTER_PROFILES, SUMMARIES, SVELTOS_CLUSTERS},
    },
};
use serde_json::{Value, json};

fn gauge(name: &str, path: &[&str]) -> Value {
    json!({"name": name, "each": {"type": "Gauge", "gauge": {"path": path, "nilIsZero": true}}})
}

fn info(name: &str, path: &[&str], labels: &Value) -> Value {
    json!({"name": name, "each": {"type": "Info", "info": {"path": path, "labelsFromPath": labels}}})
}

fn resource(of: &Resource, prefix: &str, mut labels: Value, metrics: Vec<Value>) -> Value {
    labels["object"] = json!(["metadata", "name"]);
    let kind = json!({"group": of.group, "version": of.versions[0], "kind": of.kind});
    json!({"groupVersionKind": kind, "resourcePlural": of.plural, "metricNamePrefix": prefix, "labelsFromPath": labels, "metrics": metrics})
}

fn rollouts(of: &Resource, labels: Value, mut metrics: Vec<Value>) -> Value {
    metrics.push(gauge("generation", &["metadata", "generation"]));
    resource(of, "rollout", labels, metrics)
}

fn with_conditions(of: &Resource, labels: Value) -> Value {
    let state = info("state", &["status", "conditions"], &json!({"type": ["type"], "status": ["status"]}));
    resource(of, "target", labels, vec![state])
}

fn config(resources: &[Value]) -> Value {
    json!({"kind": "CustomResourceStateMetrics", "spec": {"resources": resources}})
}

pub fn sveltos() -> Value {
    let reference = json!({"target": ["name"], "target_namespace": ["namespace"]});
    let lists = vec![
        info("matching_cluster", &["status", "matchingClusters"], &reference),
        info("updating_cluster", &["status", "updatingClusters", "clusters"], &reference),
        info("updated_cluster", &["status", "updatedClusters", "clusters"], &reference),
    ];
    let owners = json!({"profile": ["metadata", "labels", "projectsveltos.io/cluster-profile-name"], "target": ["spec", "clusterName"]});
    let state =
        info("state", &["status", "featureSummaries"], &json!({"feature": ["featureID"], "status": ["status"]}));
    let health = vec![gauge("paused", &["spec", "paused"]), gauge("ready", &["status", "ready"])];
    config(&[
        rollouts(&CLUSTER_PROFILES, json!({}), lists),
        resource(&SUMMARIES, "target", owners, vec![state]),
        resource(&SVELTOS_CLUSTERS, "cluster", json!({"target_namespace": ["metadata", "namespace"]}), health),
    ])
}

pub fn karpenter() -> Value {
    let pool = json!({"pool": ["metadata", "labels", "karpenter.sh/nodepool"]});
    config(&[rollouts(&NODE_POOLS, json!({}), Vec::new()), with_conditions(&NODE_CLAIMS, pool)])
}

pub fn cluster_api() -> Value {
    let figures = vec![gauge("observed", &["status", "observedGeneration"]), gauge("replicas", &["spec", "replicas"])];
    let pool = json!({"pool": ["metadata", "labels", "cluster.x-k8s.io/deployment-name"]});
    config(&[rollouts(&DEPLOYMENTS, json!({}), figures), with_conditions(&MACHINES, pool)])
}

pub fn flux() -> Value {
    let applied = json!({"source": ["spec", "sourceRef", "name"], "revision": ["status", "lastAppliedRevision"]});
    let offered = json!({"revision": ["status", "artifact", "revision"]});
    config(&[rollouts(&GIT_REPOSITORIES, offered, Vec::new()), with_conditions(&KUSTOMIZATIONS, applied)])
}
