//! Cluster API's part of the demo: workers being replaced, a finished control plane and an `OnDelete` pool.

use serde_json::{Value, json};

use super::{CONTROL_PLANES, DEPLOYMENTS, MACHINES};
use crate::{model::Time, systems::demo::DemoFleet};

const NAMESPACE: &str = "clusters";
const WORKERS: u64 = 6;
/// To build one Machine and then drain another.
const STEP_SECONDS: u64 = 24;
/// Until the controller observes an edit.
const LAG_SECONDS: u64 = 10;

pub fn play(fleet: &mut DemoFleet) {
    workers(fleet);
    let long_ago = fleet.minutes_before(4000);

    let mut control_plane = pool("prod-control-plane", 4, 3, false, long_ago);
    control_plane["spec"]["version"] = "v1.34.2".into();
    fleet.put(&CONTROL_PLANES, control_plane);
    for index in 0..3 {
        let mut machine = machine("prod-control-plane", 4, index, [true, true], long_ago);
        machine["metadata"]["labels"] = Value::Null;
        machine["metadata"]["ownerReferences"] = json!([{"kind": CONTROL_PLANES.kind, "name": "prod-control-plane"}]);
        fleet.put(&MACHINES, machine);
    }

    let mut storage = pool("prod-storage", 3, 3, true, long_ago);
    storage["spec"]["rollout"] = json!({"strategy": {"type": "OnDelete"}});
    fleet.put(&DEPLOYMENTS, storage);
    for index in 0..3 {
        fleet.put(&MACHINES, machine("prod-storage", 2, index, [index == 0, true], long_ago));
    }
}

/// A new machine image every three minutes.
fn workers(fleet: &mut DemoFleet) {
    const NAME: &str = "prod-workers";
    let cycle = fleet.cycle(180, LAG_SECONDS + 2 * STEP_SECONDS);
    let generation = cycle.round + 7;
    let running_for = cycle.elapsed.checked_sub(LAG_SECONDS);
    let replaced = running_for.map_or(0, |seconds| seconds / STEP_SECONDS).min(WORKERS);
    let is_draining = running_for.is_some_and(|seconds| seconds % STEP_SECONDS >= STEP_SECONDS / 2);

    let mut workers = pool(NAME, generation, WORKERS, running_for.is_some() && replaced < WORKERS, cycle.began);
    workers["status"]["observedGeneration"] = (generation - u64::from(running_for.is_none())).into();
    fleet.put(&DEPLOYMENTS, workers);
    for index in 0..WORKERS {
        let built = cycle.at(LAG_SECONDS + index * STEP_SECONDS);
        if running_for.is_some() && index <= replaced {
            fleet.put(&MACHINES, machine(NAME, generation, index, [true, index < replaced || is_draining], built));
        }
        if index >= replaced {
            let mut old = machine(NAME, generation - 1, index, [running_for.is_none(), true], cycle.began);
            if index == replaced && is_draining {
                old["metadata"]["deletionTimestamp"] =
                    json!(cycle.at(LAG_SECONDS + index * STEP_SECONDS + STEP_SECONDS / 2));
            }
            fleet.put(&MACHINES, old);
        }
    }
}

fn conditions(flags: [(&str, bool); 2], since: Time) -> Value {
    let status = |holds| if holds { "True" } else { "False" };
    json!(flags.map(|(r#type, holds)| json!({"type": r#type, "status": status(holds), "lastTransitionTime": since})))
}

fn pool(name: &str, generation: u64, replicas: u64, is_rolling: bool, since: Time) -> Value {
    let template = json!({"spec": {"infrastructureRef": {"name": format!("{name}-{generation}")}}});
    json!({
        "metadata": {"name": name, "namespace": NAMESPACE, "generation": generation, "labels": {"team": "compute"}},
        "spec": {"replicas": replicas, "template": template},
        "status": {
            "observedGeneration": generation,
            "replicas": replicas,
            "readyReplicas": replicas,
            "upToDateReplicas": if is_rolling { 0 } else { replicas },
            "conditions": conditions([("RollingOut", is_rolling), ("Paused", false)], since),
        },
    })
}

fn machine(pool: &str, generation: u64, index: u64, [is_current, is_ready]: [bool; 2], since: Time) -> Value {
    let name = format!("{pool}-{generation}-{index}");
    json!({
        "metadata": {"name": name, "namespace": NAMESPACE, "labels": {"cluster.x-k8s.io/deployment-name": pool}},
        "status": {"conditions": conditions([("UpToDate", is_current), ("Ready", is_ready)], since)},
    })
}
