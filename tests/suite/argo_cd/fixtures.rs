use rollout_exporter::model::Time;
use serde_json::{Value, json};

/// How far an Application has come with a commit. Until `Done`, its history ends with the one before.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Noticed,
    Syncing,
    HookFailed,
    Done,
}

pub fn commit(number: u8) -> String {
    number.to_string().repeat(40)
}

fn source(path: &str) -> Value {
    json!({"repoURL": "https://git.example.com/a", "targetRevision": "main", "path": path, "helm": {"values": "password: hunter2"}})
}

pub fn set() -> Value {
    json!({
        "metadata": {"name": "web", "namespace": "argocd", "generation": 1},
        "spec": {"template": {"spec": {"source": source("{{name}}")}}},
        "status": {"conditions": [{"type": "ResourcesUpToDate", "status": "True"}]},
    })
}

pub fn application(name: &str, number: u8, stage: Stage, at: Time) -> Value {
    let (source, destination) = (source(name), json!({"name": format!("edge-{name}"), "namespace": "web"}));
    let synced = |number| json!({"revision": commit(number), "source": source, "deployedAt": at});
    let mut result = synced(number - u8::from(stage == Stage::Noticed));
    let (sync, phase) = match stage {
        Stage::Noticed => ("OutOfSync", "Succeeded"),
        Stage::Syncing => ("Synced", "Running"),
        Stage::HookFailed => ("Synced", "Failed"),
        Stage::Done => ("Synced", "Succeeded"),
    };
    let owner = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "name": "web", "uid": "web"});
    result["resources"] = json!([{"hookType": "PostSync", "syncPhase": "PostSync", "hookPhase": phase}]);
    json!({
        "metadata": {"name": name, "namespace": "argocd", "ownerReferences": [owner]},
        "spec": {"project": "default", "source": source, "destination": destination, "syncPolicy": {"automated": {"prune": true}}},
        "status": {
            "sync": {"status": sync, "revision": commit(number), "comparedTo": {"source": source, "destination": destination}},
            "health": {"status": "Healthy"},
            "reconciledAt": at,
            "operationState": {"phase": phase, "startedAt": at, "finishedAt": (phase != "Running").then_some(at), "syncResult": result},
            "history": [synced(number - u8::from(stage != Stage::Done))],
        },
    })
}
