//! Takes objects from a source, has the systems judge the rollouts that they touch, and keeps a
//! report of each. It does no I/O, and every method that needs the time is told it.

mod cause;
mod clusters;
mod drains;
mod dump;
mod evaluator;
mod feed;
mod feeds;
mod history;
mod report;
mod selection;
mod totals;

use std::{sync::Arc, time::Duration};

pub use cause::Cause;
pub use clusters::ClusterStandings;
pub use drains::{BUDGETS, Drains, PODS};
pub use dump::{Dating, DumpTime};
pub use feed::{Feed, FeedId, Health};
pub use feeds::{FeedFailure, FeedStatus, Gap, ResourceReport, Unseen};
pub use history::{Clock, Outcome};
pub use report::Report;
pub use selection::Selection;
pub use totals::Totals;

use self::{
    evaluator::{Evaluator, Shared},
    feeds::Feeds,
};
use crate::{
    model::{Deadline, Kind, Name, Resource, Target, Time},
    store::{Changes, Sink},
    systems::System,
    wire::{Meta, Raw},
};

pub type SharedEngine = Arc<parking_lot::Mutex<Engine>>;

/// Each costs a request a minute.
const MOST_DRAINING_NODES: usize = 100;

#[derive(Clone, Debug)]
pub struct Settings {
    /// Each for one kind, or for all. One for a kind wins, and otherwise the last.
    pub deadlines: Vec<(Option<&'static Kind>, Deadline)>,
    pub max_blockers: usize,
    pub stale_after: Duration,
    /// How long a first list may keep failing before it counts as stale, where that is sooner.
    pub first_list_patience: Duration,
    /// An engine that is not told the time for longer than this has been suspended.
    pub longest_idle: Duration,
    pub explain_drains: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            deadlines: Vec::new(),
            max_blockers: 10,
            stale_after: Duration::from_mins(3),
            first_list_patience: Duration::MAX,
            longest_idle: Duration::MAX,
            explain_drains: false,
        }
    }
}

/// Everything that is served, as of one moment.
#[derive(Debug)]
pub struct Snapshot {
    pub at: Time,
    pub kinds: Vec<&'static Kind>,
    /// In no particular order, so that each view sorts only what it shows.
    pub rollouts: Vec<Arc<Report>>,
    /// Of the kinds that are installed.
    pub totals: Vec<(&'static Kind, Totals)>,
    pub feeds: Vec<FeedStatus>,
    pub resources: Vec<ResourceReport>,
    pub dump: Option<DumpTime>,
}

impl Snapshot {
    /// Whether rollouts of these kinds may have no report yet, since a first list is under way.
    pub fn is_listing(&self, kinds: &[&'static Kind]) -> bool {
        let is_awaited =
            |it: &&FeedStatus| it.health == Health::Syncing && !(it.feed.is_optional && it.failure.is_some());
        self.feeds.iter().filter(is_awaited).any(|it| kinds.iter().any(|kind| it.feed.serves_kind(kind)))
    }

    fn is_installed(&self, kind: &Kind) -> bool {
        kind.anchors().all(|anchor| !matches!(self.health(anchor), Some(Health::Absent | Health::NotInDump)))
    }

    /// The worst over the namespaces that are reported.
    pub fn health(&self, resource: &Resource) -> Option<Health> {
        let is_its = |status: &&FeedStatus| status.feed.resource == resource && status.feed.excluded.is_empty();
        self.feeds.iter().filter(is_its).map(|status| status.health).max()
    }
}

pub struct Engine {
    settings: Settings,
    kinds: Vec<&'static Kind>,
    feeds: Feeds,
    evaluators: Vec<Evaluator>,
    /// `None` until pods have been read.
    drains: Option<Drains>,
    dump: Option<DumpTime>,
    last_awake: Time,
    suspensions: u64,
}

impl Engine {
    pub fn new(systems: Vec<Box<dyn System>>, selection: Selection, settings: Settings, now: Time) -> Self {
        let feeds = Feeds::new(Feed::plan(&selection), now);
        let Selection { kinds, includes_parts, .. } = selection;
        let chosen = systems.into_iter().filter(|system| system.kinds().iter().any(|kind| kinds.contains(kind)));
        let evaluators = chosen.map(|system| Evaluator::new(system, &kinds, includes_parts)).collect();
        Self { feeds, kinds, evaluators, settings, drains: None, dump: None, last_awake: now, suspensions: 0 }
    }

    pub fn shared(self) -> SharedEngine {
        Arc::new(parking_lot::Mutex::new(self))
    }

    pub fn kinds(&self) -> &[&'static Kind] {
        &self.kinds
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// What a source has to deliver.
    pub fn feeds(&self) -> Vec<Feed> {
        self.feeds.all().iter().map(|status| status.feed.clone()).collect()
    }

    fn each_table(&mut self, feed: FeedId, mut action: impl FnMut(&mut dyn Sink, &mut Changes)) {
        for evaluator in &mut self.evaluators {
            evaluator.each_table(&self.feeds.get(feed).feed, &mut action);
        }
    }

    pub fn begin_list(&mut self, feed: FeedId) {
        self.each_table(feed, |table, _| table.begin_list(feed.0));
    }

    pub fn stage(&mut self, feed: FeedId, raw: Raw<'_>, now: Time) {
        self.feeds.set_failure(feed, None);
        self.each_table(feed, |table, _| table.stage(feed.0, raw, now));
    }

    pub fn commit_list(&mut self, feed: FeedId, now: Time) {
        self.each_table(feed, |table, changes| table.commit_list(feed.0, changes));
        self.set_health(feed, Health::Synced, now);
    }

    /// Adds or replaces one object. Returns its metadata, if even that could be read.
    pub fn apply(&mut self, feed: FeedId, raw: Raw<'_>, now: Time) -> Option<Meta> {
        let mut meta = None;
        self.each_table(feed, |table, changes| meta = table.apply(feed.0, raw, now, changes));
        meta
    }

    pub fn delete(&mut self, feed: FeedId, meta: &Meta) {
        self.each_table(feed, |table, changes| table.delete(meta, changes));
    }

    /// Records an answer from the source. An absent resource loses its objects. A forbidden one
    /// keeps them unless it is optional, so that its rollouts turn unknown and do not vanish.
    pub fn set_health(&mut self, feed: FeedId, health: Health, now: Time) {
        let is_gone =
            health == Health::Absent || (health == Health::Forbidden && self.feeds.get(feed).feed.is_optional);
        if is_gone && self.health(feed) != health {
            self.each_table(feed, |table, changes| {
                table.begin_list(feed.0);
                table.commit_list(feed.0, changes);
            });
        }
        self.feeds.answered(feed, health, now);
    }

    /// Changes may be going unseen, so no rollout that needs the feed turns stalled until the next answer.
    pub fn interrupt(&mut self, feed: FeedId, now: Time) {
        self.feeds.interrupt(feed, now);
    }

    /// How often the process has been suspended. What arrived meanwhile still waits in buffers, so each time
    /// interrupts every feed, and a source must not pass off those buffers as contact.
    pub fn suspensions(&mut self, now: Time) -> u64 {
        if now.since(self.last_awake) > self.settings.longest_idle {
            self.note_suspension();
        }
        self.last_awake = now;
        self.suspensions
    }

    pub fn note_suspension(&mut self) {
        self.suspensions += 1;
        self.feeds.interrupt_all(self.last_awake);
    }

    /// The time that the engine is told is about to jump, although none has passed.
    pub fn step_clock(&mut self, from: Time, to: Time) {
        self.suspensions(from);
        self.last_awake = to;
        self.feeds.step_clock(from, to);
        self.evaluators.iter_mut().for_each(|evaluator| evaluator.step_clock(from, to));
    }

    /// The nodes whose pods are worth reading: the worst few of each rollout.
    pub fn draining_nodes(&self) -> Vec<Name> {
        let reports = self.evaluators.iter().flat_map(Evaluator::reports);
        let mut nodes = Vec::from_iter(reports.flat_map(|report| report.draining_nodes.iter().enumerate()));
        nodes.sort();
        nodes.into_iter().take(MOST_DRAINING_NODES).map(|(_, node)| node.clone()).collect()
    }

    /// Whether a first explanation of a drain is still to come.
    pub fn awaits_drains(&self) -> bool {
        self.drains.is_none() && !self.draining_nodes().is_empty()
    }

    pub fn set_drains(&mut self, drains: Drains) {
        let nodes = Vec::from_iter(self.drains.iter().chain([&drains]).flat_map(Drains::nodes));
        self.evaluators.iter_mut().for_each(|evaluator| evaluator.touch(&nodes));
        self.drains = Some(drains);
    }

    pub fn note_failure(&mut self, feed: FeedId, failure: FeedFailure) {
        self.feeds.set_failure(feed, Some(failure));
    }

    /// A file of a dump may hold objects of the feed and could not be read, so nothing that uses them is complete.
    pub fn note_unread_file(&mut self, feed: FeedId, file: &str) {
        self.feeds.note_unread_file(feed, file);
    }

    pub fn health(&self, feed: FeedId) -> Health {
        self.feeds.get(feed).health
    }

    /// Whether every resource has been listed, found absent or refused.
    pub fn is_ready(&self) -> bool {
        self.feeds.all_answered()
    }

    /// Judges again what has changed or come due. Cheap when nothing has.
    pub fn refresh(&mut self, now: Time) {
        self.suspensions(now);
        self.feeds.expire(&self.settings, now);
        let changed = self.feeds.take_changed();
        let shared = Shared { feeds: &self.feeds, drains: self.drains.as_ref(), settings: &self.settings };
        for evaluator in &mut self.evaluators {
            evaluator.refresh(shared, &changed, now);
        }
    }

    pub fn snapshot(&mut self, now: Time) -> Snapshot {
        self.refresh(now);
        let rollouts = self.evaluators.iter().flat_map(Evaluator::reports).cloned().collect();
        let evaluators = &mut self.evaluators;
        let resources = self.feeds.reports(&self.kinds, |system, resource| {
            let of_system = evaluators.iter_mut().filter(|evaluator| evaluator.serves(system));
            of_system
                .filter_map(|evaluator| evaluator.object_counts(resource))
                .max_by_key(|object_counts| object_counts.objects)
        });
        let feeds = self.feeds.all().to_vec();
        let mut snapshot = Snapshot {
            at: now,
            kinds: self.kinds.clone(),
            rollouts,
            totals: Vec::new(),
            feeds,
            resources,
            dump: self.dump,
        };
        let totals = self.evaluators.iter().flat_map(Evaluator::totals);
        snapshot.totals = totals.filter(|(kind, _)| snapshot.is_installed(kind)).collect();
        snapshot
    }

    /// All the named targets of a rollout in the latest snapshot, worst first.
    pub fn targets(&self, report: &Report, now: Time) -> Vec<Target> {
        self.evaluators
            .iter()
            .find_map(|evaluator| evaluator.targets(report, self.drains.as_ref(), now))
            .unwrap_or_default()
    }

    /// How many times a rollout has been judged.
    pub fn evaluations(&self) -> u64 {
        self.evaluators.iter().map(|evaluator| evaluator.evaluations).sum()
    }
}
