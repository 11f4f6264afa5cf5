//! `wait`: a gate for pipelines, whose exit code says how the rollouts ended.

mod account;
mod applied;
mod edits;
mod follower;
mod gate;
mod goal;
mod patience;
mod revision;
mod ticker;

use std::{
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::{Result, bail};
use clap::Args;

use self::{
    follower::Follower,
    gate::Outcome,
    goal::{Goal, Share},
    revision::Revision,
    ticker::Ticker,
};
use super::{
    BadUsage,
    choice::Choice,
    inputs::Inputs,
    output::{Format, print, print_json, remark},
    pipeline::Purpose,
};
use crate::view::Dump;

const POLL_INTERVAL: Duration = Duration::from_millis(100);

const EXAMPLES: &str = "\
Exit codes:
  0 complete   1 could not run   2 bad usage   3 stalled   4 timed out   5 held   6 failed, with --fail-fast
  Without --timeout, it gives up with 4 after 5m of a rollout that is missing, empty, unknown or not applied.
  Once it has seen a rollout, it keeps waiting through an API outage.

Examples:
  kubectl apply -f addons/ && rollout-exporter wait -f addons/ --timeout 1h
  rollout-exporter wait clusterprofile/ingress nodepool/general
  rollout-exporter wait -l team=payments --context eu --context us
  rollout-exporter wait clusterprofile/ingress --min-up-to-date 95% --fail-fast";

/// Block until rollouts are complete
#[derive(Args)]
#[group(skip)]
#[command(after_help = EXAMPLES, next_help_heading = None)]
pub struct Options {
    #[command(flatten)]
    choice: Choice,
    /// Give up after this long [default: never, while the rollouts can be judged]
    #[arg(long, value_name = "DURATION", value_parser = timeout)]
    timeout: Option<Duration>,
    /// How long a result must last to be believed [default: 60s for nodes and machines, else 5s]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    settle: Option<Duration>,
    /// Pass once the current spec has reached this many targets of each rollout, such as 290 or 95%
    #[arg(long, value_name = "COUNT")]
    min_up_to_date: Option<Share>,
    /// Exit with 6 once a target has failed, or a rollout has an error, for as long as --settle
    #[arg(long)]
    fail_fast: bool,
    /// Accept only this generation of the one named rollout, or a later one
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(1..))]
    generation: Option<i64>,
    /// Accept only this commit (7 characters or more), chart version or OpenShift release
    #[arg(long, value_name = "REV")]
    revision: Option<Revision>,
    /// How to print the result; with json, progress goes to standard error
    #[arg(long, short, value_name = "FORMAT", default_value = "table")]
    output: Format,
    #[command(flatten)]
    pub(super) inputs: Inputs,
}

/// kubectl reads a zero as "never" in one command and as "look once" in another.
fn timeout(text: &str) -> Result<Duration, &'static str> {
    let duration = humantime::parse_duration(text).ok().filter(|duration| !duration.is_zero());
    duration.ok_or("expected a duration above zero, such as 30m; leave the flag out for no limit")
}

impl Options {
    fn check(&self, inputs: &Inputs) -> Result<()> {
        let names = self.choice.subjects()?.0.len();
        let mistake = if !self.choice.is_given() {
            "say what to wait for: KIND/NAME, --filename, --selector or --all"
        } else if self.generation.is_some() && (names != 1 || inputs.contexts().len() > 1) {
            "--generation is for one named rollout in one cluster"
        } else if self.choice.has_files() && (inputs.is_dump() || inputs.demo) {
            "--filename is compared with live objects, which --from-file and --demo do not have; name the rollouts"
        } else {
            return Ok(());
        };
        bail!(BadUsage(mistake.to_owned()))
    }
}

pub async fn run(inputs: Inputs, options: Options) -> Result<ExitCode> {
    let (inputs, began) = (options.choice.narrow(inputs), Instant::now());
    options.check(&inputs)?;
    // A dump cannot change, so its first answer is its last.
    let [settle, timeout] =
        [options.settle, options.timeout].map(|it| if inputs.is_dump() { Some(Duration::ZERO) } else { it });
    let goal =
        Goal { settle, share: options.min_up_to_date, fails_fast: options.fail_fast, generation: options.generation };
    let watches = options.choice.watch(&inputs, Purpose::Follow).await?;
    let unversioned = watches.iter().flat_map(|watch| &watch.kinds).find(|kind| !kind.has_versions);
    if let Some(kind) = unversioned.filter(|_| options.revision.is_some()) {
        bail!(BadUsage(format!("--revision does not apply to {}, which has no versions", kind.name)));
    }
    watches
        .iter()
        .filter(|_| inputs.is_dump())
        .filter_map(|watch| Dump::remark(&watch.pipeline.snapshot()))
        .for_each(|note| remark(&note));
    let mut followers =
        Vec::from_iter(watches.into_iter().map(|watch| Follower::new(watch, goal, options.revision.clone())));
    let mut ticker = Ticker::new(began, options.output);
    let outcome = loop {
        for follower in &mut followers {
            follower.look().await?;
        }
        if outcome(&followers) == Some(Outcome::Complete) {
            // It costs requests, so it is left until nothing else is in the way.
            for follower in &mut followers {
                follower.check_for_edits().await;
            }
        }
        let members = || followers.iter().flat_map(Follower::members);
        let is_late = timeout.map_or_else(|| members().any(|it| it.is_hopeless), |timeout| began.elapsed() >= timeout);
        ticker.show(&followers)?;
        if let Some(outcome) = outcome(&followers).or(is_late.then_some(Outcome::TimedOut)) {
            break outcome;
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    };
    drop(ticker);
    let account = account::Account::new(outcome, began.elapsed(), &followers);
    match options.output {
        Format::Table => print(&account.text(inputs.is_dump(), timeout)?)?,
        Format::Json => print_json(&account)?,
    }
    Ok(ExitCode::from(outcome as u8))
}

fn outcome(followers: &[Follower]) -> Option<Outcome> {
    Outcome::of_all(followers.iter().flat_map(Follower::members).map(|member| member.outcome))
}
