use rollout_exporter::{
    model::Resource,
    systems::sveltos::{CLUSTER_PROFILES, PROFILES, PROMOTIONS, SUMMARIES, SVELTOS_CLUSTERS, systems},
};
use serde_json::{Value, json};

use super::timeline::{DAY, Script, Subject, Timeline};
use crate::{
    harness::{World, edit},
    sveltos::fixtures::{NAMESPACE, cluster, profile, references, spec, summary},
};

const NAME: &str = "ingress";
const CLUSTER_PROFILE: Subject = Subject { world: || World::of(systems), kind: "ClusterProfile", rollout: NAME };
const PROFILE: Subject = Subject { kind: "Profile", rollout: "fleet/ingress", ..CLUSTER_PROFILE };
const PROMOTION: Subject = Subject { kind: "ClusterPromotion", ..CLUSTER_PROFILE };
const PRODUCTION: Subject = Subject { rollout: "ingress-prod", ..CLUSTER_PROFILE };

pub const SCRIPTS: &[Script] = &[
    Script(CLUSTER_PROFILE, "a rollout", rollout),
    Script(PROFILE, "a rollout", rollout),
    Script(CLUSTER_PROFILE, "a dependency", dependency),
    Script(CLUSTER_PROFILE, "the controller stops after the handover", stop_after_handover),
    Script(CLUSTER_PROFILE, "an edit only removes fields", removed_fields),
    Script(CLUSTER_PROFILE, "a failure outlasts a pause", failure_outlasts_pause),
    Script(PROMOTION, "a failure, a delay and an approval", promotion),
    Script(PRODUCTION, "its promotion has a newer spec", later_stage),
];

fn profiles(t: &Timeline) -> &'static Resource {
    if t.subject.kind == PROFILE.kind { &PROFILES } else { &CLUSTER_PROFILES }
}

fn install(t: &mut Timeline, name: &str, options: Value, clusters: &[&str]) {
    clusters.iter().for_each(|name| t.apply(&SVELTOS_CLUSTERS, &cluster(name)));
    let namespace = (t.subject.kind == PROFILE.kind).then_some(NAMESPACE);
    let whole =
        edit(&profile(name, &edit(&spec("1"), options), clusters), json!({"metadata": {"namespace": namespace}}));
    t.apply(profiles(t), &edit(&whole, json!({"metadata": {"finalizers": null}, "status": null})));
    t.put(profiles(t), &whole);
    clusters.iter().for_each(|cluster| start(t, name, cluster));
    t.wait(1);
    clusters.iter().for_each(|cluster| finish(t, name, cluster));
    t.wait(DAY);
}

/// Copies the profile's spec into the summary, and leaves its status as it was.
fn hand(t: &mut Timeline, name: &str, cluster: &str) {
    let mut copy = summary(name, cluster, &t.get(profiles(t), name)["spec"], "", t.now);
    copy["status"] = t.find(&SUMMARIES, &format!("{name}-sveltos-{cluster}")).unwrap_or_default()["status"].clone();
    if t.subject.kind == PROFILE.kind {
        copy["metadata"]["ownerReferences"][0]["kind"] = PROFILE.kind.into();
        let labels = json!({"projectsveltos.io/cluster-profile-name": null, "projectsveltos.io/profile-name": name});
        copy = edit(&copy, json!({"metadata": {"labels": labels}}));
    }
    t.put(&SUMMARIES, &copy);
}

fn set_feature(t: &mut Timeline, name: &str, cluster: &str, patch: Value) {
    t.update(&SUMMARIES, &format!("{name}-sveltos-{cluster}"), |summary, _| {
        let feature = edit(&edit(&summary["status"]["featureSummaries"][0], json!({"featureID": "Helm"})), patch);
        edit(summary, json!({"status": {"featureSummaries": [feature], "dependencies": null}}))
    });
}

fn start(t: &mut Timeline, name: &str, cluster: &str) {
    hand(t, name, cluster);
    set_feature(t, name, cluster, json!({"status": "Provisioning"}));
}

fn finish(t: &mut Timeline, name: &str, cluster: &str) {
    let done =
        json!({"status": "Provisioned", "lastAppliedTime": t.now, "consecutiveFailures": null, "failureMessage": null});
    set_feature(t, name, cluster, done);
}

fn fail(t: &mut Timeline, cluster: &str, count: u32) {
    let failure = json!({
        "status": "Failed", "lastAppliedTime": t.now, "consecutiveFailures": count, "failureMessage": "exceeded quota",
    });
    set_feature(t, NAME, cluster, failure);
}

fn set_lists(t: &mut Timeline, updated: &[&str], updating: &[&str]) {
    let [updated, updating] = [updated, updating].map(|names| json!({"clusters": references(names)}));
    let status = json!({"updatedClusters": updated, "updatingClusters": updating});
    t.update(profiles(t), NAME, |profile, _| edit(profile, json!({"status": status})));
}

fn pause(t: &mut Timeline, cluster: &str, is_paused: bool) {
    t.edit(&SVELTOS_CLUSTERS, cluster, json!({"spec": {"paused": is_paused.then_some(true)}}));
}

fn rollout(t: &mut Timeline) {
    install(t, NAME, json!({"maxUpdate": 1}), &["c1", "c2", "c3"]);
    t.expect("settled", "complete 3/3: 3 updated");
    t.edit(profiles(t), NAME, json!({"spec": spec("2")}));
    t.expect("a new chart version", "progressing 0/3: 3 waiting");
    t.wait(1);
    set_lists(t, &[], &["c1"]);
    start(t, NAME, "c1");
    t.expect("c1 starts", "progressing 0/3: 1 updating, 2 waiting");
    t.wait(10);
    finish(t, NAME, "c1");
    set_lists(t, &["c1"], &["c2"]);
    start(t, NAME, "c2");
    t.expect("c1 finishes and c2 starts", "progressing 1/3: 1 updated, 1 updating, 1 waiting");

    t.disconnect();
    t.wait(6);
    finish(t, NAME, "c2");
    set_lists(t, &["c1", "c2"], &[]);
    t.wait(1);
    t.expect("an outage", "unknown ?/3: 3 unknown");
    t.reconnect();
    t.expect("c2 has finished meanwhile", "progressing 2/3: 2 updated, 1 waiting");

    pause(t, "c3", true);
    t.wait(120);
    t.expect("c3 has been paused for long", "held 2/3: 2 updated, 1 paused");
    pause(t, "c3", false);
    t.wait(1);
    set_lists(t, &[], &[]);
    start(t, NAME, "c3");
    t.expect("c3 is resumed and starts", "progressing 2/3: 2 updated, 1 updating");
    t.wait(5);
    fail(t, "c3", 1);
    t.expect("c3 fails", "progressing 2/3: 2 updated, 1 failed");
    t.wait(10);
    fail(t, "c3", 2);
    t.restart();
    t.expect("a retry and a restart", "progressing 2/3: 2 updated, 1 failed");
    t.wait(31);
    t.expect("the deadline passes", "stalled 2/3: 2 updated, 1 failed");
    finish(t, NAME, "c3");
    t.expect("c3 finishes", "complete 3/3: 3 updated");
}

fn dependency(t: &mut Timeline) {
    install(t, "base", json!({}), &["c1", "c2"]);
    install(t, NAME, json!({"dependsOn": ["base"]}), &["c1", "c2"]);
    t.expect("settled", "complete 2/2: 2 updated");
    ["base", NAME].into_iter().for_each(|name| t.edit(&CLUSTER_PROFILES, name, json!({"spec": spec("2")})));
    for cluster in ["c1", "c2"] {
        start(t, "base", cluster);
        hand(t, NAME, cluster);
        let status = json!({"dependencies": "ClusterProfile base is a dependency and it is not fully deployed yet"});
        t.update(&SUMMARIES, &format!("{NAME}-sveltos-{cluster}"), |old, _| edit(old, json!({"status": status})));
    }
    t.expect("both profiles are edited", "progressing 0/2: 2 waiting");
    t.wait(25);
    finish(t, "base", "c1");
    start(t, NAME, "c1");
    t.wait(25);
    t.expect("the dependency's progress counts", "progressing 0/2: 1 updating, 1 waiting");
    t.wait(7);
    t.expect("the deadline passes", "stalled 0/2: 1 updating, 1 waiting");
    finish(t, "base", "c2");
    start(t, NAME, "c2");
    t.wait(1);
    ["c1", "c2"].into_iter().for_each(|cluster| finish(t, NAME, cluster));
    t.expect("all finish", "complete 2/2: 2 updated");
}

fn stop_after_handover(t: &mut Timeline) {
    install(t, NAME, json!({}), &["c1"]);
    t.expect("settled", "complete 1/1: 1 updated");
    t.edit(&CLUSTER_PROFILES, NAME, json!({"spec": spec("2")}));
    hand(t, NAME, "c1");
    t.wait(10);
    t.expect("nothing is deployed", "progressing 0/1: 1 updating");
}

fn removed_fields(t: &mut Timeline) {
    install(t, NAME, json!({"patches": [{"patch": "- op: remove"}]}), &["c1"]);
    pause(t, "c1", true);
    let suspended = json!({"status": {"reconciliationSuspended": true}});
    t.update(&SUMMARIES, &format!("{NAME}-sveltos-c1"), |summary, _| edit(summary, suspended));
    t.expect("settled and paused", "complete 1/1: 1 paused");
    t.edit(&CLUSTER_PROFILES, NAME, json!({"spec": {"patches": null}}));
    hand(t, NAME, "c1");
    t.wait(10);
    t.expect("c1 is handed the edit", "held 0/1: 1 paused");
}

fn failure_outlasts_pause(t: &mut Timeline) {
    install(t, NAME, json!({}), &["c1"]);
    t.expect("settled", "complete 1/1: 1 updated");
    t.edit(&CLUSTER_PROFILES, NAME, json!({"spec": spec("2")}));
    start(t, NAME, "c1");
    t.wait(1);
    fail(t, "c1", 1);
    pause(t, "c1", true);
    t.wait(120);
    t.expect("c1 fails and is paused", "held 0/1: 1 paused");
    pause(t, "c1", false);
    t.wait(5);
    t.expect("the pause ends", "progressing 0/1: 1 failed");
}

/// Each stage has one cluster of the same name.
fn stages(approved: Option<bool>) -> Value {
    let stage = |name| json!({"name": name, "clusterSelector": {"matchLabels": {"env": name}}});
    json!([edit(&stage("qa"), json!({"trigger": {"manual": {"delay": "1h", "approved": approved}}})), stage("prod")])
}

/// The controller copies the spec into a stage's profile, and lists the stages that it has come to.
fn promote(t: &mut Timeline, stage: &str) {
    let (name, promotion) = (format!("{NAME}-{stage}"), t.get(&PROMOTIONS, NAME));
    let spec = edit(&promotion["spec"]["profileSpec"], json!({"clusterSelector": {"matchLabels": {"env": stage}}}));
    let owner =
        json!({"apiVersion": "config.projectsveltos.io/v1beta1", "kind": "ClusterPromotion", "name": NAME, "uid": "1"});
    t.put(
        &CLUSTER_PROFILES,
        &edit(&profile(&name, &spec, &[stage]), json!({"metadata": {"ownerReferences": [owner]}})),
    );
    let earlier = (stage == "prod").then(|| promotion["status"]["stages"][0].clone());
    let reached =
        Vec::from_iter(earlier.into_iter().chain([json!({"name": stage, "lastUpdateReconciledTime": t.now})]));
    t.put(&PROMOTIONS, &edit(&promotion, json!({"status": {"stages": reached, "currentStageName": stage}})));
    start(t, &name, stage);
}

fn install_promotion(t: &mut Timeline) {
    let spec = json!({"profileSpec": spec("1"), "stages": stages(None)});
    t.apply(&PROMOTIONS, &json!({"metadata": {"name": NAME}, "spec": spec}));
    for stage in ["qa", "prod"] {
        t.apply(&SVELTOS_CLUSTERS, &edit(&cluster(stage), json!({"metadata": {"labels": {"env": stage}}})));
        promote(t, stage);
        t.wait(1);
        finish(t, &format!("{NAME}-{stage}"), stage);
    }
    t.wait(DAY);
}

fn promotion(t: &mut Timeline) {
    install_promotion(t);
    t.expect("settled", "complete 2/2: 2 updated");
    t.edit(&PROMOTIONS, NAME, json!({"spec": {"profileSpec": spec("2")}}));
    t.expect("a new chart version", "progressing 0/2: 2 waiting");
    promote(t, "qa");
    t.wait(1);
    set_feature(t, "ingress-qa", "qa", json!({"status": "Failed", "lastAppliedTime": t.now, "consecutiveFailures": 1}));
    t.wait(31);
    t.expect("the first stage fails", "stalled 0/2: 1 waiting, 1 failed");
    finish(t, "ingress-qa", "qa");
    t.expect("it is repaired", "progressing 1/2: 1 updated, 1 waiting");
    t.wait(2);
    t.update(&PROMOTIONS, NAME, |promotion, now| {
        let stage = edit(&promotion["status"]["stages"][0], json!({"lastSuccessfulAppliedTime": now}));
        edit(promotion, json!({"status": {"stages": [stage]}}))
    });
    t.wait(45);
    t.expect("the delay runs", "held 1/2: 1 updated, 1 paused");
    t.wait(120);
    t.disconnect();
    t.wait(6);
    t.expect("an outage", "unknown ?/2: 2 unknown");
    t.reconnect();
    t.restart();
    t.expect("nobody approves", "held 1/2: 1 updated, 1 paused");
    t.edit(&PROMOTIONS, NAME, json!({"spec": {"stages": stages(Some(true))}}));
    t.wait(1);
    t.expect("it is approved", "progressing 1/2: 1 updated, 1 waiting");
    promote(t, "prod");
    t.wait(1);
    t.expect("the second stage starts", "progressing 1/2: 1 updated, 1 updating");
    finish(t, "ingress-prod", "prod");
    t.expect("it finishes", "complete 2/2: 2 updated");
}

fn later_stage(t: &mut Timeline) {
    install_promotion(t);
    t.expect("settled", "complete 1/1: 1 updated");
    t.edit(&PROMOTIONS, NAME, json!({"spec": {"profileSpec": spec("2")}}));
    promote(t, "qa");
    t.wait(60);
    t.expect("the first stage has the edit", "held 0/1: 1 paused");
}
