//! What must hold for any objects at all.

use fastrand::Rng;
use rollout_exporter::systems::openshift::{CLUSTER_OPERATORS, CLUSTER_VERSIONS, POOLS};

use super::fixtures::{NEW, OLD, cluster_version, condition, entry, operator, pool, with_condition};
use crate::harness::{World, assert_order_is_irrelevant, damage_body, minutes};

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
            objects.iter_mut().for_each(|(_, object)| damage_body(object, &mut rng));
        }
        let mut world = assert_order_is_irrelevant(&mut objects, &mut rng);
        let totals = [("ClusterVersion", "version"), ("MachineConfigPool", "worker")]
            .map(|(kind, name)| world.report(kind, name).counts.map(|counts| counts.total()));
        assert!(totals[0] == Some(4) || (is_damaged && totals[0].is_none()), "{objects:?}");
        assert!(totals[1] == Some(counters[0].into()) || is_damaged, "{objects:?}");
    }
}
