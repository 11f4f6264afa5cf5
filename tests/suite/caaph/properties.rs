//! What holds for any objects, in any order.

use fastrand::Rng;
use rollout_exporter::{
    model::Resource,
    systems::{
        System,
        caaph::{self, CHART_PROXIES, RELEASE_PROXIES},
        capi_cluster::CAPI_CLUSTERS,
    },
};
use serde_json::{Value, json};

use super::fixtures::*;
use crate::harness::{World, damage, edit};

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
                let (_, targets) = world.engine.detail(report.name.id(), world.now).unwrap();
                assert_eq!(report.counts.map_or(0, |counts| counts.total()), targets.len() as u64, "seed {seed}");
            }
            let mut samples = world.scrape().0;
            samples.retain(|sample| sample.name.starts_with("fleet_rollout_"));
            samples
        });
        assert_eq!(first, second, "seed {seed}");
    }
}

#[test]
fn damaged_objects_in_any_order_give_one_consistent_answer() {
    let now = World::start_time();
    let names = ["a", "b", "c", "d"];
    let chart = passed(&edit(&chart(now), json!({"spec": {"rolloutStepSize": "50%"}})), &names, "UpToDate", now);
    let [a, b, c, d] = names.map(|name| annotated(&deployed(&release(&chart, name, now), now), GENERATED_NAME));
    let twin = edit(&d, json!({"metadata": {"name": "twin"}}));
    let releases = [a, helm_says(&b, HELM_FAILED, "no", now), respecified(&c, json!({}), now), deleting(&d, now), twin];
    let mut objects = vec![(&CHART_PROXIES, chart)];
    objects.extend(names.map(|name| (&CAPI_CLUSTERS, cluster(name, now))));
    objects.extend(releases.map(|release| (&RELEASE_PROXIES, release)));
    withstands_damage(caaph::systems, &objects);
}
