//! `completions`: a script for the shell to load.

use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::{Cli, output::print};

const EXAMPLES: &str = "\
Examples:
  source <(rollout-exporter completions bash)
  rollout-exporter completions zsh > \"${fpath[1]}/_rollout-exporter\"
  rollout-exporter completions fish > ~/.config/fish/completions/rollout-exporter.fish";

/// Print a completion script for a shell
#[derive(Args)]
#[group(skip)]
#[command(after_help = EXAMPLES, next_help_heading = None)]
pub struct Options {
    shell: Shell,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    // clap_complete panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(options.shell, &mut Cli::command(), env!("CARGO_PKG_NAME"), &mut script);
    // For bash, clap_complete 4.6 spells a name with a hyphen in two ways, and so completes no command's flags.
    print(&String::from_utf8(script)?.replace("rollout__subcmd__exporter", "rollout__exporter"))?;
    Ok(ExitCode::SUCCESS)
}
