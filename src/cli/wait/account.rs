//! The last word of `wait`: how each rollout ended, and what was left behind.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::{
    follower::{Follower, Member},
    gate::Outcome,
    patience::Patience,
};
use crate::{
    cli::{output::coloured_phase, tables},
    model::{Phase, State, Time},
    view::{Audience, Rollout, RolloutDetail, Target, Visibility},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Account {
    outcome: Outcome,
    exit_code: u8,
    elapsed_seconds: u64,
    /// Worst first.
    rollouts: Vec<Ending>,
    /// What was asked for and cannot be seen, in sentences.
    missing: Vec<String>,
    notes: Vec<String>,
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Ending {
    #[serde(flatten)]
    rollout: Rollout,
    /// `None` if it had not ended.
    outcome: Option<Outcome>,
    waiting_for: Option<String>,
    /// Every target that lacks the spec or is not ready, worst first.
    left_behind: Vec<Target>,
    #[serde(skip)]
    shown: Shown,
}

#[derive(Default)]
struct Shown {
    line: String,
    at: Option<Time>,
    most_targets: usize,
    unsettled: Option<Duration>,
}

impl Account {
    pub fn new(outcome: Outcome, elapsed: Duration, followers: &[Follower]) -> Self {
        let (mut rollouts, mut missing, mut notes) = (Vec::new(), Vec::new(), Vec::new());
        for follower in followers {
            notes.extend(follower.notes.iter().map(|note| follower.watch.prefix() + note));
            for member in follower.members() {
                notes.extend(member.edits.note.clone());
                match Ending::new(follower, member) {
                    Some(ending) => rollouts.push(ending),
                    None => missing.push(standing(follower, member)),
                }
            }
        }
        rollouts
            .sort_by_key(|it| (it.outcome == Some(Outcome::Complete), it.outcome != Some(outcome), it.rollout.phase));
        Self { outcome, exit_code: outcome as u8, elapsed_seconds: elapsed.as_secs(), rollouts, missing, notes }
    }

    pub fn text(&self, is_dump: bool, timeout: Option<Duration>) -> Result<String> {
        let is_alone = self.rollouts.len() + self.missing.len() == 1;
        let mut text = String::new();
        for ending in self
            .rollouts
            .iter()
            .filter(|it| is_alone || it.outcome != Some(Outcome::Complete) || !it.left_behind.is_empty())
        {
            text += &format!("\n{}", ending.text()?);
        }
        text.extend(self.missing.iter().map(|line| format!("\n{line}\n")));
        if let Some(at) = self.rollouts.first().and_then(|first| first.shown.at).filter(|_| !is_alone) {
            text += &format!(
                "\n{}",
                tables::rollouts(&Vec::from_iter(self.rollouts.iter().map(|it| it.rollout.clone())), at)?
            );
        }
        text.extend(self.notes.iter().map(|note| format!("Note: {note}\n")));
        if self.outcome == Outcome::TimedOut {
            let mut open = self.rollouts.iter().filter(|it| it.outcome.is_none());
            let unsettled = open.try_fold(None, |longest, it| Some(longest.max(Some(it.shown.unsettled?)))).flatten();
            text += &why_timed_out(is_dump, timeout, unsettled.filter(|_| self.missing.is_empty()));
        }
        Ok(text)
    }
}

impl Ending {
    fn new(follower: &Follower, member: &Member) -> Option<Self> {
        let (report, pipeline, snapshot) = (member.report.as_ref()?, &follower.watch.pipeline, &follower.snapshot);
        let RolloutDetail { mut rollout, mut targets, .. } = pipeline.detail(report, snapshot);
        rollout.context.clone_from(&follower.watch.context);
        // The rollout's own notes name the resources, and only these say why they cannot be read.
        let mut causes =
            if report.is_blind() { Visibility::of(snapshot, &[report.kind], &[]).warnings } else { Vec::new() };
        causes.retain(|cause| !rollout.notes.contains(cause));
        rollout.notes.extend(causes);
        targets.retain(|it| !it.up_to_date || it.state == State::NotReady);
        let shown = Shown {
            line: standing(follower, member),
            at: Some(snapshot.at),
            most_targets: pipeline.engine.lock().settings().max_blockers,
            unsettled: member.gate.confirming(),
        };
        Some(Self { rollout, outcome: member.outcome, waiting_for: member.awaits.clone(), left_behind: targets, shown })
    }

    /// No line starts with text from an object, which a CI system could take for a command.
    fn text(&self) -> Result<String> {
        let Self { rollout, left_behind, shown, .. } = self;
        let mut text = format!("{}\n", shown.line);
        let Some(at) = shown.at.filter(|_| rollout.phase != Phase::Complete) else { return Ok(text) };
        if let Some(progress) = rollout.last_progress_at.filter(|_| rollout.phase == Phase::Stalled) {
            text += &format!("No progress for {}.\n", tables::age(at.since(progress)));
        }
        let error = rollout.error.iter().filter_map(|error| Some(("Error", error.message.as_ref()?)));
        let obstacles = rollout.obstacles.iter().filter_map(|it| Some(("In the way", it.message.as_ref()?)));
        let cause = rollout.cause.iter().map(|cause| ("Cause", cause));
        for (label, line) in cause.chain(error).chain(obstacles).chain(rollout.notes.iter().map(|note| ("Note", note)))
        {
            text += &format!("{label}: {line}\n");
        }
        // A pass is the last chance to learn which targets it went on without.
        let most = if self.outcome == Some(Outcome::Complete) { usize::MAX } else { shown.most_targets };
        let (listed, unlisted) = left_behind.split_at(most.min(left_behind.len()));
        if !listed.is_empty() {
            text += &tables::targets(listed.iter(), at)?;
        }
        if !unlisted.is_empty() {
            text += &format!("{} more; see rollout-exporter status {}\n", unlisted.len(), rollout.identity);
        }
        Ok(text)
    }
}

pub fn standing(follower: &Follower, member: &Member) -> String {
    let place = follower.watch.prefix();
    let Some(report) = &member.report else {
        return format!("{place}{} {}", member.name, member.awaits.as_deref().unwrap_or_default());
    };
    let rollout = Rollout::new(report, Audience::Trusted);
    let figures = match rollout.phase {
        Phase::Empty => "it has no targets".to_owned(),
        _ => format!("{} up to date", tables::fraction(&rollout)),
    };
    let needed = follower.goal.share.zip(rollout.total).map(|(share, total)| format!("{} needed", share.of(total)));
    let lost = rollout.interrupted.then(|| "contact with the API server is lost".to_owned());
    let details = [Some(figures), needed, Some(tables::remaining(&rollout)), lost];
    let details = Vec::from_iter(details.into_iter().flatten().filter(|detail| !detail.is_empty())).join(", ");
    let confirming = member.gate.confirming().map(|settle| format!("confirming for {}", tables::age(settle)));
    let more = member.awaits.clone().or(confirming).map(|more| format!("; {more}")).unwrap_or_default();
    format!("{place}{} is {}: {details}{more}", rollout.identity, coloured_phase(rollout.phase))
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
