//! etcd is restored from a backup while the exporter still trusts what it holds.

use rollout_exporter::systems::sveltos::SUMMARIES;
use serde_json::json;

use super::{COMPLETE, KIND, ONE_FAILED, SUMMARY_WATCHES, last_summary, small_fleet};
use crate::harness::{Action, ControlPlane, Exporter, Proxy, eventually};

/// Raises etcd's revision by writes that the exporter does not watch.
fn advance(control_plane: &ControlPlane, revisions: usize) {
    for _ in 0..revisions {
        let object = json!({"metadata": {"name": format!("filler-{}", fastrand::u64(..))}});
        control_plane.request("POST", "/api/v1/namespaces/default/configmaps", Some(&object));
    }
}

/// Going stale, which also causes a list, is out of reach.
fn watching_through(proxy: &Proxy) -> Exporter {
    let exporter = Exporter::with_kubeconfig(&proxy.kubeconfig, &["--stale-after=1h", "--systems=sveltos"]);
    exporter.expect(KIND, "web", COMPLETE);
    eventually("the watch", || proxy.requests(SUMMARY_WATCHES).pop().ok_or(()));
    exporter
}

#[test]
fn a_restored_etcd_is_listed_again_whether_it_is_behind_our_version_or_past_it() {
    let mut control_plane = small_fleet();
    control_plane.put(&SUMMARIES, &last_summary("Failed"));
    control_plane.back_up_etcd();
    advance(&control_plane, 300);
    control_plane.put(&SUMMARIES, &last_summary("Provisioned"));
    let [hiding, refusing] = [(); 2].map(|()| Proxy::to(&control_plane));
    let [behind, past] = [&hiding, &refusing].map(watching_through);

    hiding.silence();
    refusing.set(|_| Action::Refuse(503, None));
    control_plane.restore_etcd();
    eventually("the watch cache", || {
        let path = "/apis/config.projectsveltos.io/v1beta1/clustersummaries?resourceVersion=0";
        control_plane.try_request("GET", path, None)?.ok()
    });

    // This one sees no outage, only a connection that breaks.
    hiding.disconnect();
    let samples = behind.expect(KIND, "web", ONE_FAILED);
    let timeouts = [("resource", "clustersummaries"), ("code", "504")];
    assert_eq!(samples.value("rollout_exporter_api_requests_total", &timeouts), Some(1.0));

    // A write to another summary takes the watch cache past the version that the second one holds.
    advance(&control_plane, 400);
    let other =
        json!({"metadata": {"name": "web-sveltos-c1", "namespace": last_summary("Failed")["metadata"]["namespace"]}});
    control_plane.patch(&SUMMARIES, &other, json!({"metadata": {"annotations": {"touched": "yes"}}}));
    refusing.set(|_| Action::Forward);
    past.expect(KIND, "web", ONE_FAILED);
}

#[test]
fn a_broken_connection_alone_costs_a_check_and_no_list() {
    let control_plane = small_fleet();
    let proxy = Proxy::to(&control_plane);
    let exporter = watching_through(&proxy);
    // An event shows that the watch is open. One that broke before its reply would count as an outage.
    control_plane.put(&SUMMARIES, &last_summary("Failed"));
    exporter.expect(KIND, "web", ONE_FAILED);
    let requests = || {
        ["fieldSelector", "limit", "resourceVersionMatch"]
            .map(|query| proxy.requests(&format!("clustersummaries?{query}")).len())
    };
    let [checks, lists, relists] = requests();
    proxy.silence();
    control_plane.put(&SUMMARIES, &last_summary("Provisioned"));
    proxy.disconnect();
    exporter.expect(KIND, "web", COMPLETE);
    assert_eq!(requests(), [checks + 1, lists, relists]);
}
