//! `--explain-drains`: which pod and which budget keep a node from draining.

mod live;

use rollout_exporter::{
    engine::{BUDGETS, Drains, PODS},
    model::{Phase, Resource},
    wire::Raw,
};
use serde_json::{Value, json};

use crate::{
    harness::{World, edit, minutes},
    scripted::Story,
};

const ALLOWS_NONE: &str = "PodDisruptionBudget shop/db allows 0";

/// Ready, and covered by [`budget`].
fn pod(name: &str, node: &str) -> Value {
    let container = json!({"name": "main", "image": "db", "env": [{"name": "PASSWORD", "value": "hunter2"}]});
    json!({
        "metadata": {"name": name, "namespace": "shop", "labels": {"app": "db"}},
        "spec": {"nodeName": node, "containers": [container]},
        "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]},
    })
}

/// It needs its one pod.
fn budget(name: &str) -> Value {
    json!({
        "metadata": {"name": name, "namespace": "shop", "generation": 1},
        "spec": {"minAvailable": 1, "selector": {"matchLabels": {"app": "db"}}},
        "status": {"observedGeneration": 1, "disruptionsAllowed": 0, "currentHealthy": 1, "desiredHealthy": 1, "expectedPods": 1},
    })
}

fn read(story: &mut Story, pods: &[Value], budgets: &[Value]) {
    let mut drains = Drains::default();
    let mut add = |resource: &Resource, objects: &[Value]| {
        objects.iter().for_each(|it| drains.add(resource, Raw { json: it.to_string().as_bytes(), version: "v1" }));
    };
    add(&PODS, pods);
    add(&BUDGETS, budgets);
    story.world.engine.set_drains(drains);
}

/// Of the node `t00`, in the stage that the letter stands for.
fn blocker(stage: &str, pods: &[Value], budgets: &[Value]) -> Option<String> {
    let mut story = Story::new(json!({}));
    story.show(stage);
    read(&mut story, pods, budgets);
    story.world.target("Script", "it", "t00").blocked_by.map(|text| text.as_str().to_owned())
}

#[test]
fn nodes_that_share_a_budget_are_counted_together_until_the_block_ends() {
    let mut story = Story::new(json!({}));
    story.show("dddU");
    let pods = ["t00", "t01", "t02", "t03"].map(|node| pod(&format!("db-{node}"), node));
    read(&mut story, &pods, &[budget("db")]);
    assert_eq!(story.cause().unwrap(), format!("3 targets cannot drain: {ALLOWS_NONE}"));
    assert_eq!(format!("{:?}", story.world.target("Script", "it", "t01").blocking_pods), r#"["Pod/shop/db-t01"]"#);
    assert_eq!([30, 1].map(|count| story.after(count)), [Phase::Progressing, Phase::Stalled]);
    assert!(!story.world.metrics_text().contains("shop"));

    read(&mut story, &pods, &[edit(&budget("db"), json!({"status": {"disruptionsAllowed": 1}}))]);
    assert_eq!((story.cause().unwrap().as_str(), story.after(0)), ("3 targets cannot drain", Phase::Stalled));
}

#[test]
fn only_the_worst_nodes_are_asked_about_and_those_being_drained_first() {
    let mut story = Story::new(json!({}));
    story.show(&format!("U{}k", "c".repeat(20)));
    let nodes = Vec::from_iter(story.world.engine.draining_nodes().iter().map(|node| node.name().to_owned()));
    assert_eq!(nodes.join(" "), "t21 t01 t02 t03 t04 t05 t06 t07 t08 t09");
}

#[test]
fn each_drain_follows_the_rules_of_its_own_controller() {
    let now = World::start_time();
    let [held, terminating] = ["pod shop/a has do-not-disrupt", "pod shop/a is still terminating"].map(Some);
    let budgeted = Some(ALLOWS_NONE);
    let annotated = |value| {
        json!({
            "metadata": {"labels": null, "annotations": {"karpenter.sh/do-not-disrupt": value}},
            "status": {"startTime": now.minus(minutes(60))},
        })
    };
    let owned = |kind| json!({"metadata": {"ownerReferences": [{"kind": kind, "name": "owner"}]}});
    let deleted = |at| json!({"metadata": {"deletionTimestamp": at}});
    // Karpenter before it picks the node, Karpenter as it drains, and `kubectl drain`.
    for (patch, expected) in [
        (json!({}), [budgeted; 3]),
        (annotated("true"), [held, held, None]),
        (annotated("2h"), [held, held, None]),
        (annotated("30m"), [None; 3]),
        (annotated("yes"), [None; 3]),
        (owned("DaemonSet"), [budgeted, budgeted, None]),
        (owned("Node"), [None; 3]),
        (json!({"spec": {"tolerations": [{"operator": "Exists"}]}}), [None, None, budgeted]),
        (json!({"spec": {"tolerations": [{"operator": "Exists", "effect": "NoExecute"}]}}), [budgeted; 3]),
        (json!({"status": {"phase": "Pending"}}), [budgeted, None, None]),
        (json!({"status": {"conditions": []}}), [budgeted, None, None]),
        (deleted(now.plus(minutes(5))), [None, terminating, terminating]),
        (deleted(now.minus(minutes(2))), [None, None, terminating]),
        (json!({"spec": {"tolerations": 7}}), [None; 3]),
    ] {
        let pods = [edit(&pod("a", "t00"), patch.clone())];
        let found = ["c", "k", "d"].map(|stage| blocker(stage, &pods, &[budget("db")]));
        assert_eq!(found.each_ref().map(Option::as_deref), expected, "{patch}");
    }
}

#[test]
fn karpenter_has_not_reached_a_critical_pod_while_an_ordinary_one_is_left() {
    let critical = edit(&pod("dns", "t00"), json!({"spec": {"priorityClassName": "system-cluster-critical"}}));
    let pods = [critical, edit(&pod("web", "t00"), json!({"metadata": {"labels": null}}))];
    assert_eq!(blocker("k", &pods, &[budget("db")]), None);
    assert_eq!(blocker("k", &pods[..1], &[budget("db")]).as_deref(), Some(ALLOWS_NONE));
}

#[test]
fn budgets_that_need_different_cures_are_told_apart() {
    let failed =
        json!({"observedGeneration": null, "conditions": [{"type": "DisruptionAllowed", "reason": "SyncFailed"}]});
    for (status, words) in [
        (json!({"currentHealthy": 2, "desiredHealthy": 2, "expectedPods": 3}), "allows 0 with 2 of 3 pods healthy"),
        (failed, "cannot be computed"),
        (json!({"observedGeneration": 0}), "has no current status"),
    ] {
        let found = blocker("d", &[pod("a", "t00")], &[edit(&budget("db"), json!({"status": status}))]);
        assert_eq!(found.unwrap(), format!("PodDisruptionBudget shop/db {words}"));
    }
}
