//! The progress clock: what one rollout's history says that its present objects cannot.

use std::time::Duration;

use super::{Clock, counters::CounterHistory};
use crate::model::{Id, IdMap, IdSet, Observed, Rollout, State, Target, Targets, Time};

/// Targets that appear this close together belong to one change, not to a stream of newcomers.
const COHORT: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Tracker {
    previous: Option<Glimpse>,
    clock: Clock,
    stalled: bool,
    lost_sight: bool,
    /// The object's uid, and the last generation seen observed.
    last_observed: Option<(u64, i64)>,
    /// Every target at the last observation, sorted.
    known: Box<[Id]>,
    /// Only targets that are not `updated`, so that a settled fleet costs nothing here.
    marks: IdMap<Mark>,
    /// Targets whose progress has been counted in this stretch of work.
    counted: IdSet,
    counters: CounterHistory,
}

#[derive(Clone, Copy)]
struct Glimpse {
    uid: u64,
    revision: u64,
    work_remains: bool,
    held: bool,
}

#[derive(Clone, Copy)]
struct Mark {
    state: State,
    /// Survives flips between waiting, updating and failed.
    since: Time,
    /// `since` is only when the target was first seen.
    assumed: bool,
    /// Survives retries.
    failing_since: Option<Time>,
    /// Its becoming up to date, or its going, would be progress.
    outdated: bool,
    /// When it joined, if that was during this stretch of work.
    joined: Option<Time>,
}

impl Mark {
    fn shown_since(&self) -> Time {
        self.failing_since.filter(|_| self.state == State::Failed).unwrap_or(self.since)
    }
}

impl Tracker {
    pub fn observed_generation(&mut self, rollout: &Rollout) -> Option<i64> {
        let uid = rollout.header.uid;
        match rollout.observed? {
            Observed::At(generation) => {
                // Some CRDs default it to -1.
                let generation = generation.max(0);
                self.last_observed = Some((uid, generation));
                Some(generation)
            }
            Observed::Behind => {
                let latest_possible = rollout.header.generation?.saturating_sub(1).max(0);
                let last_seen = self.last_observed.filter(|(of, _)| *of == uid);
                Some(last_seen.map_or(latest_possible, |(_, generation)| generation.min(latest_possible)))
            }
        }
    }

    pub fn lose_sight(&mut self) {
        self.lost_sight = true;
    }

    pub fn note_stalled(&mut self, stalled: bool) {
        self.stalled = stalled;
    }

    pub fn observe(&mut self, rollout: &Rollout, work_remains: bool, now: Time) -> Clock {
        let glimpse =
            Glimpse { uid: rollout.header.uid, revision: rollout.revision, work_remains, held: rollout.is_held() };
        let previous = self.previous.filter(|previous| previous.uid == glimpse.uid);
        if previous.is_none() {
            *self = Self {
                clock: rebuilt_clock(rollout, work_remains, now),
                last_observed: self.last_observed,
                ..Self::default()
            };
        }
        let new_spec = previous.is_some_and(|previous| previous.revision != glimpse.revision);
        let work_began = previous
            .is_some_and(|previous| work_remains && (!previous.work_remains || (previous.held && !glimpse.held)));
        let afresh = previous.is_none() || new_spec || work_began;

        let progressed = match &rollout.targets {
            Targets::Named(targets) => self.observe_targets(targets, rollout.error.is_some(), new_spec, now),
            Targets::Counted(counts) => self.counters.observe(counts, rollout.backlog, afresh, now),
            Targets::Unreadable | Targets::NotReported => false,
        };
        if afresh || !work_remains {
            self.counted = IdSet::default();
            self.marks.values_mut().for_each(|mark| mark.joined = None);
        }
        // Progress that went unseen cannot be ruled out, but an outage must not end a stall either.
        let unseen = std::mem::take(&mut self.lost_sight) && work_remains && !self.stalled;
        if new_spec || work_began {
            self.clock = Clock { started: Some(now), last_progress: Some(now), assumed: false };
        } else if progressed || unseen {
            self.clock.last_progress = Some(now);
            self.clock.assumed = false;
        }
        self.clock.last_progress = self.clock.last_progress.max(rollout.borrowed_progress);
        // The clock may have stepped back.
        self.clock.started = self.clock.started.map(|time| time.min(now));
        self.clock.last_progress = self.clock.last_progress.map(|time| time.min(now));
        self.previous = Some(glimpse);
        self.clock
    }

    /// Returns whether any target made progress.
    fn observe_targets(&mut self, targets: &[Target], has_error: bool, new_spec: bool, now: Time) -> bool {
        let mut before = std::mem::take(&mut self.marks);
        let mut finished = Vec::new();
        for target in targets {
            let id = target.name.id();
            let old = before.remove(&id);
            if target.is_up_to_date() {
                finished.extend(old.filter(|old| old.outdated).map(|old| (id, old)));
            }
            if target.state != State::Updated {
                let mark = self.mark(target, old, new_spec, now);
                self.marks.insert(id, mark);
            }
        }
        finished.extend(before.into_iter().filter(|(_, retired)| retired.outdated));
        self.known = targets.iter().map(|target| target.name.id()).collect();
        self.known.sort_unstable();

        // Newcomers that come and finish must not hide an older target that is stuck.
        let start = self.clock.started.unwrap_or(now);
        let working = self.marks.values().filter(|mark| mark.state.is_work() && mark.outdated);
        let oldest_work = working.map(|mark| mark.joined.unwrap_or(start)).chain(has_error.then_some(start)).min();
        let overtook =
            |mark: &Mark| mark.joined.zip(oldest_work).is_some_and(|(joined, oldest)| joined.since(oldest) > COHORT);
        let counted_before = self.counted.len();
        self.counted.extend(finished.iter().filter(|(_, mark)| !overtook(mark)).map(|(id, _)| *id));
        let progressed = self.counted.len() > counted_before;
        // Bounds the set when targets come and go during a stall.
        self.counted.retain(|id| self.known.binary_search(id).is_ok());
        progressed
    }

    fn mark(&self, target: &Target, old: Option<Mark>, new_spec: bool, now: Time) -> Mark {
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
        Mark {
            state,
            since,
            assumed: continued.map_or(is_new && stated.is_none(), |old| old.assumed),
            failing_since: continued.and_then(|old| old.failing_since).or(failed_now).map(|time| time.min(now)),
            outdated,
            joined: if is_new { Some(now) } else { old.and_then(|old| old.joined) },
        }
    }

    /// The target, with `since` no later than when it was first seen in its state.
    pub fn timed(&self, target: &Target) -> Target {
        target.clone().since(self.marks.get(&target.name.id()).map(Mark::shown_since))
    }

    /// Like [`Self::timed`], but a state that is undated and only just seen has no `since`.
    pub fn dated(&self, target: &Target, now: Time) -> Target {
        let since = match self.marks.get(&target.name.id()) {
            Some(mark) => Some(mark.shown_since()).filter(|since| !mark.assumed || *since < now),
            None => target.since.map(|since| since.min(now)),
        };
        target.clone().since(since)
    }

    pub fn longest_standing(&self, state: State) -> Option<Time> {
        let named = self.marks.values().filter(|mark| mark.state == state).map(Mark::shown_since).min();
        named.or_else(|| self.counters.since(state))
    }
}

/// The clock at first sight, from the objects' own timestamps.
fn rebuilt_clock(rollout: &Rollout, work_remains: bool, now: Time) -> Clock {
    if work_remains && rollout.started.is_none() {
        return Clock { started: Some(now), last_progress: Some(now), assumed: true };
    }
    Clock { started: rollout.started, last_progress: rollout.started.max(rollout.last_activity), assumed: false }
}
