use std::{fmt::Write, fs};

use rollout_exporter::model::{Reported, Resource};

use super::*;
use crate::harness::assert_current;

const REWRITE: &str = "Rewrite it with: UPDATE_GENERATED=1 tests/run deploy::generated";

/// One test, since the manifests are made from the chart's list.
#[test]
fn the_charts_list_of_kinds_and_the_plain_manifests_are_current() {
    let mut kinds = format!("# Generated from what the exporter watches. {REWRITE}\nkinds:\n");
    for kind in built_in_kinds() {
        let (name, system, fits) = (kind.name, kind.system, kind.fits_in_a_namespace());
        let rare = if kind.reported == Reported::OnRequest { "    onRequest: true\n" } else { "" };
        writeln!(kinds, "  - name: {name}\n    system: {system}\n    fitsInANamespace: {fits}\n{rare}    resources:")
            .unwrap();
        for input in kind.inputs.iter().filter(|input| !input.is_sensitive) {
            let Resource { group, plural, namespaced, .. } = input.resource;
            let only = input.query.namespace.map(|namespace| format!(", namespace: {namespace}")).unwrap_or_default();
            writeln!(kinds, "      - {{group: {group:?}, plural: {plural}, namespaced: {namespaced}{only}}}").unwrap();
        }
    }
    assert_current(&format!("{CHART}/files/kinds.yaml"), &kinds);

    let rendered = Manifests::render(NAME, &json!({})).text;
    let is_helms_own = |line: &&str| {
        line.trim().is_empty()
            || ["# Source:", "helm.sh/chart:", "managed-by: Helm"].iter().any(|mark| line.contains(mark))
    };
    let lines: Vec<_> = rendered.lines().filter(|line| !is_helms_own(line)).collect();
    let manifests = format!("# Generated from the Helm chart's defaults. {REWRITE}\n{}\n", lines.join("\n"));
    assert_current("deploy/manifests/rollout-exporter.yaml", &manifests);
}

#[test]
fn the_chart_has_the_crates_version_and_every_system() {
    let read = |name: &str| -> Value {
        serde_saphyr::from_str(&fs::read_to_string(project_path(CHART).join(name)).unwrap()).unwrap()
    };
    let chart = read("Chart.yaml");
    assert_eq!([&chart["version"], &chart["appVersion"]], [env!("CARGO_PKG_VERSION"); 2]);

    let mut systems: Vec<_> = built_in_kinds().iter().map(|kind| kind.system).collect();
    systems.sort_unstable();
    systems.dedup();
    for listed in [&read("values.yaml")["systems"], &read("values.schema.json")["properties"]["systems"]["properties"]]
    {
        assert_eq!(listed.as_object().unwrap().keys().collect::<Vec<_>>(), systems);
    }
}
