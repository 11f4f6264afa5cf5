//! A progress bar on a terminal, and otherwise a log that suits a CI system.

use std::{
    collections::{HashMap, HashSet},
    time::{Duration, Instant},
};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::{
    account::standing,
    follower::{Follower, Member},
    gate::Outcome,
};
use crate::{
    cli::{
        output::{Format, print, remark},
        tables::age,
    },
    model::{Phase, State, digest},
};

/// Between two lines about one rollout, unless its phase changes.
const SHORTEST_GAP: Duration = Duration::from_secs(10);
/// Under a minute, after which some runners take a job for dead.
const LONGEST_SILENCE: Duration = Duration::from_secs(50);

pub struct Ticker {
    bar: ProgressBar,
    format: Format,
    began: Instant,
    pace: Pace,
    /// Hashes of the failures and notes that have been printed.
    told: HashSet<u64>,
}

/// Decides which lines are worth printing.
struct Pace {
    /// For each rollout, by a hash of its name: its last line, the stage that it was at, and when that was printed.
    last: HashMap<u64, (String, Stage, Instant)>,
    spoke_at: Instant,
}

/// A change of this is printed at once: the phase, whether contact is lost, and whether something else is awaited.
type Stage = (Option<Phase>, bool, bool);

impl Pace {
    fn admits(&mut self, rollout: u64, line: &str, stage: Stage, now: Instant) -> bool {
        let is_news = self
            .last
            .get(&rollout)
            .is_none_or(|(last, was, at)| *was != stage || (last != line && now.duration_since(*at) >= SHORTEST_GAP));
        if is_news {
            self.last.insert(rollout, (line.to_owned(), stage, now));
            self.spoke_at = now;
        }
        is_news
    }

    fn needs_a_sign_of_life(&mut self, now: Instant) -> bool {
        let is_due = now.duration_since(self.spoke_at) >= LONGEST_SILENCE;
        self.spoke_at = if is_due { now } else { self.spoke_at };
        is_due
    }
}

impl Ticker {
    pub fn new(began: Instant, format: Format) -> Self {
        let target = if format == Format::Json { ProgressDrawTarget::stderr() } else { ProgressDrawTarget::stdout() };
        let bar = ProgressBar::with_draw_target(Some(1), target);
        if let Ok(style) = ProgressStyle::with_template("[{bar:20}] {elapsed:>3} {msg}") {
            bar.set_style(style.progress_chars("=> "));
        }
        Self { bar, format, began, pace: Pace { last: HashMap::new(), spoke_at: began }, told: HashSet::new() }
    }

    pub fn show(&mut self, followers: &[Follower]) -> Result<()> {
        let members = || followers.iter().flat_map(|follower| follower.members().map(move |member| (follower, member)));
        let own_notes = |it: &Follower| Vec::from_iter(it.notes.iter().map(|note| it.watch.prefix() + note));
        let failures = members().flat_map(|(follower, member)| failures(follower, member));
        for line in followers.iter().flat_map(own_notes).chain(failures) {
            if self.told.insert(digest(&line)) {
                self.say(&line)?;
            }
        }
        let open = || members().filter(|(_, member)| member.outcome != Some(Outcome::Complete));
        let summary = || match (open().count(), open().next().map(|(follower, member)| standing(follower, member))) {
            (1, Some(line)) => line,
            (count, line) => format!("{count} of {} to go. {}", members().count(), line.unwrap_or_default()),
        };
        if !self.bar.is_hidden() {
            let counts = || members().filter_map(|(_, member)| member.report.as_ref()?.counts);
            // A length of zero would draw a full bar.
            self.bar.set_length(counts().map(|counts| counts.total()).sum::<u64>().max(1));
            self.bar.set_position(counts().map(|counts| counts.up_to_date()).sum());
            self.bar.set_message(anstream::adapter::strip_str(&summary()).to_string());
            return Ok(());
        }
        let now = Instant::now();
        for (follower, member) in members() {
            let report = member.report.as_ref();
            let stage = (report.map(|it| it.phase), report.is_some_and(|it| it.interrupted), member.awaits.is_some());
            let line = standing(follower, member);
            // Nothing but the line itself tells a first list from a missing rollout.
            let key = digest((
                &follower.watch.context,
                &member.name,
                report.is_none().then(|| line.contains("is being read")),
            ));
            if self.pace.admits(key, &line, stage, now) {
                self.say(&line)?;
            }
        }
        if self.pace.needs_a_sign_of_life(now) { self.say(&format!("Still waiting: {}", summary())) } else { Ok(()) }
    }

    /// The time comes first, so that no line starts with text from an object.
    fn say(&self, line: &str) -> Result<()> {
        let line = format!("[{:>6}] {line}", age(self.began.elapsed()));
        self.bar.suspend(|| match self.format {
            Format::Table => print(&format!("{line}\n")),
            Format::Json => {
                remark(&anstream::adapter::strip_str(&line).to_string());
                Ok(())
            }
        })
    }
}

fn failures(follower: &Follower, member: &Member) -> Vec<String> {
    let Some(report) = member.report.as_ref().filter(|_| member.awaits.is_none()) else { return Vec::new() };
    let error = report.error.iter().map(|error| ("has an error".to_owned(), error.reason, &error.message));
    let failed = report.blockers.iter().filter(|target| target.state == State::Failed);
    let failed = failed.map(|target| (format!("failed on {}", target.name), target.reason, &target.message));
    let line = |(what, reason, message): (String, &str, &Option<crate::model::Message>)| {
        format!(
            "{}{} {what}: {}",
            follower.watch.prefix(),
            report.name,
            message.as_ref().map_or(reason, |it| it.as_str())
        )
    };
    error.chain(failed).map(line).collect()
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_busy_rollout_gets_a_line_every_ten_seconds_and_a_quiet_one_within_a_minute() {
        let start = Instant::now();
        let mut pace = Pace { last: HashMap::new(), spoke_at: start };
        let spoken = (0..200).filter(|second| {
            let phase = if *second < 25 { Phase::Progressing } else { Phase::Held };
            let now = start + Duration::from_secs(*second);
            pace.admits(1, &second.min(&25).to_string(), (Some(phase), false, false), now)
                || pace.needs_a_sign_of_life(now)
        });
        assert_eq!(Vec::from_iter(spoken), [0, 10, 20, 25, 75, 125, 175]);
    }
}
