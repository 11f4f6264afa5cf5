//! Argo CD, with objects as its controllers write them.

pub mod fixtures;

use rollout_exporter::{
    model::{Phase, State},
    systems::argo_cd::{APPLICATION_SETS, APPLICATIONS, PROJECTS, systems},
};
use serde_json::{Value, json};

use self::fixtures::{Stage::*, application, commit, set};
use crate::{
    commands::{fixtures::Dump, invoke},
    harness::{World, edit, minutes},
};

const KIND: &str = "ApplicationSet";
const NAME: &str = "argocd/web";

fn world_of(set: &Value, applications: &[Value]) -> World {
    let mut world = World::of(systems);
    world.put(&APPLICATION_SETS, set);
    applications.iter().for_each(|it| world.put(&APPLICATIONS, it));
    world
}

fn on(name: &str, commit: u8, stage: fixtures::Stage) -> Value {
    application(name, commit, stage, World::start_time())
}

#[test]
fn synced_and_healthy_is_not_enough() {
    let ago = |count| World::start_time().minus(minutes(count));
    let later = World::start_time().plus(minutes(1));
    let running = json!({"phase": "Running", "finishedAt": null});
    let just_recorded =
        |at| json!({"status": {"sync": {"status": "OutOfSync"}, "operationState": running, "reconciledAt": at}});
    let prune = json!({"spec": {"syncPolicy": {"automated": {"prune": false}}}, "status": {"resources": [{"status": "OutOfSync", "requiresPruning": true}]}});
    let damaged_result = json!({"sync": {"revision": commit(3)}, "operationState": {"syncResult": {"resources": [7]}}});
    for (stage, patch, state, reason) in [
        (Done, json!({}), State::Updated, "UpToDate"),
        (
            Done,
            json!({"spec": {"source": {"directory": {"recurse": false, "jsonnet": {}}}}}),
            State::Updated,
            "UpToDate",
        ),
        (
            Done,
            json!({"spec": {"source": {"helm": {"valuesObject": {"on": false}}}}}),
            State::Waiting,
            "AwaitingController",
        ),
        (Done, json!({"spec": {"destination": {"namespace": "other"}}}), State::Waiting, "AwaitingController"),
        (
            Done,
            json!({"status": {"reconciledAt": ago(16), "operationState": null, "history": null}}),
            State::Unknown,
            "Stale",
        ),
        (Done, json!({"status": {"reconciledAt": ago(1)}}), State::Updating, "AwaitingHealth"),
        (Done, json!({"status": {"health": {"status": "Degraded"}}}), State::Failed, "Degraded"),
        (Done, json!({"status": {"conditions": [{"type": "ComparisonError"}]}}), State::Failed, "ComparisonFailed"),
        (Done, json!({"status": {"conditions": [{"type": "OrphanedResourceWarning"}]}}), State::Updated, "UpToDate"),
        (Done, json!({"status": {"sync": {"status": "OutOfSync"}, "reconciledAt": later}}), State::NotReady, "Drifted"),
        (Done, just_recorded(ago(1)), State::Updating, "AwaitingHealth"),
        (Done, just_recorded(ago(0)), State::Updating, "AwaitingHealth"),
        (Done, json!({"status": {"operationState": {"phase": "Running"}}}), State::Updated, "UpToDate"),
        (
            Done,
            json!({"metadata": {"annotations": {"argocd.argoproj.io/skip-reconcile": "true"}}}),
            State::Paused,
            "SkipReconcile",
        ),
        (HookFailed, json!({}), State::Failed, "HookFailed"),
        (HookFailed, json!({"status": {"sync": {"revision": commit(3)}}}), State::Failed, "HookFailed"),
        (HookFailed, json!({"status": damaged_result}), State::Unknown, "Unreadable"),
        (Noticed, json!({"status": {"resources": [7]}}), State::Unknown, "Unreadable"),
        (Syncing, json!({}), State::Updating, "Syncing"),
        (Syncing, json!({"status": {"operationState": {"retryCount": 1}}}), State::Failed, "SyncFailed"),
        (Noticed, json!({"status": {"sync": {"status": "Synced"}}}), State::Updated, "UpToDate"),
        (Noticed, json!({}), State::Waiting, "AwaitingController"),
        (Noticed, json!({"spec": {"syncPolicy": {"automated": {"enabled": false}}}}), State::Paused, "ManualSync"),
        (Noticed, prune, State::Paused, "PruneNeeded"),
    ] {
        let target = world_of(&set(), &[edit(&on("a", 2, stage), patch.clone())]).target(KIND, NAME, "a");
        assert_eq!((target.state, target.reason), (state, reason), "{patch}");
    }
}

#[test]
fn what_went_wrong_long_after_a_sync_is_no_stall_after_a_restart() {
    let now = World::start_time();
    let edited = json!([{"manager": "kubectl", "time": now.minus(minutes(60)), "fieldsV1": {"f:spec": {}}}]);
    let drifted =
        json!({"metadata": {"generation": 9, "managedFields": edited}, "status": {"sync": {"status": "OutOfSync"}}});
    let heals = edit(&drifted, json!({"spec": {"syncPolicy": {"automated": {"selfHeal": true}}}}));
    let sick = json!({"status": {"health": {"status": "Degraded"}}});
    for (patch, expected) in
        [(drifted, "held 0/1: 1 paused"), (heals, "progressing 0/1: 1 waiting"), (sick, "held 0/1: 1 notReady")]
    {
        let synced =
            edit(&application("a", 2, Done, now.minus(minutes(120))), json!({"status": {"reconciledAt": now}}));
        assert_eq!(world_of(&set(), &[edit(&synced, patch)]).standing(KIND, NAME), expected);
    }
}

#[test]
fn a_set_that_cannot_generate_has_no_ratio_of_1() {
    let broken = edit(&set(), json!({"status": {"conditions": [{"type": "ErrorOccurred", "status": "True"}]}}));
    assert_eq!(world_of(&broken, &[on("a", 1, Done)]).report(KIND, NAME).ratio(), None);
    let half = [on("a", 2, Done), on("b", 2, Noticed)];
    assert_eq!(world_of(&broken, &half).report(KIND, NAME).ratio(), Some(0.5));
}

#[test]
fn polls_cost_no_judgement_and_their_end_is_noticed() {
    let mut world = world_of(&set(), &[on("a", 1, Done)]);
    let poll = |world: &mut World| {
        world.put(&APPLICATIONS, &edit(&on("a", 1, Done), json!({"status": {"reconciledAt": world.now}})));
        world.standing(KIND, NAME)
    };
    assert_eq!(poll(&mut world), "complete 1/1: 1 updated");
    let before = world.engine.evaluations();
    for _ in 0..10 {
        world.advance(minutes(3));
        assert_eq!(poll(&mut world), "complete 1/1: 1 updated");
    }
    assert!(world.engine.evaluations() - before <= 6, "the set and the Application, when a poll is overdue");
    world.advance(minutes(15));
    assert_eq!(world.standing(KIND, NAME), "unknown 0/1: 1 unknown");
    assert_eq!(poll(&mut world), "complete 1/1: 1 updated");
}

#[test]
fn siblings_wait_for_a_commit_that_one_of_them_has_seen() {
    let mut world = world_of(&set(), &[on("a", 1, Done), on("b", 1, Done)]);
    assert_eq!(world.standing(KIND, NAME), "complete 2/2: 2 updated");
    world.advance(minutes(1));
    world.put(&APPLICATIONS, &application("a", 2, Done, world.now));
    for _ in ["running", "restarted"] {
        assert_eq!(world.cause(KIND, NAME), "1 application yet to notice the new revision");
        assert_eq!(world.report(KIND, NAME).versions.as_ref().unwrap().desired(), commit(2));
        world.restart();
    }
}

#[test]
fn a_template_that_has_not_reached_its_applications_is_not_complete() {
    let pinned = json!({"template": {"spec": {"source": {"targetRevision": "v2"}}}});
    let create_only = edit(&pinned, json!({"syncPolicy": {"applicationsSync": "create-only"}}));
    let patched = edit(&pinned, json!({"templatePatch": "spec: {}"}));
    for (spec, phase) in [(pinned, Phase::Progressing), (create_only, Phase::Held), (patched, Phase::Complete)] {
        assert_eq!(world_of(&edit(&set(), json!({"spec": spec})), &[on("a", 1, Done)]).report(KIND, NAME).phase, phase);
    }
    let mut world = world_of(&set(), &[on("a", 1, Done)]);
    world.put(&APPLICATION_SETS, &edit(&set(), json!({"spec": {"generators": [{"list": {}}]}})));
    assert_eq!(world.cause(KIND, NAME), "the latest edit has changed no Application yet");
    world.advance(minutes(2));
    assert_eq!(world.report(KIND, NAME).phase, Phase::Complete);
    let error = json!([{"type": "ErrorOccurred", "status": "True"}]);
    world.put(&APPLICATION_SETS, &edit(&set(), json!({"status": {"conditions": error}})));
    assert!(world.cause(KIND, NAME).starts_with("the set cannot generate"));
}

#[test]
fn a_step_waits_its_turn_and_is_held_behind_a_manual_one() {
    for (limit, first, cause) in [
        (1, Syncing, "1 application queued: step 1; 1 application syncing"),
        (0, Noticed, "1 application behind a step that is held: step 1; 1 application waiting for a manual sync"),
    ] {
        let strategy = json!({"type": "RollingSync", "rollingSync": {"steps": [{"maxUpdate": limit}, {}]}});
        let turns = json!([{"application": "a", "step": "1"}, {"application": "b", "step": "2"}]);
        let staged = edit(&set(), json!({"spec": {"strategy": strategy}, "status": {"applicationStatus": turns}}));
        let applications =
            [on("a", 2, first), on("b", 2, Noticed)].map(|it| edit(&it, json!({"spec": {"syncPolicy": null}})));
        assert_eq!(world_of(&staged, &applications).cause(KIND, NAME), cause);
    }
}

/// It is 12:00 UTC on a day in June, and so 14:00 in Berlin.
#[test]
fn a_closed_sync_window_is_a_hold() {
    for (window, phase) in [
        (json!({"kind": "deny", "applications": ["*"]}), Phase::Held),
        (json!({"kind": "deny", "clusters": ["edge-{a,b}"]}), Phase::Held),
        (
            json!({"kind": "deny", "clusters": ["edge-*"], "namespaces": ["other"], "andOperator": true}),
            Phase::Progressing,
        ),
        (json!({"kind": "deny", "namespaces": ["web"], "timeZone": "UTC"}), Phase::Progressing),
        (json!({"kind": "allow", "namespaces": ["web"], "timeZone": "UTC"}), Phase::Held),
        (json!({"kind": "allow", "namespaces": ["web"]}), Phase::Progressing),
    ] {
        let window = edit(&json!({"schedule": "30 13 * * *", "duration": "1h", "timeZone": "Europe/Berlin"}), window);
        let mut world = world_of(&set(), &[on("a", 2, Noticed)]);
        world.put(
            &PROJECTS,
            &json!({"metadata": {"name": "default", "namespace": "argocd"}, "spec": {"syncWindows": [window]}}),
        );
        assert_eq!(world.report(KIND, NAME).phase, phase, "{window}");
    }
}

#[test]
fn an_application_is_reported_only_on_request_and_shows_no_values() {
    let alone = edit(&on("b", 2, Done), json!({"metadata": {"ownerReferences": null}}));
    let dump =
        Dump::of(&vec![(&APPLICATION_SETS, set()), (&APPLICATIONS, on("a", 2, HookFailed)), (&APPLICATIONS, alone)]);
    let names = |arguments: &str| {
        let ran = invoke(&format!("status {arguments} -o json {}", dump.flags()));
        assert!(!ran.stdout.contains("hunter2"));
        Vec::from_iter(
            ran.json()["rollouts"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap().to_owned()),
        )
    };
    assert_eq!(
        ["", "--kinds application", "application a b", "--target edge-a"].map(|it| names(it).join(" ")),
        ["web", "b", "a b", "web"]
    );
    invoke(&format!("wait application/b --revision 2222222 {}", dump.flags())).assert_prints(0, "is complete");
}
