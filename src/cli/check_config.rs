//! `check-config`: the mistakes in a file of user-defined kinds, and what it makes of real objects.

mod served;
mod trial;

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Result, bail};
use clap::Args;

use self::trial::Trial;
use super::{
    BadUsage, COULD_NOT_RUN,
    inputs::{Inputs, warn_of_replaced_kinds},
    output,
    pipeline::Purpose,
};
use crate::{
    model::printable,
    systems::{
        self,
        custom::{self, Definition},
    },
};

/// Check a file of user-defined kinds and, given a cluster or a dump, show what it would report
#[derive(Args)]
#[group(skip)]
pub struct Options {
    /// A file as --config takes it
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Try it on the cluster that kubectl would use; implied by --kubeconfig and --context
    #[arg(long)]
    live: bool,
    #[command(flatten)]
    pub(super) inputs: Inputs,
}

pub async fn run(inputs: &Inputs, options: Options) -> Result<ExitCode> {
    let mut files = inputs.config.clone();
    files.extend(options.files.into_iter().filter(|file| !inputs.config.contains(file)));
    if files.is_empty() {
        bail!(BadUsage("name the <FILE> to check".to_owned()));
    }
    let definitions = match custom::load(&files) {
        Ok(definitions) => definitions,
        Err(mistakes) => {
            mistakes.iter().for_each(|mistake| output::remark(&mistake.to_string()));
            return Ok(ExitCode::from(COULD_NOT_RUN));
        }
    };
    let defined = definitions.iter().map(|definition| definition.system());
    warn_of_replaced_kinds(&Vec::from_iter(systems::built_in().into_iter().chain(defined)));
    let names: Vec<_> = definitions.iter().map(|definition| definition.kind.name).collect();
    let defined = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
    let is_tried = !definitions.is_empty() && (options.live || inputs.sources() > 0);
    let trials = if is_tried { try_out(inputs, &definitions).await? } else { Vec::new() };
    let is_right = trials.iter().all(|trial| trial.mistakes.is_empty());
    output::print(&format!("{}Kinds: {defined}\n", if is_right { "No mistakes. " } else { "" }))?;
    for (name, trial) in names.iter().zip(&trials) {
        let lines: String = trial.lines.iter().map(|line| format!("  {}\n", printable(line))).collect();
        output::print(&format!("\n{name}\n{lines}"))?;
    }
    for (name, trial) in names.iter().zip(&trials) {
        trial.mistakes.iter().for_each(|mistake| output::remark(&format!("{name}: {mistake}")));
    }
    Ok(if is_right { ExitCode::SUCCESS } else { ExitCode::from(COULD_NOT_RUN) })
}

async fn try_out(inputs: &Inputs, definitions: &[&'static Definition]) -> Result<Vec<Trial>> {
    let available: Vec<_> = definitions.iter().map(|definition| definition.system()).collect();
    let selection = inputs.selection(&available)?;
    let pipeline = inputs.start(inputs.only_context()?, available, selection, Purpose::LookOnce).await?;
    let mut snapshot = pipeline.first_look().await?;
    snapshot.rollouts.sort_by(|a, b| a.order().cmp(&b.order()));
    let mut trials = Vec::new();
    for definition in definitions {
        trials.push(Trial::of(definition, &snapshot, &pipeline).await);
    }
    Ok(trials)
}
