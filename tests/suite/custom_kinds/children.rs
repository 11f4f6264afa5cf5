use serde_json::{Value, json};

use super::fixtures::{child, children_of, define, parent, world_of};
use crate::harness::{damage, edit};

const RELEASE: &str = "
version: 1
kinds:
  - system: acme
    group: example.com
    kind: Release
    observedGeneration: status.seen
    paused: spec.paused
    children:
      group: example.com
      kind: Site
      total: spec.sites
      upToDate: {path: spec.values, equalsParent: spec.values}
      states:
        - {state: paused, when: {path: status.phase, equals: Paused}}
        - {state: failed, reason: Crashed, when: {path: status.phase, equals: Failed}, message: status.message}
        - {state: updated, when: {path: status.phase, equals: Done}}
        - {state: updating, when: {path: status.phase, equals: Busy}}
";

fn release(sites: u32) -> Value {
    parent(json!({"sites": sites, "values": {"password": "hunter2", "list": [1, 2]}}), json!({"seen": 1}))
}

fn site(name: &str, phase: &str) -> Value {
    child("Release", name, json!({"values": release(0)["spec"]["values"]}), json!({"phase": phase}))
}

#[test]
fn each_child_gets_the_first_state_that_fits() {
    let definition = define(RELEASE);
    let (same, outdated) = (json!({}), json!({"spec": {"values": {"list": [2, 1]}}}));
    for (of_parent, phase, of_child, expected) in [
        (&same, "Done", &same, "updated UpToDate true"),
        (&same, "Done", &outdated, "waiting Outdated false"),
        (&same, "Busy", &same, "updating Updating false"),
        (&same, "Failed", &same, "failed Crashed false"),
        (&same, "Paused", &same, "paused Paused true"),
        (&same, "Paused", &outdated, "paused Paused false"),
        (&same, "Novel", &same, "unknown NoRuleHolds false"),
        (&same, "Done", &json!({"status": null}), "unknown FieldMissing false"),
        (&same, "Done", &json!({"spec": null}), "unknown FieldMissing false"),
        (&json!({"spec": {"values": null}}), "Done", &json!({"spec": null}), "unknown FieldMissing false"),
        (&json!({"metadata": {"generation": 2}}), "Done", &same, "waiting AwaitingController false"),
        (&json!({"spec": {"paused": true}}), "Busy", &same, "paused RolloutPaused false"),
    ] {
        let mut world = world_of(definition);
        world.put(definition.resource, &edit(&release(1), of_parent.clone()));
        world.put(children_of(definition), &edit(&site("a", phase), of_child.clone()));
        let target = world.target("Release", "ns/web", "a");
        let found = format!("{} {} {}", target.state.as_str(), target.reason, target.is_up_to_date());
        assert_eq!(found, expected, "{of_parent} {phase} {of_child}");
    }
}

#[test]
fn children_are_joined_missed_and_never_dropped() {
    let definition = define(RELEASE);
    let (mut world, sites) = (world_of(definition), children_of(definition));
    world.put(definition.resource, &release(2));
    world.put(sites, &site("a", "Done"));
    let of_a_predecessor = json!({"ownerReferences": [{"kind": "Release", "name": "web", "uid": "u0"}]});
    for stranger in [of_a_predecessor, json!({"ownerReferences": null}), json!({"namespace": "other"})] {
        world.put(sites, &edit(&site("b", "Done"), json!({"metadata": stranger})));
        assert_eq!(world.standing("Release", "ns/web"), "progressing 1/2: 1 updated, 1 waiting");
    }

    world.put(sites, &edit(&site("b", "Failed"), json!({"status": {"message": "disk\u{1b}full"}})));
    assert_eq!(world.target("Release", "ns/web", "b").message.unwrap().as_str(), "disk full");
    let blocker = [("target", "Site/ns/b"), ("reason", "Crashed")];
    assert!(world.scrape().value("fleet_rollout_blocker_since_timestamp_seconds", &blocker).is_some());

    world.put(sites, &edit(&site("b", "Done"), json!({"metadata": {"labels": 3}})));
    assert_eq!(world.standing("Release", "ns/web"), "unknown 1/2: 1 updated, 1 unknown");
    world.put(definition.resource, &release(u32::MAX));
    assert_eq!(world.standing("Release", "ns/web"), "progressing ?/?");
    world.delete(definition.resource, &release(2));
    assert!(world.find("Release", "ns/web").is_none());
}

#[test]
fn the_order_of_arrival_is_irrelevant_whatever_the_damage() {
    let definition = define(RELEASE);
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..100 {
        let sites = ["Done", "Busy", "Failed", "Paused"].map(|phase| (children_of(definition), site(phase, phase)));
        let mut objects = [&sites[..], &[(definition.resource, release(5))]].concat();
        let damaged = &mut objects[random.usize(..5)].1;
        damage(damaged, &mut random);
        let [first, second] = [(); 2].map(|()| {
            random.shuffle(&mut objects);
            let mut world = world_of(definition);
            objects.iter().for_each(|(resource, object)| world.put(resource, object));
            world.find("Release", "ns/web").unwrap()
        });
        assert_eq!(first, second);
        assert_eq!(first.0.counts.map_or(0, |counts| counts.total()), first.1.len() as u64);
        assert!(!format!("{first:?}").contains("hunter2"));
    }
}

#[test]
fn a_child_that_has_no_conditions_yet_has_not_failed() {
    let failed = "{path: 'status.conditions[type=Ready].status', equals: 'False'}";
    let text = RELEASE.replace("{path: status.phase, equals: Failed}", failed) + "    absentMeansZero: true\n";
    let definition = define(&text);
    let mut world = world_of(definition);
    world.put(definition.resource, &release(1));
    world.put(children_of(definition), &site("a", "Busy"));
    assert_eq!(world.standing("Release", "ns/web"), "progressing 0/1: 1 updating");
}
