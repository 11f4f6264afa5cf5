//! The two moments at which upstream's status looks finished: just after an edit, and just after the last old Machine.

use rollout_exporter::{
    model::Phase,
    systems::cluster_api::{CONTROL_PLANES, DEPLOYMENTS},
};
use serde_json::json;

use super::fixtures::{Pool, Scene, Style};
use crate::harness::minutes;

const UNTOUCHED: &str = "progressing 0/3: 3 waiting";
const SETTLED: &str = "complete 3/3: 3 updated";

#[test]
fn an_edit_is_at_zero_percent_while_it_passes_through_the_controllers() {
    let changes: [fn(&mut Pool); 2] = [|pool| pool.image = "b", |pool| pool.version = "v1.34.0"];
    for change in changes {
        for mut scene in Scene::all() {
            scene.change(|pool, now| pool.edit(now, change));
            scene.wait(10);
            scene.expect(UNTOUCHED);
            scene.restarted().expect(UNTOUCHED);
            // The generation is observed before the Machines are judged again.
            scene.step(|_, _| ());
            scene.expect(UNTOUCHED);
            scene.change(|pool, now| pool.edit(now, |pool| pool.patch = json!({"spec": {"minReadySeconds": 5}})));
            scene.expect(UNTOUCHED);
            scene.change(Pool::outdate);
            scene.expect(UNTOUCHED);
            scene.step(|_, _| ());
            scene.wait(10);
            scene.expect(UNTOUCHED);
        }
    }
}

#[test]
fn a_version_shows_stale_verdicts_even_after_a_restart() {
    for mut scene in Scene::named() {
        scene.step(|pool, now| pool.edit(now, |pool| pool.version = "1.33.0"));
        scene.wait(1);
        scene.expect(SETTLED);
        scene.step(|pool, now| pool.edit(now, |pool| pool.version = "v1.34.0"));
        scene.restarted().expect(UNTOUCHED);
    }
}

#[test]
fn only_the_fields_that_cause_a_rollout_put_machines_in_doubt() {
    let template = |spec| json!({"spec": {"template": {"spec": spec}}});
    let rows = [
        (&DEPLOYMENTS, template(json!({"failureDomain": "b"})), true),
        (&DEPLOYMENTS, template(json!({"bootstrap": {"configRef": {"name": "other"}}})), true),
        (&DEPLOYMENTS, template(json!({"infrastructureRef": {"apiVersion": "infrastructure.example/v2"}})), false),
        (&DEPLOYMENTS, template(json!({"nodeDrainTimeout": "5m"})), false),
        (&DEPLOYMENTS, json!({"spec": {"template": {"metadata": {"labels": {"a": "b"}}}}}), false),
        (&DEPLOYMENTS, json!({"spec": {"replicas": 5, "strategy": {"rollingUpdate": {"maxSurge": 2}}}}), false),
        (&CONTROL_PLANES, json!({"spec": {"kubeadmConfigSpec": {"preKubeadmCommands": ["true"]}}}), true),
        (&CONTROL_PLANES, json!({"spec": {"replicas": 5, "machineTemplate": {"nodeDrainTimeout": "5m"}}}), false),
    ];
    for (kind, patch, causes_rollout) in rows {
        let mut scene = Scene::of(Pool::settled(kind, Style::NewV1beta1));
        scene.change(|pool, now| pool.edit(now, |pool| pool.patch = patch.clone()));
        assert_eq!(scene.standing(), if causes_rollout { UNTOUCHED } else { "progressing 3/3: 3 updated" }, "{patch}");
    }
}

#[test]
fn doubt_ends_when_the_edit_is_undone_or_a_minute_passes_with_no_rollout() {
    for mut scene in Scene::all() {
        scene.change(|pool, now| pool.edit(now, |pool| pool.image = "b"));
        scene.change(|pool, now| pool.edit(now, |pool| pool.image = "a"));
        scene.step(|_, _| ());
        scene.expect(SETTLED);
        scene.step(|pool, now| pool.edit(now, |pool| pool.image = "c"));
        scene.expect(UNTOUCHED);
        scene.wait(1);
        scene.expect(SETTLED);
    }
}

#[test]
fn a_lag_from_before_the_start_is_doubted_only_until_it_is_observed() {
    for mut scene in Scene::all() {
        scene.change(|pool, now| pool.edit(now, |_| ()));
        let mut scene = scene.restarted();
        scene.expect(UNTOUCHED);
        scene.step(|_, _| ());
        scene.expect(SETTLED);
    }
}

#[test]
fn a_machine_built_after_an_unobserved_edit_is_believed() {
    for mut scene in Scene::named() {
        scene.change(|pool, now| pool.edit(now, |pool| pool.image = "b"));
        scene.wait(1);
        scene.change(|pool, now| {
            pool.launch("new-0", now);
            pool.join("new-0", now);
        });
        scene.expect("progressing 1/4: 1 updated, 3 waiting");
    }
}

#[test]
fn a_forced_rollout_begins_at_its_time_with_no_write() {
    for mut scene in Scene::named() {
        scene.step(|pool, now| {
            pool.edit(now, |pool| pool.patch = pool.rollout_settings(json!(null), Some(now.plus(minutes(600)))));
        });
        scene.wait(599);
        scene.expect(SETTLED);
        scene.wait(1);
        scene.expect(UNTOUCHED);
        scene.wait(120);
        scene.expect_phase_of_both(Phase::Progressing);
    }
}

#[test]
fn a_rollout_forced_now_is_at_zero_percent_before_it_is_observed() {
    for mut scene in Scene::all() {
        scene.change(|pool, now| pool.edit(now, |pool| pool.patch = pool.rollout_settings(json!(null), Some(now))));
        scene.expect(UNTOUCHED);
    }
}

#[test]
fn work_remains_until_the_last_replacement_has_a_node() {
    for mut scene in Scene::all() {
        scene.begin_rollout();
        scene.step(|pool, now| {
            pool.machines.clear();
            for name in ["new-0", "new-1", "new-2"] {
                pool.launch(name, now);
            }
            pool.join("new-0", now);
            pool.join("new-1", now);
        });
        scene.wait(30);
        scene.expect("progressing 2/3: 2 updated, 1 notReady");
        if scene.is_named() {
            scene.expect_phase_of_both(Phase::Progressing);
        }
        scene.step(|pool, _| pool.remove("new-2"));
        scene.expect_phase(Phase::Progressing);
        // A scale-up is owed to no rollout.
        scene.step(|pool, now| {
            pool.edit(now, |pool| pool.replicas = 4);
            pool.launch("new-3", now);
            pool.launch("new-4", now);
            pool.join("new-3", now);
        });
        scene.expect("complete 4/4: 3 updated, 1 notReady");
    }
}
