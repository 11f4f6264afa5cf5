//! A small Sveltos fleet with a rollout in each phase, for a dump or a real API server.

use std::fs;

use rollout_exporter::{
    model::{Resource, Time},
    systems::sveltos::{CLUSTER_PROFILES, PROFILES, PROMOTIONS, SUMMARIES, SVELTOS_CLUSTERS},
};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::{
    harness::{ControlPlane, World, edit, minutes},
    sveltos::fixtures::{cluster, profile, spec, summary},
};

pub type Objects = Vec<(&'static Resource, Value)>;

pub const MARKUP: &str = "<img src=x onerror=document.title=1>";
pub const QUOTA: &str = "exceeded quota: compute";

/// A ClusterProfile that was edited at `at`, with the status of each of its clusters since then.
pub fn rollout(name: &str, statuses: &[(&str, &str)], at: Time) -> Objects {
    let writes = json!([{"time": at, "fieldsV1": {"f:spec": {}}}, {"time": at, "fieldsV1": {"f:status": {}}}]);
    let dated = |object: Value| edit(&object, json!({"metadata": {"managedFields": writes, "creationTimestamp": at}}));
    let clusters: Vec<_> = statuses.iter().map(|(cluster, _)| *cluster).collect();
    let mut objects = vec![(&CLUSTER_PROFILES, dated(profile(name, &spec("1.0.0"), &clusters)))];
    for (cluster, status) in statuses {
        let mut summary = dated(summary(name, cluster, &spec("1.0.0"), status, at));
        if *status == "Failed" {
            summary["status"]["featureSummaries"][0]["failureMessage"] = QUOTA.into();
        }
        objects.push((&SUMMARIES, summary));
    }
    objects
}

pub fn clusters(names: &[&str]) -> Objects {
    names.iter().map(|name| (&SVELTOS_CLUSTERS, cluster(name))).collect()
}

/// `stuck` has failed on `c2` for 90 minutes, `moving` began 5 minutes ago, `frozen` waits for a paused
/// cluster, `done` is complete, and two namespaces each have an empty Profile called `web`.
pub fn fleet(now: Time) -> Objects {
    let (long_ago, lately) = (now.minus(minutes(90)), now.minus(minutes(5)));
    let web = |namespace| {
        let metadata = json!({"namespace": namespace, "finalizers": ["profilefinalizer.projectsveltos.io"]});
        (&PROFILES, edit(&profile("web", &spec("1.0.0"), &[]), json!({"metadata": metadata})))
    };
    [
        clusters(&["c1", "c2"]),
        vec![(&SVELTOS_CLUSTERS, edit(&cluster("asleep"), json!({"spec": {"paused": true}})))],
        rollout("done", &[("c1", "Provisioned"), ("c2", "Provisioned")], long_ago),
        rollout("frozen", &[("c1", "Provisioned"), ("asleep", "Provisioning")], long_ago),
        rollout("moving", &[("c1", "Provisioned"), ("c2", "Provisioning")], lately),
        rollout("stuck", &[("c1", "Provisioned"), ("c2", "Failed")], long_ago),
        vec![web("team-a"), web("team-b")],
    ]
    .concat()
}

/// A rollout whose name, target and message hold markup and terminal escapes.
pub fn hostile(now: Time) -> Objects {
    let text = format!("{MARKUP}\u{1b}[2J\u{9b}31m\u{202e}\t!");
    let mut objects = rollout(&text, &[(&text, "Failed")], now);
    objects[1].1["status"]["featureSummaries"][0]["failureMessage"] = text.clone().into();
    [objects, clusters(&[&text])].concat()
}

pub fn put_all(control_plane: &ControlPlane, objects: &Objects) {
    for (resource, object) in objects {
        control_plane.put(resource, object);
    }
}

/// A file as `kubectl get -o json` writes it.
pub struct Dump(NamedTempFile);

impl Dump {
    pub fn of(objects: &Objects) -> Self {
        let typed = |(resource, object): &(&Resource, Value)| {
            let api_version = resource.api_version(resource.versions[0]);
            edit(object, json!({"apiVersion": api_version, "kind": resource.kind}))
        };
        let list = json!({"apiVersion": "v1", "kind": "List", "items": objects.iter().map(typed).collect::<Value>()});
        let file = NamedTempFile::new().unwrap();
        fs::write(&file, list.to_string()).unwrap();
        Self(file)
    }

    pub fn of_fleet() -> Self {
        Self::of(&fleet(World::start_time()))
    }

    pub fn path(&self) -> &str {
        self.0.path().to_str().unwrap()
    }

    /// Reads it as of [`World::start_time`].
    pub fn flags(&self) -> String {
        format!("--from-file={} --at={}", self.path(), World::start_time())
    }
}

/// A finished promotion of one stage, with its own object first.
pub fn promotion(generation: u32, now: Time) -> Objects {
    let (spec, labels) = (spec(&format!("{generation}.0.0")), json!({"env": "qa"}));
    let selecting = json!({"clusterSelector": {"matchLabels": labels}});
    let promotion = json!({
        "metadata": {"name": "dns"},
        "spec": {"profileSpec": spec, "stages": [edit(&selecting, json!({"name": "qa"}))]},
        "status": {"stages": [{"name": "qa", "lastUpdateReconciledTime": now, "lastSuccessfulAppliedTime": now}]},
    });
    let owner =
        json!({"apiVersion": PROMOTIONS.api_version("v1beta1"), "kind": PROMOTIONS.kind, "name": "dns", "uid": "1"});
    let copy = edit(&spec, selecting);
    vec![
        (&PROMOTIONS, promotion),
        (
            &CLUSTER_PROFILES,
            edit(&profile("dns-qa", &copy, &["qa"]), json!({"metadata": {"ownerReferences": [owner]}})),
        ),
        (&SUMMARIES, summary("dns-qa", "qa", &copy, "Provisioned", now)),
        (&SVELTOS_CLUSTERS, edit(&cluster("qa"), json!({"metadata": {"labels": labels}}))),
    ]
}
