//! Gives each named target of a rollout its state, be it a child, an item of a list or the object itself.

use super::{
    children::Found,
    format::{Entry, Rules, StateRule},
    predicate::View,
    reason::{Reason, outcome},
    value::Field,
};
use crate::{
    model::{IdSet, Name, Rollout, State, Target, Targets, Time},
    store::Unreadable,
};

/// Each target that is yet to be created costs memory, and their number is whatever the object says.
const MOST_MISSING: usize = 10_000;

/// Sets the rollout's targets, unless a missing field leaves them open. With `stale`, the controller has not seen the
/// parent's spec.
pub fn judge(
    rollout: &mut Rollout,
    entry: &'static Entry,
    children: Option<&[Found<'_>]>,
    parent: View<'_>,
    stale: bool,
    edited: Option<Time>,
) {
    let Some((_, rules)) = entry.rules() else { return };
    let (kind, replaced) = entry.children.as_ref().map_or(("Target", false), |it| (it.kind.as_str(), it.replaced));
    let (mut targets, mut deleting, own_name) = (Vec::new(), IdSet::default(), &rollout.header.name);
    let mut add = |object: &Name, own, is_deleting: bool| {
        let view = View { own, ..parent };
        if view.passes(rules.filter) {
            let target = named(rules, object, view, stale, replaced);
            deleting.extend(is_deleting.then(|| target.name.id()));
            // A condition keeps its time through an edit, which is when the work began.
            let since = target.since.and(target.since.max(edited));
            targets.push(target.since(since));
        }
    };
    match (children, entry.items.as_ref().map(|items| parent.field(&items.path))) {
        (Some(children), _) => children.iter().flatten().for_each(|it| add(&it.name, &it.fields, it.deleting)),
        (_, Some(Some(Field::Items(items)))) => (items.iter().enumerate())
            .for_each(|(index, item)| add(&Name::new(kind, "", &format!("(item {index})")), item, false)),
        (_, Some(_)) if parent.absent_means_zero => {}
        _ if entry.itself.is_some() => add(own_name, parent.own, false),
        _ => return,
    }
    let unreadable = children.into_iter().flatten().filter_map(|child| child.err());
    targets.extend(unreadable.map(|Unreadable(name)| Target::unreadable(name)));
    // Several can bear one name, as two objects for one cluster do. The worst stands for them.
    if rules.name.is_some() || rules.cluster.is_some() {
        targets.sort_by_cached_key(|it| (it.name.id(), it.is_up_to_date(), it.state, it.reason, it.message.clone()));
        targets.dedup_by_key(|target| target.name.id());
    }
    // Until one of them fails, the success of the new children may be the only progress there is.
    if !targets.iter().any(|target| target.is_replacement && target.state == State::Failed) {
        targets.iter_mut().for_each(|target| target.is_replacement &= deleting.contains(&target.name.id()));
    }
    if let Some(path) = rules.total {
        let Some(total) = parent.count(path) else { return };
        let missing = (total as usize).saturating_sub(targets.len());
        if missing > MOST_MISSING {
            rollout.unfinished = true;
            return;
        }
        targets.extend((1..=missing).map(|number| {
            let name = Name::new(kind, own_name.namespace(), &format!("(missing {number})"));
            Target::new(&name, State::Waiting, Reason::NotCreated).replacement(replaced)
        }));
    }
    if rollout.paused {
        for target in targets.iter_mut().filter(|target| matches!(target.state, State::Waiting | State::Updating)) {
            let paused = Target::new(&target.name, State::Paused, Reason::RolloutPaused);
            *target = paused.replacement(target.is_replacement).in_cluster(target.cluster.as_ref());
        }
    }
    rollout.targets = Targets::Named(targets);
}

/// It keeps the object's name where the one that the rules ask for is missing.
fn named(rules: Rules<'static>, object: &Name, view: View<'_>, stale: bool, replaced: bool) -> Target {
    let cluster = view.text(rules.cluster).map(|name| Name::new("Cluster", "", name.as_str()));
    let name = match (rules.name, rules.cluster) {
        (Some(_), _) => view.text(rules.name).map(|name| Name::new(object.kind(), object.namespace(), name.as_str())),
        (None, Some(_)) => cluster.clone(),
        (None, None) => Some(object.clone()),
    };
    let unknown = || Target::new(name.as_ref().unwrap_or(object), State::Unknown, Reason::FieldMissing);
    let target = name.as_ref().and_then(|name| target(rules, name, view, stale, replaced));
    target.unwrap_or_else(unknown).in_cluster(cluster.as_ref())
}

/// `None` when a missing field leaves it open.
fn target(rules: Rules<'static>, name: &Name, view: View<'_>, stale: bool, replaced: bool) -> Option<Target> {
    let Some(rule) = first_that_holds(rules.states, view)? else {
        return Some(Target::new(name, State::Unknown, Reason::NoRuleHolds));
    };
    let (state, default) = outcome(rule.state);
    let verdict = rules.up_to_date.as_ref().map(|test| view.holds(test));
    let has_spec = verdict == Some(Some(true));
    let since = rule.since.as_ref().and_then(|path| view.field(path));
    Some(match state {
        State::Updated | State::Paused | State::NotReady if verdict == Some(None) => return None,
        State::Updated if verdict == Some(Some(false)) => Target::new(name, State::Waiting, Reason::Outdated),
        State::Updated if stale => Target::new(name, State::Waiting, Reason::AwaitingController),
        _ => rule
            .reason
            .as_ref()
            .map_or_else(|| Target::new(name, state, default), |own| Target::new(name, state, own))
            .current(has_spec && !stale)
            .replacement(replaced && has_spec)
            .since(if let Some(Field::Time(since)) = since { Some(*since) } else { None })
            .saying(view.text(&rule.message)),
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
