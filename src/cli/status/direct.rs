//! `status` from the objects themselves, in one or more clusters or in a dump.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use anyhow::{Result, bail};

use super::{Answer, Question};
use crate::{
    cli::{
        choice::{self, Choice, Watch},
        inputs::Inputs,
        pipeline::Purpose,
    },
    engine::{Health, Report, Snapshot},
    model::{Deadline, Kind, Phase, Time},
    view::{self, Audience, ClusterList, LookupError, RolloutList, TargetSearch, Visibility},
};

/// Also returns the lines for standard error.
pub(super) async fn answer(
    question: &Question<'_>,
    inputs: &Inputs,
    choice: &Choice,
    phases: &[Phase],
) -> Result<(Answer, Vec<String>)> {
    let (watches, asked) = (choice.watch(inputs, Purpose::LookOnce).await?, Instant::now());
    let (mut all, mut notes, mut misses) = (None, Vec::new(), Vec::new());
    for watch in &watches {
        let (snapshot, failure) = match watch.pipeline.first_look().await {
            Ok(snapshot) => (snapshot, None),
            // One cluster that does not answer must not hide the others.
            Err(error) if watch.context.is_some() => (watch.pipeline.snapshot(), Some(error)),
            Err(error) => return Err(error),
        };
        for named in &watch.named {
            match named.name.find(&snapshot) {
                Err(miss) if matches!(question, Question::OneRollout) || matches!(miss, LookupError::Ambiguous(_)) => {
                    return Err(choice::error(&named.name, &miss));
                }
                Err(miss) if failure.is_none() => misses.push(format!("{}{} {miss}", watch.prefix(), named.name)),
                _ => {}
            }
        }
        let keep = |report: &Report| watch.wants(report) && (phases.is_empty() || phases.contains(&report.phase));
        let targets_of = |report: &Report| watch.pipeline.engine.lock().targets(report, snapshot.at);
        let mut answer = match question {
            Question::Rollouts => Answer::Rollouts(RolloutList::new(&snapshot, Audience::Trusted, keep).collect()),
            Question::Clusters => Answer::Clusters(ClusterList::new(&snapshot, keep, &targets_of)),
            Question::Target(name) => {
                Answer::Target(TargetSearch::new(&snapshot, name, Audience::Trusted, keep, &targets_of))
            }
            Question::OneRollout => {
                let wanted = &watch.named[0].name;
                let report = wanted.find(&snapshot).map_err(|miss| choice::error(wanted, &miss))?;
                Answer::OneRollout(watch.pipeline.detail(&report, &snapshot).into())
            }
        };
        if !inputs.is_dump() {
            // The first reply may have set the clock, so it cannot be read beforehand.
            forget_first_sight(&mut answer, snapshot.at.minus(asked.elapsed() + Duration::from_secs(1)));
        }
        let shown = Vec::from_iter(snapshot.rollouts.iter().map(|report| &**report).filter(|report| keep(report)));
        if answer.is_empty() && failure.is_none() {
            notes.push(format!("{}{}", watch.prefix(), why_none(&snapshot, question, inputs.is_dump())));
        }
        notes.extend(view::Dump::remark(&snapshot));
        notes.extend(remarks(watch, &shown, question, inputs));
        all = Some(join(all, answer, watch, failure));
    }
    let Some(answer) = all.filter(|answer| misses.is_empty() || !answer.is_empty()) else { bail!(misses.join("; ")) };
    notes.splice(..0, misses.iter().map(|miss| format!("warning: {miss}")));
    let mut said = BTreeSet::new();
    notes.retain(|note| said.insert(note.clone()));
    Ok((answer, notes))
}

/// An undated state is dated from when it was first seen, which here would make an old failure look new.
fn forget_first_sight(answer: &mut Answer, began: Time) {
    let forget = |target: &mut view::Target| target.since = target.since.filter(|since| *since < began);
    match answer {
        Answer::OneRollout(detail) => detail.targets.iter_mut().for_each(forget),
        Answer::Target(search) => search.rollouts.iter_mut().flat_map(|found| &mut found.targets).for_each(forget),
        Answer::Rollouts(_) | Answer::Clusters(_) => {}
    }
}

/// Adds one cluster's answer to those of the others.
fn join(all: Option<Answer>, mut one: Answer, watch: &Watch, failure: Option<anyhow::Error>) -> Answer {
    let context = || watch.context.clone();
    let place = |visibility: &mut Visibility| {
        if let Some(failure) = &failure {
            visibility.warnings = vec![format!("{failure:#}")];
        }
        visibility.warnings.iter_mut().for_each(|warning| warning.insert_str(0, &watch.prefix()));
        visibility.blind_spots.iter_mut().for_each(|spot| spot.context = context());
    };
    match &mut one {
        Answer::Rollouts(list) => {
            place(&mut list.visibility);
            list.rollouts.iter_mut().for_each(|rollout| rollout.context = context());
            list.blocking_clusters.iter_mut().for_each(|cluster| cluster.context = context());
        }
        Answer::Clusters(list) => {
            place(&mut list.visibility);
            list.clusters.iter_mut().for_each(|cluster| cluster.context = context());
        }
        Answer::Target(search) => {
            place(&mut search.visibility);
            search.rollouts.iter_mut().for_each(|found| found.rollout.context = context());
        }
        Answer::OneRollout(_) => {}
    }
    match (all, one) {
        (Some(Answer::Rollouts(mut all)), Answer::Rollouts(one)) => {
            all.visibility.extend(one.visibility);
            all.blocking_clusters.extend(one.blocking_clusters);
            all.rollouts.extend(one.rollouts);
            all.rollouts.sort_by_key(|rollout| rollout.phase);
            Answer::Rollouts(all)
        }
        (Some(Answer::Clusters(mut all)), Answer::Clusters(one)) => {
            all.visibility.extend(one.visibility);
            all.clusters.extend(one.clusters);
            all.clusters.sort_by_key(view::Cluster::order);
            Answer::Clusters(all)
        }
        (Some(Answer::Target(mut all)), Answer::Target(one)) => {
            all.visibility.extend(one.visibility);
            all.rollouts.extend(one.rollouts);
            all.rollouts.sort_by_key(view::Found::order);
            Answer::Target(all)
        }
        (_, one) => one,
    }
}

fn remarks(watch: &Watch, shown: &[&Report], question: &Question<'_>, inputs: &Inputs) -> Vec<String> {
    let (mut lines, place) = (Vec::new(), watch.prefix());
    for report in shown.iter().filter(|report| report.deadline_is_malformed) {
        let (name, annotation) = (&report.name, Deadline::ANNOTATION);
        lines.push(format!(
            "warning: {place}{name} has a {annotation} that is neither a duration nor off; it is ignored."
        ));
    }
    let progressing = || shown.iter().filter(|report| report.phase == Phase::Progressing);
    // One rollout's own notes say the same.
    if !matches!(question, Question::OneRollout) {
        let lacking = shown.iter().flat_map(|report| &report.unseen).filter(|unseen| !unseen.may_hide_targets());
        lines.extend(BTreeSet::from_iter(lacking.map(|unseen| format!("note: {place}{}", view::describe(unseen)))));
        if matches!(question, Question::Rollouts) && progressing().any(|report| report.clock.assumed) {
            lines.push(
                "note: Where LAST-PROGRESS is -, nothing dates the work, so one look cannot tell if it is stalled."
                    .to_owned(),
            );
        }
    }
    if watch.pipeline.cluster.is_some() && progressing().next().is_some() {
        let note = "One look has no history, so a running exporter may know that what is progressing has stalled.";
        lines.push(format!("note: {note} Ask it with --server."));
    }
    if !inputs.namespace.is_empty() && watch.named.is_empty() {
        lines.push("note: --namespace leaves out the kinds that need a cluster-wide read.".to_owned());
    }
    lines
}

fn why_none(snapshot: &Snapshot, question: &Question<'_>, is_dump: bool) -> String {
    let is_there = |anchor| snapshot.health(anchor) == Some(Health::Synced);
    let (present, absent): (Vec<&Kind>, Vec<&Kind>) =
        snapshot.kinds.iter().copied().partition(|kind| kind.anchors().all(is_there));
    let (kinds, finding) = match (present.is_empty(), is_dump) {
        _ if snapshot.rollouts.is_empty() && !present.is_empty() => (present, "There is no object of the kinds"),
        (false, _) if matches!(question, Question::Clusters) => {
            return "No rollout names a managed cluster.".to_owned();
        }
        (false, _) => return "No rollouts match.".to_owned(),
        (true, true) => (absent, "The dump has none of the kinds"),
        (true, false) => (absent, "The cluster serves none of the kinds"),
    };
    let names: Vec<_> = kinds.iter().map(|kind| kind.name).collect();
    format!("No rollouts found. {finding} {}.", names.join(", "))
}
