//! One system's rollouts: which of them must be judged again, and the latest report of each.

use std::{collections::BTreeSet, sync::Arc};

use super::{Drains, Feed, FeedId, Health, Report, Settings, Totals, feeds::Feeds, history::History};
use crate::{
    model::{Deadline, Id, IdMap, Kind, Phase, Resource, Rollout, Target, Targets, Time},
    store::{Changes, Index, ObjectCounts, Sink},
    systems::System,
};

pub(super) struct Evaluator {
    system: Box<dyn System>,
    /// Those of the system's kinds that are reported.
    kinds: Vec<&'static Kind>,
    /// One for each of those kinds.
    totals: Vec<Totals>,
    /// As in [`super::Selection::includes_parts`].
    includes_parts: bool,
    changes: Changes,
    entries: IdMap<Entry>,
    /// The rollouts that depend on each key.
    dependents: Index,
    rechecks: BTreeSet<(Time, Id)>,
    refreshed_at: Time,
    pub evaluations: u64,
}

/// What the engine holds for all systems.
#[derive(Clone, Copy)]
pub(super) struct Shared<'a> {
    pub feeds: &'a Feeds,
    pub drains: Option<&'a Drains>,
    pub settings: &'a Settings,
}

#[derive(Default)]
struct Entry {
    history: History,
    /// `None` while a first list is under way, and for a part of another rollout.
    report: Option<Arc<Report>>,
    /// Sorted.
    depends_on: Box<[Id]>,
    recheck_at: Option<Time>,
    warned_of_deadline: bool,
}

impl Evaluator {
    pub fn new(system: Box<dyn System>, reported: &[&'static Kind], includes_parts: bool) -> Self {
        let kinds = Vec::from_iter(system.kinds().into_iter().filter(|kind| reported.contains(kind)));
        Self {
            totals: vec![Totals::default(); kinds.len()],
            kinds,
            includes_parts,
            system,
            changes: Changes::default(),
            entries: IdMap::default(),
            dependents: Index::default(),
            rechecks: BTreeSet::new(),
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

    pub fn object_counts(&mut self, resource: &Resource) -> Option<ObjectCounts> {
        self.system.tables().into_iter().rfind(|table| table.resource() == resource).map(|table| table.object_counts())
    }

    pub fn reports(&self) -> impl Iterator<Item = &Arc<Report>> {
        self.entries.values().filter_map(|entry| entry.report.as_ref())
    }

    pub fn totals(&self) -> impl Iterator<Item = (&'static Kind, Totals)> {
        self.kinds.iter().copied().zip(self.totals.iter().cloned())
    }

    /// Has the rollouts that depend on these keys judged again.
    pub fn touch(&mut self, keys: &[Id]) {
        self.changes.keys.extend(keys.iter().filter(|key| !self.dependents.get(**key).is_empty()));
    }

    pub fn step_clock(&mut self, from: Time, to: Time) {
        self.entries.values_mut().for_each(|entry| entry.history.step_clock(from, to));
        self.changes.everything = true;
    }

    pub fn refresh(&mut self, shared: Shared<'_>, changed_feeds: &[FeedId], now: Time) {
        let feeds = shared.feeds;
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
        let Changes { keys: mut due, everything } = std::mem::take(&mut self.changes);
        if everything || !due.is_empty() {
            self.system.clear_cache();
        }
        if everything {
            due.extend(self.system.rollouts().into_iter().chain(self.entries.keys().copied()));
        }
        // A rollout's id is a key too, so a change passes along a chain of rollouts.
        let mut pending = Vec::from_iter(due.iter().copied());
        while let Some(key) = pending.pop() {
            pending.extend(self.dependents.get(key).iter().filter(|dependent| due.insert(**dependent)));
        }
        due.extend(self.rechecks.iter().take_while(|(at, _)| *at <= now).map(|(_, id)| *id));
        for id in due {
            self.judge(id, shared, !everything, now);
        }
    }

    /// `is_event` says that the change has just happened. One that a list brings can be of any age.
    fn judge(&mut self, id: Id, Shared { feeds, drains, settings }: Shared<'_>, is_event: bool, now: Time) {
        let is_reported = |rollout: &Rollout| {
            self.kinds.contains(&rollout.kind) && feeds.is_in_scope(rollout) && !feeds.is_passed_over(rollout.kind)
        };
        let rollout = self.system.evaluate(id, now).filter(is_reported);
        if let Some(at) = self.entries.get(&id).and_then(|entry| entry.recheck_at) {
            self.rechecks.remove(&(at, id));
        }
        let Some(mut rollout) = rollout else {
            self.entries.remove(&id).inspect(|entry| self.dependents.update(id, &entry.depends_on, &[]));
            return;
        };
        debug_assert_eq!(rollout.header.name.id(), id, "{}", rollout.header.name);
        self.evaluations += 1;
        if settings.explain_drains {
            let nodes = rollout.named_targets().iter().filter_map(|target| Some(target.drain.as_ref()?.node.id()));
            rollout.depends_on.extend(Vec::from_iter(nodes));
        }
        drains.inspect(|drains| drains.explain(&mut rollout, now));
        let entry = self.entries.entry(id).or_default();
        let is_shown = self.includes_parts || !rollout.is_part;
        if rollout.header.deadline_is_malformed && !entry.warned_of_deadline {
            tracing::warn!(
                rollout = %rollout.header.name,
                annotation = Deadline::ANNOTATION,
                "ignoring an annotation that is neither a duration nor off"
            );
        }
        entry.warned_of_deadline = rollout.header.deadline_is_malformed;

        let coverage = feeds.coverage(&rollout);
        let (report, recheck_at) = if !is_shown {
            // Its entry stays, so that it is judged again when the rollout that claims it goes.
            (None, None)
        } else if coverage.pending || !coverage.gaps.is_empty() || rollout.targets == Targets::Unreadable {
            entry.history.was_blind = true;
            ((!coverage.pending).then(|| Report::blind(&rollout, coverage.gaps, settings)), None)
        } else {
            let history = entry.history.of(&rollout);
            let (is_new_spec, at) = (history.is_new_spec(&rollout), (is_event && !history.was_blind).then_some(now));
            let (report, recheck_at) = Report::judge(&rollout, history, coverage, settings, now);
            let ending = history.time_run(&rollout, report.phase, is_new_spec, at);
            if let Some((ending, index)) = ending.zip(self.kinds.iter().position(|kind| *kind == rollout.kind)) {
                self.totals[index].add(&ending);
            }
            (Some(Report { latest_run: history.latest_run(), ..report }), recheck_at)
        };
        report.iter().for_each(|report| log_change(entry.report.as_ref().map(|it| it.phase), report, is_event));
        entry.report = report.map(Arc::new);
        entry.recheck_at = recheck_at;
        self.rechecks.extend(recheck_at.map(|at| (at, id)));
        rollout.depends_on.sort_unstable();
        rollout.depends_on.dedup();
        self.dependents.update(id, &entry.depends_on, &rollout.depends_on);
        entry.depends_on = rollout.depends_on.into();
    }

    /// Whether a first look at that time would give some rollout another phase.
    pub fn differs_at(&self, Shared { feeds, settings, .. }: Shared<'_>, time: Time) -> bool {
        self.reports().filter(|report| !report.is_blind()).any(|report| {
            self.system.evaluate(report.name.id(), time).is_some_and(|rollout| {
                let (coverage, mut history) = (feeds.coverage(&rollout), History::default());
                Report::judge(&rollout, history.of(&rollout), coverage, settings, time).0.phase != report.phase
            })
        })
    }

    /// Judges the targets again, which is cheaper than keeping every one of them for the few requests.
    pub fn targets(&self, report: &Report, drains: Option<&Drains>, now: Time) -> Option<Vec<Target>> {
        let entry = self.entries.get(&report.name.id())?;
        let mut rollout = self.system.evaluate(report.name.id(), now)?;
        drains.inspect(|drains| drains.explain(&mut rollout, now));
        let shown = |target: &Target| match entry.history.of_target(target) {
            _ if report.is_blind() => Target::unreadable(&target.name),
            // A state that is undated and only just seen has no `since`.
            Some((since, is_assumed)) => target.clone().since(Some(since).filter(|_| !is_assumed || since < now)),
            None => target.clone().since(target.since.map(|since| since.min(now))),
        };
        let mut targets: Vec<_> = rollout.named_targets().iter().map(shown).collect();
        targets.sort_by(|a, b| a.severity().cmp(&b.severity()));
        Some(targets)
    }
}

/// So that a log store holds the timeline. The settled rollouts of a first list would only flood it.
fn log_change(from: Option<Phase>, report: &Report, is_event: bool) {
    let is_news = from.is_some() || is_event || !matches!(report.phase, Phase::Complete | Phase::Empty);
    if is_news && from != Some(report.phase) {
        tracing::info!(
            system = report.kind.system,
            kind = report.kind.name,
            rollout_namespace = Some(report.name.namespace()).filter(|namespace| !namespace.is_empty()),
            rollout = report.name.name(),
            from = from.map(Phase::as_str),
            phase = report.phase.as_str(),
            reason = report.cause.as_ref().map(|cause| cause.reason),
            cause = report.cause.as_ref().map(|cause| &*cause.line),
            "phase changed"
        );
    }
}
