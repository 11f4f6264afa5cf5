//! From a real API server through two exporters, Prometheus and Alertmanager to a webhook.

use std::fs;

use regex::Regex;
use rollout_exporter::{
    model::Time,
    systems::sveltos::{CLUSTER_PROFILES, SUMMARIES, SVELTOS_CLUSTERS},
};
use serde_json::json;
use tempfile::NamedTempFile;

use super::{RULES, alertmanager::Alertmanager, read};
use crate::{
    harness::{ControlPlane, Exporter, Prometheus, edit, eventually, free_port},
    sveltos::fixtures::{RESOURCES, cluster, profile, spec, summary},
};

const CLUSTERS: [&str; 3] = ["c1", "c2", "c3"];

/// The shipped rules, with seconds for minutes in the stall's `for` and in every `keep_firing_for`.
fn hurried_rules() -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    // The other alerts keep their time, since a loaded machine can take any time over a restart.
    let durations = Regex::new(r"(for: [12])m\n").unwrap();
    fs::write(&file, &*durations.replace_all(&read(RULES), "${1}s\n")).unwrap();
    file
}

#[test]
fn a_stuck_rollout_pages_once_and_resolves_once() {
    let control_plane = ControlPlane::start();
    control_plane.install(&RESOURCES);
    let spec = spec("1.0.0");
    let report = |profile, cluster, status| {
        control_plane.put(&SUMMARIES, &summary(profile, cluster, &spec, status, Time::now()));
    };
    for name in CLUSTERS {
        control_plane.put(&SVELTOS_CLUSTERS, &cluster(name));
    }
    for name in ["stuck", "healthy"] {
        let team = json!({"metadata": {"labels": {"team": "payments"}}});
        control_plane.put(&CLUSTER_PROFILES, &edit(&profile(name, &spec, &CLUSTERS), team));
        CLUSTERS.into_iter().for_each(|cluster| report(name, cluster, "Provisioned"));
    }

    // As with pods, each restart brings a new address and so a new `instance`.
    let addresses = [(); 4].map(|()| format!("127.0.0.1:{}", free_port()));
    let start = |index: usize| {
        let listen = format!("--web.listen-address={}", addresses[index]);
        Exporter::watching(&control_plane, &[&listen, "--progress-deadline=3s", "--label-allowlist=team"])
    };
    let (first, second) = (start(0), start(1));
    let alertmanager = Alertmanager::start();
    let rules = hurried_rules();
    let mut config = Prometheus::config(&[]);
    config["scrape_configs"][0]["static_configs"] = json!([{"targets": addresses, "labels": {"cluster": "hub"}}]);
    config["rule_files"] = json!([rules.path()]);
    config["alerting"] = json!({"alertmanagers": [{"static_configs": [{"targets": [alertmanager.address]}]}]});
    let prometheus = Prometheus::start(&config);
    let expect_replicas = |count: &[f64]| prometheus.expect("count(fleet_rollout_phase{phase='stalled'} == 1)", count);
    let notifications = |count| {
        eventually(&format!("{count} notifications"), || {
            let received = alertmanager.notifications();
            if received.len() >= count { Ok(received) } else { Err(received) }
        })
    };
    prometheus.expect("count(fleet_rollout_phase{phase='complete'} == 1)", &[4.0]);

    report("stuck", "c2", "Failed");
    let page = notifications(1).remove(0);
    assert_eq!((&page["status"], &page["receiver"]), (&json!("firing"), &json!("payments-pager")));
    let labels = json!({
        "alertname": "RolloutStalled", "severity": "critical", "cluster": "hub", "job": "rollout-exporter",
        "system": "sveltos", "kind": "ClusterProfile", "rollout": "stuck", "label_team": "payments",
    });
    assert_eq!(page["alerts"].as_array().unwrap().len(), 1);
    assert_eq!(page["alerts"][0]["labels"], labels);
    let description = page["alerts"][0]["annotations"]["description"].as_str().unwrap();
    assert!(description.starts_with("2 of 3 targets up to date, 1 failed. No progress for"), "{description}");
    assert!(description.contains("blockers: SveltosCluster/fleet/c2 (failed: DeploymentFailed)."), "{description}");

    // One replica restarts. Then none is left, for longer than `keep_firing_for` alone would cover.
    drop(first);
    expect_replicas(&[1.0]);
    let third = start(2);
    expect_replicas(&[2.0]);
    drop((second, third));
    prometheus.expect("count(rollout:unobserved:seconds{rollout='stuck'} > 5)", &[1.0]);
    let _fourth = start(3);
    expect_replicas(&[1.0]);
    prometheus.expect("count(rollout:unobserved:seconds)", &[]);
    assert_eq!(alertmanager.notifications().len(), 1, "{:#?}", alertmanager.notifications());

    report("stuck", "c2", "Provisioned");
    let received = notifications(2);
    assert_eq!(received.len(), 2, "{received:#?}");
    assert_eq!(received[1]["status"], "resolved");
    for field in ["labels", "startsAt"] {
        assert_eq!(received[1]["alerts"][0][field], page["alerts"][0][field]);
    }
    assert_eq!(prometheus.query("count_over_time(ALERTS{rollout='healthy'}[1h])").len(), 0);
}
