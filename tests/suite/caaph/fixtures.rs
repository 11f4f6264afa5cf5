//! Objects of the Helm add-on, shaped as its controller writes them.

use rollout_exporter::{
    model::{Resource, State, Time},
    systems::{
        caaph::{CHART_PROXIES, RELEASE_PROXIES},
        capi_cluster::CAPI_CLUSTERS,
    },
};
use serde_json::{Value, json};

use crate::harness::{Standing, World, edit, minutes};

pub static RESOURCES: [&Resource; 3] = [&CHART_PROXIES, &RELEASE_PROXIES, &CAPI_CLUSTERS];
pub const KIND: &str = "HelmChartProxy";
pub const ROLLOUT: &str = "fleet/cni";
pub const PAUSED: &str = "cluster.x-k8s.io/paused";
pub const INSTALLED: &str = "helmreleaseproxy.addons.cluster.x-k8s.io/release-successfully-installed";
pub const GENERATED_NAME: &str = "helmreleaseproxy.addons.cluster.x-k8s.io/is-release-name-generated";
pub const SPECS_UP_TO_DATE: &str = "HelmReleaseProxySpecsUpToDate";
pub const HELM_FAILED: &str = "HelmInstallOrUpgradeFailed";
pub const UNREACHABLE: &str = "Kubernetes cluster unreachable: Get \"https://192.0.2.1/version\": connection refused";

/// The object with one condition set as Cluster API sets it: for the present generation, and with a new
/// transition time only for a new status.
pub fn with_condition(object: &Value, kind: &str, status: bool, reason: &str, message: &str, at: Time) -> Value {
    let mut conditions = object["status"]["conditions"].as_array().cloned().unwrap_or_default();
    let status = if status { "True" } else { "False" };
    let same = conditions.iter().find(|old| old["type"] == kind && old["status"] == status);
    let since = same.map_or(json!(at), |old| old["lastTransitionTime"].clone());
    conditions.retain(|old| old["type"] != kind);
    conditions.push(json!({
        "type": kind, "status": status, "reason": reason, "message": message,
        "lastTransitionTime": since, "observedGeneration": object["metadata"]["generation"],
    }));
    edit(object, json!({"status": {"conditions": conditions}}))
}

/// The object with a write to its `spec`, `status` or `metadata` on record.
pub fn written(object: &Value, part: &str, at: Time) -> Value {
    let mut writes = object["metadata"]["managedFields"].as_array().cloned().unwrap_or_default();
    writes.retain(|write| write["manager"] != part);
    writes.push(json!({"manager": part, "time": at, "fieldsV1": {format!("f:{part}"): {}}}));
    edit(object, json!({"metadata": {"managedFields": writes}}))
}

/// The next generation of the object.
pub fn respecified(object: &Value, spec: Value, at: Time) -> Value {
    let generation = object["metadata"]["generation"].as_i64().unwrap() + 1;
    written(&edit(object, json!({"metadata": {"generation": generation}, "spec": spec})), "spec", at)
}

pub fn annotated(object: &Value, annotation: &str) -> Value {
    edit(object, json!({"metadata": {"annotations": {annotation: "true"}}}))
}

pub fn deleting(object: &Value, at: Time) -> Value {
    edit(object, json!({"metadata": {"deletionTimestamp": at}}))
}

/// As releases up to v0.4 write conditions.
pub fn old_style(object: &Value) -> Value {
    let mut object = object.clone();
    for condition in object["status"]["conditions"].as_array_mut().into_iter().flatten() {
        let patch = match condition["status"].as_str() {
            Some("True") => json!({"observedGeneration": null, "reason": null, "message": null}),
            _ => json!({"observedGeneration": null, "severity": "Error"}),
        };
        *condition = edit(condition, patch);
    }
    object
}

fn observed(object: &Value, at: Time) -> Value {
    written(&edit(object, json!({"status": {"observedGeneration": object["metadata"]["generation"]}})), "status", at)
}

fn metadata(name: &str, created: Time) -> Value {
    json!({"name": name, "namespace": "fleet", "generation": 1, "creationTimestamp": created})
}

/// Initialized at that time, and selected by [`chart`].
pub fn cluster(name: &str, at: Time) -> Value {
    let metadata = edit(&metadata(name, at), json!({"labels": {"cni": "on"}}));
    let cluster = json!({"metadata": metadata, "spec": {"paused": false}});
    with_condition(&cluster, "ControlPlaneInitialized", true, "Initialized", "", at)
}

/// A HelmChartProxy that the controller has not seen.
pub fn chart(created: Time) -> Value {
    json!({"metadata": metadata("cni", created), "spec": {
        "clusterSelector": {"matchLabels": {"cni": "on"}}, "repoURL": "https://charts.example.com", "chartName": "cni",
        "version": "1.0.0", "releaseName": "cni", "namespace": "kube-system", "valuesTemplate": "mtu: 1400\n",
    }})
}

/// The HelmChartProxy after a pass that ended for this reason, such as `UpToDate`.
pub fn passed(chart: &Value, clusters: &[&str], reason: &str, at: Time) -> Value {
    let reference =
        |name| json!({"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Cluster", "namespace": "fleet", "name": name});
    let chart = edit(chart, json!({"status": {"matchingClusters": clusters.iter().map(reference).collect::<Value>()}}));
    let chart = with_condition(&chart, "Ready", true, "InfoReported", "", at);
    observed(&with_condition(&chart, SPECS_UP_TO_DATE, reason == "UpToDate", reason, "", at), at)
}

/// A HelmReleaseProxy with the chart's spec, before any attempt.
pub fn release(chart: &Value, cluster: &str, created: Time) -> Value {
    let labels = json!({"helmreleaseproxy.addons.cluster.x-k8s.io/helmchartproxy-name": "cni", "cluster.x-k8s.io/cluster-name": cluster});
    let values = chart["spec"]["valuesTemplate"]
        .as_str()
        .map(|template| template.replace("{{ .Cluster.metadata.name }}", cluster));
    let spec = json!({"clusterSelector": null, "valuesTemplate": null, "values": values, "clusterRef": {"namespace": "fleet", "name": cluster}});
    let metadata = edit(&metadata(&format!("cni-{cluster}-x7k2p"), created), json!({"labels": labels}));
    json!({"metadata": metadata, "spec": edit(&chart["spec"], spec)})
}

pub fn deployed(release: &Value, at: Time) -> Value {
    let release = edit(&annotated(release, INSTALLED), json!({"status": {"status": "deployed"}}));
    let release = with_condition(&release, "ClusterAvailable", true, "Available", "", at);
    observed(&with_condition(&release, "HelmReleaseReady", true, "Ready", "", at), at)
}

/// After an attempt that reached Helm. `status.status` keeps its old value, as when Helm returns no release.
pub fn helm_says(release: &Value, reason: &str, message: &str, at: Time) -> Value {
    let release = with_condition(release, "ClusterAvailable", true, "Available", "", at);
    observed(&with_condition(&release, "HelmReleaseReady", false, reason, message, at), at)
}

/// After an attempt that ended before Helm ran.
pub fn unavailable(release: &Value, reason: &str, at: Time) -> Value {
    observed(&with_condition(release, "ClusterAvailable", false, reason, "", at), at)
}

/// The two ways to pause and resume the cluster `a`.
pub const PAUSES: [fn(&mut Fleet, bool); 2] = [
    |fleet, paused| fleet.patch_cluster("a", json!({"spec": {"paused": paused}})),
    |fleet, paused| {
        let annotations = paused.then(|| json!({PAUSED: ""}));
        fleet.change_chart(|chart, _| edit(chart, json!({"metadata": {"annotations": annotations}})));
    },
];

/// A chart that was installed on its clusters a month ago, and a stand-in for the controller.
pub struct Fleet {
    pub world: World,
    pub chart: Value,
    releases: Vec<(String, Value)>,
}

impl Fleet {
    pub fn settled(clusters: &[&str]) -> Self {
        Self::settled_with(json!({}), clusters)
    }

    pub fn settled_with(spec: Value, clusters: &[&str]) -> Self {
        let world = World::new();
        let mut fleet = Self { chart: edit(&chart(world.now), json!({"spec": spec})), world, releases: Vec::new() };
        for name in clusters {
            fleet.join(name);
            fleet.attempt(name, deployed);
        }
        fleet.pass("UpToDate");
        fleet.wait(30 * 24 * 60);
        fleet
    }

    pub fn wait(&mut self, count: u64) {
        self.world.advance(minutes(count));
    }

    pub fn join(&mut self, name: &str) {
        self.world.put(&CAPI_CLUSTERS, &cluster(name, self.world.now));
        self.releases.push((name.to_owned(), release(&self.chart, name, self.world.now)));
        self.attempt(name, |release, at| helm_says(release, "PreparingToHelmInstall", "", at));
    }

    pub fn patch_cluster(&mut self, name: &str, patch: Value) {
        self.world.put(&CAPI_CLUSTERS, &edit(&cluster(name, World::start_time()), patch));
    }

    pub fn change_chart(&mut self, change: impl FnOnce(&Value, Time) -> Value) {
        self.chart = change(&self.chart, self.world.now);
        self.world.put(&CHART_PROXIES, &self.chart);
    }

    pub fn edit(&mut self, spec: Value) {
        self.change_chart(|chart, at| respecified(chart, spec, at));
    }

    pub fn pass(&mut self, reason: &str) {
        let clusters: Vec<_> = self.releases.iter().map(|(name, _)| name.as_str()).collect();
        self.chart = passed(&self.chart, &clusters, reason, self.world.now);
        self.world.put(&CHART_PROXIES, &self.chart);
    }

    /// Copies the version and the values to these clusters' releases, and ends the pass.
    pub fn hand(&mut self, clusters: &[&str]) {
        for name in clusters {
            let wanted = release(&self.chart, name, self.world.now);
            let spec = json!({"version": wanted["spec"]["version"], "values": wanted["spec"]["values"]});
            self.attempt(name, |release, at| respecified(release, spec, at));
        }
        self.pass("HelmReleaseProxySpecsUpdating");
    }

    /// An edit that reaches these clusters and is deployed on them.
    pub fn roll_out(&mut self, spec: Value, clusters: &[&str]) {
        self.edit(spec);
        self.hand(clusters);
        clusters.iter().for_each(|name| self.attempt(name, deployed));
        self.pass("UpToDate");
    }

    pub fn release(&self, cluster: &str) -> Value {
        self.releases.iter().find(|(name, _)| name == cluster).unwrap().1.clone()
    }

    pub fn attempt(&mut self, cluster: &str, change: impl FnOnce(&Value, Time) -> Value) {
        let (_, release) = self.releases.iter_mut().find(|(name, _)| name == cluster).unwrap();
        *release = change(release, self.world.now);
        self.world.put(&RELEASE_PROXIES, release);
    }

    pub fn fail(&mut self, cluster: &str, message: &str) {
        self.attempt(cluster, |release, at| helm_says(release, HELM_FAILED, message, at));
    }

    #[track_caller]
    pub fn standing(&mut self) -> Standing {
        self.world.standing(KIND, ROLLOUT)
    }

    /// Both as watched and to an exporter that has just started.
    #[track_caller]
    pub fn expect(&mut self, standing: &str) {
        assert_eq!(self.standing(), standing);
        self.world.restart();
        assert_eq!(self.standing(), standing, "after a restart");
    }

    /// The state, the reason, and whether it is up to date.
    #[track_caller]
    pub fn verdict(&mut self, cluster: &str) -> (State, &'static str, bool) {
        let target = self.world.target(KIND, ROLLOUT, cluster);
        (target.state, target.reason, target.is_up_to_date())
    }
}
