//! Fleet's part of the demo: a bundle that moves, one with an unready cluster, and an agent's.

use serde_json::{Value, json};

use super::BUNDLES;
use crate::{model::Time, systems::demo::DemoFleet};

const CLUSTERS: u64 = 40;
const WAVE: u64 = 8;
const WAVE_SECONDS: u64 = 20;

pub fn play(fleet: &mut DemoFleet) {
    let cycle = fleet.cycle(180, 2 * WAVE_SECONDS + 1);
    let ready = (cycle.elapsed / WAVE_SECONDS * WAVE).min(CLUSTERS);
    let summary = json!({"desiredReady": CLUSTERS, "ready": ready, "waitApplied": CLUSTERS - ready});
    let mut moving = bundle("shop-storefront", cycle.round + 12, cycle.began, summary, WAVE.min(CLUSTERS - ready));
    moving["spec"]["rolloutStrategy"] = json!({"maxUnavailable": "20%"});
    moving["status"]["maxUnavailable"] = WAVE.into();
    moving["metadata"]["labels"] = json!({"fleet.cattle.io/repo-name": "shop", "team": "shop"});
    fleet.put(&BUNDLES, moving);

    let long_ago = fleet.minutes_before(2900);
    let summary = json!({"desiredReady": CLUSTERS, "ready": CLUSTERS - 1, "notReady": 1});
    fleet.put(&BUNDLES, bundle("platform-logging", 4, long_ago, summary, 1));
    fleet.put(&BUNDLES, bundle("fleet-agent-store-01", 2, long_ago, json!({"desiredReady": 1, "ready": 1}), 0));
}

fn bundle(name: &str, generation: u64, edited: Time, summary: Value, unavailable: u64) -> Value {
    let write = json!({"time": edited, "fieldsV1": {"f:spec": {}, "f:status": {}}});
    json!({
        "metadata": {"name": name, "namespace": "fleet-default", "generation": generation, "managedFields": [write]},
        "spec": {"helm": {"version": format!("2.{generation}.0")}},
        "status": {"observedGeneration": generation, "summary": summary, "unavailable": unavailable},
    })
}
