//! Which lists come from the API server's watch cache, and what happens when that lags or is missing.

use std::sync::atomic::{AtomicBool, Ordering};

use rollout_exporter::systems::sveltos::SUMMARIES;

use super::{COMPLETE, KIND, ONE_FAILED, SUMMARY_WATCHES, add_rollout, last_summary, small_fleet};
use crate::{
    harness::{Action, ControlPlane, Exporter, Process, Proxy, Samples, eventually, exporter_command},
    sveltos::fixtures::RESOURCES,
};

const SUMMARY_PATH: &str = "/apis/config.projectsveltos.io/v1beta1/clustersummaries";
const RELISTS: &str = "clustersummaries?resourceVersionMatch=NotOlderThan";

fn watching_through(proxy: &Proxy) -> Exporter {
    let exporter = Exporter::with_kubeconfig(&proxy.kubeconfig, &[]);
    exporter.expect(KIND, "web", COMPLETE);
    eventually("the watch", || proxy.requests(SUMMARY_WATCHES).pop().ok_or(()));
    exporter
}

/// Makes the watch of the summaries expire, and then follows `rule`.
fn force_relist(proxy: &Proxy, rule: impl Fn(&str) -> Action + Send + Sync + 'static) {
    let expired = AtomicBool::new(false);
    proxy.set(move |path| {
        let expires = path.contains(SUMMARY_WATCHES) && !expired.swap(true, Ordering::Relaxed);
        if expires { Action::Refuse(410, None) } else { rule(path) }
    });
    proxy.disconnect();
}

/// Fails the last summary, and returns a rule for a server whose cache has yet to hear of it.
fn lagging_cache(control_plane: &ControlPlane) -> impl Fn(&str) -> Action + Clone + Send + Sync + use<> {
    let old_list = control_plane.request("GET", SUMMARY_PATH, None).to_string();
    control_plane.put(&SUMMARIES, &last_summary("Failed"));
    move |path| {
        let takes_any_version = path.starts_with(SUMMARY_PATH) && path.ends_with("resourceVersion=0");
        if takes_any_version { Action::Answer(old_list.clone()) } else { Action::Forward }
    }
}

#[test]
fn serving_reads_no_list_from_etcd() {
    let control_plane = small_fleet();
    let lists = |metric: &str| -> f64 {
        let text = control_plane.try_request("GET", "/metrics", None).unwrap().text();
        let lines = text.lines().filter(|line| line.starts_with(metric) && line.contains("clustersummaries"));
        let samples = Samples::parse(&lines.collect::<Vec<_>>().join("\n"));
        samples.0.iter().map(|sample| sample.value).sum()
    };
    let counts = || ["apiserver_storage_list_total", "apiserver_cache_list_total"].map(lists);
    eventually("the watch cache", || {
        control_plane.try_request("GET", &format!("{SUMMARY_PATH}?resourceVersion=0"), None)?.ok()
    });
    let [from_etcd, from_cache] = counts();
    assert!(from_etcd > 0.0, "the cache itself is filled from etcd");

    let proxy = Proxy::to(&control_plane);
    let exporter = watching_through(&proxy);
    proxy.silence();
    control_plane.put(&SUMMARIES, &last_summary("Failed"));
    force_relist(&proxy, |_| Action::Forward);
    exporter.expect(KIND, "web", ONE_FAILED);
    assert_eq!(counts(), [from_etcd, from_cache + 2.0]);
}

#[test]
fn the_watch_makes_up_for_a_lagging_cache_and_a_relist_never_goes_back() {
    let control_plane = small_fleet();
    let proxy = Proxy::to(&control_plane);
    let lagging = lagging_cache(&control_plane);
    proxy.set(lagging.clone());
    let exporter = Exporter::with_kubeconfig(&proxy.kubeconfig, &[]);
    exporter.expect(KIND, "web", ONE_FAILED);

    // With no watch to put it right, a list from the past would show.
    let watches = proxy.requests(SUMMARY_WATCHES).len();
    force_relist(&proxy, move |path| if path.contains("watch=true") { Action::SilenceAfter(0) } else { lagging(path) });
    eventually("the watch after the relist", || proxy.requests(SUMMARY_WATCHES).get(watches + 1).copied().ok_or(()));
    assert_eq!(exporter.scrape().standing(KIND, "web").unwrap(), ONE_FAILED);
}

#[test]
fn status_and_wait_see_a_write_that_the_cache_lacks() {
    let control_plane = small_fleet();
    let proxy = Proxy::to(&control_plane);
    let lagging = lagging_cache(&control_plane);
    proxy.set(move |path| if path.contains("watch=true") { Action::SilenceAfter(0) } else { lagging(path) });
    let start = |arguments: &[&str]| {
        Process::spawn(exporter_command().arg("--kubeconfig").arg(&proxy.kubeconfig).args(arguments))
    };
    for arguments in
        [&["status"][..], &["status", "clusterprofile/web"], &["wait", "clusterprofile/web", "--settle=0s"]]
    {
        let process = start(arguments);
        eventually("the failure to show", || process.logged("2/3"));
    }
}

#[test]
fn a_relist_turns_to_pages_when_the_cache_cannot_catch_up_but_not_when_throttled() {
    let control_plane = small_fleet();
    let proxy = Proxy::to(&control_plane);
    let exporter = watching_through(&proxy);
    proxy.silence();
    control_plane.put(&SUMMARIES, &last_summary("Failed"));

    force_relist(&proxy, |path| if path.contains(RELISTS) { Action::Refuse(429, None) } else { Action::Forward });
    eventually("two retries", || proxy.requests(RELISTS).get(2).copied().ok_or(()));
    assert_eq!(exporter.scrape().standing(KIND, "web").unwrap(), COMPLETE);

    // As after etcd was restored from a backup: the version that was last seen lies in the future.
    proxy.set(|path| if path.contains(RELISTS) { Action::ForwardAs(format!("{path}000")) } else { Action::Forward });
    let samples = exporter.expect(KIND, "web", ONE_FAILED);
    let timeouts = [("resource", "clustersummaries"), ("code", "504")];
    assert_eq!(samples.value("rollout_exporter_api_requests_total", &timeouts), Some(1.0));
}

#[test]
fn a_server_with_no_cache_is_read_in_pages() {
    let control_plane = ControlPlane::start_with(&["--watch-cache=false"]);
    control_plane.install_stubs(&RESOURCES);
    add_rollout(&control_plane, "web");
    let proxy = Proxy::to(&control_plane);
    proxy.set(|path| Action::ForwardAs(path.replace("limit=500", "limit=1")));
    Exporter::with_kubeconfig(&proxy.kubeconfig, &[]).expect(KIND, "web", COMPLETE);
    assert_eq!(proxy.requests("clustersummaries?limit=500&continue=").len(), 2);
}
