//! `wait`: a gate for pipelines, whose exit code says how the rollout ended.

mod gate;
mod ticker;

use std::{
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::Result;
use clap::Args;

use self::{
    gate::{Gate, Outcome, Reading},
    ticker::Ticker,
};
use super::{
    output::Palette,
    pipeline::Inputs,
    subject::{self, Subject},
    tables,
};
use crate::{
    model::{Phase, State},
    view::{Miss, Rollout, RolloutDetail},
};

const POLL_INTERVAL: Duration = Duration::from_millis(100);

const EXAMPLES: &str = "\
Exit codes:
  0 complete   1 could not run   2 bad usage   3 stalled   4 timed out   5 held
  It keeps waiting on a rollout that is empty, missing or unknown, and through an API outage.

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
    /// Give up after this long [default: never]
    #[arg(long, value_name = "DURATION", value_parser = timeout)]
    timeout: Option<Duration>,
    /// How long complete or held must last to be believed [default: 60s for nodes and machines, else 5s]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    settle: Option<Duration>,
}

/// kubectl reads a zero as "never" in one command and as "look once" in another.
fn timeout(text: &str) -> Result<Duration, &'static str> {
    let duration = humantime::parse_duration(text).ok().filter(|duration| !duration.is_zero());
    duration.ok_or("expected a duration above zero, such as 30m; leave the flag out for no limit")
}

pub async fn run(inputs: &Inputs, options: Options) -> Result<ExitCode> {
    let began = Instant::now();
    let (wanted, mut pipeline) = options.rollout.watch(inputs).await?;
    // A dump cannot change, so its first answer is its last.
    let (settle, timeout) = if inputs.is_dump() {
        (Duration::ZERO, Some(Duration::ZERO))
    } else {
        (options.settle.unwrap_or(wanted.kind.pace.settle), options.timeout)
    };
    let palette = Palette::detect();
    let (mut gate, mut ticker) = (Gate::new(settle), Ticker::new());
    let outcome = loop {
        let found = wanted.find(&mut pipeline.engine.lock(), pipeline.time.now());
        let is_late = timeout.is_some_and(|timeout| began.elapsed() >= timeout);
        let outcome = gate.observe(found.as_deref().ok().map(Reading::from), Instant::now());
        match (found, outcome.or(is_late.then_some(Outcome::TimedOut))) {
            (Err(miss @ Miss::Ambiguous(_)), _) => return Err(subject::error(&wanted, &miss)),
            (_, Some(outcome)) => break outcome,
            (Ok(report), None) => {
                let rollout = Rollout::from(&*report);
                let settling = gate.is_settling().then(|| format!("; confirming for {}", tables::age(settle)));
                let line = standing(&rollout, palette) + &settling.unwrap_or_default();
                ticker.show(line, rollout.up_to_date.zip(rollout.total))?;
            }
            (Err(Miss::Blind(sight)), None) if sight.is_only_listing() => {
                ticker.show(format!("{wanted}: reading the cluster"), None)?;
            }
            (Err(miss), None) => ticker.show(format!("{wanted} {miss}"), None)?,
        }
        pipeline.sleep(POLL_INTERVAL).await?;
    };

    let (detail, most_blockers) = {
        let mut engine = pipeline.engine.lock();
        (wanted.detail(&mut engine, pipeline.time.now()), engine.settings().max_blockers)
    };
    let mut text = match detail {
        Ok(detail) => account(detail, most_blockers, palette)?,
        Err(miss) => format!("{wanted} {miss}\n"),
    };
    if outcome == Outcome::TimedOut {
        text += &why_timed_out(inputs.is_dump(), timeout.unwrap_or_default(), gate.is_settling().then_some(settle));
    }
    ticker.finish(&text)?;
    Ok(ExitCode::from(outcome as u8))
}

fn standing(rollout: &Rollout, palette: Palette) -> String {
    let figures = match rollout.phase {
        Phase::Empty => "it has no targets".to_owned(),
        _ => format!("{} up to date", tables::fraction(rollout)),
    };
    let lost = if rollout.interrupted { "contact with the API server is lost" } else { "" };
    let details = [figures, tables::remaining(rollout, palette), lost.to_owned()];
    let details: Vec<_> = details.into_iter().filter(|detail| !detail.is_empty()).collect();
    format!("{} is {}: {}", rollout.identity, palette.phase(rollout.phase), details.join(", "))
}

/// The last word, with what is in the way unless it is complete.
fn account(detail: RolloutDetail, most_blockers: usize, palette: Palette) -> Result<String> {
    let RolloutDetail { at, rollout, mut targets } = detail;
    let mut text = standing(&rollout, palette) + "\n";
    if rollout.phase == Phase::Complete {
        return Ok(text);
    }
    if let Some(progress) = rollout.last_progress_at.filter(|_| rollout.phase == Phase::Stalled) {
        text += &format!("No progress for {}.\n", tables::age(at.since(progress)));
    }
    for line in rollout.error.iter().filter_map(|error| error.message.as_ref()).chain(&rollout.notes) {
        text += &format!("{line}\n");
    }
    targets.retain(|target| !target.up_to_date || target.state == State::NotReady);
    let unlisted = targets.drain(most_blockers.min(targets.len())..).count();
    if !targets.is_empty() {
        text += &tables::targets(&targets, at, palette)?;
    }
    if unlisted > 0 {
        text += &format!("{unlisted} more; see rollout-exporter status {}\n", rollout.identity);
    }
    Ok(text)
}

fn why_timed_out(is_dump: bool, timeout: Duration, unsettled: Option<Duration>) -> String {
    let timeout = humantime::format_duration(timeout);
    match unsettled {
        _ if is_dump => "A dump cannot change, so waiting would time out.\n".to_owned(),
        Some(settle) => format!(
            "Timed out after {timeout}, before this had lasted {}; raise --timeout or lower --settle.\n",
            humantime::format_duration(settle)
        ),
        None => format!("Timed out after {timeout}.\n"),
    }
}
