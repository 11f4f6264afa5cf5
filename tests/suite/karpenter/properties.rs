//! What must hold for any pool.

use fastrand::Rng;
use rollout_exporter::{
    model::{Phase, State, Time},
    source::demo,
    systems::karpenter::NODE_POOLS,
};
use serde_json::json;

use super::fixtures::*;
use crate::harness::{World, assert_order_is_irrelevant, damage_body, edit, minutes};

fn any_machine(name: &str, rng: &mut Rng) -> Machine {
    let moment = |rng: &mut Rng| World::start_time().minus(minutes(rng.u64(..300)));
    let builds: [fn(&str, &str, Time) -> Machine; 4] =
        [Machine::ready, Machine::ready, Machine::requested, Machine::failing];
    let machine = rng.choice(builds).unwrap()(name, rng.choice(["v1", "v2"]).unwrap(), moment(rng));
    (0..rng.u8(..3)).fold(machine, |machine, _| match rng.u8(..5) {
        0 => machine.drifted("AMIDrift", moment(rng)),
        1 => machine.picked(moment(rng)),
        2 => machine.deleting(moment(rng)),
        3 => machine.node_ready("False", moment(rng)),
        _ => machine.protected(),
    })
}

#[test]
fn every_claim_is_counted_once_in_any_order_and_damage_never_panics() {
    let mut rng = Rng::with_seed(3);
    let window = json!({"nodes": "0", "schedule": "0 9 * * mon-fri", "duration": "2h", "reasons": ["Drifted"]});
    let spec = json!({
        "replicas": 4, "limits": {"nodes": "9"}, "disruption": {"budgets": [{"nodes": "30%"}, window]},
        "template": {"spec": {"requirements": [{"key": "size", "operator": "NotIn", "values": ["1"]}]}},
    });
    let pool = edit(&pool("v2", long_ago()), json!({"spec": &spec}));
    for round in 0..200 {
        let machines: Vec<_> = (0..rng.u8(..7)).map(|number| any_machine(&format!("m-{number}"), &mut rng)).collect();
        let parts = machines.iter().flat_map(Machine::objects).chain([(&NODE_POOLS, &pool)]);
        let mut objects: Vec<_> = parts.map(|(resource, object)| (resource, object.clone())).collect();
        for (_, object) in objects.iter_mut().filter(|_| round % 2 == 1) {
            damage_body(object, &mut rng);
        }
        let report = report(&mut assert_order_is_irrelevant(&mut objects, &mut rng));
        let (Some(counts), Some(outdated)) = (report.counts, report.outdated) else {
            assert!(report.unreadable && round % 2 == 1);
            continue;
        };
        // Damage can part a Node from its claim, and each then counts.
        let wanted = spec["replicas"].as_u64().unwrap_or(0);
        let (least, most) = if round % 2 == 0 { (wanted, 1) } else { (0, 2) };
        let claims = machines.len() as u64;
        assert!(
            (claims.max(least)..=(claims * most).max(wanted)).contains(&counts.total()),
            "{counts:?} in round {round}"
        );
        assert!(counts.up_to_date() + outdated.spec + outdated.provider <= counts.total());
        assert!(report.phase != Phase::Complete || counts.up_to_date() == counts.total());
        assert!(round % 2 == 1 || counts[State::Unknown] == 0);
    }
}

#[test]
fn the_demo_rolls_to_completion_again_and_again() {
    let mut world = World::new();
    let started = world.now;
    let mut phases = Vec::new();
    for _ in 0..9 {
        demo::play(&mut world.engine, started, world.now);
        phases.push(report(&mut world).phase);
        world.advance(minutes(1));
    }
    phases.dedup();
    assert_eq!(phases, [Phase::Progressing, Phase::Complete, Phase::Progressing, Phase::Complete, Phase::Progressing]);
    assert_eq!(world.standing("NodePool", "gpu"), "held 4/6: 4 updated, 2 paused");
    assert_eq!(world.standing("NodePool", "spot"), "complete 12/12: 11 updated, 1 notReady");
}
