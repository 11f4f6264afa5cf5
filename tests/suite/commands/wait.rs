use rollout_exporter::{
    model::Time,
    systems::{
        fleet::BUNDLES,
        sveltos::{CLUSTER_PROFILES, PROFILES, SUMMARIES},
    },
};
use serde_json::json;

use super::{
    command,
    fixtures::{Dump, QUOTA, fleet, put_all, rollout},
    invoke, on_a_terminal,
};
use crate::{
    harness::{ControlPlane, Process, edit, eventually, program, run},
    sveltos::fixtures::{RESOURCES, profile, spec, summary},
};

/// Returns once the process has printed the words.
#[track_caller]
pub fn hear(process: &mut Process, words: &str) {
    process.until(words, |process| Some(process.log()).filter(|log| !log.contains(words)).map_or(Ok(()), Err));
}

#[test]
fn a_dump_is_answered_at_once() {
    let dump = Dump::of_fleet();
    for (subject, code, words) in [
        ("clusterprofile/done", 0, "ClusterProfile/done is complete: 2/2 up to date"),
        (
            "clusterprofile/stuck",
            3,
            "No progress for 1h30m.\nCause: 1 cluster failed to deploy\n\
             TARGET STATE REASON SINCE MESSAGE\nSveltosCluster/fleet/c2",
        ),
        ("clusterprofile/stuck --max-blockers 0", 3, "1 more; see rollout-exporter status ClusterProfile/stuck"),
        ("clusterprofile/frozen", 5, "SveltosCluster/fleet/asleep paused"),
        ("clusterprofile/moving", 4, "A dump cannot change"),
        ("profile/team-a/web", 4, "is empty"),
        ("clusterprofile/don", 4, "is missing; did you mean done?"),
    ] {
        invoke(&format!("wait {subject} --settle 1h --timeout 2h {}", dump.flags())).assert_prints(code, words);
    }
}

#[test]
fn a_terminal_gets_a_bar_and_a_pipe_a_line_for_each_change() {
    let ran = on_a_terminal("TERM=xterm NO_COLOR=1", "wait clusterprofile/kyverno --demo --settle 2s");
    ran.assert_prints(5, "[=============> ]");
    let piped = invoke("wait clusterprofile/kyverno --demo --settle 2s");
    assert_eq!(piped.stdout.matches("confirming for 2s").count(), 1, "{piped:#?}");
    let unchanging = invoke("wait clusterprofile/cert-manager --demo --progress-deadline off --timeout 2s");
    assert_eq!(unchanging.stdout.matches("] ClusterProfile/cert-manager is progressing").count(), 1, "{unchanging:#?}");
    assert!(!piped.stdout.contains(['\r', '\u{1b}']), "{piped:#?}");
}

/// Process 1 gets only the signals that it handles, and a handler shows as an exit code.
#[test]
fn a_signal_is_handled_also_while_a_dump_is_being_read() {
    let folder = tempfile::tempdir().unwrap();
    let pipe = folder.path().join("pipe");
    run(program("mkfifo").arg(&pipe), "");
    for (signal, code) in [("TERM", 143), ("INT", 130)] {
        let mut waiting = Process::spawn(&mut command("wait clusterprofile/absent --demo"));
        hear(&mut waiting, "is missing");
        let mut reading = Process::spawn(command("status --from-file").arg(&pipe));
        // This returns once the other end is open.
        let _writer = std::fs::File::create(&pipe).unwrap();
        for process in [&mut waiting, &mut reading] {
            process.signal(signal);
            assert_eq!(process.wait().code(), Some(code));
        }
    }
}

#[test]
fn each_exit_code_on_a_real_api_server() {
    let mut control_plane = ControlPlane::start();
    let as_user = |token| {
        format!(
            "--kubeconfig={}",
            control_plane.kubeconfig_for(&control_plane.url(), json!({"token": token})).display()
        )
    };
    let [admin, reader, stranger] = ["admin", "reader", "stranger"].map(as_user);
    let wait = |arguments: &str| invoke(&format!("wait {admin} {arguments}"));
    let spawn = |user: &str, arguments: &str| Process::spawn(&mut command(&format!("wait {user} {arguments}")));

    invoke(&format!("status {admin}")).assert_fails(0, "The cluster serves none of the kinds");
    invoke(&format!("status {stranger}")).assert_fails(1, "401");
    hear(&mut spawn(&admin, "clusterprofile/done"), "is missing; the cluster does not serve clusterprofiles");

    control_plane.install(&RESOURCES);
    control_plane.install_stubs(&[&BUNDLES]);
    put_all(&control_plane, &fleet(Time::now()));
    wait("clusterprofile/done --settle 1s").assert_prints(0, "is complete: 2/2 up to date");
    invoke("wait clusterprofile/done --kubeconfig /nonexistent").assert_fails(1, "cannot use the kubeconfig");
    let ambiguous = wait("profile/web");
    assert!(ambiguous.code == 2 && ambiguous.stderr.contains("team-a, team-b"), "{ambiguous:#?}");
    wait("clusterprofile/stuck --progress-deadline 1s").assert_prints(3, QUOTA);
    wait("clusterprofile/frozen --settle 1s").assert_prints(5, "SveltosCluster/fleet/asleep paused");
    let timeouts = [
        ("clusterprofile/moving --settle 0s", "SveltosCluster/fleet/c2 updating"),
        ("profile/web -n team-a --settle 0s", "is empty"),
        ("clusterprofile/absent --settle 0s", "is missing"),
        ("clusterprofile/done --settle 1h", "raise --timeout or lower --settle"),
    ];
    for (mut process, words) in
        timeouts.map(|(arguments, words)| (spawn(&admin, &format!("{arguments} --timeout 10s")), words))
    {
        assert_eq!(process.wait().code(), Some(4));
        let log = process.log().split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(log.contains(words) && log.contains("Timed out after 10s"), "{log}");
    }

    // Without the summaries a finished rollout is unknown, and a Role is enough for a Profile.
    invoke(&format!("status {reader}")).assert_fails(1, "no rollout can be seen. Not allowed to list and watch");
    let grant = |role: &str, scope: &[&str], resources: &str| {
        let create = |arguments: &[&str]| control_plane.kubectl(&[&["create"], arguments, scope].concat(), "");
        create(&[role, "reader", "--verb=list,watch", &format!("--resource={resources}")]);
        create(&[&format!("{role}binding"), "reader", &format!("--{role}=reader"), "--user=reader"]);
    };
    grant("clusterrole", &[], &CLUSTER_PROFILES.to_string());
    grant("role", &["--namespace=team-a"], &format!("{PROFILES},{SUMMARIES}"));
    hear(&mut spawn(&reader, "clusterprofile/done --settle 0s"), "is unknown: ?/2 up to date, 2 unknown, cannot see");
    hear(&mut spawn(&reader, "profile/web -n team-a"), "Profile/team-a/web is empty");
    let blind = invoke(&format!("status {reader}"));
    blind.assert_prints(0, "ClusterProfile done unknown ?/2");
    assert!(blind.stderr.starts_with("warning: Not allowed") && blind.stderr.lines().count() == 1, "{blind:#?}");

    // Only the kind's own resources are asked for.
    let mut traced = spawn(&admin, "clusterprofile/done --settle 2s --log.level debug");
    assert_eq!(traced.wait().code(), Some(0));
    let log = traced.log();
    assert!(log.contains(&format!("={SUMMARIES}")) && !log.contains(&format!("={BUNDLES}")), "{log}");

    let mut patient = spawn(&admin, "clusterprofile/later --settle 1s");
    hear(&mut patient, "is missing");
    put_all(&control_plane, &rollout("later", &[("c1", "Provisioning")], Time::now()));
    hear(&mut patient, "is progressing: 0/1 up to date, 1 updating");
    control_plane.stop_api_server();
    hear(&mut patient, "contact with the API server is lost");
    let mut latecomer = spawn(&admin, "clusterprofile/done --settle 1s");
    hear(&mut latecomer, "is unknown. No answer about");
    control_plane.start_api_server();
    put_all(&control_plane, &rollout("later", &[("c1", "Provisioned")], Time::now()));
    assert_eq!([patient.wait().code(), latecomer.wait().code()], [Some(0); 2]);
}

#[test]
fn a_fresh_edit_to_a_referenced_config_map_is_waited_for_on_a_real_api_server() {
    let control_plane = ControlPlane::start();
    control_plane.install(&RESOURCES);
    put_all(&control_plane, &fleet(Time::now()));
    let values = json!([{"kind": "ConfigMap", "namespace": "default", "name": "values"}]);
    let spec = edit(&spec("1"), json!({"patchesFrom": values}));
    let deployed = |at| summary("web", "c1", &spec, "Provisioned", at);
    control_plane.put(&CLUSTER_PROFILES, &profile("web", &spec, &["c1"]));
    control_plane.put(&SUMMARIES, &deployed(Time::now()));
    let wait = format!("wait clusterprofile/web --settle 0s --kubeconfig={}", control_plane.kubeconfig().display());
    invoke(&wait).assert_prints(0, "is complete");

    control_plane.kubectl(&["create", "configmap", "values", "--from-literal=password=hunter2"], "");
    let mut process = Process::spawn(&mut command(&wait));
    hear(&mut process, "ConfigMap default/values was just edited");
    let edited = Time::now();
    eventually("a later second", || Some(()).filter(|()| Time::now().since(edited).as_secs() > 1).ok_or(()));
    control_plane.put(&SUMMARIES, &summary("web", "c1", &spec, "Provisioning", edited));
    hear(&mut process, "is progressing");
    control_plane.put(&SUMMARIES, &deployed(Time::now()));
    assert_eq!(process.wait().code(), Some(0));
    assert!(!process.log().contains("hunter2"));
}
