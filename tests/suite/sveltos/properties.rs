//! What holds for any fleet, however odd.

use fastrand::Rng;
use rollout_exporter::{
    model::{Phase, Resource, State},
    systems::sveltos::{self, CLUSTER_PROFILES, SUMMARIES, SVELTOS_CLUSTERS},
};
use serde_json::{Value, json};

use super::{
    fixtures::{cluster, profile, references, spec, summary},
    scene::{KIND, QUOTA, UNHEALTHY},
};
use crate::harness::{World, damage, edit, minutes};

const CLUSTERS: [&str; 6] = ["c1", "c2", "c3", "c4", "c5", "c6"];
const PROFILES: [&str; 2] = ["ingress", "base"];

fn random_fleet(rng: &mut Rng) -> Vec<(&'static Resource, Value)> {
    let some = |rng: &mut Rng, share| CLUSTERS.into_iter().filter(|_| rng.f32() < share).collect::<Vec<_>>();
    let time = |rng: &mut Rng| World::start_time().minus(minutes(rng.u64(..5)));
    let history = |rng: &mut Rng| {
        let writes = ["f:spec", "f:status"].map(|part| json!({"time": time(rng), "fieldsV1": {part: {}}}));
        json!({"generation": rng.u8(1..4), "managedFields": rng.bool().then_some(writes)})
    };
    let mut objects = Vec::new();
    for name in some(rng, 0.9) {
        let state = json!({"spec": {"paused": rng.u8(..8) == 0}, "status": {"ready": rng.u8(..8) > 0}});
        objects.push((&SVELTOS_CLUSTERS, edit(&cluster(name), state)));
    }
    for name in PROFILES {
        let mode = rng.choice(["Continuous", "Continuous", "Continuous", "OneTime", "DryRun"]);
        let options =
            json!({"syncMode": mode, "maxUpdate": "40%", "tier": rng.u8(99..101), "dependsOn": [rng.choice(PROFILES)]});
        let [old, new] = ["1", "2"].map(|version| edit(&spec(version), options.clone()));
        let [updated, updating] = [(); 2].map(|()| json!({"clusters": references(&some(rng, 0.2))}));
        let state =
            json!({"metadata": history(rng), "status": {"updatedClusters": updated, "updatingClusters": updating}});
        objects.push((&CLUSTER_PROFILES, edit(&profile(name, &new, &some(rng, 0.8)), state)));
        // A cluster may get two summaries.
        for (index, cluster) in [some(rng, 0.8), some(rng, 0.2)].concat().into_iter().enumerate() {
            let status = rng.choice(["Provisioned", "Provisioned", "Provisioning", "Failed", "FailedNonRetriable"]);
            let mut object =
                summary(name, cluster, if rng.u8(..4) == 0 { &old } else { &new }, status.unwrap(), time(rng));
            object = edit(&object, json!({"metadata": history(rng)}));
            object["metadata"]["name"] = format!("{name}-{index}").into();
            let status = &mut object["status"];
            status["dependencies"] = json!((rng.u8(..5) == 0).then_some("ClusterProfile base is a dependency"));
            status["featureSummaries"][0]["consecutiveFailures"] = rng.u8(..3).into();
            status["featureSummaries"][0]["failureMessage"] =
                json!(rng.choice([QUOTA, UNHEALTHY, "cannot manage chart a/b. ClusterSummary base-0 managing it."]));
            objects.push((&SUMMARIES, object));
        }
    }
    objects
}

fn world_of(objects: &[(&'static Resource, Value)]) -> World {
    let mut world = World::of(sveltos::systems);
    for (resource, object) in objects {
        world.put(resource, object);
        world.advance(minutes(0));
    }
    // Long enough for a profile to notice its neighbours.
    world.advance(minutes(1));
    world
}

#[test]
fn the_states_sum_to_the_total_whatever_the_order_of_arrival() {
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let mut objects = random_fleet(&mut rng);
        let mut first = world_of(&objects);
        rng.shuffle(&mut objects);
        let mut second = world_of(&objects);
        for name in PROFILES {
            let is_target = |cluster: &&str| {
                objects.iter().any(|(_, object)| {
                    let is_listed = |matching: &Vec<Value>| matching.iter().any(|entry| entry["name"] == *cluster);
                    (object["metadata"]["ownerReferences"][0]["name"] == name
                        && object["spec"]["clusterName"] == *cluster)
                        || (object["metadata"]["name"] == name
                            && object["status"]["matchingClusters"].as_array().is_some_and(is_listed))
                })
            };
            let total = CLUSTERS.into_iter().filter(is_target).count() as u64;
            let report = first.report(KIND, name);
            let counts = report.counts.unwrap();
            assert_eq!(State::ALL.into_iter().map(|state| counts[state]).sum::<u64>(), total, "seed {seed}");
            assert!(report.ratio().is_none_or(|ratio| (0.0..=1.0).contains(&ratio)), "seed {seed}");
            assert!(report.phase != Phase::Complete || report.ratio() == Some(1.0), "seed {seed}");
            assert_eq!(second.report(KIND, name).counts, Some(counts), "seed {seed}");
        }
    }
}

#[test]
fn damaged_objects_never_panic_and_leave_nothing_behind() {
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        let objects = random_fleet(&mut rng);
        let mut world = world_of(&objects);
        for (resource, object) in &objects {
            let mut damaged = object.clone();
            (0..2).for_each(|_| damage(&mut damaged, &mut rng));
            world.put(resource, &damaged);
            world.advance(minutes(1));
        }
        world.restart();
        assert!(PROFILES.iter().all(|name| world.scrape().standing(KIND, name).is_some()), "seed {seed}");
        objects.iter().for_each(|(resource, object)| world.delete(resource, object));
        assert!(!world.metrics_text().contains("rollout=\""), "seed {seed}");
    }
}
