//! `status`: one look at every rollout, or at the targets of one.

use std::{process::ExitCode, time::Duration};

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use serde::Serialize;
use tokio::time::Instant;

use super::{
    output::{Palette, print, remark},
    pipeline::{Inputs, Pipeline},
    subject::{self, Subject},
    tables,
};
use crate::{
    engine::{Engine, Health},
    model::{Kind, Phase, Time},
    source::{TimeSource, cluster::Freshness},
    view::RolloutList,
};

const POLL_INTERVAL: Duration = Duration::from_millis(25);
/// Time for a few retries, so that one dropped connection or one 429 does not fail the command.
const RETRY_PATIENCE: Duration = Duration::from_secs(2);
/// For a server that takes the connection and says nothing.
const SILENCE_PATIENCE: Duration = Duration::from_secs(20);

const EXAMPLES: &str = "\
Examples:
  rollout-exporter status                           every rollout, worst first
  rollout-exporter status clusterprofile/ingress    its targets, worst first
  rollout-exporter status profile/web -n team-a     one in a namespace
  rollout-exporter status --from-file must-gather/ --at 2026-01-31T09:30:00Z
  rollout-exporter status -o json | jq '.rollouts[] | select(.phase == \"stalled\")'";

/// Print every rollout, or the targets of one
#[derive(Args)]
#[group(skip)]
#[command(after_help = EXAMPLES, next_help_heading = None)]
pub struct Options {
    /// The rollout whose targets to list; also KIND/NAMESPACE/NAME
    #[arg(value_name = "KIND/NAME")]
    rollout: Option<Subject>,
    /// How to print it
    #[arg(long, short, value_name = "FORMAT", default_value = "table")]
    output: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Table,
    Json,
}

pub async fn run(inputs: &Inputs, options: Options) -> Result<ExitCode> {
    match options.rollout {
        Some(subject) => show_one(inputs, subject, options.output).await?,
        None => show_all(inputs, options.output).await?,
    }
    Ok(ExitCode::SUCCESS)
}

async fn show_one(inputs: &Inputs, subject: Subject, format: Format) -> Result<()> {
    let (wanted, mut pipeline) = subject.watch(inputs).await?;
    let began = pipeline.time.now();
    let now = first_look(&mut pipeline).await?;
    let mut detail = wanted.detail(&mut pipeline.engine.lock(), now).map_err(|miss| subject::error(&wanted, &miss))?;
    if now > began {
        // An undated state is dated from when it was first seen, which here would make an old failure look new.
        detail.targets.iter_mut().for_each(|target| target.since = target.since.filter(|since| *since < began));
    }
    match format {
        Format::Table => print(&tables::detail(&detail, Palette::detect())?)?,
        Format::Json => print_json(&detail)?,
    }
    remark_on_clock(inputs, &pipeline, detail.rollout.phase);
    Ok(())
}

async fn show_all(inputs: &Inputs, format: Format) -> Result<()> {
    let available = inputs.available_systems()?;
    let selection = inputs.selection(&available)?;
    let is_namespaced = !selection.namespaces.is_empty();
    let mut pipeline = inputs.start(available, selection, Freshness::Latest).await?;
    let now = first_look(&mut pipeline).await?;
    let list = RolloutList::of(&mut pipeline.engine.lock(), now, |_| true);
    let warnings = &list.sight.warnings;
    if list.rollouts.is_empty() && !warnings.is_empty() {
        bail!("no rollout can be seen. {}", warnings.join(" "));
    }
    match format {
        Format::Table if list.rollouts.is_empty() => remark(&why_none(&pipeline.engine.lock(), inputs.is_dump())),
        Format::Table => print(&tables::rollouts(&list, Palette::detect())?)?,
        Format::Json => print_json(&list)?,
    }
    for warning in warnings {
        remark(&format!("warning: {warning}"));
    }
    if list.rollouts.iter().any(|rollout| rollout.clock_assumed && rollout.phase == Phase::Progressing) {
        remark("note: Where LAST-PROGRESS is -, nothing dates the work, so one look cannot tell if it is stalled.");
    }
    if is_namespaced {
        remark("note: --namespace leaves out the kinds that need a cluster-wide read.");
    }
    if let Some(worst) = list.rollouts.first() {
        remark_on_clock(inputs, &pipeline, worst.phase);
    }
    Ok(())
}

fn print_json(view: &impl Serialize) -> Result<()> {
    print(&(serde_json::to_string_pretty(view)? + "\n"))
}

/// Any unfinished rollout in an old dump looks stalled.
fn remark_on_clock(inputs: &Inputs, pipeline: &Pipeline, phase: Phase) {
    if phase == Phase::Stalled && inputs.is_dump() && matches!(pipeline.time, TimeSource::Wall) {
        remark("note: The dump is judged as of now. Pass --at with the time when it was taken.");
    }
}

fn why_none(engine: &Engine, is_dump: bool) -> String {
    let feeds = engine.feeds();
    let is_there =
        |anchor| feeds.iter().any(|feed| feed.resource == anchor && engine.health(feed.id) == Health::Synced);
    let (present, absent): (Vec<&Kind>, Vec<&Kind>) =
        engine.kinds().iter().copied().partition(|kind| kind.anchors().all(is_there));
    let (kinds, finding) = match (present.is_empty(), is_dump) {
        (false, _) => (present, "There is no object of the kinds"),
        (true, true) => (absent, "The dump has none of the kinds"),
        (true, false) => (absent, "The cluster serves none of the kinds"),
    };
    let names: Vec<_> = kinds.iter().map(|kind| kind.name).collect();
    format!("No rollouts found. {finding} {}.", names.join(", "))
}

/// Waits until each resource is listed, absent, refused or given up on, and returns the time then.
async fn first_look(pipeline: &mut Pipeline) -> Result<Time> {
    let began = Instant::now();
    let mut first_failure = None;
    loop {
        {
            let (mut engine, now) = (pipeline.engine.lock(), pipeline.time.now());
            let feeds = engine.feeds();
            let is_open = |id: &_| matches!(engine.health(*id), Health::Syncing);
            let open: Vec<_> = feeds.iter().map(|feed| feed.id).filter(is_open).collect();
            let failed: Vec<_> = open.iter().filter_map(|id| Some((*id, engine.failure(*id)?.to_owned()))).collect();
            if open.is_empty() {
                return Ok(now);
            }
            if failed.len() == open.len() && first_failure.get_or_insert_with(Instant::now).elapsed() > RETRY_PATIENCE {
                if let Some((_, cause)) = failed.first().filter(|_| failed.len() == feeds.len()) {
                    bail!("cannot read the cluster: {cause}; check --kubeconfig and --context");
                }
                // What needs these turns unknown, instead of staying out of the table.
                for (id, cause) in failed {
                    engine.set_health(id, Health::Stale, now);
                    engine.note_failure(id, cause);
                }
                return Ok(now);
            }
        }
        if began.elapsed() > SILENCE_PATIENCE && pipeline.requests.totals().keys().all(|key| key.code.is_none()) {
            let patience = tables::age(SILENCE_PATIENCE);
            bail!("cannot read the cluster: no answer within {patience}; check --kubeconfig and --context");
        }
        pipeline.sleep(POLL_INTERVAL).await?;
    }
}
