//! `status`: one look at every rollout, or at the targets of one.

mod server;

use std::{
    collections::BTreeSet,
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use serde::Serialize;

use self::server::Server;
use super::{
    BadUsage,
    inputs::Inputs,
    output::{print, remark},
    pipeline::{Pipeline, Purpose},
    subject::{self, Subject},
    tables,
};
use crate::{
    engine::{Health, Snapshot},
    model::{Kind, Phase},
    source::TimeSource,
    view::{self, Audience, RolloutList},
};

const EXAMPLES: &str = "\
Examples:
  rollout-exporter status                           every rollout, worst first
  rollout-exporter status clusterprofile/ingress    its targets, worst first
  rollout-exporter status profile/web -n team-a     one in a namespace
  rollout-exporter status --server localhost:9849   the running exporter's answer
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
    /// Ask the exporter at this address, which knows the rollouts' history, and not the cluster
    #[arg(long, value_name = "URL")]
    server: Option<String>,
    #[command(flatten)]
    pub(super) inputs: Inputs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Table,
    Json,
}

impl Format {
    fn write<View: Serialize>(self, view: &View, table: fn(&View) -> Result<String>) -> Result<String> {
        match self {
            Self::Table => table(view),
            Self::Json => Ok(serde_json::to_string_pretty(view)? + "\n"),
        }
    }
}

pub async fn run(inputs: &Inputs, options: Options) -> Result<ExitCode> {
    match (options.server, options.rollout) {
        (Some(address), subject) => show_served(inputs, &Server::at(&address)?, subject, options.output).await?,
        (None, Some(subject)) => show_one(inputs, subject, options.output).await?,
        (None, None) => show_all(inputs, options.output).await?,
    }
    Ok(ExitCode::SUCCESS)
}

async fn show_served(inputs: &Inputs, server: &Server, subject: Option<Subject>, format: Format) -> Result<()> {
    if let Some(flag) = inputs.judging_flag() {
        bail!(BadUsage(format!("with --server the exporter's own flags apply; leave out {flag}")));
    }
    let is_withheld = if let Some(subject) = subject {
        let detail = server.detail(&subject, &inputs.namespace).await?;
        print(&format.write(&detail, tables::detail)?)?;
        detail.messages_withheld
    } else {
        let list = server.list(inputs).await?;
        print(&format.write(&list, tables::rollouts)?)?;
        list.visibility.warnings.iter().for_each(|warning| remark(&format!("warning: {warning}")));
        false
    };
    if is_withheld {
        remark("note: The exporter shows upstream's messages only after a password, or through kubectl port-forward.");
    }
    Ok(())
}

async fn show_one(inputs: &Inputs, subject: Subject, format: Format) -> Result<()> {
    let (wanted, pipeline) = subject.watch(inputs, Purpose::LookOnce).await?;
    let asked = Instant::now();
    let snapshot = pipeline.first_look().await?;
    // The first reply may have set the clock, so it cannot be read beforehand.
    let began =
        if inputs.at.is_some() { snapshot.at } else { snapshot.at.minus(asked.elapsed() + Duration::from_secs(1)) };
    let report = wanted.find(&snapshot).map_err(|miss| subject::error(&wanted, &miss))?;
    let mut detail = pipeline.detail(&report, snapshot.at);
    if snapshot.at > began {
        // An undated state is dated from when it was first seen, which here would make an old failure look new.
        detail.targets.iter_mut().for_each(|target| target.since = target.since.filter(|since| *since < began));
    }
    print(&format.write(&detail, tables::detail)?)?;
    remark_on_clock(inputs, &pipeline, detail.rollout.phase);
    Ok(())
}

async fn show_all(inputs: &Inputs, format: Format) -> Result<()> {
    let available = inputs.available_systems()?;
    let selection = inputs.selection(&available)?;
    let is_namespaced = !selection.namespaces.is_empty();
    let pipeline = inputs.start(available, selection, Purpose::LookOnce).await?;
    let snapshot = pipeline.first_look().await?;
    let list = RolloutList::new(&snapshot, Audience::Trusted, |_| true).collect();
    let (reports, warnings) = (&snapshot.rollouts, &list.visibility.warnings);
    if reports.is_empty() && !warnings.is_empty() {
        bail!("no rollout can be seen. {}", warnings.join(" "));
    }
    match format {
        Format::Table if reports.is_empty() => remark(&why_none(&snapshot, inputs.is_dump())),
        _ => print(&format.write(&list, tables::rollouts)?)?,
    }
    for warning in warnings {
        remark(&format!("warning: {warning}"));
    }
    let lacking = reports.iter().flat_map(|report| &report.unseen).filter(|unseen| !unseen.may_hide_targets());
    for note in lacking.map(view::describe).collect::<BTreeSet<_>>() {
        remark(&format!("note: {note}"));
    }
    if reports.iter().any(|report| report.clock.assumed && report.phase == Phase::Progressing) {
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

/// Any unfinished rollout in an old dump looks stalled.
fn remark_on_clock(inputs: &Inputs, pipeline: &Pipeline, phase: Phase) {
    if phase == Phase::Stalled && inputs.is_dump() && matches!(pipeline.time, TimeSource::Wall) {
        remark("note: The dump is judged as of now. Pass --at with the time when it was taken.");
    }
}

fn why_none(snapshot: &Snapshot, is_dump: bool) -> String {
    let is_there = |anchor| snapshot.health(anchor) == Some(Health::Synced);
    let (present, absent): (Vec<&Kind>, Vec<&Kind>) =
        snapshot.kinds.iter().copied().partition(|kind| kind.anchors().all(is_there));
    let (kinds, finding) = match (present.is_empty(), is_dump) {
        (false, _) => (present, "There is no object of the kinds"),
        (true, true) => (absent, "The dump has none of the kinds"),
        (true, false) => (absent, "The cluster serves none of the kinds"),
    };
    let names: Vec<_> = kinds.iter().map(|kind| kind.name).collect();
    format!("No rollouts found. {finding} {}.", names.join(", "))
}
