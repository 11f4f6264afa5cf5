//! Nothing that users have been promised disappears. `stable.txt` is the list, and it may only grow.

use std::{collections::BTreeSet, fs};

use clap::CommandFactory;
use rollout_exporter::{
    cli::Cli,
    engine::{Health, Selection},
    metrics,
    model::{CommonReason, Phase, State},
    systems,
};
use serde_json::Value;

use crate::harness::{Exporter, assert_current, project_path};

const LIST: &str = "tests/suite/stable.txt";

fn document(relative: &str) -> Value {
    serde_saphyr::from_str(&fs::read_to_string(project_path(relative)).unwrap()).unwrap()
}

fn metric_names(names: &mut BTreeSet<String>) {
    for family in metrics::families() {
        names.insert(format!("metric {}", family.name));
        names.extend(
            family.subject_labels().iter().chain(family.labels).map(|label| format!("label {} {label}", family.name)),
        );
    }
    names.extend(State::ALL.map(|state| format!("state {}", state.as_str())));
    names.extend(Phase::ALL.map(|phase| format!("phase {}", phase.as_str())));
    names.extend(Health::NAMES.map(|status| format!("status {status}")));
    names.extend(CommonReason::TEXTS.iter().map(|reason| reason.name).map(|reason| format!("reason {reason}")));
    for kind in Selection::everything(&systems::built_in()).kinds {
        names.insert(format!("kind {} {}", kind.system, kind.name));
        names.extend(kind.reasons.concat().iter().map(|reason| format!("reason {} {}", kind.name, reason.name)));
    }
}

fn command_names(names: &mut BTreeSet<String>, command: &clap::Command) {
    let name = command.get_name();
    names.insert(format!("command {name}"));
    for argument in command.get_arguments() {
        names.extend(argument.get_long().map(|flag| format!("flag {name} --{flag}")));
        names.extend(argument.get_short().map(|flag| format!("flag {name} -{flag}")));
    }
    command.get_subcommands().for_each(|command| command_names(names, command));
}

/// The properties and enumerated values in a JSON Schema or an OpenAPI description.
fn schema_names(names: &mut BTreeSet<String>, path: &str, schema: &Value) {
    let entries = |key: &str| schema[key].as_object().into_iter().flatten();
    for (name, property) in entries("properties") {
        names.insert(format!("{path}.{name}"));
        schema_names(names, &format!("{path}.{name}"), property);
    }
    for (name, definition) in entries("$defs").chain(entries("definitions")).chain(entries("schemas")) {
        schema_names(names, &format!("{path} {name}"), definition);
    }
    let listed = |key: &str| schema[key].as_array().into_iter().flatten();
    let values = listed("enum").chain(schema.get("const")).filter_map(Value::as_str).filter(|value| !value.is_empty());
    names.extend(values.map(|value| format!("{path}={value}")));
    for part in listed("oneOf").chain(listed("anyOf")).chain(listed("allOf")).chain(schema.get("items")) {
        schema_names(names, path, part);
    }
}

fn present_names() -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    metric_names(&mut names);
    command_names(&mut names, &Cli::command());
    for group in document("alerts/rollouts.yaml")["groups"].as_array().unwrap() {
        for rule in group["rules"].as_array().unwrap() {
            names.extend(rule["alert"].as_str().map(|alert| format!("alert {alert}")));
        }
    }
    let api = document("docs/openapi.json");
    for (route, operations) in api["paths"].as_object().unwrap() {
        names.insert(format!("route {route}"));
        let parameters = operations["get"]["parameters"].as_array().into_iter().flatten();
        names.extend(parameters.map(|parameter| format!("parameter {route} {}", parameter["name"].as_str().unwrap())));
    }
    let exporter = Exporter::start(&["--demo"]).ready();
    let routes = ["/", "/metrics", "/healthz", "/livez", "/readyz", "/api/v1/openapi.json"];
    names.extend(routes.iter().filter(|route| exporter.get(route).status == 200).map(|route| format!("route {route}")));
    schema_names(&mut names, "json", &api["components"]);
    schema_names(&mut names, "config file", &document("docs/custom-kinds.schema.json"));
    schema_names(&mut names, "chart values", &document("deploy/helm/rollout-exporter/values.schema.json"));
    names
}

#[test]
fn every_promised_name_is_still_there_and_every_new_one_is_listed() {
    let (promised, present) = (fs::read_to_string(project_path(LIST)).unwrap(), present_names());
    let gone: Vec<_> = promised.lines().filter(|name| !present.contains(*name)).collect();
    assert!(gone.is_empty(), "users were promised {gone:#?}");
    assert_current(LIST, &present.into_iter().map(|name| name + "\n").collect::<String>());
}
