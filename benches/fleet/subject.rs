//! A program under measurement.

use std::{
    path::Path,
    process::Command,
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::{
    figures::percentile,
    harness::{Process, free_port, get},
    objects::Fleet,
};

pub const EXPORTER: &str = "rollout-exporter";
pub const PEER: &str = "kube-state-metrics";
const PATIENCE: Duration = Duration::from_mins(15);

pub struct Subject {
    pub name: &'static str,
    process: Process,
    url: String,
}

impl Subject {
    pub fn exporter(binary: &Path, kubeconfig: &Path) -> Self {
        let address = format!("127.0.0.1:{}", free_port());
        let mut command = Command::new(binary);
        command.env_clear().arg("--kubeconfig").arg(kubeconfig).arg(format!("--web.listen-address={address}"));
        Self { name: EXPORTER, process: Process::spawn(&mut command), url: format!("http://{address}") }
    }

    pub fn peer(binary: &Path, kubeconfig: &Path) -> Self {
        let port = free_port();
        let mut command = Command::new(binary);
        command.env_clear().arg("--kubeconfig").arg(kubeconfig).args([
            "--host=127.0.0.1",
            "--telemetry-host=127.0.0.1",
            &format!("--port={port}"),
            &format!("--telemetry-port={}", free_port()),
            "--custom-resource-state-only",
            &format!("--custom-resource-state-config={}", peer_config()),
        ]);
        Self { name: PEER, process: Process::spawn(&mut command), url: format!("http://127.0.0.1:{port}") }
    }

    pub fn cpu_seconds(&self) -> f64 {
        self.process.cpu_seconds()
    }

    /// The highest resident size so far.
    pub fn peak_mebibytes(&self) -> f64 {
        self.process.mebibytes("VmHWM")
    }

    pub fn scrape(&self) -> String {
        let reply = get(&format!("{}/metrics", self.url), &[]);
        reply.map(|reply| String::from_utf8(reply.body).unwrap()).unwrap_or_default()
    }

    pub fn scrape_as_prometheus(&self) {
        get(&format!("{}/metrics", self.url), &[("accept-encoding", "gzip")]).unwrap().ok().unwrap();
    }

    /// The median of fifteen, uncompressed, to the last byte.
    pub fn scrape_milliseconds(&self) -> f64 {
        let timed = |_| {
            thread::sleep(Duration::from_millis(100));
            let started = Instant::now();
            get(&format!("{}/metrics", self.url), &[]).unwrap().ok().unwrap();
            started.elapsed().as_secs_f64() * 1e3
        };
        percentile((0..15).map(timed).collect(), 0.5)
    }

    pub fn series(&self) -> f64 {
        self.scrape().lines().filter(|line| !line.starts_with('#')).count() as f64
    }

    /// Waits until it shows every rollout, this many targets done, and this many failed.
    pub fn await_counts(&self, fleet: &Fleet, done: usize, failed: usize) {
        let expected = [fleet.rollouts, done, failed];
        let started = Instant::now();
        loop {
            let is_ready =
                self.name == PEER || get(&format!("{}/readyz", self.url), &[]).is_ok_and(|reply| reply.status == 200);
            let found = is_ready.then(|| self.counts());
            if found == Some(expected) {
                return;
            }
            assert!(started.elapsed() < PATIENCE, "{} shows {found:?} and not {expected:?}", self.name);
            // Each poll of a full peer costs it CPU that is then charged to it.
            let is_costly = found.is_some_and(|[_, done, _]| done > 0);
            thread::sleep(Duration::from_millis(if is_costly { 1000 } else { 100 }));
        }
    }

    /// Rollouts, targets done and targets failed.
    pub fn counts(&self) -> [usize; 3] {
        let text = self.scrape();
        let patterns = match self.name {
            PEER => [
                ("sveltos_profile_generation{", ""),
                ("sveltos_summary_feature{", "\"Provisioned\""),
                ("sveltos_summary_feature{", "\"Failed\""),
            ],
            _ => [
                ("fleet_rollout_labels{", ""),
                ("fleet_rollout_targets{", "\"updated\""),
                ("fleet_rollout_targets{", "\"failed\""),
            ],
        };
        patterns.map(|(metric, label)| {
            let lines = text.lines().filter(|line| line.starts_with(metric) && line.contains(label));
            lines.map(|line| if label.is_empty() { 1 } else { line.rsplit(' ').next().unwrap().parse().unwrap() }).sum()
        })
    }
}

/// The least that kube-state-metrics must export for PromQL to approximate the same counts.
fn peer_config() -> Value {
    let gauge = |name: &str, path: &[&str]| json!({"name": name, "each": {"type": "Gauge", "gauge": {"path": path, "nilIsZero": true}}});
    let info = |name: &str, path: &[&str], labels: &Value| json!({"name": name, "each": {"type": "Info", "info": {"path": path, "labelsFromPath": labels}}});
    let resource = |group: &str, kind: &str, prefix: &str, labels: Value, metrics: Vec<Value>| {
        let kind = json!({"group": format!("{group}.projectsveltos.io"), "version": "v1beta1", "kind": kind});
        json!({"groupVersionKind": kind, "metricNamePrefix": prefix, "labelsFromPath": labels, "metrics": metrics})
    };
    let reference = json!({"target": ["name"], "target_namespace": ["namespace"]});
    let of_profile = vec![
        gauge("generation", &["metadata", "generation"]),
        info("matching_cluster", &["status", "matchingClusters"], &reference),
        info("updating_cluster", &["status", "updatingClusters", "clusters"], &reference),
        info("updated_cluster", &["status", "updatedClusters", "clusters"], &reference),
    ];
    let summary_labels = json!({
        "profile": ["metadata", "labels", "projectsveltos.io/cluster-profile-name"],
        "target": ["spec", "clusterName"], "target_namespace": ["spec", "clusterNamespace"],
    });
    let feature =
        info("feature", &["status", "featureSummaries"], &json!({"feature": ["featureID"], "status": ["status"]}));
    let cluster_labels = json!({"target": ["metadata", "name"], "target_namespace": ["metadata", "namespace"]});
    let of_cluster = vec![gauge("paused", &["spec", "paused"]), gauge("ready", &["status", "ready"])];
    json!({"kind": "CustomResourceStateMetrics", "spec": {"resources": [
        resource("config", "ClusterProfile", "sveltos_profile", json!({"profile": ["metadata", "name"]}), of_profile),
        resource("config", "ClusterSummary", "sveltos_summary", summary_labels, vec![feature]),
        resource("lib", "SveltosCluster", "sveltos_cluster", cluster_labels, of_cluster),
    ]}})
}
