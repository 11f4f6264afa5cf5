//! Objects that are undecodable, oddly named, oddly dated or full of secrets.

use rollout_exporter::{
    model::Time,
    systems::sveltos::{CLUSTER_PROFILES, SUMMARIES, SVELTOS_CLUSTERS},
};
use serde_json::{Value, json};

use super::{COMPLETE, KIND, add_rollout, all_custom_resources, last_summary, small_fleet};
use crate::{
    harness::{ControlPlane, Exporter, Prometheus, World, edit, eventually, minutes},
    sveltos::fixtures::{cluster, profile, spec, summary},
};

const ONE_UNKNOWN: &str = "unknown 2/3: 2 updated, 1 unknown";

fn undecodable(object: &Value) -> Value {
    edit(object, json!({"status": {"featureSummaries": "MARKER", "matchingClusters": "MARKER"}}))
}

#[test]
fn an_undecodable_object_costs_only_itself() {
    let control_plane = small_fleet();
    add_rollout(&control_plane, "other");
    let broken = undecodable(&last_summary("Provisioned"));
    control_plane.put(&SUMMARIES, &broken);
    let exporter = Exporter::watching(&control_plane, &[]);
    let counted = || {
        exporter.scrape().value("rollout_exporter_resource_undecodable_objects", &[("resource", "clustersummaries")])
    };
    assert_eq!(exporter.expect(KIND, "web", ONE_UNKNOWN).standing(KIND, "other").unwrap(), COMPLETE);
    assert_eq!(counted(), Some(1.0));
    exporter.process.logged("status.featureSummaries").unwrap();

    control_plane.put(&SUMMARIES, &last_summary("Provisioned"));
    exporter.expect(KIND, "web", COMPLETE);
    control_plane.put(&SUMMARIES, &broken);
    exporter.expect(KIND, "web", ONE_UNKNOWN);
    control_plane.delete(&SUMMARIES, &broken);
    exporter.expect(KIND, "web", "progressing 2/3: 2 updated, 1 waiting");
    assert_eq!(counted(), Some(0.0));

    let rollout = edit(&undecodable(&profile("other", &spec("1.0.0"), &[])), json!({"metadata": {"finalizers": null}}));
    control_plane.put(&CLUSTER_PROFILES, &rollout);
    exporter.expect(KIND, "other", "unknown ?/?");
    control_plane.delete(&CLUSTER_PROFILES, &rollout);
    eventually("its series to go", || exporter.scrape().standing(KIND, "other").map_or(Ok(()), Err));
}

#[test]
fn an_object_with_broken_metadata_stays_in_its_rollout() {
    for metadata in [json!({"generation": "x"}), json!({"labels": {"tier": 1}}), json!({"ownerReferences": [1]})] {
        let mut world = World::new();
        world.put(&CLUSTER_PROFILES, &profile("web", &spec("1.0.0"), &["c3"]));
        world.put(&SVELTOS_CLUSTERS, &cluster("c3"));
        world.put(&SUMMARIES, &edit(&last_summary("Provisioned"), json!({"metadata": metadata})));
        assert_eq!(world.standing(KIND, "web"), "unknown 0/1: 1 unknown", "{metadata}");
    }
}

#[test]
fn a_planted_secret_shows_in_no_reply_and_no_log() {
    let control_plane = ControlPlane::start();
    let resources = all_custom_resources();
    control_plane.install_stubs(&resources);
    add_rollout(&control_plane, "web");
    let plant = |name: &str| {
        let mut values = spec("1.0.0");
        values["helmCharts"][0]["values"] = "password: MARKER".into();
        control_plane.put(&CLUSTER_PROFILES, &profile(name, &values, &["c1", "c2"]));
        control_plane.put(&SUMMARIES, &summary(name, "c1", &values, "Failed", Time::now()));
        control_plane.put(&SUMMARIES, &undecodable(&summary(name, "c2", &values, "Failed", Time::now())));
        for resource in &resources {
            let annotations = json!({"kubectl.kubernetes.io/last-applied-configuration": "MARKER"});
            let object = json!({
                "metadata": {"name": format!("{name}-any"), "namespace": resource.namespaced.then_some("fleet"), "annotations": annotations},
                "spec": {"values": "MARKER", "valuesTemplate": "MARKER", "importedConfig": {"kubeConfig": "MARKER"}},
                "status": {"serviceAccountToken": "MARKER"},
            });
            control_plane.put(resource, &object);
            let wrong_types = json!({"metadata": {"name": format!("{name}-broken")}, "spec": "MARKER", "status": {"conditions": "MARKER"}});
            control_plane.put(resource, &edit(&object, wrong_types));
        }
    };
    plant("listed");
    let exporter = Exporter::watching(&control_plane, &["--log.level=trace"]);
    plant("watched");
    let samples = exporter.expect(KIND, "watched", "progressing 0/2: 1 failed, 1 unknown");

    let mut paths = vec!["/metrics".to_owned(), "/".to_owned(), "/api/v1/rollouts".to_owned()];
    for rollout in samples.matching("fleet_rollout_labels", &[]) {
        let [kind, name, namespace] = ["kind", "rollout", "rollout_namespace"].map(|label| &rollout.labels[label]);
        paths.push(format!("/api/v1/rollouts/{kind}/{name}?namespace={namespace}"));
    }
    for path in paths {
        assert!(!exporter.get(&path).ok().unwrap().text().contains("MARKER"), "{path}");
    }
    let log = exporter.process.log();
    assert!(log.contains("cannot decode") && !log.contains("MARKER"), "{log}");
}

#[test]
fn prometheus_ingests_awkward_text_unchanged() {
    const AWKWARD: &str = "a\"b\\c d,e={f} 集群 מקבץ";
    let typed = |kind: &str, object: Value| {
        edit(&object, json!({"apiVersion": "config.projectsveltos.io/v1beta1", "kind": kind}))
    };
    let labels = json!({"metadata": {"labels": {"a.b": AWKWARD, "a/b": "second"}}});
    let objects = [
        typed("ClusterProfile", edit(&profile(AWKWARD, &spec(AWKWARD), &[AWKWARD]), labels)),
        typed("ClusterSummary", summary(AWKWARD, AWKWARD, &spec(AWKWARD), "Failed", Time::now())),
        edit(&cluster(AWKWARD), json!({"apiVersion": "lib.projectsveltos.io/v1beta1", "kind": "SveltosCluster"})),
        json!({"apiVersion": "config.openshift.io/v1", "kind": "ClusterOperatorList", "items": []}),
        json!({
            "apiVersion": "config.openshift.io/v1", "kind": "ClusterVersion", "metadata": {"name": "version"},
            "status": {"desired": {"version": AWKWARD}, "history": [{"state": "Completed", "version": AWKWARD, "image": "i"}]},
        }),
    ];
    let dump = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&dump, json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string()).unwrap();
    let exporter = Exporter::start(&["--from-file", dump.path().to_str().unwrap(), "--label-allowlist=a.b,a/b"]);
    let series = exporter.scrape().0.iter().filter(|sample| sample.name.starts_with("fleet_")).count();
    let prometheus = Prometheus::scraping(&[&exporter]);
    prometheus.expect("count({__name__=~'fleet_.*'})", &[series as f64]);

    let label = |query: &str, name: &str| prometheus.query(query)[0].labels[name].clone();
    let blocker = "fleet_rollout_blocker_since_timestamp_seconds";
    assert_eq!(label(blocker, "rollout"), AWKWARD);
    assert_eq!(label(blocker, "target"), format!("SveltosCluster/fleet/{AWKWARD}"));
    assert_eq!(label("fleet_rollout_version_info", "desired"), AWKWARD);
    assert_eq!(label("fleet_rollout_labels{label_a_b_conflict2='second'}", "label_a_b_conflict1"), AWKWARD);
}

#[test]
fn no_timestamp_or_clock_step_gives_a_negative_age() {
    for stamp in
        ["9999-12-31T23:59:59Z", "2030-01-01T00:00:00Z", "1970-01-01T00:00:01Z", "0001-01-01T00:00:00Z", "soon"]
    {
        let mut world = World::new();
        let dated = |object: Value| edit(&object, json!({"metadata": {"creationTimestamp": stamp}}));
        let mut failed = dated(last_summary("Failed"));
        failed["status"]["featureSummaries"][0]["lastAppliedTime"] = stamp.into();
        world.put(&CLUSTER_PROFILES, &dated(profile("web", &spec("1.0.0"), &["c3"])));
        world.put(&SVELTOS_CLUSTERS, &dated(cluster("c3")));
        world.put(&SUMMARIES, &failed);
        for now in [world.now, world.now.plus(minutes(10)), world.now.minus(minutes(600)), Time::MIN, Time::MAX] {
            world.now = now;
            let samples = world.scrape();
            let times: Vec<_> = samples.0.iter().filter(|sample| sample.name.ends_with("timestamp_seconds")).collect();
            assert!(times.iter().any(|sample| sample.name.contains("last_progress")));
            assert!(times.iter().all(|sample| sample.value <= now.unix() as f64), "{stamp} at {now}: {times:#?}");
        }
    }
}
