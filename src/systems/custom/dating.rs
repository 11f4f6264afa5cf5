//! Dates a rollout's work for an exporter that sees it for the first time, as after a restart or in a dump.

use super::{
    children::Found,
    format::{DatedBy, Entry, StateName},
    reader::Parent,
};
use crate::model::{Dates, IdMap, Rollout, State, Time};

pub fn date(rollout: &mut Rollout, entry: &Entry, parent: &Parent, children: &[Found<'_>], is_unobserved: bool) {
    // The end of a pause that is in the metadata need not be followed by a write that has a time.
    let mut is_dated = true;
    entry.paused.iter().for_each(|it| it.each_path(false, &mut |path, _, _| is_dated &= !path.is_under("metadata")));
    if !is_dated {
        return;
    }
    let dated_by = entry.children.as_ref().map_or(Some(DatedBy::Parent), |children| children.dated_by);
    if entry.counters.is_some() || is_unobserved {
        parent.change.date(rollout);
    } else if let Some(dates) = dated_by.and_then(|by| by_writes(rollout, entry, parent, children, by)) {
        rollout.dates = dates;
    } else if let Some(latest) = by_creation(rollout, entry, children, parent.edited) {
        parent.change.date(rollout);
        rollout.dates = rollout.dates.activity([Some(latest)]);
    } else if let Some(dates) = by_since(rollout) {
        rollout.dates = dates.activity([parent.writes.spec, parent.writes.status]);
    }
}

/// Where each step of progress is a write to the parent, or to a child.
fn by_writes(rollout: &Rollout, entry: &Entry, parent: &Parent, children: &[Found<'_>], by: DatedBy) -> Option<Dates> {
    let edited = parent.edited?;
    let mut dates = Dates::default().activity([Some(edited), Some(parent.writes.status?)]);
    for child in children.iter().flatten() {
        let written = child.writes.spec.max(child.writes.status).filter(|_| by == DatedBy::Children);
        dates = dates.activity([child.created, written]);
    }
    // A revision outside the spec starts work with no edit. Only the latest write is sure not to be before that.
    let follows_edits = entry.revision.iter().flatten().all(|path| path.is_under("spec")) && entry.owner.is_none();
    let has_work = rollout.unfinished || rollout.error.is_some() || rollout.counts().is_some_and(|it| it.has_work());
    Some(dates.work([if follows_edits { Some(edited) } else { dates.last_activity.filter(|_| has_work) }]))
}

/// Only where the work is that of children which were created for the edit, as a StatefulSet's pods are, and no child
/// can be paused. Their creation then dates the departure of the ones before them, which leaves no time behind.
fn by_creation(rollout: &Rollout, entry: &Entry, children: &[Found<'_>], edited: Option<Time>) -> Option<Time> {
    let can_pause = entry.children.as_ref()?.states.iter().any(|rule| rule.state == StateName::Paused);
    let by_name = IdMap::from_iter(children.iter().flatten().map(|child| (child.name.id(), child)));
    let (mut latest, mut has_head) = (edited?, false);
    for target in rollout.named_targets().iter().filter(|target| target.state != State::Waiting) {
        let child = by_name.get(&target.name.id())?;
        let is_work = target.state.is_work();
        has_head |= is_work;
        let last = if is_work { child.created.filter(|_| child.created >= edited)? } else { child.writes.status? };
        latest = latest.max(last).max(child.writes.spec.unwrap_or(last));
    }
    (has_head && !can_pause).then_some(latest)
}

/// Where every target that has had its turn says since when it is in its state. This needs no `managedFields`.
fn by_since(rollout: &Rollout) -> Option<Dates> {
    let started = || rollout.named_targets().iter().filter(|target| target.state != State::Waiting);
    let first = started().filter(|target| target.state.is_work()).map(|target| target.since).min()?;
    let dates = Dates::default().work([first]).activity(started().map(|target| target.since));
    started().all(|target| target.since.is_some()).then_some(dates)
}
