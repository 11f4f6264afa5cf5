//! The verdict on one rollout: its phase, and the figures that every output shows.

use std::time::Duration;

use super::{Cause, Clock, ClusterStandings, Gap, Settings, Unseen, feeds::Coverage, history::History};
use crate::model::{
    Counts, DrainStage, Fault, Kind, Labels, Name, Outdated, Phase, Rollout, Span, State, Target, Targets, Time,
    Versions,
};

/// A target that has not failed becomes a blocker only after this long, so that churn makes no series.
const BLOCKER_PATIENCE: Duration = Duration::from_mins(5);

/// Whatever is not known is `None`.
#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    pub kind: &'static Kind,
    pub name: Name,
    /// As in [`crate::model::Header::uid`].
    pub uid: u64,
    pub labels: Labels,
    pub phase: Phase,
    /// The resources that it needs and that cannot be read.
    pub gaps: Vec<Gap>,
    pub unseen: Vec<Unseen>,
    /// Its own object could not be decoded.
    pub unreadable: bool,
    /// A watch that it needs has just broken, so the rest may be out of date by up to `--stale-after`.
    pub interrupted: bool,
    pub paused: bool,
    pub deleting: bool,
    /// As in [`Rollout::is_provisional`].
    pub is_provisional: bool,
    /// As in [`Rollout::may_be_outdated`].
    pub may_be_outdated: bool,
    pub deadline_is_malformed: bool,
    /// Upstream publishes only counters, so its targets have no names.
    pub counters_only: bool,
    /// All in the state `unknown` while it is blind.
    pub counts: Option<Counts>,
    pub outdated: Option<Outdated>,
    pub skipped: Option<u64>,
    pub failed_since: Option<Time>,
    pub not_ready_since: Option<Time>,
    /// This process saw the longest-standing `notReady` target become so.
    pub saw_not_ready_start: bool,
    pub generation: Option<i64>,
    pub observed_generation: Option<i64>,
    pub max_concurrent: Option<u64>,
    pub clock: Clock,
    /// When a new revision came and left the clock alone, since the last progress.
    pub renewed: Option<Time>,
    /// The latest run that completed.
    pub latest_run: Span,
    pub deadline: Option<Duration>,
    /// As in [`Rollout::cluster`].
    pub cluster: Option<Name>,
    pub clusters: ClusterStandings,
    /// What is in the way, unless it is complete or empty.
    pub cause: Option<Cause>,
    pub error: Option<Fault>,
    pub obstacles: Vec<Fault>,
    pub versions: Option<Versions>,
    /// Worst first, each with its `since`.
    pub blockers: Vec<Target>,
    /// For `--explain-drains`, worst first.
    pub draining_nodes: Vec<Name>,
    /// As in [`Rollout::configuration`].
    pub configuration: Box<[Name]>,
}

impl Report {
    /// Sorts by system, kind, namespace and name.
    pub fn order(&self) -> impl Ord + '_ {
        (self.kind.system, &self.name)
    }

    pub fn is_blind(&self) -> bool {
        self.unreadable || !self.gaps.is_empty()
    }

    pub fn up_to_date(&self) -> Option<u64> {
        self.counts.filter(|_| !self.is_blind()).map(|counts| counts.up_to_date())
    }

    /// It may have more targets than were counted.
    pub fn is_partial(&self) -> bool {
        self.unseen.iter().any(Unseen::may_hide_targets)
    }

    pub fn ratio(&self) -> Option<f64> {
        let ratio = self.counts.filter(|_| !self.is_blind() && !self.is_partial())?.ratio();
        ratio.filter(|ratio| *ratio < 1.0 || !self.may_be_outdated)
    }

    /// The managed cluster that one of its targets is, or is in.
    pub fn cluster_of(&self, target: &Target) -> Option<Name> {
        self.cluster.as_ref().map(Name::as_cluster).or_else(|| target.own_cluster(self.kind))
    }

    pub fn generation_lag(&self) -> Option<i64> {
        lag(self.generation, self.observed_generation)
    }

    /// For a rollout whose inputs cannot all be read: nothing that may have changed since.
    pub(super) fn blind(rollout: &Rollout, gaps: Vec<Gap>, settings: &Settings) -> Self {
        let counts = rollout.counts().filter(|counts| counts.total() > 0).map(|counts| counts.all_unknown());
        Self {
            cause: Some(Cause::of_blindness(&gaps)),
            gaps,
            counts,
            clusters: ClusterStandings::count(rollout, counts, true),
            ..Self::bare(rollout, settings)
        }
    }

    fn bare(rollout: &Rollout, settings: &Settings) -> Self {
        let flag_for = |kind| settings.deadlines.iter().rfind(|(of, _)| *of == kind).map(|(_, deadline)| *deadline);
        let deadline = rollout.header.deadline.or_else(|| flag_for(Some(rollout.kind))).or_else(|| flag_for(None));
        Self {
            kind: rollout.kind,
            name: rollout.header.name.clone(),
            uid: rollout.header.uid,
            labels: rollout.header.labels.clone(),
            phase: Phase::Unknown,
            gaps: Vec::new(),
            unseen: Vec::new(),
            unreadable: rollout.targets == Targets::Unreadable,
            interrupted: false,
            paused: false,
            deleting: false,
            is_provisional: rollout.is_provisional,
            may_be_outdated: rollout.may_be_outdated,
            deadline_is_malformed: rollout.header.deadline_is_malformed,
            counters_only: matches!(rollout.targets, Targets::Counted(_)),
            counts: None,
            outdated: None,
            skipped: None,
            failed_since: None,
            not_ready_since: None,
            saw_not_ready_start: false,
            generation: None,
            observed_generation: None,
            max_concurrent: None,
            clock: Clock::default(),
            renewed: None,
            latest_run: Span::default(),
            cluster: rollout.cluster.clone(),
            clusters: ClusterStandings::default(),
            deadline: deadline.unwrap_or(rollout.default_deadline).duration(),
            cause: None,
            error: None,
            obstacles: Vec::new(),
            versions: None,
            blockers: Vec::new(),
            draining_nodes: Vec::new(),
            configuration: rollout.configuration.as_slice().into(),
        }
    }

    /// Also returns when the verdict may change with no object changing.
    pub(super) fn judge(
        rollout: &Rollout,
        history: &mut History,
        Coverage { unseen, interrupted_at, .. }: Coverage,
        settings: &Settings,
        now: Time,
    ) -> (Self, Option<Time>) {
        let bare = Self::bare(rollout, settings);
        let counts = rollout.counts();
        let observed_generation = history.observed_generation(rollout);
        let is_lagging = lag(rollout.header.generation, observed_generation) > Some(0);
        let work_remains = counts.is_some_and(|counts| counts.has_work())
            || is_lagging
            || rollout.error.is_some()
            || rollout.unfinished;
        let clock = history.observe(rollout, work_remains, bare.deadline, now);

        let last_allowed = bare.deadline.and_then(|deadline| clock.limit(deadline));
        let last_allowed = last_allowed.and(last_allowed.max(rollout.no_stall_before));
        let overdue = last_allowed.is_some_and(|limit| interrupted_at.unwrap_or(now).min(now) > limit);
        let phase = match phase(counts, rollout.is_held(), work_remains, overdue) {
            Phase::Complete | Phase::Empty if unseen.iter().any(Unseen::may_hide_targets) => Phase::Unknown,
            phase => phase,
        };
        history.was_stalled = phase == Phase::Stalled;

        let in_the_way = rollout.named_targets().iter().filter(|target| target.is_blocker());
        let (blockers, next_blocker_at) = blockers(
            in_the_way.map(|target| target.clone().since(history.of_target(target).map(|(since, _)| since))),
            settings.max_blockers,
            now,
        );
        let stalls_at =
            last_allowed.filter(|_| phase == Phase::Progressing).map(|limit| limit.plus(Duration::from_secs(1)));
        let recheck_at =
            [rollout.recheck_at, stalls_at, next_blocker_at].into_iter().flatten().filter(|at| *at > now).min();

        let since = |state| counts.filter(|counts| counts[state] > 0).and(history.since(state));
        let is_unfinished = !matches!(phase, Phase::Complete | Phase::Empty);
        let report = Self {
            phase,
            interrupted: interrupted_at.is_some(),
            paused: rollout.paused,
            deleting: rollout.header.deleting,
            counts,
            outdated: rollout.outdated,
            skipped: rollout.skipped,
            failed_since: since(State::Failed),
            not_ready_since: since(State::NotReady),
            saw_not_ready_start: since(State::NotReady).is_some_and(|since| history.saw_start(since)),
            generation: rollout.header.generation,
            observed_generation,
            max_concurrent: rollout.max_concurrent,
            clock,
            renewed: history.renewed.filter(|at| Some(*at) > clock.last_progress),
            clusters: ClusterStandings::count(rollout, counts, false)
                .with_blockers(rollout, history, phase, is_lagging),
            cause: is_unfinished.then(|| Cause::of(rollout, is_lagging, &unseen)),
            unseen,
            error: rollout.error.clone(),
            obstacles: if is_unfinished { rollout.obstacles.clone() } else { Vec::new() },
            versions: rollout.versions.clone(),
            blockers,
            draining_nodes: if settings.explain_drains { draining_nodes(rollout, settings) } else { Vec::new() },
            ..bare
        };
        (report, recheck_at)
    }
}

fn lag(generation: Option<i64>, observed: Option<i64>) -> Option<i64> {
    Some(generation?.saturating_sub(observed?).max(0))
}

fn phase(counts: Option<Counts>, held: bool, work_remains: bool, overdue: bool) -> Phase {
    let unheld = match counts {
        _ if work_remains && overdue => Phase::Stalled,
        _ if work_remains => Phase::Progressing,
        None => Phase::Unknown,
        Some(counts) if counts[State::Unknown] > 0 => Phase::Unknown,
        Some(counts) if counts.up_to_date() < counts.total() => Phase::Held,
        Some(counts) if counts.total() == 0 => Phase::Empty,
        Some(_) => Phase::Complete,
    };
    if held && !matches!(unheld, Phase::Complete | Phase::Empty) { Phase::Held } else { unheld }
}

/// Drains that are under way come before nodes that may merely wait their turn, and of those the ones with a known
/// blocker first.
fn draining_nodes(rollout: &Rollout, settings: &Settings) -> Vec<Name> {
    let mut draining = Vec::from_iter(rollout.named_targets().iter().filter_map(|it| Some((it, it.drain.as_ref()?))));
    draining.sort_by_key(|(target, drain)| {
        (drain.stage == DrainStage::KarpenterCandidate, target.blocked_by.is_none(), target.severity())
    });
    draining.into_iter().take(settings.max_blockers).map(|(_, drain)| drain.node.clone()).collect()
}

/// The worst targets, and when the next one has waited long enough to join them.
fn blockers(in_the_way: impl Iterator<Item = Target>, most: usize, now: Time) -> (Vec<Target>, Option<Time>) {
    let counts_from = |target: &Target| match target.state {
        State::Failed => now,
        _ => target.since.unwrap_or(now).plus(BLOCKER_PATIENCE),
    };
    let (mut blockers, young): (Vec<_>, Vec<_>) = in_the_way.partition(|target| counts_from(target) <= now);
    blockers.sort_by(|a, b| a.severity().cmp(&b.severity()));
    blockers.truncate(most);
    blockers.shrink_to_fit();
    (blockers, young.iter().map(counts_from).min())
}
