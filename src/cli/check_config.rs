use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Args;

use super::pipeline::Inputs;

/// Check a file of user-defined kinds
#[derive(Args)]
#[group(skip)]
pub struct Options {}

pub async fn run(_: &Inputs, _: Options) -> Result<ExitCode> {
    bail!("not built yet")
}
