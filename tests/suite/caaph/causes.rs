//! Edits that never arrive, and stalls that the objects date and explain.

use serde_json::json;

use super::fixtures::*;

#[test]
fn settings_alone_are_held_until_the_next_release() {
    for (edit, is_held) in [
        (json!({"options": {"wait": true}}), true),
        (json!({"credentials": {"secret": {"name": "registry"}}}), true),
        (json!({"tlsConfig": {"insecureSkipTLSVerify": true}}), true),
        (json!({"options": {"timeout": "600s", "wait": false, "upgrade": {"maxHistory": 10}}}), false),
    ] {
        let mut fleet = Fleet::settled(&["a"]);
        fleet.edit(edit);
        fleet.pass("UpToDate");
        fleet.wait(600);
        fleet.expect(if is_held { "held 0/1: 1 paused" } else { "complete 1/1: 1 updated" });
    }
}

#[test]
fn a_pending_release_says_so() {
    let mut fleet = Fleet::settled(&["a"]);
    fleet.roll_out(json!({"version": "9.0.0"}), &["a"]);
    fleet.attempt("a", |release, now| helm_says(release, "HelmReleasePending", "pending-upgrade", now));
    assert_eq!(fleet.world.message(KIND, ROLLOUT, "a"), "pending-upgrade");
}

#[test]
fn new_error_text_in_the_old_style_does_not_hide_a_stall() {
    let mut fleet = Fleet::settled(&["a"]);
    fleet.roll_out(json!({"version": "9.0.0"}), &["a"]);
    fleet.wait(31);
    fleet.attempt("a", |release, now| {
        let failed = helm_says(release, "HelmInstallOrUpgradeFailed", "try 9", now);
        old_style(&crate::harness::edit(&failed, json!({"status": {"status": "failed"}})))
    });
    fleet.world.restart();
    fleet.expect("stalled 0/1: 1 failed");
}

#[test]
fn a_selected_cluster_without_a_release_is_dated_by_its_labels() {
    let mut fleet = Fleet::settled(&["a"]);
    let labelled = json!([{"time": fleet.world.now, "fieldsV1": {"f:metadata": {}}}]);
    fleet.patch_cluster("b", json!({"metadata": {"managedFields": labelled}}));
    fleet.wait(31);
    fleet.world.restart();
    fleet.expect("stalled 1/2: 1 updated, 1 waiting");
}
