//! `status`, `wait`, completions and the JSON API, through the real binary.

mod api;
pub mod fixtures;
pub mod naming;
mod pipeline;
mod race;
mod server;
mod status;
mod usage;
mod wait;

use std::process::{Command, Output};

use serde_json::Value;

use crate::harness::{exporter_command, is_one_complaint, program};

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let Output { status, stdout, stderr } = command.output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: status.code().unwrap(), stdout, stderr }
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.code, 0, "{self:#?}");
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// Each line, with single spaces between its columns.
    pub fn rows(&self) -> Vec<String> {
        self.stdout.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
    }

    #[track_caller]
    pub fn assert_prints(&self, code: i32, words: &str) {
        assert!(
            self.code == code && self.rows().join("\n").contains(words),
            "expected {code} and {words:?}: {self:#?}"
        );
    }

    /// An error is one line, and nothing else is printed.
    #[track_caller]
    pub fn assert_fails(&self, code: i32, words: &str) {
        let only_complains = self.stdout.is_empty() && is_one_complaint(&self.stderr);
        assert!(
            self.code == code && only_complains && self.stderr.contains(words),
            "expected {code} and {words:?}: {self:#?}"
        );
    }
}

/// The arguments are separated by spaces.
pub fn command(arguments: &str) -> Command {
    let mut command = exporter_command();
    command.args(arguments.split_whitespace());
    command
}

pub fn invoke(arguments: &str) -> Ran {
    Ran::of(&mut command(arguments))
}

/// With a pseudo-terminal as its output, and only the given variables set.
fn on_a_terminal(variables: &str, arguments: &str) -> Ran {
    let line = format!("env -i {variables} '{}' {arguments}", env!("CARGO_BIN_EXE_rollout-exporter"));
    Ran::of(program("script").env("SHELL", "/bin/sh").args(["--quiet", "--return", "--command", &line, "/dev/null"]))
}
