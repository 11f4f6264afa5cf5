//! The programs that store series and evaluate rules, in the arrangements that people run.

use std::{fs, path::Path};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::alertmanager::Alertmanager;
use crate::harness::{Process, Prometheus, free_port, get, program};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ruler {
    Prometheus,
    VmalertOverVictoriaMetrics,
    /// Its own results arrive an evaluation or two late, as those of a stateless Thanos Ruler do.
    VmalertWritingToPrometheus,
}

pub struct Stack {
    _ruler: Option<Process>,
    /// VictoriaMetrics has the same API.
    pub store: Prometheus,
}

impl Stack {
    /// `config` is Prometheus's, and says what to scrape.
    pub fn start(ruler: Ruler, mut config: Value, rules: &Path, alertmanager: &Alertmanager) -> Self {
        let store = match ruler {
            Ruler::Prometheus => {
                config["rule_files"] = json!([rules]);
                let targets = json!([{"targets": [alertmanager.address]}]);
                config["alerting"] = json!({"alertmanagers": [{"static_configs": targets}]});
                return Self { _ruler: None, store: Prometheus::start(&config) };
            }
            Ruler::VmalertOverVictoriaMetrics => victoria_metrics(config),
            Ruler::VmalertWritingToPrometheus => Prometheus::start(&config),
        };
        let address = format!("127.0.0.1:{}", free_port());
        let mut vmalert = Process::spawn(program("vmalert").args([
            &format!("-rule={}", rules.display()),
            &format!("-httpListenAddr={address}"),
            &format!("-datasource.url={}", store.url),
            &format!("-remoteWrite.url={}", store.url),
            &format!("-notifier.url=http://{}", alertmanager.address),
            "-evaluationInterval=1s",
            "-remoteWrite.flushInterval=1500ms",
            // Both would follow from the interval, and a few seconds are too little on a loaded machine.
            "-datasource.queryStep=5m",
            "-rule.resendDelay=1m",
        ]));
        vmalert.until("vmalert", |_| get(&format!("http://{address}/health"), &[])?.ok());
        Self { _ruler: Some(vmalert), store }
    }
}

fn victoria_metrics(mut config: Value) -> Prometheus {
    config["global"].as_object_mut().unwrap().remove("evaluation_interval");
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("scrape.yml"), config.to_string()).unwrap();
    let mut command = program("victoria-metrics");
    command.args(["-promscrape.config=scrape.yml", "-storageDataPath=data", "-search.latencyOffset=3s"]);
    Prometheus::run(command.arg("-search.disableCache"), "-httpListenAddr", "/health", folder)
}
