//! Rancher's part of the demo: clusters that join one after another, and stores of which one is offline.

use serde_json::{Value, json};

use super::{
    MANAGEMENT_CLUSTERS, NAMESPACES, SETTINGS,
    agent::IMAGE_SETTING,
    downstream::{OWNED_LABEL, OWNER_LABEL, OWNER_NAMESPACE_LABEL},
    import::IMPORT_LABEL,
};
use crate::{
    model::Time,
    systems::{capi_cluster::CAPI_CLUSTERS, demo::DemoFleet},
};

const NAMESPACE: &str = "tenants";
const AGENT: &str = "rancher/rancher-agent:v2.15.0";
const OLD_AGENT: &str = "rancher/rancher-agent:v2.14.3";
const SECONDS_TO_JOIN: u64 = 40;

pub fn play(fleet: &mut DemoFleet) {
    fleet.put(&SETTINGS, json!({"metadata": {"name": IMAGE_SETTING}, "default": AGENT}));
    fleet.put(
        &NAMESPACES,
        json!({"metadata": {"name": NAMESPACE, "labels": {IMPORT_LABEL: "true", "team": "tenancy"}}}),
    );
    tenants(fleet);
    for number in 1..=5 {
        let offline = number == 5;
        let mut cluster = downstream(&format!("c-m-shop{number}"), "retail", !offline, fleet.minutes_before(35));
        cluster["spec"]["displayName"] = format!("shop-{number}").into();
        cluster["status"]["agentImage"] = if offline { OLD_AGENT } else { AGENT }.into();
        fleet.put(&MANAGEMENT_CLUSTERS, cluster);
    }
}

/// Three old clusters, and three that are built and imported anew every four minutes.
fn tenants(fleet: &mut DemoFleet) {
    let cycle = fleet.cycle(240, SECONDS_TO_JOIN + 5);
    for number in 1..=6_u64 {
        let (name, place) = (format!("tenant-{number}"), number.saturating_sub(3));
        let created = if place == 0 { fleet.minutes_before(9000) } else { cycle.began };
        let available = json!({"type": "ControlPlaneAvailable", "status": "True", "lastTransitionTime": created});
        let metadata = json!({"name": name, "namespace": NAMESPACE});
        fleet.put(&CAPI_CLUSTERS, json!({"metadata": metadata, "status": {"conditions": [available]}}));

        let joined = cycle.elapsed >= place * SECONDS_TO_JOIN;
        let mut cluster = downstream(&format!("c-tnt0{number}"), "fleet-default", joined, created);
        cluster["metadata"]["labels"] = json!({OWNED_LABEL: "", OWNER_LABEL: name, OWNER_NAMESPACE_LABEL: NAMESPACE});
        cluster["metadata"]["creationTimestamp"] = json!(created);
        cluster["spec"]["displayName"] = name.into();
        cluster["status"]["agentImage"] = if joined { AGENT } else { "" }.into();
        fleet.put(&MANAGEMENT_CLUSTERS, cluster);
    }
}

fn downstream(name: &str, workspace: &str, connected: bool, since: Time) -> Value {
    let status = if connected { "True" } else { "False" };
    let conditions =
        ["Ready", "Connected"].map(|kind| json!({"type": kind, "status": status, "lastUpdateTime": since}));
    json!({"metadata": {"name": name}, "spec": {"fleetWorkspaceName": workspace}, "status": {"conditions": conditions}})
}
