use rollout_exporter::systems::flux::{CHARTS, GIT_REPOSITORIES, KUSTOMIZATIONS, OCI_REPOSITORIES, RELEASES, systems};
use serde_json::json;

use super::timeline::{DAY, Script, Subject, Timeline};
use crate::{
    flux::fixtures::{Stage, chart, kustomization, release, source},
    harness::World,
};

const GIT: Subject = Subject { world: || World::of(systems), kind: "GitRepository", rollout: "flux/repo" };
const OCI: Subject = Subject { kind: "OCIRepository", ..GIT };
const RELEASE: Subject = Subject { kind: "HelmRelease", rollout: "flux/web", ..GIT };

pub const SCRIPTS: &[Script] =
    &[Script(GIT, "a rollout", roll_out), Script(OCI, "a rollout", roll_out), Script(RELEASE, "a rollout", roll_out)];

fn publish(t: &mut Timeline, number: u8) {
    match t.subject.kind {
        "GitRepository" => t.put(&GIT_REPOSITORIES, &source(number, t.now)),
        "OCIRepository" => t.put(&OCI_REPOSITORIES, &source(number, t.now)),
        _ => t.put(&CHARTS, &chart(number, t.now)),
    }
}

/// Its status is of the generation that it has by then.
fn report(t: &mut Timeline, number: u8, stage: Stage) {
    let (resource, mut object) = if t.subject.kind == RELEASE.kind {
        (&RELEASES, release(number, stage, t.now))
    } else {
        let mut object = kustomization("web", number, stage, t.now);
        object["spec"]["sourceRef"]["kind"] = t.subject.kind.into();
        (&KUSTOMIZATIONS, object)
    };
    if let Some(old) = t.find(resource, "web") {
        let (generation, status) = (&old["metadata"]["generation"], &mut object["status"]);
        ["observedGeneration", "lastAttemptedGeneration"].into_iter().for_each(|key| status[key] = generation.clone());
        status["conditions"]
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .for_each(|it| it["observedGeneration"] = generation.clone());
    }
    t.put(resource, &object);
}

fn roll_out(t: &mut Timeline) {
    let consumers = if t.subject.kind == RELEASE.kind { &RELEASES } else { &KUSTOMIZATIONS };
    publish(t, 1);
    report(t, 1, Stage::Done);
    t.wait(DAY);
    t.expect("settled", "complete 1/1: 1 updated");
    publish(t, 2);
    t.expect("a new revision", "progressing 0/1: 1 waiting");

    t.disconnect();
    t.wait(6);
    t.edit(consumers, "web", json!({"spec": {"suspend": true}}));
    t.expect("an outage", "unknown ?/1: 1 unknown");
    t.reconnect();
    t.expect("it was suspended meanwhile", "held 0/1: 1 paused");
    t.wait(120);
    t.edit(consumers, "web", json!({"spec": {"suspend": null}}));
    t.expect("it is resumed", "progressing 0/1: 1 waiting");
    report(t, 2, Stage::Working);
    t.wait(2);
    report(t, 2, Stage::Failed);
    t.expect("it fails", "progressing 0/1: 1 failed");
    t.wait(10);
    t.restart();
    t.expect("a restart", "progressing 0/1: 1 failed");
    t.wait(31);
    t.expect("the deadline passes", "stalled 0/1: 1 failed");
    publish(t, 3);
    report(t, 3, Stage::Done);
    t.expect("a fix", "complete 1/1: 1 updated");
}
