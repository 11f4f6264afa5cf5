//! Argo CD at rest, which is never quiet: every poll rewrites an Application.

use std::{sync::Arc, thread, time::Duration};

use rollout_exporter::{
    model::Time,
    systems::argo_cd::{APPLICATION_SETS, APPLICATIONS},
};
use serde_json::{Value, json};

use crate::{
    Options,
    figures::Figures,
    objects::{Batch, Fleet},
    replay::Replay,
    subject::Subject,
};

const SETS: usize = 50;
const TARGETS: usize = 5000;
const POLL: Duration = Duration::from_secs(150);
const REST: Duration = Duration::from_secs(30);
const API_VERSION: &str = "argoproj.io/v1alpha1";
const SYNCED: &str = "2026-01-05T09:00:00Z";

pub fn measure(options: &Options) {
    let fleet = Arc::new(application_sets(SETS, TARGETS / SETS));
    let replay = Replay::start(fleet.clone(), Some((&APPLICATIONS, POLL)));
    let name = format!("{TARGETS} Applications of {} KB", (fleet.batches[1].make)(0).1.len() / 1000);
    let mut figures = Figures::default();
    for _ in 0..options.runs {
        let exporter = Subject::exporter(&options.exporter, replay.kubeconfig.path());
        exporter.await_counts(&fleet, fleet.targets, 0);
        let synced = exporter.cpu_seconds();
        for _ in 0..2 {
            thread::sleep(REST / 2);
            exporter.scrape_as_prometheus();
        }
        figures.record(&name, "At rest (% of a core)", (exporter.cpu_seconds() - synced) / REST.as_secs_f64() * 100.0);
        figures.record(&name, "Peak memory (MiB)", exporter.peak_mebibytes());
    }
    figures.print();
}

pub fn application_sets(sets: usize, each: usize) -> Fleet {
    let values = "setting: example-value-abcdefghijklmno\n".repeat(14);
    let source = json!({"repoURL": "https://git.example.com/a", "targetRevision": "main", "path": "a", "helm": {"values": values}});
    let (destination, commit) = (json!({"name": "cluster-CLUSTER", "namespace": "web"}), "a".repeat(40));
    let managed = |index| json!({"group": "apps", "version": "v1", "kind": "Deployment", "namespace": "web", "name": format!("component-{index}"), "status": "Synced"});
    let outcome = |index| {
        let mut outcome = managed(index);
        outcome["message"] = format!("deployment.apps/component-{index} configured").into();
        (outcome["hookPhase"], outcome["syncPhase"]) = ("Running".into(), "Sync".into());
        outcome
    };
    let deployment = json!({"revision": commit, "source": source, "deployedAt": SYNCED});
    let result = json!({"revision": commit, "source": source, "resources": (0..50).map(outcome).collect::<Value>()});
    let owners = json!([{"kind": "ApplicationSet", "name": "set-GROUP"}]);
    let application = json!({
        "apiVersion": API_VERSION, "kind": APPLICATIONS.kind,
        "metadata": {"name": "set-GROUP-CLUSTER", "namespace": "argocd", "resourceVersion": "2", "ownerReferences": owners},
        "spec": {"project": "default", "source": source, "destination": destination},
        "status": {
            "sync": {"status": "Synced", "revision": commit, "comparedTo": {"source": source, "destination": destination}},
            "health": {"status": "Healthy"}, "reconciledAt": "NOW", "history": vec![deployment; 10],
            "operationState": {"phase": "Succeeded", "finishedAt": SYNCED, "syncResult": result},
            "resources": (0..50).map(managed).collect::<Value>(),
        },
    })
    .to_string();
    let status = json!({"conditions": [{"type": "ResourcesUpToDate", "status": "True"}]});
    let spec = json!({"template": {"spec": {"source": source}}});
    let set = move |index| {
        let name = format!("set-{index}");
        let object = json!({"apiVersion": API_VERSION, "kind": APPLICATION_SETS.kind, "metadata": {"name": name, "namespace": "argocd"}, "spec": spec, "status": status});
        (name, object.to_string())
    };
    let application = move |index: usize| {
        let [set, cluster] = [index % sets, index / sets].map(|number| number.to_string());
        let json =
            application.replace("GROUP", &set).replace("CLUSTER", &cluster).replace("NOW", &Time::now().to_string());
        (format!("set-{set}-{cluster}"), json)
    };
    let batches = vec![
        Batch { resource: &APPLICATION_SETS, count: sets, make: Box::new(set) },
        Batch { resource: &APPLICATIONS, count: sets * each, make: Box::new(application) },
    ];
    Fleet { rollouts: sets, targets: sets * each, batches }
}
