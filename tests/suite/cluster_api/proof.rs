//! Pools whose own status says that they are finished, each beside a twin that really is.

use rollout_exporter::{
    model::Phase,
    systems::{
        capi_cluster::CAPI_CLUSTERS,
        cluster_api::{MACHINES, RKE_CONTROL_PLANES},
    },
};
use serde_json::{Value, json};

use super::fixtures::*;
use crate::{harness::edit, openshift::fixtures::written};

const OLD: [&str; 3] = ["old-0", "old-1", "old-2"];
const NEW: [&str; 3] = ["new-0", "new-1", "new-2"];

#[test]
fn replacements_that_join_and_never_work_stall_and_those_that_fall_sick_do_not() {
    for works_at_first in [false, true] {
        for mut scene in Scene::named() {
            scene.begin_rollout();
            scene.step(|pool, now| {
                pool.machines.clear();
                for name in NEW {
                    pool.launch(name, now);
                    (pool.machine(name).has_node, pool.machine(name).ready.0) = (true, works_at_first);
                }
            });
            scene.wait(60);
            scene.step(|pool, now| NEW.iter().for_each(|name| pool.machine(name).ready.set(false, now)));
            scene.wait(300);
            scene.expect_phase_of_both(if works_at_first { Phase::Complete } else { Phase::Stalled });
        }
    }
}

#[test]
fn a_health_check_that_replaces_the_same_broken_machine_is_no_progress() {
    for (is_remediated, at_first_sight) in [(true, Phase::Stalled), (false, Phase::Progressing)] {
        let mut scene = Scene::of_deployment(Style::V1beta2);
        scene.begin_rollout();
        for round in 0..30 {
            scene.step(|pool, now| {
                pool.machines.truncate(3);
                pool.launch(&format!("try-{round}"), now);
            });
            scene.wait(10);
        }
        scene.expect_phase(Phase::Stalled);
        // Without a remediation, the one new Machine may be the first after a pause.
        let mut fresh = scene.restarted();
        let mut pool = scene.pool.object();
        let remediating = is_remediated.then(|| saying("Remediating", "False", "", "", scene.world.now));
        pool["status"]["conditions"].as_array_mut().unwrap().extend(remediating);
        fresh.world.put(scene.pool.resource, &pool);
        fresh.world.restart();
        fresh.expect_phase(at_first_sight);
    }
}

#[test]
fn machines_of_an_old_set_are_outdated_before_their_conditions_say_so() {
    for style in STYLES {
        let mut scene = Scene::of_deployment(style);
        scene.add_set("a", &OLD, json!({}));
        scene.step(|pool, now| pool.edit(now, |pool| pool.patch = json!({"spec": {"minReadySeconds": 5}})));
        scene.world.restart();
        scene.expect("complete 3/3: 3 updated");
        scene.step(|pool, now| pool.edit(now, |pool| pool.image = "b"));
        scene.add_set("b", &[], json!({}));
        scene.world.restart();
        scene.expect("progressing 0/3: 3 waiting");
        assert!(!scene.report().counters_only);
    }
}

fn ask_for(scene: &mut Scene, version: &str, annotations: Value, (reason, message): (&str, &str)) {
    let now = scene.world.now;
    let workers = [json!({"name": "first", "metadata": {"annotations": annotations}}), json!({"name": "main"})];
    let reconciled =
        saying("TopologyReconciled", if reason.is_empty() { "True" } else { "False" }, reason, message, now);
    let cluster = json!({
        "metadata": {"name": "prod", "namespace": "clusters"},
        "spec": {"topology": {"version": version, "workers": {"machineDeployments": workers}}},
        "status": {"conditions": [reconciled]},
    });
    scene.world.put(&CAPI_CLUSTERS, &cluster);
}

fn in_topology(style: Style) -> Scene {
    let labels = json!({"topology.cluster.x-k8s.io/owned": "", "topology.cluster.x-k8s.io/deployment-name": "main"});
    let mut scene = Scene::of_deployment(style);
    scene.change(|pool, _| pool.patch = json!({"metadata": {"labels": labels}}));
    scene
}

#[test]
fn a_version_that_the_topology_has_not_passed_on_is_not_complete() {
    let key = |name| json!({format!("topology.cluster.x-k8s.io/{name}"): ""});
    let hook = ("ClusterUpgrading", "Following hooks are blocking upgrade progress: BeforeClusterUpgrade: no backup");
    let annotated =
        "hook \"BeforeClusterUpgrade\" is blocking: annotation [before-upgrade.hook.cluster.cluster.x-k8s.io/a] is set";
    for (version, annotations, condition, phase, cause) in [
        ("v1.33.0", json!({}), ("", ""), Phase::Complete, ""),
        ("v1.34.0", json!({}), hook, Phase::Stalled, "hook BeforeClusterUpgrade"),
        ("v1.34.0", json!({}), ("LifecycleHookBlocking", annotated), Phase::Held, "hook BeforeClusterUpgrade"),
        ("v1.34.0", key("hold-upgrade-sequence"), ("ClusterUpgrading", ""), Phase::Held, "has not been passed on"),
        ("v1.34.0", key("defer-upgrade"), ("ClusterUpgrading", ""), Phase::Stalled, "has not been passed on"),
        ("v1.33.0", json!({}), ("ReconcileFailed", "bad patch"), Phase::Stalled, "topology cannot be reconciled"),
    ] {
        for style in STYLES {
            let mut scene = in_topology(style);
            ask_for(&mut scene, version, annotations.clone(), condition);
            scene.wait(121);
            scene.world.restart();
            scene.expect_phase(phase);
            assert!(scene.cause().contains(cause), "{}", scene.cause());
        }
    }
}

#[test]
fn a_pool_that_waits_for_the_control_plane_moves_at_its_pace() {
    let mut scene = in_topology(Style::V1beta2);
    ask_for(&mut scene, "v1.34.0", json!({}), ("ClusterUpgrading", ""));
    let mut other = Pool::empty(scene.pool.resource, Style::V1beta2, scene.world.now);
    let elsewhere = json!({"metadata": {"labels": {"cluster.x-k8s.io/deployment-name": "other"}}});
    for name in NEW {
        scene.wait(100);
        scene.expect("progressing 0/3: 3 waiting");
        other.launch(name, scene.world.now);
        other.join(name, scene.world.now);
        other.machine_objects().iter().for_each(|it| scene.world.put(&MACHINES, &edit(it, elsewhere.clone())));
    }
    scene.wait(121);
    scene.expect_phase(Phase::Stalled);
}

#[test]
fn rancher_upgrades_nodes_in_place() {
    let mut scene = Scene::of_deployment(Style::OldV1beta1);
    let report = |scene: &mut Scene, index: usize, status, message, kubelet| {
        let reconciled = saying("Reconciled", status, "Waiting", message, scene.world.now);
        let mut machine =
            edit(&scene.pool.machine_objects()[index], json!({"status": {"nodeInfo": {"kubeletVersion": kubelet}}}));
        machine["status"]["conditions"].as_array_mut().unwrap().push(reconciled);
        scene.world.put(&MACHINES, &machine);
    };
    let ask_for = |scene: &mut Scene, version| {
        let object =
            json!({"metadata": {"name": "prod", "namespace": "clusters"}, "spec": {"kubernetesVersion": version}});
        scene.world.put(&RKE_CONTROL_PLANES, &written(&object, scene.world.now, scene.world.now));
    };
    (0..3).for_each(|index| report(&mut scene, index, "True", "", "v1.33.0+rke2r1"));
    ask_for(&mut scene, "v1.33.0+rke2r1");
    scene.expect("complete 3/3: 3 updated");
    ask_for(&mut scene, "v1.34.0+rke2r1");
    scene.expect("progressing 0/3: 3 waiting");
    report(&mut scene, 0, "True", "", "v1.34.0+rke2r1");
    report(&mut scene, 1, "Unknown", "waiting for probes: calico", "v1.34.0+rke2r1");
    scene.wait(121);
    scene.world.restart();
    scene.expect("stalled 1/3: 1 updated, 1 updating, 1 waiting");
    assert_eq!(scene.world.message("MachineDeployment", NAME, "old-1"), "waiting for probes: calico");
}

/// As the real controllers do it: the conditions come from the Machines, and the counters from the MachineSets.
#[test]
fn counters_that_still_hold_the_last_old_machine_do_not_end_a_rollout() {
    for mut scene in Scene::named() {
        scene.step(|pool, now| pool.edit(now, |pool| pool.replicas = 1));
        scene.step(|pool, _| OLD[1..].iter().for_each(|name| pool.remove(name)));
        scene.begin_rollout();
        let counters = json!({"replicas": 1, "readyReplicas": 1, "upToDateReplicas": 0});
        let trailing = json!({"status": if scene.pool.style == Style::V1beta2 { counters } else { json!({"replicas": 1, "v1beta2": {"readyReplicas": 1, "upToDateReplicas": 0}}) }});
        scene.step(|pool, _| {
            pool.machines.clear();
            pool.patch = trailing.clone();
        });
        scene.step(|pool, now| {
            pool.patch = json!({});
            pool.launch(NEW[0], now);
        });
        scene.expect("progressing 0/1: 1 notReady");
    }
}

#[test]
fn after_a_restart_available_tells_whether_an_unready_machine_has_ever_worked() {
    for (has_worked, phase) in [(false, Phase::Stalled), (true, Phase::Complete)] {
        for mut scene in Scene::named() {
            scene.begin_rollout();
            let created = scene.world.now;
            scene.step(|pool, now| {
                pool.machines.clear();
                NEW.iter().for_each(|name| pool.launch(name, now));
                NEW[1..].iter().for_each(|name| pool.join(name, now));
            });
            // Either way, `Ready` moves an hour later.
            scene.wait(60);
            scene.step(|pool, now| {
                let condition =
                    |name, since| json!({"type": name, "status": "False", "reason": "It", "lastTransitionTime": since});
                let machine = pool.machine(NEW[0]);
                (machine.has_node, machine.ready.1) = (true, now);
                machine.conditions = vec![
                    condition("Deleting", created),
                    condition("Available", if has_worked { now } else { created }),
                ];
            });
            scene.wait(300);
            scene.restarted().expect_phase(phase);
        }
    }
}

#[test]
fn counters_that_never_noticed_a_rollout_do_not_end_it() {
    for mut scene in Scene::named().filter(|scene| scene.pool.style == Style::V1beta2) {
        scene.begin_rollout();
        scene.step(|pool, now| {
            pool.machines.clear();
            pool.launch(NEW[0], now);
            pool.join(NEW[0], now);
            pool.patch = json!({"status": {"replicas": 3, "readyReplicas": 3, "upToDateReplicas": 3}});
        });
        scene.expect("progressing 1/3: 1 updated, 2 waiting");
        scene.expect_phase_of_both(Phase::Progressing);
        scene.step(|pool, now| {
            pool.patch = json!({});
            NEW[1..].iter().for_each(|name| pool.launch(name, now));
        });
        scene.wait(121);
        scene.expect("stalled 1/3: 1 updated, 2 notReady");
    }
}

/// As seen on a control plane, whose old Machine loses etcd for a moment when the new one joins.
#[test]
fn old_machines_that_turn_unready_in_mid_rollout_do_not_make_it_held() {
    for mut scene in Scene::named() {
        scene.begin_rollout();
        scene.step(|pool, now| OLD.iter().for_each(|name| pool.machine(name).ready.set(false, now)));
        scene.expect_phase_of_both(Phase::Progressing);
    }
}
