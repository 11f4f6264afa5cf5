//! Joins an ApplicationSet with its Applications, and works out which revisions they should be on.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use super::{
    APPLICATION, APPLICATION_SET, ArgoCd, Error, Reason,
    application::{Application, joined},
    set::Set,
    target::{self, Context},
};
use crate::{
    model::{AsReason, Dates, Fault, Header, Kind, Message, Rollout, State, Target, Targets, Time, Versions, digest},
    store::Unreadable,
};

/// A pass of the set's controller that changes nothing leaves no trace, so an edit is work for this long.
const EDIT_PATIENCE: Duration = Duration::from_mins(2);

/// For each track, its latest revision and when that was first seen.
type Heads<'a> = BTreeMap<u64, (&'a Message, Option<Time>)>;

pub fn of_application(argo: &ArgoCd, application: &Application, now: Time) -> Rollout {
    let rollout = assemble(argo, &APPLICATION, &application.header, &[application], None, now);
    Rollout { is_part: application.is_owned, revision: digest((rollout.revision, application.spec.value)), ..rollout }
}

pub fn of_set(argo: &ArgoCd, set: &Set, now: Time) -> Rollout {
    let children = || argo.applications.children(set.header.name.id());
    let applications = Vec::from_iter(children().flatten());
    let mut rollout = assemble(argo, &APPLICATION_SET, &set.header, &applications, Some(set), now);
    if let Targets::Named(targets) = &mut rollout.targets {
        hold_later_steps(set, targets);
        targets.extend(children().filter_map(Result::err).map(|Unreadable(name)| Target::unreadable(name)));
    }
    let is_passed_on =
        |edited: &Time| applications.iter().any(|it| it.spec.changed >= Some(*edited) || !it.is_compared);
    let pending = set.inputs.changed.filter(|edited| now < edited.plus(EDIT_PATIENCE) && !is_passed_on(edited));
    if let Some(until) = pending.map(|edited| edited.plus(EDIT_PATIENCE)).filter(|_| !applications.is_empty()) {
        (rollout.unfinished, rollout.is_provisional, rollout.no_stall_before) = (true, true, Some(until));
        rollout.recheck_at = Time::earliest(rollout.recheck_at, Some(until));
        rollout.obstacles.push(Fault::new(Error::EditPending, None));
        rollout.dates = rollout.dates.work([pending]);
    }
    if let Some((fault, since)) = set.error.clone() {
        (rollout.error, rollout.dates) =
            (Some(fault), rollout.dates.work([since]).activity([since, set.inputs.changed]));
    } else if !set.is_reported {
        (rollout.unfinished, rollout.dates) = (true, rollout.dates.work([set.inputs.changed]));
    }
    let may_be_outdated = rollout.is_provisional || rollout.error.is_some();
    Rollout { revision: digest((rollout.revision, set.revision)), may_be_outdated, ..rollout }
}

fn assemble(
    argo: &ArgoCd,
    kind: &'static Kind,
    header: &Header,
    applications: &[&Application],
    set: Option<&Set>,
    now: Time,
) -> Rollout {
    let heads = heads(applications);
    let mut recheck_at = None;
    let mut judge = |application: &&Application| {
        let projects =
            argo.projects.available().into_iter().flat_map(|table| table.children(application.project).flatten());
        let project = projects.max_by_key(|it| (it.name.namespace() == header.name.namespace(), &it.name));
        let stale_at = application.reconciled.zip(argo.stale_after).map(|(time, limit)| time.plus(limit));
        let context = Context {
            behind: set.and_then(|set| behind_template(set, application)).or_else(|| behind_head(&heads, application)),
            turn: set.and_then(|set| set.turns.get(&application.header.name.id()).copied()),
            project,
            is_stale: stale_at.is_some_and(|at| at <= now),
        };
        // Schedules go by the minute.
        let next_minute = Time::from_unix((now.unix() / 60 + 1) * 60);
        let next_window =
            next_minute.filter(|_| !application.is_delivered && project.is_some_and(|it| it.has_windows()));
        recheck_at = [recheck_at, stale_at.filter(|at| *at > now), next_window].into_iter().flatten().min();
        target::judge(application, context, now)
    };
    let targets = Vec::from_iter(applications.iter().map(&mut judge));
    Rollout {
        revision: digest(BTreeSet::from_iter(heads.values().map(|(revision, _)| revision.as_str()))),
        follows_commits: true,
        versions: versions(applications, &heads, &targets),
        dates: Dates::of_targets(&targets),
        recheck_at,
        depends_on: Vec::from_iter(BTreeSet::from_iter(applications.iter().map(|it| it.project))),
        ..Rollout::new(kind, header, Targets::Named(targets))
    }
}

/// Each Application polls by itself and commits have no order. So the latest revision is the one that appeared
/// last or, where none was seen to, the one that was compared last.
fn heads<'a>(applications: &[&'a Application]) -> Heads<'a> {
    let mut seen = BTreeMap::<_, (Option<Time>, Option<Time>)>::new();
    for application in applications.iter().filter(|it| it.is_compared && !it.header.deleting) {
        for (track, revision) in &application.resolved.value {
            let (first, last) = seen.entry((*track, revision)).or_default();
            (*first, *last) = (Time::earliest(*first, application.resolved.changed), application.reconciled.max(*last));
        }
    }
    let mut oldest_first = Vec::from_iter(seen);
    oldest_first.sort_by_key(|(_, times)| *times);
    oldest_first.into_iter().map(|((track, revision), (first, _))| (track, (revision, first))).collect()
}

fn behind_head(heads: &Heads<'_>, application: &Application) -> Option<(State, Reason, Option<Time>)> {
    let mut resolved = application.resolved.value.iter();
    let (_, since) = resolved.find_map(|(track, own)| heads.get(track).filter(|(head, _)| *head != own))?;
    Some((State::Waiting, Reason::AwaitingRevision, *since))
}

fn behind_template(set: &Set, application: &Application) -> Option<(State, Reason, Option<Time>)> {
    let (template, sources) = (set.template.as_ref()?, &application.sources);
    let fits = sources.len() == template.len() && sources.iter().zip(template).all(|(own, wanted)| own.fits(wanted));
    let (state, reason) = if set.updates_applications {
        (State::Waiting, Reason::AwaitingSet)
    } else {
        (State::Paused, Reason::UpdatesOff)
    };
    (!fits).then_some((state, reason, set.inputs.changed))
}

/// The revisions that every Application should be on. With several sources there is one for each.
fn versions(applications: &[&Application], heads: &Heads<'_>, targets: &[Target]) -> Option<Versions> {
    let wanted =
        |it: &&Application| Vec::from_iter(it.resolved.value.iter().filter_map(|(track, _)| Some(heads.get(track)?.0)));
    let mut each =
        applications.iter().filter(|it| !it.header.deleting).map(wanted).filter(|revisions| !revisions.is_empty());
    let first = each.next()?;
    let common = each.fold(first, |common, own| common.into_iter().filter(|it| own.contains(it)).collect());
    let desired = Some(joined(common.into_iter().map(Message::as_str))).filter(|desired| !desired.is_empty())?;
    Some(Versions::on_targets(&desired, targets))
}

/// A step opens when all earlier ones are healthy, so a queue behind a hold is held too.
fn hold_later_steps(set: &Set, targets: &mut [Target]) {
    let step = |target: &Target| set.turns.get(&target.name.id())?.step;
    let unfinished = || targets.iter().filter(|target| !target.is_up_to_date() || target.reason == Reason::Unhealthy);
    let Some(first) = unfinished().filter_map(step).min() else { return };
    let is_held = unfinished().filter(|target| step(target) == Some(first)).all(|target| !target.state.is_work());
    for target in targets.iter_mut().filter(|target| target.reason == Reason::Queued && step(target) > Some(first)) {
        *target = target.clone().blocked_by(&format!("step {first}"));
        if is_held {
            (target.state, target.reason) = (State::Paused, Reason::BehindPaused.as_str());
        }
    }
}
