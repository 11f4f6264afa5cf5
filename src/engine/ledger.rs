//! One system's rollouts: which of them must be judged again, and the latest report of each.

use std::sync::Arc;

use super::{Feed, FeedId, Health, Report, Settings, feeds::Feeds, progress::Tracker};
use crate::{
    model::{Deadline, Id, IdMap, IdSet, Kind, Resource, Rollout, Target, Targets, Time},
    store::{Changes, Sink, Tally},
    systems::System,
};

pub(super) struct Ledger {
    system: Box<dyn System>,
    /// Those of the system's kinds that are reported.
    kinds: Vec<&'static Kind>,
    changes: Changes,
    entries: IdMap<Entry>,
    next_recheck: Time,
    refreshed_at: Time,
    evaluations: u64,
}

#[derive(Default)]
struct Entry {
    tracker: Tracker,
    /// `None` while a first list is under way.
    report: Option<Arc<Report>>,
    /// Its targets and dependencies, sorted.
    referents: Box<[Id]>,
    recheck_at: Option<Time>,
    warned_of_deadline: bool,
}

impl Entry {
    fn refers_to(&self, changed: &IdSet) -> bool {
        if changed.len() < self.referents.len() {
            changed.iter().any(|id| self.referents.binary_search(id).is_ok())
        } else {
            self.referents.iter().any(|id| changed.contains(id))
        }
    }
}

impl Ledger {
    pub fn new(system: Box<dyn System>, reported: &[&'static Kind]) -> Self {
        let kinds = system.kinds().into_iter().filter(|kind| reported.contains(kind)).collect();
        Self {
            system,
            kinds,
            changes: Changes::default(),
            entries: IdMap::default(),
            next_recheck: Time::MAX,
            refreshed_at: Time::MIN,
            evaluations: 0,
        }
    }

    pub fn serves(&self, system: &str) -> bool {
        self.kinds.iter().any(|kind| kind.system == system)
    }

    fn uses(&self, feed: &Feed) -> bool {
        self.kinds.iter().any(|kind| feed.serves_kind(kind))
    }

    pub fn each_table(&mut self, feed: &Feed, action: &mut impl FnMut(&mut dyn Sink, &mut Changes)) {
        if self.uses(feed) {
            for table in self.system.tables().into_iter().filter(|table| table.resource() == feed.resource) {
                action(table, &mut self.changes);
            }
        }
    }

    pub fn tally(&mut self, resource: &Resource) -> Option<Tally> {
        self.system.tables().into_iter().rfind(|table| table.resource() == resource).map(|table| table.tally())
    }

    pub fn evaluations(&self) -> u64 {
        self.evaluations
    }

    pub fn reports(&self) -> impl Iterator<Item = &Arc<Report>> {
        self.entries.values().filter_map(|entry| entry.report.as_ref())
    }

    pub fn refresh(&mut self, feeds: &Feeds, changed_feeds: &[FeedId], settings: &Settings, now: Time) {
        let clock_stepped_back = now < self.refreshed_at;
        self.refreshed_at = now;
        self.changes.everything |= clock_stepped_back;
        if changed_feeds.iter().any(|feed| self.uses(&feeds.get(*feed).feed)) {
            self.changes.everything = true;
            for table in self.system.tables() {
                let input = self.kinds.iter().flat_map(|kind| kind.inputs).find(|it| it.resource == table.resource());
                table.set_available(input.is_some_and(|input| feeds.health_of(*input) == Health::Synced));
            }
        }
        if self.changes.is_empty() && now < self.next_recheck {
            return;
        }
        let Changes { rollouts: mut due, referents, everything } = std::mem::take(&mut self.changes);
        if everything {
            due.extend(self.system.rollouts());
        }
        let is_due =
            |entry: &Entry| everything || entry.recheck_at.is_some_and(|at| at <= now) || entry.refers_to(&referents);
        due.extend(self.entries.iter().filter(|(_, entry)| is_due(entry)).map(|(id, _)| *id));
        for id in due {
            self.judge(id, feeds, settings, now);
        }
        self.next_recheck = self.entries.values().filter_map(|entry| entry.recheck_at).min().unwrap_or(Time::MAX);
    }

    fn judge(&mut self, id: Id, feeds: &Feeds, settings: &Settings, now: Time) {
        let is_reported = |rollout: &Rollout| self.kinds.contains(&rollout.kind) && feeds.is_in_scope(rollout);
        let Some(rollout) = self.system.evaluate(id, now).filter(is_reported) else {
            self.entries.remove(&id);
            return;
        };
        debug_assert_eq!(contract_breach(id, &rollout), None, "{}", rollout.header.name);
        self.evaluations += 1;
        let entry = self.entries.entry(id).or_default();
        if rollout.header.deadline_is_malformed && !entry.warned_of_deadline {
            tracing::warn!(
                rollout = %rollout.header.name,
                annotation = Deadline::ANNOTATION,
                "ignoring an annotation that is neither a duration nor off"
            );
        }
        entry.warned_of_deadline = rollout.header.deadline_is_malformed;

        let coverage = feeds.coverage(&rollout);
        let (report, recheck_at) =
            if coverage.pending || !coverage.gaps.is_empty() || rollout.targets == Targets::Unreadable {
                entry.tracker.lose_sight();
                ((!coverage.pending).then(|| Report::blind(&rollout, coverage.gaps, settings)), None)
            } else {
                let (report, recheck_at) = Report::judge(&rollout, &mut entry.tracker, coverage, settings, now);
                (Some(report), recheck_at)
            };
        entry.report = report.map(Arc::new);
        entry.recheck_at = recheck_at;
        let targets = rollout.named_targets().iter().map(|target| target.name.id());
        entry.referents = targets.chain(rollout.depends_on.iter().copied()).collect();
        entry.referents.sort_unstable();
    }

    /// Judges the targets again, which is cheaper than keeping every one of them for the few requests.
    pub fn targets(&self, report: &Report, now: Time) -> Option<Vec<Target>> {
        let entry = self.entries.get(&report.name.id())?;
        let rollout = self.system.evaluate(report.name.id(), now)?;
        let shown = |target: &Target| {
            if report.is_blind() { Target::unreadable(&target.name) } else { entry.tracker.dated(target, now) }
        };
        let mut targets: Vec<_> = rollout.named_targets().iter().map(shown).collect();
        targets.sort_by(|a, b| a.severity().cmp(&b.severity()));
        Some(targets)
    }
}

/// What a system got wrong in a way that would spoil the metrics. Checked in debug builds, so in every test.
fn contract_breach(id: Id, rollout: &Rollout) -> Option<String> {
    let targets = rollout.named_targets();
    let mut reasons = targets.iter().map(|target| target.reason).chain(rollout.error.iter().map(|error| error.reason));
    let is_listed = |reason: &&str| {
        [Target::UP_TO_DATE, Target::UNREADABLE].contains(reason) || rollout.kind.reasons.contains(reason)
    };
    if rollout.header.name.id() != id {
        Some("its name does not match its id".to_owned())
    } else if targets.iter().map(|target| target.name.id()).collect::<IdSet>().len() < targets.len() {
        Some("a target appears twice".to_owned())
    } else {
        reasons.find(|reason| !is_listed(reason)).map(|reason| format!("its kind does not list the reason {reason}"))
    }
}
