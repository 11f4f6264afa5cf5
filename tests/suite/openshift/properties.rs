//! What must hold for any objects at all.

use fastrand::Rng;
use rollout_exporter::{
    model::Resource,
    systems::openshift::{CLUSTER_OPERATORS, CLUSTER_VERSIONS, POOLS},
};
use serde_json::{Value, json};

use super::fixtures::{NEW, OLD, cluster_version, condition, entry, operator, pool, with_condition};
use crate::harness::{World, minutes};

/// Replaces one value, at any depth.
pub fn damage(value: &mut Value, rng: &mut Rng) {
    let children: Vec<_> = match value {
        Value::Object(map) => map.iter_mut().filter(|(key, _)| *key != "metadata").map(|(_, child)| child).collect(),
        Value::Array(items) => items.iter_mut().collect(),
        _ => Vec::new(),
    };
    if let Some(child) = rng.choice(children) {
        if rng.u8(..4) > 0 {
            return damage(child, rng);
        }
        *child = json!(null);
    } else {
        let junk = json!([null, -1, 0, u32::MAX, i64::MAX, 0.5, "", "Unknown", "9999-01-01T00:00:00Z", [], {}, true]);
        *value = rng.choice(junk.as_array().unwrap()).unwrap().clone();
    }
}

/// Returns a world that holds the objects.
#[track_caller]
pub fn assert_order_is_irrelevant(objects: &mut [(&'static Resource, Value)], rng: &mut Rng) -> World {
    let [mut first, mut second] = [(); 2].map(|()| {
        rng.shuffle(objects);
        let mut world = World::new();
        objects.iter().for_each(|(resource, object)| world.put(resource, object));
        world
    });
    assert_eq!(first.engine.snapshot(first.now).rollouts, second.engine.snapshot(second.now).rollouts, "{objects:?}");
    first
}

#[test]
fn states_sum_to_the_total_in_any_order_and_damage_never_panics() {
    let mut rng = Rng::with_seed(3);
    let earlier = World::start_time().minus(minutes(30));
    for round in 0..200 {
        let counters = [(); 5].map(|()| if rng.u8(..10) == 0 { u32::MAX } else { rng.u32(..8) });
        let history =
            [entry(if rng.bool() { "Partial" } else { "Completed" }, NEW, earlier), entry("Completed", OLD, earlier)];
        let mut objects = vec![(&CLUSTER_VERSIONS, cluster_version(&history)), (&POOLS, pool("b", counters, earlier))];
        for name in ["etcd", "dns", "network", "machine-config"] {
            let r#type = rng.choice(["Available", "Progressing", "Degraded"]).unwrap();
            let changed = condition(r#type, rng.choice(["True", "False", "Unknown"]).unwrap(), earlier);
            let object = operator(name, if rng.bool() { OLD } else { NEW }, earlier);
            objects.push((&CLUSTER_OPERATORS, with_condition(&object, changed)));
        }
        let is_damaged = round % 2 == 1;
        if is_damaged {
            objects.iter_mut().for_each(|(_, object)| damage(object, &mut rng));
        }
        let mut world = assert_order_is_irrelevant(&mut objects, &mut rng);
        let totals = [("ClusterVersion", "version"), ("MachineConfigPool", "worker")]
            .map(|(kind, name)| world.report(kind, name).counts.map(|counts| counts.total()));
        assert!(totals[0] == Some(4) || (is_damaged && totals[0].is_none()), "{objects:?}");
        assert!(totals[1] == Some(counters[0].into()) || is_damaged, "{objects:?}");
    }
}
