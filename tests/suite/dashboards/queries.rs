//! Every query and variable, run by a real Prometheus.

use std::collections::BTreeMap;

use axum::{Router, routing::get};
use regex::{Captures, Regex};
use rollout_exporter::model::Time;
use serde_json::{Value, json};

use super::{NAMES, items, load, text};
use crate::{
    commands::fixtures::{fleet, rollout},
    harness::{ControlPlane, Exporter, Prometheus, StandIn, World, eventually, minutes},
};

/// A value for each variable.
type Choice = BTreeMap<String, String>;

fn fill(query: &str, choice: &Choice) -> String {
    let mut parts = query.split('$');
    let mut filled = parts.next().unwrap().to_owned();
    for part in parts {
        let (name, rest) = part.split_at(part.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap());
        filled += if name == "__rate_interval" || name == "__range" { "5m" } else { &choice[name] };
        filled += rest;
    }
    filled
}

/// Every choice that the dashboard offers within one job, with All where there is an All. Fails on a
/// variable that never has an option, except `cluster` where no series has that label.
fn choices(prometheus: &Prometheus, dashboard: &Value, job: &str) -> Vec<Choice> {
    let label_values = Regex::new(r"^label_values\((.*), (\w+)\)$").unwrap();
    let mut choices = vec![Choice::new()];
    for variable in items(&dashboard["templating"]["list"]).filter(|variable| variable["type"] == "query") {
        let name = text(&variable["name"]);
        let query: Captures = label_values.captures(text(&variable["query"])).unwrap();
        let mut has_options = false;
        for choice in std::mem::take(&mut choices) {
            let found =
                prometheus.api(&format!("label/{}/values", &query[2]), &[("match[]", &fill(&query[1], &choice))]);
            let mut options: Vec<_> = items(&found).map(text).collect();
            has_options |= !options.is_empty();
            match variable["allValue"].as_str() {
                _ if name == "job" => options.retain(|option| *option == job),
                Some(all) => options = vec![all],
                // Grafana then gives the variable an empty value.
                None if options.is_empty() => options = vec![""],
                None => {}
            }
            let chosen = |option: &str| choice.clone().into_iter().chain([(name.into(), option.into())]).collect();
            choices.extend(options.into_iter().map(chosen));
        }
        let is_labelled = prometheus.api("label/cluster/values", &[]) != json!([]);
        assert!(has_options || (name == "cluster" && !is_labelled), "{name} has no options");
    }
    choices
}

/// With the title of its panel.
fn queries(dashboard: &Value) -> impl Iterator<Item = (&str, &str)> {
    items(&dashboard["panels"])
        .flat_map(|panel| items(&panel["targets"]).map(move |target| (text(&panel["title"]), text(&target["expr"]))))
}

/// Scrapes each address under the given labels, and returns once all have been scraped twice.
pub fn scraping(targets: &[(&str, Value)]) -> Prometheus {
    let mut config = Prometheus::config(&[]);
    // This is also the timeout, and a second is too little for the whole demo on a loaded machine.
    config["global"]["scrape_interval"] = "5s".into();
    config["scrape_configs"][0]["static_configs"] =
        targets.iter().map(|(address, labels)| json!({"targets": [address], "labels": labels})).collect();
    let prometheus = Prometheus::start(&config);
    prometheus.expect("count(count_over_time(rollout_exporter_build_info[5m]) > 1)", &[targets.len() as f64]);
    prometheus
}

#[test]
fn every_query_returns_data_with_no_cluster_label() {
    let demo = Exporter::start(&["--demo"]).ready();
    // The demo makes no API requests, so that one panel is shown an exporter that does.
    let control_plane = ControlPlane::start();
    let live = Exporter::watching(&control_plane, &[]);
    let prometheus = scraping(&[(&demo.address, json!({"job": "demo"})), (&live.address, json!({"job": "live"}))]);
    drop((live, control_plane));

    for dashboard in NAMES.map(load) {
        let [of_demo, of_live] = ["demo", "live"].map(|job| {
            let is_shown = job == "demo" || dashboard["uid"] == "rollout-exporter-exporter";
            if is_shown { choices(&prometheus, &dashboard, job) } else { Vec::new() }
        });
        // A demo that has just started has timed no rollout; `shown` has those figures.
        let needs_history = ["_completed_timestamp", "_rollout_duration_", "_completion_seconds"];
        for (title, query) in queries(&dashboard).filter(|(_, it)| !needs_history.iter().any(|name| it.contains(name)))
        {
            let choices = if title == "API requests" { &of_live } else { &of_demo };
            eventually(&format!("data in {title}"), || {
                choices.iter().find(|choice| !prometheus.query(&fill(query, choice)).is_empty()).ok_or(query)
            });
        }
    }
}

#[test]
fn a_second_replica_changes_no_figure() {
    // The demo moves, so every replica serves the same scrape of it.
    let scrape = Exporter::start(&["--demo"]).ready().get("/metrics").text();
    let demo = StandIn::serve(Router::new().route("/metrics", get(scrape)));
    let replica = |job, instance| (demo.address.as_str(), json!({"cluster": "hub", "job": job, "instance": instance}));
    let prometheus = scraping(&[replica("one", "a"), replica("two", "a"), replica("two", "b")]);
    assert_same_answers(&prometheus);
}

#[test]
fn the_compact_format_changes_no_answer() {
    let mut world = World::new();
    world.now = Time::now().minus(minutes(120));
    world.restart();
    let put = |world: &mut World, objects: Vec<(&'static _, Value)>| {
        objects.iter().for_each(|(resource, it)| world.put(resource, it))
    };
    // One completes long ago and one just now.
    for (name, pause) in [("settled", 110), ("recent", 2)] {
        let [started, finished] = ["Provisioning", "Provisioned"].map(|it| rollout(name, &[("c1", it)], world.now));
        let others = fleet(world.now);
        put(&mut world, [others, started].concat());
        world.advance(minutes(3));
        put(&mut world, finished);
        world.advance(minutes(pause));
    }
    let scrapes = [world.metrics_text(), world.compact_metrics_text()];
    let series_of = |name: &str| scrapes.each_ref().map(|it| it.matches(&format!("rollout=\"{name}\"")).count());
    // Its start was not seen, so it lacks the fifth, which is its duration.
    assert_eq!(series_of("settled")[1], 4);
    assert_eq!(series_of("recent")[0] - series_of("recent")[1], 11, "only the states and phases that are 0");

    let [full, compact] = scrapes.map(|scrape| StandIn::serve(Router::new().route("/metrics", get(scrape))));
    let prometheus = scraping(&[(&full.address, json!({"job": "one"})), (&compact.address, json!({"job": "two"}))]);
    assert_same_answers(&prometheus);
}

/// For the jobs `one` and `two`, in every panel and annotation and with every choice of variables.
fn assert_same_answers(prometheus: &Prometheus) {
    // Rounded down to a second, it could lie before the second scrape, which `increase` needs.
    let now = prometheus.api("query", &[("query", "time()")])["result"][0].to_string();
    let answer = |query: &str, choice: &Choice, job: &str| {
        let query = fill(query, &choice.clone().into_iter().chain([("job".into(), job.into())]).collect());
        let mut reply = prometheus.api("query", &[("query", &query), ("time", &now)]);
        let rows = reply["result"].as_array_mut().unwrap().iter_mut().map(|row| {
            row["metric"].as_object_mut().unwrap().remove("job");
            row.to_string()
        });
        let mut rows: Vec<_> = rows.collect();
        rows.sort();
        rows
    };

    // The exporter's own dashboard shows each replica apart.
    for dashboard in ["fleet", "rollout"].map(load) {
        let marks = Vec::from_iter(
            items(&dashboard["annotations"]["list"]).map(|mark| (text(&mark["name"]), text(&mark["expr"]))),
        );
        let mut answered = 0;
        for choice in choices(prometheus, &dashboard, "one") {
            for (title, query) in queries(&dashboard).chain(marks.clone()) {
                let of_one = answer(query, &choice, "one");
                assert_eq!(of_one, answer(query, &choice, "two"), "{title} with {choice:?}");
                answered += usize::from(!of_one.is_empty());
            }
        }
        assert!(answered > 20, "{answered}");
    }
}
