use rollout_exporter::model::State;
use serde_json::{Value, json};

use super::fixtures::{define, define_example, parent, world_of};
use crate::harness::{damaged, edit, minutes};

const STRICT: &str = "
version: 1
kinds:
  - system: acme
    group: example.com
    kind: App
    observedGeneration: status.seen
    paused: spec.hold.on
    counters: {total: spec.scale.size, upToDate: status.current, ready: status.ready, failed: status.failed}
";

fn app() -> Value {
    let spec = json!({"scale": {"size": 3}, "image": "a"});
    parent(spec, json!({"seen": 1, "current": 3, "ready": 3, "failed": 0}))
}

fn assert_standings(example: &str, settled: &Value, rows: &[(Value, &str)]) {
    let definition = define_example(example);
    for (patch, expected) in rows {
        let mut world = world_of(definition);
        world.put(definition.resource, &edit(settled, patch.clone()));
        assert_eq!(world.standing(definition.kind.name, "ns/web"), *expected, "{patch}");
    }
}

/// Kubernetes leaves out a zero.
fn replicas(existing: u32, updated: u32, available: u32, rest: Value) -> Value {
    let shown = |count: u32| (count > 0).then_some(count);
    let mut status = rest;
    status["replicas"] = json!(shown(existing));
    status["updatedReplicas"] = json!(shown(updated));
    status["availableReplicas"] = json!(shown(available));
    json!({"status": status})
}

#[test]
fn the_deployment_example() {
    let progressing = |reason| json!({"conditions": [{"type": "Progressing", "status": "True", "reason": reason}]});
    let rolling =
        |existing, updated, available| replicas(existing, updated, available, progressing("ReplicaSetUpdated"));
    let finished = |available| replicas(4, 4, available, progressing("NewReplicaSetAvailable"));
    let settled = edit(&parent(json!({"replicas": 4, "template": {}}), json!({"observedGeneration": 1})), finished(4));
    assert_standings(
        "deployment",
        &settled,
        &[
            (json!({}), "complete 4/4: 4 updated"),
            (finished(3), "complete 4/4: 3 updated, 1 notReady"),
            (rolling(5, 1, 4), "progressing 0/4: 1 updating, 3 waiting"),
            (rolling(5, 3, 3), "progressing 1/4: 1 updated, 2 updating, 1 waiting"),
            (rolling(8, 4, 4), "progressing 0/4: 4 updating"),
            (rolling(5, 4, 5), "progressing 3/4: 3 updated, 1 updating"),
            (rolling(4, 4, 0), "progressing 0/4: 4 updating"),
            (rolling(0, 0, 0), "progressing 0/4: 4 waiting"),
            (edit(&rolling(5, 3, 3), json!({"spec": {"paused": true}})), "held 1/4: 1 updated, 3 paused"),
            (json!({"metadata": {"generation": 2}}), "progressing 0/4: 4 waiting"),
            (json!({"status": null}), "progressing 0/4: 4 waiting"),
            (json!({"spec": {"replicas": 2}}), "complete 2/2: 2 updated"),
            (json!({"spec": {"replicas": 0}}), "empty 0/0"),
        ],
    );
}

#[test]
fn the_daemonset_example() {
    let status = |updated, available| json!({"updatedNumberScheduled": updated, "numberAvailable": available});
    let scheduled = json!({"observedGeneration": 1, "desiredNumberScheduled": 3, "currentNumberScheduled": 3});
    let settled = parent(json!({"template": {}}), edit(&scheduled, status(3, 3)));
    assert_standings(
        "daemonset",
        &settled,
        &[
            (json!({}), "complete 3/3: 3 updated"),
            (json!({"status": status(2, 2)}), "progressing 1/3: 1 updated, 1 updating, 1 waiting"),
            (json!({"status": status(3, 2)}), "complete 3/3: 2 updated, 1 notReady"),
            (json!({"status": {"desiredNumberScheduled": 4}}), "progressing 3/4: 3 updated, 1 waiting"),
            (
                json!({"spec": {"updateStrategy": {"type": "OnDelete"}}, "status": status(1, 3)}),
                "held 1/3: 1 updated, 2 paused",
            ),
        ],
    );
}

#[test]
fn the_argo_rollouts_example() {
    let phase = |phase, stable| json!({"phase": phase, "stableRS": stable, "currentPodHash": "new"});
    let settled = parent(json!({"replicas": 4, "template": {}}), json!({"observedGeneration": "1"}));
    let aborted = edit(&phase("Degraded", "old"), json!({"abort": true}));
    assert_standings(
        "argo-rollouts",
        &settled,
        &[
            (replicas(4, 4, 4, phase("Healthy", "new")), "complete 4/4: 4 updated"),
            (replicas(4, 1, 4, phase("Paused", "old")), "held 1/4: 1 updated, 3 paused"),
            (replicas(4, 2, 3, phase("Progressing", "old")), "progressing 1/4: 1 updated, 1 updating, 2 waiting"),
            // Blue and green, before the promotion and during the delay after it.
            (replicas(8, 4, 4, phase("Progressing", "old")), "progressing 0/4: 4 updating"),
            (replicas(8, 4, 4, phase("Healthy", "new")), "complete 4/4: 4 updated"),
            (replicas(4, 0, 4, aborted.clone()), "progressing 0/4: 4 waiting"),
        ],
    );
    let definition = define_example("argo-rollouts");
    let mut world = world_of(definition);
    world.put(definition.resource, &edit(&settled, replicas(4, 0, 4, aborted)));
    assert_eq!(world.scrape().active("fleet_rollout_error", &[], "reason"), Some("Aborted"));
}

#[test]
fn a_missing_or_malformed_field_is_unknown_and_never_zero() {
    let definition = define(STRICT);
    for (patch, expected) in [
        (json!({}), "complete 3/3: 3 updated"),
        (json!({"status": {"failed": null}}), "unknown ?/?"),
        (json!({"status": {"seen": null}}), "unknown ?/?"),
        (json!({"spec": {"scale": 3}}), "unknown ?/?"),
        (json!({"status": {"ready": "3/3"}}), "unknown ?/?"),
        (json!({"status": {"ready": -1}}), "unknown ?/?"),
        (json!({"status": {"ready": 1_u64 << 32}}), "unknown ?/?"),
        (json!({"status": {"failed": 9}}), "progressing 0/3: 3 failed"),
    ] {
        let mut world = world_of(definition);
        world.put(definition.resource, &edit(&app(), patch.clone()));
        assert_eq!(world.standing("App", "ns/web"), expected, "{patch}");
    }
}

#[test]
fn by_default_the_spec_is_the_revision_without_its_size_and_pause() {
    let definition = define(STRICT);
    for (spec, is_new) in [
        (json!({"scale": {"size": 2}}), false),
        (json!({"replicas": 9}), false),
        (json!({"hold": {"on": false}}), false),
        (json!({"image": "b"}), true),
        (json!({"scale": {"zone": "b"}}), true),
    ] {
        let mut world = world_of(definition);
        world.put(definition.resource, &app());
        world.put(definition.resource, &edit(&app(), json!({"metadata": {"generation": 2}, "spec": spec})));
        assert_eq!(world.report("App", "ns/web").up_to_date() == Some(0), is_new, "{spec}");
    }
}

#[test]
fn a_mistyped_revision_cannot_hide_an_unobserved_edit() {
    let definition = define(&format!("{STRICT}    revision: [spec.imgae]"));
    let mut world = world_of(definition);
    world.put(definition.resource, &app());
    world.put(definition.resource, &edit(&app(), json!({"metadata": {"generation": 2}, "spec": {"image": "b"}})));
    assert_eq!(world.standing("App", "ns/web"), "progressing 0/3: 3 waiting");
}

#[test]
fn the_last_targets_get_time_to_start_and_a_heartbeat_costs_no_judging() {
    let definition = define(STRICT);
    let mut world = world_of(definition);
    world.put(definition.resource, &app());
    let starting = edit(&app(), json!({"spec": {"image": "b"}, "status": {"ready": 2}}));
    world.put(definition.resource, &starting);
    assert_eq!(world.standing("App", "ns/web"), "progressing 2/3: 2 updated, 1 notReady");
    world.advance(minutes(10));
    assert_eq!(world.standing("App", "ns/web"), "held 2/3: 2 updated, 1 notReady");

    let judged = world.engine.evaluations();
    let write = json!({"time": world.now, "fieldsV1": {"f:status": {}}});
    world.put(
        definition.resource,
        &edit(&starting, json!({"metadata": {"managedFields": [write]}, "status": {"beat": 1}})),
    );
    world.advance(minutes(1));
    assert_eq!(world.engine.evaluations(), judged);
}

#[test]
fn any_counters_sum_to_the_total_and_any_damage_is_survived() {
    let definition = define(STRICT);
    let mut random = fastrand::Rng::with_seed(4);
    let mut world = world_of(definition);
    for _ in 0..500 {
        let [size, current, ready, failed] = [(); 4].map(|()| random.u64(..7));
        let status = json!({"current": current, "ready": ready, "failed": failed});
        let object = edit(&app(), json!({"spec": {"scale": {"size": size}}, "status": status}));
        world.put(definition.resource, &object);
        let counts = world.report("App", "ns/web").counts.unwrap();
        assert_eq!((counts.total(), counts[State::Failed]), (size, failed.min(size)));
        assert!(counts[State::Updated] <= current.min(ready) && counts.up_to_date() <= current);

        world.put(definition.resource, &damaged(&object, &mut random));
        assert!(world.find("App", "ns/web").is_some());
    }
}

#[test]
fn a_missing_condition_is_unknown_and_a_negative_generation_is_none() {
    let errors =
        "    errors: [{reason: Broken, when: {path: 'status.conditions[type=Ready].status', equals: 'False'}}]\n";
    let paused = "{path: 'status.conditions[type=Active].status', in: [false]}";
    for option in ["", "    absentMeansZero: true\n"] {
        let definition = define(&format!("{}{errors}{option}", STRICT.replace("spec.hold.on", paused)));
        for (status, expected, has_error) in [
            (json!({"current": 2}), "progressing 2/3: 2 updated, 1 waiting", false),
            (json!({"conditions": [{"type": "Ready", "status": "False"}]}), "progressing 3/3: 3 updated", true),
            (json!({"seen": -1}), "progressing 0/3: 3 waiting", false),
            (json!({"seen": "-1"}), "progressing 0/3: 3 waiting", false),
        ] {
            let mut world = world_of(definition);
            world.put(definition.resource, &edit(&app(), json!({"status": status})));
            assert_eq!(world.standing("App", "ns/web"), expected, "{status}");
            assert_eq!(world.report("App", "ns/web").error.is_some(), has_error, "{status}");
        }
    }
}
