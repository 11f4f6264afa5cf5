//! Items of a list, and the values that are shown.

use rollout_exporter::systems::custom::Definition;
use serde_json::{Value, json};

use super::fixtures::{define, parent, world_of};
use crate::harness::{World, edit, minutes};

fn definition() -> &'static Definition {
    define(
        "version: 1
kinds:
  - system: acme
    group: example.com
    kind: App
    version: spec.version
    maxConcurrent: spec.limit
    filter: {path: spec.kind, notEquals: Draft}
    items:
      path: status.sites
      name: name
      cluster: cluster
      states:
        - {state: updated, when: done, since: at}
        - {state: failed, since: at}
",
    )
}

fn world_with(spec: Value, sites: Value) -> (World, &'static Definition) {
    let definition = definition();
    let mut world = world_of(definition);
    world.put(definition.resource, &parent(spec, json!({"sites": sites})));
    (world, definition)
}

#[test]
fn a_list_that_is_missing_or_misshapen_is_never_complete() {
    for (sites, expected) in [
        (json!([{"name": "a", "done": true}]), "complete 1/1"),
        (json!([]), "empty"),
        (json!(null), "unknown"),
        (json!({"a": {"done": true}}), "unknown"),
        (json!([{"name": "a", "done": true}, {"done": true}, "b", null]), "unknown 1/4"),
    ] {
        let standing = world_with(json!({}), sites).0.standing("App", "ns/web").to_string();
        assert!(standing.starts_with(expected), "{standing}");
    }
}

#[test]
fn a_target_has_its_name_its_cluster_and_its_time() {
    let at = World::start_time().minus(minutes(10));
    let (mut world, _) = world_with(json!({}), json!([{"name": "db", "cluster": "east", "done": false, "at": at}]));
    let target = world.target("App", "ns/web", "db");
    assert_eq!((target.cluster.unwrap().name(), target.since), ("east", Some(at)));
    assert!(world.metrics_text().contains("\"east\""));
}

#[test]
fn only_what_looks_like_a_name_or_a_version_is_shown() {
    for (version, shown) in [
        (json!("v1.2+k3s1"), Some("v1.2+k3s1")),
        (json!(7), Some("7")),
        (json!("https://me:s3cret@example.com"), None),
        (json!("password: s3cret"), None),
        (json!({"token": "s3cret"}), None),
    ] {
        let (mut world, _) = world_with(json!({"version": version}), json!([{"name": version, "done": false}]));
        assert_eq!(world.report("App", "ns/web").versions.as_ref().map(|it| it.desired()), shown);
        assert!(!world.metrics_text().contains("s3cret"));
    }
}

#[test]
fn a_new_limit_is_no_new_spec_and_a_filtered_object_goes() {
    let sites = json!([{"name": "a", "done": false}]);
    let (mut world, definition) = world_with(json!({"limit": 1}), sites.clone());
    world.advance(minutes(31));
    let raised = parent(json!({"limit": 2}), json!({"sites": sites}));
    world.put(definition.resource, &raised);
    let report = world.report("App", "ns/web");
    assert_eq!((report.phase.as_str(), report.max_concurrent), ("stalled", Some(2)));
    world.put(definition.resource, &edit(&raised, json!({"spec": {"kind": "Draft"}})));
    assert!(world.find("App", "ns/web").is_none());
}

#[test]
fn a_restart_does_not_stall_a_rollout_whose_other_targets_are_finishing() {
    let ago = |count| World::start_time().minus(minutes(count));
    for (finished, phase) in [(Some(ago(5)), "progressing"), (None, "progressing"), (Some(ago(40)), "stalled")] {
        let sites = json!([{"name": "a", "done": false, "at": ago(60)}, {"name": "b", "done": true, "at": finished}]);
        assert_eq!(world_with(json!({}), sites).0.report("App", "ns/web").phase.as_str(), phase);
    }
}
