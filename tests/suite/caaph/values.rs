//! Values that a release's spec does not vouch for: templates, and the removal of them all.

use rollout_exporter::model::State;
use serde_json::{Value, json};

use super::fixtures::*;
use crate::harness::edit;

fn template(mtu: u32) -> Value {
    json!({"valuesTemplate": format!("mtu: {mtu}\nname: {{{{ .Cluster.metadata.name }}}}\n")})
}

#[test]
fn an_edit_counts_as_handed_over_once_a_pass_has_gone_through() {
    for style in [Value::clone, old_style] {
        let mut fleet = Fleet::settled_with(template(1400), &["a", "b"]);
        fleet.change_chart(|chart, _| style(chart));
        fleet.expect("complete 2/2: 2 updated");
        fleet.edit(template(9000));
        fleet.expect("progressing 0/2: 2 waiting");
        // The new template happens to give `b` the values that it has.
        fleet.hand(&["a"]);
        fleet.change_chart(|chart, _| style(chart));
        fleet.expect("progressing 1/2: 1 updated, 1 updating");
    }
}

#[test]
fn a_pass_that_was_cut_short_without_a_word_hands_over_nothing() {
    let mut fleet = Fleet::settled_with(template(1400), &["a"]);
    fleet.edit(template(9000));
    fleet.change_chart(|chart, _| edit(chart, json!({"status": {"observedGeneration": 2}})));
    fleet.expect("progressing 0/1: 1 waiting");
}

#[test]
fn an_error_belongs_to_the_rollout_and_stops_the_pass() {
    let errors = [
        "ClusterSelectionFailed",
        "ValueParsingFailed",
        "HelmReleaseProxyCreationFailed",
        "HelmReleaseProxyDeletionFailed",
    ];
    for reason in errors {
        let mut fleet = Fleet::settled_with(template(1400), &["a", "b"]);
        fleet.edit(template(9000));
        fleet.hand(&["a"]);
        fleet.attempt("a", deployed);
        fleet.pass(reason);
        fleet.expect("progressing 1/2: 1 updated, 1 waiting");
        assert_eq!(fleet.world.scrape().active("fleet_rollout_error", &[], "reason"), Some(reason));
        fleet.wait(31);
        fleet.expect("stalled 1/2: 1 updated, 1 waiting");
        fleet.edit(template(1500));
        assert_eq!(fleet.world.report(KIND, ROLLOUT).error, None);
    }
}

#[test]
fn the_error_that_quotes_the_template_is_not_kept() {
    let mut fleet = Fleet::settled_with(json!({"valuesTemplate": "password: hunter2 {{ .No.such }}"}), &["a"]);
    let message = "error executing template string 'password: hunter2 {{ .No.such }}' on cluster 'a'";
    fleet.change_chart(|chart, at| with_condition(chart, SPECS_UP_TO_DATE, false, "ValueParsingFailed", message, at));
    let shown = format!("{:?}", fleet.world.find(KIND, ROLLOUT));
    assert!(shown.contains("ValueParsingFailed") && !shown.contains("hunter2"), "{shown}");
}

#[test]
fn a_paused_cluster_is_up_to_date_only_if_its_values_are_newer_than_the_template() {
    let mut fleet = Fleet::settled_with(template(1400), &["a", "b"]);
    fleet.roll_out(template(1500), &["a", "b"]);
    fleet.patch_cluster("b", json!({"spec": {"paused": true}}));
    fleet.expect("complete 2/2: 2 updated");
    fleet.wait(1);
    fleet.roll_out(template(9000), &["a"]);
    fleet.expect("held 1/2: 1 updated, 1 paused");
}

#[test]
fn a_paused_cluster_with_nothing_to_date_its_values_is_not_up_to_date() {
    let mut fleet = Fleet::settled_with(template(1400), &["a"]);
    fleet.roll_out(template(1500), &["a"]);
    fleet.attempt("a", |release, _| edit(release, json!({"metadata": {"managedFields": null}})));
    fleet.patch_cluster("a", json!({"spec": {"paused": true}}));
    assert_eq!(fleet.verdict("a"), (State::Paused, "ClusterPaused", false));
}

#[test]
fn an_edit_beside_the_template_outdates_nobody() {
    let mut fleet = Fleet::settled_with(template(1400), &["a"]);
    fleet.edit(json!({"rolloutStepSize": 1}));
    assert_eq!(fleet.standing(), "progressing 1/1: 1 updated");
}

#[test]
fn install_once_never_delivers_a_new_template() {
    let mut fleet = Fleet::settled_with(edit(&template(1400), json!({"reconcileStrategy": "InstallOnce"})), &["a"]);
    fleet.expect("complete 1/1: 1 updated");
    fleet.roll_out(template(9000), &[]);
    fleet.join("b");
    fleet.attempt("b", deployed);
    fleet.expect("held 1/2: 1 updated, 1 paused");
}

#[test]
fn a_pass_that_skipped_a_paused_cluster_does_not_count_when_the_pause_ends() {
    for pause in PAUSES {
        let mut fleet = Fleet::settled_with(template(1400), &["a"]);
        pause(&mut fleet, true);
        fleet.roll_out(template(9000), &[]);
        pause(&mut fleet, false);
        fleet.wait(1);
        assert_eq!(fleet.standing(), "progressing 0/1: 1 waiting");
        // Either the controller is down, or its next pass found nothing to change and wrote nothing.
        fleet.wait(1);
        assert_eq!(fleet.standing(), "held 0/1: 1 paused");
        fleet.roll_out(template(1500), &["a"]);
        assert_ne!(fleet.standing(), "held 0/1: 1 paused");
    }
}

fn upgrade_again(fleet: &mut Fleet, revision: u32) {
    fleet.attempt("a", |release, _| edit(release, json!({"status": {"revision": revision}})));
}

#[test]
fn removing_the_last_value_fails_for_as_long_as_helm_loops() {
    for nothing in [json!(null), json!("---\n# mtu: 1400\n{}\n")] {
        let mut fleet = Fleet::settled(&["a"]);
        fleet.roll_out(json!({"valuesTemplate": nothing}), &["a"]);
        assert_eq!(fleet.verdict("a"), (State::Failed, "OldValuesKept", false));
        for revision in 2..34 {
            upgrade_again(&mut fleet, revision);
            fleet.wait(1);
        }
        assert_eq!(fleet.standing(), "stalled 0/1: 1 failed");

        fleet.world.restart();
        (34..36).for_each(|revision| upgrade_again(&mut fleet, revision));
        assert_eq!(fleet.verdict("a"), (State::Failed, "OldValuesKept", false));
        // Someone has reset the values with Helm itself.
        fleet.wait(10);
        assert_eq!(fleet.standing(), "complete 1/1: 1 updated");
    }
}

#[test]
fn having_no_values_is_otherwise_ordinary() {
    for option in ["resetValues", "reuseValues", "resetThenReuseValues"] {
        let mut fleet = Fleet::settled_with(json!({"options": {"upgrade": {option: true}}}), &["a"]);
        fleet.roll_out(json!({"valuesTemplate": null}), &["a"]);
        assert_eq!(fleet.standing(), "complete 1/1: 1 updated", "{option}");
    }
    let mut fleet = Fleet::settled_with(json!({"valuesTemplate": "# none yet"}), &["a"]);
    for revision in 1..5 {
        fleet.edit(json!({"valuesTemplate": null, "version": format!("{revision}.1.0")}));
        fleet.hand(&["a"]);
        // The controller writes the conditions first, and the rest of the status after them.
        fleet.attempt("a", |release, at| with_condition(release, "HelmReleaseReady", true, "Ready", "", at));
        fleet.attempt("a", |release, at| edit(&deployed(release, at), json!({"status": {"revision": revision}})));
        assert_eq!(fleet.standing(), "complete 1/1: 1 updated");
    }
}
