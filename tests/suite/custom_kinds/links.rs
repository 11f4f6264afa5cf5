//! How children find their parents.

use serde_json::{Value, json};

use super::fixtures::{children_of, define, parent, world_of};
use crate::harness::edit;

/// The standing of `ns/web`, whose children come after it, and which a fresh exporter must agree with.
#[track_caller]
fn standing(link: &str, spec: Value, children: &[Value]) -> String {
    let definition = define(&format!(
        "version: 1\nkinds: [{{system: acme, group: a, kind: App, children: {{group: a, kind: Site, {link}, \
         states: [{{state: updated, when: status.done}}, {{state: updating}}]}}}}]"
    ));
    let mut world = world_of(definition);
    world.put(definition.resource, &parent(spec, json!({})));
    world.advance(std::time::Duration::ZERO);
    children.iter().for_each(|child| world.put(children_of(definition), child));
    let watched = world.standing("App", "ns/web").to_string();
    world.restart();
    assert_eq!(world.standing("App", "ns/web").to_string(), watched);
    watched
}

fn site(namespace: &str, name: &str, app: &str) -> Value {
    let metadata = json!({"name": name, "namespace": namespace, "uid": name, "labels": {"app": app}});
    json!({"metadata": metadata, "spec": {"app": app, "cluster": "east"}, "status": {"done": true}})
}

#[test]
fn a_field_or_a_pattern_links_within_the_namespace_unless_it_names_one() {
    let sites = [
        site("ns", "a", "web"),
        site("other", "b", "web"),
        site("ns", "c", "web-site"),
        site("ns", "d", "web-site"),
        site("east", "e", "ns/web"),
        site("west", "f", "ns/web"),
        site("ns", "g", "ns/web"),
        site("ns", "h", "other/web"),
    ];
    for (link, count) in [
        ("parentField: spec.app", 1),
        ("parentLabel: app, parentPattern: '{name}-site'", 2),
        ("parentField: spec.app, parentPattern: '{namespace}/{name}'", 3),
    ] {
        assert_eq!(standing(link, json!({}), &sites), format!("complete {count}/{count}: {count} updated"));
    }
}

#[test]
fn a_selector_picks_as_kubernetes_does() {
    let sites = [site("ns", "a", "web"), site("ns", "b", "db"), site("ns", "c", "cart"), site("other", "d", "web")];
    let expression =
        |operator| json!({"matchExpressions": [{"key": "app", "operator": operator, "values": ["web", "db"]}]});
    for (selector, expected) in [
        (json!({"matchLabels": {"app": "web"}}), "complete 1/1"),
        (json!({"app": "web"}), "complete 1/1"),
        (expression("In"), "complete 2/2"),
        (expression("NotIn"), "complete 1/1"),
        (json!({}), "complete 3/3"),
        (expression("Near"), "unknown"),
        (json!({"nodeSelectorTerms": []}), "unknown"),
        (json!(null), "unknown"),
    ] {
        let standing = standing("selector: spec.selector", json!({"selector": selector}), &sites);
        assert!(standing.starts_with(expected), "{selector}: {standing}");
    }
}

#[test]
fn an_undecodable_child_that_may_be_ours_is_unknown() {
    let broken = |namespace| edit(&site(namespace, "b", "web"), json!({"metadata": {"generation": "two"}}));
    for link in ["parentField: spec.app", "selector: spec.selector"] {
        let with = |other| standing(link, json!({"selector": {"app": "web"}}), &[site("ns", "a", "web"), other]);
        assert_eq!(with(broken("ns")), "unknown 1/2: 1 updated, 1 unknown");
        assert_eq!(with(broken("other")), "complete 1/1: 1 updated");
    }
}

#[test]
fn a_filter_leaves_children_out_and_the_worst_of_those_with_one_name_counts() {
    let leaving = edit(&site("ns", "b", "web"), json!({"spec": {"state": "Unscheduled"}, "status": {"done": false}}));
    let sites = [site("ns", "a", "web"), leaving];
    let link = "parentLabel: app, cluster: spec.cluster";
    assert_eq!(standing(link, json!({}), &sites), "progressing 0/1: 1 updating");
    let filtered = format!("{link}, filter: {{path: spec.state, notEquals: Unscheduled}}");
    assert_eq!(standing(&filtered, json!({}), &sites), "complete 1/1: 1 updated");
}
