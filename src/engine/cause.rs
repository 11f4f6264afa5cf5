//! One line on what is in a rollout's way. It is made of our own words and the names of objects, so
//! anyone may read it.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{Gap, Unseen};
use crate::model::{AsReason, CommonReason, Fault, Kind, Message, Rollout, State, Targets, shorten};

const MOST_PARTS: usize = 3;
const MOST_NAMES: usize = 2;
const MAX_NAME_BYTES: usize = 300;

#[derive(Clone, Debug, PartialEq)]
pub struct Cause {
    /// That of the first part of the line.
    pub reason: &'static str,
    pub line: Box<str>,
}

/// The order of the line's parts: what most likely explains the rest comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Hold,
    Error,
    Lag,
    /// Targets that have failed, or whose blocker is known.
    Explained(State),
    Obstacle,
    Unexplained(State),
    /// Unready targets that have the spec, which hold nothing up unless they use up a budget.
    Sick,
}

struct Part {
    rank: Rank,
    targets: u64,
    reason: &'static str,
    text: String,
}

impl Cause {
    pub(super) fn of(rollout: &Rollout, is_lagging: bool, unseen: &[Unseen]) -> Self {
        let kind = rollout.kind;
        let common = |rank, reason| Part::of_fault(kind, rank, &Fault::new(reason, None));
        let whole = [
            (rollout.header.deleting, Rank::Hold, CommonReason::RolloutDeleting),
            (rollout.paused, Rank::Hold, CommonReason::RolloutPaused),
            (is_lagging, Rank::Lag, CommonReason::SpecNotObserved),
            (unseen.iter().any(Unseen::may_hide_targets), Rank::Sick, CommonReason::ResourceUnavailable),
        ];
        let mut parts = Vec::from_iter(whole.into_iter().filter(|it| it.0).map(|(_, rank, why)| common(rank, why)));
        parts.extend(rollout.error.iter().map(|error| Part::of_fault(kind, Rank::Error, error)));
        parts.extend(rollout.obstacles.iter().map(|obstacle| Part::of_fault(kind, Rank::Obstacle, obstacle)));
        parts.extend(of_targets(rollout));
        if parts.iter().all(|part| part.rank == Rank::Sick) && (rollout.unfinished || parts.is_empty()) {
            let is_silent = rollout.targets == Targets::NotReported;
            parts
                .push(common(Rank::Sick, if is_silent { CommonReason::NotReported } else { CommonReason::Unfinished }));
        }
        parts.sort_by_key(|part| (part.rank, Reverse(part.targets)));
        let mut texts = Vec::from_iter(parts.iter().take(MOST_PARTS).map(|part| part.text.as_str()));
        texts.extend((parts.len() > MOST_PARTS).then_some("and more"));
        Self { reason: parts[0].reason, line: texts.join("; ").into() }
    }

    /// With no gap, it is the rollout's own object that cannot be decoded.
    pub(super) fn of_blindness(gaps: &[Gap]) -> Self {
        let resources = Vec::from_iter(gaps.iter().map(|gap| gap.resource.to_string()));
        let (reason, line) = match resources.join(", ").as_str() {
            "" => (CommonReason::Unreadable, "its own object cannot be decoded".to_owned()),
            resources => (CommonReason::ResourceUnavailable, format!("cannot read {resources}")),
        };
        Self { reason: reason.as_str(), line: line.into() }
    }
}

impl Part {
    fn of_fault(kind: &Kind, rank: Rank, fault: &Fault) -> Self {
        let words =
            kind.words_for(fault.reason).last().map_or_else(|| format!("error {}", fault.reason), str::to_owned);
        let name = fault.blocked_by.as_ref().map(|name| format!(": {}", shorten(name.as_str(), MAX_NAME_BYTES)));
        Self { rank, targets: 0, reason: fault.reason, text: words + &name.unwrap_or_default() }
    }
}

/// Targets that have one state and one reason.
#[derive(Default)]
struct Group<'a> {
    count: u64,
    /// Or are replacements, which the rest wait for.
    some_lack_the_spec: bool,
    blocked_by: BTreeMap<&'a Message, u64>,
}

fn of_targets(rollout: &Rollout) -> Vec<Part> {
    let mut groups: BTreeMap<(State, &'static str), Group> = BTreeMap::new();
    for target in rollout.named_targets().iter().filter(|target| target.is_blocker()) {
        let group = groups.entry((target.state, target.reason)).or_default();
        group.count += 1;
        group.some_lack_the_spec |= !target.is_up_to_date() || target.is_replacement;
        if let Some(blocker) = &target.blocked_by {
            *group.blocked_by.entry(blocker).or_default() += 1;
        }
    }
    if let Targets::Counted(counts) = rollout.targets {
        for (state, reason) in COUNTED.into_iter().filter(|(state, _)| counts[*state] > 0) {
            let group = Group { count: counts[state], some_lack_the_spec: true, ..Group::default() };
            groups.insert((state, reason.as_str()), group);
        }
    }
    if rollout.missing > 0 {
        let group = Group { count: rollout.missing.into(), some_lack_the_spec: true, ..Group::default() };
        groups.insert((State::Waiting, CommonReason::TargetsMissing.as_str()), group);
    }
    let is_counted = matches!(rollout.targets, Targets::Counted(_));
    let part = |((state, reason), group): ((State, &'static str), Group)| {
        let rank = match state {
            _ if !group.some_lack_the_spec && !rollout.unfinished => Rank::Sick,
            State::Failed if !is_counted => Rank::Explained(state),
            _ if group.blocked_by.is_empty() => Rank::Unexplained(state),
            _ => Rank::Explained(state),
        };
        Part { rank, targets: group.count, reason, text: group.text(rollout.kind, state, reason) }
    };
    groups.into_iter().map(part).collect()
}

const COUNTED: [(State, CommonReason); 6] = [
    (State::Failed, CommonReason::TargetsFailed),
    (State::Unknown, CommonReason::TargetsUnknown),
    (State::Updating, CommonReason::TargetsUpdating),
    (State::NotReady, CommonReason::TargetsNotReady),
    (State::Waiting, CommonReason::TargetsWaiting),
    (State::Paused, CommonReason::TargetsPaused),
];

impl Group<'_> {
    /// Such as `7 nodes cannot drain: PodDisruptionBudget shop/db (5), pod shop/cart-0 (2)`.
    fn text(&self, kind: &Kind, state: State, reason: &str) -> String {
        let words =
            kind.words_for(reason).next().map_or_else(|| format!("{} ({reason})", state.as_str()), str::to_owned);
        let text = format!("{} {}{} {words}", self.count, kind.target_noun, if self.count == 1 { "" } else { "s" });
        let mut blockers = Vec::from_iter(&self.blocked_by);
        blockers.sort_by_key(|(_, count)| Reverse(**count));
        let mut names = Vec::from_iter(blockers.iter().take(MOST_NAMES).map(|(name, count)| {
            let name = shorten(name.as_str(), MAX_NAME_BYTES);
            if **count == self.count { name.into_owned() } else { format!("{name} ({count})") }
        }));
        names.extend((blockers.len() > MOST_NAMES).then(|| format!("and {} more", blockers.len() - MOST_NAMES)));
        if names.is_empty() { text } else { format!("{text}: {}", names.join(", ")) }
    }
}
