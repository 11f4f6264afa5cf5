//! Synthetic fleets, as the JSON that an API server would store.

use rollout_exporter::{
    model::Resource,
    systems::{
        karpenter::{EVENTS, NODE_CLAIMS, NODE_POOLS},
        node::NODES,
        sveltos::{CLUSTER_PROFILES, SUMMARIES, SVELTOS_CLUSTERS},
    },
};
use serde_json::{Map, Value, json};

pub const NAMESPACE: &str = "fleet";
const CREATED: &str = "2026-01-05T09:00:00Z";
pub const APPLIED: &str = "2026-01-05T09:01:00Z";

/// Every object of one resource. They are made one at a time, since a large fleet runs to gigabytes.
pub struct Batch {
    pub resource: &'static Resource,
    pub count: usize,
    /// The name and the JSON of the object at an index.
    pub make: Box<dyn Fn(usize) -> (String, String) + Send + Sync>,
}

pub struct Fleet {
    pub rollouts: usize,
    /// All of them up to date.
    pub targets: usize,
    pub batches: Vec<Batch>,
}

pub fn profile_name(index: usize) -> String {
    format!("addon-{index:05}")
}

pub fn summary_name(profile: usize, cluster: usize) -> String {
    format!("{}-sveltos-cluster-{cluster:05}", profile_name(profile))
}

pub fn profile_spec(chart_version: &str, value_lines: usize) -> Value {
    let values: String =
        (0..value_lines).map(|line| format!("setting{line:03}: example-value-{line:03}-abcdefghijklmno\n")).collect();
    json!({
        "clusterSelector": {"matchLabels": {"env": "production"}},
        "syncMode": "Continuous", "stopMatchingBehavior": "WithdrawPolicies", "tier": 100, "maxUpdate": "10%",
        "helmCharts": [{
            "repositoryURL": "https://charts.example.com", "repositoryName": "example", "chartName": "example/addon",
            "chartVersion": chart_version, "releaseName": "addon", "releaseNamespace": "addon",
            "helmChartAction": "Install", "values": values,
        }],
    })
}

pub fn summary_status(status: &str) -> Value {
    json!({
        "dependencies": "no dependencies",
        "featureSummaries": [{"featureID": "Helm", "status": status, "hash": "n4bQgYhMfWWaL+qgxVrQFaO/TxsrC4Is0V1sFbDwCgg=", "lastAppliedTime": APPLIED}],
        "helmReleaseSummaries": [{"releaseName": "addon", "releaseNamespace": "addon", "status": "Managing"}],
    })
}

/// Profiles that each match every cluster. 100, 500 and 60 lines of values make the reference fleet.
pub fn sveltos(profiles: usize, clusters: usize, value_lines: usize) -> Fleet {
    let spec = profile_spec("1.0.0", value_lines);
    let reference = |index| json!({"apiVersion": "lib.projectsveltos.io/v1beta1", "kind": "SveltosCluster", "namespace": NAMESPACE, "name": format!("cluster-{index:05}")});
    let profile = json!({
        "metadata": {"name": "addon-@A", "finalizers": ["clusterprofilefinalizer.projectsveltos.io"]},
        "spec": spec, "status": {"matchingClusters": (0..clusters).map(reference).collect::<Value>()},
    });
    let cluster = json!({"metadata": {"name": "cluster-@A", "labels": {"env": "production"}}, "spec": {}, "status": {"ready": true, "connectionStatus": "Healthy"}});
    let summary = json!({
        "metadata": {
            "name": "addon-@A-sveltos-cluster-@B", "finalizers": ["clustersummaryfinalizer.projectsveltos.io"],
            "labels": {"projectsveltos.io/cluster-profile-name": "addon-@A", "projectsveltos.io/cluster-name": "cluster-@B", "projectsveltos.io/cluster-type": "Sveltos"},
            "ownerReferences": [{"apiVersion": "config.projectsveltos.io/v1beta1", "kind": "ClusterProfile", "name": "addon-@A", "uid": "00000000-0000-4000-8000-00@A00000"}],
        },
        "spec": {"clusterType": "Sveltos", "clusterNamespace": NAMESPACE, "clusterName": "cluster-@B", "clusterProfileSpec": spec},
        "status": summary_status("Provisioned"),
    });
    let batches = vec![
        batch(&CLUSTER_PROFILES, profile, profiles, 1),
        batch(&SVELTOS_CLUSTERS, cluster, clusters, 1),
        batch(&SUMMARIES, summary, profiles, clusters),
    ];
    Fleet { rollouts: profiles, targets: profiles * clusters, batches }
}

pub fn conditions(types: &[&str]) -> Value {
    types.iter().map(|name| json!({"type": name, "status": "True", "reason": name, "observedGeneration": 1, "lastTransitionTime": APPLIED})).collect()
}

pub fn node_pools(pools: usize, nodes: usize) -> Fleet {
    let annotations =
        json!({"karpenter.sh/nodepool-hash": "4086917652713402219", "karpenter.sh/nodepool-hash-version": "v3"});
    let mut labels =
        json!({"karpenter.sh/nodepool": "pool-@A", "karpenter.sh/initialized": "true", "kubernetes.io/arch": "amd64"});
    for number in 0..25 {
        labels[format!("provider.example.com/instance-property-{number}")] = "example".into();
    }
    let instance_types: Value = (0..100).map(|number| format!("type-{number}.xlarge")).collect();
    let images: Value = (0..30).map(|number| json!({"names": [format!("registry.example.com/image-{number}@sha256:{number:064}")], "sizeBytes": 123_456_789})).collect();
    let pool = json!({
        "metadata": {"name": "pool-@A", "annotations": annotations},
        "spec": {"template": {"spec": {"requirements": [{"key": "kubernetes.io/arch", "operator": "In", "values": ["amd64"]}]}}},
        "status": {"conditions": conditions(&["Ready", "ValidationSucceeded", "NodeClassReady"])},
    });
    let claim = json!({
        "metadata": {"name": "claim-@A-@B", "labels": labels, "annotations": annotations},
        "spec": {"requirements": [{"key": "node.kubernetes.io/instance-type", "operator": "In", "values": instance_types}]},
        "status": {"nodeName": "node-@A-@B", "providerID": "example://@A-@B", "conditions": conditions(&["Ready", "Launched", "Registered", "Initialized"])},
    });
    let node = json!({"metadata": {"name": "node-@A-@B", "labels": labels}, "spec": {}, "status": {"conditions": conditions(&["Ready"]), "images": images}});
    Fleet {
        rollouts: pools,
        targets: pools * nodes,
        batches: vec![
            batch(&NODE_POOLS, pool, pools, 1),
            batch(&NODE_CLAIMS, claim, pools, nodes),
            batch(&NODES, node, pools, nodes),
        ],
    }
}

/// Ten for each node of the first pool, and each of a sort that the exporter asks for and keeps.
pub fn with_events(mut pool: Fleet) -> Fleet {
    let event = json!({
        "metadata": {"name": "claim-@A.@B", "namespace": "default"},
        "involvedObject": {"kind": "NodeClaim", "name": "claim-00000-@A"},
        "reason": "DisruptionBlocked", "lastTimestamp": APPLIED,
        "message": "Pdb prevents pod evictions (PodDisruptionBudget=[team-@A/database])",
    });
    pool.batches.push(batch(&EVENTS, event, pool.targets, 10));
    pool
}

/// `outer * inner` copies of the template, with their two indices in place of `@A` and `@B`.
pub fn batch(resource: &'static Resource, mut template: Value, outer: usize, inner: usize) -> Batch {
    let api_version = resource.api_version(resource.versions[0]);
    let write = |fields: Value| json!({"manager": "manager", "operation": "Update", "apiVersion": api_version, "time": CREATED, "fieldsType": "FieldsV1", "fieldsV1": fields});
    let mut status_write = write(json!({"f:status": owned_fields(&template["status"])}));
    status_write["subresource"] = "status".into();
    let spec_write = write(
        json!({"f:metadata": {"f:labels": owned_fields(&template["metadata"]["labels"])}, "f:spec": owned_fields(&template["spec"])}),
    );
    let metadata = &mut template["metadata"];
    metadata["managedFields"] = json!([spec_write, status_write]);
    metadata["uid"] = "00000000-0000-4000-8000-00@A@B".into();
    metadata["generation"] = 1.into();
    metadata["creationTimestamp"] = CREATED.into();
    if resource.namespaced {
        metadata["namespace"] = NAMESPACE.into();
    }
    let name = metadata["name"].as_str().unwrap().to_owned();
    template["apiVersion"] = api_version.into();
    template["kind"] = resource.kind.into();
    let json = template.to_string();
    let make = move |index: usize| {
        let fill = |text: &str| {
            text.replace("@A", &format!("{:05}", index / inner)).replace("@B", &format!("{:05}", index % inner))
        };
        (fill(&name), fill(&json))
    };
    Batch { resource, count: outer * inner, make: Box::new(make) }
}

fn owned_fields(value: &Value) -> Value {
    let Some(fields) = value.as_object() else { return json!({}) };
    let owned = fields.iter().map(|(key, value)| (format!("f:{key}"), owned_fields(value)));
    owned.chain([(".".to_owned(), json!({}))]).collect::<Map<_, _>>().into()
}
