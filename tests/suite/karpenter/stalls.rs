//! Which pools stall and which stay quiet, under the default deadline of two hours.

use rollout_exporter::model::Phase;
use serde_json::{Value, json};

use super::{fixtures::*, story::Story};
use crate::harness::{edit, minutes};

fn closed_in_office_hours() -> Value {
    budgets(json!([{"nodes": "1"}, {"nodes": "0", "schedule": "0 9 * * mon-fri", "duration": "8h"}]))
}

#[test]
fn replacements_that_launch_fail_and_vanish_stall() {
    for build in [Machine::failing, Machine::requested] {
        let mut story = Story::new(json!({}), 3);
        story.roll();
        story.stalls_despite(|story| story.fail_to_replace(build));
    }
}

#[test]
fn a_static_pool_whose_nodes_cannot_register_stalls_at_once_after_a_restart() {
    for mut story in Story::both(json!({"replicas": 3}), 3) {
        story.roll();
        story.registration_fails();
        (0..12).for_each(|_| story.fail_to_replace(Machine::requested));
        story.change(0, Machine::picked);
        story.launch(Machine::failing);
        assert_eq!((story.wait(1), error(&mut story.world)), (Phase::Stalled, Some("RegistrationFailed")));
    }
}

#[test]
fn a_pool_that_has_lost_its_old_nodes_and_cannot_get_new_ones_stalls() {
    for build in [Machine::failing, Machine::requested] {
        let mut story = Story::new(json!({}), 0);
        story.registration_fails();
        let mut attempt = story.launch(build);
        story.stalls_despite(|story| {
            story.wait(10);
            let previous = std::mem::replace(&mut attempt, story.launch(build));
            story.remove(&previous);
        });
    }
}

#[test]
fn an_old_registration_failure_does_not_date_the_next_launch() {
    for mut story in Story::both(json!({"replicas": 2}), 2) {
        story.change(0, |machine, now| machine.protected().drifted("AMIDrift", now));
        story.registration_fails();
        assert_eq!(story.wait(3000), Phase::Held);
        story.launch(Machine::requested);
        story.stalls_after_one_deadline();
    }
}

#[test]
fn a_controller_that_is_down_after_an_edit_stalls_and_gets_a_new_deadline_when_it_returns() {
    for mut story in Story::both(closed_in_office_hours(), 3) {
        story.set_pool(edited(&story.pool, template("v2"), story.now()));
        story.stalls_after_one_deadline();
        story.wait(240);
        story.set_pool(observed(&story.pool, story.now()));
        story.drift("NodePoolDrifted");
        story.stalls_after_one_deadline();
    }
}

#[test]
fn an_edit_that_moved_no_timestamp_is_timed_from_the_restart() {
    let mut story = Story::new(json!({}), 3);
    story.set_pool(edit(&story.pool, json!({"metadata": {"generation": 2}})));
    story.world.restart();
    story.stalls_after_one_deadline();
}

#[test]
fn a_stuck_rollout_stalls_although_nodes_join_and_leave() {
    let mut story = Story::new(json!({}), 3);
    story.roll();
    story.stalls_despite(|story| {
        let name = story.launch(Machine::failing).claim["metadata"]["name"].as_str().unwrap().to_owned();
        story.wait(2);
        let joined = Machine::ready(&name, "v2", story.now());
        joined.put(&mut story.world);
        story.wait(4);
        joined.deleting(story.now()).put(&mut story.world);
        story.wait(4);
        story.remove(&joined);
        story.launch(Machine::ready);
    });
}

#[test]
fn a_stuck_rollout_stalls_although_replicas_budgets_and_limits_are_edited() {
    let mut story = Story::new(json!({"replicas": 3}), 3);
    story.roll();
    story.stalls_despite(|story| {
        let size = story.launched + 4;
        let limits = json!({"replicas": size, "limits": {"nodes": size + 5}});
        story.edit(edit(&budgets(json!([{"nodes": size.to_string()}])), limits));
        story.launch(Machine::ready);
        story.wait(10);
    });
}

#[test]
fn a_new_template_or_requirement_starts_the_clock_afresh_and_a_new_hash_version_does_not() {
    let mut story = Story::new(json!({}), 2);
    story.roll();
    story.stalls_after_one_deadline();
    story.edit(template("v3"));
    story.stalls_after_one_deadline();
    story.edit(json!({"template": {"spec": {"requirements": [{"key": "gpu", "operator": "Exists"}]}}}));
    story.stalls_after_one_deadline();
    let rehashed = json!({"karpenter.sh/nodepool-hash": "1", "karpenter.sh/nodepool-hash-version": "v4"});
    story.set_pool(edit(&story.pool, json!({"metadata": {"annotations": rehashed}})));
    assert_eq!(story.wait(1), Phase::Stalled);
    story.recount();
    assert_eq!(story.wait(1), Phase::Stalled);
}

#[test]
fn a_node_that_a_disruption_budget_blocks_or_that_never_drains_stalls() {
    for draining in [false, true] {
        for mut story in Story::both(json!({}), 2) {
            story.roll();
            story.wait(30);
            story.retire_one();
            if draining {
                story.change(0, Machine::deleting);
            }
            story.stalls_after_one_deadline();
        }
    }
}

#[test]
fn a_slow_rollout_stays_quiet_whether_or_not_its_nodes_are_replaced() {
    for replaced in [true, false] {
        for mut story in Story::both(json!({}), 5) {
            story.roll();
            (0..4).for_each(|index| story.change(index, Machine::picked));
            while !story.old.is_empty() {
                if replaced {
                    story.launch(Machine::ready);
                }
                assert_eq!(story.wait(110), Phase::Progressing);
                story.retire_one();
            }
            assert_eq!(story.wait(600), if replaced { Phase::Complete } else { Phase::Empty });
        }
    }
}

#[test]
fn a_pool_that_autoscales_all_day_stays_complete() {
    for mut story in Story::both(json!({}), 2) {
        story.change(0, |machine, now| machine.node_ready("Unknown", now));
        for _ in 0..24 {
            let (booting, running) = (story.launch(Machine::requested), story.launch(Machine::ready));
            assert_eq!(story.wait(30), Phase::Complete);
            running.picked(story.now()).deleting(story.now()).put(&mut story.world);
            assert_eq!(story.wait(30), Phase::Complete);
            story.remove(&running);
            story.remove(&booting);
        }
    }
}

#[test]
fn launches_that_fail_in_passing_do_not_add_up_to_a_stall() {
    for mut story in Story::both(json!({}), 2) {
        story.change(0, |machine, now| machine.protected().drifted("AMIDrift", now));
        let mut failing = story.launch(Machine::failing);
        for _ in 0..40 {
            let next = story.launch(Machine::failing);
            assert_eq!(story.wait(4), Phase::Progressing);
            story.remove(&std::mem::replace(&mut failing, next));
        }
    }
}

#[test]
fn a_closed_window_is_a_hold_that_stops_the_clock() {
    for mut story in Story::both(closed_in_office_hours(), 3) {
        story.roll();
        assert_eq!(story.wait(299), Phase::Held);
        story.world.advance(minutes(1));
        story.stalls_after_one_deadline();
        assert_eq!(story.wait(14 * 60), Phase::Held);
        story.world.advance(minutes(8 * 60 - 1));
        // The deadline passed in the first window, so the second one has only a sixth of it.
        assert_eq!([story.wait(0), story.wait(20)], [Phase::Progressing; 2]);
        assert_eq!(story.wait(1), Phase::Stalled);
    }
}

#[test]
fn the_end_of_any_other_hold_starts_the_clock() {
    let after_a_long_hold = |hold: fn(&mut Story), release: fn(&mut Story)| {
        for mut story in Story::both(json!({}), 1) {
            hold(&mut story);
            story.roll();
            assert_eq!(story.wait(10_000), Phase::Held);
            release(&mut story);
            story.stalls_after_one_deadline();
        }
    };
    after_a_long_hold(
        |story| story.edit(budgets(json!([{"nodes": "0"}]))),
        |story| story.edit(budgets(json!([{"nodes": "1"}]))),
    );
    after_a_long_hold(
        |story| story.change(0, |machine, now| machine.node_ready("False", now)),
        |story| story.change(0, |machine, now| machine.node_ready("True", now)),
    );
    after_a_long_hold(
        |story| story.change(0, |machine, _| machine.protected()),
        |story| story.change(0, |machine, now| machine.node(json!({"metadata": {"annotations": null}})).picked(now)),
    );
}

#[test]
fn a_node_that_has_lost_the_protection_it_began_with_is_timed_from_the_restart() {
    let mut story = Story::new(json!({}), 1);
    let protection = json!({"metadata": {"annotations": {"karpenter.sh/do-not-disrupt": "true"}}});
    story.change(0, |machine, _| machine.claim(protection.clone()).protected());
    story.roll();
    assert_eq!(story.wait(10_000), Phase::Held);
    story.change(0, |machine, _| machine.node(json!({"metadata": {"annotations": null}})));
    story.world.restart();
    story.stalls_after_one_deadline();
}

#[test]
fn a_new_image_on_a_pool_that_finished_last_month_gets_a_whole_deadline() {
    for mut story in Story::both(json!({}), 3) {
        story.drift("AMIDrift");
        let published = story.now();
        story.stalls_after_one_deadline();
        assert_eq!(report(&mut story.world).clock.started, Some(published));
    }
}

#[test]
fn an_empty_pool_and_one_that_is_being_deleted_stay_quiet() {
    for mut story in Story::both(json!({}), 0) {
        story.roll();
        assert_eq!(story.wait(600), Phase::Empty);
    }
    for mut story in Story::both(json!({}), 2) {
        story.roll();
        story.set_pool(edit(&story.pool, json!({"metadata": {"deletionTimestamp": story.now()}})));
        assert_eq!(story.wait(600), Phase::Held);
    }
}
