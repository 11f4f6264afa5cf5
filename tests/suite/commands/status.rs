use std::{net::TcpListener, process::Stdio};

use rollout_exporter::systems::{
    openshift::{CLUSTER_OPERATORS, CLUSTER_VERSIONS},
    sveltos::{CLUSTER_PROFILES, SUMMARIES},
};
use serde_json::json;
use tempfile::NamedTempFile;

use super::{
    Ran, command,
    fixtures::{Dump, MARKUP, QUOTA, clusters, fleet, hostile, rollout},
    invoke, on_a_terminal,
};
use crate::harness::{Exporter, World, free_port};

fn status(dump: &Dump, arguments: &str) -> Ran {
    invoke(&format!("status {} {arguments}", dump.flags()))
}

#[test]
fn the_table_has_the_worst_first() {
    let ran = status(&Dump::of_fleet(), "");
    let expected = [
        "KIND NAME PHASE UP-TO-DATE LAST-PROGRESS DETAILS CAUSE",
        "ClusterProfile stuck stalled 1/2 1h30m 1 failed 1 cluster failed to deploy",
        "ClusterProfile moving progressing 1/2 5m 1 updating 1 cluster deploying",
        "ClusterProfile frozen held 1/2 1h30m 1 paused 1 cluster paused",
        "Profile team-a/web empty 0/0 -",
        "Profile team-b/web empty 0/0 -",
        "ClusterProfile done complete 2/2 1h30m",
    ];
    assert_eq!((ran.code, ran.rows(), &*ran.stderr), (0, expected.map(String::from).to_vec(), ""));
}

#[test]
fn a_rollout_lists_its_worst_target_first_however_its_kind_is_written() {
    let dump = Dump::of_fleet();
    let kinds = ["ClusterProfile", "clusterprofile", "CLUSTERPROFILES", "clusterprofiles.config.projectsveltos.io"];
    for kind in kinds {
        let ran = status(&dump, &format!("{kind}/stuck"));
        ran.assert_prints(0, "Phase: stalled\nUp to date: 1/2");
        ran.assert_prints(0, "TARGET STATE REASON SINCE MESSAGE\nSveltosCluster/fleet/c2 failed");
        ran.assert_prints(0, &format!("1h30m {QUOTA}\nSveltosCluster/fleet/c1 updated UpToDate"));
    }
}

#[test]
fn a_namespace_picks_the_rollout_and_a_wrong_name_gets_a_hint() {
    let dump = Dump::of_fleet();
    for arguments in ["profile/web -n team-b", "profile/team-b/web", "profile/web -n team-b -n other"] {
        status(&dump, arguments).assert_prints(0, "Profile/team-b/web");
    }
    for (arguments, code, words) in [
        ("profile/web", 2, "several namespaces: team-a, team-b; choose one with --namespace"),
        ("profile/web -n other", 1, "Profile/other/web is missing"),
        ("profile/team-a/web -n team-b", 2, "--namespace leaves out team-a"),
        ("clusterprofile/done -n team-a", 2, "needs a cluster-wide read"),
        ("clusterprofile/team-a/done", 2, "has no namespace"),
        ("clusterprofile/done --kinds profile", 2, "--kinds leaves out ClusterProfile"),
        ("clusterprofile/stuk", 1, "did you mean stuck?"),
        ("clusterprofle/stuck", 2, "did you mean ClusterProfile"),
    ] {
        status(&dump, arguments).assert_fails(code, words);
    }
    let narrowed = status(&dump, "-n team-a");
    assert_eq!(narrowed.rows()[1..], ["Profile team-a/web empty 0/0 -"]);
    assert!(narrowed.stderr.contains("leaves out the kinds that need a cluster-wide read"), "{narrowed:#?}");
}

#[test]
fn it_says_what_a_dump_lacks() {
    let without = |lacking| {
        let mut objects = fleet(World::start_time());
        objects.retain(|(resource, _)| *resource != lacking);
        Dump::of(&objects)
    };
    let lack = "The dump lacks clustersummaries.config.projectsveltos.io.";
    let table = status(&without(&SUMMARIES), "");
    table.assert_prints(0, "ClusterProfile done unknown ?/2");
    assert_eq!(table.stderr, format!("warning: {lack}\n"));
    status(&without(&SUMMARIES), "clusterprofile/done").assert_prints(0, lack);
    status(&without(&CLUSTER_PROFILES), "clusterprofile/done").assert_fails(1, "the dump lacks clusterprofiles");
    let nothing = status(&Dump::of(&clusters(&["c1"])), "--systems sveltos");
    nothing.assert_fails(0, "The dump has none of the kinds ClusterProfile, Profile, ClusterPromotion.");
}

#[test]
fn it_says_when_there_are_only_counters() {
    invoke("status --demo").assert_prints(0, "MachineConfigPool master complete 3/3 - counters only");
    let detail = invoke("status --demo machineconfigpool/master");
    detail.assert_prints(0, "Only counters are available");
    assert!(!detail.stdout.contains("TARGET"), "{detail:#?}");
}

#[test]
fn it_does_not_make_up_a_time() {
    let mut objects = [clusters(&["c1"]), rollout("undated", &[("c1", "Provisioning")], World::start_time())].concat();
    for (_, object) in &mut objects {
        object["metadata"]
            .as_object_mut()
            .unwrap()
            .retain(|key, _| key != "managedFields" && key != "creationTimestamp");
    }
    objects[2].1["status"]["featureSummaries"][0]["lastAppliedTime"] = json!(null);
    let dump = Dump::of(&objects);
    let ran = status(&dump, "");
    ran.assert_prints(0, "undated progressing 0/1 - 1 updating");
    assert!(ran.stderr.contains("cannot tell if it is stalled"), "{ran:#?}");
    assert_eq!(status(&dump, "-o json").json()["rollouts"][0]["clockAssumed"], true);
}

#[test]
fn colour_is_only_for_a_terminal_that_wants_it() {
    let dump = Dump::of_fleet();
    let arguments = format!("status {}", dump.flags());
    let plain = invoke(&arguments).stdout;
    let shown = |variables| on_a_terminal(variables, &arguments).stdout.replace("\r\n", "\n");
    let coloured = shown("TERM=xterm");
    assert!(coloured.contains("\u{1b}[31mstalled\u{1b}[0m"), "{coloured}");
    assert_eq!(regex::Regex::new("\u{1b}\\[\\d+m").unwrap().replace_all(&coloured, ""), plain);
    assert_eq!([shown("TERM=xterm NO_COLOR=1"), shown("TERM=dumb")], [plain.clone(), plain]);
}

#[test]
fn markup_and_escapes_are_shown_as_plain_text() {
    let objects = hostile(World::start_time());
    let dump = Dump::of(&objects);
    let subject = format!("clusterprofile/{}", objects[0].1["metadata"]["name"].as_str().unwrap());
    let run = |arguments: &str, subject: Option<&str>| {
        Ran::of(command(&format!("{arguments} {}", dump.flags())).args(subject))
    };
    for (ran, copies) in [
        (run("status", None), 1),
        (run("status -o json", None), 1),
        (run("status", Some(&subject)), 3),
        (run("status -o json", Some(&subject)), 4),
        (run("wait", Some(&subject)), 7),
        (run("status", Some("clusterprofile/other")), 1),
    ] {
        let text = ran.stdout + &ran.stderr;
        assert_eq!(text.matches(&format!("{MARKUP} [2J 31m  !")).count(), copies, "{text}");
        assert!(!text.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\t']), "{text:?}");
    }
}

#[test]
fn names_and_versions_are_cleaned_and_bounded_in_every_output() {
    const UNSAFE: [char; 6] = ['\u{1b}', '\r', '\0', '\u{202e}', '\u{200f}', '\u{2028}'];
    let mut names = Vec::from(UNSAFE.map(|character| format!("a{character}b")));
    names.push("a".repeat(20_000));
    let (names, version) = (Vec::from_iter(names.iter().map(String::as_str)), names.concat());
    let failures = Vec::from_iter(names.iter().map(|name| (*name, "Failed")));
    let mut objects = [rollout("web", &failures, World::start_time()), clusters(&names)].concat();
    objects[0].1["metadata"]["labels"] = json!({"team": version});
    let history = [json!({"state": "Completed", "version": version})];
    let status_of_version = json!({"desired": {"version": version}, "history": history});
    objects.push((&CLUSTER_VERSIONS, json!({"metadata": {"name": "version"}, "status": status_of_version})));
    objects.push((&CLUSTER_OPERATORS, json!({"metadata": {"name": "dns"}})));
    let dump = Dump::of(&objects);
    let exporter = Exporter::start(&["--from-file", dump.path(), "--label-allowlist=team"]);
    assert_eq!(exporter.scrape().matching("fleet_rollout_blocker_since_timestamp_seconds", &[]).len(), names.len());
    let subjects = ["clusterprofile/web", "clusterversion/version"];
    let outputs =
        subjects.map(|subject| [status(&dump, subject).stdout, status(&dump, &format!("{subject} -o json")).stdout]);
    for output in outputs.concat().into_iter().chain([exporter.get("/metrics").text()]) {
        assert!(output.contains("a b") && !output.contains(UNSAFE) && !output.contains(&"a".repeat(254)), "{output:?}");
    }
}

#[test]
fn a_closed_pipe_changes_no_exit_code() {
    let dump = Dump::of_fleet();
    let on_dump = |arguments: &str| format!("{arguments} {}", dump.flags());
    for (arguments, code) in [
        (on_dump("status"), 0),
        (on_dump("status -o json"), 0),
        ("completions bash".to_owned(), 0),
        (on_dump("wait clusterprofile/stuck"), 3),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = Ran::of(command(&arguments).stdout(writer));
        assert_eq!((ran.code, &*ran.stderr), (code, ""), "{arguments}");
    }
}

/// Standard input stays open and silent, as it does in many pipelines.
fn status_of_port(port: u16) -> Ran {
    let config = json!({
        "current-context": "test",
        "clusters": [{"name": "test", "cluster": {"server": format!("http://127.0.0.1:{port}")}}],
        "contexts": [{"name": "test", "context": {"cluster": "test"}}],
    });
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, config.to_string()).unwrap();
    let (reader, _writer) = std::io::pipe().unwrap();
    Ran::of(command("status --kubeconfig").arg(file.path()).stdin(Stdio::from(reader)))
}

#[test]
fn an_unreachable_cluster_is_one_line() {
    let port = free_port();
    let ran = status_of_port(port);
    ran.assert_fails(1, &format!("cannot read the cluster: 127.0.0.1:{port}"));
    ran.assert_fails(1, "refused");
    invoke("status").assert_fails(1, "no cluster is configured");
}

#[test]
fn a_server_that_never_answers_is_given_up_on() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    status_of_port(silent.local_addr().unwrap().port()).assert_fails(1, "no answer within 20s");
}
