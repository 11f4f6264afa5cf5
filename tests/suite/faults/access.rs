//! Permissions and credentials.

use std::{collections::BTreeSet, fs};

use rollout_exporter::{
    model::Time,
    systems::{
        capi_cluster::CAPI_CLUSTERS,
        sveltos::{PROFILES, SUMMARIES},
    },
};
use serde_json::{Value, json};

use super::{BLIND, COMPLETE, KIND, ONE_FAILED, add_rollout, all_custom_resources, last_summary, small_fleet};
use crate::{
    harness::{Action, ControlPlane, Exporter, Proxy, edit, eventually},
    sveltos::fixtures::{NAMESPACE, profile, spec, summary},
};

const SVELTOS_GROUPS: [&str; 2] = ["config.projectsveltos.io", "lib.projectsveltos.io"];

/// Lets the user `reader` list and watch, in one namespace or in all.
fn grant(control_plane: &ControlPlane, namespace: Option<&str>, groups: &[&str], resources: &[&str]) {
    let (role, name) =
        (if namespace.is_some() { "Role" } else { "ClusterRole" }, format!("grant-{}", fastrand::u32(..)));
    let scope = namespace.map(|namespace| format!("/namespaces/{namespace}")).unwrap_or_default();
    let path = format!("/apis/rbac.authorization.k8s.io/v1{scope}/{}", role.to_lowercase());
    let rules = json!([{"apiGroups": groups, "resources": resources, "verbs": ["list", "watch"]}]);
    control_plane.request("POST", &format!("{path}s"), Some(&json!({"metadata": {"name": name}, "rules": rules})));
    let binding = json!({"metadata": {"name": name}, "roleRef": {"kind": role, "name": name}, "subjects": [{"kind": "User", "name": "reader"}]});
    control_plane.request("POST", &format!("{path}bindings"), Some(&binding));
}

fn as_reader(control_plane: &ControlPlane, arguments: &[&str]) -> Exporter {
    Exporter::with_kubeconfig(
        &control_plane.kubeconfig_for(&control_plane.url(), json!({"token": "reader"})),
        arguments,
    )
    .ready()
}

#[test]
fn a_forbidden_resource_blinds_only_those_who_need_it_until_it_is_granted() {
    let control_plane = small_fleet();
    control_plane.install_stubs(&[&CAPI_CLUSTERS]);
    grant(&control_plane, None, &SVELTOS_GROUPS, &["clusterprofiles", "profiles", "sveltosclusters"]);
    let exporter = as_reader(&control_plane, &["--systems=sveltos"]);
    exporter.expect_status(&SUMMARIES, "forbidden");
    exporter.expect(KIND, "web", BLIND);
    eventually("a few retries", || {
        let refusals = exporter
            .scrape()
            .value("rollout_exporter_api_requests_total", &[("resource", "clustersummaries"), ("code", "403")]);
        refusals.filter(|count| *count >= 3.0).ok_or(refusals)
    });
    let rule = "{apiGroups: [config.projectsveltos.io], resources: [clustersummaries], verbs: [list, watch]}";
    assert_eq!(exporter.process.log().matches(rule).count(), 1, "{}", exporter.process.log());

    grant(&control_plane, None, &SVELTOS_GROUPS, &["clustersummaries"]);
    // `web` has no Cluster API cluster among its targets.
    assert_eq!(exporter.expect(KIND, "web", COMPLETE).status(&CAPI_CLUSTERS), "forbidden");
}

#[test]
fn a_403_just_after_an_outage_is_believed_only_if_it_lasts() {
    let control_plane = small_fleet();
    let proxy = Proxy::to(&control_plane);
    let exporter = Exporter::with_kubeconfig(&proxy.kubeconfig, &[]);
    exporter.expect(KIND, "web", COMPLETE);
    let refuse = |code: u16| {
        proxy.set(
            move |path| if path.contains("clustersummaries") { Action::Refuse(code, None) } else { Action::Forward },
        );
    };
    refuse(503);
    proxy.disconnect();
    eventually("the outage", || exporter.process.logged("the server answered 503"));

    refuse(403);
    exporter.expect_status(&SUMMARIES, "forbidden");
    let log = exporter.process.log();
    let (before, _) = log.split_once("until the rule is granted").unwrap();
    assert!(before.contains("the server answered 403"), "{log}");
}

#[test]
fn a_role_is_enough_with_namespace_and_each_namespace_stands_alone() {
    let control_plane = small_fleet();
    let local = edit(&profile("local", &spec("1.0.0"), &["c1"]), json!({"metadata": {"namespace": NAMESPACE}}));
    control_plane.put(&PROFILES, &local);
    control_plane.put(&PROFILES, &edit(&local, json!({"metadata": {"namespace": "other"}})));
    let mut owned = summary("local", "c1", &spec("1.0.0"), "Provisioned", Time::now());
    owned["metadata"]["ownerReferences"][0]["kind"] = "Profile".into();
    control_plane.put(&SUMMARIES, &owned);
    grant(&control_plane, Some(NAMESPACE), &SVELTOS_GROUPS, &["*"]);

    let exporter = as_reader(&control_plane, &["-n", NAMESPACE]);
    let samples = exporter.expect("Profile", "fleet/local", "complete 1/1: 1 updated");
    assert_eq!(samples.matching("fleet_rollout_phase", &[("phase", "complete")]).len(), 1);
    assert!(
        samples
            .matching("rollout_exporter_resource_status", &[("status", "forbidden")])
            .iter()
            .all(|sample| sample.value == 0.0)
    );

    let exporter = as_reader(&control_plane, &["-n", NAMESPACE, "-n", "other"]);
    assert_eq!(exporter.expect("Profile", "fleet/local", "complete 1/1: 1 updated").status(&PROFILES), "forbidden");
}

#[test]
fn a_rotated_token_is_picked_up() {
    let control_plane = small_fleet();
    let token_of = |account: &str| {
        control_plane.kubectl(&["create", "serviceaccount", account], "");
        let subject = format!("--serviceaccount=default:{account}");
        control_plane.kubectl(&["create", "clusterrolebinding", account, "--clusterrole=cluster-admin", &subject], "");
        control_plane.kubectl(&["create", "token", account], "").trim().to_owned()
    };
    let token_file = control_plane.folder.path().join("token");
    fs::write(&token_file, token_of("old")).unwrap();
    let kubeconfig = control_plane.kubeconfig_for(&control_plane.url(), json!({"tokenFile": token_file}));
    let exporter = Exporter::with_kubeconfig(&kubeconfig, &["--stale-after=5s"]);
    exporter.expect(KIND, "web", COMPLETE);

    control_plane.kubectl(&["delete", "serviceaccount", "old"], "");
    exporter.expect(KIND, "web", BLIND);
    fs::write(&token_file, token_of("new")).unwrap();
    control_plane.put(&SUMMARIES, &last_summary("Failed"));
    exporter.expect(KIND, "web", ONE_FAILED);
}

#[test]
fn the_audit_log_shows_only_reads_and_no_secrets() {
    let folder = tempfile::tempdir().unwrap();
    let (policy, log) = (folder.path().join("policy.json"), folder.path().join("audit.log"));
    let rules = json!([{"level": "Metadata", "users": ["reader"]}]);
    fs::write(&policy, json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules}).to_string()).unwrap();
    let control_plane = ControlPlane::start_with(&[
        &format!("--audit-policy-file={}", policy.display()),
        &format!("--audit-log-path={}", log.display()),
    ]);
    let resources = all_custom_resources();
    control_plane.install_stubs(&resources);
    add_rollout(&control_plane, "web");
    grant(&control_plane, None, &["*"], &["*"]);
    let exporter = as_reader(&control_plane, &[]);
    exporter.expect(KIND, "web", COMPLETE);

    let events = eventually("every watch to be audited", || {
        let events: Vec<Value> = fs::read_to_string(&log).unwrap().lines().flat_map(serde_json::from_str).collect();
        let watches =
            events.iter().filter(|event| event["verb"] == "watch" && event["stage"] == "ResponseStarted").count();
        if watches >= resources.len() { Ok(events) } else { Err(watches) }
    });
    let distinct =
        |pointer: &str| events.iter().filter_map(|event| event.pointer(pointer)?.as_str()).collect::<BTreeSet<_>>();
    assert_eq!(distinct("/verb"), ["get", "list", "watch"].into());
    let allowed: BTreeSet<_> =
        resources.iter().map(|resource| resource.plural).chain(["nodes", "namespaces", "events"]).collect();
    assert!(distinct("/objectRef/resource").is_subset(&allowed), "{:?}", distinct("/objectRef/resource"));
}
