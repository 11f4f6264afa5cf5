//! `wait` as a pipeline uses it: many rollouts, many clusters, and a goal short of 100%.

use std::fs;

use rollout_exporter::{
    model::Time,
    systems::{
        fleet::BUNDLES,
        openshift::{CLUSTER_OPERATORS, CLUSTER_VERSIONS, POOLS},
        sveltos::{CLUSTER_PROFILES, SUMMARIES},
    },
};
use serde_json::{Value, json};

use super::{
    command,
    fixtures::{Dump, QUOTA, clusters, fleet, put_all, rollout},
    invoke,
    wait::hear,
};
use crate::{
    fleet::fixtures::bundle,
    harness::{ControlPlane, Process, World, edit, minutes, recording_path},
    openshift::fixtures as openshift,
    sveltos::fixtures::{RESOURCES, spec, summary},
};

fn labelled_fleet() -> Dump {
    let mut objects = fleet(World::start_time());
    for (_, object) in objects.iter_mut().filter(|(resource, _)| *resource != &SUMMARIES) {
        let team = if matches!(object["metadata"]["name"].as_str(), Some("done" | "web")) { "a" } else { "b" };
        object["metadata"]["labels"] = json!({"team": team});
    }
    Dump::of(&objects)
}

#[test]
fn many_rollouts_pass_only_together() {
    let dump = labelled_fleet();
    for (choice, code, words) in [
        ("clusterprofile done", 0, "ClusterProfile/done is complete"),
        ("clusterprofile done frozen", 5, "ClusterProfile frozen held 1/2"),
        ("clusterprofile/frozen clusterprofile/moving", 4, "A dump cannot change"),
        ("clusterprofile/moving clusterprofile/stuck -A", 3, "1 failed 1 cluster failed to deploy"),
        ("clusterprofile/done clusterprofile/absent", 4, "ClusterProfile/absent is missing"),
        ("-l team=a", 0, "Profile/team-a/web has no targets, and is passed over"),
        ("profile -l team=a", 4, "matches no rollout that has targets"),
        ("-l team=nobody", 4, "matches no rollout"),
        ("--all", 3, "ClusterProfile done complete 2/2"),
        ("--all --min-up-to-date 50%", 0, "SveltosCluster/fleet/asleep paused"),
        ("clusterprofile/stuck --min-up-to-date 1 --fail-fast", 0, QUOTA),
        ("clusterprofile/stuck --min-up-to-date 51%", 3, "1/2 up to date, 2 needed"),
        ("clusterprofile/done --min-up-to-date 3", 4, "3 needed"),
        ("clusterprofile/stuck --fail-fast", 6, QUOTA),
        ("clusterprofile/moving --fail-fast", 4, "is progressing"),
        ("clusterprofile/done --generation 1", 0, "is complete"),
        ("clusterprofile/done --generation 2", 4, "generation 2 has not been applied"),
    ] {
        invoke(&format!("wait {choice} {}", dump.flags())).assert_prints(code, words);
    }
    for (choice, words) in [
        ("", "say what to wait for"),
        ("clusterprofile", "say what to wait for"),
        ("clusterprofile/done --all", "give only one of"),
        ("clusterprofile done stuck --generation 1", "one named rollout"),
        ("-f any.yaml", "compared with live objects"),
        ("-l team:a", "expected labels"),
        ("--all --min-up-to-date 0", "above zero"),
    ] {
        invoke(&format!("wait {choice} {}", dump.flags())).assert_fails(2, words);
    }
}

#[test]
fn a_share_is_not_met_by_an_earlier_spec_or_by_unknown_targets() {
    let finished = bundle("shop", 1, json!({"ready": 20}), 0);
    let edited = edit(&finished, json!({"metadata": {"generation": 2}}));
    let mostly_unknown = edit(&finished, json!({"status": {"summary": {"ready": 9, "desiredReady": 20}}}));
    for (object, code) in [(finished, 0), (edited, 4), (mostly_unknown, 4)] {
        let dump = Dump::of(&vec![(&BUNDLES, object)]);
        assert_eq!(invoke(&format!("wait bundle/shop --min-up-to-date 50% {}", dump.flags())).code, code);
    }
}

#[test]
fn the_result_as_json_is_alone_on_standard_output() {
    let dump = labelled_fleet();
    let ran = invoke(&format!("wait clusterprofile done stuck absent -o json {}", dump.flags()));
    let result: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!((ran.code, &result["exitCode"], &result["outcome"]), (3, &json!(3), &json!("stalled")));
    let [stuck, done] = &result["rollouts"].as_array().unwrap()[..] else { panic!("{result:#}") };
    assert_eq!([&stuck["name"], &stuck["leftBehind"][0]["message"], &done["outcome"]], ["stuck", QUOTA, "complete"]);
    assert!(result["missing"][0].as_str().unwrap().starts_with("ClusterProfile/absent is missing"));
    assert!(ran.stderr.contains("ClusterProfile/stuck failed on SveltosCluster/fleet/c2: exceeded"), "{ran:#?}");
}

#[test]
fn no_text_from_an_object_is_a_runners_command() {
    let text = "::error::a\n::stop-commands::b ##[error]c ###vso[task.complete]d ##teamcity[e]";
    let mut objects = [rollout("::add-mask::x", &[("c1", "Failed")], World::start_time()), clusters(&["c1"])].concat();
    objects[1].1["status"]["featureSummaries"][0]["failureMessage"] = text.into();
    let dump = Dump::of(&objects);
    for arguments in ["wait --all", "wait --all -o json", "status", "status --target c1", "status --target c1 -o json"]
    {
        let ran = invoke(&format!("{arguments} {}", dump.flags()));
        let all = ran.stdout + &ran.stderr;
        assert!(all.contains("add-mask") && !all.lines().any(|line| line.trim_start().starts_with("::")), "{all}");
        assert!(!["##[", "##vso[", "##teamcity["].iter().any(|command| all.contains(command)), "{all}");
    }
}

#[test]
fn a_cluster_version_waits_for_its_pools_unless_they_are_paused() {
    let long_ago = World::start_time().minus(minutes(5));
    let version = openshift::cluster_version(&[openshift::entry("Completed", "4.19.1", long_ago)]);
    let updated = [(&CLUSTER_VERSIONS, version), (&CLUSTER_OPERATORS, openshift::operator("etcd", "4.19.1", long_ago))];
    let rolling = openshift::pool("b", [3, 1, 1, 1, 0], long_ago);
    for (pool, code, words) in [
        (None, 4, "Each MachineConfigPool is unknown. The dump lacks them."),
        (Some(openshift::pool("b", [3, 3, 3, 0, 0], long_ago)), 0, "also waits for each MachineConfigPool"),
        (Some(edit(&rolling, json!({"spec": {"paused": true}}))), 0, "MachineConfigPool/worker is paused"),
        (Some(rolling), 4, "MachineConfigPool worker progressing 1/3"),
    ] {
        let dump = Dump::of(&updated.iter().cloned().chain(pool.map(|pool| (&POOLS, pool))).collect());
        invoke(&format!("wait clusterversion/version {}", dump.flags())).assert_prints(code, words);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn ocs_recording_with_workers_at_23_of_59_does_not_pass() {
    let folder = recording_path("openshift/4.16.0-ec2-control-plane-updated-pdb-prohibits-draining");
    let ran = invoke(&format!("wait clusterversion/version --from-file {}", folder.display()));
    assert!(ran.code != 0 && ran.stdout.contains("23/59"), "{ran:#?}");
}

fn hub(profiles: &[String], status: &str) -> ControlPlane {
    let control_plane = ControlPlane::start();
    control_plane.install(&RESOURCES);
    put_all(&control_plane, &clusters(&["c1"]));
    profiles.iter().for_each(|name| put_all(&control_plane, &rollout(name, &[("c1", status)], Time::now())));
    control_plane
}

fn manifest(name: &str, version: &str) -> String {
    let api_version = CLUSTER_PROFILES.api_version("v1beta1");
    json!({"apiVersion": api_version, "kind": "ClusterProfile", "metadata": {"name": name}, "spec": spec(version)})
        .to_string()
}

/// The API server's own count of lists of Sveltos's resources that clients have asked for.
fn lists(control_plane: &ControlPlane) -> f64 {
    let metrics = control_plane.try_request("GET", "/metrics", None).unwrap().text();
    let wanted =
        |line: &&str| ["apiserver_request_total{", "sveltos.io", "verb=\"LIST\""].iter().all(|it| line.contains(it));
    metrics.lines().filter(wanted).map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
}

#[test]
fn a_folder_is_waited_for_on_a_real_api_server() {
    let names = Vec::from_iter((0..50).map(|index| format!("addon-{index}")));
    let control_plane = hub(&names, "Provisioned");
    let folder = control_plane.folder.path().join("addons");
    fs::create_dir(&folder).unwrap();
    let save = |name: &str, version| fs::write(folder.join(format!("{name}.json")), manifest(name, version)).unwrap();
    names.iter().for_each(|name| save(name, "1.0.0"));
    fs::write(folder.join("other.yaml"), "apiVersion: v1\r\nkind: ConfigMap\r\nmetadata: {name: other}\r\n").unwrap();
    fs::write(folder.join("README.md"), "# Not a manifest").unwrap();
    let wait = |path: &str| {
        format!("wait -f {}{path} --settle 0s --kubeconfig {}", folder.display(), control_plane.kubeconfig().display())
    };
    let [one, all] = ["/addon-0.json", ""].map(|path| {
        let before = lists(&control_plane);
        invoke(&wait(path)).assert_prints(0, "complete");
        lists(&control_plane) - before
    });
    assert!(one > 0.0 && all <= one, "{one} lists for one profile, and {all} for 50");
    invoke(&wait("/other.yaml")).assert_fails(1, "holds no rollout");

    let deploy = |version| {
        control_plane
            .put(&SUMMARIES, &summary("addon-7", "c1", &spec(version), "Provisioned", Time::now().plus(minutes(1))))
    };
    let apply = || control_plane.kubectl(&["apply", "--filename", folder.join("addon-7.json").to_str().unwrap()], "");
    save("addon-7", "2.0.0");
    apply();
    let mut waiting = Process::spawn(&mut command(&wait("")));
    hear(&mut waiting, "ClusterProfile/addon-7 is progressing");
    deploy("2.0.0");
    assert_eq!(waiting.wait().code(), Some(0));

    // As when a GitOps tool applies it some time after the push.
    save("addon-7", "hunter2");
    let mut waiting = Process::spawn(&mut command(&wait("")));
    hear(
        &mut waiting,
        "addon-7 is complete: 1/1 up to date; spec.helmCharts[0].chartVersion is not yet as in the file",
    );
    std::thread::sleep(std::time::Duration::from_secs(30));
    apply();
    hear(&mut waiting, "ClusterProfile/addon-7 is progressing");
    deploy("hunter2");
    assert_eq!(waiting.wait().code(), Some(0));
    assert!(!waiting.log().contains("hunter2"), "{}", waiting.log());
}

#[test]
fn one_cluster_that_stops_hides_no_other_on_real_api_servers() {
    let web = ["web".to_owned()];
    let (eu, mut us) = (hub(&web, "Provisioning"), hub(&web, "Provisioning"));
    let named = |(name, hub): (&str, &ControlPlane)| {
        let text = fs::read_to_string(hub.kubeconfig()).unwrap().replace("\"test\"", &format!("\"{name}\""));
        fs::write(hub.folder.path().join("named"), text).map(|()| hub.folder.path().join("named")).unwrap()
    };
    let kubeconfigs = std::env::join_paths([("eu", &eu), ("us", &us)].map(named)).unwrap();
    let both = |arguments: &str| {
        let mut command = command(&format!("{arguments} --context eu --context us"));
        command.env("KUBECONFIG", &kubeconfigs);
        command
    };
    super::Ran::of(&mut both("status")).assert_prints(0, "eu ClusterProfile web progressing 0/1");
    super::Ran::of(&mut both("status --by-cluster"))
        .assert_prints(0, "CONTEXT CLUSTER UP-TO-DATE DETAILS BLOCKS\neu fleet/c1 0/1 1 updating\nus");
    super::Ran::of(&mut both("")).assert_fails(2, "only status and wait");

    let mut waiting = Process::spawn(&mut both("wait clusterprofile/web --settle 0s --timeout 30s"));
    ["eu", "us"]
        .into_iter()
        .for_each(|context| hear(&mut waiting, &format!("{context}: ClusterProfile/web is progressing")));
    us.stop_api_server();
    put_all(&eu, &rollout("web", &[("c1", "Provisioned")], Time::now()));
    let status = super::Ran::of(&mut both("status"));
    status.assert_prints(0, "eu ClusterProfile web complete 1/1");
    assert!(status.stderr.starts_with("warning: us: cannot read the cluster"), "{status:#?}");
    assert_eq!(waiting.wait().code(), Some(4));
    let log = waiting.log().split_whitespace().collect::<Vec<_>>().join(" ");
    for words in [
        "us: ClusterProfile/web is progressing: 0/1 up to date, 1 updating, contact with the API server is lost",
        "eu ClusterProfile web complete 1/1",
        "Timed out after 30s.",
    ] {
        assert!(log.contains(words), "{words} is not in {log}");
    }
}

#[test]
fn a_failure_ends_it_early_and_an_old_stall_may_react_on_a_real_api_server() {
    let control_plane = hub(&["web".to_owned()], "Provisioning");
    let wait = |flags| format!("wait clusterprofile/web {flags} --kubeconfig {}", control_plane.kubeconfig().display());
    let mut waiting = Process::spawn(&mut command(&wait("--fail-fast --settle 2s")));
    hear(&mut waiting, "is progressing");
    put_all(&control_plane, &rollout("web", &[("c1", "Failed")], Time::now()));
    assert_eq!(waiting.wait().code(), Some(6));
    assert_eq!(
        waiting.log().matches(&format!("] ClusterProfile/web failed on SveltosCluster/fleet/c1: {QUOTA}")).count(),
        1
    );

    let mut waiting = Process::spawn(&mut command(&wait("--progress-deadline 1s --settle 20s")));
    hear(&mut waiting, "is stalled");
    put_all(&control_plane, &rollout("web", &[("c1", "Provisioned")], Time::now()));
    assert_eq!(waiting.wait().code(), Some(0));
}
