//! What must stall and what must stay quiet, for an exporter that runs throughout and for one that restarts.

use rollout_exporter::{
    model::{Phase, Time},
    systems::cluster_api::{DEPLOYMENTS, MACHINES},
};
use serde_json::{Value, json};

use super::fixtures::{Flag, KINDS, Pool, STYLES, Scene, Style};
use crate::{harness::World, openshift::fixtures::condition};

/// At once where the objects date the work.
#[track_caller]
fn expect_stall(scene: &mut Scene, is_dated: bool) {
    scene.expect_phase(Phase::Stalled);
    let mut restarted = scene.restarted();
    if !is_dated {
        restarted.wait(121);
    }
    restarted.expect_phase(Phase::Stalled);
}

fn add_node(pool: &mut Pool, name: &str, now: Time) {
    pool.launch(name, now);
    pool.join(name, now);
}

#[test]
fn a_slow_rollout_is_quiet_until_one_drain_outlasts_the_deadline() {
    for mut scene in Scene::all() {
        scene.begin_rollout();
        // The drains begin together, so nothing but the pool's status records when each ends.
        scene.step(|pool, now| {
            for index in 0..3 {
                add_node(pool, &format!("new-{index}"), now);
                pool.drain(&format!("old-{index}"), now);
            }
        });
        for name in ["old-0", "old-1"] {
            scene.wait(120);
            scene.expect_phase_of_both(Phase::Progressing);
            scene.change(|pool, _| pool.remove(name));
            scene.restarted().expect_phase(Phase::Progressing);
            scene.step(|_, _| ());
        }
        scene.wait(120);
        scene.expect_phase_of_both(Phase::Progressing);
        scene.wait(1);
        let is_named = scene.is_named();
        expect_stall(&mut scene, is_named);
        let blockers: Vec<_> = scene.report().blockers.iter().map(|target| target.name.to_string()).collect();
        assert_eq!(blockers, Vec::from_iter(is_named.then_some("Machine/clusters/old-2")));
        scene.step(|pool, _| pool.remove("old-2"));
        scene.expect_phase_of_both(Phase::Complete);
    }
}

#[test]
fn verdicts_that_arrive_one_by_one_do_not_use_up_a_machines_progress() {
    for mut scene in Scene::named() {
        scene.change(|pool, now| pool.edit(now, |pool| pool.image = "b"));
        scene.step(|pool, now| pool.machine("old-0").up_to_date = Some(Flag(false, now)));
        scene.step(Pool::outdate);
        for index in [1, 2, 0] {
            scene.wait(100);
            scene.expect_phase(Phase::Progressing);
            scene.step(|pool, now| {
                add_node(pool, &format!("new-{index}"), now);
                pool.remove(&format!("old-{index}"));
            });
        }
    }
}

#[test]
fn replacements_that_fail_and_vanish_stall_with_or_without_old_machines_left() {
    for last_old_machine_is_gone in [false, true] {
        for mut scene in Scene::all() {
            scene.begin_rollout();
            scene.step(|pool, now| {
                pool.machines.truncate(usize::from(!last_old_machine_is_gone));
                add_node(pool, "new-0", now);
                add_node(pool, "new-1", now);
                pool.launch("attempt-0", now);
            });
            for attempt in 0..5 {
                let name = format!("attempt-{attempt}");
                scene.wait(20);
                scene.step(|pool, now| {
                    pool.machine(&name).conditions = vec![condition("HealthCheckSucceeded", "False", now)]
                });
                scene.wait(5);
                scene.step(|pool, now| {
                    pool.remove(&name);
                    pool.launch(&format!("attempt-{}", attempt + 1), now);
                });
            }
            if scene.is_named() || !last_old_machine_is_gone {
                expect_stall(&mut scene, false);
            }
            scene.expect_phase(Phase::Stalled);
        }
    }
}

#[test]
fn an_in_place_update_that_flips_between_failed_and_updating_stalls() {
    for mut scene in Scene::named() {
        scene.begin_rollout();
        for (r#type, status) in [("Updating", "True"), ("HealthCheckSucceeded", "False")].repeat(3) {
            scene.step(|pool, now| pool.machine("old-0").conditions = vec![condition(r#type, status, now)]);
            scene.wait(21);
        }
        expect_stall(&mut scene, false);
    }
}

#[test]
fn a_controller_that_is_down_after_an_edit_stalls() {
    for mut scene in Scene::all() {
        scene.change(|pool, now| pool.edit(now, |pool| pool.image = "b"));
        scene.wait(120);
        scene.expect_phase_of_both(Phase::Progressing);
        scene.wait(1);
        let is_named = scene.is_named();
        expect_stall(&mut scene, is_named);
    }
}

#[test]
fn replica_edits_and_the_machines_that_they_add_do_not_hide_a_stuck_rollout() {
    for mut scene in Scene::all() {
        scene.begin_rollout();
        for round in 0..4 {
            let names = [0, 1, 2].map(|index| format!("extra-{round}-{index}"));
            scene.wait(31);
            scene.change(|pool, now| pool.edit(now, |pool| pool.replicas += names.len()));
            scene.step(|_, _| ());
            names.iter().for_each(|name| scene.step(|pool, now| pool.launch(name, now)));
            names.iter().for_each(|name| scene.step(|pool, now| pool.join(name, now)));
            scene.change(|pool, now| pool.edit(now, |pool| pool.replicas -= 1));
            scene.step(|pool, _| pool.remove(&names[0]));
        }
        assert_eq!(scene.report().clock.last_progress, Some(World::start_time()));
        expect_stall(&mut scene, false);
    }
}

#[test]
fn a_new_template_restarts_the_clock() {
    for mut scene in Scene::all() {
        scene.begin_rollout();
        scene.wait(200);
        scene.step(|pool, now| pool.edit(now, |pool| pool.image = "c"));
        scene.wait(120);
        scene.expect_phase_of_both(Phase::Progressing);
    }
}

#[test]
fn a_hold_never_stalls_and_is_followed_by_a_whole_deadline() {
    for style in STYLES {
        let on_delete = Pool::settled(&DEPLOYMENTS, style).rollout_settings(json!({"type": "OnDelete"}), None);
        let annotated = json!({"metadata": {"annotations": {"cluster.x-k8s.io/paused": ""}}});
        for hold in [on_delete, json!({"spec": {"paused": true}}), annotated] {
            let is_in_spec = hold["spec"].is_object();
            let set_hold = |pool: &mut Pool, now, patch: &Value| {
                pool.patch = patch.clone();
                // Removing a field raises the generation, and moves no time in managedFields.
                pool.generation += u32::from(is_in_spec);
                pool.paused.set(patch["metadata"].is_object(), now);
            };
            let mut scene = Scene::of(Pool::settled(&DEPLOYMENTS, style));
            scene.begin_rollout();
            scene.step(|pool, now| {
                pool.drain("old-0", now);
                set_hold(pool, now, &hold);
            });
            scene.wait(20_000);
            scene.expect_phase_of_both(Phase::Held);
            scene.change(|pool, now| set_hold(pool, now, &json!({})));
            assert_ne!(scene.restarted().report().phase, Phase::Stalled);
            scene.step(|_, _| ());
            scene.wait(120);
            scene.expect_phase_of_both(Phase::Progressing);
            scene.wait(1);
            scene.expect_phase(Phase::Stalled);
        }
    }
}

#[test]
fn a_pool_that_autoscales_all_day_beside_a_dead_node_stays_complete() {
    for mut scene in Scene::all() {
        scene.step(|pool, now| pool.machine("old-0").ready.set(false, now));
        for round in 0..4 {
            let name = format!("extra-{round}");
            scene.step(|pool, now| pool.edit(now, |pool| pool.replicas += 1));
            scene.expect_phase(Phase::Complete);
            // For a minute, a fresh exporter cannot tell that edit from one of the template.
            scene.wait(1);
            scene.expect_phase_of_both(Phase::Complete);
            scene.step(|pool, now| {
                pool.launch(&name, now);
                pool.machine(&name).up_to_date = None;
            });
            scene.wait(200);
            scene.expect_phase_of_both(Phase::Complete);
            scene.step(|pool, now| {
                pool.machine(&name).up_to_date = Some(Flag(true, now));
                pool.join(&name, now);
            });
        }
    }
}

#[test]
fn a_restart_does_not_take_a_stuck_scale_up_for_the_end_of_an_old_rollout() {
    for mut scene in Scene::named() {
        scene.begin_rollout();
        scene.step(|pool, now| {
            pool.machines.clear();
            ["new-0", "new-1", "dead"].iter().for_each(|name| add_node(pool, name, now));
            pool.machine("dead").created = now.minus(crate::harness::minutes(60));
            pool.machine("dead").ready.set(false, now);
        });
        scene.wait(9000);
        // The write need not be dated in managedFields.
        scene.step(|pool, now| {
            (pool.replicas, pool.generation) = (4, pool.generation + 1);
            pool.launch("extra", now);
        });
        scene.wait(200);
        scene.expect_phase_of_both(Phase::Complete);
    }
}

#[test]
fn expiring_certificates_or_a_failed_check_start_a_fresh_clock_on_an_old_pool() {
    let causes: [fn(&mut Pool, Time); 2] = [Pool::outdate, |pool, now| {
        pool.machine("old-0").conditions = vec![condition("HealthCheckSucceeded", "False", now)];
    }];
    for cause in causes {
        for mut scene in Scene::named() {
            scene.change(cause);
            scene.expect_phase_of_both(Phase::Progressing);
            scene.step(|_, _| ());
            scene.wait(120);
            scene.expect_phase_of_both(Phase::Progressing);
            scene.wait(1);
            expect_stall(&mut scene, true);
        }
    }
}

#[test]
fn a_new_pool_progresses_while_its_nodes_join_one_by_one() {
    for kind in KINDS {
        let mut scene = Scene::of(Pool::empty(kind, Style::V1beta2, World::start_time()));
        for name in ["new-0", "new-1", "new-2"] {
            scene.step(|pool, now| pool.launch(name, now));
            scene.wait(100);
            scene.expect_phase(Phase::Progressing);
            // Once the last has been created, nothing in the objects tells it from the replacement of a dead Machine.
            scene.restarted().expect_phase(if name == "new-2" { Phase::Held } else { Phase::Progressing });
            scene.step(|pool, now| pool.join(name, now));
        }
        scene.expect_phase_of_both(Phase::Complete);
    }
}

#[test]
fn a_pool_that_is_being_deleted_or_has_no_machines_is_quiet() {
    for mut scene in Scene::all() {
        scene.begin_rollout();
        scene.step(|pool, now| pool.patch = json!({"metadata": {"deletionTimestamp": now}}));
        scene.wait(500);
        scene.expect_phase_of_both(Phase::Held);
        scene.step(|pool, now| {
            pool.edit(now, |pool| (pool.replicas, pool.patch) = (0, json!({})));
            pool.machines.clear();
        });
        scene.wait(500);
        scene.expect_phase_of_both(Phase::Empty);
    }
}

#[test]
fn a_dump_without_managed_fields_is_dated_by_its_machines_or_not_at_all() {
    let mut scene = Scene::of(Pool::settled(&DEPLOYMENTS, Style::V1beta2));
    scene.begin_rollout();
    scene.step(|pool, _| pool.patch = json!({"metadata": {"managedFields": null}}));
    scene.wait(121);
    expect_stall(&mut scene, true);
    scene.pool.machine_objects().iter().for_each(|machine| scene.world.delete(&MACHINES, machine));
    scene.world.restart();
    scene.expect("progressing 0/3: 3 waiting");
}
