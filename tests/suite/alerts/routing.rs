//! The example Alertmanager configuration.

use serde_json::{Value, json};

use super::alertmanager::{Alertmanager, EXAMPLE};
use crate::harness::{edit, eventually, program, project_path, run};

#[test]
fn amtool_accepts_it_and_routes_by_team_and_severity() {
    let path = project_path(EXAMPLE);
    run(program("amtool").arg("check-config").arg(&path), "");
    for (labels, receiver) in [
        ("severity=critical", "platform-pager"),
        ("severity=warning label_team=other", "platform-chat"),
        ("severity=critical label_team=payments", "payments-pager"),
        ("severity=info label_team=payments", "payments-chat"),
    ] {
        let mut amtool = program("amtool");
        amtool.args(["config", "routes", "test", "--config.file"]).arg(&path).args(labels.split(' '));
        assert_eq!(run(&mut amtool, "").trim(), receiver, "{labels}");
    }
}

#[test]
fn only_lesser_alerts_for_the_same_cause_are_muted() {
    let job = |cluster| json!({"cluster": cluster, "job": "exporter"});
    let system = |cluster, system| edit(&job(cluster), json!({"system": system}));
    let rollout = |cluster, of, name| edit(&system(cluster, of), json!({"kind": "Kind", "rollout": name}));
    let cases = [
        ("RolloutStalled", rollout("one", "sveltos", "stuck"), "active"),
        ("RolloutFailing", rollout("one", "sveltos", "stuck"), "suppressed"),
        ("RolloutBlocked", rollout("one", "sveltos", "stuck"), "suppressed"),
        ("RolloutGenerationLag", rollout("one", "sveltos", "stuck"), "suppressed"),
        ("RolloutTargetsNotReady", rollout("one", "sveltos", "stuck"), "suppressed"),
        ("RolloutFailing", rollout("one", "sveltos", "other"), "active"),
        ("RolloutFailing", rollout("two", "sveltos", "stuck"), "active"),
        ("RolloutExporterBlind", system("one", "fleet"), "active"),
        ("RolloutStalled", rollout("one", "fleet", "stuck"), "active"),
        ("RolloutFailing", rollout("one", "fleet", "other"), "suppressed"),
        ("RolloutHeldTooLong", rollout("one", "fleet", "other"), "suppressed"),
        ("RolloutExporterDown", job("three"), "active"),
        ("RolloutExporterBlind", system("three", "fleet"), "suppressed"),
        ("RolloutStalled", rollout("three", "sveltos", "stuck"), "active"),
        ("RolloutBlocked", rollout("three", "sveltos", "other"), "suppressed"),
    ]
    .map(|(name, labels, state)| (edit(&labels, json!({"alertname": name})), state));

    let alertmanager = Alertmanager::start();
    let alerts: Value = cases.iter().map(|(labels, _)| json!({"labels": labels})).collect();
    let client: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    let request = client.post(format!("http://{}/api/v2/alerts", alertmanager.address));
    request.content_type("application/json").send(alerts.to_string()).unwrap();

    eventually("each alert to be muted or not", || {
        let held = alertmanager.alerts();
        let agrees = |(labels, state): &&(Value, &str)| {
            held.iter().any(|alert| alert["labels"] == *labels && alert["status"]["state"] == *state)
        };
        cases.iter().find(|case| !agrees(case)).map_or(Ok(()), Err)
    });
}
