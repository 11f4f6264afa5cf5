//! The command line: flags, exit codes, and the wiring of each command.

mod check_config;
mod choice;
mod completions;
mod inputs;
mod logging;
mod output;
mod pipeline;
mod selector;
mod serve;
mod signals;
mod status;
mod tables;
mod wait;

use std::{
    panic,
    process::{self, ExitCode},
};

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
    inputs: inputs::Inputs,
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
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct BadUsage(String);

pub fn main() -> ExitCode {
    exit_on_panic();
    run().unwrap_or_else(|error| {
        output::remark(&format!("error: {error:#}"));
        ExitCode::from(if error.is::<BadUsage>() { BAD_USAGE } else { COULD_NOT_RUN })
    })
}

/// A task that panicked may have left the engine half updated, or a watch frozen. Neither may be served.
pub fn exit_on_panic() {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        report(panic);
        process::exit(COULD_NOT_RUN.into());
    }));
}

/// clap's `args_conflicts_with_subcommands` would also refuse `--demo status`.
fn serving_flag(matches: &ArgMatches) -> Option<String> {
    let serving = serve::Options::augment_args(clap::Command::default());
    let is_given = |flag: &&clap::Arg| matches.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine);
    serving.get_arguments().find(is_given)?.get_long().map(str::to_owned)
}

fn run() -> anyhow::Result<ExitCode> {
    let matches = Cli::command().get_matches();
    if let Some((command, flag)) = matches.subcommand_name().zip(serving_flag(&matches)) {
        return Err(BadUsage(format!("--{flag} is for serving, and means nothing to {command}; see --help")).into());
    }
    let cli = Cli::from_arg_matches(&matches)?;
    let exit_on_signal = signals::ExitOnSignal::install()?;
    cli.logging.install(cli.command.is_none());
    // One thread decodes faster than an API server sends, and each further one costs memory.
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().on_thread_park(let_lists_gather).build()?;
    let outcome = runtime.block_on(async {
        match cli.command {
            None => serve::run(&cli.inputs, cli.serve, &exit_on_signal).await,
            Some(Command::Status(options)) => status::run(cli.inputs.and(&options.inputs), options).await,
            Some(Command::Wait(options)) => wait::run(cli.inputs.and(&options.inputs), options).await,
            Some(Command::CheckConfig(options)) => check_config::run(&cli.inputs.and(&options.inputs), options).await,
            Some(Command::Completions(options)) => completions::run(&options),
        }
    });
    runtime.shutdown_background();
    outcome
}
