//! Profiles that depend on one another, or compete.

use rollout_exporter::model::Phase;
use serde_json::{Value, json};

use super::scene::{CLUSTERS, KIND, QUOTA, Scene, UNHEALTHY};
use crate::harness::minutes;

fn as_profile(scene: &mut Scene, name: &'static str, action: impl FnOnce(&mut Scene)) {
    let own = std::mem::replace(&mut scene.name, name);
    action(scene);
    scene.name = own;
}

fn wait_for(scene: &mut Scene, dependency: &str, clusters: &[&str]) {
    scene.hand(clusters);
    let message = format!("ClusterProfile {dependency} is a dependency and it is not fully deployed yet");
    clusters.iter().for_each(|name| scene.summary(name, json!({"status": {"dependencies": message}})));
}

fn proceed(scene: &mut Scene, cluster: &str) {
    scene.summary(cluster, json!({"status": {"dependencies": "All dependencies deployed"}}));
    scene.report(&[cluster], "Provisioning");
}

/// `base` is on its way to every cluster. `ingress` has one slot, and c3 waits for `base` in it.
fn behind_base(has_managed_fields: bool, base_options: Value) -> Scene {
    let mut scene = Scene::new(has_managed_fields);
    as_profile(&mut scene, "base", |scene| {
        scene.create(base_options);
        scene.start(&CLUSTERS);
    });
    scene.create(json!({"dependsOn": ["base"], "maxUpdate": 1}));
    scene.lists(&[], &["c3"]);
    wait_for(&mut scene, "base", &["c3"]);
    scene
}

#[test]
fn a_slow_dependency_lends_its_progress_and_its_deadline() {
    for (has_managed_fields, step) in [(true, 29), (false, 29), (true, 100)] {
        let mut scene = behind_base(has_managed_fields, json!({}));
        if step > 30 {
            let annotations = json!({"rollout-exporter/progress-deadline": "2h"});
            as_profile(&mut scene, "base", |scene| scene.profile(json!({"metadata": {"annotations": annotations}})));
        }
        scene.expect_target("c3", "updating DependencyPending");
        for name in CLUSTERS {
            scene.quiet_for(step, |_| {});
            as_profile(&mut scene, "base", |scene| scene.report(&[name], "Provisioned"));
        }
        proceed(&mut scene, "c3");
        scene.quiet_for(29, |scene| scene.fail("c3", UNHEALTHY));
        scene.pass(minutes(2));
        assert_eq!(scene.watching.report(KIND, "ingress").phase, Phase::Stalled);
    }
}

#[test]
fn a_held_dependency_holds_its_dependents_and_their_queues() {
    let paused = json!({"metadata": {"annotations": {"profile.projectsveltos.io/paused": ""}}});
    for (hold, release) in [
        (json!({"spec": {"syncMode": "DryRun"}}), json!({"spec": {"syncMode": "Continuous"}})),
        (paused, json!({"metadata": {"annotations": null}})),
    ] {
        let mut scene = behind_base(true, json!({}));
        as_profile(&mut scene, "base", |scene| scene.profile(hold));
        as_profile(&mut scene, "dashboard", |scene| {
            scene.create(json!({"dependsOn": ["ingress"]}));
            wait_for(scene, "ingress", &CLUSTERS);
            scene.pass(minutes(600));
            scene.expect("held 0/3: 3 paused");
        });
        scene.expect("held 0/3: 3 paused");
        scene.expect_target("c1", "paused DependencyHeld");
        as_profile(&mut scene, "base", |scene| scene.profile(release));
        scene.quiet_for(29, |_| {});
        scene.expect("progressing 0/3: 1 updating, 2 waiting");
    }
}

#[test]
fn a_missing_stuck_or_circular_dependency_stalls() {
    let mut missing = Scene::new(true);
    missing.create(json!({"dependsOn": ["base"]}));
    wait_for(&mut missing, "base", &CLUSTERS);
    missing.expect_target("c1", "waiting DependencyPending");
    for mut scene in [missing, behind_base(true, json!({})), behind_base(true, json!({"dependsOn": ["ingress"]}))] {
        scene.quiet_for(30, |_| {});
        scene.pass(minutes(1));
        assert_eq!(scene.watching.report(KIND, "ingress").phase, Phase::Stalled);
    }
}

#[test]
fn a_failure_from_before_the_wait_is_not_what_is_in_the_way() {
    let mut scene = Scene::settled(true, json!({"dependsOn": ["base"]}));
    scene.fail("c1", QUOTA);
    scene.pass(minutes(1));
    scene.release("2");
    scene.hand(&CLUSTERS);
    scene.feature("c2", json!({"status": "Failed", "failureMessage": "cluster is not ready"}));
    scene.fail("c3", QUOTA);
    wait_for(&mut scene, "base", &CLUSTERS);
    scene.expect("progressing 0/3: 2 waiting, 1 failed");
    scene.expect_target("c3", "failed DeploymentFailed");
}

fn lose_release(scene: &mut Scene, message: &str) {
    scene.fail("c1", message);
    scene.feature("c1", json!({"status": "FailedNonRetriable"}));
    scene.summary("c1", json!({"status": {"helmReleaseSummaries": [{"status": "Conflict"}]}}));
}

fn lose_resource(scene: &mut Scene, winner: &str) {
    let message = format!(
        "processing ConfigMap fleet/rules: A conflict was detected while deploying resource Role:web/reader. \
         The Sveltos profile currently deploying this resource is ClusterProfile {winner};\n"
    );
    scene.fail("c1", &message);
}

#[test]
fn a_conflict_is_a_failure_unless_the_winner_is_meant_to_win() {
    let losses: [fn(&mut Scene); 2] = [
        |scene| lose_release(scene, "cannot manage chart web/ingress. ClusterSummary rival-sveltos-c1 managing it.\n"),
        |scene| lose_resource(scene, "rival"),
    ];
    for lose in losses {
        for (own, rival_tier, expected) in [
            (json!({}), 100, "failed Conflict"),
            (json!({}), 50, "paused Overridden"),
            (json!({"continueOnConflict": true}), 100, "paused Overridden"),
        ] {
            let mut scene = Scene::settled(true, own);
            for (name, tier) in [("rival", rival_tier), ("bystander", 1)] {
                as_profile(&mut scene, name, |scene| {
                    scene.create(json!({"tier": tier}));
                    scene.deploy(&CLUSTERS);
                });
            }
            lose(&mut scene);
            scene.expect_target("c1", expected);
        }
    }
}

#[test]
fn where_no_winner_is_named_any_lower_tier_on_the_cluster_counts() {
    let mut scene = Scene::settled(true, json!({}));
    lose_release(&mut scene, "cannot manage chart web/ingress.");
    scene.expect_target("c1", "failed Conflict");
    as_profile(&mut scene, "rival", |scene| {
        scene.create(json!({"tier": 50}));
        scene.deploy(&["c1"]);
    });
    scene.expect_target("c1", "paused Overridden");
    scene.report(&["c1"], "Provisioned");
    scene.expect_target("c1", "updated UpToDate");
}

#[test]
fn a_profile_in_conflict_with_itself_has_failed() {
    let mut scene = Scene::settled(true, json!({"continueOnConflict": true}));
    lose_resource(&mut scene, "ingress");
    scene.expect_target("c1", "failed DeploymentFailed");
}
