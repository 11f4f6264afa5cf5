//! Outages, expired resource versions, silent connections and dying tasks.

use std::{
    env,
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use rollout_exporter::{
    cli,
    engine::{Engine, Selection, Settings},
    model::{Id, Kind, Rollout, Time},
    source::cluster::{self, Freshness, ServerClock},
    store::{Reader, Sink, Table},
    systems::{
        System,
        sveltos::{self, CLUSTER_PROFILES, SUMMARIES},
    },
    wire::{Meta, Raw, Undecodable},
};
use serde_json::json;

use super::{BLIND, COMPLETE, KIND, ONE_FAILED, SUMMARY_WATCHES, add_rollout, last_summary, small_fleet};
use crate::{
    harness::{Action, Exporter, Process, Proxy, eventually, exporter_command, get, program, run},
    sveltos::fixtures::{profile, spec},
};

const SUMMARY_LISTS: &str = "clustersummaries?limit";

#[test]
fn an_outage_at_the_start_or_later_makes_rollouts_unknown_until_it_ends() {
    let mut control_plane = small_fleet();
    add_rollout(&control_plane, "doomed");
    control_plane.stop_api_server();
    let exporter = Exporter::with_kubeconfig(&control_plane.kubeconfig(), &["--stale-after=5s"]);
    let samples = exporter.expect_status(&SUMMARIES, "stale");
    assert_eq!(samples.standing(KIND, "web"), None);
    assert_eq!(["/livez", "/readyz"].map(|path| exporter.get(path).status), [200, 503]);

    control_plane.start_api_server();
    exporter.expect(KIND, "web", COMPLETE);
    exporter.expect(KIND, "doomed", COMPLETE);

    control_plane.stop_api_server();
    exporter.expect_status(&SUMMARIES, "stale");
    let samples = exporter.expect(KIND, "web", BLIND);
    assert_eq!(samples.matching("fleet_rollout_up_to_date_ratio", &[]).len(), 0);
    assert_eq!(exporter.get("/livez").status, 200);

    exporter.process.signal("STOP");
    control_plane.start_api_server();
    let doomed = profile("doomed", &spec("1.0.0"), &[]);
    control_plane.patch(&CLUSTER_PROFILES, &doomed, json!({"metadata": {"finalizers": null}}));
    control_plane.delete(&CLUSTER_PROFILES, &doomed);
    control_plane.put(&SUMMARIES, &last_summary("Failed"));
    exporter.process.signal("CONT");
    let samples = exporter.expect(KIND, "web", ONE_FAILED);
    assert_eq!(samples.0.iter().find(|sample| sample.labels.values().any(|value| value == "doomed")), None);
}

#[test]
fn an_expired_version_causes_a_relist_of_which_no_scrape_sees_half() {
    let control_plane = small_fleet();
    let proxy = Proxy::to(&control_plane);
    let exporter = Exporter::with_kubeconfig(&proxy.kubeconfig, &[]).ready();
    exporter.expect(KIND, "web", COMPLETE);

    // The first watch expires, the cache cannot help, and every list expires after its first page.
    let expired = Arc::new(AtomicBool::new(false));
    let gone = json!({"type": "ERROR", "object": {"kind": "Status", "reason": "Expired", "code": 410}});
    proxy.set(move |path| match path {
        _ if path.contains(SUMMARY_WATCHES) && !expired.swap(true, Ordering::Relaxed) => {
            Action::Answer(format!("{gone}\n"))
        }
        _ if path.contains("NotOlderThan") || path.contains("continue=") => Action::Refuse(410, None),
        _ => Action::ForwardAs(path.replace("limit=500", "limit=1")),
    });
    proxy.silence();
    let mut first = last_summary("Failed");
    first["metadata"]["name"] = "web-sveltos-c1".into();
    first["spec"]["clusterName"] = "c1".into();
    control_plane.put(&SUMMARIES, &first);
    control_plane.delete(&SUMMARIES, &last_summary("Provisioned"));
    proxy.disconnect();
    eventually("two lists to expire", || {
        assert_eq!(exporter.scrape().standing(KIND, "web").unwrap(), COMPLETE);
        Some(proxy.requests("continue=").len()).filter(|count| *count >= 2).ok_or(())
    });

    proxy.set(|path| Action::ForwardAs(path.replace("limit=500", "limit=1")));
    exporter.expect(KIND, "web", "progressing 1/3: 1 updated, 1 waiting, 1 failed");
}

#[test]
fn a_silent_connection_is_replaced_and_a_quiet_resource_stays_synced() {
    let control_plane = small_fleet();
    let proxy = Proxy::to(&control_plane);
    proxy.set(|path| if path.contains(SUMMARY_LISTS) { Action::SilenceAfter(900) } else { Action::Forward });
    let exporter = Exporter::with_kubeconfig(&proxy.kubeconfig, &["--stale-after=15s"]);
    eventually("a list to hang", || proxy.requests(SUMMARY_LISTS).pop().ok_or(()));
    assert_eq!(exporter.scrape().standing(KIND, "web"), None);
    proxy.set(|_| Action::Forward);
    exporter.expect(KIND, "web", COMPLETE);

    // Five watches in a row with no event outlast --stale-after.
    let watches = proxy.requests(SUMMARY_WATCHES).len();
    eventually("several quiet watches", || {
        assert_eq!(exporter.scrape().status(&SUMMARIES), "synced");
        Some(proxy.requests(SUMMARY_WATCHES).len()).filter(|count| *count > watches + 5).ok_or(())
    });

    proxy.silence();
    control_plane.put(&SUMMARIES, &last_summary("Failed"));
    exporter.expect(KIND, "web", ONE_FAILED);

    // Watches that open and then say nothing are no contact.
    proxy.set(|path| if path.contains(SUMMARY_WATCHES) { Action::SilenceAfter(0) } else { Action::Forward });
    proxy.silence();
    exporter.expect(KIND, "web", BLIND);
}

#[test]
fn the_binary_ends_with_a_message_when_a_task_panics() {
    // A reply is written on a thread of its own, and tokio panics when it can start none.
    let mut command = exporter_command();
    command.env("RUST_MIN_STACK", (1_u64 << 30).to_string());
    let mut exporter = Exporter::start_as(command, &["--demo"]).ready();
    let limit = format!("--as={}", (exporter.process.mebibytes("VmSize") as u64 + 500) << 20);
    run(program("prlimit").args([limit, format!("--pid={}", exporter.process.id())]), "");
    assert!(get(&exporter.url("/metrics"), &[]).is_err());
    assert_eq!(exporter.process.wait().code(), Some(1));
    exporter.process.logged("panicked").unwrap();
}

#[test]
fn a_watch_task_that_dies_ends_the_process() {
    let Some(kubeconfig) = env::var_os("DOOMED_KUBECONFIG") else {
        let control_plane = small_fleet();
        let mut this_test = Command::new(env::current_exe().unwrap());
        this_test.args(["--exact", thread::current().name().unwrap(), "--nocapture"]);
        let mut process = Process::spawn(this_test.env("DOOMED_KUBECONFIG", control_plane.kubeconfig()));
        assert_eq!(process.wait().code(), Some(1));
        return process.logged("a bug in a reader").unwrap();
    };

    struct Exploding;

    impl Reader for Exploding {
        type Facts = ();

        fn read(&self, _: Raw<'_>) -> Result<(Meta, ()), Undecodable> {
            panic!("a bug in a reader")
        }
    }

    struct Buggy(Table<Exploding>);

    impl System for Buggy {
        fn kinds(&self) -> Vec<&'static Kind> {
            sveltos::systems()[0].kinds()
        }

        fn tables(&mut self) -> Vec<&mut dyn Sink> {
            vec![&mut self.0]
        }

        fn rollouts(&self) -> Vec<Id> {
            Vec::new()
        }

        fn evaluate(&self, _: Id, _: Time) -> Option<Rollout> {
            None
        }
    }

    cli::exit_on_panic();
    let systems: Vec<Box<dyn System>> = vec![Box::new(Buggy(Table::new(&CLUSTER_PROFILES, Exploding)))];
    let selection = Selection::everything(&systems);
    let engine = Engine::new(systems, selection, Settings::default(), Time::now()).shared();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let connection = cluster::connect(Some(kubeconfig.as_ref()), None).await.unwrap();
        let clock = Arc::new(ServerClock::new(engine.clone()));
        cluster::Cluster::new(connection, engine, clock, Arc::default()).run(Freshness::Latest).await;
    });
}
