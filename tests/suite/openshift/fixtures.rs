//! OpenShift's objects, as its controllers write them.

use rollout_exporter::{
    model::{Resource, Time},
    systems::openshift::{CLUSTER_OPERATORS, CLUSTER_VERSIONS, POOLS},
};
use serde_json::{Value, json};

use crate::harness::edit;

pub static RESOURCES: [&Resource; 3] = [&CLUSTER_VERSIONS, &CLUSTER_OPERATORS, &POOLS];

pub const OLD: &str = "4.18.9";
pub const NEW: &str = "4.19.1";

pub fn condition(r#type: &str, status: &str, since: Time) -> Value {
    json!({"type": r#type, "status": status, "reason": "AsObserved", "message": "As observed", "lastTransitionTime": since})
}

/// The object with this condition in place of any other of its type.
pub fn with_condition(object: &Value, condition: Value) -> Value {
    let mut conditions = object["status"]["conditions"].as_array().cloned().unwrap_or_default();
    conditions.retain(|other| other["type"] != condition["type"]);
    conditions.push(condition);
    edit(object, json!({"status": {"conditions": conditions}}))
}

/// The object with the times that an API server records for its last writes.
pub fn written(object: &Value, spec: Time, status: Time) -> Value {
    let writes =
        [("f:spec", spec), ("f:status", status)].map(|(part, time)| json!({"time": time, "fieldsV1": {part: {}}}));
    edit(object, json!({"metadata": {"managedFields": writes}}))
}

pub fn image(version: &str) -> String {
    format!("registry.example/release:{version}")
}

/// `state` is `Partial` or `Completed`.
pub fn entry(state: &str, version: &str, started: Time) -> Value {
    let completed = (state == "Completed").then_some(started);
    json!({
        "state": state, "version": version, "image": image(version), "verified": true,
        "startedTime": started, "completionTime": completed,
    })
}

/// It has accepted the release of the first entry.
pub fn cluster_version(history: &[Value]) -> Value {
    let release = json!({"version": history[0]["version"], "image": history[0]["image"]});
    json!({
        "metadata": {"name": "version", "generation": 2},
        "spec": {"clusterID": "6f1c2a52-7d0b-4a3e-9a57-0c1de5b7a001", "desiredUpdate": release},
        "status": {
            "observedGeneration": 2, "desired": release, "history": history, "versionHash": "x", "availableUpdates": null,
            "conditions": [{"type": "ReleaseAccepted", "status": "True", "lastTransitionTime": history[0]["startedTime"]}],
        },
    })
}

/// Healthy and idle.
pub fn operator(name: &str, version: &str, since: Time) -> Value {
    let conditions = [("Available", "True"), ("Progressing", "False"), ("Degraded", "False")];
    json!({
        "metadata": {"name": name, "annotations": {"include.release.openshift.io/self-managed-high-availability": "true"}},
        "spec": {},
        "status": {
            "versions": [{"name": "operand", "version": "1.0"}, {"name": "operator", "version": version}],
            "conditions": conditions.map(|(r#type, status)| condition(r#type, status, since)),
        },
    })
}

/// The pool `worker` on its way from `rendered-worker-a` to `rendered-worker-<target>`, or settled there.
pub fn pool(target: &str, [machines, updated, ready, unavailable, degraded]: [u32; 5], since: Time) -> Value {
    let target = format!("rendered-worker-{target}");
    let is_settled = ready == machines && unavailable == 0;
    let (holds, other, message) = match is_settled {
        true => ("Updated", "Updating", format!("All nodes are updated with MachineConfig {target}")),
        false => ("Updating", "Updated", format!("All nodes are updating to MachineConfig {target}")),
    };
    json!({
        "metadata": {"name": "worker", "generation": 2},
        "spec": {"configuration": {"name": target}},
        "status": {
            "observedGeneration": 2,
            "configuration": {"name": if is_settled { &target } else { "rendered-worker-a" }},
            "machineCount": machines, "updatedMachineCount": updated, "readyMachineCount": ready,
            "unavailableMachineCount": unavailable, "degradedMachineCount": degraded,
            "conditions": [edit(&condition(holds, "True", since), json!({"message": message})), condition(other, "False", since)],
        },
    })
}
