use rollout_exporter::systems::{
    caaph::{CHART_PROXIES, RELEASE_PROXIES, systems},
    capi_cluster::CAPI_CLUSTERS,
};
use serde_json::{Value, json};

use super::timeline::{DAY, Script, Subject, Timeline};
use crate::{
    caaph::fixtures::{HELM_FAILED, KIND, ROLLOUT, UNREACHABLE, chart, cluster, deployed, helm_says, passed, release},
    harness::{World, edit},
};

const NAME: &str = "cni";
const CHART: Subject = Subject { world: || World::of(systems), kind: KIND, rollout: ROLLOUT };

pub const SCRIPTS: &[Script] = &[
    Script(CHART, "a rollout", rollout),
    Script(CHART, "a template is edited during a pause", template_edited_during_pause),
    Script(CHART, "a template is edited under InstallOnce", install_once),
    Script(CHART, "all values are removed", values_removed),
    Script(CHART, "a failure outlasts a pause", failure_outlasts_pause),
];

fn install(t: &mut Timeline, spec: Value, clusters: &[&str]) {
    t.apply(&CHART_PROXIES, &edit(&chart(t.now), json!({"spec": spec})));
    for name in clusters {
        t.apply(&CAPI_CLUSTERS, &cluster(name, t.now));
        t.put(&RELEASE_PROXIES, &release(&t.get(&CHART_PROXIES, NAME), name, t.now));
        finish(t, name);
    }
    pass(t, clusters, "UpToDate");
    t.wait(DAY);
}

fn release_name(cluster: &str) -> String {
    format!("cni-{cluster}-x7k2p")
}

fn pass(t: &mut Timeline, clusters: &[&str], reason: &str) {
    t.update(&CHART_PROXIES, NAME, |chart, now| passed(chart, clusters, reason, now));
}

fn hand(t: &mut Timeline, cluster: &str) {
    let mut object = t.get(&RELEASE_PROXIES, &release_name(cluster));
    object["spec"] = release(&t.get(&CHART_PROXIES, NAME), cluster, t.now)["spec"].clone();
    t.put(&RELEASE_PROXIES, &object);
}

fn finish(t: &mut Timeline, cluster: &str) {
    t.update(&RELEASE_PROXIES, &release_name(cluster), deployed);
}

fn fail(t: &mut Timeline, cluster: &str, message: &str) {
    t.update(&RELEASE_PROXIES, &release_name(cluster), |release, now| helm_says(release, HELM_FAILED, message, now));
}

fn pause(t: &mut Timeline, cluster: &str, is_paused: bool) {
    t.edit(&CAPI_CLUSTERS, cluster, json!({"spec": {"paused": is_paused}}));
}

fn template(mtu: u32) -> Value {
    json!({"valuesTemplate": format!("mtu: {mtu}\nname: {{{{ .Cluster.metadata.name }}}}\n")})
}

fn rollout(t: &mut Timeline) {
    let all = ["a", "b", "c"];
    install(t, json!({}), &all);
    t.expect("settled", "complete 3/3: 3 updated");
    pause(t, "c", true);
    t.edit(&CHART_PROXIES, NAME, json!({"spec": {"version": "2.0.0"}}));
    t.expect("a new version, while c is paused", "progressing 0/3: 2 waiting, 1 paused");
    t.wait(1);
    ["a", "b"].into_iter().for_each(|cluster| hand(t, cluster));
    pass(t, &all, "HelmReleaseProxySpecsUpdating");
    t.expect("a and b are handed it", "progressing 0/3: 2 updating, 1 paused");
    t.wait(10);
    finish(t, "a");
    pass(t, &all, "UpToDate");
    t.expect("a finishes", "progressing 1/3: 1 updated, 1 updating, 1 paused");

    t.disconnect();
    t.wait(6);
    finish(t, "b");
    t.wait(1);
    t.expect("an outage", "unknown ?/3: 3 unknown");
    t.reconnect();
    t.expect("b has finished meanwhile", "held 2/3: 2 updated, 1 paused");

    t.wait(120);
    pause(t, "c", false);
    t.wait(1);
    hand(t, "c");
    t.expect("c is resumed and handed it", "progressing 2/3: 2 updated, 1 updating");
    t.wait(5);
    fail(t, "c", "exceeded quota");
    t.expect("c fails", "progressing 2/3: 2 updated, 1 failed");
    t.wait(10);
    fail(t, "c", "exceeded quota again");
    t.restart();
    t.expect("a retry and a restart", "progressing 2/3: 2 updated, 1 failed");
    t.wait(31);
    t.expect("the deadline passes", "stalled 2/3: 2 updated, 1 failed");
    fail(t, "c", UNREACHABLE);
    t.wait(10);
    t.expect("c goes offline", "held 2/3: 2 updated, 1 notReady");
    finish(t, "c");
    t.expect("c finishes", "complete 3/3: 3 updated");
}

fn template_edited_during_pause(t: &mut Timeline) {
    install(t, template(1400), &["a"]);
    t.expect("settled", "complete 1/1: 1 updated");
    pause(t, "a", true);
    t.edit(&CHART_PROXIES, NAME, json!({"spec": template(9000)}));
    pass(t, &["a"], "UpToDate");
    t.wait(60);
    t.expect("the pass skips a", "held 0/1: 1 paused");
    pause(t, "a", false);
    t.wait(1);
    t.expect("the pause ends while the controller is down", "progressing 0/1: 1 waiting");
}

fn install_once(t: &mut Timeline) {
    install(t, edit(&template(1400), json!({"reconcileStrategy": "InstallOnce"})), &["a"]);
    t.expect("settled", "complete 1/1: 1 updated");
    t.edit(&CHART_PROXIES, NAME, json!({"spec": template(9000)}));
    pass(t, &["a"], "UpToDate");
    t.wait(10);
    t.expect("the pass skips a", "held 0/1: 1 paused");
}

fn values_removed(t: &mut Timeline) {
    install(t, json!({}), &["a"]);
    t.expect("settled", "complete 1/1: 1 updated");
    t.edit(&CHART_PROXIES, NAME, json!({"spec": {"valuesTemplate": null}}));
    hand(t, "a");
    pass(t, &["a"], "UpToDate");
    for revision in 2..6 {
        t.update(&RELEASE_PROXIES, &release_name("a"), |release, now| {
            edit(&deployed(release, now), json!({"status": {"revision": revision}}))
        });
        t.wait(1);
    }
    t.expect("Helm upgrades in a loop", "progressing 0/1: 1 failed");
}

fn failure_outlasts_pause(t: &mut Timeline) {
    install(t, json!({}), &["a"]);
    t.expect("settled", "complete 1/1: 1 updated");
    t.edit(&CHART_PROXIES, NAME, json!({"spec": {"version": "2.0.0"}}));
    hand(t, "a");
    pass(t, &["a"], "UpToDate");
    fail(t, "a", "exceeded quota");
    t.wait(1);
    let paused = |value: Option<&str>| json!({"metadata": {"annotations": {"cluster.x-k8s.io/paused": value}}});
    t.edit(&CHART_PROXIES, NAME, paused(Some("")));
    t.wait(120);
    t.expect("a fails and the chart is paused", "held 0/1: 1 failed");
    t.edit(&CHART_PROXIES, NAME, paused(None));
    t.wait(5);
    t.expect("the pause ends", "progressing 0/1: 1 failed");
}
