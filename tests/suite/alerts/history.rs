//! What only a running exporter knows, from a real API server through Prometheus.

use std::time::{Duration, Instant};

use rollout_exporter::{model::Time, systems::fleet::BUNDLES};
use serde_json::json;

use super::{
    RULES,
    alertmanager::Alertmanager,
    chain::{hub, report},
    hurried, read,
    rulers::{Ruler, Stack},
};
use crate::{
    commands::{
        fixtures::{clusters, put_all, rollout},
        invoke,
    },
    fleet::fixtures::bundle,
    harness::{ControlPlane, Exporter, Prometheus, edit, eventually, free_port, minutes},
    page::browser::Browser,
    sveltos::fixtures::RESOURCES,
};

fn manuals_queries() -> Vec<String> {
    read("docs/queries.md").split("```promql").skip(1).map(|it| it.split("```").next().unwrap().to_owned()).collect()
}

#[test]
fn twenty_rollouts_are_timed_once_by_two_replicas_of_which_one_restarts() {
    let names = Vec::from_iter((0..20).map(|index| format!("r{index}")));
    let control_plane = hub(&Vec::from_iter(names.iter().map(String::as_str)));
    let listen = format!("--web.listen-address=127.0.0.1:{}", free_port());
    let (steady, mut restarting) =
        (Exporter::watching(&control_plane, &[]), Some(Exporter::watching(&control_plane, &[&listen])));
    let prometheus = Prometheus::scraping(&[&steady, restarting.as_ref().unwrap()]);
    prometheus.expect("sum(fleet_rollout_phase{phase='complete'})", &[40.0]);

    let set = |name: &str, status| {
        report(&control_plane, name, "c2", status);
        Instant::now()
    };
    let starts = Vec::from_iter(names.iter().map(|name| set(name, "Provisioning")));
    prometheus.expect("sum(fleet_rollout_phase{phase='progressing'})", &[40.0]);
    let mut seconds = 0.0;
    for (index, (name, start)) in names.iter().zip(starts).enumerate() {
        std::thread::sleep(Duration::from_secs(1));
        seconds += (set(name, "Provisioned") - start).as_secs_f64();
        if index == 10 {
            drop(restarting.take());
            restarting = Some(Exporter::watching(&control_plane, &[&listen]));
        }
    }
    prometheus.expect("sum(fleet_rollout_phase{phase='complete'})", &[40.0]);

    let queries = manuals_queries();
    let ask = |words: &str| {
        let query = queries.iter().find(|query| query.contains(words)).unwrap();
        prometheus.query(query).into_iter().find(|it| it.labels["kind"] == "ClusterProfile").unwrap().value
    };
    assert_eq!(ask("seconds_count"), 20.0);
    assert!((ask("seconds_sum") - seconds).abs() <= 20.0, "{} against {seconds}", ask("seconds_sum"));
    assert!(ask("histogram_quantile") > 0.0 && ask("ended_total") > 0.0);
    // Prometheus refuses one that it cannot evaluate.
    queries.iter().for_each(|query| drop(prometheus.query(query)));

    let log = steady.process.log();
    let changes = Vec::from_iter(log.lines().filter(|it| it.contains("phase changed") && it.contains("rollout=r7 ")));
    let [began, ended] = changes[..] else { panic!("{log}") };
    assert!(began.contains("from=complete phase=progressing reason=Deploying cause="), "{began}");
    assert!(ended.ends_with("from=progressing phase=complete"), "{ended}");
}

fn alerting_on(exporter: &Exporter) -> (Alertmanager, impl Sized, Stack) {
    let (alertmanager, rules) = (Alertmanager::start(), hurried(&read(RULES)));
    let stack = Stack::start(Ruler::Prometheus, Prometheus::config(&[exporter]), rules.path(), &alertmanager);
    (alertmanager, rules, stack)
}

#[test]
fn one_failing_cluster_under_100_profiles_is_one_notification() {
    let control_plane = ControlPlane::start();
    control_plane.install(&RESOURCES);
    put_all(&control_plane, &clusters(&["edge-01", "edge-11"]));
    let statuses = [("edge-01", "Provisioned"), ("edge-11", "Failed")];
    (0..100)
        .for_each(|it| put_all(&control_plane, &rollout(&format!("p{it}"), &statuses, Time::now().minus(minutes(90)))));
    let exporter = Exporter::watching(&control_plane, &["--progress-deadline=3s"]);
    let ask = |flags| invoke(&format!("status {flags} --server {}", exporter.url("")));
    eventually("every stall", || {
        let stalled = ask("--phase stalled -o json").json()["rollouts"].as_array().map(Vec::len);
        stalled.filter(|count| *count == 100).ok_or(stalled)
    });
    let direct = invoke(&format!("status --by-cluster --kubeconfig {}", control_plane.kubeconfig().display()));
    for ran in [direct, ask("--by-cluster")] {
        ran.assert_prints(0, "BLOCKS\nfleet/edge-11 0/100 100 failed 100");
    }
    assert!(ask("").stderr.contains("fleet/edge-11 blocks 100 rollouts"));
    assert_eq!(ask("--target edge-11").stdout.matches("DeploymentFailed").count(), 100);
    let behind = exporter.scrape();
    let behind = behind.matching("fleet_rollout_cluster_targets", &[]);
    assert_eq!(Vec::from_iter(behind.iter().map(|it| (&*it.labels["target_cluster"], it.value))), [("edge-11", 100.0)]);

    let (alertmanager, _rules, stack) = alerting_on(&exporter);
    // A second notification would have been sent by then.
    let long_firing = "count(count_over_time(ALERTS{alertstate='firing', target_cluster='edge-11'}[1h]) > 5)";
    stack.store.expect(long_firing, &[100.0]);
    let [notification] = &alertmanager.notifications()[..] else { panic!("{}", alertmanager.notifications().len()) };
    assert_eq!(notification["alerts"].as_array().unwrap().len(), 100);
    assert_eq!(notification["commonLabels"]["target_cluster"], "edge-11");
    let description = notification["alerts"][0]["annotations"]["description"].as_str().unwrap();
    assert!(description.starts_with("It is one of 100 rollouts that edge-11 blocks. First, "), "{description}");
    assert!(description.contains(&format!("status --server {} ClusterProfile/p", exporter.address)), "{description}");
}

#[test]
fn the_server_and_the_page_agree_with_the_alert_on_an_undated_stall() {
    let control_plane = ControlPlane::start();
    control_plane.install(&[&BUNDLES]);
    let stuck = bundle("shop", 1, json!({"ready": 2, "waitApplied": 1}), 1);
    control_plane.put(&BUNDLES, &stuck);
    let exporter = Exporter::watching(&control_plane, &["--progress-deadline=3s"]);
    let (alertmanager, _rules, _stack) = alerting_on(&exporter);
    eventually("the page", || {
        let mut sent = alertmanager.notifications().into_iter();
        sent.find(|it| it["commonLabels"]["alertname"] == "RolloutStalled").ok_or("none yet")
    });

    // A controller that keeps writing its status leaves one look no sign of how long it has been stuck.
    let rewritten = Time::now();
    control_plane.put(&BUNDLES, &edit(&stuck, json!({"status": {"display": {"state": "WaitApplied"}}})));
    let direct = invoke(&format!("status bundle/shop -o json --kubeconfig {}", control_plane.kubeconfig().display()));
    let seen = &direct.json()["rollout"];
    assert!(seen["lastProgressAt"].as_str().unwrap().parse::<Time>().unwrap() >= rewritten, "{seen:#}");
    assert!(direct.stderr.contains("One look has no history"), "{direct:#?}");

    invoke(&format!("status bundle/shop --server {}", exporter.url(""))).assert_prints(0, "Phase: stalled");
    let browser = Browser::start();
    browser.open(&exporter.url("/#name=shop"));
    browser.expect(".title", &["shop stalled"]);
}
