//! What must stall and what must stay quiet, with and without a restart.

use serde_json::{Value, json};

use super::fixtures::*;
use crate::harness::edit;

fn version(number: u32) -> Value {
    json!({"version": format!("{number}.0.0")})
}

/// `a` has taken version 2, and `b` has just failed to.
fn failing() -> Fleet {
    let mut fleet = Fleet::settled(&["a", "b"]);
    fleet.edit(version(2));
    fleet.hand(&["a", "b"]);
    fleet.attempt("a", deployed);
    fleet.fail("b", "exceeded quota");
    fleet.pass("UpToDate");
    fleet
}

#[test]
fn a_failing_last_cluster_stalls_through_its_retries_until_it_is_repaired() {
    let mut fleet = failing();
    for retry in 0..3 {
        fleet.wait(10);
        fleet.fail("b", &format!("exceeded quota, try {retry}"));
        fleet.expect("progressing 1/2: 1 updated, 1 failed");
    }
    fleet.wait(1);
    fleet.expect("stalled 1/2: 1 updated, 1 failed");
    assert_eq!(fleet.world.report(KIND, ROLLOUT).blockers[0].name.to_string(), "Cluster/fleet/b");
    fleet.attempt("b", deployed);
    fleet.expect("complete 2/2: 2 updated");
}

#[test]
fn a_cluster_that_flips_between_failed_and_pending_stalls() {
    let mut fleet = failing();
    for reason in ["HelmReleasePending", HELM_FAILED].repeat(4) {
        fleet.wait(4);
        fleet.attempt("b", |release, at| helm_says(release, reason, "", at));
    }
    fleet.expect("stalled 1/2: 1 updated, 1 failed");
}

#[test]
fn a_controller_that_is_down_after_an_edit_stalls() {
    let mut fleet = Fleet::settled(&["a"]);
    fleet.edit(version(2));
    fleet.wait(30);
    fleet.expect("progressing 0/1: 1 waiting");
    fleet.wait(1);
    fleet.expect("stalled 0/1: 1 waiting");
}

#[test]
fn an_attempt_that_never_ends_stalls_within_a_deadline_of_a_restart() {
    let mut fleet = Fleet::settled(&["a"]);
    fleet.edit(version(2));
    fleet.hand(&["a"]);
    fleet.wait(31);
    assert_eq!(fleet.standing(), "stalled 0/1: 1 updating");
    fleet.world.restart();
    fleet.wait(31);
    assert_eq!(fleet.standing(), "stalled 0/1: 1 updating");
}

#[test]
fn neither_newcomers_nor_idle_edits_hide_a_stuck_cluster() {
    let mut fleet = failing();
    for number in 0..4 {
        fleet.wait(7);
        let name = format!("new-{number}");
        fleet.join(&name);
        fleet.edit(json!({"rolloutStepSize": number}));
        fleet.wait(1);
        fleet.attempt(&name, deployed);
        fleet.pass("UpToDate");
    }
    assert_eq!(fleet.standing(), "stalled 5/6: 5 updated, 1 failed");
    fleet.world.restart();
    fleet.wait(31);
    assert_eq!(fleet.standing(), "stalled 5/6: 5 updated, 1 failed");
}

#[test]
fn a_slow_rollout_stays_quiet_even_beside_an_early_failure() {
    let clusters = ["a", "b", "c", "d"];
    let mut fleet = Fleet::settled(&clusters);
    fleet.edit(version(2));
    fleet.hand(&clusters);
    fleet.fail("d", "exceeded quota");
    for name in &clusters[..3] {
        fleet.wait(25);
        assert_eq!(fleet.world.report(KIND, ROLLOUT).phase.as_str(), "progressing");
        fleet.attempt(name, deployed);
    }
    fleet.wait(25);
    fleet.expect("progressing 3/4: 3 updated, 1 failed");
}

#[test]
fn level_counts_with_different_clusters_moving_stay_quiet() {
    let mut fleet = Fleet::settled(&[]);
    fleet.join("0");
    for number in 1..=4 {
        fleet.wait(20);
        fleet.join(&number.to_string());
        fleet.attempt(&(number - 1).to_string(), deployed);
        fleet.pass("UpToDate");
    }
    fleet.expect("progressing 4/5: 4 updated, 1 updating");
}

#[test]
fn a_pause_and_the_minutes_after_it_stay_quiet() {
    for pause in PAUSES {
        let mut fleet = Fleet::settled(&["a"]);
        pause(&mut fleet, true);
        fleet.roll_out(version(2), &[]);
        fleet.wait(10_000);
        fleet.expect("held 0/1: 1 paused");
        pause(&mut fleet, false);
        fleet.wait(5);
        fleet.expect("progressing 0/1: 1 waiting");
    }
}

#[test]
fn a_cluster_that_is_offline_for_a_month_stays_quiet_and_so_does_its_return() {
    let mut fleet = failing();
    fleet.fail("b", UNREACHABLE);
    fleet.wait(30 * 24 * 60);
    fleet.expect("held 1/2: 1 updated, 1 notReady");
    let probe = json!({"type": "RemoteConnectionProbe", "status": "True", "lastTransitionTime": fleet.world.now});
    fleet.patch_cluster("b", json!({"status": {"conditions": [probe]}}));
    fleet.fail("b", "the webhook is not ready yet");
    fleet.wait(5);
    fleet.expect("progressing 1/2: 1 updated, 1 failed");
}

#[test]
fn new_work_on_an_old_rollout_starts_a_new_clock() {
    let mut fleet = Fleet::settled(&["a"]);
    fleet.join("b");
    fleet.wait(5);
    fleet.expect("progressing 1/2: 1 updated, 1 updating");

    // An edit that only removes a field leaves the old timestamps.
    let mut fleet = Fleet::settled(&["a"]);
    fleet.roll_out(version(2), &["a"]);
    fleet.wait(10_000);
    fleet.change_chart(|chart, _| edit(chart, json!({"metadata": {"generation": 3}, "spec": {"version": null}})));
    fleet.expect("progressing 0/1: 1 waiting");
}

#[test]
fn an_empty_rollout_and_one_being_deleted_stay_quiet() {
    Fleet::settled(&[]).expect("empty 0/0");
    let mut fleet = failing();
    fleet.change_chart(deleting);
    fleet.wait(600);
    fleet.expect("held 1/2: 1 updated, 1 failed");
}
