//! Flux, with objects as its controllers write them.

pub mod fixtures;

use rollout_exporter::{
    model::{Phase, State},
    systems::flux::{CHARTS, GIT_REPOSITORIES, KUSTOMIZATIONS, RELEASES, systems},
};
use serde_json::{Value, json};

use self::fixtures::{Stage::*, chart, commit, condition, kustomization, release, source};
use crate::{
    commands::{fixtures::Dump, invoke},
    harness::{World, edit, minutes},
};

const KIND: &str = "GitRepository";
const NAME: &str = "flux/repo";

/// With the source at commit 2.
fn world_of(kustomizations: &[Value]) -> World {
    let mut world = World::of(systems);
    world.put(&GIT_REPOSITORIES, &source(2, world.now));
    kustomizations.iter().for_each(|it| world.put(&KUSTOMIZATIONS, it));
    world
}

fn on(name: &str, commit: u8, stage: fixtures::Stage) -> Value {
    kustomization(name, commit, stage, World::start_time())
}

fn after(dependency: &str, name: &str) -> Value {
    edit(&on(name, 2, Blocked), json!({"spec": {"dependsOn": [{"name": dependency}]}}))
}

#[test]
fn a_kustomization_is_judged_by_its_revision_and_not_by_ready() {
    let suspended = |object: Value, generation| {
        edit(
            &object,
            json!({"metadata": {"generation": generation}, "spec": {"suspend": true}, "status": {"observedGeneration": generation}}),
        )
    };
    let says = |status, reason| {
        edit(
            &on("a", 2, Done),
            json!({"status": {"conditions": [condition("Ready", status, reason, World::start_time())]}}),
        )
    };
    for (what, object, standing) in [
        ("done", on("a", 2, Done), "complete 1/1: 1 updated"),
        ("Ready on the old commit", on("a", 1, Done), "progressing 0/1: 1 waiting"),
        ("edited", edit(&on("a", 2, Done), json!({"metadata": {"generation": 2}})), "progressing 0/1: 1 waiting"),
        ("applying", on("a", 2, Working), "progressing 0/1: 1 updating"),
        ("failed", on("a", 2, Failed), "progressing 0/1: 1 failed"),
        ("failed on the old commit", on("a", 1, Failed), "progressing 0/1: 1 waiting"),
        ("back on a commit after a bad one", on("a", 3, Failed), "progressing 0/1: 1 waiting"),
        ("a routine pass", says("Unknown", "Progressing"), "complete 1/1: 1 updated"),
        ("a dependency's routine pass", says("False", "DependencyNotReady"), "complete 1/1: 1 updated"),
        ("source-controller restarts", says("False", "ArtifactFailed"), "complete 1/1: 1 updated"),
        ("sick later", says("False", "HealthCheckFailed"), "complete 1/1: 1 notReady"),
        ("suspended", suspended(on("a", 2, Done), 2), "complete 1/1: 1 paused"),
        ("suspended, then edited", suspended(on("a", 2, Done), 3), "held 0/1: 1 paused"),
        ("suspended on the old commit", suspended(on("a", 1, Done), 2), "held 0/1: 1 paused"),
        ("undecodable", edit(&on("a", 2, Done), json!({"status": 7})), "unknown 0/1: 1 unknown"),
    ] {
        assert_eq!(world_of(&[object]).standing(KIND, NAME), standing, "{what}");
    }
}

#[test]
fn a_failure_outlasts_its_retry_and_a_dependencys_routine_pass() {
    let mut world = world_of(&[on("a", 2, Failed)]);
    for (status, reason) in [("Unknown", "Progressing"), ("False", "DependencyNotReady")] {
        let conditions = [condition("Ready", status, reason, world.now)];
        world.put(&KUSTOMIZATIONS, &edit(&on("a", 2, Failed), json!({"status": {"conditions": conditions}})));
        assert_eq!(world.cause(KIND, NAME), "1 target failed a health check");
    }
}

#[test]
fn a_source_that_fails_or_is_suspended_is_never_complete() {
    let mut world = world_of(&[on("a", 2, Done)]);
    let good = source(2, world.now);
    assert_eq!(world.report(KIND, NAME).phase, Phase::Complete);
    world.put(&GIT_REPOSITORIES, &edit(&good, json!({"status": {"artifact": null, "conditions": []}})));
    assert_eq!(world.report(KIND, NAME).phase, Phase::Complete, "a restart of source-controller");

    world.put(&GIT_REPOSITORIES, &edit(&good, json!({"metadata": {"generation": 2}, "spec": {"suspend": true}})));
    assert_eq!(world.standing(KIND, NAME), "held 1/1: 1 updated");
    let retrying = [
        condition("FetchFailed", "True", "GitOperationFailed", world.now),
        condition("Ready", "Unknown", "Progressing", world.now),
    ];
    world.put(&GIT_REPOSITORIES, &edit(&good, json!({"status": {"conditions": retrying}})));
    assert_eq!(world.cause(KIND, NAME), "the source cannot be fetched");
    world.advance(minutes(31));
    assert_eq!(world.report(KIND, NAME).phase, Phase::Stalled);
}

#[test]
fn the_blocker_of_a_chain_is_its_root() {
    let suspended = edit(&on("a", 1, Done), json!({"spec": {"suspend": true}}));
    for (root, state, reason, blocker) in [
        (on("a", 2, Failed), State::Waiting, "DependencyPending", "Kustomization flux/a"),
        (suspended, State::Paused, "BehindSuspended", "Kustomization flux/a"),
        (after("gone", "a"), State::Waiting, "DependencyMissing", "Kustomization flux/gone"),
        (after("c", "a"), State::Waiting, "DependencyCycle", "Kustomization flux/"),
        (on("a", 2, Done), State::Waiting, "DependencyPending", "Kustomization flux/b"),
    ] {
        let last = world_of(&[root, after("a", "b"), after("b", "c")]).target(KIND, NAME, "c");
        assert_eq!((last.state, last.reason), (state, reason));
        assert!(last.blocked_by.unwrap().as_str().starts_with(blocker), "{reason}");
    }
}

#[test]
fn a_release_that_a_kustomization_applies_is_a_target_too() {
    let now = World::start_time();
    let applied = |release: Value| {
        let labels = json!({"kustomize.toolkit.fluxcd.io/name": "a", "kustomize.toolkit.fluxcd.io/namespace": "flux"});
        edit(&release, json!({"metadata": {"labels": labels}}))
    };
    let unpullable =
        edit(&chart(2, now), json!({"status": {"conditions": [condition("Ready", "False", "ChartPullError", now)]}}));
    for (parent, chart, release, state, reason) in [
        (2, chart(2, now), release(2, Done, now), State::Updated, "UpToDate"),
        (1, chart(2, now), release(2, Done, now), State::Waiting, "AwaitingParent"),
        (1, chart(2, now), release(2, Failed, now), State::Waiting, "AwaitingParent"),
        (2, chart(2, now), release(1, Done, now), State::Waiting, "AwaitingController"),
        (2, chart(2, now), release(2, Working, now), State::Updating, "Reconciling"),
        (2, chart(2, now), release(2, Failed, now), State::Failed, "RolledBack"),
        (2, unpullable, release(2, Done, now), State::Failed, "SourceFailed"),
    ] {
        let mut world = world_of(&[on("a", parent, Done)]);
        world.put(&CHARTS, &chart);
        world.put(&RELEASES, &applied(release));
        let target = world.target(KIND, NAME, "web");
        assert_eq!((target.state, target.reason), (state, reason));
        assert!(world.find("HelmRelease", "flux/web").is_none());
    }
}

#[test]
fn a_busy_repository_hides_no_failure_and_stalls_no_slow_target() {
    for (second, lag, phase) in [(Failed, 0, Phase::Stalled), (Done, 1, Phase::Progressing)] {
        let mut world = world_of(&[]);
        for commit in 3..9 {
            world.put(&GIT_REPOSITORIES, &source(commit, world.now));
            world.report(KIND, NAME);
            world.put(&KUSTOMIZATIONS, &kustomization("a", commit, Done, world.now));
            world.put(&KUSTOMIZATIONS, &kustomization("b", commit - lag, second, world.now));
            world.report(KIND, NAME);
            world.advance(minutes(10));
        }
        assert_eq!(world.report(KIND, NAME).phase, phase);
    }
}

#[test]
fn wait_holds_for_its_revision_and_releases_are_reported_on_request() {
    let now = World::start_time();
    let remote = edit(&on("a", 2, Done), json!({"spec": {"kubeConfig": {"secretRef": {"name": "edge-kubeconfig"}}}}));
    let objects = vec![
        (&GIT_REPOSITORIES, source(2, now)),
        (&KUSTOMIZATIONS, remote),
        (&CHARTS, chart(2, now)),
        (&RELEASES, release(2, Done, now)),
    ];
    let dump = Dump::of(&objects);
    for (arguments, code, words) in [
        ("wait gitrepository/repo --revision 2222222", 0, "is complete"),
        ("wait gitrepository/repo --revision 3333333", 4, &*format!("its revision is {}, and not 3333333", commit(2))),
        ("wait helmrelease/web --revision 2.0.0", 0, "is complete"),
        ("status gitrepository/repo", 0, "Kustomization/flux/a updated UpToDate main@sha1:2222222 "),
        ("status --by-cluster", 0, "flux/edge 1/1"),
        ("status --kinds helmrelease", 0, "HelmRelease flux/web complete"),
    ] {
        invoke(&format!("{arguments} {}", dump.flags())).assert_prints(code, words);
    }
    assert!(!invoke(&format!("status {}", dump.flags())).stdout.contains("HelmRelease"));
    invoke("wait clusterprofile/kyverno --revision 1.2.3 --demo").assert_fails(2, "has no versions");
}
