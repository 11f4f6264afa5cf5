//! OpenShift's part of the demo: an update, its workers, a paused pool and a pool that cannot be rendered.

use serde_json::{Value, json};

use super::{CLUSTER_OPERATORS, CLUSTER_VERSIONS, MACHINE_CONFIGS, POOLS, operator::MACHINE_CONFIG};
use crate::{
    model::{Deadline, Time},
    systems::demo::DemoFleet,
};

/// In the order in which they update.
const OPERATORS: [&str; 12] = [
    "config-operator",
    "etcd",
    "kube-apiserver",
    "kube-controller-manager",
    "kube-scheduler",
    "openshift-apiserver",
    "authentication",
    "ingress",
    "monitoring",
    "network",
    "dns",
    MACHINE_CONFIG,
];
const OPERATOR_SECONDS: u64 = 15;
const WORKERS: u64 = 12;
const WORKER_SECONDS: u64 = 12;

pub fn play(fleet: &mut DemoFleet) {
    let release = update(fleet);
    workers(fleet, &release);
    put_pool(fleet, pool("master", 4, [3, 3, 0]), &release);

    let mut paused = pool("infra", 6, [3, 0, 0]);
    paused["spec"]["paused"] = true.into();
    put_pool(fleet, paused, &release);

    let mut broken = pool("gpu", 3, [2, 2, 0]);
    broken["metadata"]["annotations"] = json!({Deadline::ANNOTATION: "off"});
    broken["status"]["conditions"] = json!([{
        "type": "RenderDegraded",
        "status": "True",
        "message": "Failed to render configuration for pool gpu: parsing Ignition config failed: unknown version",
    }]);
    put_pool(fleet, broken, &release);
}

/// A new patch release every four minutes. One operator has been degraded since the last. Returns its version.
fn update(fleet: &mut DemoFleet) -> String {
    let cycle = fleet.cycle(240, 4 * OPERATOR_SECONDS + 1);
    let [old, new] = [0, 1].map(|step| format!("4.19.{}", 7 + cycle.round + step));
    let finished = cycle.elapsed / OPERATOR_SECONDS;
    let long_ago = fleet.minutes_before(9000);
    for (turn, name) in (0..).zip(OPERATORS) {
        let changed = if turn > finished { long_ago } else { cycle.at(finished.min(turn + 1) * OPERATOR_SECONDS) };
        let conditions = [
            condition("Available", true, long_ago),
            condition("Progressing", turn == finished, changed),
            condition("Degraded", turn == 0, fleet.minutes_before(20)),
        ];
        let versions = json!([{"name": "operator", "version": if turn < finished || turn == 0 { &new } else { &old }}]);
        let annotations = json!({"include.release.openshift.io/self-managed-high-availability": "true"});
        let metadata = json!({"name": name, "annotations": annotations});
        let status = json!({"versions": versions, "conditions": conditions});
        fleet.put(&CLUSTER_OPERATORS, json!({"metadata": metadata, "status": status}));
    }
    fleet.put(&CLUSTER_OPERATORS, json!({"metadata": {"name": "aro"}}));

    let state = if finished < OPERATORS.len() as u64 { "Partial" } else { "Completed" };
    let history = json!([
        {"state": state, "version": new, "startedTime": cycle.began},
        {"state": "Completed", "version": old, "startedTime": long_ago},
    ]);
    let generation = cycle.round + 9;
    let version = json!({
        "metadata": {"name": "version", "generation": generation},
        "spec": {"desiredUpdate": {"version": new}},
        "status": {"observedGeneration": generation, "desired": {"version": new}, "history": history},
    });
    fleet.put(&CLUSTER_VERSIONS, version);
    new
}

/// A new configuration every three minutes, one node at a time.
fn workers(fleet: &mut DemoFleet, release: &str) {
    let cycle = fleet.cycle(180, 5 * WORKER_SECONDS);
    let updated = (cycle.elapsed / WORKER_SECONDS).min(WORKERS);
    let mut workers = pool("worker", cycle.round + 5, [WORKERS, updated, u64::from(updated < WORKERS)]);
    let status_write = json!({"time": cycle.at(updated * WORKER_SECONDS), "fieldsV1": {"f:status": {}}});
    workers["metadata"]["managedFields"] = json!([status_write]);
    workers["status"]["conditions"] = json!([condition("Updated", updated == WORKERS, cycle.began)]);
    put_pool(fleet, workers, release);
}

/// Its configuration counts as rendered for the release, or every pool would only ever wait for the update.
fn put_pool(fleet: &mut DemoFleet, pool: Value, release: &str) {
    let annotations = json!({"machineconfiguration.openshift.io/release-image-version": release});
    let metadata = json!({"name": pool["spec"]["configuration"]["name"], "annotations": annotations});
    fleet.put(&MACHINE_CONFIGS, json!({"metadata": metadata}));
    fleet.put(&POOLS, pool);
}

fn condition(r#type: &str, holds: bool, since: Time) -> Value {
    json!({"type": r#type, "status": if holds { "True" } else { "False" }, "lastTransitionTime": since})
}

fn pool(name: &str, generation: u64, [machines, updated, unavailable]: [u64; 3]) -> Value {
    json!({
        "metadata": {"name": name, "generation": generation},
        "spec": {"configuration": {"name": format!("rendered-{name}-{generation}")}},
        "status": {
            "observedGeneration": generation,
            "machineCount": machines,
            "updatedMachineCount": updated,
            "readyMachineCount": updated,
            "unavailableMachineCount": unavailable,
        },
    })
}
