//! What each system is given, and what becomes of it when an input cannot be read.

use rollout_exporter::{
    engine::{Engine, Health, Selection, Settings},
    model::Phase,
    systems::{self, node::NODES, sveltos::PROFILES},
};

use crate::{commands::naming::conflict, custom_kinds::fixtures::define, harness::World, sveltos::fixtures::cluster};

#[test]
fn two_users_of_one_resource_each_get_the_objects_that_they_ask_for() {
    let every_node =
        "version: 1\nkinds: [{system: a, group: '', kind: Node, scope: Cluster, counters: {total: a, upToDate: b}}]";
    let mut available = systems::built_in();
    available.push(define(every_node).system());
    let selection = Selection::everything(&available);
    let engine = Engine::new(available, selection, Settings::default(), World::start_time());
    let selectors = engine.feeds().into_iter().filter(|feed| feed.resource == &NODES).map(|feed| feed.query.labels);
    assert_eq!(Vec::from_iter(selectors), [Some("karpenter.sh/nodepool"), None]);
}

#[test]
fn the_rows_of_an_optional_input_count_only_while_it_can_be_read() {
    for health in [Health::Absent, Health::Forbidden, Health::Stale] {
        let mut world = World::new();
        conflict(false).iter().for_each(|(resource, object)| world.put(resource, object));
        world.put(&systems::sveltos::SVELTOS_CLUSTERS, &cluster("c1"));
        assert_eq!(world.report("ClusterProfile", "loser-false").phase, Phase::Held);
        world.set_health(&PROFILES, health);
        assert_eq!(world.standing("ClusterProfile", "loser-false"), "progressing 0/1: 1 failed");
        assert_eq!(world.report("ClusterProfile", "loser-false").unseen.is_empty(), health == Health::Absent);
    }
}
