//! A fleet whose objects change as an API server and Sveltos would change them, seen by two exporters:
//! one that watches throughout, and one that has only just started.

use std::{collections::BTreeMap, time::Duration};

use rollout_exporter::{
    model::{Phase, Resource, Target},
    systems::sveltos::{self, CLUSTER_PROFILES, SUMMARIES, SVELTOS_CLUSTERS},
};
use serde_json::{Value, json};

use super::fixtures::{cluster, profile, references, spec, summary};
use crate::harness::{World, edit, minutes};

pub const KIND: &str = "ClusterProfile";
pub const CLUSTERS: [&str; 3] = ["c1", "c2", "c3"];
pub const QUOTA: &str = "configmaps \"ingress\" is forbidden: exceeded quota";
pub const UNHEALTHY: &str = "health check 'ready' for feature Helm failed: 0 of 2 replicas";

pub struct Scene {
    pub watching: World,
    pub restarted: World,
    pub has_managed_fields: bool,
    /// The profile that the methods act on.
    pub name: &'static str,
    objects: BTreeMap<String, Value>,
}

impl Scene {
    /// Three ready clusters, and no profile.
    pub fn new(has_managed_fields: bool) -> Self {
        let [watching, restarted] = [(); 2].map(|()| World::of(sveltos::systems));
        let mut scene = Self { watching, restarted, has_managed_fields, name: "ingress", objects: BTreeMap::new() };
        CLUSTERS.into_iter().for_each(|name| scene.cluster(name, cluster(name)));
        scene
    }

    /// Version 1 of `ingress` reached every cluster a month ago.
    pub fn settled(has_managed_fields: bool, options: Value) -> Self {
        let mut scene = Self::new(has_managed_fields);
        scene.create(options);
        scene.deploy(&CLUSTERS);
        scene.pass(minutes(30 * 24 * 60));
        scene
    }

    /// A merge patch. As on an API server, one that only removes fields moves no manager's timestamp.
    pub fn write(&mut self, resource: &'static Resource, name: &str, patch: Value) {
        let (key, now) = (format!("{resource} {name}"), self.watching.now);
        let blank = json!({"metadata": {"creationTimestamp": now, "generation": 0, "managedFields": [{}, {}, {}]}});
        let old = self.objects.remove(&key).unwrap_or(blank);
        let mut new = edit(&old, patch.clone());
        let generation = old["metadata"]["generation"].as_i64().unwrap() + i64::from(new["spec"] != old["spec"]);
        new["metadata"]["generation"] = generation.into();
        for (index, part) in ["metadata", "spec", "status"].into_iter().enumerate() {
            if sets_something(&patch[part], &old[part]) {
                new["metadata"]["managedFields"][index] = json!({"time": now, "fieldsV1": {format!("f:{part}"): {}}});
            }
        }
        let stripped = edit(&new, json!({"metadata": {"managedFields": null}}));
        for world in [&mut self.watching, &mut self.restarted] {
            world.put(resource, if self.has_managed_fields { &new } else { &stripped });
        }
        self.objects.insert(key, new);
    }

    pub fn remove(&mut self, resource: &'static Resource, name: &str) {
        let object = self.objects.remove(&format!("{resource} {name}")).unwrap();
        self.watching.delete(resource, &object);
        self.restarted.delete(resource, &object);
    }

    pub fn cluster(&mut self, name: &str, patch: Value) {
        self.write(&SVELTOS_CLUSTERS, name, patch);
    }

    pub fn profile(&mut self, patch: Value) {
        self.write(&CLUSTER_PROFILES, self.name, patch);
    }

    pub fn summary(&mut self, cluster: &str, patch: Value) {
        self.write(&SUMMARIES, &self.summary_name(cluster), patch);
    }

    pub fn summary_name(&self, cluster: &str) -> String {
        format!("{}-sveltos-{cluster}", self.name)
    }

    pub fn create(&mut self, options: Value) {
        self.profile(profile(self.name, &edit(&spec("1"), options), &CLUSTERS));
    }

    pub fn release(&mut self, version: &str) {
        self.profile(json!({"spec": spec(version)}));
    }

    pub fn matching(&mut self, clusters: &[&str]) {
        self.profile(json!({"status": {"matchingClusters": references(clusters)}}));
    }

    pub fn lists(&mut self, updated: &[&str], updating: &[&str]) {
        let [updated, updating] = [updated, updating].map(|names| json!({"clusters": references(names)}));
        self.profile(json!({"status": {"updatedClusters": updated, "updatingClusters": updating}}));
    }

    /// Copies the profile's spec into the summaries, and leaves their status as it was.
    pub fn hand(&mut self, clusters: &[&str]) {
        let current = self.objects[&format!("{CLUSTER_PROFILES} {}", self.name)]["spec"].clone();
        for cluster in clusters {
            let old = self.objects.get(&format!("{SUMMARIES} {}", self.summary_name(cluster)));
            let mut copy = current.clone();
            let old_fields = old.and_then(|old| old["spec"]["clusterProfileSpec"].as_object());
            for field in old_fields.into_iter().flat_map(|fields| fields.keys()) {
                copy[field] = current[field].clone();
            }
            let whole = summary(self.name, cluster, &copy, "", self.watching.now);
            self.summary(cluster, json!({"metadata": whole["metadata"], "spec": whole["spec"]}));
        }
    }

    /// Sets the status of the Helm feature. Like Sveltos, `Provisioning` keeps the rest of the entry.
    pub fn report(&mut self, clusters: &[&str], status: &str) {
        let now = self.watching.now;
        let patch = match status {
            "Provisioned" => {
                json!({"status": status, "lastAppliedTime": now, "consecutiveFailures": null, "failureMessage": null})
            }
            _ => json!({"status": status}),
        };
        let next = (status != "Provisioned").then(|| now.plus(Duration::from_secs(10)));
        for cluster in clusters {
            self.feature(cluster, patch.clone());
            self.summary(cluster, json!({"status": {"nextReconcileTime": next}}));
        }
    }

    pub fn fail(&mut self, cluster: &str, message: &str) {
        let failures = self.helm_feature(cluster)["consecutiveFailures"].as_u64().unwrap_or(0) + 1;
        let now = self.watching.now;
        self.feature(
            cluster,
            json!({"status": "Failed", "failureMessage": message, "consecutiveFailures": failures, "lastAppliedTime": now}),
        );
    }

    pub fn feature(&mut self, cluster: &str, patch: Value) {
        let feature = edit(&edit(&self.helm_feature(cluster), json!({"featureID": "Helm"})), patch);
        self.summary(cluster, json!({"status": {"featureSummaries": [feature]}}));
    }

    fn helm_feature(&self, cluster: &str) -> Value {
        self.objects[&format!("{SUMMARIES} {}", self.summary_name(cluster))]["status"]["featureSummaries"][0].clone()
    }

    pub fn start(&mut self, clusters: &[&str]) {
        self.hand(clusters);
        self.report(clusters, "Provisioning");
    }

    pub fn deploy(&mut self, clusters: &[&str]) {
        self.start(clusters);
        self.pass(Duration::from_secs(10));
        self.report(clusters, "Provisioned");
    }

    pub fn pass(&mut self, duration: Duration) {
        self.watching.advance(duration);
        self.restarted.advance(duration);
    }

    /// Both exporters show this.
    #[track_caller]
    pub fn expect(&mut self, standing: &str) {
        self.restarted.restart();
        assert_eq!(self.watching.standing(KIND, self.name), standing, "while watching");
        assert_eq!(self.restarted.standing(KIND, self.name), standing, "after a restart");
    }

    /// Both exporters give the cluster this state and reason, such as `waiting Queued`.
    #[track_caller]
    pub fn expect_target(&mut self, cluster: &str, expected: &str) {
        self.restarted.restart();
        let shown = |target: Target| format!("{} {}", target.state.as_str(), target.reason);
        assert_eq!(shown(self.watching.target(KIND, self.name, cluster)), expected, "while watching");
        assert_eq!(shown(self.restarted.target(KIND, self.name, cluster)), expected, "after a restart");
    }

    #[track_caller]
    pub fn expect_cause(&mut self, cause: &str) {
        self.restarted.restart();
        assert_eq!(self.watching.cause(KIND, self.name), cause, "while watching");
        assert_eq!(self.restarted.cause(KIND, self.name), cause, "after a restart");
    }

    pub fn lag(&mut self) -> Option<i64> {
        self.watching.report(KIND, self.name).generation_lag()
    }

    /// Neither exporter sees a stall in these minutes, each of which ends with the action.
    #[track_caller]
    pub fn quiet_for(&mut self, count: u64, mut each_minute: impl FnMut(&mut Self)) {
        for minute in 0..=count {
            if minute > 0 {
                self.pass(minutes(1));
                each_minute(self);
            }
            self.restarted.restart();
            for (world, which) in [(&mut self.watching, "watching"), (&mut self.restarted, "restarted")] {
                let (phase, fields) = (world.report(KIND, self.name).phase, self.has_managed_fields);
                assert_ne!(phase, Phase::Stalled, "minute {minute}, {which}, managedFields: {fields}");
            }
        }
    }
}

fn sets_something(patch: &Value, old: &Value) -> bool {
    match patch {
        Value::Null => false,
        Value::Object(fields) => {
            fields.iter().any(|(key, value)| key != "generation" && sets_something(value, &old[key]))
        }
        value => value != old,
    }
}
