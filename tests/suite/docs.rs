//! The reference pages say what the code does.

use std::{fmt::Write, fs};

use rollout_exporter::{engine::Selection, metrics, systems};

use crate::harness::{assert_current, project_path};

const METRICS_INTRODUCTION: &str = "\
# Metrics

<!-- Generated from the table in src/metrics. Rewrite it with: UPDATE_GENERATED=1 tests/run docs -->

`/metrics` serves the classic text format, gzipped on request. What is not known is left out, never reported
as 0. A rollout's series appear once all its inputs have been listed or refused, and go when it goes.
[States and phases](states.md) explains the label values.
";

#[test]
fn the_metrics_reference_is_current() {
    let sections = [
        (
            "fleet_rollout_",
            "Rollouts",
            "Each series has the labels `system`, `kind`, `rollout_namespace` and `rollout`.",
        ),
        (
            "rollout_exporter_",
            "The exporter",
            "Each `resource_` series has the labels `system`, `group` and `resource`.",
        ),
        ("process_", "The process", "On Linux only."),
    ];
    let mut page = METRICS_INTRODUCTION.to_owned();
    for (prefix, title, note) in sections {
        write!(page, "\n## {title}\n\n{note}\n\n| Metric | Type | Further labels | Meaning |\n|---|---|---|---|\n")
            .unwrap();
        for family in metrics::families().filter(|family| family.name.starts_with(prefix)) {
            let labels: Vec<_> = family.labels.iter().map(|label| format!("`{label}`")).collect();
            let metric_type = family.metric_type.as_str();
            writeln!(page, "| `{}` | {metric_type} | {} | {} |", family.name, labels.join(", "), family.help).unwrap();
        }
    }
    assert!(metrics::families().all(|family| page.contains(family.name)));
    assert_current("docs/metrics.md", &page);
}

#[test]
fn each_system_page_names_its_kinds_reasons_and_resources() {
    for kind in Selection::everything(&systems::built_in()).kinds {
        let path = format!("docs/systems/{}.md", kind.system);
        let page = fs::read_to_string(project_path(&path)).unwrap_or_else(|error| panic!("{path}: {error}"));
        let resources = kind.resources().map(ToString::to_string);
        for word in kind
            .reasons
            .concat()
            .iter()
            .map(|reason| reason.name)
            .chain([kind.name])
            .map(str::to_owned)
            .chain(resources)
        {
            assert!(page.contains(&format!("`{word}`")), "{path} does not mention `{word}`");
        }
    }
}
