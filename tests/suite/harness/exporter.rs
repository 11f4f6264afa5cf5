//! The real binary.

use std::{path::Path, process::Command};

use rollout_exporter::model::Resource;

use super::{ControlPlane, Process, Reply, Samples, Standing, eventually, get};

/// With an empty environment, so that it cannot find the user's cluster.
pub fn exporter_command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rollout-exporter"));
    command.env_clear().env("HOME", "/nonexistent");
    command
}

/// One line, or clap's answer to bad usage, which ends with a pointer to the help.
pub fn is_one_complaint(stderr: &str) -> bool {
    stderr.lines().count() == 1 || stderr.ends_with("\nFor more information, try '--help'.\n")
}

/// The exit code and the complaint of a run that must fail.
#[track_caller]
pub fn failure_of(arguments: &[&str]) -> (i32, String) {
    let mut process = Process::spawn(exporter_command().args(arguments));
    let (status, log) = (process.wait(), process.log());
    assert!(log.starts_with("error: ") && is_one_complaint(&log), "{arguments:?} said {log:?}");
    (status.code().unwrap(), log)
}

pub struct Exporter {
    pub process: Process,
    /// `127.0.0.1:port`
    pub address: String,
}

impl Exporter {
    /// Returns once it listens, on a free port unless the arguments name an address.
    pub fn start(arguments: &[&str]) -> Self {
        Self::start_as(exporter_command(), arguments)
    }

    pub fn start_as(mut command: Command, arguments: &[&str]) -> Self {
        if !arguments.iter().any(|argument| argument.starts_with("--web.listen-address")) {
            command.arg("--web.listen-address=127.0.0.1:0");
        }
        let mut process = Process::spawn(command.args(arguments));
        let address = process.until("the exporter to listen", |process| {
            let log = process.log();
            let line = log.split_inclusive('\n').find(|line| line.contains("listening") && line.ends_with('\n'));
            let port =
                line.and_then(|line| line.split_once("127.0.0.1:")?.1.split(|c: char| !c.is_ascii_digit()).next());
            port.map(|port| format!("127.0.0.1:{port}")).ok_or(log.clone())
        });
        Self { process, address }
    }

    pub fn with_kubeconfig(kubeconfig: &Path, arguments: &[&str]) -> Self {
        Self::start(&[&["--kubeconfig", kubeconfig.to_str().unwrap()], arguments].concat())
    }

    /// Watching as the administrator, and ready.
    pub fn watching(control_plane: &ControlPlane, arguments: &[&str]) -> Self {
        Self::with_kubeconfig(&control_plane.kubeconfig(), arguments).ready()
    }

    pub fn ready(mut self) -> Self {
        let url = self.url("/readyz");
        self.process.until("the exporter to be ready", |_| get(&url, &[])?.ok());
        self
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Reply {
        get(&self.url(path), &[]).unwrap()
    }

    #[track_caller]
    pub fn scrape(&self) -> Samples {
        Samples::parse(&self.get("/metrics").ok().unwrap().text())
    }

    /// Waits until every system reports this status for the resource.
    #[track_caller]
    pub fn expect_status(&self, resource: &Resource, status: &str) -> Samples {
        eventually(&format!("{resource} to be {status}"), || {
            let samples = self.scrape();
            let found = samples.status(resource);
            if found == status { Ok(samples) } else { Err(found) }
        })
    }

    /// Waits until the rollout's [`Standing`] reads as given, and returns the scrape that showed it.
    #[track_caller]
    pub fn expect(&self, kind: &str, name: &str, expected: &str) -> Samples {
        eventually(&format!("{kind}/{name} to be {expected:?}"), || {
            let samples = self.scrape();
            let standing = samples.standing(kind, name);
            if standing.as_ref().is_some_and(|standing| *standing == expected) {
                Ok(samples)
            } else {
                Err::<_, Option<Standing>>(standing)
            }
        })
    }
}
