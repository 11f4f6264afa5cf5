//! The state of each claim, and the pool's lag and errors.

use rollout_exporter::{
    engine::Health,
    model::Outdated,
    systems::{
        karpenter::{NODE_CLAIMS, NODE_POOLS},
        node::NODES,
    },
};
use serde_json::{Value, json};

use super::fixtures::*;
use crate::harness::{Exporter, World, edit, minutes};

fn annotated(machine: &Machine, key: &str, value: Value) -> Machine {
    machine.claim(json!({"metadata": {"annotations": {format!("karpenter.sh/{key}"): value}}}))
}

#[test]
fn each_claim_takes_the_first_state_that_fits() {
    let at = long_ago();
    let (old, new) = (Machine::ready("a", "v1", at), Machine::ready("a", "v2", at));
    let requested = Machine::requested("a", "v2", at);
    let without_node = |machine: &Machine| Machine { node: None, ..machine.clone() };
    let node_says =
        |key: &str, value| old.node(json!({"metadata": {"annotations": {format!("karpenter.sh/{key}"): value}}}));
    let unversioned = annotated(&old, "nodepool-hash-version", json!("v2"));
    let rows = [
        (old.picked(at), "updating Replacing", false),
        (old.tainted(), "updating Replacing", false),
        (old.with(condition("DisruptionReason", "True", "Empty", at)), "updating Replacing", false),
        (old.protected().deleting(at), "updating Draining", false),
        (new.picked(at), "updated UpToDate", true),
        (without_node(&new).deleting(at), "updated UpToDate", true),
        (Machine::failing("a", "v2", at), "failed LaunchFailed", false),
        (Machine::failing("a", "v2", at).deleting(at), "failed LaunchFailed", false),
        (requested.with(condition("Launched", "Unknown", "Unauthorized", at)), "failed LaunchFailed", false),
        (new.with(condition("Registered", "False", "MultipleNodesFound", at)), "failed RegistrationFailed", false),
        (requested.clone(), "notReady Provisioning", true),
        (requested.claim(json!({"status": null})), "notReady Provisioning", true),
        (Machine::requested("a", "v1", at), "notReady Provisioning", false),
        (new.with(condition("Initialized", "Unknown", "NodeNotReady", at)), "notReady Provisioning", true),
        (without_node(&new), "notReady NodeMissing", true),
        (new.node_ready("Unknown", at), "notReady NodeNotReady", true),
        (old.node_ready("False", at), "notReady NodeNotReady", false),
        (unversioned.clone(), "waiting UnknownRevision", false),
        (annotated(&old, "nodepool-hash", Value::Null), "waiting UnknownRevision", false),
        (unversioned.drifted("NodePoolDrifted", at), "waiting Queued", false),
        (new.clone(), "updated UpToDate", true),
        (new.protected(), "updated UpToDate", true),
        (new.with(condition("Drifted", "False", "AMIDrift", at)), "updated UpToDate", true),
        (
            new.node(json!({"metadata": {"annotations": old.claim["metadata"]["annotations"]}})),
            "updated UpToDate",
            true,
        ),
        (old.protected(), "paused DoNotDisrupt", false),
        (node_says("do-not-disrupt", "True"), "waiting Queued", false),
        (annotated(&old, "do-not-disrupt", json!("true")), "waiting Queued", false),
        (old.clone(), "waiting Queued", false),
        (new.drifted("AReasonOfTheFuture", at), "waiting Queued", false),
        (new.claim(json!({"status": {"conditions": 7}})), "unknown Unreadable", false),
        (new.node(json!({"spec": {"taints": "all"}})), "unknown Unreadable", false),
    ];
    for (row, (machine, expected, up_to_date)) in rows.into_iter().enumerate() {
        let mut world = world_with(&pool("v2", at), &[machine]);
        world.now = at;
        assert_eq!(verdict(&mut world, "a"), expected, "row {row}");
        assert_eq!(report(&mut world).up_to_date(), Some(up_to_date.into()), "row {row}");
    }
}

#[test]
fn a_waiting_claim_names_what_holds_the_pool_back() {
    let at = long_ago();
    let base = pool("v2", at);
    let with_spec = |spec| edit(&base, json!({"spec": spec}));
    let failing = |r#type| with_condition(&base, condition(r#type, "False", "Broken", at));
    let other = Machine::ready("b", "v1", at);
    let invalid = budgets(json!([{"nodes": "0"}, {"nodes": "1", "schedule": "0 9 * * 7", "duration": "1h"}]));
    let rows = [
        (with_spec(invalid), other.clone(), "waiting InvalidBudget", Some("InvalidBudget")),
        (
            edit(&failing("NodeClassReady"), json!({"spec": budgets(json!([{"nodes": "0"}]))})),
            other.clone(),
            "paused BudgetClosed",
            None,
        ),
        (failing("NodeClassReady"), other.clone(), "waiting PoolNotReady", Some("PoolNotReady")),
        (failing("ValidationSucceeded"), other.clone(), "waiting PoolNotReady", Some("PoolNotReady")),
        (
            with_condition(&base, condition("Ready", "Unknown", "ReconcilingDependents", at)),
            other.clone(),
            "waiting Queued",
            None,
        ),
        (
            with_spec(json!({"replicas": 2, "limits": {"nodes": 2}})),
            other.clone(),
            "waiting NodeLimitReached",
            Some("NodeLimitReached"),
        ),
        (
            with_spec(json!({"replicas": 1000, "limits": {"nodes": "1k"}})),
            other.clone(),
            "waiting NodeLimitReached",
            Some("NodeLimitReached"),
        ),
        (with_spec(json!({"replicas": 2, "limits": {"nodes": "3"}})), other.clone(), "waiting Queued", None),
        (with_spec(json!({"limits": {"nodes": "2"}})), other.clone(), "waiting Queued", None),
        (with_spec(json!({"replicas": 0})), other.clone(), "waiting AboveReplicas", None),
        (base.clone(), other.picked(at), "waiting BudgetInUse", None),
        (base.clone(), other.node_ready("False", at), "waiting BudgetInUse", None),
        (
            base.clone(),
            other.deleting(at).with(condition("InstanceTerminating", "True", "Gone", at)),
            "waiting Queued",
            None,
        ),
        (failing("NodeRegistrationHealthy"), other.clone(), "waiting Queued", Some("RegistrationFailed")),
        (
            with_condition(&base, condition("NodeRegistrationHealthy", "Unknown", "Reset", at)),
            other.clone(),
            "waiting Queued",
            None,
        ),
    ];
    for (row, (pool, other, expected, fault)) in rows.into_iter().enumerate() {
        let mut world = world_with(&pool, &[Machine::ready("a", "v1", at), other]);
        assert_eq!((&*verdict(&mut world, "a"), error(&mut world)), (expected, fault), "row {row}");

        let replicas = pool["spec"]["replicas"].as_u64().map(|replicas| replicas.min(2));
        let mut idle = world_with(
            &edit(&pool, json!({"spec": {"replicas": replicas}})),
            &["a", "b"].map(|name| Machine::ready(name, "v2", at)),
        );
        assert_eq!(standing(&mut idle), "complete 2/2: 2 updated", "row {row}, with nothing to replace");
    }
}

#[test]
fn an_edit_is_told_from_the_providers_drift() {
    let at = long_ago();
    let drifted = |name, template, reason| Machine::ready(name, template, at).drifted(reason, at);
    let other_pool = json!({"metadata": {"labels": {"karpenter.sh/nodepool": "gpu"}}});
    let machines = [
        Machine::ready("not-marked-yet", "v1", at),
        drifted("both", "v1", "AMIDrift"),
        drifted("reverted", "v2", "NodePoolDrifted"),
        drifted("requirements", "v2", "RequirementsDrifted"),
        drifted("image", "v2", "AMIDrift").protected(),
        drifted("class", "v2", "NodeClassDrift").picked(at),
        drifted("type", "v2", "InstanceTypeNotFound"),
        Machine::ready("current", "v2", at),
        Machine::ready("elsewhere", "v1", at).claim(other_pool.clone()).node(other_pool),
    ];
    let mut world = world_with(&edit(&pool("v2", at), json!({"status": {"nodes": 3}})), &machines);
    assert_eq!(report(&mut world).outdated, Some(Outdated { spec: 4, provider: 3 }));
    assert_eq!(standing(&mut world), "stalled 1/8: 1 updated, 1 updating, 5 waiting, 1 paused");
    assert_eq!(world.target("NodePool", POOL, "image").message.unwrap().as_str(), "AMIDrift");
}

#[test]
fn the_lag_is_that_of_the_slower_condition_and_unknown_without_either() {
    let seen = |r#type, generation: Value| {
        edit(&condition(r#type, "True", r#type, long_ago()), json!({"observedGeneration": generation}))
    };
    let lag = |conditions: Value, annotations: Value| {
        let patch =
            json!({"metadata": {"generation": 5, "annotations": annotations}, "status": {"conditions": conditions}});
        report(&mut world_with(&edit(&pool("v1", long_ago()), patch), &[])).generation_lag()
    };
    let both = |validation, class| {
        json!([
            seen("ValidationSucceeded", validation),
            seen("NodeClassReady", class),
            seen("NodeRegistrationHealthy", json!(1))
        ])
    };
    assert_eq!(lag(both(json!(5), json!(5)), json!({})), Some(0));
    assert_eq!(lag(both(json!(5), json!(3)), json!({})), Some(2));
    assert_eq!(lag(both(Value::Null, Value::Null), json!({})), None, "Karpenter 1.0");
    assert_eq!(lag(Value::Null, Value::Null), Some(1), "never seen");
}

#[test]
fn an_edit_that_is_observed_before_it_is_hashed_is_not_complete() {
    let settled = pool("v1", long_ago());
    let mut world = world_with(&settled, &old_machines(2));
    let changed = edited(&settled, template("v2"), world.now);
    world.put(&NODE_POOLS, &changed);
    world.advance(minutes(30));
    let stale_hash = json!({"metadata": {"annotations": settled["metadata"]["annotations"]}});
    world.put(&NODE_POOLS, &edit(&observed(&changed, world.now), stale_hash));
    assert_eq!(standing(&mut world), "progressing 2/2: 2 updated");
    assert_eq!(report(&mut world).generation_lag(), Some(0));

    world.advance(minutes(1));
    assert_eq!(standing(&mut world), "complete 2/2: 2 updated", "Karpenter may see no change in it");
}

#[test]
fn an_edit_that_karpenter_does_not_hash_is_complete_once_observed() {
    let taints = |keys: [&str; 2]| keys.map(|key| json!({"key": key, "effect": "NoSchedule"}));
    let spec = |keys, expiry| json!({"template": {"spec": {"taints": taints(keys), "expireAfter": expiry}}});
    let settled = edit(&pool("v1", long_ago()), json!({"spec": spec(["a", "b"], "720h")}));
    let mut world = world_with(&settled, &old_machines(2));
    let respelt = edit(&spec(["b", "a"], "720h0m0s"), json!({"weight": 5}));
    world.put(&NODE_POOLS, &observed(&edited(&settled, respelt, world.now), world.now));
    assert_eq!(standing(&mut world), "complete 2/2: 2 updated");
}

#[test]
fn heartbeats_and_pod_events_cause_no_evaluation() {
    let machine = Machine::ready("a", "v1", long_ago());
    let mut world = world_with(&pool("v1", long_ago()), std::slice::from_ref(&machine));
    world.advance(minutes(5));
    let before = world.engine.evaluations();

    let beat = edit(&condition("Ready", "True", "KubeletReady", long_ago()), json!({"lastHeartbeatTime": world.now}));
    let write = json!({"time": world.now, "fieldsV1": {"f:metadata": {}, "f:status": {}}});
    machine
        .node(json!({"metadata": {"resourceVersion": "9", "managedFields": [write]}, "status": {"conditions": [beat]}}))
        .claim(json!({"metadata": {"managedFields": [write]}, "status": {"lastPodEventTime": world.now}}))
        .with(condition("Consolidatable", "True", "Consolidatable", world.now))
        .put(&mut world);
    world.advance(minutes(5));
    assert_eq!(world.engine.evaluations(), before);

    world.put(&NODES, &machine.node_ready("False", world.now).node.unwrap());
    assert_eq!(standing(&mut world), "complete 1/1: 1 notReady");
}

#[test]
fn what_cannot_be_read_is_unknown() {
    let broken = Machine::ready("general-x1", "v1", long_ago()).claim(json!({"metadata": {"labels": 1}}));
    let mut world = world_with(&pool("v1", long_ago()), &old_machines(1));
    world.put(&NODE_CLAIMS, &broken.claim);
    assert_eq!(standing(&mut world), "unknown 1/2: 1 updated, 1 unknown");

    world.set_health(&NODES, Health::Forbidden);
    assert_eq!(standing(&mut world), "unknown ?/2: 2 unknown");

    let mut world = world_with(&edit(&pool("v1", long_ago()), json!({"spec": {"replicas": "many"}})), &[]);
    assert_eq!(standing(&mut world), "unknown ?/?");
}

#[test]
fn a_dump_may_lack_only_what_the_pool_does_not_have() {
    let base = pool("v1", long_ago());
    let ready = Machine::ready("a", "v1", long_ago()).claim;
    let requested = Machine::requested("a", "v1", long_ago()).claim;
    for (pool, claim, expected) in [
        (base.clone(), None, "empty 0/0"),
        (edit(&base, json!({"status": {"resources": {"nodes": "3"}}})), None, "unknown ?/?"),
        (edit(&base, json!({"spec": {"replicas": 3}})), None, "unknown ?/3: 3 unknown"),
        (
            base.clone(),
            Some(edit(&requested, json!({"metadata": {"creationTimestamp": World::start_time()}}))),
            "complete 1/1: 1 notReady",
        ),
        (base.clone(), Some(ready), "unknown ?/1: 1 unknown"),
    ] {
        let typed =
            |(kind, object): (&str, Value)| edit(&object, json!({"apiVersion": "karpenter.sh/v1", "kind": kind}));
        let items = [("NodePool", pool)].into_iter().chain(claim.map(|claim| ("NodeClaim", claim))).map(typed);
        let dump = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(
            &dump,
            json!({"apiVersion": "v1", "kind": "List", "items": items.collect::<Value>()}).to_string(),
        )
        .unwrap();
        let at = World::start_time().to_string();
        let exporter = Exporter::start(&["--from-file", dump.path().to_str().unwrap(), "--at", &at]).ready();
        assert_eq!(exporter.scrape().standing("NodePool", POOL).unwrap(), expected);
    }
}

#[test]
fn a_pool_that_is_not_ready_keeps_its_error_while_karpenter_tries_its_last_node() {
    let broken = with_condition(&pool("v2", long_ago()), condition("NodeClassReady", "False", "NotFound", long_ago()));
    let attempt = [Machine::ready("a", "v1", long_ago()).picked(long_ago()), Machine::requested("b", "v2", long_ago())];
    assert_eq!(error(&mut world_with(&broken, &attempt)), Some("PoolNotReady"));
}
