//! A progress bar on a terminal, and otherwise a line for each change.

use anyhow::Result;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::cli::output::print;

pub struct Ticker {
    bar: ProgressBar,
    last_line: String,
}

impl Ticker {
    pub fn new() -> Self {
        let bar = ProgressBar::with_draw_target(Some(1), ProgressDrawTarget::stdout());
        if let Ok(style) = ProgressStyle::with_template("[{bar:20}] {elapsed:>3} {msg}") {
            bar.set_style(style.progress_chars("=> "));
        }
        Self { bar, last_line: String::new() }
    }

    /// `fraction` is the up-to-date count and the total.
    pub fn show(&mut self, line: String, fraction: Option<(u64, u64)>) -> Result<()> {
        if !self.bar.is_hidden() {
            // A length of zero would draw a full bar.
            let (done, total) = fraction.filter(|(_, total)| *total > 0).unwrap_or((0, 1));
            self.bar.set_length(total);
            self.bar.set_position(done);
            self.bar.set_message(anstream::adapter::strip_str(&line).to_string());
        } else if line != self.last_line {
            print(&format!("{line}\n"))?;
            self.last_line = line;
        }
        Ok(())
    }

    /// Prints the closing text in place of the bar, without repeating the last line.
    pub fn finish(self, text: &str) -> Result<()> {
        self.bar.finish_and_clear();
        print(text.strip_prefix(&format!("{}\n", self.last_line)).unwrap_or(text))
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
