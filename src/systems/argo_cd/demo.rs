//! Argo CD's part of the demo: a set in which one Application is Synced and Healthy after a failed hook.

use serde_json::json;

use super::{APPLICATION_SETS, APPLICATIONS};
use crate::{model::Time, systems::demo::DemoFleet};

const COMMIT: &str = "7d3f9a1c0b5e48a2c6d1f0e9b8a7c6d5e4f30211";

pub fn play(fleet: &mut DemoFleet) {
    let (created, synced) = (fleet.minutes_before(9000), fleet.minutes_before(12));
    let source = json!({"repoURL": "https://git.example.com/shop.git", "targetRevision": "main", "path": "checkout"});
    let metadata = json!({"name": "checkout", "namespace": "argocd", "generation": 1, "creationTimestamp": created});
    let status = json!({"conditions": [{"type": "ResourcesUpToDate", "status": "True"}]});
    fleet.put(
        &APPLICATION_SETS,
        json!({"metadata": metadata, "spec": {"template": {"spec": {"source": source}}}, "status": status}),
    );
    for region in ["ap-south", "eu-north", "eu-west", "us-east", "us-west"] {
        let destination = json!({"name": region, "namespace": "shop"});
        let hook = if region == "eu-west" { "Failed" } else { "Succeeded" };
        let resources = json!([{"hookType": "PostSync", "syncPhase": "PostSync", "hookPhase": hook}]);
        let result = json!({"revision": COMMIT, "source": source, "deployedAt": synced, "resources": resources});
        let status = json!({
            "sync": {"status": "Synced", "revision": COMMIT, "comparedTo": {"source": source, "destination": destination}},
            "health": {"status": "Healthy"},
            "reconciledAt": Time::from_unix(fleet.now.unix() / 120 * 120),
            "operationState": {"phase": hook, "message": "Job has reached the specified backoff limit", "finishedAt": synced, "syncResult": result},
            "history": Vec::from_iter((hook == "Succeeded").then_some(&result)),
        });
        let owner = json!([{"kind": "ApplicationSet", "name": "checkout"}]);
        let metadata = json!({"name": format!("checkout-{region}"), "namespace": "argocd", "ownerReferences": owner});
        let spec = json!({"source": source, "destination": destination, "syncPolicy": {"automated": {}}});
        fleet.put(&APPLICATIONS, json!({"metadata": metadata, "spec": spec, "status": status}));
    }
}
