//! `status`: one look at every rollout, at the targets of one, or at the managed clusters.

mod direct;
mod server;

use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Args;
use serde::Serialize;

use self::server::Server;
use super::{
    choice::Choice,
    inputs::Inputs,
    output::{Format, print, print_json, remark},
    tables,
};
use crate::{
    model::{Phase, suggest},
    view::{ClusterList, RolloutDetail, RolloutList, TargetSearch},
};

const MOST_BLOCKING_CLUSTERS: usize = 5;

const EXAMPLES: &str = "\
Examples:
  rollout-exporter status                           every rollout, worst first
  rollout-exporter status clusterprofile/ingress    its targets, worst first
  rollout-exporter status profile/web -n team-a     one in a namespace
  rollout-exporter status --by-cluster              the managed clusters, furthest behind first
  rollout-exporter status --target edge-11          what one of them is missing
  rollout-exporter status --server localhost:9849   the running exporter's answer
  rollout-exporter status --phase stalled,held --context eu --context us
  rollout-exporter status --from-file must-gather.tar.gz
  rollout-exporter status -o json | jq '.rollouts[] | select(.phase == \"stalled\")'";

/// Print every rollout, or the targets of one
#[derive(Args)]
#[group(skip)]
#[command(after_help = EXAMPLES, next_help_heading = None)]
pub struct Options {
    #[command(flatten)]
    choice: Choice,
    /// Only the rollouts in these phases, separated by commas
    #[arg(long, value_name = "PHASES", value_delimiter = ',', value_parser = phase)]
    phase: Vec<Phase>,
    /// List the rollouts that have a target or a cluster of this name; also NAMESPACE/NAME
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
    /// List the managed clusters, furthest behind first
    #[arg(long, conflicts_with = "target")]
    by_cluster: bool,
    /// How to print it
    #[arg(long, short, value_name = "FORMAT", default_value = "table")]
    output: Format,
    /// Ask the exporter at this address, which knows the rollouts' history, and not the cluster
    #[arg(long, value_name = "URL")]
    server: Option<String>,
    #[command(flatten)]
    pub(super) inputs: Inputs,
}

fn phase(text: &str) -> Result<Phase, String> {
    let known = Phase::ALL.into_iter().find(|phase| phase.as_str().eq_ignore_ascii_case(text));
    known.ok_or_else(|| suggest(text, &Phase::ALL.map(Phase::as_str)))
}

/// What the flags ask for.
enum Question<'a> {
    Rollouts,
    OneRollout,
    Clusters,
    Target(&'a str),
}

#[derive(Serialize)]
#[serde(untagged)]
enum Answer {
    Rollouts(RolloutList),
    OneRollout(Box<RolloutDetail>),
    Clusters(ClusterList),
    Target(TargetSearch),
}

pub async fn run(inputs: Inputs, options: Options) -> Result<ExitCode> {
    let inputs = options.choice.narrow(inputs);
    let is_one = options.choice.subjects()?.0.len() == 1 && inputs.contexts().len() == 1 && options.phase.is_empty();
    let question = match &options.target {
        Some(name) => Question::Target(name),
        None if options.by_cluster => Question::Clusters,
        None if is_one => Question::OneRollout,
        None => Question::Rollouts,
    };
    let (answer, notes) = match &options.server {
        Some(address) => Server::at(address)?.answer(&question, &inputs, &options.choice, &options.phase).await?,
        None => direct::answer(&question, &inputs, &options.choice, &options.phase).await?,
    };
    let warnings = answer.warnings();
    if answer.is_empty() && !warnings.is_empty() {
        bail!("no rollout can be seen. {}", warnings.join(" "));
    }
    if let (Question::Target(name), true) = (&question, answer.is_empty()) {
        bail!("no rollout has a target or a cluster called {name}; --by-cluster lists the clusters");
    }
    match (options.output, &answer) {
        (Format::Json, _) => print_json(&answer)?,
        (_, _) if answer.is_empty() => {}
        (_, Answer::Rollouts(list)) => print(&tables::rollouts(&list.rollouts, list.at)?)?,
        (_, Answer::OneRollout(detail)) => print(&tables::detail(detail)?)?,
        (_, Answer::Clusters(list)) => print(&tables::clusters(&list.clusters)?)?,
        (_, Answer::Target(search)) => print(&tables::found(search)?)?,
    }
    warnings.iter().for_each(|warning| remark(&format!("warning: {warning}")));
    if let Answer::Rollouts(list) = &answer {
        for it in list.blocking_clusters.iter().take(MOST_BLOCKING_CLUSTERS) {
            let (name, place) =
                (tables::path(it.namespace.as_deref(), &it.name), tables::prefix(it.context.as_deref()));
            remark(&format!("note: {place}{name} blocks {} rollouts; see --target {name}", it.blocks));
        }
    }
    notes.iter().for_each(|note| remark(note));
    Ok(ExitCode::SUCCESS)
}

impl Answer {
    fn warnings(&self) -> &[String] {
        match self {
            Self::Rollouts(RolloutList { visibility, .. })
            | Self::Clusters(ClusterList { visibility, .. })
            | Self::Target(TargetSearch { visibility, .. }) => &visibility.warnings,
            Self::OneRollout(detail) => &detail.warnings,
        }
    }

    fn is_empty(&self) -> bool {
        match self {
            Self::Rollouts(list) => list.rollouts.is_empty(),
            Self::OneRollout(_) => false,
            Self::Clusters(list) => list.clusters.is_empty(),
            Self::Target(search) => search.rollouts.is_empty(),
        }
    }
}
