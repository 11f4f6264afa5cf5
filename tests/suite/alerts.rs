//! The shipped rules, the example Alertmanager configuration and the runbooks.

mod alertmanager;
mod chain;
mod history;
mod hubs;
mod identity;
mod routing;
mod rulers;
mod runbooks;
mod scenario;
mod thresholds;

use std::{collections::BTreeSet, fs};

use regex::Regex;
use rollout_exporter::{engine::Selection, metrics, systems};
use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};

use crate::harness::{program, project_path, run};

const RULES: &str = "alerts/rollouts.yaml";

fn read(relative: &str) -> String {
    fs::read_to_string(project_path(relative)).unwrap_or_else(|error| panic!("{relative}: {error}"))
}

fn rules() -> Vec<Value> {
    let file: Value = serde_saphyr::from_str(&read(RULES)).unwrap();
    file["groups"][0]["rules"].as_array().unwrap().clone()
}

/// A folder with `alerts/` and `dashboards/`, as the manual's command writes them.
pub fn generate(flags: &[&str]) -> TempDir {
    let folder = TempDir::new().unwrap();
    run(program("bash").arg(project_path("mixin/generate")).args(flags).arg(folder.path()), "");
    folder
}

/// The rules, with seconds for minutes where a test would otherwise wait.
fn hurried(rules: &str) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    let durations = Regex::new(r"(for: (?:[12]|10)|offset [15])m\b").unwrap();
    fs::write(&file, &*durations.replace_all(rules, "${1}s")).unwrap();
    file
}

/// The words in a rule file or dashboard that look like metrics, and that the exporter does not have.
pub fn unknown_metrics(text: &str) -> BTreeSet<String> {
    // By its prefix, by the colon of a recorded name, or by the selector or range that follows it.
    let pattern =
        r"\b((?:fleet|rollout_exporter|process)_\w*[a-z]\b|[a-z]+:\w+:[a-z_]+\b)|\b([a-z]\w+)(?:\{[^{]|\[[$\d])";
    let known: Vec<_> = metrics::families().map(|family| family.name).collect();
    let pattern = Regex::new(pattern).unwrap();
    let names = pattern.captures_iter(text).filter_map(|found| found.get(1).or(found.get(2)));
    names
        .map(|name| name.as_str())
        .filter(|name| {
            !known.contains(&name.trim_end_matches("_bucket").trim_end_matches("_sum").trim_end_matches("_count"))
        })
        .map(str::to_owned)
        .collect()
}

#[test]
fn promtool_accepts_the_rules() {
    run(program("promtool").args(["check", "rules", "--lint-fatal"]).arg(project_path(RULES)), "");
}

#[test]
fn rules_and_runbooks_name_only_metrics_that_exist() {
    let runbooks = rules().into_iter().map(|rule| format!("docs/runbooks/{}.md", rule["alert"].as_str().unwrap()));
    for path in runbooks.chain([RULES, "docs/alerts.md", "docs/queries.md"].map(str::to_owned)) {
        assert_eq!(unknown_metrics(&read(&path)), BTreeSet::new(), "{path}");
    }
}

#[test]
fn a_misspelt_metric_is_noticed() {
    let query = "fleet_rollout_phase + fleet_rollout_phases + flet_x{a='b'} + rate(other[5m]) + rollout:c:d";
    let expected = ["fleet_rollout_phases", "flet_x", "other", "rollout:c:d"];
    assert_eq!(unknown_metrics(query), expected.map(str::to_owned).into());
}

#[test]
fn every_rule_is_documented_and_every_alert_has_a_runbook() {
    let page = read("docs/alerts.md");
    for rule in rules() {
        let name = rule["alert"].as_str().expect("a ruler may store a recorded result too late for an alert");
        assert!(page.contains(&format!("`{name}`")), "docs/alerts.md does not mention {name}");
        let runbook = read(&format!("docs/runbooks/{name}.md"));
        for heading in [&format!("# {name}\n"), "## Meaning\n", "## Impact\n", "## Diagnosis\n", "## Fix\n"] {
            assert!(runbook.contains(heading), "the runbook of {name} lacks {heading}");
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
