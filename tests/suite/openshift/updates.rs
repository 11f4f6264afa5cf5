//! ClusterVersion: its operators, its requests and its clock.

use rollout_exporter::{
    model::{Phase, State, Time},
    systems::openshift::{CLUSTER_OPERATORS, CLUSTER_VERSIONS},
};
use serde_json::{Value, json};

use super::fixtures::{NEW, OLD, cluster_version, condition, entry, image, operator, with_condition, written};
use crate::harness::{World, edit, minutes};

const KIND: &str = "ClusterVersion";
const NAME: &str = "version";

fn last_month() -> Time {
    World::start_time().minus(minutes(43_200))
}

fn settled() -> Value {
    cluster_version(&[entry("Completed", OLD, last_month())])
}

fn updating(started: Time) -> Value {
    cluster_version(&[entry("Partial", NEW, started), entry("Completed", OLD, last_month())])
}

/// With `etcd`, `dns` and `machine-config` on the old release.
fn world_of(version: &Value) -> World {
    let mut world = World::new();
    world.put(&CLUSTER_VERSIONS, version);
    for name in ["etcd", "dns", "machine-config"] {
        world.put(&CLUSTER_OPERATORS, &operator(name, OLD, last_month()));
    }
    world
}

fn finish(world: &mut World, name: &str) {
    world.put(&CLUSTER_OPERATORS, &operator(name, NEW, world.now));
}

fn phase(world: &mut World) -> Phase {
    world.report(KIND, NAME).phase
}

fn versions(version: &Value) -> [String; 2] {
    let versions = world_of(version).report(KIND, NAME).versions.clone().unwrap();
    [versions.desired().into(), versions.last_completed().into()]
}

#[test]
fn an_operator_has_the_first_state_that_fits() {
    let rows = [
        (NEW, vec![("Progressing", "True", 9)], State::Updated, "UpToDate"),
        (NEW, vec![("Degraded", "True", 0)], State::NotReady, "Degraded"),
        (NEW, vec![("Available", "Unknown", 0)], State::NotReady, "Unavailable"),
        (NEW, vec![("Available", "False", 9), ("Degraded", "True", 9)], State::NotReady, "Unavailable"),
        (OLD, vec![("Degraded", "True", 5), ("Progressing", "True", 9)], State::Failed, "Degraded"),
        (OLD, vec![("Available", "False", 5)], State::Failed, "Unavailable"),
        (OLD, vec![("Available", "False", 1), ("Degraded", "True", 9)], State::Failed, "Degraded"),
        (OLD, vec![("Degraded", "True", 4), ("Progressing", "True", 9)], State::Updating, "Progressing"),
        (OLD, vec![("Available", "Unknown", 9)], State::Waiting, "Queued"),
        (OLD, vec![("Progressing", "Unknown", 9)], State::Waiting, "Queued"),
    ];
    let mut world = world_of(&updating(World::start_time().minus(minutes(20))));
    for (version, conditions, state, reason) in rows {
        let object =
            conditions.iter().fold(operator("etcd", version, last_month()), |object, (r#type, status, age)| {
                with_condition(&object, condition(r#type, status, world.ago(minutes(*age))))
            });
        world.put(&CLUSTER_OPERATORS, &object);
        let target = world.target(KIND, NAME, "etcd");
        assert_eq!((target.state, target.reason, target.is_up_to_date()), (state, reason, version == NEW), "{object}");
    }
    for (status, state) in [(json!(null), State::Waiting), (json!({"versions": 7}), State::Unknown)] {
        world.put(&CLUSTER_OPERATORS, &edit(&operator("etcd", NEW, world.now), json!({"status": status})));
        assert_eq!(world.target(KIND, NAME, "etcd").state, state);
    }
}

#[test]
fn a_degraded_operator_fails_after_five_minutes_with_no_further_write() {
    let mut world = world_of(&updating(World::start_time()));
    let degraded = with_condition(&operator("etcd", OLD, last_month()), condition("Degraded", "True", world.now));
    world.put(&CLUSTER_OPERATORS, &degraded);
    world.advance(minutes(4));
    assert_eq!(world.standing(KIND, NAME), "progressing 0/3: 3 waiting");
    world.advance(minutes(1));
    assert_eq!(world.standing(KIND, NAME), "progressing 0/3: 2 waiting, 1 failed");
    let failed_at = world.now;
    world.advance(minutes(10));
    world.restart();
    assert_eq!(world.report(KIND, NAME).failed_since, Some(failed_at));
}

#[test]
fn only_operators_with_a_release_annotation_count() {
    let mut world = world_of(&settled());
    for (name, key) in [("excluded", "exclude.release.openshift.io/hosted"), ("foreign", "release.openshift.io/x")] {
        let mut object = operator(name, OLD, last_month());
        object["metadata"]["annotations"] = json!({key: "false"});
        world.put(&CLUSTER_OPERATORS, &object);
    }
    assert_eq!(world.standing(KIND, NAME), "complete 4/4: 4 updated");
    assert_eq!(world.report(KIND, NAME).skipped, Some(1));
}

#[test]
fn the_last_completed_version_is_never_a_partial_one() {
    let now = World::start_time();
    let abandoned = edit(&entry("Partial", "4.0.1", now), json!({"completionTime": now}));
    let history = [entry("Partial", "4.0.2", now), abandoned, entry("Completed", "4.0.0", now)];
    assert_eq!(versions(&cluster_version(&history)), ["4.0.2", "4.0.0"]);
    assert_eq!(versions(&cluster_version(&history[..2])), ["4.0.2", ""]);
    assert_eq!(phase(&mut world_of(&cluster_version(&[entry("Partial", OLD, now)]))), Phase::Progressing);
}

#[test]
fn without_a_version_or_a_history_nothing_is_counted() {
    let nameless = |state, version| edit(&entry(state, version, World::start_time()), json!({"version": ""}));
    let by_image = cluster_version(&[nameless("Partial", NEW), nameless("Completed", OLD)]);
    assert_eq!(versions(&by_image), [image(NEW), image(OLD)]);
    assert_eq!(world_of(&by_image).standing(KIND, NAME), "progressing ?/?");
    for status in [json!(null), json!({"history": []}), json!({"history": "unreadable"})] {
        assert_eq!(world_of(&edit(&settled(), json!({"status": status}))).standing(KIND, NAME), "unknown ?/?");
    }
    let mut no_operators = World::new();
    no_operators.put(&CLUSTER_VERSIONS, &settled());
    assert_eq!(no_operators.report(KIND, NAME).ratio(), None);
}

#[test]
fn the_field_names_of_early_releases_are_read() {
    let early = settled().to_string().replace("\"image\"", "\"payload\"").replace("observedGeneration", "generation");
    let request = json!({"spec": {"desiredUpdate": {"payload": image(NEW)}}});
    let report = world_of(&edit(&early.parse().unwrap(), request)).report(KIND, NAME);
    assert_eq!((report.phase, report.observed_generation), (Phase::Progressing, Some(2)));
}

#[test]
fn a_pending_or_refused_request_has_reached_no_operator() {
    let rows = [
        (json!(null), None, Phase::Complete, None),
        (json!({"version": OLD}), None, Phase::Complete, None),
        (json!({"version": NEW, "image": image(OLD)}), None, Phase::Complete, None),
        (json!({"version": NEW, "mode": "Preflight"}), None, Phase::Complete, None),
        (json!({"version": NEW}), None, Phase::Progressing, None),
        (json!({"version": OLD, "image": image(NEW)}), None, Phase::Progressing, None),
        (json!(null), Some(("ReleaseAccepted", "Unknown")), Phase::Progressing, None),
        (json!({"version": NEW}), Some(("ReleaseAccepted", "False")), Phase::Progressing, Some("ReleaseRefused")),
        (json!({"version": NEW}), Some(("Invalid", "True")), Phase::Progressing, Some("InvalidRequest")),
        (json!({"version": OLD}), Some(("Invalid", "True")), Phase::Complete, None),
        (json!({"version": OLD}), Some(("Failing", "True")), Phase::Complete, None),
    ];
    for (request, raised, phase, error) in rows {
        let mut version = settled();
        let ratio = if phase == Phase::Progressing && !request.is_null() { 0.0 } else { 1.0 };
        version["spec"]["desiredUpdate"] = request;
        if let Some((r#type, status)) = raised {
            version = with_condition(&version, condition(r#type, status, World::start_time()));
        }
        let report = world_of(&version).report(KIND, NAME);
        let found = (report.phase, report.error.as_ref().map(|error| error.reason), report.ratio());
        assert_eq!(found, (phase, error, Some(ratio)), "{version}");
    }
}

#[test]
fn failing_is_an_error_during_an_update_and_a_slow_operator_is_not() {
    let now = World::start_time();
    for (status, error) in [("True", Some("UpdateFailing")), ("Unknown", None)] {
        let report = world_of(&with_condition(&updating(now), condition("Failing", status, now))).report(KIND, NAME);
        assert_eq!(report.error.as_ref().map(|error| error.reason), error);
    }
}

#[test]
fn machine_config_is_outdated_until_a_multi_arch_migration_completes() {
    for (state, standing) in
        [("Partial", "progressing 2/3: 2 updated, 1 waiting"), ("Completed", "complete 3/3: 3 updated")]
    {
        let multi = edit(&entry(state, OLD, World::start_time()), json!({"image": image("multi")}));
        let version = cluster_version(&[multi, entry("Completed", OLD, last_month())]);
        assert_eq!(world_of(&version).standing(KIND, NAME), standing);
    }
}

#[test]
fn an_update_that_waits_on_one_operator_stalls_at_its_deadline_also_after_a_restart() {
    for (finished, stuck, deadline) in [("machine-config", "dns", 60), ("dns", "machine-config", 90)] {
        let mut world = world_of(&updating(World::start_time()));
        for name in ["etcd", finished] {
            world.advance(minutes(55));
            assert_eq!(phase(&mut world), Phase::Progressing);
            finish(&mut world, name);
        }
        // Neither its flips nor a retarget that is never accepted are progress.
        for (r#type, status) in [("Degraded", "True"), ("Progressing", "True")] {
            let flipped = with_condition(&operator(stuck, OLD, last_month()), condition(r#type, status, world.now));
            world.put(&CLUSTER_OPERATORS, &flipped);
            world.advance(minutes(deadline / 2));
            let retarget = json!({"spec": {"desiredUpdate": {"image": image(r#type)}}});
            world.put(&CLUSTER_VERSIONS, &edit(&updating(World::start_time()), retarget));
        }
        assert_eq!(phase(&mut world), Phase::Progressing);
        world.advance(minutes(1));
        assert_eq!(phase(&mut world), Phase::Stalled);
        world.restart();
        let report = world.report(KIND, NAME);
        assert_eq!((report.phase, report.deadline), (Phase::Stalled, Some(minutes(deadline))));
        assert_eq!((report.clock.started, report.blockers[0].name.name()), (Some(World::start_time()), stuck));
    }
}

#[test]
fn a_restart_sees_the_progress_of_an_operator_that_never_says_progressing() {
    let mut world = world_of(&updating(World::start_time()));
    world.advance(minutes(55));
    world.put(&CLUSTER_OPERATORS, &written(&operator("etcd", NEW, last_month()), last_month(), world.now));
    world.advance(minutes(55));
    world.restart();
    assert_eq!(phase(&mut world), Phase::Progressing);
    world.advance(minutes(6));
    assert_eq!(phase(&mut world), Phase::Stalled);
}

#[test]
fn a_request_that_nobody_answers_stalls_an_hour_after_it_was_made() {
    let mut world = world_of(&settled());
    assert_eq!(phase(&mut world), Phase::Complete);
    let request = json!({"metadata": {"generation": 3}, "spec": {"desiredUpdate": {"version": NEW, "image": null}}});
    world.put(&CLUSTER_VERSIONS, &written(&edit(&settled(), request), world.now, last_month()));
    for (wait, expected) in [(60, Phase::Progressing), (1, Phase::Stalled)] {
        world.advance(minutes(wait));
        assert_eq!(phase(&mut world), expected);
        world.restart();
        assert_eq!((phase(&mut world), world.report(KIND, NAME).generation_lag()), (expected, Some(1)));
    }
}

#[test]
fn fresh_work_on_a_cluster_that_updated_last_month_is_quiet_after_a_restart() {
    let long_settled = written(&settled(), last_month(), last_month());
    let field_removed = edit(&long_settled, json!({"metadata": {"generation": 3}}));
    let loading = with_condition(&long_settled, condition("ReleaseAccepted", "Unknown", World::start_time()));
    let mut new_operator = world_of(&long_settled);
    new_operator.put(&CLUSTER_OPERATORS, &edit(&operator("console", OLD, last_month()), json!({"status": null})));
    for mut world in [world_of(&field_removed), world_of(&loading), new_operator] {
        world.restart();
        world.advance(minutes(60));
        assert_eq!(phase(&mut world), Phase::Progressing);
        world.advance(minutes(1));
        assert_eq!(phase(&mut world), Phase::Stalled);
    }
}

#[test]
fn a_status_write_that_changes_nothing_is_not_judged() {
    let mut world = world_of(&settled());
    world.advance(minutes(1));
    let before = world.engine.evaluations();
    world.put(&CLUSTER_OPERATORS, &written(&operator("etcd", OLD, last_month()), last_month(), world.now));
    world.advance(minutes(1));
    assert_eq!(world.engine.evaluations(), before);
}
