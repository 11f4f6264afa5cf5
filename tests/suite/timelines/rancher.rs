use rollout_exporter::systems::{
    capi_cluster::CAPI_CLUSTERS,
    rancher::{MANAGEMENT_CLUSTERS, NAMESPACES, SETTINGS, systems},
};
use serde_json::json;

use super::timeline::{DAY, Script, Subject, Timeline};
use crate::{
    harness::World,
    rancher::fixtures::{
        APPLY_FAILED, HEALTHY, JOINING, NEW_AGENT, OFFLINE, OLD_AGENT, capi_cluster, downstream, namespace, setting,
    },
};

const IMPORT: Subject = Subject { world: || World::of(systems), kind: "ClusterImport", rollout: "team" };
const AGENT: Subject = Subject { kind: "ClusterAgent", rollout: "fleet-default", ..IMPORT };

pub const SCRIPTS: &[Script] = &[Script(IMPORT, "a rollout", import), Script(AGENT, "a rollout", upgrade)];

/// A condition that stays as it is keeps its time.
fn report(t: &mut Timeline, name: &str, conditions: &str, image: &str) {
    let mut new = downstream(name, conditions, image, t.now);
    let old = t.find(&MANAGEMENT_CLUSTERS, &format!("c-{name}")).unwrap_or_default();
    for condition in new["status"]["conditions"].as_array_mut().unwrap() {
        let mut before = old["status"]["conditions"].as_array().into_iter().flatten();
        if let Some(same) = before.find(|old| ["type", "status"].iter().all(|key| old[key] == condition[key])) {
            *condition = same.clone();
        }
    }
    t.put(&MANAGEMENT_CLUSTERS, &new);
}

fn mark(t: &mut Timeline, name: &str) {
    let labels = &capi_cluster(name, Some("true"), t.now)["metadata"]["labels"];
    t.edit(&CAPI_CLUSTERS, name, json!({"metadata": {"labels": labels}}));
}

fn import(t: &mut Timeline) {
    t.put(&SETTINGS, &setting(NEW_AGENT));
    t.apply(&NAMESPACES, &namespace("team", None));
    ["a", "b", "c"].into_iter().for_each(|name| t.apply(&CAPI_CLUSTERS, &capi_cluster(name, None, t.now)));
    mark(t, "a");
    report(t, "a", HEALTHY, NEW_AGENT);
    t.wait(DAY);
    t.expect("settled", "complete 1/1: 1 updated");
    ["b", "c"].into_iter().for_each(|name| mark(t, name));
    t.expect("b and c are marked", "progressing 1/3: 1 updated, 2 updating");
    t.wait(1);
    ["b", "c"].into_iter().for_each(|name| report(t, name, JOINING, ""));
    t.wait(10);
    report(t, "b", HEALTHY, NEW_AGENT);
    t.expect("b joins", "progressing 2/3: 2 updated, 1 updating");

    t.disconnect();
    t.wait(6);
    t.edit(&CAPI_CLUSTERS, "c", json!({"metadata": {"annotations": {"imported": "true"}}}));
    t.delete(&MANAGEMENT_CLUSTERS, "c-c");
    t.wait(1);
    t.expect("an outage", "unknown ?/3: 3 unknown");
    t.reconnect();
    t.expect("c was removed from Rancher meanwhile", "held 2/3: 2 updated, 1 paused");

    t.wait(120);
    t.edit(&CAPI_CLUSTERS, "c", json!({"metadata": {"annotations": null}}));
    t.wait(1);
    report(t, "c", JOINING, "");
    t.expect("c is imported again", "progressing 2/3: 2 updated, 1 updating");
    t.wait(5);
    report(t, "c", &format!("{JOINING} AgentDeployed=False/Error"), "");
    t.expect("its agent cannot be deployed", "progressing 2/3: 2 updated, 1 failed");
    t.wait(10);
    t.restart();
    t.expect("a restart", "progressing 2/3: 2 updated, 1 failed");
    t.wait(31);
    t.expect("the deadline passes", "stalled 2/3: 2 updated, 1 failed");
    report(t, "c", HEALTHY, NEW_AGENT);
    t.expect("c joins", "complete 3/3: 3 updated");
}

fn upgrade(t: &mut Timeline) {
    t.put(&SETTINGS, &setting(OLD_AGENT));
    ["a", "b", "c"].into_iter().for_each(|name| report(t, name, HEALTHY, OLD_AGENT));
    t.wait(DAY);
    t.expect("settled", "complete 3/3: 3 updated");
    t.put(&SETTINGS, &setting(NEW_AGENT));
    t.expect("Rancher is upgraded", "progressing 0/3: 3 updating");
    t.wait(10);
    report(t, "a", HEALTHY, NEW_AGENT);
    t.expect("a has the new agent", "progressing 1/3: 1 updated, 2 updating");

    t.disconnect();
    t.wait(6);
    report(t, "b", HEALTHY, NEW_AGENT);
    t.wait(1);
    t.expect("an outage", "unknown ?/3: 3 unknown");
    t.reconnect();
    t.expect("b has got it meanwhile", "progressing 2/3: 2 updated, 1 updating");

    report(t, "c", OFFLINE, OLD_AGENT);
    t.wait(120);
    t.expect("c has been offline for long", "held 2/3: 2 updated, 1 notReady");
    report(t, "c", HEALTHY, OLD_AGENT);
    t.expect("c returns", "progressing 2/3: 2 updated, 1 updating");
    t.wait(5);
    report(t, "c", APPLY_FAILED, OLD_AGENT);
    t.expect("its agent cannot be deployed", "progressing 2/3: 2 updated, 1 failed");
    t.wait(10);
    t.restart();
    t.expect("a restart", "progressing 2/3: 2 updated, 1 failed");
    t.wait(31);
    t.expect("the deadline passes", "stalled 2/3: 2 updated, 1 failed");
    report(t, "c", HEALTHY, NEW_AGENT);
    t.expect("c has the new agent", "complete 3/3: 3 updated");
}
