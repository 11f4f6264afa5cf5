//! CRDs that come, go and move.

use rollout_exporter::systems::{
    capi_cluster::CAPI_CLUSTERS,
    sveltos::{CLUSTER_PROFILES, SUMMARIES},
};
use serde_json::json;

use super::{BLIND, COMPLETE, KIND, ONE_FAILED, add_rollout, all_custom_resources, last_summary, small_fleet};
use crate::{
    harness::{Action, ControlPlane, Exporter, Proxy, eventually, stub_crd},
    sveltos::fixtures::{RESOURCES, profile, spec},
};

const SHORT_CYCLE: &str = "--stale-after=15s";

#[test]
fn crds_are_followed_as_they_are_installed_moved_removed_and_recreated() {
    let control_plane = ControlPlane::start();
    let proxy = Proxy::to(&control_plane);
    let exporter = Exporter::with_kubeconfig(&proxy.kubeconfig, &[SHORT_CYCLE]).ready();

    // With nothing installed it is ready and quiet, and asks only what is served.
    eventually("a second round of discovery", || proxy.requests("/apis").get(1).copied().ok_or(()));
    assert_eq!(proxy.requests("/api/").len() + proxy.requests("/apis/").len(), 0);
    assert_eq!(exporter.process.log().lines().count(), 1, "{}", exporter.process.log());
    assert!(
        exporter
            .scrape()
            .matching("rollout_exporter_resource_status", &[("status", "absent")])
            .iter()
            .all(|sample| sample.value == 1.0)
    );

    control_plane.install_stubs(&RESOURCES);
    add_rollout(&control_plane, "web");
    exporter.expect(KIND, "web", COMPLETE);

    let mut moved = stub_crd(&SUMMARIES, &["v1", "v1beta1"]);
    moved["spec"]["versions"][1]["served"] = false.into();
    control_plane.request(
        "PATCH",
        &format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{SUMMARIES}"),
        Some(&moved),
    );
    eventually("one watch, of the new version", || {
        let watches: Vec<_> =
            proxy.open_watches().into_iter().filter(|path| path.ends_with("clustersummaries")).collect();
        if watches == ["/apis/config.projectsveltos.io/v1/clustersummaries"] { Ok(()) } else { Err(watches) }
    });
    let mut failed = last_summary("Failed");
    failed["apiVersion"] = "config.projectsveltos.io/v1".into();
    control_plane.put(&SUMMARIES, &failed);
    exporter.expect(KIND, "web", ONE_FAILED);

    control_plane.uninstall(&SUMMARIES);
    exporter.expect_status(&SUMMARIES, "absent");
    exporter.expect(KIND, "web", BLIND);

    control_plane.install_stubs(&[&SUMMARIES]);
    add_rollout(&control_plane, "web");
    exporter.expect(KIND, "web", COMPLETE);

    control_plane.patch(
        &CLUSTER_PROFILES,
        &profile("web", &spec("1.0.0"), &[]),
        json!({"metadata": {"finalizers": null}}),
    );
    control_plane.uninstall(&CLUSTER_PROFILES);
    assert_eq!(exporter.expect_status(&CLUSTER_PROFILES, "absent").standing(KIND, "web"), None);
}

#[test]
fn a_resource_that_several_systems_need_is_watched_once_and_a_scrape_asks_nothing() {
    let control_plane = ControlPlane::start();
    control_plane.install_stubs(&all_custom_resources());
    let proxy = Proxy::to(&control_plane);
    let exporter = Exporter::with_kubeconfig(&proxy.kubeconfig, &[]).ready();
    let samples = exporter.expect_status(&CAPI_CLUSTERS, "synced");
    let users = samples
        .matching("rollout_exporter_resource_objects", &[("group", CAPI_CLUSTERS.group), ("resource", "clusters")]);
    assert!(users.len() > 1, "{users:?}");

    let mut watches = eventually("a watch for each list", || {
        Some(proxy.open_watches()).filter(|watches| watches.len() == proxy.requests("limit=").len()).ok_or(())
    });
    watches.sort();
    // These are each asked for with two selectors.
    let repeated = Vec::from_iter(watches.windows(2).filter(|pair| pair[0] == pair[1]).map(|pair| &pair[0]));
    assert_eq!(repeated, ["/api/v1/namespaces/default/events", "/api/v1/nodes"], "{watches:?}");
    (0..20).for_each(|_| drop(exporter.scrape()));
    assert_eq!(proxy.requests("limit=").len(), watches.len());
}

#[test]
fn failed_discovery_never_means_absent() {
    let control_plane = small_fleet();
    // An aggregated API with nothing behind it, as a removed metrics server leaves.
    let broken = json!({
        "apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": "v1.broken.example.com"},
        "spec": {
            "group": "broken.example.com", "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 100,
            "service": {"namespace": "default", "name": "missing"},
        },
    });
    control_plane.request("POST", "/apis/apiregistration.k8s.io/v1/apiservices", Some(&broken));
    let proxy = Proxy::to(&control_plane);
    proxy.set(|path| {
        if path == "/apis/config.projectsveltos.io/v1beta1" { Action::Refuse(503, None) } else { Action::Forward }
    });
    let exporter = Exporter::with_kubeconfig(&proxy.kubeconfig, &[SHORT_CYCLE]);
    eventually("three failed rounds", || {
        assert_ne!(exporter.scrape().status(&SUMMARIES), "absent");
        proxy.requests("config.projectsveltos.io").get(2).copied().ok_or(())
    });
    assert_eq!(exporter.get("/readyz").status, 503);

    proxy.set(|_| Action::Forward);
    exporter.expect(KIND, "web", COMPLETE);
    assert_eq!(proxy.requests("broken.example.com").len(), 0);

    proxy.set(|path| if path.contains('?') { Action::Forward } else { Action::Answer("{}".to_owned()) });
    eventually("discovery to fail", || exporter.process.logged("malformed reply"));
    control_plane.put(&SUMMARIES, &last_summary("Failed"));
    exporter.expect(KIND, "web", ONE_FAILED);

    // An API server that is starting can leave groups out.
    proxy.set(|path| if path == "/apis" { Action::Answer(r#"{"groups":[]}"#.to_owned()) } else { Action::Forward });
    eventually("a round with no groups", || {
        Some(exporter.process.log().matches("discovery works again").count()).filter(|count| *count == 2).ok_or(())
    });
    assert_eq!(exporter.scrape().standing(KIND, "web").unwrap(), ONE_FAILED);
}
