//! A settled fleet of each system, with so many rollouts of so many targets each.

use rollout_exporter::systems::{
    caaph, capi_cluster::CAPI_CLUSTERS, cluster_api, fleet, flux, node::NODES, openshift, rancher,
};
use serde_json::{Value, json};

use crate::{
    applications::application_sets,
    objects::{APPLIED, Batch, Fleet, NAMESPACE, batch, conditions, node_pools, sveltos},
};

/// Its name, its usual numbers of rollouts and of targets in each, and how to build it.
pub type System = (&'static str, [usize; 2], fn(usize, usize) -> Fleet);

pub const SYSTEMS: [System; 9] = [
    ("Sveltos", [20, 250], |profiles, clusters| sveltos(profiles, clusters, 60)),
    ("Karpenter", [10, 200], node_pools),
    ("Cluster API", [50, 100], machine_deployments),
    ("Helm add-on", [20, 250], chart_proxies),
    ("OpenShift", [5, 400], machine_config_pools),
    ("Rancher", [20, 250], agents),
    ("Fleet", [20, 250], bundles),
    ("Argo CD", [20, 100], application_sets),
    ("Flux", [50, 100], repositories),
];

fn settled(rollouts: usize, each: usize, batches: Vec<Batch>) -> Fleet {
    Fleet { rollouts, targets: rollouts * each, batches }
}

pub fn machine_deployments(pools: usize, each: usize) -> Fleet {
    let reference =
        |group: &str, kind, name| json!({"apiGroup": format!("{group}.cluster.x-k8s.io"), "kind": kind, "name": name});
    let spec = |name| {
        json!({
            "clusterName": "cluster-@A", "version": "v1.34.2",
            "bootstrap": {"configRef": reference("bootstrap", "KubeadmConfig", name), "dataSecretName": name},
            "infrastructureRef": reference("infrastructure", "ExampleMachine", name),
        })
    };
    let pool = json!({
        "metadata": {"name": "pool-@A"},
        "spec": {"clusterName": "cluster-@A", "replicas": each, "template": {"spec": spec("pool-@A")}},
        "status": {"observedGeneration": 1, "replicas": each, "readyReplicas": each, "upToDateReplicas": each, "conditions": conditions(&["Available"])},
    });
    let healthy =
        ["Available", "Ready", "UpToDate", "BootstrapConfigReady", "InfrastructureReady", "NodeHealthy", "NodeReady"];
    let machine = json!({
        "metadata": {
            "name": "machine-@A-@B", "finalizers": ["machine.cluster.x-k8s.io"],
            "labels": {"cluster.x-k8s.io/cluster-name": "cluster-@A", "cluster.x-k8s.io/deployment-name": "pool-@A"},
        },
        "spec": spec("machine-@A-@B"),
        "status": {
            "observedGeneration": 1, "phase": "Running", "nodeRef": {"name": "node-@A-@B"}, "conditions": conditions(&healthy),
            "nodeInfo": {"kubeletVersion": "v1.34.2", "osImage": "Example Linux 12", "architecture": "amd64"},
        },
    });
    settled(
        pools,
        each,
        vec![batch(&cluster_api::DEPLOYMENTS, pool, pools, 1), batch(&cluster_api::MACHINES, machine, pools, each)],
    )
}

pub fn repositories(sources: usize, each: usize) -> Fleet {
    let revision = format!("main@sha1:{}", "a".repeat(40));
    let source = json!({
        "metadata": {"name": "repository-@A"},
        "spec": {"url": "https://git.example.com/@A", "interval": "1m", "ref": {"branch": "main"}},
        "status": {"observedGeneration": 1, "artifact": {"revision": revision, "lastUpdateTime": APPLIED}, "conditions": conditions(&["Ready"])},
    });
    let entries: Value =
        (0..30).map(|index| json!({"id": format!("team-@B_component-{index}_apps_Deployment"), "v": "v1"})).collect();
    let kustomization = json!({
        "metadata": {"name": "apps-@A-@B", "finalizers": ["finalizers.fluxcd.io"]},
        "spec": {"sourceRef": {"kind": "GitRepository", "name": "repository-@A"}, "path": "./@B", "interval": "10m", "prune": true},
        "status": {
            "observedGeneration": 1, "lastAppliedRevision": revision, "lastAttemptedRevision": revision,
            "conditions": conditions(&["Ready"]), "inventory": {"entries": entries},
        },
    });
    settled(
        sources,
        each,
        vec![
            batch(&flux::GIT_REPOSITORIES, source, sources, 1),
            batch(&flux::KUSTOMIZATIONS, kustomization, sources, each),
        ],
    )
}

fn chart_proxies(charts: usize, clusters: usize) -> Fleet {
    let cluster =
        json!({"metadata": {"name": "cluster-@B"}, "status": {"initialization": {"controlPlaneInitialized": true}}});
    let matching: Value = (0..clusters).map(|index| json!({"name": format!("cluster-{index:05}")})).collect();
    let chart = json!({
        "metadata": {"name": "chart-@A"},
        "spec": {"chartName": "addon", "version": "1.0.0", "clusterSelector": {}},
        "status": {"observedGeneration": 1, "matchingClusters": matching},
    });
    let labels = json!({"helmreleaseproxy.addons.cluster.x-k8s.io/helmchartproxy-name": "chart-@A", "cluster.x-k8s.io/cluster-name": "cluster-@B"});
    let release = json!({
        "metadata": {"name": "release-@A-@B", "labels": labels},
        "spec": {"chartName": "addon", "version": "1.0.0"},
        "status": {"observedGeneration": 1, "conditions": conditions(&["HelmReleaseReady"])},
    });
    settled(
        charts,
        clusters,
        vec![
            batch(&caaph::CHART_PROXIES, chart, charts, 1),
            batch(&caaph::RELEASE_PROXIES, release, charts, clusters),
            batch(&CAPI_CLUSTERS, cluster, 1, clusters),
        ],
    )
}

fn machine_config_pools(pools: usize, each: usize) -> Fleet {
    let (role, configuration) = (json!({"node-role.kubernetes.io/pool-@A": ""}), json!({"name": "rendered-pool-@A"}));
    let pool = json!({
        "metadata": {"name": "pool-@A"},
        "spec": {"configuration": configuration, "nodeSelector": {"matchLabels": role}},
        "status": {
            "observedGeneration": 1, "configuration": configuration, "conditions": conditions(&["Updated"]),
            "machineCount": each, "updatedMachineCount": each, "readyMachineCount": each,
        },
    });
    let annotations = json!({
        "machineconfiguration.openshift.io/currentConfig": configuration["name"],
        "machineconfiguration.openshift.io/desiredConfig": configuration["name"],
        "machineconfiguration.openshift.io/state": "Done",
    });
    let node = json!({"metadata": {"name": "node-@A-@B", "labels": role, "annotations": annotations}, "status": {"conditions": conditions(&["Ready"])}});
    settled(pools, each, vec![batch(&openshift::POOLS, pool, pools, 1), batch(&NODES, node, pools, each)])
}

fn agents(workspaces: usize, each: usize) -> Fleet {
    const IMAGE: &str = "rancher/rancher-agent:v2.15.0";
    let setting = json!({"metadata": {"name": "agent-image"}, "default": IMAGE});
    let cluster = json!({
        "metadata": {"name": "c-@A-@B"},
        "spec": {"fleetWorkspaceName": "workspace-@A"},
        "status": {"agentImage": IMAGE, "conditions": conditions(&["Ready", "Connected", "AgentDeployed"])},
    });
    settled(
        workspaces,
        each,
        vec![batch(&rancher::SETTINGS, setting, 1, 1), batch(&rancher::MANAGEMENT_CLUSTERS, cluster, workspaces, each)],
    )
}

fn bundles(bundles: usize, clusters: usize) -> Fleet {
    let summary = json!({"desiredReady": clusters, "ready": clusters});
    let bundle = json!({"metadata": {"name": "bundle-@A"}, "status": {"observedGeneration": 1, "summary": summary}});
    let labels = json!({
        "fleet.cattle.io/bundle-name": "bundle-@A", "fleet.cattle.io/bundle-namespace": NAMESPACE,
        "fleet.cattle.io/cluster": "cluster-@B", "fleet.cattle.io/cluster-namespace": NAMESPACE,
    });
    let deployment = json!({
        "metadata": {"name": "bundle-@A-@B", "labels": labels},
        "spec": {"deploymentID": "a"}, "status": {"appliedDeploymentID": "a", "ready": true},
    });
    settled(
        bundles,
        clusters,
        vec![batch(&fleet::BUNDLES, bundle, bundles, 1), batch(&fleet::DEPLOYMENTS, deployment, bundles, clusters)],
    )
}
