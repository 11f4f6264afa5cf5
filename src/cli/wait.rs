//! `wait`: a gate for pipelines, whose exit code says how the rollout ended.

mod edits;
mod gate;
mod patience;
mod ticker;

use std::{
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::Result;
use clap::Args;

use self::{
    edits::Edits,
    gate::{Gate, Outcome, Reading},
    patience::Patience,
    ticker::Ticker,
};
use super::{
    inputs::Inputs,
    output::coloured_phase,
    pipeline::Purpose,
    subject::{self, Subject},
    tables,
};
use crate::{
    model::{Phase, State},
    view::{Audience, LookupError, Rollout, RolloutDetail, RolloutList},
};

const POLL_INTERVAL: Duration = Duration::from_millis(100);

const EXAMPLES: &str = "\
Exit codes:
  0 complete   1 could not run   2 bad usage   3 stalled   4 timed out   5 held
  Without --timeout, it gives up with 4 after 5m of a rollout that is missing, empty or unknown.
  Once it has seen the rollout, it keeps waiting through an API outage.

Examples:
  kubectl apply -f ingress.yaml && rollout-exporter wait clusterprofile/ingress
  rollout-exporter wait nodepool/general --timeout 6h --progress-deadline 90m
  rollout-exporter wait helmchartproxy/cni -n clusters --settle 30s";

/// Block until a rollout is complete
#[derive(Args)]
#[group(skip)]
#[command(after_help = EXAMPLES, next_help_heading = None)]
pub struct Options {
    /// The rollout to wait for; also KIND/NAMESPACE/NAME
    #[arg(value_name = "KIND/NAME")]
    rollout: Subject,
    /// Give up after this long [default: never, while the rollout can be judged]
    #[arg(long, value_name = "DURATION", value_parser = timeout)]
    timeout: Option<Duration>,
    /// How long complete or held must last to be believed [default: 60s for nodes and machines, else 5s]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    settle: Option<Duration>,
    #[command(flatten)]
    pub(super) inputs: Inputs,
}

/// kubectl reads a zero as "never" in one command and as "look once" in another.
fn timeout(text: &str) -> Result<Duration, &'static str> {
    let duration = humantime::parse_duration(text).ok().filter(|duration| !duration.is_zero());
    duration.ok_or("expected a duration above zero, such as 30m; leave the flag out for no limit")
}

pub async fn run(inputs: &Inputs, options: Options) -> Result<ExitCode> {
    let began = Instant::now();
    let (wanted, pipeline) = options.rollout.watch(inputs, Purpose::Follow).await?;
    // A dump cannot change, so its first answer is its last.
    let (settle, timeout) = if inputs.is_dump() {
        (Duration::ZERO, Some(Duration::ZERO))
    } else {
        (options.settle.unwrap_or(wanted.kind.pace.settle), options.timeout)
    };
    let (mut gate, mut patience, mut ticker) = (Gate::new(settle), Patience::default(), Ticker::new());
    let mut edits = Edits::default();
    let (outcome, snapshot) = loop {
        let snapshot = pipeline.snapshot();
        let found = wanted.find(&snapshot);
        let is_late = match timeout {
            Some(timeout) => began.elapsed() >= timeout,
            None => patience.has_run_out(found.as_deref().ok(), &snapshot.feeds, Instant::now()),
        };
        let mut outcome = gate.observe(found.as_deref().ok().map(Reading::from), Instant::now());
        if let (Some(Outcome::Complete), Ok(report)) = (outcome, &found) {
            if edits.pending(report, snapshot.at).is_none() {
                edits.read(&pipeline, report, snapshot.at).await;
            }
            outcome = outcome.filter(|_| edits.pending(report, snapshot.at).is_none());
        }
        match (found, outcome.or(is_late.then_some(Outcome::TimedOut))) {
            (Err(miss @ LookupError::Ambiguous(_)), _) => return Err(subject::error(&wanted, &miss)),
            (_, Some(outcome)) => break (outcome, snapshot),
            (Ok(report), None) => {
                let rollout = Rollout::new(&report, Audience::Trusted);
                let settling = gate.is_settling().then(|| format!("; confirming for {}", tables::age(settle)));
                let edited =
                    edits.pending(&report, snapshot.at).map(|name| format!("; {} was just edited", name.in_words()));
                let line = standing(&rollout) + &edited.or(settling).unwrap_or_default();
                ticker.show(line, rollout.up_to_date.zip(rollout.total))?;
            }
            (Err(LookupError::Blind(visibility)), None) if visibility.is_only_listing() => {
                ticker.show(format!("{wanted}: reading the cluster"), None)?;
            }
            (Err(miss), None) => ticker.show(format!("{wanted} {miss}"), None)?,
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    };

    let most_blockers = pipeline.engine.lock().settings().max_blockers;
    let mut text = match wanted.find(&snapshot) {
        Ok(report) => {
            // The rollout's own notes name the resources, and only these say why they cannot be read.
            let warnings = RolloutList::new(&snapshot, Audience::Trusted, |_| false).visibility.warnings;
            let causes = warnings.into_iter().filter(|_| report.is_blind());
            let mut detail = pipeline.detail(&report, snapshot.at);
            let causes: Vec<_> = causes.filter(|cause| !detail.rollout.notes.contains(cause)).collect();
            detail.rollout.notes.extend(causes);
            account(detail, most_blockers)?
        }
        Err(miss) => format!("{wanted} {miss}\n"),
    };
    let edited = wanted.find(&snapshot).ok().and_then(|report| edits.pending(&report, snapshot.at).cloned());
    match (outcome, edited) {
        (Outcome::TimedOut, Some(name)) => {
            text += &format!("Timed out before the controller reacted to {}.\n", name.in_words())
        }
        (Outcome::TimedOut, None) => {
            text += &why_timed_out(inputs.is_dump(), timeout, gate.is_settling().then_some(settle))
        }
        _ => text.extend(edits.note),
    }
    ticker.finish(&text)?;
    Ok(ExitCode::from(outcome as u8))
}

fn standing(rollout: &Rollout) -> String {
    let figures = match rollout.phase {
        Phase::Empty => "it has no targets".to_owned(),
        _ => format!("{} up to date", tables::fraction(rollout)),
    };
    let lost = if rollout.interrupted { "contact with the API server is lost" } else { "" };
    let details = [figures, tables::remaining(rollout), lost.to_owned()];
    let details: Vec<_> = details.into_iter().filter(|detail| !detail.is_empty()).collect();
    format!("{} is {}: {}", rollout.identity, coloured_phase(rollout.phase), details.join(", "))
}

/// The last word, with what is in the way unless it is complete.
fn account(detail: RolloutDetail, most_blockers: usize) -> Result<String> {
    let RolloutDetail { at, rollout, targets, .. } = detail;
    let mut text = standing(&rollout) + "\n";
    if rollout.phase == Phase::Complete {
        return Ok(text);
    }
    if let Some(progress) = rollout.last_progress_at.filter(|_| rollout.phase == Phase::Stalled) {
        text += &format!("No progress for {}.\n", tables::age(at.since(progress)));
    }
    // No line starts with text from an object, which a CI system could take for a command.
    let error = rollout.error.iter().filter_map(|error| Some(("Error", error.message.as_ref()?)));
    let obstacles = rollout.obstacles.iter().filter_map(|it| Some(("In the way", it.message.as_ref()?)));
    let cause = rollout.cause.iter().map(|cause| ("Cause", cause));
    for (label, line) in cause.chain(error).chain(obstacles).chain(rollout.notes.iter().map(|note| ("Note", note))) {
        text += &format!("{label}: {line}\n");
    }
    let mut blockers: Vec<_> = targets.iter().filter(|it| !it.up_to_date || it.state == State::NotReady).collect();
    let unlisted = blockers.drain(most_blockers.min(blockers.len())..).count();
    if !blockers.is_empty() {
        text += &tables::targets(blockers.into_iter(), at)?;
    }
    if unlisted > 0 {
        text += &format!("{unlisted} more; see rollout-exporter status {}\n", rollout.identity);
    }
    Ok(text)
}

fn why_timed_out(is_dump: bool, timeout: Option<Duration>, unsettled: Option<Duration>) -> String {
    let Some(timeout) = timeout.map(humantime::format_duration) else {
        return format!("Gave up after {} of this; set --timeout to wait longer.\n", tables::age(Patience::LIMIT));
    };
    match unsettled {
        _ if is_dump => "A dump cannot change, so waiting would time out.\n".to_owned(),
        Some(settle) => format!(
            "Timed out after {timeout}, before this had lasted {}; raise --timeout or lower --settle.\n",
            humantime::format_duration(settle)
        ),
        None => format!("Timed out after {timeout}.\n"),
    }
}
