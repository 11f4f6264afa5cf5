//! Writing for a terminal or a pipe.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use clap::ValueEnum;
use serde::Serialize;

use crate::model::{Phase, State, printable};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Table,
    Json,
}

pub fn print(text: &str) -> Result<()> {
    write(&without_ci_commands(text, "# "))
}

pub fn print_json(view: &impl Serialize) -> Result<()> {
    write(&without_ci_commands(&(serde_json::to_string_pretty(view)? + "\n"), "\\u0023"))
}

/// GitHub, Azure and TeamCity obey `##[`, `##vso[` and `##teamcity[` anywhere in a line. `sign` replaces the first `#`.
fn without_ci_commands(text: &str, sign: &str) -> String {
    ["#[", "#vso[", "#teamcity["]
        .iter()
        .fold(text.to_owned(), |text, rest| text.replace(&format!("#{rest}"), &format!("{sign}{rest}")))
}

/// Colours are dropped where they are not wanted. A reader that has had enough, such as `head`, is no error.
fn write(text: &str) -> Result<()> {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to standard output"),
    }
}

/// One line on standard error. Unlike `eprintln!`, it does not panic when that is closed.
pub fn remark(text: &str) {
    let _ = writeln!(io::stderr(), "{}", without_ci_commands(&printable(text), "# "));
}

pub fn coloured_phase(phase: Phase) -> String {
    let colour = match phase {
        Phase::Stalled => Some(AnsiColor::Red),
        Phase::Unknown => Some(AnsiColor::Magenta),
        Phase::Progressing => Some(AnsiColor::Cyan),
        Phase::Held => Some(AnsiColor::Yellow),
        Phase::Empty => None,
        Phase::Complete => Some(AnsiColor::Green),
    };
    paint(phase.as_str(), colour)
}

pub fn coloured_state(state: State) -> String {
    let colour = match state {
        State::Failed => Some(AnsiColor::Red),
        State::Unknown => Some(AnsiColor::Magenta),
        State::Updating => Some(AnsiColor::Cyan),
        State::NotReady | State::Paused => Some(AnsiColor::Yellow),
        State::Waiting => None,
        State::Updated => Some(AnsiColor::Green),
    };
    paint(state.as_str(), colour)
}

fn paint(word: &str, colour: Option<AnsiColor>) -> String {
    let style = Style::new().fg_color(colour.map(Into::into));
    format!("{style}{word}{style:#}")
}
