//! The binary, with files and dumps.

use std::fs;

use serde_json::json;

use super::fixtures::{EXAMPLES, example, file_of, parent};
use crate::harness::{Exporter, edit, eventually, exporter_command};

/// The exit code, standard output and standard error.
pub fn outcome(arguments: &[&str]) -> (i32, String, String) {
    let output = exporter_command().args(arguments).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[test]
fn a_file_is_checked_with_no_cluster() {
    let examples = EXAMPLES.map(|name| example(name).display().to_string());
    let arguments: Vec<_> = ["check-config"].into_iter().chain(examples.iter().map(String::as_str)).collect();
    let accepted = "No mistakes. Kinds: Deployment, DaemonSet, Rollout, StatefulSet\n";
    assert_eq!(outcome(&arguments), (0, accepted.to_owned(), String::new()));

    let file = file_of("version: 1\nkinds:\n  - system: acme\n    group: apps/v1\n    kind: App\n    pasued: a\n");
    let path = file.path().to_str().unwrap();
    let (code, stdout, stderr) = outcome(&["check-config", path]);
    let places: Vec<_> = stderr.lines().map(|line| line.split_once(' ').unwrap().0).collect();
    assert_eq!((code, stdout.as_str(), places), (1, "", vec![&*format!("{path}:4:"), &*format!("{path}:6:")]));

    let (code, _, stderr) = outcome(&["--demo", "--config", path, "--web.listen-address=127.0.0.1:0"]);
    assert!(code == 1 && stderr.starts_with(&format!("error: {path}:4: group")), "{stderr}");
    let (code, _, stderr) = outcome(&["check-config", &format!("{path}.missing")]);
    assert!(code == 1 && stderr.contains(".missing: cannot read it"), "{stderr}");
}

#[test]
fn a_dump_shows_what_would_be_reported_and_which_paths_match_nothing() {
    let text = fs::read_to_string(example("daemonset")).unwrap();
    let config =
        file_of(&text.replace("numberAvailable", "numberAvaliable").replace("apps\n", "apps\n    scope: Cluster\n"));
    let status = json!({
        "observedGeneration": 1, "desiredNumberScheduled": 3, "currentNumberScheduled": 3,
        "updatedNumberScheduled": 2, "numberAvailable": 3,
    });
    let object = parent(json!({"template": {}, "updateStrategy": {"type": "RollingUpdate"}}), status);
    let dump = file_of(&edit(&object, json!({"apiVersion": "apps/v1", "kind": "DaemonSet"})).to_string());
    let [config, dump] = [&config, &dump].map(|file| file.path().to_str().unwrap());
    let expected = "\
Kinds: DaemonSet

DaemonSet
  daemonsets.apps: 1 read
    matched nothing: status.numberAvaliable
  DaemonSet/ns/web: progressing, 0 of 3 up to date: 2 updating, 1 waiting
";
    let mistakes = "\
DaemonSet: no DaemonSet has status.numberAvaliable, and a finished rollout needs it
DaemonSet: DaemonSet calls for scope: Namespaced
";
    assert_eq!(outcome(&["check-config", config, "--from-file", dump]), (1, expected.to_owned(), mistakes.to_owned()));
}

#[test]
fn what_only_objects_can_show_is_a_mistake_with_its_cause() {
    let right = "version: 1
kinds:
  - system: acme
    group: example.com
    kind: App
    paused: spec.paused
    children:
      group: example.com
      kind: Site
      parentLabel: app
      parentPattern: '{namespace}.{name}'
      total: spec.sites
      states: [{state: updated, when: {path: status.phase, equals: Done}}]
";
    let typed = |object, kind| edit(&object, json!({"apiVersion": "example.com/v1", "kind": kind})).to_string();
    let site =
        json!({"metadata": {"name": "a", "namespace": "ns", "labels": {"app": "ns.web"}}, "status": {"phase": "Done"}});
    let dump =
        file_of(&(typed(parent(json!({"sites": 1, "name": "s3cret"}), json!({})), "App") + &typed(site, "Site")));
    let check = |text: &str| {
        outcome(&["check-config", file_of(text).path().to_str().unwrap(), "--from-file", dump.path().to_str().unwrap()])
    };
    let (code, stdout, stderr) = check(right);
    assert!(code == 0 && stdout.contains("matched nothing: spec.paused"), "{stdout}{stderr}");
    for (from, to, cause) in [
        ("example.com\n    kind: App", "exmaple.com\n    kind: App", "no App of the API group \"exmaple.com\""),
        ("kind: Site", "kind: Sight", "no Sight of the API group"),
        ("status.phase", "status.phaze", "no Site has status.phaze"),
        ("{namespace}.{name}", "{name}", "no Site belongs to any App"),
        ("spec.sites", "spec.name", "1 of apps.example.com cannot be decoded: unexpected value at spec.name"),
        ("equals: Done", "equals: Finished", "every rollout is unknown: 1 target unknown (NoRuleHolds)"),
    ] {
        let (code, stdout, stderr) = check(&right.replace(from, to));
        assert!(code == 1 && !stdout.contains("No mistakes") && stderr.contains(cause), "{to}: {stdout}{stderr}");
        assert!(!(stdout + &stderr).contains("s3cret"));
    }
}

#[test]
fn the_demo_runs_beside_a_config() {
    let exporter = Exporter::start(&["--demo", "--config", example("statefulset").to_str().unwrap()]).ready();
    let samples = eventually("the demo's bundles", || {
        Some(exporter.scrape()).filter(|samples| samples.standing("Bundle", "platform-logging").is_some()).ok_or(())
    });
    let pods = [("system", "kubernetes"), ("resource", "pods")];
    assert_eq!(samples.active("rollout_exporter_resource_status", &pods, "status"), Some("synced"));
}

#[test]
fn a_built_in_kind_gives_way_to_a_users_kind_of_its_name_with_a_warning() {
    let definition = fs::read_to_string(example("daemonset")).unwrap().replace("kind: DaemonSet", "kind: Bundle");
    let status = json!({"desiredNumberScheduled": 3, "currentNumberScheduled": 3, "updatedNumberScheduled": 1});
    let object = edit(&parent(json!({"template": {}}), status), json!({"apiVersion": "apps/v1", "kind": "Bundle"}));
    let files = [file_of(&definition), file_of(&object.to_string())];
    let [config, dump] = files.each_ref().map(|file| file.path().to_str().unwrap());
    let (code, stdout, stderr) = outcome(&["status", "bundle/web", "--config", config, "--from-file", dump]);
    assert!(code == 0 && stdout.contains("Bundle/ns/web (kubernetes)"), "{stdout}{stderr}");
    assert!(stderr.contains("a user-defined kind replaces this built-in one"), "{stderr}");
}
