//! What must hold for any objects and any history.

use fastrand::Rng;
use rollout_exporter::{
    model::{Phase, Time},
    systems::cluster_api::MACHINES,
};
use serde_json::json;

use super::fixtures::{Flag, KINDS, NAME, Pool, STYLES, Scene};
use crate::{
    harness::{World, assert_order_is_irrelevant, damage_body},
    openshift::fixtures::condition,
};

fn any_pool(rng: &mut Rng) -> Pool {
    Pool::settled(rng.choice(KINDS).unwrap(), rng.choice(STYLES).unwrap())
}

/// One thing that a user or a controller might do, and the status that follows.
fn happen(pool: &mut Pool, now: Time, rng: &mut Rng) {
    let name = rng.choice(&pool.machines).map(|machine| machine.name.clone());
    match (rng.u8(..10), name) {
        (0, _) => {
            pool.edit(now, |pool| pool.image = if pool.image == "a" { "b" } else { "a" });
            pool.outdate(now);
        }
        (1, _) => pool.edit(now, |pool| pool.replicas = rng.usize(..6)),
        (2, _) => pool.edit(now, |pool| pool.patch = json!({"spec": {"paused": rng.u8(..3) == 0}})),
        (3, _) | (_, None) => pool.launch(&format!("new-{}", rng.u32(..)), now),
        (4, Some(name)) => pool.join(&name, now),
        (5, Some(name)) => pool.drain(&name, now),
        (6, Some(name)) => pool.machine(&name).ready.set(false, now),
        (7, Some(name)) => pool.machine(&name).conditions = vec![condition("HealthCheckSucceeded", "False", now)],
        (8, Some(name)) => pool.machine(&name).up_to_date = Some(Flag(true, now)),
        (_, Some(name)) => pool.remove(&name),
    }
    pool.reconcile(now);
}

#[test]
fn states_sum_to_the_total_in_any_order_and_damage_never_panics() {
    let mut rng = Rng::with_seed(9);
    for round in 0..100 {
        let mut pool = any_pool(&mut rng);
        (0..8).for_each(|_| happen(&mut pool, World::start_time(), &mut rng));
        let mut objects = vec![(pool.resource, pool.object())];
        objects.extend(pool.machine_objects().into_iter().map(|machine| (&MACHINES, machine)));
        let is_damaged = round % 2 == 1;
        if is_damaged {
            objects.iter_mut().for_each(|(_, object)| damage_body(object, &mut rng));
        }
        let report = assert_order_is_irrelevant(&mut objects, &mut rng).report(pool.resource.kind, NAME);
        let total = pool.machines.len().max(if report.counters_only { pool.replicas } else { 0 });
        assert!(is_damaged || report.counts.unwrap().total() == total as u64, "{pool:?}");
    }
}

#[test]
fn a_restart_never_causes_a_stall() {
    let mut rng = Rng::with_seed(4);
    let mut stalls = 0;
    for _ in 0..30 {
        let mut scene = Scene::of(any_pool(&mut rng));
        for _ in 0..15 {
            scene.step(|pool, now| happen(pool, now, &mut rng));
            scene.wait(rng.u64(..200));
            if scene.restarted().report().phase == Phase::Stalled {
                stalls += 1;
                assert_eq!(scene.report().phase, Phase::Stalled, "{:#?}", scene.pool);
            }
        }
    }
    assert!(stalls > 10, "only {stalls} histories stalled");
}
