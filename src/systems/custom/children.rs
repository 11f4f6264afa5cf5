//! Gives each child of a rollout its state.

use super::{
    format::{Children, StateRule},
    predicate::View,
    reader::{Child, ChildReader},
    reason::{Reason, outcome},
};
use crate::{
    model::{IdSet, Name, Rollout, State, Target, Targets, Time, digest},
    store::{Table, Unreadable},
    wire::Text,
};

/// Each child that is yet to be created costs memory, and their number is whatever the object says.
const MOST_MISSING: usize = 10_000;

/// Sets the rollout's targets. With `stale`, the controller has not seen the parent's spec.
pub fn judge(rollout: &mut Rollout, table: &Table<ChildReader>, parent: View<'_>, stale: bool) {
    let (rules, resource) = table.reader().children;
    let header = &rollout.header;
    // Another uid is an earlier object of this name, or one of another group. A dump may have none.
    let is_ours =
        |child: &Child| child.owner_uid.is_none_or(|uid| uid == header.uid || header.uid == digest(Text::default()));
    let (mut targets, mut deleting) = (Vec::new(), IdSet::default());
    for child in table.children(header.name.id()) {
        match child {
            Ok(child) if is_ours(child) => {
                let view = View { own: &child.fields, parent: Some(parent.own), ..parent };
                let unknown = || Target::new(&child.name, State::Unknown, Reason::FieldMissing);
                targets.push(target(rules, &child.name, view, stale).unwrap_or_else(unknown));
                deleting.extend(child.deleting.then(|| child.name.id()));
            }
            Ok(_) => {}
            Err(Unreadable(name)) => targets.push(Target::unreadable(name)),
        }
    }
    // Until one of them fails, the success of the new children may be the only progress there is.
    if !targets.iter().any(|target| target.is_replacement && target.state == State::Failed) {
        targets.iter_mut().for_each(|target| target.is_replacement &= deleting.contains(&target.name.id()));
    }
    if let Some(path) = &rules.total {
        let Some(total) = parent.count(path) else { return };
        let missing = (total as usize).saturating_sub(targets.len());
        if missing > MOST_MISSING {
            rollout.unfinished = true;
            return;
        }
        targets.extend((1..=missing).map(|number| {
            let name = Name::new(resource.kind, header.name.namespace(), &format!("(missing {number})"));
            Target::new(&name, State::Waiting, Reason::NotCreated).replacement(rules.replaced)
        }));
    }
    if rollout.paused {
        for target in targets.iter_mut().filter(|target| matches!(target.state, State::Waiting | State::Updating)) {
            *target =
                Target::new(&target.name, State::Paused, Reason::RolloutPaused).replacement(target.is_replacement);
        }
    }
    rollout.targets = Targets::Named(targets);
}

/// Only where the work is that of children which were created for the edit, as a StatefulSet's pods are, and no child
/// can be paused. Their creation then dates the departure of the ones before them.
pub fn last_activity(rollout: &Rollout, table: &Table<ChildReader>, edited: Option<Time>) -> Option<Time> {
    let (rules, _) = table.reader().children;
    let (mut latest, mut has_head) = (edited?, false);
    for target in rollout.named_targets().iter().filter(|target| target.state != State::Waiting) {
        let child = table.get(target.name.id())?.ok()?;
        let is_work = target.state.is_work();
        has_head |= is_work;
        let last = if is_work { child.created.filter(|_| child.created >= edited)? } else { child.writes.status? };
        latest = latest.max(last).max(child.writes.spec.unwrap_or(last));
    }
    (has_head && rules.states.iter().all(|rule| outcome(rule.state).0 != State::Paused)).then_some(latest)
}

/// `None` when a missing field leaves it open.
fn target(rules: &'static Children, name: &Name, view: View<'_>, stale: bool) -> Option<Target> {
    let Some(rule) = first_that_holds(&rules.states, view)? else {
        return Some(Target::new(name, State::Unknown, Reason::NoRuleHolds));
    };
    let (state, default) = outcome(rule.state);
    let verdict = rules.up_to_date.as_ref().map(|test| view.holds(test));
    let has_spec = verdict == Some(Some(true));
    Some(match state {
        State::Updated | State::Paused | State::NotReady if verdict == Some(None) => return None,
        State::Updated if verdict == Some(Some(false)) => Target::new(name, State::Waiting, Reason::Outdated),
        State::Updated if stale => Target::new(name, State::Waiting, Reason::AwaitingController),
        _ => rule
            .reason
            .as_ref()
            .map_or_else(|| Target::new(name, state, default), |own| Target::new(name, state, own))
            .current(has_spec && !stale)
            .replacement(rules.replaced && has_spec)
            .saying(rule.message.as_ref().and_then(|path| view.message(path))),
    })
}

fn first_that_holds(rules: &'static [StateRule], view: View<'_>) -> Option<Option<&'static StateRule>> {
    for rule in rules {
        if rule.when.as_ref().map_or(Some(true), |test| view.holds(test))? {
            return Some(Some(rule));
        }
    }
    Some(None)
}
