//! Describes what exporters serve over time, and has `promtool test rules` check the alerts at every step.

use std::{collections::BTreeMap, fs, ops::Range};

use rollout_exporter::{
    engine::Health,
    metrics,
    model::{Phase, State},
};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::{RULES, read, rules};
use crate::harness::{edit, program, run};

/// One scrape of an exporter with one rollout. Times are in minutes from the start of the scenario.
#[derive(Clone)]
pub struct Scrape {
    /// By name and own labels.
    series: BTreeMap<(String, String), i64>,
}

/// An exporter that has no rollout.
pub fn exporter(health: &str) -> Scrape {
    let mut scrape = Scrape { series: BTreeMap::new() }.set("rollout_exporter_build_info", "", 1);
    for (resource, health) in [("profiles", "synced"), ("clusters", "absent"), ("clustersummaries", health)] {
        for status in Health::NAMES {
            let labels = format!("system='sveltos', group='example.com', resource='{resource}', status='{status}'");
            scrape = scrape.set("rollout_exporter_resource_status", &labels, (status == health).into());
        }
    }
    scrape
}

/// Of ten targets, those not listed are updated. The last progress was an hour before the start.
pub fn rollout(phase: &str, others: &[(&str, i64)]) -> Scrape {
    let updated = 10 - others.iter().map(|(_, count)| count).sum::<i64>();
    let synced = exporter("synced");
    if phase == "progressing" { synced.with("progress_seen", "", 1) } else { synced }
        .judged(phase, &[others, &[("updated", updated)]].concat())
        .with("targets_up_to_date", "", updated)
        .with("generation_lag", "", 0)
        .progressed(-60)
}

pub fn complete() -> Scrape {
    rollout("complete", &[])
}

/// The rollout, while a resource that it needs cannot be read.
pub fn blind(health: &str) -> Scrape {
    exporter(health).judged("unknown", &[("unknown", 10)])
}

impl Scrape {
    fn set(mut self, name: &str, labels: &str, value: i64) -> Self {
        self.series.insert((name.to_owned(), labels.to_owned()), value);
        self
    }

    fn judged(mut self, phase: &str, counts: &[(&str, i64)]) -> Self {
        for name in Phase::ALL.map(Phase::as_str) {
            self = self.with("phase", &format!("phase='{name}'"), (name == phase).into());
        }
        for name in State::ALL.map(State::as_str) {
            let count = counts.iter().find(|(state, _)| *state == name).map_or(0, |(_, count)| *count);
            self = self.with("targets", &format!("state='{name}'"), count);
        }
        self.with("labels", "", 1).with("progress_deadline_seconds", "", 1800)
    }

    /// Sets a series of `fleet_rollout_{family}`.
    pub fn with(self, family: &str, labels: &str, value: i64) -> Self {
        self.set(&format!("fleet_rollout_{family}"), labels, value)
    }

    pub fn without(mut self, family: &str) -> Self {
        self.series.retain(|(name, _), _| name.strip_prefix("fleet_rollout_") != Some(family));
        self
    }

    /// As with `--metrics.compact`. A complete rollout counts as settled at once, which hides the most.
    fn compact(&self) -> Self {
        let value = |family, own: &str| self.series.get(&(format!("fleet_rollout_{family}"), own.to_owned()));
        let is_settled =
            value("phase", "phase='complete'") == Some(&1) && value("targets", "state='updated'") == Some(&10);
        let is_empty = self.series.iter().all(|((name, _), value)| name != "fleet_rollout_targets" || *value == 0);
        let mut compact = self.clone();
        compact.series.retain(|(name, own), value| match name.strip_prefix("fleet_rollout_") {
            Some("targets") if is_empty => own == "state='updated'",
            Some("phase" | "targets") => *value > 0,
            Some("labels") => !is_settled || !own.is_empty(),
            Some(_) => !is_settled || metrics::families().any(|it| it.name == name && it.is_essential),
            None => true,
        });
        compact
    }

    pub fn still_listing(self, optional: &str) -> Self {
        let labels = format!("system='sveltos', resource='{optional}', status='syncing'");
        self.set("rollout_exporter_optional_resource_status", &labels, 1)
    }

    pub fn progressed(self, minute: i64) -> Self {
        self.with("last_progress_timestamp_seconds", "", minute * 60)
    }

    pub fn since(self, state: &str, minute: i64) -> Self {
        self.with("state_since_timestamp_seconds", &format!("state='{state}'"), minute * 60)
    }

    pub fn cause(self, reason: &str) -> Self {
        self.with("blocked", &format!("reason='{reason}'"), 1)
    }

    pub fn blocker(self, target: &str, state: &str, reason: &str, minute: i64) -> Self {
        let labels = format!("target='{target}', state='{state}', reason='{reason}'");
        self.with("blocker_since_timestamp_seconds", &labels, minute * 60)
    }
}

/// Plays twice in one Prometheus: for a ClusterProfile with no `cluster` label, and for a Profile in the
/// cluster `prod`. The same two stay healthy in a third cluster, and must neither alert nor hide an alert.
/// All of that runs again with `--metrics.compact`.
pub struct Scenario {
    minutes: usize,
    step: usize,
    check_step: usize,
    /// A value or none for each step, by series: in the default format, and in the compact one.
    series: [BTreeMap<String, Vec<Option<i64>>>; 2],
    rules: String,
    texts: Vec<Value>,
    checks: Vec<Value>,
}

/// The cluster, kind and namespace of each playing.
const PLAYINGS: [[&str; 3]; 2] = [["", "ClusterProfile", ""], ["prod", "Profile", "web"]];

impl Scenario {
    pub fn lasting(minutes: usize) -> Self {
        Self::in_steps(minutes, 1)
    }

    pub fn in_steps(minutes: usize, step: usize) -> Self {
        let mut scenario = Self {
            minutes,
            step,
            check_step: step,
            series: Default::default(),
            rules: read(RULES),
            texts: Vec::new(),
            checks: Vec::new(),
        };
        for [_, kind, namespace] in PLAYINGS {
            scenario.record(["healthy", kind, namespace], "a", 0..minutes, &complete());
        }
        scenario
    }

    /// For a long scenario, in which a check at each step would be slow.
    pub fn checked_every(self, minutes: usize) -> Self {
        Self { check_step: minutes, ..self }
    }

    /// For a limit that would take promtool minutes to reach.
    pub fn with_shorter(self, limit: &str, shorter: &str) -> Self {
        assert!(self.rules.contains(limit));
        Self { rules: self.rules.replace(limit, shorter), ..self }
    }

    /// What a replica serves during these minutes. At any other time its scrape fails.
    pub fn serve(mut self, replica: &str, minutes: Range<usize>, scrape: &Scrape) -> Self {
        for playing in PLAYINGS {
            self.record(playing, replica, minutes.clone(), scrape);
        }
        self
    }

    fn record(&mut self, [cluster, kind, namespace]: [&str; 3], replica: &str, minutes: Range<usize>, scrape: &Scrape) {
        let formats = [scrape.clone(), scrape.compact()].into_iter().enumerate();
        for (format, ((name, own), value)) in
            formats.flat_map(|(format, it)| it.series.into_iter().map(move |it| (format, it)))
        {
            let mut labels = format!("job='exporter', instance='{replica}', pod='{replica}', ");
            if !cluster.is_empty() {
                labels += &format!("cluster='{cluster}', ");
            }
            if name.starts_with("fleet_") {
                labels += &format!("system='sveltos', kind='{kind}', rollout='ingress', ");
            }
            if name.starts_with("fleet_") && !namespace.is_empty() {
                labels += &format!("rollout_namespace='{namespace}', ");
            }
            let values = self.series[format].entry(format!("{name}{{{labels}{own}}}")).or_default();
            values.resize(self.minutes / self.step, None);
            values[minutes.start / self.step..minutes.end / self.step].fill(Some(value));
        }
    }

    /// The exact labels and text of an alert. `NAME`, `ARGUMENTS` and ` WHERE` stand for what differs by playing, and
    /// `STEP` for the advice.
    pub fn text(mut self, minute: usize, alert: &str, labels: Value, summary: &str, description: &str) -> Self {
        let wordings = [
            ["ClusterProfile ingress", "ClusterProfile/ingress", ""],
            ["Profile web/ingress", "Profile/ingress -n web", " in prod"],
        ];
        let expected = PLAYINGS.into_iter().zip(wordings).map(|([cluster, kind, namespace], [name, arguments, place])| {
            let mut labels = edit(&labels, json!({"job": "exporter", "cluster": cluster}));
            if !alert.starts_with("RolloutExporter") {
                let rollout =
                    json!({"system": "sveltos", "kind": kind, "rollout_namespace": namespace, "rollout": "ingress"});
                labels = edit(&labels, rollout);
            }
            labels.as_object_mut().unwrap().retain(|_, value| value != "");
            json!({"exp_labels": labels, "exp_annotations": {
                "summary": summary.replace("NAME", name).replace(" WHERE", place),
                "description": description.replace("ARGUMENTS", arguments).replace("STEP", &first_step(alert)),
            }})
        });
        let expected: Vec<_> = expected.collect();
        self.texts.push(json!({"eval_time": format!("{minute}m"), "alertname": alert, "exp_alerts": expected}));
        self
    }

    /// The query returns one series for each playing.
    pub fn holds(mut self, minute: usize, promql: &str) -> Self {
        let (expr, time) = (format!("count({promql})"), format!("{minute}m"));
        self.checks.push(json!({"expr": expr, "eval_time": time, "exp_samples": [{"value": PLAYINGS.len()}]}));
        self
    }

    /// These alerts fire in exactly these minutes, each under one set of labels, and no other does.
    #[track_caller]
    pub fn fires(self, expected: &[(&str, Range<usize>)]) {
        let count = |minute: usize, of: &str, alerts: Vec<&str>| {
            let samples = alerts.iter().flat_map(|alert| {
                ["", ", cluster='prod'"]
                    .map(|cluster| json!({"labels": format!("{{alertname='{alert}'{cluster}}}"), "value": 1}))
            });
            json!({
                "expr": format!("count by (alertname, cluster) ({of})"),
                "eval_time": format!("{minute}m"),
                "exp_samples": samples.collect::<Vec<_>>(),
            })
        };
        let firing = "ALERTS{alertstate='firing'}";
        let at = |minute| expected.iter().filter(|(_, span)| span.contains(&minute)).map(|(alert, _)| *alert).collect();
        let mut checks = self.checks;
        checks.extend((0..self.minutes).step_by(self.check_step).map(|minute| count(minute, firing, at(minute))));
        let all = expected.iter().map(|(alert, _)| *alert).collect();
        checks.push(count(self.minutes - self.step, &format!("count_over_time({firing}[1y])"), all));

        let interval = format!("{}m", self.step);
        let tests = self.series.each_ref().map(|series| {
            let input = series.iter().map(|(series, values)| json!({"series": series, "values": notation(values)}));
            json!({
                "interval": interval,
                "input_series": input.collect::<Vec<_>>(),
                "promql_expr_test": checks,
                "alert_rule_test": self.texts,
            })
        });
        let rules = NamedTempFile::new().unwrap();
        fs::write(&rules, &self.rules).unwrap();
        let test = json!({"rule_files": [rules.path()], "evaluation_interval": interval, "tests": tests});
        let file = NamedTempFile::new().unwrap();
        fs::write(&file, test.to_string()).unwrap();
        run(program("promtool").args(["test", "rules"]).arg(file.path()), "");
    }
}

/// As Prometheus stores it: a series that goes missing gets one staleness marker.
fn notation(values: &[Option<i64>]) -> String {
    let previous = [&None].into_iter().chain(values);
    let words = previous.zip(values).map(|pair| match pair {
        (_, Some(value)) => value.to_string(),
        (Some(_), None) => "stale".to_owned(),
        (None, None) => "_".to_owned(),
    });
    words.collect::<Vec<_>>().join(" ")
}

fn first_step(alert: &str) -> String {
    let rule = rules().into_iter().find(|rule| rule["alert"] == alert).unwrap();
    let (_, rest) = rule["annotations"]["description"].as_str().unwrap().split_once("First, ").unwrap();
    format!("First, {}.", rest.split('.').next().unwrap())
}
