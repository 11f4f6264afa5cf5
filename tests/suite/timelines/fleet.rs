use rollout_exporter::systems::fleet::{BUNDLES, systems};
use serde_json::{Value, json};

use super::timeline::{DAY, Script, Subject, Timeline};
use crate::{fleet::fixtures::bundle, harness::World};

const BUNDLE: Subject = Subject { world: || World::of(systems), kind: "Bundle", rollout: "fleet-default/web" };

pub const SCRIPTS: &[Script] = &[Script(BUNDLE, "a rollout", rollout)];

fn report(t: &mut Timeline, summary: Value, unavailable: u64) {
    t.report(&BUNDLES, "web", &bundle("web", 1, summary, unavailable)["status"]);
}

fn rollout(t: &mut Timeline) {
    t.apply(&BUNDLES, &bundle("web", 1, json!({"ready": 4}), 0));
    t.wait(DAY);
    t.expect("settled", "complete 4/4: 4 updated");
    t.edit(&BUNDLES, "web", json!({"spec": bundle("web", 2, json!({}), 0)["spec"]}));
    t.expect("new content", "progressing 0/4: 4 waiting");
    t.wait(1);
    report(t, json!({"waitApplied": 4}), 2);
    t.expect("two clusters start", "progressing 0/4: 2 updating, 2 waiting");
    t.wait(10);
    report(t, json!({"ready": 1, "waitApplied": 3}), 2);
    t.expect("one finishes", "progressing 1/4: 1 updated, 2 updating, 1 waiting");

    t.disconnect();
    t.wait(6);
    report(t, json!({"ready": 2, "waitApplied": 2}), 2);
    t.wait(1);
    t.expect("an outage", "unknown ?/4: 4 unknown");
    t.reconnect();
    t.expect("another has finished meanwhile", "progressing 2/4: 2 updated, 2 updating");

    t.edit(&BUNDLES, "web", json!({"spec": {"paused": true}}));
    report(t, json!({"ready": 2, "waitApplied": 2}), 2);
    t.wait(120);
    t.expect("the Bundle has been paused for long", "held 2/4: 2 updated, 2 paused");
    t.edit(&BUNDLES, "web", json!({"spec": {"paused": null}}));
    t.wait(1);
    report(t, json!({"ready": 2, "waitApplied": 2}), 2);
    t.expect("it is resumed", "progressing 2/4: 2 updated, 2 updating");
    t.wait(5);
    report(t, json!({"ready": 3, "errApplied": 1}), 1);
    t.expect("one finishes and the last fails", "progressing 3/4: 3 updated, 1 failed");
    t.wait(10);
    t.restart();
    t.expect("a restart", "progressing 3/4: 3 updated, 1 failed");
    t.wait(19);
    t.disconnect();
    t.wait(2);
    t.expect("the deadline passes while the watch is broken", "progressing 3/4: 3 updated, 1 failed");
    t.reconnect();
    t.expect("the watch is back", "stalled 3/4: 3 updated, 1 failed");
    t.disconnect();
    t.wait(7);
    t.reconnect();
    t.expect("an outage ends no stall", "stalled 3/4: 3 updated, 1 failed");
    report(t, json!({"ready": 3, "notReady": 1}), 1);
    t.wait(11);
    t.expect("the last has applied it and stays unready", "held 3/4: 3 updated, 1 notReady");
    report(t, json!({"ready": 4}), 0);
    t.expect("it is ready", "complete 4/4: 4 updated");
}
