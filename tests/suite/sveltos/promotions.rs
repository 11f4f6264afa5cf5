//! What holds a promotion up. Its course from stage to stage is in the timelines.

use rollout_exporter::{
    engine::{Engine, Health, Selection, Settings},
    model::Phase,
    systems::sveltos::{CLUSTER_PROFILES, PROMOTIONS, SUMMARIES, SVELTOS_CLUSTERS, systems},
};
use serde_json::{Value, json};

use super::fixtures::{cluster, spec};
use crate::{
    commands::fixtures::promotion,
    harness::{World, edit, minutes},
};

const KIND: &str = "ClusterPromotion";

/// The stage `qa` was finished a minute ago, and `prod` has never had the spec.
fn after_qa(trigger: Value, status: Value) -> World {
    let mut world = World::of(systems);
    let mut objects = promotion(1, world.now);
    let own = &mut objects[0].1;
    let prod = json!({"name": "prod", "clusterSelector": {"matchLabels": {"env": "prod"}}});
    own["spec"]["stages"] = json!([edit(&own["spec"]["stages"][0], json!({"trigger": trigger})), prod]);
    own["status"]["stages"][0] = edit(&own["status"]["stages"][0], status);
    own["metadata"] = json!({"name": "dns", "generation": 1, "creationTimestamp": world.now});
    objects.push((&SVELTOS_CLUSTERS, edit(&cluster("prod"), json!({"metadata": {"labels": {"env": "prod"}}}))));
    objects.iter().for_each(|(resource, object)| world.put(resource, object));
    world.advance(minutes(1));
    world
}

#[test]
fn each_gate_is_a_hold_that_names_its_stage() {
    let closed =
        json!({"currentStatusDescription": "Window Closed: Waiting for Next Schedule (2026-06-02T09:00:00Z)."});
    let unlicensed = json!({"failureMessage": "license is required to manage ClusterPromotion"});
    for (trigger, status, phase, cause) in [
        (json!({"manual": {}}), json!({}), Phase::Held, "1 cluster waiting for approval: stage qa"),
        (json!({"auto": {"delay": "2h"}}), json!({}), Phase::Held, "1 cluster waiting for a delay to pass: stage qa"),
        (
            json!({"auto": {"promotionWindow": {}}}),
            closed,
            Phase::Held,
            "1 cluster waiting for a promotion window: stage qa",
        ),
        (
            json!({"manual": {"approved": true}}),
            json!({}),
            Phase::Stalled,
            "1 cluster waiting to be promoted: stage qa",
        ),
        (json!({"auto": {"delay": "5m"}}), json!({}), Phase::Stalled, "1 cluster waiting to be promoted: stage qa"),
        (json!({}), unlicensed, Phase::Stalled, "Sveltos refuses the promotion without a license"),
    ] {
        let mut world = after_qa(trigger, status);
        (0..60).for_each(|_| world.advance(minutes(1)));
        assert_eq!(world.report(KIND, "dns").phase, phase, "{cause}");
        assert!(world.cause(KIND, "dns").starts_with(cause), "{}", world.cause(KIND, "dns"));
    }
}

#[test]
fn checks_that_a_stage_adds_to_its_profile_do_not_outdate_it() {
    let checks = json!([{"name": "smoke", "featureID": "Helm"}]);
    for (trigger, standing) in [
        (json!({"manual": {"postDelayHealthChecks": checks}}), "held 1/2: 1 updated, 1 paused"),
        (json!({"manual": {}}), "progressing 0/2: 2 waiting"),
    ] {
        let mut world = after_qa(trigger, json!({}));
        let objects = promotion(1, World::start_time());
        world.put(&CLUSTER_PROFILES, &edit(&objects[1].1, json!({"spec": {"validateHealths": checks}})));
        world.put(
            &SUMMARIES,
            &edit(&objects[2].1, json!({"spec": {"clusterProfileSpec": {"validateHealths": checks}}})),
        );
        assert_eq!(world.standing(KIND, "dns"), standing);
    }
}

#[test]
fn an_edit_that_the_controller_never_takes_up_lags() {
    let mut world = World::of(systems);
    let objects = promotion(1, world.now);
    objects.iter().for_each(|(resource, object)| world.put(resource, object));
    assert_eq!(world.standing(KIND, "dns"), "complete 1/1: 1 updated");
    let edited = json!({"metadata": {"generation": 2}, "spec": {"profileSpec": spec("2.0.0")}});
    world.put(&PROMOTIONS, &edit(&objects[0].1, edited));
    assert_eq!(world.report(KIND, "dns").generation_lag(), Some(1));
    assert_eq!(world.cause("ClusterProfile", "dns-qa"), "1 cluster waiting to be promoted: ClusterPromotion dns");
}

#[test]
fn a_role_from_before_promotions_blinds_nothing_unless_they_are_asked_for() {
    for (kinds, is_optional) in [(vec![], true), (vec![KIND.to_owned()], false)] {
        let (systems, now) = (systems(), World::start_time());
        let selection = Selection::of(&systems, &["sveltos".to_owned()], &kinds, &[]).unwrap();
        let mut engine = Engine::new(systems, selection, Settings::default(), now);
        for feed in engine.feeds() {
            let health = if feed.resource == &PROMOTIONS { Health::Forbidden } else { Health::Synced };
            engine.set_health(feed.id, health, now);
        }
        let resources = engine.snapshot(now).resources;
        assert_eq!(resources.iter().find(|it| it.resource == &PROMOTIONS).unwrap().is_optional, is_optional);
    }
}
