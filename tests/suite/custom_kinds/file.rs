//! The file itself: its schema, its mistakes, and the promise that version 1 keeps its meaning.

use std::fs;

use rollout_exporter::systems::custom;
use serde_json::{Value, json};

use super::fixtures::{EXAMPLES, TOOL_EXAMPLES, child, children_of, define, example, load, parent, world_of};
use crate::harness::{assert_current, edit, minutes, project_path};

const VERSION_1: &str = include_str!("version-1.yaml");
const COUNTERS: &str = "counters: {total: a, upToDate: b}";

fn manual_examples() -> Vec<String> {
    let pages = ["custom-kinds", "kube-state-metrics"].map(|page| project_path(&format!("docs/{page}.md")));
    let text = pages.map(|page| fs::read_to_string(page).unwrap()).concat();
    let blocks = text.split("```yaml\n").skip(1).map(|rest| rest.split_once("```").unwrap().0.to_owned());
    blocks.filter(|block| block.starts_with("version: 1")).collect()
}

/// The given lines start at line 6.
fn entry(lines: &[&str]) -> String {
    format!(
        "version: 1\nkinds:\n  - system: acme\n    group: example.com\n    kind: App\n    {}\n",
        lines.join("\n    ")
    )
}

#[test]
fn the_schema_is_current_and_agrees_with_the_loader() {
    let schema = custom::schema().to_value();
    assert_current("docs/custom-kinds.schema.json", &format!("{schema:#}\n"));
    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    compiler.add_resource("urn:kinds", schema).unwrap();
    let index = compiler.compile("urn:kinds", &mut schemas).unwrap();
    let validate = |text: &str| {
        let value: Value =
            serde_saphyr::from_str_with_options(text, serde_saphyr::options! { strict_booleans: true }).unwrap();
        schemas.validate(&value, index).map_err(|error| format!("{error:#}"))
    };
    assert_eq!(fs::read_dir(project_path("examples")).unwrap().count(), EXAMPLES.len() + TOOL_EXAMPLES.len());
    let examples = EXAMPLES.iter().chain(&TOOL_EXAMPLES).map(|name| fs::read_to_string(example(name)).unwrap());
    for text in examples.chain(manual_examples()).chain([VERSION_1.to_owned(), entry(&[COUNTERS])]) {
        assert_eq!((validate(&text), load(&text).err()), (Ok(()), None), "{text}");
    }
    for text in [
        entry(&[COUNTERS]).replace("version: 1", "version: 2"),
        entry(&[COUNTERS]).replace("acme", "Acme"),
        entry(&[COUNTERS, "pasued: spec.paused"]),
        entry(&[COUNTERS, "paused: {path: a, is: b}"]),
        entry(&["counters: {total: a}"]),
        entry(&["paused: a"]),
    ] {
        assert!(validate(&text).is_err() && load(&text).is_err(), "{text}");
    }
}

#[test]
fn each_mistake_has_its_line() {
    let children = |rest: &str| entry(&["children:", "  group: ''", "  kind: Pod", rest]);
    let with = |line: &str| entry(&[COUNTERS, line]);
    let linked = |link: &str| children(&format!("  states: [{{state: updated}}]\n      {link}"));
    let form = |start: &str| entry(&[&format!("{start}states: [{{state: updated, message: status.text}}]}}")]);
    for (text, expected) in [
        (String::new(), "1: expected a map with version: 1"),
        ("version: 2\nother: 1".to_owned(), "1: version: this release reads 1, not 2"),
        ("version: 1\nkinds: [\n".to_owned(), "2: "),
        ("version: 1\nkinds: {}".to_owned(), "2: kinds: invalid type: map"),
        (with("kind: Other"), "7: duplicate"),
        (with("pasued: spec.paused"), "7: unknown key `pasued`"),
        (with("progressDeadline: soon"), "7: progressDeadline: expected a duration"),
        (with("scope: Global"), "7: scope: unknown variant `Global`"),
        (with("plural: ../secrets"), "7: plural: expected lower-case"),
        (with("revision: []"), "7: revision: the list of paths is empty"),
        (with("observedGeneration: status..x"), "7: observedGeneration: \"status..x\" is not a path"),
        (with("paused: metadata.labels.a/b"), "7: paused: \"metadata.labels.a/b\" is not a path"),
        (with("paused: a[type=é]"), "7: paused: \"a[type=é]\" is not a path"),
        (with("paused: a[?(@.type=='Ready')]"), "7: paused: \"a[?(@.type=='Ready')]\" is not a path: brackets hold"),
        (with("paused: true"), "7: paused: invalid type: boolean `true`, expected the path of a flag"),
        (with("paused: {path: a}"), "7: paused: a test has a path and exactly one comparison"),
        (with("paused: {path: a, equals: 1, exists: true}"), "7: paused: a test has a path and exactly one"),
        (with("paused: {path: a, equals: 1.10}"), "7: equals: quote it"),
        (with("paused: {allOf: []}"), "7: paused: the list of tests is empty"),
        (with("paused: {path: a, equalsParent: b}"), "7: paused: only a target has a parent"),
        (with("errors: [{reason: Bad, when: a, message: spec.token}]"), "7: message: a message is shown"),
        (
            entry(&[COUNTERS]) + &with("name: APP").replace("version: 1\nkinds:\n", ""),
            "11: name: APP is taken by App of the system acme",
        ),
        (entry(&[COUNTERS]).replace("example.com", "apps/v1"), "4: group: expected an API group with no version"),
        (entry(&["paused: a"]), "3: a kind needs counters, children, items or itself"),
        (entry(&["counters: {total: a}"]), "6: counters: missing field `upToDate`"),
        (entry(&["counters: {total: a, upToDate: b, ready: c, upToDateReady: d}"]), "6: ready: leave it out"),
        (children("  states: [{state: failed}]"), "9: states: no rule gives the state updated"),
        (children("  states: [{state: done}]"), "9: state: unknown variant `done`"),
        (children("  states: [{state: updated}, {state: failed}]"), "9: a rule without when always holds"),
        (children("  states: [{state: updated}]\n      scope: Cluster"), "6: children: a child with no namespace"),
        (children("  states: [{state: updated}]\n      replaced: true"), "6: children: replaced needs upToDate"),
        (linked("parentLabel: a\n      selector: b"), "6: children: give only one of"),
        (linked("parentPattern: '{name}-a'"), "6: children: parentPattern needs parentLabel or parentField"),
        (linked("parentPattern: '{nmae}'"), "10: parentPattern: expected {name} among"),
        (linked("parentPattern: '{name}.{space}'"), "10: parentPattern: expected {name} among"),
        (linked("upToDate: $owner.spec.on"), "10: upToDate: $owner needs the key owner"),
        (linked("name: \"a['b' + $name]\""), "10: name: a key with $name can only be compared"),
        (linked("upToDate: \"a['b' + $name].c\""), "10: upToDate: \"a['b' + $name].c\" is not a path"),
        (with("version: $parent.spec.version"), "7: version: only a target has a parent"),
        (with("itself: {states: [{state: updated}]}"), "3: a kind has only one of"),
        (form("items: {path: status.sites, "), "6: items: an item needs a name or a cluster"),
        (form("items: {path: spec.sites, name: a, "), "6: message: a message is shown"),
        (form("items: {path: status.sites, nmae: a, name: a, "), "6: unknown key `nmae`"),
        (form("itself: {total: a, "), "6: itself: a single target has no filter or total"),
    ] {
        let mistakes = load(&text).err().unwrap_or_default();
        assert!(mistakes.len() == 1 && mistakes[0].starts_with(expected), "{text}\n{mistakes:#?}\nexpected {expected}");
    }
}

#[test]
fn all_mistakes_are_found_at_once_and_none_is_made_up() {
    let text = entry(&["counters:", "  total: a b", "  upToDate: b", "  redy: c"])
        + &format!("  - {{system: acme, group: a, kind: Job, {COUNTERS}, paused: 3}}\n").repeat(2);
    let mistakes = load(&text).err().unwrap();
    let starts: Vec<_> = mistakes.iter().map(|text| text.split(' ').take(2).collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(starts, ["7: total:", "9: unknown", "10: paused:", "11: kind:", "11: paused:"], "{mistakes:#?}");
}

#[test]
fn a_damaged_file_loads_or_names_a_line() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..150 {
        let mut characters: Vec<_> = VERSION_1.chars().collect();
        let place = random.usize(..characters.len());
        characters[place] = random.choice("[]{}'\":.,-*&é \n1".chars().collect::<Vec<_>>()).unwrap();
        if let Err(mistakes) = load(&String::from_iter(characters)) {
            assert!(!mistakes.is_empty() && mistakes.iter().all(|text| !text.starts_with("0:")), "{mistakes:?}");
        }
    }
}

#[test]
fn plurals_are_guessed_as_kubectl_guesses_them() {
    for (kind, plural) in
        [("App", "apps"), ("Ingress", "ingresses"), ("Policy", "policies"), ("Endpoints", "endpoints")]
    {
        assert_eq!(define(&entry(&[COUNTERS]).replace("App", kind)).resource.plural, plural);
    }
}

#[test]
fn the_manuals_kinds_work_and_take_under_twenty_lines() {
    let examples: [String; 5] = manual_examples().try_into().unwrap();
    assert!(examples.iter().all(|text| text.lines().count() < 20));
    let [gateway, release, config, database, moved] = examples.map(|text| define(&text));

    let sites = json!([{"name": "a", "phase": "Ready", "version": 2}, {"name": "b", "phase": "Ready", "version": 1}]);
    for (definition, status, expected) in [
        (config, json!({"clusters": sites}), "progressing 1/2: 1 updated, 1 waiting"),
        (moved, json!({"observedGeneration": 1, "sites": sites}), "progressing 1/2: 1 updated, 1 waiting"),
        (database, json!({}), "progressing 0/1: 1 updating"),
    ] {
        let mut world = world_of(definition);
        world.put(definition.resource, &parent(json!({"version": 2}), status));
        assert_eq!(world.standing(definition.kind.name, "ns/web"), expected);
    }

    let mut world = world_of(gateway);
    let status = json!({"observedGeneration": 1, "updatedReplicas": 2, "readyReplicas": 2});
    world.put(gateway.resource, &parent(json!({"replicas": 3}), status));
    assert_eq!(world.standing("Gateway", "ns/web"), "progressing 1/3: 1 updated, 1 updating, 1 waiting");

    let mut world = world_of(release);
    world.put(release.resource, &parent(json!({"version": "2"}), json!({})));
    for (name, given, running) in [("a", "2", "2"), ("b", "2", "1"), ("c", "1", "1")] {
        world
            .put(children_of(release), &child("Release", name, json!({"version": given}), json!({"version": running})));
    }
    assert_eq!(world.standing("Release", "ns/web"), "progressing 1/3: 1 updated, 1 updating, 1 waiting");
}

#[test]
fn version_1_means_what_it_meant() {
    let [pool, policy, release] = load(VERSION_1).unwrap().try_into().ok().unwrap();
    let resources = [pool.resource, policy.resource, release.resource, children_of(release)];
    assert_eq!(
        resources.map(|resource| format!("{resource} {:?} {}", resource.versions, resource.namespaced)),
        [
            "pools.example.com [\"v1beta1\"] false",
            "policies.example.com [] true",
            "releases.example.com [] true",
            "edgesites.edge.example.com [\"v2\"] false"
        ]
    );

    let status = json!({
        "observedGeneration": "1", "size": 6, "current": 3, "ready": 4, "broken": ["n1"], "active": "a", "latest": "b",
        "history": [{"state": "Rolling"}, {"state": "Done"}],
        "conditions": [{"status": "True", "type": "Other"}, {"message": "no image", "status": "False", "type": "Valid"}],
    });
    let rolling = edit(&parent(json!({"size": 5, "image": "b"}), status), json!({"metadata": {"namespace": null}}));
    let mut world = world_of(pool);
    world.put(pool.resource, &rolling);
    world.advance(minutes(600));
    assert_eq!(world.standing("AcmePool", "web"), "progressing 1/5: 1 updated, 1 updating, 2 waiting, 1 failed");
    let error = world.report("AcmePool", "web").error.clone().unwrap();
    assert_eq!((error.reason, error.message.unwrap().as_str()), ("Invalid", "no image"));
    let hold = json!({"metadata": {"annotations": {"example.com/hold": ""}}, "status": {"active": "b"}});
    world.put(pool.resource, &edit(&rolling, hold));
    assert_eq!(world.standing("AcmePool", "web"), "held 3/5: 3 updated, 1 failed, 1 paused");

    let mut world = world_of(policy);
    world.put(policy.resource, &parent(json!({}), json!({"total": 5, "current": 3, "serving": 2})));
    assert_eq!(world.standing("Policy", "ns/web"), "progressing 2/5: 2 updated, 1 updating, 2 waiting");
    assert_eq!(world.report("Policy", "ns/web").deadline, Some(minutes(45)));

    let mut world = world_of(release);
    world.put(release.resource, &parent(json!({"sites": 8, "values": {"a": [1]}}), json!({})));
    for (name, value, status) in [
        ("unknown", 1, json!(null)),
        ("paused", 1, json!({"phase": "Paused"})),
        ("notReady", 0, json!({"phase": 7})),
        ("failed", 1, json!({"phase": "Failed"})),
        ("waiting", 0, json!({"phase": "Done"})),
        ("updating", 1, json!({"phase": "Busy", "seen": 1})),
        ("updated", 1, json!({"phase": "Done"})),
    ] {
        let labels = json!({"example.com/release": "web", "example.com/release-namespace": "ns"});
        let metadata = json!({"name": name, "labels": labels, "generation": 2});
        world.put(
            children_of(release),
            &json!({"metadata": metadata, "spec": {"values": {"a": [value]}}, "status": status}),
        );
        assert_eq!(world.target("Release", "ns/web", name).state.as_str(), name);
    }
    assert_eq!(
        world.standing("Release", "ns/web"),
        "progressing 2/8: 1 updated, 1 updating, 2 waiting, 1 failed, 1 paused, 1 notReady, 1 unknown"
    );
}
