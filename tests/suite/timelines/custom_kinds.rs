//! Counters and children, as two of the examples define them.

use std::sync::LazyLock;

use rollout_exporter::systems::custom::Definition;
use serde_json::{Value, json};

use super::timeline::{DAY, Script, Subject, Timeline};
use crate::{
    custom_kinds::fixtures::{child, children_of, define_example, parent, world_of},
    harness::edit,
};

static DEPLOYMENTS: LazyLock<&Definition> = LazyLock::new(|| define_example("deployment"));
static SETS: LazyLock<&Definition> = LazyLock::new(|| define_example("statefulset"));

const DEPLOYMENT: Subject = Subject { world: || world_of(*DEPLOYMENTS), kind: "Deployment", rollout: "ns/web" };
const SET: Subject = Subject { world: || world_of(*SETS), kind: "StatefulSet", rollout: "ns/web" };

pub const SCRIPTS: &[Script] = &[Script(DEPLOYMENT, "a rollout", counters), Script(SET, "a rollout", children)];

fn template(version: u32) -> Value {
    json!({"replicas": 3, "template": {"spec": {"containers": [{"name": "web", "image": format!("web:{version}")}]}}})
}

fn counters(t: &mut Timeline) {
    let resource = DEPLOYMENTS.resource;
    let report = |t: &mut Timeline, [existing, updated, available]: [u32; 3], reason| {
        let status = json!({
            "replicas": existing, "updatedReplicas": updated, "availableReplicas": available,
            "conditions": [{"type": "Progressing", "reason": reason}],
        });
        t.report(resource, "web", &status);
    };
    t.apply(resource, &parent(template(1), Value::Null));
    report(t, [3, 3, 3], "NewReplicaSetAvailable");
    t.wait(DAY);
    t.expect("settled", "complete 3/3: 3 updated");
    t.edit(resource, "web", json!({"spec": template(2)}));
    t.expect("a new image", "progressing 0/3: 3 waiting");
    t.wait(1);
    report(t, [4, 1, 3], "ReplicaSetUpdated");
    t.expect("a pod surges", "progressing 0/3: 1 updating, 2 waiting");
    t.wait(10);
    report(t, [4, 2, 3], "ReplicaSetUpdated");
    t.expect("it replaces an old one", "progressing 1/3: 1 updated, 1 updating, 1 waiting");

    t.disconnect();
    t.wait(6);
    report(t, [4, 3, 3], "ReplicaSetUpdated");
    t.wait(1);
    t.expect("an outage", "unknown ?/3: 3 unknown");
    t.reconnect();
    t.expect("another was replaced meanwhile", "progressing 2/3: 2 updated, 1 updating");

    t.edit(resource, "web", json!({"spec": {"paused": true}}));
    report(t, [4, 3, 3], "DeploymentPaused");
    t.wait(120);
    t.expect("it has been paused for long", "held 2/3: 2 updated, 1 paused");
    t.edit(resource, "web", json!({"spec": {"paused": null}}));
    t.wait(1);
    report(t, [4, 3, 3], "DeploymentResumed");
    t.expect("it is resumed", "progressing 2/3: 2 updated, 1 updating");
    t.wait(10);
    report(t, [4, 3, 3], "ProgressDeadlineExceeded");
    t.restart();
    t.expect("a restart", "progressing 2/3: 2 updated, 1 updating");
    t.wait(31);
    t.expect("the deadline passes", "stalled 2/3: 2 updated, 1 updating");
    report(t, [3, 3, 3], "NewReplicaSetAvailable");
    t.expect("the last pod is ready", "complete 3/3: 3 updated");
}

fn put_pod(t: &mut Timeline, name: &str, revision: &str, phase: &str) {
    let is_ready = if phase == "Running" { "True" } else { "False" };
    let status = json!({"phase": phase, "conditions": [{"type": "Ready", "status": is_ready}]});
    let mut pod = child(SET.kind, name, json!({}), status);
    pod["metadata"]["ownerReferences"][0]["uid"] = t.get(SETS.resource, "web")["metadata"]["uid"].clone();
    t.put(children_of(&SETS), &edit(&pod, json!({"metadata": {"labels": {"controller-revision-hash": revision}}})));
}

fn replace_pod(t: &mut Timeline, name: &str) {
    t.delete(children_of(&SETS), name);
    put_pod(t, name, "v2", "Pending");
}

fn children(t: &mut Timeline) {
    let resource = SETS.resource;
    let report = |t: &mut Timeline, current, update, ready: u32| {
        let status = json!({"currentRevision": current, "updateRevision": update, "readyReplicas": ready});
        t.report(resource, "web", &status);
    };
    let partition = |at: u32| json!({"updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"partition": at}}});
    t.apply(resource, &parent(edit(&template(1), partition(0)), Value::Null));
    ["web-0", "web-1", "web-2"].into_iter().for_each(|name| put_pod(t, name, "v1", "Running"));
    report(t, "v1", "v1", 3);
    t.wait(DAY);
    t.expect("settled", "complete 3/3: 3 updated");
    t.edit(resource, "web", json!({"spec": template(2)}));
    t.expect("a new image", "progressing 0/3: 3 waiting");
    t.wait(1);
    report(t, "v1", "v2", 2);
    replace_pod(t, "web-2");
    t.expect("web-2 is replaced", "progressing 0/3: 1 updating, 2 waiting");
    t.wait(10);
    put_pod(t, "web-2", "v2", "Running");
    report(t, "v1", "v2", 3);
    replace_pod(t, "web-1");
    report(t, "v1", "v2", 2);
    t.expect("it is ready, and web-1 is replaced", "progressing 1/3: 1 updated, 1 updating, 1 waiting");

    t.disconnect();
    t.wait(6);
    put_pod(t, "web-1", "v2", "Running");
    report(t, "v1", "v2", 3);
    t.wait(1);
    t.expect("an outage", "unknown ?/3: 3 unknown");
    t.reconnect();
    t.expect("web-1 has become ready meanwhile", "progressing 2/3: 2 updated, 1 waiting");

    t.edit(resource, "web", json!({"spec": partition(1)}));
    report(t, "v1", "v2", 3);
    t.wait(120);
    t.expect("a partition has held web-0 for long", "held 2/3: 2 updated, 1 paused");
    t.edit(resource, "web", json!({"spec": partition(0)}));
    t.wait(1);
    replace_pod(t, "web-0");
    report(t, "v1", "v2", 2);
    t.expect("web-0 is let go and replaced", "progressing 2/3: 2 updated, 1 updating");
    t.wait(5);
    put_pod(t, "web-0", "v2", "Failed");
    t.expect("it fails", "progressing 2/3: 2 updated, 1 failed");
    t.wait(10);
    t.restart();
    t.expect("a restart", "progressing 2/3: 2 updated, 1 failed");
    t.wait(31);
    t.expect("the deadline passes", "stalled 2/3: 2 updated, 1 failed");
    replace_pod(t, "web-0");
    put_pod(t, "web-0", "v2", "Running");
    report(t, "v2", "v2", 3);
    t.expect("its successor is ready", "complete 3/3: 3 updated");
}
