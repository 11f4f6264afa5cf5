//! The Grafana dashboards. Grafana itself is not run: [`queries`] fills in the variables as it would, and [`shown`]
//! runs its library.

mod queries;
mod shown;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use regex::Regex;
use rollout_exporter::model::{Phase, State};
use serde_json::Value;
use walkdir::{DirEntry, WalkDir};

use crate::{
    alerts::{generate, unknown_metrics},
    harness::{assert_current, project_path},
};

const NAMES: [&str; 3] = ["fleet", "rollout", "exporter"];

fn load(name: &str) -> Value {
    serde_json::from_slice(&fs::read(project_path(&format!("dashboards/{name}.json"))).unwrap()).unwrap()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

#[test]
fn the_alerts_and_dashboards_are_what_their_source_generates() {
    let folder = generate(&["--chart"]);
    let files = WalkDir::new(&folder).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    for path in files.map(DirEntry::into_path) {
        assert_current(path.strip_prefix(&folder).unwrap().to_str().unwrap(), &fs::read_to_string(&path).unwrap());
    }
}

#[test]
fn the_runbooks_dashboard_has_each_runbook_and_no_dead_link() {
    let dashboard = load("runbooks");
    let titles = BTreeSet::from_iter(items(&dashboard["panels"]).map(|panel| format!("{}.md", text(&panel["title"]))));
    let files = fs::read_dir(project_path("docs/runbooks")).unwrap();
    assert_eq!(titles, files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect());
    let ids = Vec::from_iter(
        items(&dashboard["panels"]).map(|panel| format!("d/rollout-exporter-runbooks?viewPanel={}", panel["id"])),
    );
    let json = dashboard.to_string();
    let links =
        Vec::from_iter(Regex::new(r"\]\(([^)]*)\)").unwrap().captures_iter(&json).map(|link| link[1].to_owned()));
    assert!(!links.is_empty() && links.iter().all(|link| ids.contains(link)), "{links:#?}");
}

#[test]
fn they_name_only_metrics_that_exist() {
    for name in NAMES {
        assert_eq!(unknown_metrics(&load(name).to_string()), BTreeSet::new(), "{name}");
    }
}

#[test]
fn every_panel_has_a_description_a_unit_and_the_chosen_data_source() {
    for dashboard in NAMES.map(load) {
        assert_eq!(dashboard["templating"]["list"][0]["name"], "datasource");
        for panel in items(&dashboard["panels"]) {
            let title = &panel["title"];
            assert_ne!(text(&panel["description"]), "", "{title}");
            assert_ne!(text(&panel["fieldConfig"]["defaults"]["unit"]), "", "{title}");
            assert!(items(&panel["targets"]).all(|target| target["datasource"]["uid"] == "${datasource}"), "{title}");
            let extent = ["x", "w"].map(|key| panel["gridPos"][key].as_u64().unwrap());
            assert!(extent[0] + extent[1] <= 24, "{title} overflows its row");
        }
    }
}

#[test]
fn they_keep_their_uids_and_link_to_each_other() {
    for name in NAMES {
        let dashboard = load(name);
        assert_eq!(dashboard["uid"], format!("rollout-exporter-{name}"));
        assert_eq!(dashboard["tags"], serde_json::json!(["rollout-exporter"]));
        assert_eq!(dashboard["links"][0]["tags"], dashboard["tags"]);
    }
    let (fleet, rollout) = (load("fleet").to_string(), load("rollout"));
    let link = Regex::new(r#"/d/rollout-exporter-rollout\?[^"]*"#).unwrap().find(&fleet).unwrap().as_str();
    for variable in items(&rollout["templating"]["list"]).skip(1) {
        assert!(link.contains(&format!("&var-{}=", text(&variable["name"]))), "{link} does not set {variable}");
    }
}

#[test]
fn each_state_and_phase_has_one_colour() {
    let mut colours: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    let dashboards = NAMES.map(load);
    let mut unvisited: Vec<_> = dashboards.iter().collect();
    while let Some(value) = unvisited.pop() {
        let mapped = (&value["text"], &value["color"]);
        let overridden = (&value["matcher"]["options"], &value["properties"][0]["value"]["fixedColor"]);
        for (name, colour) in [mapped, overridden].into_iter().filter(|(_, colour)| colour.is_string()) {
            colours.entry(text(name).to_owned()).or_default().insert(text(colour).to_owned());
        }
        unvisited.extend(items(value).chain(value.as_object().into_iter().flat_map(|object| object.values())));
    }
    for names in [&State::ALL.map(State::as_str)[..], &Phase::ALL.map(Phase::as_str)] {
        assert!(names.iter().all(|name| colours[*name].len() == 1), "{colours:#?}");
        assert_eq!(names.iter().map(|name| &colours[*name]).collect::<BTreeSet<_>>().len(), names.len());
    }
}
