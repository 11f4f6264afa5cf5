//! `check-config`: the mistakes in a file of user-defined kinds, and what it makes of real objects.

use std::{collections::BTreeSet, path::PathBuf, process::ExitCode};

use anyhow::{Result, bail};
use clap::Args;

use super::{
    BadUsage, COULD_NOT_RUN,
    inputs::{Inputs, warn_of_replaced_kinds},
    output,
    pipeline::Purpose,
};
use crate::{
    engine::{Engine, Health, Report, Snapshot},
    model::{State, Target, printable},
    systems::{
        self,
        custom::{self, Definition, Reason},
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
    output::print(&format!("No mistakes. Kinds: {defined}\n"))?;
    if !definitions.is_empty() && (options.live || inputs.sources() > 0) {
        try_out(inputs, &definitions).await?;
    }
    Ok(ExitCode::SUCCESS)
}

async fn try_out(inputs: &Inputs, definitions: &[&'static Definition]) -> Result<()> {
    let available: Vec<_> = definitions.iter().map(|definition| definition.system()).collect();
    let selection = inputs.selection(&available)?;

    let pipeline = inputs.start(inputs.only_context()?, available, selection, Purpose::LookOnce).await?;
    let mut snapshot = pipeline.first_look().await?;
    snapshot.rollouts.sort_by(|a, b| a.order().cmp(&b.order()));
    for definition in definitions {
        let mut lines = vec![String::new(), definition.kind.name.to_owned()];
        if snapshot.kinds.contains(&definition.kind) {
            lines.extend(resources(definition, &snapshot));
            lines.extend(rollouts(definition, &snapshot, &pipeline.engine.lock()));
        } else {
            lines.push("  left out by --systems, --kinds or --namespace".to_owned());
        }
        output::print(&lines.iter().map(|line| printable(line) + "\n").collect::<String>())?;
    }
    match snapshot.resources.iter().find(|resource| matches!(resource.health, Health::Stale | Health::Forbidden)) {
        Some(unread) => bail!("cannot read {}: {}", unread.resource, unread.health.as_str()),
        None => Ok(()),
    }
}

fn resources(definition: &Definition, snapshot: &Snapshot) -> Vec<String> {
    let mut lines = Vec::new();
    for (resource, unmatched) in definition.unmatched_paths() {
        let mut reports = snapshot.resources.iter();
        let Some(report) =
            reports.find(|report| report.system == definition.kind.system && report.resource == resource)
        else {
            continue;
        };
        lines.push(match (report.health, report.object_counts.undecodable) {
            (Health::Synced, 0) => format!("  {resource}: {} read", report.object_counts.objects),
            (Health::Synced, bad) => format!("  {resource}: {} read, {bad} undecodable", report.object_counts.objects),
            (health, _) => format!("  {resource}: {}", health.as_str()),
        });
        if report.object_counts.objects > 0 {
            lines.extend(unmatched.iter().map(|path| format!("    matched nothing: {path}")));
        }
    }
    lines
}

fn rollouts(definition: &Definition, snapshot: &Snapshot, engine: &Engine) -> Vec<String> {
    let mut lines = Vec::new();
    let (mut is_misscoped, mut lacks_children) = (false, None);
    for report in snapshot.rollouts.iter().filter(|report| report.kind == definition.kind) {
        let targets = engine.targets(report, snapshot.at);
        lines.push(format!("  {}: {}", report.name, standing(report, &targets)));
        is_misscoped |= report.name.namespace().is_empty() == definition.kind.namespaced;
        if !report.is_blind() && report.counts.is_some() {
            *lacks_children.get_or_insert(true) &= targets.iter().all(|target| target.reason == Reason::NotCreated);
        }
    }
    if is_misscoped {
        let scope = if definition.kind.namespaced { "Cluster" } else { "Namespaced" };
        lines.push(format!("  warning: these objects call for scope: {scope}"));
    }
    if let Some(child) = definition.child_resource.filter(|_| lacks_children == Some(true)) {
        lines.push(format!("  warning: no {} belongs to any of them; check the owner or parentLabel", child.kind));
    }
    lines
}

/// Such as `progressing, 1 of 3 up to date: 1 updated, 2 waiting (Queued)`.
fn standing(report: &Report, targets: &[Target]) -> String {
    let mut text = report.phase.as_str().to_owned();
    if let Some((counts, up_to_date)) = report.counts.zip(report.up_to_date()).filter(|(counts, _)| counts.total() > 0)
    {
        let describe = |state: State| {
            let explained = targets.iter().filter(|target| target.state == state && state != State::Updated);
            let reasons = Vec::from_iter(explained.map(|target| target.reason).collect::<BTreeSet<_>>());
            let why = if reasons.is_empty() { String::new() } else { format!(" ({})", reasons.join(", ")) };
            format!("{} {}{why}", counts[state], state.as_str())
        };
        let states: Vec<_> = State::ALL.into_iter().filter(|state| counts[*state] > 0).map(describe).collect();
        text += &format!(", {up_to_date} of {} up to date: {}", counts.total(), states.join(", "));
    }
    if let Some(error) = &report.error {
        text += &format!("; error {}", error.reason);
    }
    text
}
