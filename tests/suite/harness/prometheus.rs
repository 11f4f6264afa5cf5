//! A real Prometheus.

use std::{fs, process::Command};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Exporter, Process, Sample, eventually, free_port, get, program};

pub struct Prometheus {
    #[allow(dead_code, reason = "for the benchmarks")]
    pub process: Process,
    pub url: String,
    _folder: TempDir,
}

impl Prometheus {
    /// A configuration that scrapes the exporters every second, as the job `rollout-exporter`.
    pub fn config(exporters: &[&Exporter]) -> Value {
        let targets: Vec<_> = exporters.iter().map(|exporter| &exporter.address).collect();
        json!({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "scrape_configs": [{"job_name": "rollout-exporter", "static_configs": [{"targets": targets}]}],
        })
    }

    pub fn scraping(exporters: &[&Exporter]) -> Self {
        Self::start(&Self::config(exporters))
    }

    pub fn start(config: &Value) -> Self {
        Self::start_in(TempDir::new().unwrap(), config)
    }

    /// With the blocks that the folder has in `data`.
    pub fn start_in(folder: TempDir, config: &Value) -> Self {
        fs::write(folder.path().join("prometheus.yml"), config.to_string()).unwrap();
        let mut command = program("prometheus");
        command.args([
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            "--web.enable-remote-write-receiver",
        ]);
        Self::run(&mut command, "--web.listen-address", "/-/ready", folder)
    }

    /// Any program that serves Prometheus's API.
    pub fn run(command: &mut Command, listen_flag: &str, ready_path: &str, folder: TempDir) -> Self {
        let address = format!("127.0.0.1:{}", free_port());
        let mut process = Process::spawn(command.current_dir(&folder).arg(format!("{listen_flag}={address}")));
        let url = format!("http://{address}");
        process.until("Prometheus", |_| get(&format!("{url}{ready_path}"), &[])?.ok());
        Self { process, url, _folder: folder }
    }

    /// The `data` of a reply from `/api/v1/{endpoint}`.
    #[track_caller]
    pub fn api(&self, endpoint: &str, parameters: &[(&str, &str)]) -> Value {
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(parameters).finish();
        let reply = get(&format!("{}/api/v1/{endpoint}?{query}", self.url), &[]).unwrap().ok();
        reply.unwrap_or_else(|error| panic!("{parameters:?}: {error}")).json()["data"].take()
    }

    #[track_caller]
    pub fn query(&self, promql: &str) -> Vec<Sample> {
        let sample = |result: &Value| {
            let mut labels: std::collections::BTreeMap<String, String> =
                serde_json::from_value(result["metric"].clone()).unwrap();
            let name = labels.remove("__name__").unwrap_or_default();
            Sample { name, labels, value: result["value"][1].as_str().unwrap().parse().unwrap() }
        };
        self.api("query", &[("query", promql)])["result"].as_array().unwrap().iter().map(sample).collect()
    }

    /// Waits until the query returns exactly these values.
    #[track_caller]
    pub fn expect(&self, promql: &str, values: &[f64]) {
        eventually(&format!("{promql} to be {values:?}"), || {
            let found = self.query(promql);
            if found.iter().map(|sample| &sample.value).eq(values) { Ok(()) } else { Err(found) }
        });
    }
}
