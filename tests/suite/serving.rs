//! The binary's routes, logs, signals and complaints.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::Read,
    net::TcpListener,
};

use flate2::read::GzDecoder;
use rollout_exporter::{
    engine::Selection,
    model::{Resource, Time},
    systems::{self, demo::DemoFleet},
};
use serde_json::{Value, json};

use crate::harness::{Exporter, Samples, edit, failure_of, get, program, run};

#[test]
fn the_demo_shows_every_kind_and_a_stall_from_the_first_scrape() {
    let exporter = Exporter::start(&["--demo", "--label-allowlist=team"]).ready();
    let text = exporter.get("/metrics").text();
    run(program("promtool").args(["check", "metrics"]), &text);
    let samples = Samples::parse(&text);
    assert_eq!(samples.standing("ClusterProfile", "cert-manager").unwrap(), "stalled 10/12: 10 updated, 2 failed");
    assert_eq!(samples.standing("ClusterProfile", "kyverno").unwrap(), "held 4/6: 4 updated, 2 paused");
    assert_eq!(samples.value("fleet_rollout_labels", &[("rollout", "kyverno"), ("label_team", "platform")]), Some(1.0));
    for kind in Selection::everything(&systems::built_in()).kinds {
        assert!(!samples.matching("fleet_rollout_phase", &[("system", kind.system)]).is_empty(), "{}", kind.system);
    }
    // A histogram's buckets, sum and count are one family.
    let family = |name| ["_bucket", "_sum", "_count"].iter().find_map(|part| str::strip_suffix(name, part));
    let names: Vec<_> = samples.0.iter().map(|sample| family(&sample.name).unwrap_or(&sample.name)).collect();
    assert!(names.is_sorted());
    let reserved = ["namespace", "cluster", "job", "instance"];
    assert_eq!(samples.0.iter().find(|sample| reserved.iter().any(|label| sample.labels.contains_key(*label))), None);
}

#[test]
fn metrics_are_gzipped_only_on_request() {
    let exporter = Exporter::start(&["--demo"]).ready();
    let with = |encodings| get(&exporter.url("/metrics"), &[("accept-encoding", encodings)]).unwrap();
    let compressed = with("br, gzip;q=0.5");
    assert_eq!(compressed.headers["content-encoding"], "gzip");
    assert_eq!(compressed.headers["content-type"], "text/plain; version=0.0.4; charset=utf-8");
    let mut text = String::new();
    GzDecoder::new(&compressed.body[..]).read_to_string(&mut text).unwrap();
    assert!(Samples::parse(&text).standing("ClusterProfile", "kyverno").is_some());
    for refusal in ["identity", "gzip;q=0"] {
        assert!(with(refusal).text().starts_with("# HELP"));
    }
}

#[test]
fn it_logs_json_on_request_and_stops_cleanly() {
    let mut exporter = Exporter::start(&["--demo", "--log.format=json"]);
    assert_eq!(["/healthz", "/livez"].map(|path| exporter.get(path).status), [200, 200]);
    exporter.process.signal("TERM");
    assert_eq!(exporter.process.wait().code(), Some(0));
    let lines: Vec<Value> = exporter.process.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(lines.iter().map(|line| &line["message"]).collect::<Vec<_>>(), ["listening", "stopping"]);
}

#[test]
fn bad_input_gets_one_line_and_the_right_exit_code() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = format!("--web.listen-address={}", taken.local_addr().unwrap());
    let kubeconfig = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&kubeconfig, "users:\n- user: {token: MARKER}\n  name: [\n").unwrap();
    let cases: [(&[&str], i32, &str); 12] = [
        (&[], 1, "no cluster is configured"),
        (&["--kubeconfig=/nonexistent/config"], 1, "/nonexistent/config"),
        (&["--kubeconfig", kubeconfig.path().to_str().unwrap()], 1, "cannot use the kubeconfig"),
        (&["--from-file=/nonexistent/dump.yaml"], 1, "/nonexistent/dump.yaml"),
        (&["--demo", &taken], 1, "--web.listen-address"),
        (&["--dem"], 2, "--demo"),
        (&["--demo", "--stale-after=soon"], 2, "such as 3m"),
        (&["--demo", "--progress-deadline=0s"], 2, "or off"),
        (&["--demo", "--at=2026-01-01T00:00:00Z"], 2, "--from-file"),
        (&["--demo", "--systems=svelto"], 2, "did you mean sveltos?"),
        (&["--demo", "--kinds=ClusterProfile", "-n", "a"], 2, "cluster-wide"),
        (&["--demo", "-n", "../secrets"], 2, "lower-case letters"),
    ];
    for (arguments, expected_code, named) in cases {
        let (code, error) = failure_of(arguments);
        assert!(
            code == expected_code && error.contains(named) && !error.contains("MARKER"),
            "{arguments:?}: {code} {error}"
        );
    }
}

#[test]
fn a_deadline_for_one_kind_wins_over_one_for_all() {
    let exporter =
        Exporter::start(&["--demo", "--progress-deadline=clusterprofiles=3h,off", "--max-blockers=1"]).ready();
    let samples = exporter.expect("ClusterProfile", "cert-manager", "progressing 10/12: 10 updated, 2 failed");
    let deadlines = |labels| samples.matching("fleet_rollout_progress_deadline_seconds", labels);
    assert_eq!(deadlines(&[("rollout", "cert-manager")])[0].value, 10_800.0);
    assert_eq!(deadlines(&[("system", "karpenter")]).len(), 0);
    assert_eq!(
        samples.matching("fleet_rollout_blocker_since_timestamp_seconds", &[("rollout", "cert-manager")]).len(),
        1
    );
}

#[test]
fn exporters_that_split_the_work_serve_together_what_one_serves() {
    let mut stage = DemoFleet::new(Time::now(), Time::now());
    systems::built_in().iter().for_each(|system| system.demo(&mut stage));
    let kinds = Selection::everything(&systems::built_in()).kinds;
    let typed = |(resource, object): &(&Resource, Value)| {
        let api_version = resource.api_version(resource.versions[0]);
        let object = edit(object, json!({"apiVersion": api_version, "kind": resource.kind}));
        let twin = resource.namespaced.then(|| edit(&object, json!({"metadata": {"namespace": "second"}})));
        twin.into_iter().chain([object])
    };
    let objects: Vec<_> = stage.objects.iter().flat_map(typed).collect();
    let dump = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&dump, json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string()).unwrap();
    let series = |shares: &[&[&str]]| {
        let source = [format!("--from-file={}", dump.path().display()), format!("--at={}", stage.now)];
        let scrape = |share: &&[&str]| {
            Exporter::start(&[&source.each_ref().map(String::as_str), *share].concat()).get("/metrics").text()
        };
        let text: String = shares.iter().map(scrape).collect();
        // Each share has its own part of the series that add up many rollouts.
        let mut sums = BTreeMap::<String, f64>::new();
        for (name, value) in text.lines().filter(|line| line.starts_with("fleet_")).filter_map(|it| it.rsplit_once(' '))
        {
            *sums.entry(name.to_owned()).or_default() += value.parse::<f64>().unwrap();
        }
        sums
    };
    let joined = |flag: &str, names: BTreeSet<&str>| format!("--{flag}={}", Vec::from_iter(names).join(","));
    let whole = series(&[&[]]);
    assert!(whole.len() > 300);

    let others =
        joined("systems", kinds.iter().map(|kind| kind.system).filter(|system| *system != "sveltos").collect());
    assert_eq!(series(&[&["--systems=sveltos"], &[&others]]), whole);

    let cluster_wide =
        joined("kinds", kinds.iter().filter(|kind| !kind.fits_in_a_namespace()).map(|kind| kind.name).collect());
    let namespaces = objects.iter().filter_map(|object| object["metadata"]["namespace"].as_str());
    let first = joined("namespace", namespaces.filter(|namespace| *namespace != "second").collect());
    assert_eq!(series(&[&[&cluster_wide], &[&first], &["--namespace=second"]]), whole);
}
