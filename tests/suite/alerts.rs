//! The shipped rules, the example Alertmanager configuration and the runbooks.

mod alertmanager;
mod chain;
mod identity;
mod routing;
mod scenario;
pub mod stand_in;
mod thresholds;

use std::{collections::BTreeSet, fs};

use regex::Regex;
use rollout_exporter::{engine::Selection, metrics, systems};
use serde_json::Value;

use crate::harness::{program, project_path, run};

const RULES: &str = "alerts/rollouts.yaml";

fn read(relative: &str) -> String {
    fs::read_to_string(project_path(relative)).unwrap_or_else(|error| panic!("{relative}: {error}"))
}

fn rules() -> Vec<Value> {
    let file: Value = serde_saphyr::from_str(&read(RULES)).unwrap();
    file["groups"][0]["rules"].as_array().unwrap().clone()
}

/// The words in a rule file or dashboard that look like metrics, and that neither the exporter nor `recorded` has.
pub fn unknown_metrics(text: &str, recorded: &[&str]) -> BTreeSet<String> {
    // By its prefix, by the colon of a recorded name, or by the selector or range that follows it.
    let pattern = r"\b((?:fleet|rollout_exporter|process)_\w+|[a-z]+:\w+:[a-z_]+\b)|\b([a-z]\w+)(?:\{[^{]|\[[$\d])";
    let known: Vec<_> = metrics::families().map(|family| family.name).chain(recorded.iter().copied()).collect();
    let pattern = Regex::new(pattern).unwrap();
    let names = pattern.captures_iter(text).filter_map(|found| found.get(1).or(found.get(2)));
    names.map(|name| name.as_str()).filter(|name| !known.contains(name)).map(str::to_owned).collect()
}

#[test]
fn promtool_accepts_the_rules() {
    run(program("promtool").args(["check", "rules", "--lint-fatal"]).arg(project_path(RULES)), "");
}

#[test]
fn rules_and_runbooks_name_only_metrics_that_exist() {
    let rules = rules();
    let recorded: Vec<_> = rules.iter().filter_map(|rule| rule["record"].as_str()).collect();
    let runbooks = rules.iter().filter_map(|rule| rule["annotations"]["runbook"].as_str());
    for path in runbooks.chain([RULES, "docs/alerts.md"]) {
        assert_eq!(unknown_metrics(&read(path), &recorded), BTreeSet::new(), "{path}");
    }
}

#[test]
fn a_misspelt_metric_is_noticed() {
    let query =
        "fleet_rollout_phase + fleet_rollout_phases + flet_x{a='b'} + rate(other[5m]) + rollout:a:b + rollout:c:d";
    let expected = ["fleet_rollout_phases", "flet_x", "other", "rollout:c:d"];
    assert_eq!(unknown_metrics(query, &["rollout:a:b"]), expected.map(str::to_owned).into());
}

#[test]
fn every_rule_is_documented_and_every_alert_has_a_runbook() {
    let page = read("docs/alerts.md");
    for rule in rules() {
        let name = rule["alert"].as_str().or(rule["record"].as_str()).unwrap();
        assert!(page.contains(&format!("`{name}`")), "docs/alerts.md does not mention {name}");
        if rule["alert"].is_string() {
            let runbook = read(rule["annotations"]["runbook"].as_str().unwrap());
            for heading in [&format!("# {name}\n"), "## Meaning\n", "## Impact\n", "## Diagnosis\n", "## Fix\n"] {
                assert!(runbook.contains(heading), "the runbook of {name} lacks {heading}");
            }
        }
    }
}

#[test]
fn the_stall_runbook_covers_every_kind() {
    let runbook = read("docs/runbooks/RolloutStalled.md");
    for kind in Selection::everything(&systems::built_in()).kinds {
        assert!(runbook.contains(&format!("`{}`", kind.name)), "{} is missing", kind.name);
    }
}
