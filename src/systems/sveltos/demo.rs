//! Sveltos's part of the demo: a healthy rollout, a held one and a stalled one.

use serde_json::{Value, json};

use super::{CLUSTER_PROFILES, SUMMARIES, SVELTOS_CLUSTERS};
use crate::{model::Time, systems::demo::DemoFleet};

const NAMESPACE: &str = "fleet";
const CLUSTERS: usize = 24;
const WAVE: usize = 6;
const WAVE_SECONDS: u64 = 15;

/// What one cluster's summary says.
struct Deployment {
    version: String,
    handed: Time,
    feature: Value,
}

pub fn play(fleet: &mut DemoFleet) {
    let edge: Vec<_> = (1..=CLUSTERS).map(|number| format!("edge-{number:02}")).collect();
    let stores: Vec<_> = (1..=6).map(|number| format!("store-{number:02}")).collect();
    for name in edge.iter().chain(&stores) {
        let metadata = metadata(name, 2, fleet.minutes_before(600));
        let paused = stores[4..].contains(name);
        fleet.put(
            &SVELTOS_CLUSTERS,
            json!({"metadata": metadata, "spec": {"paused": paused}, "status": {"ready": true}}),
        );
    }
    healthy(fleet, &edge);
    held(fleet, &stores);
    stalled(fleet, &edge[..12]);
}

/// A new chart version every two minutes, a quarter of the fleet at a time.
fn healthy(fleet: &mut DemoFleet, clusters: &[String]) {
    let cycle = fleet.cycle(120, WAVE_SECONDS + 1);
    let version = |round| format!("4.{}.0", 10 + round);
    let finished_waves = (cycle.elapsed / WAVE_SECONDS) as usize;
    let deployment = |index: usize| {
        let wave = index / WAVE;
        let handed = cycle.at(wave as u64 * WAVE_SECONDS);
        match wave.cmp(&finished_waves) {
            std::cmp::Ordering::Less => provisioned(&version(cycle.round + 1), handed),
            std::cmp::Ordering::Equal => Deployment {
                version: version(cycle.round + 1),
                handed,
                feature: json!({"featureID": "Helm", "status": "Provisioning"}),
            },
            std::cmp::Ordering::Greater => provisioned(&version(cycle.round), fleet.minutes_before(60)),
        }
    };
    let deployments = (0..clusters.len()).map(deployment).collect();
    let mut profile = profile("ingress-nginx", &version(cycle.round + 1), cycle.round + 2, cycle.began, clusters);
    // The controller clears both lists as it hands the spec to the last wave.
    if let Some((updated, updating)) =
        clusters.split_at_checked(finished_waves * WAVE).filter(|(_, rest)| rest.len() > WAVE)
    {
        profile["status"]["updatedClusters"] = json!({"clusters": references(updated)});
        profile["status"]["updatingClusters"] = json!({"clusters": references(&updating[..WAVE])});
    }
    put(fleet, profile, clusters, deployments);
}

/// Two paused clusters have not had the change.
fn held(fleet: &mut DemoFleet, clusters: &[String]) {
    let (edited, long_ago) = (fleet.minutes_before(180), fleet.minutes_before(9000));
    let deployment = |index| if index < 4 { provisioned("3.4.1", edited) } else { provisioned("3.3.7", long_ago) };
    put(
        fleet,
        profile("kyverno", "3.4.1", 5, edited, clusters),
        clusters,
        (0..clusters.len()).map(deployment).collect(),
    );
}

/// The last wave fails, and the profile's own status looks finished.
fn stalled(fleet: &mut DemoFleet, clusters: &[String]) {
    let (edited, last_wave) = (fleet.minutes_before(95), fleet.minutes_before(82));
    let failure = json!({
        "featureID": "Helm",
        "status": "Failed",
        "consecutiveFailures": 80,
        "failureMessage": "upgrade failed: pods \"cert-manager-webhook\" is forbidden: exceeded quota: compute",
        "lastAppliedTime": fleet.started,
    });
    let failing = || Deployment { version: "1.18.2".to_owned(), handed: last_wave, feature: failure.clone() };
    let deployments =
        (0..clusters.len()).map(|index| if index < 10 { provisioned("1.18.2", edited) } else { failing() }).collect();
    put(fleet, profile("cert-manager", "1.18.2", 7, edited, clusters), clusters, deployments);
}

fn provisioned(version: &str, at: Time) -> Deployment {
    let feature = json!({"featureID": "Helm", "status": "Provisioned", "lastAppliedTime": at});
    Deployment { version: version.to_owned(), handed: at, feature }
}

fn metadata(name: &str, generation: u64, spec_written: Time) -> Value {
    let write = json!({"time": spec_written, "fieldsV1": {"f:spec": {}}});
    json!({"name": name, "namespace": NAMESPACE, "generation": generation, "managedFields": [write]})
}

fn references(clusters: &[String]) -> Value {
    clusters.iter().map(|name| json!({"kind": "SveltosCluster", "namespace": NAMESPACE, "name": name})).collect()
}

fn profile(name: &str, version: &str, generation: u64, edited: Time, clusters: &[String]) -> Value {
    let mut metadata = metadata(name, generation, edited);
    metadata["namespace"] = Value::Null;
    metadata["labels"] = json!({"team": "platform"});
    metadata["finalizers"] = json!(["clusterprofilefinalizer.projectsveltos.io"]);
    json!({
        "metadata": metadata,
        "spec": {"maxUpdate": "25%", "helmCharts": [{"chartName": name, "chartVersion": version}]},
        "status": {"matchingClusters": references(clusters)},
    })
}

fn put(fleet: &mut DemoFleet, profile: Value, clusters: &[String], deployments: Vec<Deployment>) {
    let profile_name = profile["metadata"]["name"].as_str().unwrap_or_default();
    for (cluster, Deployment { version, handed, feature }) in clusters.iter().zip(deployments) {
        let mut metadata = metadata(&format!("{profile_name}-sveltos-{cluster}"), 2, handed);
        metadata["ownerReferences"] = json!([{"kind": "ClusterProfile", "name": profile_name}]);
        let status_write = json!({"time": handed, "fieldsV1": {"f:status": {}}});
        metadata["managedFields"] = json!([metadata["managedFields"][0], status_write]);
        let mut copy = profile["spec"].clone();
        copy["helmCharts"][0]["chartVersion"] = version.into();
        let spec = json!({"clusterType": "Sveltos", "clusterNamespace": NAMESPACE, "clusterName": cluster, "clusterProfileSpec": copy});
        fleet.put(&SUMMARIES, json!({"metadata": metadata, "spec": spec, "status": {"featureSummaries": [feature]}}));
    }
    fleet.put(&CLUSTER_PROFILES, profile);
}
