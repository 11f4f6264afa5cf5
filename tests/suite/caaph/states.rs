//! The state of a cluster, for each thing that its objects can say.

use rollout_exporter::{
    model::State::{self, Failed, NotReady, Paused, Unknown, Updated, Updating, Waiting},
    systems::{
        caaph::{CHART_PROXIES, RELEASE_PROXIES},
        capi_cluster::CAPI_CLUSTERS,
    },
};
use serde_json::{Value, json};

use super::fixtures::*;
use crate::harness::{World, edit};

const UP_TO_DATE: (State, &str, bool) = (Updated, "UpToDate", true);
const WAITING: (State, &str, bool) = (Waiting, "AwaitingController", false);

/// The cluster `a` has been handed version 2.
fn upgrading() -> Fleet {
    let mut fleet = Fleet::settled(&["a"]);
    fleet.edit(json!({"version": "2.0.0"}));
    fleet.hand(&["a"]);
    fleet
}

#[test]
fn ready_on_the_old_chart_is_not_updated() {
    let fields = ["version", "chartName", "repoURL", "namespace", "releaseName", "valuesTemplate"];
    for field in fields {
        let mut fleet = Fleet::settled(&["a"]);
        fleet.edit(json!({field: "other"}));
        fleet.pass("UpToDate");
        assert_eq!(fleet.verdict("a"), WAITING, "{field}");
    }
    let mut fleet = upgrading();
    assert_eq!(fleet.verdict("a"), (Updating, "Deploying", false));
    fleet.attempt("a", |release, _| old_style(release));
    assert_eq!(fleet.verdict("a"), (Updating, "Deploying", false));
    fleet.attempt("a", |release, at| old_style(&deployed(release, at)));
    assert_eq!(fleet.verdict("a"), UP_TO_DATE);
}

#[test]
fn fields_that_are_never_copied_are_held_and_not_waited_for() {
    let mut fleet = Fleet::settled(&["a"]);
    fleet.edit(
        json!({"options": {"wait": true}, "credentials": {"key": "k"}, "tlsConfig": {"insecureSkipTLSVerify": true}}),
    );
    fleet.expect("progressing 0/1: 1 paused");
    assert_eq!(fleet.world.report(KIND, ROLLOUT).generation_lag(), Some(1));
    fleet.pass("UpToDate");
    fleet.expect("held 0/1: 1 paused");
}

#[test]
fn each_ending_of_an_attempt_in_both_condition_styles() {
    let of_helm = [
        ("PreparingToHelmInstall", "", (Updating, "Deploying")),
        ("HelmReleasePending", "", (Updating, "ReleasePending")),
        (HELM_FAILED, "chart \"cni\" version \"2.0.0\" not found", (Failed, "DeploymentFailed")),
        (HELM_FAILED, UNREACHABLE, (NotReady, "ClusterUnreachable")),
        ("SomethingNewFailed", "", (Failed, "DeploymentFailed")),
        ("SomethingNew", "", (NotReady, "ReleaseNotReady")),
    ];
    // `HelmReleaseReady` stays True from the old version in each of these.
    let of_access = [
        ("WaitingForControlPlaneAvailable", (NotReady, "ClusterNotReady")),
        ("NotAvailable", (NotReady, "ClusterNotReady")),
        ("GetCredentialsFailed", (Failed, "RepositorySecretUnreadable")),
        ("GetCACertificateFailed", (Failed, "RepositorySecretUnreadable")),
        ("GetKubeconfigFailed", (NotReady, "ClusterUnreachable")),
        ("GetClusterFailed", (NotReady, "ClusterUnreachable")),
    ];
    for style in [Value::clone, old_style] {
        for (reason, message, (state, ours)) in of_helm {
            let mut fleet = upgrading();
            fleet.attempt("a", |release, at| style(&helm_says(release, reason, message, at)));
            assert_eq!(fleet.verdict("a"), (state, ours, false), "{reason}: {message}");
        }
        for (reason, (state, ours)) in of_access {
            let mut fleet = upgrading();
            fleet.attempt("a", |release, at| style(&unavailable(release, reason, at)));
            assert_eq!(fleet.verdict("a"), (state, ours, false), "{reason}");
        }
    }
}

#[test]
fn a_new_release_is_updating_until_helm_has_finished() {
    let mut fleet = Fleet::settled(&[]);
    fleet.join("a");
    fleet.pass("UpToDate");
    assert_eq!(fleet.verdict("a"), (Updating, "Deploying", false));
    fleet.attempt("a", |release, _| edit(release, json!({"status": null})));
    assert_eq!(fleet.verdict("a"), (Updating, "Deploying", false));
}

#[test]
fn errors_on_a_cluster_that_is_being_built_are_not_failures_in_either_version() {
    let initialized = json!([{"type": "ControlPlaneInitialized", "status": "True"}]);
    let versions = [
        ("v1beta1", json!({"conditions": initialized})),
        ("v1beta1", json!({"conditions": null, "controlPlaneReady": true})),
        ("v1beta2", json!({"conditions": null, "initialization": {"controlPlaneInitialized": true}})),
    ];
    for (version, status) in versions {
        let api_version = format!("cluster.x-k8s.io/{version}");
        let mut fleet = Fleet::settled(&[]);
        fleet.join("a");
        fleet.fail("a", "EOF");
        fleet.patch_cluster("a", json!({"apiVersion": api_version, "status": null}));
        assert_eq!(fleet.verdict("a"), (NotReady, "ClusterNotReady", false));
        fleet.patch_cluster("a", json!({"apiVersion": api_version, "status": status}));
        assert_eq!(fleet.verdict("a"), (Failed, "DeploymentFailed", false));
    }
}

#[test]
fn a_failure_on_a_cluster_that_cluster_api_cannot_reach_is_not_work() {
    let mut fleet = upgrading();
    fleet.fail("a", "context deadline exceeded");
    fleet.patch_cluster("a", json!({"status": {"conditions": [{"type": "RemoteConnectionProbe", "status": "False"}]}}));
    assert_eq!(fleet.verdict("a"), (NotReady, "ClusterUnreachable", false));
}

#[test]
fn trouble_after_a_deployment_leaves_the_cluster_up_to_date() {
    for upgraded in [false, true] {
        let settled = |version: &str| {
            let mut fleet = Fleet::settled_with(json!({"version": version}), &["a"]);
            if upgraded {
                fleet.roll_out(json!({"valuesTemplate": "mtu: 9000"}), &["a"]);
                fleet.wait(10);
            }
            fleet
        };
        for (message, reason) in [(UNREACHABLE, "ClusterUnreachable"), ("index.yaml: 503", "RecheckFailed")] {
            let mut fleet = settled("1.0.0");
            fleet.fail("a", message);
            assert_eq!(fleet.verdict("a"), (NotReady, reason, true));
            fleet.wait(600);
            fleet.expect("complete 1/1: 1 notReady");
        }
        for (theirs, ours) in [("GetKubeconfigFailed", "ClusterUnreachable"), ("GetCredentialsFailed", "RecheckFailed")]
        {
            let mut fleet = settled("1.0.0");
            fleet.attempt("a", |release, at| unavailable(release, theirs, at));
            assert_eq!(fleet.verdict("a"), (NotReady, ours, true));
        }
        // Here the failure may be that of a newer chart.
        for floating in ["", "^1.0.0", "1.x", "1.0"] {
            let mut fleet = settled(floating);
            fleet.fail("a", "template: cni/templates/x.yaml: nil pointer");
            assert_eq!(fleet.verdict("a"), (Failed, "DeploymentFailed", false), "{floating}");
        }
    }
}

#[test]
fn a_first_failure_long_after_the_edit_is_no_mere_recheck() {
    let mut fleet = upgrading();
    fleet.wait(90);
    fleet.fail("a", "chart \"cni\" version \"2.0.0\" not found");
    assert_eq!(fleet.verdict("a"), (Failed, "DeploymentFailed", false));
    fleet.pass("UpToDate");
    assert_eq!(fleet.verdict("a"), (Failed, "DeploymentFailed", false));
    // In the old style each new message moves the transition time.
    fleet.wait(5);
    let retried = json!([{"type": "HelmReleaseReady", "status": "False", "reason": HELM_FAILED, "lastTransitionTime": fleet.world.now}]);
    fleet.attempt("a", |release, _| {
        let mut release = old_style(release);
        release["status"]["conditions"][1] = retried[0].clone();
        release
    });
    assert_eq!(fleet.verdict("a"), (Failed, "DeploymentFailed", false));
}

#[test]
fn a_reinstall_goes_through_the_old_release_s_deletion() {
    let mut fleet = Fleet::settled(&["a"]);
    fleet.edit(json!({"namespace": "cni"}));
    fleet.attempt("a", deleting);
    assert_eq!(fleet.verdict("a"), (Updating, "Reinstalling", false));
    let endings = [
        ("HelmReleaseDeletionFailed", "forbidden", (Failed, "UninstallFailed", false)),
        ("HelmReleaseGetFailed", "forbidden", (Failed, "UninstallFailed", false)),
        ("HelmReleaseGetFailed", UNREACHABLE, (NotReady, "ClusterUnreachable", false)),
        ("HelmReleaseDeleted", "", (Updating, "Reinstalling", false)),
    ];
    for (reason, message, verdict) in endings {
        fleet.attempt("a", |release, at| helm_says(release, reason, message, at));
        assert_eq!(fleet.verdict("a"), verdict);
    }
    fleet.world.delete(&RELEASE_PROXIES, &fleet.release("a"));
    assert_eq!(fleet.verdict("a"), WAITING);
}

#[test]
fn a_generated_release_name_is_no_edit_but_clearing_a_name_is() {
    let mut fleet = Fleet::settled_with(json!({"releaseName": null, "namespace": null}), &["a"]);
    let filled_in = json!({"releaseName": "cni-1780315200", "namespace": "default"});
    fleet.attempt("a", |release, at| respecified(&annotated(release, GENERATED_NAME), filled_in, at));
    fleet.expect("complete 1/1: 1 updated");

    let mut fleet = Fleet::settled(&["a"]);
    fleet.edit(json!({"releaseName": null}));
    assert_eq!(fleet.verdict("a"), WAITING);
}

#[test]
fn a_pause_holds_only_what_has_not_been_handed_over() {
    let mut fleet = Fleet::settled(&["a", "b"]);
    fleet.patch_cluster("a", json!({"spec": {"paused": true}}));
    fleet.patch_cluster("b", json!({"metadata": {"annotations": {PAUSED: ""}}}));
    fleet.expect("complete 2/2: 2 updated");
    fleet.edit(json!({"version": "2.0.0"}));
    assert_eq!([fleet.verdict("a"), fleet.verdict("b")], [(Paused, "ClusterPaused", false), WAITING]);

    fleet.change_chart(|chart, _| annotated(chart, PAUSED));
    assert_eq!(fleet.verdict("b"), (Paused, "ChartProxyPaused", false));

    let mut fleet = upgrading();
    fleet.patch_cluster("a", json!({"spec": {"paused": true}}));
    assert_eq!(fleet.verdict("a"), (Updating, "Deploying", false));
    fleet.attempt("a", |release, _| annotated(release, PAUSED));
    assert_eq!(fleet.verdict("a"), (Paused, "ReleaseProxyPaused", false));
}

#[test]
fn install_once_never_delivers_an_edit() {
    let once = || json!({"reconcileStrategy": "InstallOnce"});
    for field in ["version", "chartName", "releaseName", "valuesTemplate"] {
        let mut fleet = Fleet::settled_with(once(), &["a"]);
        fleet.attempt("a", |release, at| unavailable(release, "GetKubeconfigFailed", at));
        assert_eq!(fleet.verdict("a"), UP_TO_DATE);
        fleet.edit(json!({field: "other"}));
        assert_eq!(fleet.verdict("a"), (Paused, "InstallOnce", false), "{field}");
    }

    // Before the first success a new version is followed, and a new chart name is not.
    let mut fleet = Fleet::settled_with(once(), &[]);
    fleet.join("a");
    fleet.fail("a", "not found");
    fleet.edit(json!({"chartName": "other"}));
    assert_eq!(fleet.verdict("a"), (Failed, "DeploymentFailed", false));
    fleet.edit(json!({"version": "2.0.0"}));
    assert_eq!(fleet.verdict("a"), WAITING);
}

#[test]
fn install_once_loses_an_edit_that_arrives_during_the_install() {
    let mut fleet = Fleet::settled_with(json!({"reconcileStrategy": "InstallOnce"}), &["a"]);
    fleet.edit(json!({"version": "2.0.0"}));
    fleet.hand(&["a"]);
    fleet.attempt("a", |release, _| edit(release, json!({"status": {"observedGeneration": 2}})));
    assert_eq!(fleet.verdict("a"), (Paused, "InstallOnce", false));
}

#[test]
fn targets_are_the_selected_clusters_that_exist() {
    let mut fleet = Fleet::settled(&["a", "deleting", "gone", "left"]);
    let now = fleet.world.now;
    fleet.patch_cluster("deleting", json!({"metadata": {"deletionTimestamp": now}}));
    fleet.world.delete(&CAPI_CLUSTERS, &cluster("gone", now));
    fleet.patch_cluster("left", json!({"metadata": {"labels": null}}));
    fleet.patch_cluster("elsewhere", json!({"metadata": {"namespace": "other"}}));
    fleet.change_chart(|chart, at| passed(chart, &["a", "a", "deleting", "gone"], "UpToDate", at));
    fleet.expect("complete 1/1: 1 updated");
    assert_eq!(fleet.world.report(KIND, ROLLOUT).skipped, Some(3));

    // The controller has not noticed this one.
    fleet.patch_cluster("new", json!({}));
    fleet.expect("progressing 1/2: 1 updated, 1 waiting");
}

#[test]
fn a_chart_without_status_has_its_targets_already() {
    let mut world = World::new();
    world.put(&CAPI_CLUSTERS, &cluster("a", world.now));
    let everything = json!({"spec": {"clusterSelector": {"matchLabels": null}}, "status": {"matchingClusters": null}});
    world.put(&CHART_PROXIES, &edit(&chart(world.now), everything));
    assert_eq!(world.standing(KIND, ROLLOUT), "progressing 0/1: 1 waiting");
    assert_eq!(world.report(KIND, ROLLOUT).generation_lag(), Some(1));
}

#[test]
fn a_controller_too_old_for_generations_has_no_lag() {
    let mut fleet = Fleet::settled(&["a"]);
    let ancient = |object: &Value, _| edit(&old_style(object), json!({"status": {"observedGeneration": null}}));
    fleet.change_chart(ancient);
    fleet.attempt("a", ancient);
    fleet.expect("complete 1/1: 1 updated");
    assert_eq!(fleet.world.report(KIND, ROLLOUT).generation_lag(), None);
}

#[test]
fn two_live_releases_for_one_cluster_fail_it() {
    let mut fleet = Fleet::settled(&["a"]);
    let twin = edit(&fleet.release("a"), json!({"metadata": {"name": "twin"}}));
    fleet.world.put(&RELEASE_PROXIES, &twin);
    assert_eq!(fleet.verdict("a"), (Failed, "DuplicateReleases", false));
    fleet.world.put(&RELEASE_PROXIES, &deleting(&twin, fleet.world.now));
    assert_eq!(fleet.verdict("a"), UP_TO_DATE);
}

#[test]
fn an_undecodable_object_makes_its_target_or_rollout_unknown() {
    let mut fleet = Fleet::settled(&["a", "b", "c"]);
    fleet.attempt("a", |release, _| edit(release, json!({"status": {"conditions": 7}})));
    fleet.patch_cluster("b", json!({"spec": {"paused": "perhaps"}}));
    assert_eq!(fleet.verdict("a"), (Unknown, "Unreadable", false));
    fleet.expect("unknown 1/3: 1 updated, 2 unknown");
    fleet.edit(json!({"version": []}));
    fleet.expect("unknown ?/?");
}

#[test]
fn a_fork_s_steps_limit_concurrency_and_leave_work() {
    let mut fleet = Fleet::settled(&["a", "b", "c"]);
    for (size, limit) in [(json!(2), Some(2)), (json!("34%"), Some(2)), (json!("1%"), Some(1)), (json!("many"), None)] {
        fleet.edit(json!({"rolloutStepSize": size}));
        fleet.pass("UpToDate");
        let completed = "HelmReleaseProxiesRolloutCompleted";
        fleet.change_chart(|chart, now| with_condition(chart, completed, true, "", "", now));
        assert_eq!(fleet.world.report(KIND, ROLLOUT).max_concurrent, None, "an upgrade has no steps");
        fleet.change_chart(|chart, now| with_condition(chart, completed, false, "", "", now));
        assert_eq!(fleet.world.report(KIND, ROLLOUT).max_concurrent, limit);
    }
    fleet.pass("UpToDate");
    let completed = "HelmReleaseProxiesRolloutCompleted";
    fleet.change_chart(|chart, at| {
        with_condition(chart, completed, false, "HelmReleaseProxiesRolloutNotComplete", "", at)
    });
    fleet.expect("progressing 3/3: 3 updated");
    fleet.edit(json!({"valuesTemplate": "name: {{ .Cluster.metadata.name }}"}));
    fleet.hand(&["a"]);
    assert_eq!([fleet.verdict("a"), fleet.verdict("b")], [(Updating, "Deploying", false), (Waiting, "Queued", false)]);
}
