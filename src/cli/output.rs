//! Writing for a terminal or a pipe.

use std::{
    env,
    io::{self, IsTerminal, Write},
};

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};

use crate::model::{Phase, State, printable};

/// A reader that has had enough, such as `head`, is no error.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to standard output"),
    }
}

/// One line on standard error. Unlike `eprintln!`, it does not panic when that is closed.
pub fn remark(text: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(text));
}

/// Colours words on standard output, where that is wanted.
#[derive(Clone, Copy)]
pub struct Palette {
    enabled: bool,
}

impl Palette {
    pub fn detect() -> Self {
        let is_declined = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        let is_dumb = env::var_os("TERM").is_some_and(|term| term == "dumb");
        Self { enabled: io::stdout().is_terminal() && !is_declined && !is_dumb }
    }

    pub fn phase(self, phase: Phase) -> String {
        let colour = match phase {
            Phase::Stalled => Some(AnsiColor::Red),
            Phase::Unknown => Some(AnsiColor::Magenta),
            Phase::Progressing => Some(AnsiColor::Cyan),
            Phase::Held => Some(AnsiColor::Yellow),
            Phase::Empty => None,
            Phase::Complete => Some(AnsiColor::Green),
        };
        self.paint(phase.as_str(), colour)
    }

    pub fn state(self, state: State) -> String {
        let colour = match state {
            State::Failed => Some(AnsiColor::Red),
            State::Unknown => Some(AnsiColor::Magenta),
            State::Updating => Some(AnsiColor::Cyan),
            State::NotReady | State::Paused => Some(AnsiColor::Yellow),
            State::Waiting => None,
            State::Updated => Some(AnsiColor::Green),
        };
        self.paint(state.as_str(), colour)
    }

    fn paint(self, word: &str, colour: Option<AnsiColor>) -> String {
        let style = Style::new().fg_color(colour.filter(|_| self.enabled).map(Into::into));
        format!("{style}{word}{style:#}")
    }
}
