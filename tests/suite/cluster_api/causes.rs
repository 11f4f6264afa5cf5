//! What a stuck pool says is in its way.

use rollout_exporter::systems::cluster_api::DEPLOYMENTS;
use serde_json::json;

use super::fixtures::*;
use crate::harness::World;

#[test]
fn a_deletion_names_what_it_waits_for() {
    let budget = "Drain not completed yet:\n* Pods shop/db-0, shop/db-1: cannot evict pod as it would violate the pod's \
                  disruption budget. The disruption budget db needs 2 healthy pods and has 2 currently";
    let finalizer = "Drain not completed yet:\n* Pod shop/cart-0: deletionTimestamp set, but still not removed from the Node\n\
                     After above Pods have been removed from the Node, the following Pods will be evicted: shop/later";
    let hooks = "Waiting for pre-drain hooks to succeed (hooks: pre-drain.delete.hook.machine.cluster.x-k8s.io/backup)";
    let volumes = "Waiting for Node volumes to be detached\n* PersistentVolumeClaims: shop/data";
    for (reason, message, cause) in [
        ("DrainingNode", budget, "1 machine cannot drain: PodDisruptionBudget shop/db"),
        ("DrainingNode", finalizer, "1 machine cannot drain: pod shop/cart-0"),
        ("WaitingForPreDrainHook", hooks, "1 machine waiting for a hook: hook backup"),
        ("WaitingForVolumeDetach", volumes, "1 machine waiting for volumes to detach: PersistentVolumeClaim shop/data"),
        ("WaitingForInfrastructureDeletion", "Waiting for AWSMachine to be deleted", "1 machine being replaced"),
    ] {
        for mut scene in Scene::named() {
            scene.begin_rollout();
            scene.step(|pool, now| {
                pool.drain("old-0", now);
                pool.machine("old-0").conditions.push(saying("Deleting", "True", reason, message, now));
            });
            assert_eq!(scene.cause(), format!("{cause}; 2 machines queued"));
            assert_eq!(scene.world.message(scene.pool.resource.kind, NAME, "old-0"), message.replace('\n', " "));
        }
    }
}

#[test]
fn a_new_pool_that_a_preflight_check_blocks_names_the_check() {
    let mut scene = Scene::of(Pool::empty(&DEPLOYMENTS, Style::V1beta2, World::start_time()));
    scene.step(|_, _| ());
    let message = "Scaling up is blocked because:\n* KubeadmControlPlane a/b is upgrading (\"ControlPlaneIsStable\" preflight check failed)";
    scene.add_set(
        "a",
        &[],
        json!({"conditions": [saying("ScalingUp", "True", "ScalingUp", message, scene.world.now)]}),
    );
    scene.wait(121);
    scene.world.restart();
    scene.expect("stalled 0/3: 3 waiting");
    assert_eq!(scene.cause(), "a preflight check fails: check ControlPlaneIsStable; 3 machines not created yet");
}

#[test]
fn counters_still_name_the_machine_that_is_worst_off() {
    let mut scene = Scene::of_deployment(Style::OldV1beta1);
    scene.begin_rollout();
    scene.step(|pool, now| pool.launch("new-0", now));
    assert!(scene.cause().starts_with("a Machine is in the way: Machine clusters/new-0;"), "{}", scene.cause());
}
