//! A Bundle beside its BundleDeployments and its GitRepo, and what its summary tells without them.

use rollout_exporter::{
    engine::Health,
    model::{Phase, Time},
    systems::fleet::{self, BUNDLES, DEPLOYMENTS, GIT_REPOS},
};
use serde_json::{Value, json};

use super::fixtures::{NAMESPACE, bundle};
use crate::{
    harness::{World, edit, minutes},
    openshift::fixtures::written,
};

const KIND: &str = "Bundle";
const NAME: &str = "fleet-default/web";
const DEPENDENCY: &str = "dependent bundle(s) are not ready: [base]";

fn failing(r#type: &str, message: &str, at: Time) -> Value {
    json!([{"type": r#type, "status": "False", "message": message, "lastUpdateTime": at}])
}

/// It has applied the latest content and is ready.
fn deployment(bundle: &str, cluster: &str, at: Time) -> Value {
    let labels = json!({
        "fleet.cattle.io/bundle-name": bundle, "fleet.cattle.io/bundle-namespace": NAMESPACE,
        "fleet.cattle.io/cluster": cluster, "fleet.cattle.io/cluster-namespace": NAMESPACE,
    });
    let object = json!({
        "metadata": {"name": bundle, "namespace": format!("cluster-{cluster}"), "labels": labels},
        "spec": {"deploymentID": "new", "stagedDeploymentID": "new"},
        "status": {"appliedDeploymentID": "new", "ready": true},
    });
    written(&object, at, at)
}

/// Cluster `a` is finished, and `b` has the patch.
fn world_with(summary: Value, patch: &Value) -> World {
    let mut world = World::of(fleet::systems);
    let unavailable = u64::from(summary["ready"] == 1);
    let labels = json!({"metadata": {"labels": {"fleet.cattle.io/repo-name": "apps", "fleet.cattle.io/commit": "c1"}}});
    world.put(&BUNDLES, &written(&edit(&bundle("web", 2, summary, unavailable), labels), world.now, world.now));
    world.put(&DEPLOYMENTS, &deployment("web", "a", world.now));
    world.put(&DEPLOYMENTS, &edit(&deployment("web", "b", world.now), patch.clone()));
    world
}

#[test]
fn each_cluster_is_named_with_what_holds_it_up() {
    let now = World::start_time();
    let old = |spec: Value| json!({"spec": spec, "status": {"appliedDeploymentID": "old"}});
    let refused = |message| edit(&old(json!({})), json!({"status": {"conditions": failing("Deployed", message, now)}}));
    let unready = |at| {
        let resources = json!([{"kind": "Deployment", "namespace": "shop", "name": "cart"}]);
        json!({"status": {"ready": false, "nonReadyStatus": resources, "conditions": failing("Ready", "no replica", at)}})
    };
    let not_installed =
        json!({"status": {"ready": false, "conditions": failing("Installed", "not installed: bad", now)}});
    for (counter, patch, phase, cause) in [
        ("waitApplied", old(json!({})), Phase::Stalled, "1 cluster yet to apply the change, or offline"),
        ("waitApplied", old(json!({"offSchedule": true})), Phase::Held, "1 cluster outside the schedule"),
        ("waitApplied", old(json!({"paused": true, "deploymentID": null})), Phase::Held, "1 cluster paused"),
        ("errApplied", refused("hook failed"), Phase::Stalled, "1 cluster failed to deploy"),
        (
            "waitingForDependency",
            refused(DEPENDENCY),
            Phase::Stalled,
            "1 cluster waiting for a dependency: Bundle base",
        ),
        ("notReady", not_installed, Phase::Stalled, "1 cluster failed to install"),
        ("notReady", unready(now), Phase::Stalled, "1 cluster not ready since the change: Deployment shop/cart"),
        // It may have fallen sick, or only its message may have changed.
        ("notReady", unready(now.plus(minutes(60))), Phase::Held, "1 cluster not ready: Deployment shop/cart"),
    ] {
        let mut world = world_with(json!({"ready": 1, counter: 1}), &patch);
        world.advance(minutes(120));
        assert_eq!((world.report(KIND, NAME).phase, &*world.cause(KIND, NAME)), (phase, cause), "{patch}");
    }
}

#[test]
fn new_error_text_is_no_progress_and_that_of_a_dependency_is() {
    for (message, phase) in [("hook failed", Phase::Stalled), (DEPENDENCY, Phase::Progressing)] {
        let mut world = world_with(json!({"ready": 1, "errApplied": 1}), &json!({}));
        for attempt in 0..4 {
            let conditions = failing("Deployed", &format!("attempt {attempt}: {message}"), world.now);
            let status = json!({"status": {"appliedDeploymentID": "old", "conditions": conditions}});
            world.put(&DEPLOYMENTS, &edit(&deployment("web", "b", World::start_time()), status));
            world.put(&DEPLOYMENTS, &deployment("base", &format!("c{attempt}"), world.now));
            world.advance(minutes(10));
        }
        assert_eq!(world.report(KIND, NAME).phase, phase);
    }
}

#[test]
fn the_summary_stands_in_for_deployments_that_cannot_be_read() {
    for (counter, state, message, standing, cause) in [
        (
            "notReady",
            "NotReady",
            "not installed: bad",
            "1 updated, 1 failed",
            "Fleet reports errors: Cluster fleet-default/b;",
        ),
        (
            "errApplied",
            "ErrApplied",
            DEPENDENCY,
            "1 updated, 1 waiting",
            "Fleet is waiting: Cluster fleet-default/b (Bundle base);",
        ),
        ("waitingForDependency", "WaitingForDependency", DEPENDENCY, "1 updated, 1 waiting", "Fleet is waiting"),
    ] {
        let entries = json!([{"name": "fleet-default/b", "bundleState": state, "message": message}]);
        let mut world = world_with(json!({"ready": 1, counter: 1, "nonReadyResources": entries}), &json!({}));
        world.set_health(&DEPLOYMENTS, Health::Forbidden);
        world.advance(minutes(31));
        assert_eq!(world.standing(KIND, NAME), &*format!("stalled 1/2: {standing}"));
        assert!(world.cause(KIND, NAME).starts_with(cause), "{}", world.cause(KIND, NAME));
    }
}

#[test]
fn a_commit_that_has_not_become_a_bundle_is_not_complete() {
    let now = World::start_time();
    let stalled = json!([{"type": "Stalled", "status": "True", "message": "no such chart", "lastUpdateTime": now}]);
    for (status, standing) in [
        (json!({"commit": "c1", "gitJobStatus": "Current", "conditions": stalled}), "complete 2/2: 2 updated"),
        (json!({"commit": "c2", "gitJobStatus": "InProgress"}), "stalled 0/2: 2 waiting"),
        (json!({"commit": "c2", "gitJobStatus": "Failed", "conditions": stalled}), "stalled 0/2: 2 waiting"),
        (json!({"commit": "c1", "conditions": failing("GitPolling", "no such host", now)}), "stalled 2/2: 2 updated"),
    ] {
        let mut world = world_with(json!({"ready": 2}), &json!({}));
        world.put(&GIT_REPOS, &json!({"metadata": {"name": "apps", "namespace": NAMESPACE}, "status": status}));
        world.advance(minutes(31));
        assert_eq!(world.standing(KIND, NAME), standing);
    }
}

#[test]
fn an_error_is_dated_by_its_condition_and_a_restored_status_is_not_believed() {
    let mut world = World::of(fleet::systems);
    let settled = bundle("web", 2, json!({"ready": 2}), 0);
    let conditions = failing("Ready", "bad selector", world.ago(minutes(31)));
    world.put(&BUNDLES, &edit(&settled, json!({"status": {"observedGeneration": 1, "conditions": conditions}})));
    assert_eq!(world.standing(KIND, NAME), "stalled 0/2: 2 waiting");
    world.put(&BUNDLES, &edit(&settled, json!({"status": {"observedGeneration": 7}})));
    world.restart();
    assert_eq!(world.standing(KIND, NAME), "progressing 0/2: 2 waiting");
}

/// As Fleet 0.16 leaves them: only the Bundle's counters show that `b` lacks the change.
#[test]
fn a_cluster_in_a_partition_that_was_not_reached_is_not_up_to_date() {
    let behind = |name| json!({"name": format!("fleet-default/{name}"), "bundleState": "WaitApplied"});
    let failing =
        json!({"status": {"appliedDeploymentID": "old", "conditions": failing("Deployed", "no", World::start_time())}});
    let summary = json!({"errApplied": 1, "waitApplied": 1, "nonReadyResources": [behind("a")]});
    let mut world = world_with(summary.clone(), &failing);
    let limited = json!({"spec": {"rolloutStrategy": {"partitions": [{"name": "first"}]}}});
    world.put(&BUNDLES, &written(&edit(&bundle("web", 2, summary, 1), limited), world.now, world.now));
    assert_eq!(world.standing(KIND, NAME), "progressing 0/2: 1 waiting, 1 failed");

    // Between two partitions, or behind one whose limit is zero, no BundleDeployment shows any work.
    let world = &mut world_with(json!({"ready": 0, "waitApplied": 2}), &json!({}));
    assert_eq!(world.standing(KIND, NAME), "held 0/2: 2 paused");
}
