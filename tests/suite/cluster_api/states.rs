//! The state of each Machine, the counts without Machines, pauses and limits.

use rollout_exporter::{
    engine::Health,
    model::{Phase, State},
    systems::{
        capi_cluster::CAPI_CLUSTERS,
        cluster_api::{CONTROL_PLANES, DEPLOYMENTS, MACHINES},
    },
};
use serde_json::{Value, json};

use super::fixtures::{Flag, KINDS, NAME, Pool, STYLES, Scene, Style, last_month};
use crate::{
    harness::{World, edit, minutes},
    openshift::fixtures::condition,
};

#[test]
fn a_machine_has_the_first_state_that_fits() {
    const UNHEALTHY: Option<(&str, &str)> = Some(("HealthCheckSucceeded", "False"));
    // Its verdict, whether it has a node, is ready and is deleting, and a further condition.
    let rows = [
        ((Some(false), true, false, true, UNHEALTHY), (State::Updating, "Replacing", false)),
        ((Some(false), true, false, false, Some(("Updating", "True"))), (State::Updating, "InPlaceUpdate", false)),
        ((Some(true), true, false, false, UNHEALTHY), (State::Failed, "HealthCheckFailed", false)),
        ((Some(true), true, true, false, Some(("Updating", "False"))), (State::Updated, "UpToDate", true)),
        ((Some(true), true, false, true, None), (State::NotReady, "Deleting", true)),
        ((Some(true), false, false, false, None), (State::NotReady, "Provisioning", true)),
        ((None, false, false, false, None), (State::NotReady, "Provisioning", true)),
        ((Some(true), true, false, false, None), (State::NotReady, "MachineNotReady", true)),
        ((Some(false), true, false, false, None), (State::NotReady, "MachineNotReady", false)),
        ((None, true, true, false, None), (State::NotReady, "VerdictMissing", false)),
        ((None, true, true, false, Some(("UpToDate", "Unknown"))), (State::NotReady, "VerdictMissing", false)),
        ((Some(false), true, true, false, None), (State::Waiting, "Queued", false)),
    ];
    for mut scene in Scene::named() {
        for (row @ (verdict, has_node, is_ready, is_deleting, further), expected) in rows {
            scene.step(|pool, now| {
                let machine = pool.machine("old-0");
                machine.up_to_date = verdict.map(|holds| Flag(holds, now));
                (machine.has_node, machine.ready) = (has_node, Flag(is_ready, now));
                machine.deleted = is_deleting.then_some(now);
                machine.conditions = further.iter().map(|(r#type, status)| condition(r#type, status, now)).collect();
            });
            let target = scene.world.target(scene.pool.resource.kind, NAME, "old-0");
            assert_eq!((target.state, target.reason, target.is_up_to_date()), expected, "{row:?}");
        }
    }
}

#[test]
fn failures_late_kubelets_and_unreadable_machines_are_named() {
    let now = World::start_time();
    let failure = json!({"failureReason": "CreateError", "failureMessage": "quota exceeded"});
    let late_kubelet =
        [edit(&condition("UpToDate", "False", now), json!({"reason": "Updating"})), condition("Ready", "True", now)];
    let unready = [condition("UpToDate", "True", now), condition("Ready", "False", now)];
    let deprecated = json!({"deprecated": {"v1beta1": failure}});
    let ailing = edit(&deprecated, json!({"conditions": unready}));
    let mut without_node = ailing.clone();
    without_node["nodeRef"] = Value::Null;
    let quota = Some("quota exceeded");
    let rows = [
        (Style::NewV1beta1, edit(&failure, json!({"v1beta2": {"conditions": unready}})), State::Failed, quota),
        (Style::V1beta2, without_node, State::Failed, quota),
        // Nothing clears the failure of a Machine that has recovered.
        (Style::NewV1beta1, failure.clone(), State::Updated, None),
        (Style::V1beta2, deprecated, State::Updated, None),
        (Style::V1beta2, ailing, State::NotReady, Some("As observed")),
        (Style::V1beta2, json!({"conditions": late_kubelet}), State::Updating, None),
        (Style::V1beta2, json!({"conditions": "unreadable"}), State::Unknown, None),
    ];
    for (style, status, state, message) in rows {
        let mut scene = Scene::of(Pool::settled(&DEPLOYMENTS, style));
        scene.world.put(&MACHINES, &edit(&scene.pool.machine_objects()[0], json!({"status": status})));
        let target = scene.world.target(DEPLOYMENTS.kind, NAME, "old-0");
        assert_eq!((target.state, target.message.as_ref().map(|message| message.as_str())), (state, message));
    }
}

#[test]
fn a_suffix_in_the_kubelets_version_outdates_nothing() {
    let (complete, stalled) = ("complete 3/3: 3 updated", "stalled 0/3: 3 updating");
    for (kubelet, wanted, is_updating, expected) in [
        ("v1.33.0-eks-cb19647", "v1.33.0", "False", complete),
        ("v1.33.0+k0s", "v1.33.0+k0s.0", "False", complete),
        ("v1.33.0", "", "False", complete),
        ("v1.33.0-eks-cb19647", "v1.33.0", "True", stalled),
        ("v1.33.10", "v1.33.1", "False", stalled),
    ] {
        let reason = format!("* Node.status.nodeInfo.kubeletVersion {kubelet}, {wanted} required");
        let message = format!("Rolling out 3 not up-to-date replicas\n{reason}");
        let verdict =
            edit(&condition("UpToDate", "False", last_month()), json!({"reason": "Updating", "message": reason}));
        for (resource, message) in [(&DEPLOYMENTS, &*message), (&CONTROL_PLANES, &*message), (&DEPLOYMENTS, "")] {
            let mut pool = Pool::settled(resource, Style::V1beta2);
            pool.version = wanted;
            for machine in &mut pool.machines {
                (machine.version, machine.up_to_date) = (wanted, None);
                machine.conditions = vec![verdict.clone(), condition("Updating", is_updating, last_month())];
            }
            let rolling = edit(&condition("RollingOut", "True", last_month()), json!({"message": message}));
            let status = json!({"upToDateReplicas": 0, "conditions": [rolling]});
            let mut world = world_of(&pool, &edit(&pool.object(), json!({"status": status})));
            if expected == complete && !message.is_empty() {
                assert_eq!(world.standing(resource.kind, NAME), complete, "{kubelet}, by the counters");
            }
            for machine in pool.machine_objects() {
                world.put(&MACHINES, &edit(&machine, json!({"status": {"nodeInfo": {"kubeletVersion": kubelet}}})));
            }
            world.advance(minutes(180));
            assert_eq!(world.standing(resource.kind, NAME), expected, "{kubelet} {message}");
        }
    }
}

#[test]
fn a_machine_belongs_to_one_pool_of_one_kind_in_its_own_namespace() {
    let mut scene = Scene::of(Pool::settled(&DEPLOYMENTS, Style::V1beta2));
    let mut control_plane = Pool::empty(&CONTROL_PLANES, Style::V1beta2, scene.world.now);
    control_plane.launch("control-0", scene.world.now);
    scene.world.put(&MACHINES, &control_plane.machine_objects()[0]);
    scene.world.put(&MACHINES, &edit(&scene.pool.machine_objects()[0], json!({"metadata": {"namespace": "other"}})));
    scene.expect("complete 3/3: 3 updated");
}

/// Desired, existing, up to date and ready, with no Machines to be seen.
fn counted(pool: &Pool, [desired, existing, up_to_date, ready]: [u32; 4]) -> Value {
    let new = json!({"upToDateReplicas": up_to_date, "readyReplicas": ready, "conditions": null});
    let status = match pool.style {
        Style::V1beta2 => new,
        Style::NewV1beta1 => json!({"v1beta2": new, "updatedReplicas": 99, "readyReplicas": 99}),
        Style::OldV1beta1 => json!({"updatedReplicas": up_to_date, "readyReplicas": ready}),
    };
    edit(&pool.object(), json!({"spec": {"replicas": desired}, "status": edit(&status, json!({"replicas": existing}))}))
}

fn world_of(pool: &Pool, object: &Value) -> World {
    let mut world = World::new();
    world.put(pool.resource, object);
    world
}

#[test]
fn overlapping_counters_become_exclusive_states() {
    let rows = [
        ([3, 3, 3, 3], "complete 3/3: 3 updated"),
        ([3, 4, 1, 3], "progressing 0/4: 1 updating, 3 waiting"),
        ([3, 3, 3, 2], "complete 3/3: 2 updated, 1 notReady"),
        ([3, 2, 2, 2], "complete 3/3: 2 updated, 1 notReady"),
        ([3, 2, 1, 2], "progressing 1/3: 1 updated, 1 waiting, 1 notReady"),
        ([3, 3, 9, 9], "complete 3/3: 3 updated"),
        ([0, 0, 0, 0], "empty 0/0"),
    ];
    for pool in KINDS.into_iter().flat_map(|kind| STYLES.map(|style| Pool::settled(kind, style))) {
        for (counters, standing) in rows {
            let found = world_of(&pool, &counted(&pool, counters)).standing(pool.resource.kind, NAME);
            assert_eq!(found, standing, "{counters:?} in {:?}", pool.style);
        }
    }
}

#[test]
fn a_missing_counter_is_zero_only_in_the_old_style() {
    let rows = [
        (Style::V1beta2, json!({"upToDateReplicas": null}), "unknown ?/?"),
        (Style::NewV1beta1, json!({"v1beta2": {"upToDateReplicas": null}}), "unknown ?/?"),
        (Style::OldV1beta1, json!({"updatedReplicas": null}), "progressing 0/3: 3 waiting"),
        (Style::OldV1beta1, json!(null), "progressing ?/?"),
        (Style::V1beta2, json!(null), "progressing ?/?"),
        (Style::V1beta2, json!({"replicas": "three"}), "unknown ?/?"),
    ];
    for (style, status, standing) in rows {
        let pool = Pool::settled(&DEPLOYMENTS, style);
        let mut world = world_of(&pool, &edit(&pool.object(), json!({"status": status})));
        assert_eq!(world.standing(DEPLOYMENTS.kind, NAME), standing, "{status}");
    }
}

#[test]
fn a_pool_is_blind_only_without_a_resource_that_its_style_needs() {
    for mut scene in Scene::all() {
        let (needed, spare) = if scene.is_named() { (&MACHINES, &CAPI_CLUSTERS) } else { (&CAPI_CLUSTERS, &MACHINES) };
        assert_eq!(scene.report().counters_only, !scene.is_named());
        scene.world.set_health(spare, Health::Forbidden);
        scene.world.set_health(needed, Health::NotInDump);
        scene.expect_phase(Phase::Complete);
        scene.world.set_health(needed, Health::Forbidden);
        scene.expect_phase(Phase::Unknown);
    }
}

#[test]
fn every_kind_of_pause_holds_the_outdated_machines() {
    for mut scene in Scene::all() {
        scene.begin_rollout();
        let annotated = |value| json!({"metadata": {"annotations": {"cluster.x-k8s.io/paused": value}}});
        let mut rows = vec![(annotated(""), "PoolPaused"), (annotated("false"), "PoolPaused")];
        if scene.pool.resource == &DEPLOYMENTS {
            rows.push((json!({"spec": {"paused": true}}), "PoolPaused"));
            rows.push((scene.pool.rollout_settings(json!({"type": "OnDelete"}), None), "OnDelete"));
        }
        let expect_hold = |scene: &mut Scene, reason| {
            scene.expect("held 0/3: 3 paused");
            let targets = scene.world.find(scene.pool.resource.kind, NAME).unwrap().1;
            assert_eq!(targets.first().map(|target| target.reason), scene.is_named().then_some(reason));
        };
        for (patch, reason) in rows {
            scene.step(|pool, _| pool.patch = patch);
            expect_hold(&mut scene, reason);
        }
        scene.step(|pool, _| pool.patch = json!({}));
        scene.expect("progressing 0/3: 3 waiting");
        if scene.is_named() {
            scene.step(|pool, now| pool.paused.set(true, now));
            expect_hold(&mut scene, "PoolPaused");
        }
        let cluster = json!({"metadata": {"name": "prod", "namespace": "clusters"}, "spec": {"paused": true}});
        scene.world.put(&CAPI_CLUSTERS, &cluster);
        expect_hold(&mut scene, "ClusterPaused");
    }
}

#[test]
fn surge_rounds_up_and_unavailability_down() {
    let limits =
        |surge: Value, unavailable: Value| json!({"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}});
    let rows = [
        (json!(null), Some(1)),
        (limits(json!("34%"), json!("66%")), Some(3)),
        (limits(json!(0), json!("10%")), Some(1)),
        (limits(json!(0), json!(50)), Some(3)),
        (limits(json!("lots"), json!(1)), None),
        (json!({"type": "OnDelete"}), None),
    ];
    for mut scene in Scene::all() {
        assert_eq!(scene.report().max_concurrent, Some(1));
        for (strategy, expected) in rows.iter().filter(|_| scene.pool.resource == &DEPLOYMENTS).collect::<Vec<_>>() {
            scene.step(|pool, _| pool.patch = pool.rollout_settings(strategy.clone(), None));
            assert_eq!(scene.report().max_concurrent, *expected, "{strategy}");
        }
    }
}

#[test]
fn a_moment_without_machines_leaves_no_date_behind() {
    let mut scene = Scene::of(Pool::settled(&DEPLOYMENTS, Style::V1beta2));
    // The pool's watch is ahead, so its counters decide, and they call one Machine unready.
    scene.step(|pool, now| pool.machine("old-0").ready = Flag(false, now));
    let machines = scene.pool.machines.clone();
    scene.change(|pool, _| pool.machines.clear());
    assert!(scene.report().counters_only && scene.report().not_ready_since.is_some());
    scene.wait(1);
    scene.step(|pool, now| {
        pool.machines = machines;
        pool.join("old-0", now);
    });
    scene.expect("complete 3/3: 3 updated");
    assert_eq!(scene.report().not_ready_since, None);
}
