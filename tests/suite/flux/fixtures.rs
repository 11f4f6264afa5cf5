use rollout_exporter::model::Time;
use serde_json::{Value, json};

/// How far a consumer has come with a revision. Until `Done`, it has the one before.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Blocked,
    Working,
    Failed,
    Done,
}

pub fn commit(number: u8) -> String {
    format!("main@sha1:{}", number.to_string().repeat(40))
}

pub fn condition(r#type: &str, status: &str, reason: &str, since: Time) -> Value {
    json!({"type": r#type, "status": status, "reason": reason, "observedGeneration": 1, "lastTransitionTime": since, "message": reason})
}

fn metadata(name: &str) -> Value {
    json!({"name": name, "namespace": "flux", "generation": 1})
}

pub fn source(number: u8, stored: Time) -> Value {
    let artifact = json!({"revision": commit(number), "lastUpdateTime": stored});
    let status = json!({"observedGeneration": 1, "artifact": artifact, "conditions": [condition("Ready", "True", "Succeeded", stored)]});
    json!({"metadata": metadata("repo"), "spec": {"url": "https://user:hunter2@git.example.com"}, "status": status})
}

pub fn chart(major: u8, stored: Time) -> Value {
    let mut chart = source(major, stored);
    chart["metadata"] = metadata("flux-web");
    chart["spec"] = json!({"sourceRef": {"kind": "HelmRepository", "name": "charts"}});
    chart["status"]["artifact"]["revision"] = format!("{major}.0.0").into();
    chart
}

pub fn kustomization(name: &str, number: u8, stage: Stage, at: Time) -> Value {
    let (applied, attempted, status, reason) = match stage {
        Stage::Blocked => (number - 1, number - 1, "False", "DependencyNotReady"),
        Stage::Working => (number - 1, number, "Unknown", "Progressing"),
        Stage::Failed => (number - 1, number, "False", "HealthCheckFailed"),
        Stage::Done => (number, number, "True", "ReconciliationSucceeded"),
    };
    json!({
        "metadata": metadata(name),
        "spec": {"sourceRef": {"kind": "GitRepository", "name": "repo"}},
        "status": {
            "observedGeneration": 1, "lastAppliedRevision": commit(applied), "lastAttemptedRevision": commit(attempted),
            "conditions": [condition("Ready", status, reason, at)],
        },
    })
}

/// A failure is rolled back, which leaves a fresh release of the old chart.
pub fn release(major: u8, stage: Stage, at: Time) -> Value {
    let says = |r#type, status, reason| condition(r#type, status, reason, at);
    let conditions = match stage {
        Stage::Blocked => vec![says("Ready", "False", "DependencyNotReady")],
        Stage::Working => vec![says("Ready", "Unknown", "Progressing")],
        Stage::Failed => vec![
            says("Ready", "False", "RollbackSucceeded"),
            says("Released", "False", "UpgradeFailed"),
            says("Remediated", "True", "RollbackSucceeded"),
        ],
        Stage::Done => vec![says("Ready", "True", "UpgradeSucceeded"), says("Released", "True", "UpgradeSucceeded")],
    };
    let deployed = format!("{}.0.0", major - u8::from(stage != Stage::Done));
    json!({
        "metadata": metadata("web"),
        "spec": {"chart": {"spec": {"sourceRef": {"kind": "HelmRepository", "name": "charts"}}}, "values": {"password": "hunter2"}},
        "status": {
            "observedGeneration": 1, "lastAttemptedGeneration": 1, "helmChart": "flux/flux-web", "conditions": conditions,
            "lastAttemptedRevision": format!("{major}.0.0"), "lastAttemptedConfigDigest": "sha256:1",
            "history": [{"status": "deployed", "chartVersion": deployed, "configDigest": "sha256:1", "lastDeployed": at}],
        },
    })
}
