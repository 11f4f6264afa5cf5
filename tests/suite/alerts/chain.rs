//! From a real API server through real exporters, Prometheus and Alertmanager to a webhook.

use rollout_exporter::{
    model::Time,
    systems::sveltos::{CLUSTER_PROFILES, SUMMARIES, SVELTOS_CLUSTERS},
};
use serde_json::{Value, json};

use super::{
    RULES,
    alertmanager::Alertmanager,
    hurried, read,
    rulers::{Ruler, Stack},
};
use crate::{
    harness::{ControlPlane, Exporter, Prometheus, edit, eventually, exporter_command, free_port, run},
    sveltos::fixtures::{RESOURCES, cluster, profile, spec, summary},
};

const CLUSTERS: [&str; 3] = ["c1", "c2", "c3"];

/// With these profiles complete.
pub fn hub(profiles: &[&str]) -> ControlPlane {
    let control_plane = ControlPlane::start();
    control_plane.install(&RESOURCES);
    for name in CLUSTERS {
        control_plane.put(&SVELTOS_CLUSTERS, &cluster(name));
    }
    for name in profiles {
        let team = json!({"metadata": {"labels": {"team": "payments"}}});
        control_plane.put(&CLUSTER_PROFILES, &edit(&profile(name, &spec("1.0.0"), &CLUSTERS), team));
        CLUSTERS.into_iter().for_each(|cluster| report(&control_plane, name, cluster, "Provisioned"));
    }
    control_plane
}

pub fn report(control_plane: &ControlPlane, profile: &str, cluster: &str, status: &str) {
    control_plane.put(&SUMMARIES, &summary(profile, cluster, &spec("1.0.0"), status, Time::now()));
}

fn pages(alertmanager: &Alertmanager) -> Vec<Value> {
    alertmanager.notifications().into_iter().filter(|it| it["receiver"] == "payments-pager").collect()
}

#[track_caller]
fn await_pages(alertmanager: &Alertmanager, count: usize) -> Vec<Value> {
    eventually("a page", || Some(pages(alertmanager)).filter(|pages| pages.len() >= count).ok_or("too few"))
}

#[test]
fn a_stuck_rollout_pages_once_and_resolves_once() {
    let control_plane = hub(&["stuck", "healthy"]);
    // As with pods, each restart brings a new address and so a new `instance`.
    let addresses = [(); 4].map(|()| format!("127.0.0.1:{}", free_port()));
    let start = |index: usize| {
        let listen = format!("--web.listen-address={}", addresses[index]);
        Exporter::watching(&control_plane, &[&listen, "--progress-deadline=3s", "--label-allowlist=team"])
    };
    let (first, second) = (start(0), start(1));
    let mut config = Prometheus::config(&[]);
    config["scrape_configs"][0]["static_configs"] = json!([{"targets": addresses}]);
    config["global"]["external_labels"] = json!({"cluster": "hub"});
    let [(alertmanager, _rules, stack), (old_alertmanager, _old_rules, _old_stack)] =
        [RULES, "tests/suite/alerts/first-release.yaml"].map(|path| {
            let (alertmanager, rules) = (Alertmanager::start(), hurried(&read(path)));
            let stack = Stack::start(Ruler::Prometheus, config.clone(), rules.path(), &alertmanager);
            (alertmanager, rules, stack)
        });
    let prometheus = &stack.store;
    let expect_replicas = |count: &[f64]| prometheus.expect("count(fleet_rollout_phase{phase='stalled'} == 1)", count);
    prometheus.expect("count(fleet_rollout_phase{phase='complete'} == 1)", &[4.0]);

    report(&control_plane, "stuck", "c2", "Failed");
    let page = await_pages(&alertmanager, 1).remove(0);
    let labels = json!({
        "alertname": "RolloutStalled", "severity": "critical", "cluster": "hub", "job": "rollout-exporter",
        "system": "sveltos", "kind": "ClusterProfile", "rollout": "stuck", "label_team": "payments",
        "target_namespace": "fleet", "target_cluster": "c2",
    });
    let [alert] = &page["alerts"].as_array().unwrap()[..] else { panic!("{page}") };
    assert_eq!((&alert["status"], &alert["labels"]), (&json!("firing"), &labels));
    assert_eq!(alert["annotations"]["summary"], "ClusterProfile stuck in hub has stalled.");
    let description = alert["annotations"]["description"].as_str().unwrap();
    assert!(description.starts_with("2 of 3 targets up to date, 1 failed. No progress for"), "{description}");
    assert!(description.contains("blockers: SveltosCluster/fleet/c2 (failed: DeploymentFailed)."), "{description}");
    // The default deadline, which the command would otherwise have, is far from over.
    let (_, arguments) = description.split_once("Details: rollout-exporter ").unwrap();
    let answer = run(exporter_command().args(arguments.split(' ')), "");
    assert!(answer.lines().any(|line| line.starts_with("Phase:") && line.ends_with(" stalled")), "{answer}");

    let old_page = await_pages(&old_alertmanager, 1).remove(0);
    assert_eq!(old_page["alerts"][0]["annotations"]["summary"], "ClusterProfile stuck has stalled.");

    drop(first);
    expect_replicas(&[1.0]);
    let third = start(2);
    expect_replicas(&[2.0]);
    drop((second, third));
    prometheus.expect("count(ALERTS{alertname='RolloutExporterDown', alertstate='firing'})", &[1.0]);
    let _fourth = start(3);
    expect_replicas(&[1.0]);
    assert_eq!(pages(&alertmanager).len(), 1, "{:#?}", pages(&alertmanager));

    report(&control_plane, "stuck", "c2", "Provisioned");
    let received = await_pages(&alertmanager, 2);
    assert_eq!(received.len(), 2, "{received:#?}");
    assert_eq!(received[1]["status"], "resolved");
    for field in ["labels", "startsAt"] {
        assert_eq!(received[1]["alerts"][0][field], alert[field]);
    }
    assert_eq!(prometheus.query("count_over_time(ALERTS{rollout='healthy'}[1h])").len(), 0);
}
