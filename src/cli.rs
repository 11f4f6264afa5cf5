//! The command line: flags, exit codes, and the wiring of each command.

mod check_config;
mod logging;
mod pipeline;
mod serve;

use std::{fmt, process::ExitCode};

use clap::{Parser, Subcommand};

use crate::model::printable;

const COULD_NOT_RUN: u8 = 1;
const BAD_USAGE: u8 = 2;

/// Tells whether a change has reached every cluster or node, as Prometheus metrics.
#[derive(Parser)]
#[command(name = "rollout-exporter", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    inputs: pipeline::Inputs,
    #[command(flatten)]
    serve: serve::Options,
    #[command(flatten)]
    logging: logging::Options,
}

#[derive(Subcommand)]
enum Command {
    CheckConfig(check_config::Options),
}

/// A mistake on the command line that clap cannot see.
#[derive(Debug)]
struct BadUsage(String);

impl fmt::Display for BadUsage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for BadUsage {}

pub fn main() -> ExitCode {
    let outcome = match Cli::try_parse() {
        Ok(cli) => run(cli),
        Err(error) if error.use_stderr() => Err(BadUsage(one_line(&error)).into()),
        Err(help) => help.exit(),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {}", printable(&format!("{error:#}")));
        ExitCode::from(if error.is::<BadUsage>() { BAD_USAGE } else { COULD_NOT_RUN })
    })
}

fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    cli.logging.install();
    // One thread decodes faster than an API server sends, and each further one costs memory.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        match cli.command {
            None => serve::run(&cli.inputs, cli.serve).await,
            Some(Command::CheckConfig(options)) => check_config::run(&cli.inputs, options).await,
        }
    });
    runtime.shutdown_background();
    outcome
}

/// clap's message and its tip, without the usage block.
fn one_line(error: &clap::Error) -> String {
    let text = error.to_string();
    let paragraphs = text.trim_start_matches("error: ").split("\n\n");
    let kept = paragraphs.take_while(|text| !text.starts_with("Usage:") && !text.starts_with("For more information"));
    let mut parts: Vec<_> = kept.map(|text| text.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    parts.push("see --help".to_owned());
    parts.join("; ")
}
