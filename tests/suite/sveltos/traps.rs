//! The places where Sveltos's own status misleads.

use std::time::Duration;

use rollout_exporter::{
    engine::Health,
    systems::sveltos::{CLUSTER_PROFILES, PROFILES, SUMMARIES, SVELTOS_CLUSTERS},
};
use serde_json::{Value, json};

use super::{
    fixtures::{NAMESPACE, cluster, profile, spec, summary},
    scene::{CLUSTERS, KIND, QUOTA, Scene},
};
use crate::harness::{World, edit, minutes};

fn settled() -> Scene {
    Scene::settled(true, json!({}))
}

fn patches(text: &str) -> Value {
    json!({"spec": {"patches": [{"patch": text}]}})
}

#[test]
fn a_last_wave_that_fails_after_the_lists_were_cleared() {
    let mut scene = Scene::settled(true, json!({"maxUpdate": 2}));
    scene.release("2");
    scene.lists(&[], &["c1", "c2"]);
    scene.deploy(&["c1", "c2"]);
    scene.lists(&[], &[]);
    scene.start(&["c3"]);
    scene.fail("c3", QUOTA);
    scene.expect("progressing 2/3: 2 updated, 1 failed");
}

#[test]
fn skipped_clusters_that_the_lists_call_updated() {
    let mut scene = Scene::settled(true, json!({"maxUpdate": 1}));
    scene.cluster("c1", json!({"spec": {"paused": true}}));
    scene.cluster("c2", json!({"status": {"ready": false}}));
    scene.release("2");
    scene.lists(&["c1", "c2"], &["c3"]);
    scene.start(&["c3"]);
    scene.expect("progressing 0/3: 1 updating, 1 paused, 1 notReady");
}

#[test]
fn a_settled_profile_whose_lists_are_walked_again() {
    let mut scene = Scene::settled(true, json!({"maxUpdate": 1}));
    scene.profile(json!({"metadata": {"labels": {"team": "edge"}}}));
    scene.lists(&[], &["c1"]);
    scene.expect("complete 3/3: 3 updated");
}

#[test]
fn edits_while_the_controller_is_down() {
    for has_managed_fields in [true, false] {
        let mut scene = Scene::settled(has_managed_fields, json!({}));
        scene.release("2");
        scene.expect("progressing 0/3: 3 waiting");
        assert_eq!(scene.lag(), Some(1));
        scene.pass(minutes(1));
        scene.release("3");
        assert_eq!(scene.lag(), Some(2));
        scene.pass(minutes(1));
        scene.profile(json!({"status": {"dependenciesHash": "AAAA"}}));
        assert_eq!(scene.lag(), Some(2));
        scene.hand(&["c1"]);
        assert_eq!(scene.lag(), Some(0));
    }
}

#[test]
fn lag_is_left_out_where_nothing_could_show_it_and_is_one_before_the_first_look() {
    let mut scene = settled();
    CLUSTERS.into_iter().for_each(|name| scene.cluster(name, json!({"spec": {"paused": true}})));
    scene.release("2");
    assert_eq!(scene.lag(), None);

    scene.name = "new";
    scene.profile(json!({"metadata": {"name": "new"}, "spec": spec("1")}));
    scene.expect("progressing 0/0");
    assert_eq!(scene.lag(), Some(1));
    scene.profile(profile("new", &spec("1"), &CLUSTERS));
    assert_eq!(scene.lag(), Some(0));
}

#[test]
fn an_old_provisioned_is_trusted_after_two_minutes() {
    let mut scene = settled();
    scene.profile(patches("changes nothing"));
    scene.hand(&CLUSTERS);
    scene.pass(Duration::from_secs(119));
    scene.expect("progressing 0/3: 3 updating");
    scene.pass(Duration::from_secs(1));
    scene.expect("complete 3/3: 3 updated");
}

#[test]
fn an_old_provisioned_is_not_trusted_while_the_controller_holds_back() {
    let next = World::start_time();
    for (status, expected) in [
        // This is all that a broken template leaves behind.
        (json!({"nextReconcileTime": next}), "updating DeploymentDeferred"),
        (json!({"reconciliationSuspended": true}), "updating Deploying"),
        (
            json!({"dependencies": "ClusterProfile base is a dependency and it is not fully deployed yet"}),
            "waiting DependencyPending",
        ),
    ] {
        for has_managed_fields in [true, false] {
            let mut scene = Scene::settled(has_managed_fields, json!({}));
            scene.profile(patches("{{ broken"));
            scene.hand(&CLUSTERS);
            scene.summary("c3", json!({"status": status}));
            scene.pass(minutes(10));
            scene.expect_target("c3", expected);
        }
    }
}

#[test]
fn an_old_provisioned_is_never_trusted_once_a_chart_was_seen_to_change() {
    let mut scene = settled();
    scene.release("2");
    scene.hand(&CLUSTERS);
    scene.pass(minutes(10));
    assert_eq!(scene.watching.standing(KIND, "ingress"), "progressing 0/3: 3 updating");
    // Sveltos has nothing to do after a revert, and so moves no timestamp.
    scene.release("1");
    scene.hand(&CLUSTERS);
    scene.pass(minutes(2));
    scene.expect("complete 3/3: 3 updated");
}

#[test]
fn a_watch_sees_what_timestamps_hide() {
    // The edit comes in the second in which the old spec was applied.
    let mut scene = settled();
    scene.profile(patches("first"));
    scene.deploy(&CLUSTERS);
    scene.profile(patches("second"));
    scene.hand(&CLUSTERS);
    assert_eq!(scene.watching.standing(KIND, "ingress"), "progressing 0/3: 3 updating");

    // The controller's clock is behind the API server's.
    scene.report(&CLUSTERS, "Provisioning");
    let behind = scene.watching.ago(minutes(1));
    for name in CLUSTERS {
        scene.feature(name, json!({"status": "Provisioned", "lastAppliedTime": behind}));
    }
    assert_eq!(scene.watching.standing(KIND, "ingress"), "complete 3/3: 3 updated");

    // The edit only removes a field, which moves no timestamp.
    scene.report(&CLUSTERS, "Provisioned");
    scene.pass(minutes(60));
    scene.cluster("c3", json!({"spec": {"paused": true}}));
    scene.profile(json!({"spec": {"patches": null}}));
    scene.hand(&CLUSTERS);
    assert_eq!(scene.watching.standing(KIND, "ingress"), "progressing 0/3: 2 updating, 1 paused");
}

#[test]
fn edits_that_deploy_nothing_end_as_soon_as_they_are_handed_over() {
    let mut scene = settled();
    scene.cluster("c3", json!({"spec": {"paused": true}}));
    scene.profile(json!({"spec": {"maxUpdate": 2, "preDeleteChecks": [{"name": "idle"}]}}));
    scene.hand(&["c1", "c2"]);
    scene.summary("c1", json!({"metadata": {"annotations": {"commit": "abc"}}}));
    assert_eq!(scene.watching.standing(KIND, "ingress"), "complete 3/3: 2 updated, 1 paused");
}

#[test]
fn every_feature_with_content_must_be_provisioned() {
    let mut scene = Scene::settled(true, json!({"policyRefs": [{"kind": "ConfigMap", "name": "rules"}]}));
    scene.expect("stalled 0/3: 3 updating");
    let features =
        |second| json!([{"featureID": "Helm", "status": "Provisioned"}, {"featureID": "Resources", "status": second}]);
    scene.summary("c1", json!({"status": {"featureSummaries": features("Provisioned")}}));
    scene.summary("c2", json!({"status": {"featureSummaries": features("Failed")}}));
    scene.pass(minutes(1));
    assert_eq!(scene.watching.report(KIND, "ingress").counts.unwrap().up_to_date(), 1);
    assert_eq!(scene.watching.target(KIND, "ingress", "c2").reason, "DeploymentFailed");
}

#[test]
fn a_sync_mode_patched_into_a_queued_summary_does_not_hand_it_the_spec() {
    let mut scene = Scene::settled(true, json!({"maxUpdate": 1}));
    let mode = json!({"syncMode": "ContinuousWithDriftDetection"});
    scene.profile(json!({"spec": edit(&mode, json!({"reloader": true}))}));
    scene.lists(&[], &["c1"]);
    scene.pass(minutes(1));
    scene.summary("c3", json!({"spec": {"clusterProfileSpec": mode}}));
    scene.pass(minutes(5));
    scene.expect_target("c3", "waiting Queued");
}

#[test]
fn a_default_from_a_later_release_does_not_hide_the_handover() {
    for has_managed_fields in [true, false] {
        let mut scene = Scene::settled(has_managed_fields, json!({}));
        scene.release("2");
        scene.start(&CLUSTERS);
        for name in CLUSTERS {
            scene.summary(name, json!({"spec": {"clusterProfileSpec": {"retryOptions": {"limit": 3}}}}));
        }
        scene.report(&CLUSTERS, "Provisioned");
        scene.pass(minutes(60));
        scene.profile(json!({"metadata": {"labels": {"team": "edge"}}}));
        scene.expect("complete 3/3: 3 updated");

        scene.profile(json!({"spec": {"retryOptions": {"limit": 9}}}));
        scene.expect("progressing 0/3: 3 waiting");
    }
}

#[test]
fn older_releases_drop_an_explicit_false_from_the_copy() {
    let chart = |create| {
        let options = json!({"options": {"installOptions": {"createNamespace": create}}});
        json!({"helmCharts": [edit(&spec("1")["helmCharts"][0], options)]})
    };
    let mut scene = Scene::new(false);
    scene.create(chart(false));
    scene.deploy(&CLUSTERS);
    scene.summary("c1", json!({"spec": {"clusterProfileSpec": chart(true)}}));
    scene.expect("complete 3/3: 3 updated");
    scene.profile(json!({"spec": chart(true)}));
    scene.expect("progressing 1/3: 1 updated, 2 waiting");
}

#[test]
fn a_summary_belongs_to_its_owner_whatever_its_name_and_labels() {
    let mut world = World::new();
    let referring_to = |namespace| {
        let values_from =
            json!({"registryCredentialsConfig": {"credentials": {"name": "pull", "namespace": namespace}}});
        json!({"helmCharts": [edit(&spec("1")["helmCharts"][0], values_from)]})
    };
    let wanted = profile("ingress", &referring_to("elsewhere"), &["c1", "c1"]);
    world.put(&SVELTOS_CLUSTERS, &cluster("c1"));
    world.put(&CLUSTER_PROFILES, &wanted);
    world.put(&PROFILES, &edit(&wanted, json!({"metadata": {"namespace": NAMESPACE}})));
    let copy = summary("ingress", "c1", &referring_to(NAMESPACE), "Provisioned", world.now);
    let owned = json!({"name": "x7f3", "ownerReferences": [{"kind": "Profile", "name": "ingress"}]});
    world.put(&SUMMARIES, &edit(&copy, json!({"metadata": owned})));
    assert_eq!(world.standing("Profile", "fleet/ingress"), "complete 1/1: 1 updated");
    assert_eq!(world.standing(KIND, "ingress"), "progressing 0/1: 1 waiting");

    // The label serves where there is no owner, and a ClusterProfile's namespaces do count.
    world.put(&SUMMARIES, &edit(&copy, json!({"metadata": {"ownerReferences": null}})));
    assert_eq!(world.standing(KIND, "ingress"), "progressing 0/1: 1 waiting");
    world.put(&CLUSTER_PROFILES, &profile("ingress", &referring_to(NAMESPACE), &["c1"]));
    assert_eq!(world.standing(KIND, "ingress"), "complete 1/1: 1 updated");
}

#[test]
fn a_summary_that_is_being_deleted_has_not_been_handed_anything() {
    let mut scene = settled();
    scene.summary("c3", json!({"metadata": {"deletionTimestamp": scene.watching.now}}));
    scene.expect_target("c3", "waiting AwaitingController");
}

#[test]
fn a_dump_without_summaries_is_judged_by_the_lists_or_not_at_all() {
    let mut scene = Scene::new(false);
    for name in ["c4", "c5"] {
        scene.cluster(name, cluster(name));
    }
    scene.cluster("c4", json!({"spec": {"paused": true}}));
    scene.cluster("c5", json!({"status": {"ready": false}}));
    scene.create(json!({"maxUpdate": 1}));
    scene.release("2");
    scene.matching(&["c1", "c2", "c3", "c4", "c5"]);
    let mut dump = |updated, updating, lacking| {
        scene.lists(updated, updating);
        scene.restarted.restart();
        scene.restarted.set_health(lacking, Health::NotInDump);
        (scene.restarted.standing(KIND, "ingress"), scene.restarted.report(KIND, "ingress").generation_lag())
    };
    let (standing, lag) = dump(&["c1"], &["c2"], &SUMMARIES);
    assert_eq!(standing, "progressing 1/5: 1 updated, 1 updating, 1 waiting, 1 paused, 1 notReady");
    assert_eq!(lag, None);
    assert_eq!(dump(&[], &[], &SUMMARIES).0, "unknown ?/5: 5 unknown");
    assert_eq!(dump(&["c1"], &["c2"], &SVELTOS_CLUSTERS).0, "unknown ?/5: 5 unknown");
}

#[test]
fn heartbeats_and_retries_are_not_judged_again() {
    let mut scene = settled();
    scene.release("2");
    scene.start(&CLUSTERS);
    scene.fail("c3", QUOTA);
    let before = scene.watching.report(KIND, "ingress");
    scene.pass(minutes(1));
    scene.cluster("c1", json!({"status": {"agentLastReportTime": scene.watching.now}}));
    scene.report(&["c2"], "Provisioning");
    scene.fail("c3", QUOTA);
    assert!(std::sync::Arc::ptr_eq(&before, &scene.watching.report(KIND, "ingress")));
}

#[test]
fn a_status_that_is_no_newer_than_the_spec_proves_nothing() {
    // The last deployment ended in the second of the handover, or by a clock that runs an hour ahead.
    for (clock_lead, pause) in [(0, 0), (60, 1)] {
        let mut scene = Scene::settled(true, json!({}));
        let applied = scene.watching.now.plus(minutes(clock_lead));
        CLUSTERS.into_iter().for_each(|name| scene.feature(name, json!({"lastAppliedTime": applied})));
        scene.pass(minutes(pause));
        scene.release("2");
        scene.hand(&CLUSTERS);
        scene.expect("progressing 0/3: 3 updating");
    }
}
