//! For the seeded property tests of every system.

use fastrand::Rng;
use rollout_exporter::{model::Resource, systems::System};
use serde_json::{Value, json};

use super::World;

/// The JSON pointer of everything inside the value.
pub fn pointers(value: &Value) -> Vec<String> {
    let children: Vec<_> = match value {
        Value::Object(fields) => {
            fields.iter().map(|(key, child)| (format!("/{}", key.replace('/', "~1")), child)).collect()
        }
        Value::Array(items) => items.iter().enumerate().map(|(index, child)| (format!("/{index}"), child)).collect(),
        _ => Vec::new(),
    };
    let below = |(step, child): (String, _)| {
        pointers(child).into_iter().chain([String::new()]).map(move |rest| format!("{step}{rest}"))
    };
    children.into_iter().flat_map(below).collect()
}

/// Replaces one value with something unexpected, and leaves the object its name and namespace.
pub fn damage(object: &mut Value, rng: &mut Rng) {
    replace_one(object, rng, |pointer| !matches!(pointer, "/metadata" | "/metadata/name" | "/metadata/namespace"));
}

/// Like [`damage`], but the object also keeps what joins it to its rollout.
pub fn damage_body(object: &mut Value, rng: &mut Rng) {
    replace_one(object, rng, |pointer| !pointer.starts_with("/metadata"));
}

pub fn damaged(object: &Value, rng: &mut Rng) -> Value {
    let mut copy = object.clone();
    damage(&mut copy, rng);
    copy
}

fn replace_one(object: &mut Value, rng: &mut Rng, may_replace: impl Fn(&str) -> bool) {
    let too_deep = (0..150).fold(json!(1), |inner, _| json!([inner]));
    let oddities = json!([
        null, true, -1, 0, 0.5, u32::MAX, i64::MIN, i64::MAX, u64::MAX, 1e300, "", "é%{{\n", "False", "Unknown",
        "99999999999999999999h", "9999-12-31T23:59:59Z", "1970-01-01T00:00:01Z", [], [null], {}, {"name": []}, too_deep,
    ]);
    let places: Vec<_> = pointers(object).into_iter().filter(|pointer| may_replace(pointer)).collect();
    if let Some(pointer) = rng.choice(places) {
        *object.pointer_mut(&pointer).unwrap() = rng.choice(oddities.as_array().unwrap()).unwrap().clone();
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
    let reports = |world: &mut World| {
        let mut reports = world.engine.snapshot(world.now).rollouts;
        reports.sort_by(|a, b| a.order().cmp(&b.order()));
        reports
    };
    assert_eq!(reports(&mut first), reports(&mut second), "{objects:?}");
    first
}

/// Damages a few of the objects at random, many times over. The same objects must give the same
/// metrics in any order, and each rollout's counts must be those of its targets.
pub fn withstands_damage(systems: fn() -> Vec<Box<dyn System>>, objects: &[(&'static Resource, Value)]) {
    for seed in 0..150 {
        let mut rng = Rng::with_seed(seed);
        let mut objects = objects.to_vec();
        for _ in 0..rng.usize(..8) {
            let (_, object) = rng.choice(&mut objects).unwrap();
            damage(object, &mut rng);
        }
        let [first, second] = [(); 2].map(|()| {
            rng.shuffle(&mut objects);
            let mut world = World::of(systems);
            objects.iter().for_each(|(resource, object)| world.put(resource, object));
            for report in world.engine.snapshot(world.now).rollouts {
                let targets = world.engine.targets(&report, world.now);
                assert_eq!(report.counts.map_or(0, |counts| counts.total()), targets.len() as u64, "seed {seed}");
            }
            let mut samples = world.scrape().0;
            samples.retain(|sample| sample.name.starts_with("fleet_rollout_"));
            samples
        });
        assert_eq!(first, second, "seed {seed}");
    }
}
