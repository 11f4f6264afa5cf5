//! Fleets that Sveltos's own status shows as finished, each beside a twin that really is.

use rollout_exporter::{
    engine::Health,
    systems::{capi_cluster::CAPI_CLUSTERS, sveltos::GIT_REPOSITORIES},
};
use serde_json::{Value, json};

use super::{
    fixtures::{NAMESPACE, cluster},
    scene::{CLUSTERS, KIND, Scene},
};
use crate::harness::{edit, minutes};

const COMPLETE: &str = "complete 3/3: 3 updated";

fn selecting_shops() -> Scene {
    Scene::settled(true, json!({"clusterSelector": {"matchLabels": {"role": "shop"}}}))
}

fn joining(role: &str, status: Value) -> Value {
    edit(&cluster("c4"), json!({"metadata": {"labels": {"role": role}}, "status": status}))
}

#[test]
fn a_selected_cluster_that_was_never_ready_is_a_target() {
    let mut scene = selecting_shops();
    scene.cluster("c4", joining("depot", json!({"ready": null, "failureMessage": "connection refused"})));
    scene.expect(COMPLETE);
    scene.cluster("c4", json!({"metadata": {"labels": {"role": "shop"}}}));
    scene.expect("held 3/4: 3 updated, 1 notReady");
    assert_eq!(scene.watching.message(KIND, "ingress", "c4"), "connection refused");
    scene.cluster("c4", json!({"metadata": {"deletionTimestamp": scene.watching.now}}));
    scene.expect(COMPLETE);
}

#[test]
fn a_cluster_that_joins_while_the_controller_is_down_stalls_and_an_empty_selector_selects_none() {
    let mut scene = selecting_shops();
    scene.cluster("c4", joining("shop", json!({})));
    scene.quiet_for(30, |_| {});
    scene.pass(minutes(1));
    scene.expect("stalled 3/4: 3 updated, 1 waiting");

    let mut scene = Scene::settled(true, json!({"clusterSelector": {}}));
    scene.cluster("c4", joining("shop", json!({})));
    scene.expect(COMPLETE);
}

#[test]
fn a_cluster_api_cluster_that_sveltos_may_be_told_to_ignore_never_pages() {
    let mut scene = selecting_shops();
    let metadata = json!({"name": "c4", "namespace": NAMESPACE, "labels": {"role": "shop"}});
    scene.write(&CAPI_CLUSTERS, "c4", json!({"metadata": metadata, "status": {"controlPlaneReady": true}}));
    scene.pass(minutes(600));
    scene.expect_target("c4", "paused NotOnboarded");
    scene.release("2");
    scene.deploy(&CLUSTERS);
    scene.expect(COMPLETE);
    assert_eq!(scene.watching.report(KIND, "ingress").skipped, Some(1));
}

#[test]
fn an_old_provisioned_is_not_believed_beside_an_old_release() {
    for (wanted, installed, expected) in
        [("2.0.0", "1.0.0", "stalled 0/3: 3 updating"), ("v2.0.0", "2.0.0+build", COMPLETE), ("2.x", "2.4.1", COMPLETE)]
    {
        let mut scene = Scene::settled(true, json!({}));
        let release = json!({"releaseName": "ingress", "releaseNamespace": "ingress", "status": "Managing", "chartVersion": installed});
        CLUSTERS.iter().for_each(|name| scene.summary(name, json!({"status": {"helmReleaseSummaries": [release]}})));
        scene.release(wanted);
        scene.hand(&CLUSTERS);
        scene.pass(minutes(31));
        scene.restarted.restart();
        assert_eq!(scene.restarted.standing(KIND, "ingress"), expected, "{wanted}");
    }
}

#[test]
fn an_old_provisioned_is_not_believed_when_the_edit_made_the_others_deploy() {
    let mut scene = Scene::settled(true, json!({}));
    scene.profile(json!({"spec": {"reloader": true}}));
    scene.hand(&CLUSTERS);
    scene.deploy(&["c1", "c2"]);
    scene.expect("progressing 2/3: 2 updated, 1 updating");
    scene.pass(minutes(31));
    scene.expect("stalled 2/3: 2 updated, 1 updating");

    // One cluster that corrects its drift just after an edit that deploys nothing.
    let mut scene = Scene::settled(true, json!({}));
    scene.profile(json!({"spec": {"maxUpdate": 5}}));
    scene.hand(&CLUSTERS);
    scene.deploy(&["c1"]);
    scene.pass(minutes(31));
    scene.expect(COMPLETE);
}

#[test]
fn extra_labels_alone_are_held_until_the_next_deployment() {
    for field in ["extraLabels", "extraAnnotations"] {
        let mut scene = Scene::settled(true, json!({}));
        scene.profile(json!({"spec": {field: {"team": "web"}}}));
        scene.hand(&CLUSTERS);
        scene.pass(minutes(600));
        scene.expect("held 0/3: 3 paused");
        scene.expect_cause("3 clusters not deployed again since a change: extraLabels or extraAnnotations");
        scene.release("2");
        scene.deploy(&CLUSTERS);
        scene.expect(COMPLETE);
    }
}

fn publish(scene: &mut Scene, revision: &str) {
    let artifact = json!({"revision": revision, "lastUpdateTime": scene.watching.now});
    let metadata = json!({"name": "charts", "namespace": "flux"});
    scene.write(&GIT_REPOSITORIES, "charts", json!({"metadata": metadata, "status": {"artifact": artifact}}));
}

fn deployed_from_git() -> Scene {
    let mut scene = Scene::new(true);
    publish(&mut scene, "main@1");
    scene.pass(minutes(1));
    scene.create(json!({"helmCharts": [{"repositoryURL": "gitrepository://flux/charts/ingress", "releaseName": "a"}]}));
    scene.deploy(&CLUSTERS);
    scene.pass(minutes(600));
    scene.expect(COMPLETE);
    scene
}

#[test]
fn a_new_revision_in_a_flux_source_has_to_reach_every_cluster() {
    let mut scene = deployed_from_git();
    publish(&mut scene, "main@2");
    scene.expect("progressing 0/3: 3 waiting");
    scene.deploy(&["c1", "c2"]);
    scene.expect_cause("1 cluster waiting to deploy a new revision: GitRepository flux/charts");
    scene.pass(minutes(31));
    scene.expect("stalled 2/3: 2 updated, 1 waiting");
    scene.cluster("c3", json!({"spec": {"paused": true}}));
    scene.expect("held 2/3: 2 updated, 1 paused");
    scene.watching.set_health(&GIT_REPOSITORIES, Health::Forbidden);
    assert_eq!(scene.watching.standing(KIND, "ingress"), "complete 3/3: 2 updated, 1 paused");
}

#[test]
fn an_artifact_that_is_only_built_again_never_pages() {
    let mut scene = deployed_from_git();
    publish(&mut scene, "main@1");
    scene.quiet_for(60, |_| {});
    assert_eq!(scene.watching.standing(KIND, "ingress"), COMPLETE);
}

#[test]
fn a_source_that_cannot_be_fetched_is_an_error() {
    let mut scene = deployed_from_git();
    let ready = json!({"type": "Ready", "status": "False", "lastTransitionTime": scene.watching.now, "message": "no such branch"});
    scene.write(&GIT_REPOSITORIES, "charts", json!({"status": {"conditions": [ready]}}));
    scene.quiet_for(30, |_| {});
    scene.pass(minutes(1));
    scene.expect("stalled 3/3: 3 updated");
    scene.expect_cause("a Flux source cannot be fetched: GitRepository flux/charts");
}
