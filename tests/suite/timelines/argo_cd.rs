use rollout_exporter::systems::argo_cd::{APPLICATION_SETS, APPLICATIONS, systems};
use serde_json::json;

use super::timeline::{DAY, Script, Subject, Timeline};
use crate::{
    argo_cd::fixtures::{Stage, application, set},
    harness::World,
};

const SET: Subject = Subject { world: || World::of(systems), kind: "ApplicationSet", rollout: "argocd/web" };
const ALONE: Subject = Subject { kind: "Application", rollout: "argocd/a", ..SET };

pub const SCRIPTS: &[Script] = &[Script(SET, "a rollout", roll_out), Script(ALONE, "a rollout", roll_out)];

fn report(t: &mut Timeline, number: u8, stage: Stage) {
    let mut object = application("a", number, stage, t.now);
    if t.subject.kind == ALONE.kind {
        object["metadata"]["ownerReferences"].take();
    }
    t.put(&APPLICATIONS, &object);
}

fn poll(t: &mut Timeline) {
    t.edit(&APPLICATIONS, "a", json!({"status": {"reconciledAt": t.now}}));
}

fn roll_out(t: &mut Timeline) {
    t.put(&APPLICATION_SETS, &set());
    report(t, 1, Stage::Done);
    t.wait(DAY);
    poll(t);
    t.expect("settled", "complete 1/1: 1 updated");
    report(t, 2, Stage::Noticed);
    t.expect("a commit is noticed", "progressing 0/1: 1 waiting");

    t.disconnect();
    t.wait(6);
    t.edit(&APPLICATIONS, "a", json!({"spec": {"syncPolicy": null}}));
    t.expect("an outage", "unknown ?/1: 1 unknown");
    t.reconnect();
    t.expect("auto-sync was turned off meanwhile", "held 0/1: 1 paused");
    t.wait(120);
    report(t, 2, Stage::Syncing);
    t.expect("it is synced", "progressing 0/1: 1 updating");
    t.wait(2);
    report(t, 2, Stage::HookFailed);
    t.expect("a hook fails", "progressing 0/1: 1 failed");
    t.wait(10);
    t.restart();
    t.expect("a restart", "progressing 0/1: 1 failed");
    t.wait(31);
    poll(t);
    t.expect("the deadline passes", "stalled 0/1: 1 failed");
    report(t, 3, Stage::Done);
    t.expect("a fix", "complete 1/1: 1 updated");
}
