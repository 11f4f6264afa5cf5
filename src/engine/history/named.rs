//! The history of targets that have names.

use std::time::Duration;

use crate::model::{Id, IdMap, IdSet, Message, Rollout, State, Target, Time, digest};

/// Targets that appear this close together belong to one change, not to a stream of newcomers.
const COHORT: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct NamedHistory {
    /// Every target at the last observation, sorted.
    known: Box<[Id]>,
    /// Only targets that are not `updated`, so that a settled fleet costs nothing here.
    records: IdMap<Record>,
    /// Targets whose progress has been counted in this stretch of work.
    counted: IdSet,
}

#[derive(Clone, Copy)]
struct Record {
    state: State,
    /// Survives flips between waiting, updating and failed.
    since: Time,
    /// `since` is only when the target was first seen.
    assumed: bool,
    /// Survives retries.
    failing_since: Option<Time>,
    /// Its becoming up to date, or its going, would be progress.
    outdated: bool,
    /// It has been waiting, updating or failed in this stretch of work, outside any hold.
    has_had_work: bool,
    /// When it joined, if that was during this stretch of work.
    joined: Option<Time>,
    /// A hash of the revision that it has.
    revision: u64,
    /// It had work when a new revision came, and has got nowhere since.
    missed_a_revision: bool,
}

impl Record {
    fn shown_since(&self) -> Time {
        self.failing_since.filter(|_| self.state == State::Failed).unwrap_or(self.since)
    }
}

impl NamedHistory {
    /// Returns whether any target made progress. The present stretch of work began at `start`.
    pub fn observe(&mut self, rollout: &Rollout, new_spec: bool, start: Time, now: Time) -> bool {
        let (targets, has_error, mut has_moved) = (rollout.named_targets(), rollout.error.is_some(), false);
        let mut before = std::mem::take(&mut self.records);
        let mut finished = Vec::new();
        for target in targets {
            let id = target.name.id();
            let old = before.remove(&id);
            if target.is_up_to_date() {
                finished.extend(old.filter(|old| old.outdated).map(|old| (id, old)));
            }
            if target.state != State::Updated {
                let mut record = self.record(target, old, new_spec && !rollout.follows_commits, now);
                if let Some(old) =
                    old.filter(|old| rollout.follows_commits && old.state.is_work() && record.state.is_work())
                {
                    // Commits can come faster than a healthy target applies them.
                    let moved = old.revision != record.revision && record.failing_since.is_none();
                    (has_moved, record.missed_a_revision) =
                        (has_moved || moved, !moved && (new_spec || old.missed_a_revision));
                }
                self.records.insert(id, record);
            }
        }
        finished.extend(before.into_iter().filter(|(_, retired)| retired.outdated));
        self.known = targets.iter().map(|target| target.name.id()).collect();
        self.known.sort_unstable();

        // Newcomers that come and finish must not hide an older target that is stuck.
        let working = self.records.values().filter(|record| record.state.is_work() && record.outdated);
        let oldest_work = working.map(|record| record.joined.unwrap_or(start)).chain(has_error.then_some(start)).min();
        let overtook = |record: &Record| {
            record.joined.zip(oldest_work).is_some_and(|(joined, oldest)| joined.since(oldest) > COHORT)
        };
        let counted_before = self.counted.len();
        self.counted.extend(finished.iter().filter(|(_, record)| !overtook(record)).map(|(id, _)| *id));
        let progressed = self.counted.len() > counted_before;
        // Bounds the set when targets come and go during a stall.
        self.counted.retain(|id| self.known.binary_search(id).is_ok());
        let is_hidden = |record: &Record| record.missed_a_revision && record.failing_since.is_some();
        (progressed || has_moved) && !self.records.values().any(is_hidden)
    }

    pub fn has_missed_a_revision(&self) -> bool {
        self.records.values().any(|record| record.missed_a_revision)
    }

    fn record(&self, target: &Target, old: Option<Record>, new_spec: bool, now: Time) -> Record {
        let state = target.state;
        let outdated = match state {
            State::Unknown => old.is_some_and(|old| old.outdated),
            _ => !target.is_up_to_date() && !target.is_replacement,
        };
        let is_new = old.is_none() && self.known.binary_search(&target.name.id()).is_err();
        let continued = old.filter(|old| old.state == state || (old.state.is_work() && state.is_work() && !new_spec));
        let stated = target.since.filter(|_| is_new);
        let since = continued.map(|old| old.since).or(stated).unwrap_or(now).min(now);
        let failed_now = (state == State::Failed).then(|| stated.unwrap_or(now));
        Record {
            state,
            since,
            assumed: continued.map_or(is_new && stated.is_none(), |old| old.assumed),
            failing_since: continued.and_then(|old| old.failing_since).or(failed_now).map(|time| time.min(now)),
            outdated,
            has_had_work: old.is_some_and(|old| old.has_had_work),
            joined: if is_new { Some(now) } else { old.and_then(|old| old.joined) },
            revision: digest(target.revision.as_ref().map(Message::as_str)),
            missed_a_revision: false,
        }
    }

    /// Lets each target count as progress again.
    pub fn end_stretch(&mut self) {
        self.counted = IdSet::default();
        self.records.values_mut().for_each(|record| (record.joined, record.has_had_work) = (None, false));
    }

    pub fn note_work(&mut self) {
        self.records.values_mut().for_each(|record| record.has_had_work |= record.state.is_work());
    }

    /// Whether any target that has work also had work before the hold.
    pub fn resumes(&self, targets: &[Target]) -> bool {
        let mut working = targets.iter().filter(|target| target.state.is_work());
        working.any(|target| self.records.get(&target.name.id()).is_some_and(|record| record.has_had_work))
    }

    /// Since when the target has been in its state, and whether that is only when it was first seen.
    pub fn of_target(&self, target: &Target) -> Option<(Time, bool)> {
        self.records.get(&target.name.id()).map(|record| (record.shown_since(), record.assumed))
    }

    pub fn is_failing(&self, target: &Target) -> bool {
        self.records.get(&target.name.id()).is_some_and(|record| record.failing_since.is_some())
    }

    pub fn since(&self, state: State) -> Option<Time> {
        self.records.values().filter(|record| record.state == state).map(Record::shown_since).min()
    }
}
