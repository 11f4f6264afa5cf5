//! The command line: flags, exit codes, and the wiring of each command.

mod check_config;
mod completions;
mod logging;
mod output;
mod pipeline;
mod serve;
mod signals;
mod status;
mod subject;
mod tables;
mod wait;

use std::{ffi::OsString, fmt, process::ExitCode};

use clap::{ArgMatches, Args, CommandFactory, FromArgMatches, Parser, Subcommand, parser::ValueSource};

use crate::source::cluster::let_lists_gather;

const COULD_NOT_RUN: u8 = 1;
const BAD_USAGE: u8 = 2;

const EXAMPLES: &str = "\
Examples:
  rollout-exporter                                  serve metrics and the status page on :9849
  rollout-exporter --demo                           the same for a simulated fleet
  rollout-exporter status                           every rollout, worst first
  rollout-exporter status clusterprofile/ingress    which targets are in the way, and why
  rollout-exporter wait nodepool/general            block until it is complete";

/// Tells whether a change has reached every cluster or node. With no command, it serves that as Prometheus metrics.
#[derive(Parser)]
#[command(name = "rollout-exporter", version, after_help = EXAMPLES)]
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
    Status(status::Options),
    Wait(wait::Options),
    CheckConfig(check_config::Options),
    Completions(completions::Options),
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
    parse().and_then(run).unwrap_or_else(|error| {
        output::remark(&format!("error: {error:#}"));
        ExitCode::from(if error.is::<BadUsage>() { BAD_USAGE } else { COULD_NOT_RUN })
    })
}

fn parse() -> anyhow::Result<Cli> {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    let matches = match_arguments(&arguments)?;
    let Some(command) = matches.subcommand_name() else { return Ok(Cli::from_arg_matches(&matches)?) };
    if let Some(flag) = serving_flag(&matches) {
        return Err(BadUsage(format!("--{flag} is for serving, and means nothing to {command}; see --help")).into());
    }
    // clap neither checks conflicts nor joins repeats across a command's name, so the name moves to the front.
    let is_command = |index: &usize| arguments[*index] == command && match_arguments(&arguments[..*index]).is_ok();
    if let Some(index) = (1..arguments.len()).find(is_command) {
        arguments[1..=index].rotate_right(1);
    }
    Ok(Cli::from_arg_matches(&match_arguments(&arguments)?)?)
}

fn match_arguments(arguments: &[OsString]) -> Result<ArgMatches, BadUsage> {
    match Cli::command().try_get_matches_from(arguments) {
        Ok(matches) => Ok(matches),
        Err(error) if error.use_stderr() => Err(BadUsage(one_line(&error))),
        Err(help) => help.exit(),
    }
}

/// clap's `args_conflicts_with_subcommands` would also refuse `--demo status`.
fn serving_flag(matches: &ArgMatches) -> Option<String> {
    let serving = serve::Options::augment_args(clap::Command::default());
    let is_given = |flag: &&clap::Arg| matches.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine);
    serving.get_arguments().find(is_given)?.get_long().map(str::to_owned)
}

fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    let exit_on_signal = signals::ExitOnSignal::install()?;
    cli.logging.install(cli.command.is_none());
    // One thread decodes faster than an API server sends, and each further one costs memory.
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().on_thread_park(let_lists_gather).build()?;
    let outcome = runtime.block_on(async {
        match cli.command {
            None => serve::run(&cli.inputs, cli.serve, &exit_on_signal).await,
            Some(Command::Status(options)) => status::run(&cli.inputs, options).await,
            Some(Command::Wait(options)) => wait::run(&cli.inputs, options).await,
            Some(Command::CheckConfig(options)) => check_config::run(&cli.inputs, options).await,
            Some(Command::Completions(options)) => completions::run(&options),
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
