//! A program under measurement.

use std::{
    io::{Read, Write},
    net::TcpStream,
    path::Path,
    process::Command,
    thread,
    time::{Duration, Instant},
};

use serde_json::Value;

use crate::{
    figures::percentile,
    harness::{Process, free_port, get},
    objects::Fleet,
};

pub const EXPORTER: &str = "rollout-exporter";
pub const PEER: &str = "kube-state-metrics";
const PATIENCE: Duration = Duration::from_mins(15);

pub struct Subject {
    pub name: &'static str,
    process: Process,
    url: String,
}

impl Subject {
    pub fn exporter(binary: &Path, kubeconfig: &Path) -> Self {
        Self::reading(binary, "--kubeconfig", kubeconfig, &[])
    }

    pub fn reading(binary: &Path, source_flag: &str, source: &Path, flags: &[&str]) -> Self {
        let address = format!("127.0.0.1:{}", free_port());
        let mut command = Command::new(binary);
        command.env_clear().arg(source_flag).arg(source).args(flags).arg(format!("--web.listen-address={address}"));
        Self { name: EXPORTER, process: Process::spawn(&mut command), url: format!("http://{address}") }
    }

    pub fn peer(binary: &Path, kubeconfig: &Path, config: &Value) -> Self {
        let port = free_port();
        let mut command = Command::new(binary);
        command.env_clear().arg("--kubeconfig").arg(kubeconfig).args([
            "--host=127.0.0.1",
            "--telemetry-host=127.0.0.1",
            &format!("--port={port}"),
            &format!("--telemetry-port={}", free_port()),
            "--custom-resource-state-only",
            &format!("--custom-resource-state-config={config}"),
        ]);
        Self { name: PEER, process: Process::spawn(&mut command), url: format!("http://127.0.0.1:{port}") }
    }

    pub fn cpu_seconds(&self) -> f64 {
        self.process.cpu_seconds()
    }

    /// The highest resident size so far.
    pub fn peak_mebibytes(&self) -> f64 {
        self.process.mebibytes("VmHWM")
    }

    pub fn scrape(&self) -> String {
        let reply = get(&format!("{}/metrics", self.url), &[]);
        reply.map(|reply| String::from_utf8(reply.body).unwrap()).unwrap_or_default()
    }

    pub fn scrape_as_prometheus(&self) {
        get(&format!("{}/metrics", self.url), &[("accept-encoding", "gzip")]).unwrap().ok().unwrap();
    }

    /// The median of fifteen, uncompressed, to the last byte. Nothing is parsed, so that the client costs little.
    pub fn scrape_milliseconds(&self) -> f64 {
        let timed = |_| {
            thread::sleep(Duration::from_millis(100));
            let started = Instant::now();
            let (mut server, mut buffer) =
                (TcpStream::connect(&self.url["http://".len()..]).unwrap(), vec![0; 1 << 18]);
            server.write_all(b"GET /metrics HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\r\n").unwrap();
            server.read_exact(&mut buffer[..12]).unwrap();
            assert_eq!(&buffer[..12], b"HTTP/1.1 200");
            while server.read(&mut buffer).unwrap() > 0 {}
            started.elapsed().as_secs_f64() * 1e3
        };
        percentile((0..15).map(timed).collect(), 0.5)
    }

    /// Those whose line has this text.
    pub fn series(&self, text: &str) -> f64 {
        self.scrape().lines().filter(|line| !line.starts_with('#') && line.contains(text)).count() as f64
    }

    /// Waits until it shows every rollout, this many targets done, and this many failed.
    pub fn await_counts(&self, fleet: &Fleet, done: usize, failed: usize) {
        let expected = [fleet.rollouts, done, failed];
        let started = Instant::now();
        loop {
            let is_ready =
                self.name == PEER || get(&format!("{}/readyz", self.url), &[]).is_ok_and(|reply| reply.status == 200);
            let found = is_ready.then(|| self.counts());
            if found == Some(expected) {
                return;
            }
            assert!(started.elapsed() < PATIENCE, "{} shows {found:?} and not {expected:?}", self.name);
            // Each poll of a full peer costs it CPU that is then charged to it.
            let is_costly = found.is_some_and(|[_, done, _]| done > 0);
            thread::sleep(Duration::from_millis(if is_costly { 1000 } else { 100 }));
        }
    }

    /// Rollouts, targets done and targets failed.
    pub fn counts(&self) -> [usize; 3] {
        let text = self.scrape();
        let sum = |metric: &str, labels: &[&str]| -> usize {
            let lines =
                text.lines().filter(|line| line.starts_with(metric) && labels.iter().any(|it| line.contains(it)));
            lines.map(|line| line.rsplit(' ').next().unwrap().parse::<usize>().unwrap()).sum()
        };
        match self.name {
            PEER => [
                text.lines().filter(|line| line.starts_with("rollout_generation{")).count(),
                sum("target_state{", &["\"Provisioned\"", "\"Ready\""]),
                sum("target_state{", &["\"Failed\""]),
            ],
            _ => [
                sum("fleet_rollout_phase{", &[""]),
                sum("fleet_rollout_targets{", &["\"updated\""]),
                sum("fleet_rollout_targets{", &["\"failed\""]),
            ],
        }
    }
}
