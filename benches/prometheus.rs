//! What the shipped alerts and the fleet dashboard cost Prometheus. `docs/performance.md` has the method and figures.

#[allow(dead_code, unused_imports)]
#[path = "../tests/suite/harness/mod.rs"]
mod harness;

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{BufWriter, Write},
    thread,
    time::Duration,
};

use axum::{Router, routing::get};
use harness::{Prometheus, StandIn, World, minutes, program, project_path, run};
use regex::Regex;
use rollout_exporter::{model::Time, systems::fleet};
use serde_json::{Value, json};
use tempfile::TempDir;

const ROLLOUTS: usize = 2000;
const RANGE_SECONDS: i64 = 6 * 3600;
/// Of the series that the dashboard reads over its whole range.
const HISTORY: [&str; 3] =
    ["fleet_rollout_in_phase{", "fleet_rollout_generation{", "fleet_rollout_start_timestamp_seconds{"];

/// A cluster of its own for each stall makes the ruler word every alert in full.
#[derive(Clone, Copy, Debug)]
enum Cause {
    OneCluster,
    ManyClusters,
}

fn main() {
    let serve = |text: String| StandIn::serve(Router::new().route("/metrics", get(text)));
    let settled = serve(fleet(ROLLOUTS, ROLLOUTS / 100, Cause::OneCluster).metrics_text());
    let large = serve(fleet(5 * ROLLOUTS, ROLLOUTS / 20, Cause::ManyClusters).compact_metrics_text());
    println!("Prometheus's CPU seconds for a scrape and an evaluation:");
    println!("{ROLLOUTS} rollouts, 1% stalled: {:.2}", rules(&settled, ROLLOUTS / 100, true));
    println!("{} compact rollouts, 1% stalled: {:.2}", 5 * ROLLOUTS, rules(&large, ROLLOUTS / 20, true));
    for cause in [Cause::OneCluster, Cause::ManyClusters] {
        let stalled = serve(fleet(ROLLOUTS, ROLLOUTS, cause).metrics_text());
        let [with, without] = [true, false].map(|has_texts| rules(&stalled, ROLLOUTS, has_texts));
        println!("{ROLLOUTS} stalled by {cause:?}: {with:.2}, of which the alerts' texts take {:.2}", with - without);
    }
    let metrics = fleet(ROLLOUTS, ROLLOUTS / 100, Cause::OneCluster).metrics_text();
    println!("The fleet dashboard takes {:.2} CPU s", dashboard(metrics));
}

/// Bundles of three clusters, in some of which one cluster fails.
fn fleet(rollouts: usize, stalled: usize, cause: Cause) -> World {
    let mut world = World::new();
    world.now = Time::now().minus(minutes(60));
    let writes = json!([{"time": world.now, "fieldsV1": {"f:status": {}}}]);
    for index in 0..rollouts {
        let (name, failed) = (format!("bundle-{index}"), usize::from(index < stalled));
        let summary = json!({"desiredReady": 3, "ready": 3 - failed, "errApplied": failed});
        let metadata = json!({"name": name, "namespace": "fleet", "generation": 1, "creationTimestamp": world.now, "managedFields": writes});
        world.put(
            &fleet::BUNDLES,
            &json!({"metadata": metadata, "status": {"observedGeneration": 1, "summary": summary}}),
        );
        for cluster in 0..3 {
            let site = match cause {
                Cause::OneCluster => format!("edge-{cluster}"),
                Cause::ManyClusters => format!("edge-{cluster}-{index}"),
            };
            let labels = json!({
                "fleet.cattle.io/bundle-name": name, "fleet.cattle.io/bundle-namespace": "fleet",
                "fleet.cattle.io/cluster": site, "fleet.cattle.io/cluster-namespace": "fleet",
            });
            let failure = json!({"conditions": [{"type": "Deployed", "status": "False"}]});
            let status = if cluster < failed { failure } else { json!({"appliedDeploymentID": "a", "ready": true}) };
            let metadata = json!({"name": name, "namespace": site, "labels": labels});
            world.put(
                &fleet::DEPLOYMENTS,
                &json!({"metadata": metadata, "spec": {"deploymentID": "a"}, "status": status}),
            );
        }
    }
    world.advance(minutes(59));
    world
}

fn config(exporter: &StandIn, interval: Duration) -> Value {
    let mut config = Prometheus::config(&[]);
    let interval = format!("{}s", interval.as_secs());
    config["global"] = json!({"scrape_interval": interval, "evaluation_interval": interval});
    config["scrape_configs"][0]["static_configs"] = json!([{"targets": [exporter.address]}]);
    config
}

/// With only the alert that a stall raises by itself; failed targets would add as many of `RolloutFailing`.
fn rules(exporter: &StandIn, stalled: usize, has_texts: bool) -> f64 {
    const INTERVAL: Duration = Duration::from_secs(10);
    let folder = TempDir::new().unwrap();
    let text = fs::read_to_string(project_path("alerts/rollouts.yaml")).unwrap();
    let mut file: Value =
        serde_saphyr::from_str(&text.replace("for: 2m", "for: 1s").replace(">= 900", ">= 1e9")).unwrap();
    for rule in file["groups"][0]["rules"].as_array_mut().unwrap().iter_mut().filter(|_| !has_texts) {
        rule["annotations"] = json!({});
    }
    fs::write(folder.path().join("rules.yaml"), file.to_string()).unwrap();
    let mut config = config(exporter, INTERVAL);
    config["rule_files"] = json!([folder.path().join("rules.yaml")]);
    let prometheus = Prometheus::start(&config);
    prometheus.expect("count(ALERTS{alertname='RolloutStalled', alertstate='firing'})", &[stalled as f64]);
    let before = prometheus.process.cpu_seconds();
    thread::sleep(3 * INTERVAL);
    (prometheus.process.cpu_seconds() - before) / 3.0
}

/// Every panel and annotation once, over six hours of samples a minute apart.
fn dashboard(metrics: String) -> f64 {
    let pattern = Regex::new(r"\$\w+").unwrap();
    let (folder, now) = (TempDir::new().unwrap(), Time::now().unix());
    let exporter = StandIn::serve(Router::new().route("/metrics", get(metrics.clone())));
    let mut history = BufWriter::new(File::create(folder.path().join("history")).unwrap());
    for line in metrics.lines().filter(|line| HISTORY.iter().any(|name| line.starts_with(name))) {
        let line = line.replacen('{', &format!("{{job=\"rollout-exporter\",instance=\"{}\",", exporter.address), 1);
        (now - RANGE_SECONDS..now).step_by(60).for_each(|time| writeln!(history, "{line} {time}").unwrap());
    }
    writeln!(history, "# EOF").and_then(|()| history.flush()).unwrap();
    let arguments = ["tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=54h", "history", "data"];
    run(program("promtool").current_dir(&folder).args(arguments), "");
    let prometheus = Prometheus::start_in(folder, &config(&exporter, Duration::from_secs(60)));
    prometheus.expect("count(fleet_rollout_labels)", &[ROLLOUTS as f64]);

    // So that the panels are not charged for the first scrape's new series.
    thread::sleep(Duration::from_secs(3));

    let board: Value = serde_json::from_slice(&fs::read(project_path("dashboards/fleet.json")).unwrap()).unwrap();
    let items = |list: &Value| list.as_array().unwrap().clone();
    let marks = items(&board["annotations"]["list"]).into_iter();
    let marks = marks.map(|mark| json!({"title": mark["name"], "step": mark["step"], "targets": [mark]}));
    let mut costs = BTreeMap::new();
    for panel in items(&board["panels"]).into_iter().chain(marks) {
        let (before, now) = (prometheus.process.cpu_seconds(), Time::now().unix());
        for target in items(&panel["targets"]) {
            let query = target["expr"].as_str().unwrap().replace("$__range", "6h");
            let query = pattern.replace_all(&query, ".*");
            let step = panel["maxDataPoints"].as_i64().map(|points| (RANGE_SECONDS / points).to_string());
            let [start, end] = [now - RANGE_SECONDS, now].map(|time| time.to_string());
            match step.as_deref().or(panel["step"].as_str()) {
                Some(step) => prometheus
                    .api("query_range", &[("query", &query), ("start", &start), ("end", &end), ("step", step)]),
                None => prometheus.api("query", &[("query", &query)]),
            };
        }
        costs.insert(panel["title"].to_string(), prometheus.process.cpu_seconds() - before);
    }
    println!("{costs:.2?}");
    costs.values().sum()
}
