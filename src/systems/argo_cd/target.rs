//! Judges one Application.

use std::time::Duration;

use super::{
    Reason,
    application::{Application, HealthStatus, joined},
    project::Project,
    set::Turn,
};
use crate::model::{Message, State, Target, Time};

/// A Deployment gives up after ten minutes. Health that changes later than this may be a later outage.
const START_UP: Duration = Duration::from_mins(15);

/// What an Application's own object does not show.
#[derive(Clone, Copy, Default)]
pub struct Context<'a> {
    /// Its spec or its revision is behind, for this reason and since then.
    pub behind: Option<(State, Reason, Option<Time>)>,
    pub turn: Option<Turn>,
    pub project: Option<&'a Project>,
    pub is_stale: bool,
}

pub fn judge(application: &Application, context: Context<'_>, now: Time) -> Target {
    let mut target = state(application, context, now);
    // Work that a dead controller leaves undone still stalls.
    if context.is_stale && target.is_up_to_date() {
        target = Target::new(&target.name, State::Unknown, Reason::Stale).since(application.reconciled);
    }
    // One that a commit left alone has it without a sync.
    let is_at_resolved =
        application.is_delivered && context.behind.is_none_or(|(_, reason, _)| reason == Reason::AwaitingRevision);
    let resolved = application.resolved.value.iter().map(|(_, revision)| revision.as_str());
    let resolved = is_at_resolved.then(|| Message::own(&joined(resolved))).flatten();
    let deployed = application.deployed.as_ref().and_then(|(revision, _)| revision.as_ref());
    target.in_cluster(application.cluster.as_ref()).at_revision(resolved.as_ref().or(deployed))
}

fn state(application: &Application, context: Context<'_>, now: Time) -> Target {
    let Application { header, failure, is_delivered, .. } = application;
    let new = |state, reason| Target::new(&header.name, state, reason);
    let failing = |state| failure.as_ref().map(|it| it.target(&header.name, state));
    let cannot_compare =
        failure.as_ref().is_some_and(|it| matches!(it.reason, Reason::InvalidSpec | Reason::ComparisonFailed));
    if header.deleting {
        return new(State::Updating, Reason::Withdrawing);
    }
    if application.is_skipped {
        // It notices no commit, so nothing shows that it has the latest.
        return new(State::Paused, Reason::SkipReconcile);
    }
    if let Some(target) = failing(State::Failed).filter(|_| cannot_compare) {
        return target;
    }
    if !application.is_compared {
        return new(State::Waiting, Reason::AwaitingController).since(application.spec.changed);
    }
    if let Some((state, reason, since)) = context.behind {
        return new(state, reason).since(since);
    }
    // What follows a delivery is self-healing or a manual sync, and no rollout.
    if *is_delivered {
        let target = by_health(application);
        let drifted = if application.needs_pruning { Reason::PruneNeeded } else { Reason::Drifted };
        let sick = failing(State::NotReady).or_else(|| (!application.is_synced).then(|| new(State::NotReady, drifted)));
        return sick.filter(|_| target.state == State::Updated).map_or(target, |sick| sick.current(true));
    }
    let is_closed = || context.project.filter(|it| it.forbids_sync(header.name.name(), &application.placement, now));
    let closed = || is_closed().map(|it| new(State::Paused, Reason::SyncWindow).blocked_by(&it.name.in_words()));
    if let Some(target) = failing(State::Failed) {
        return target;
    }
    if let Some((message, since)) = &application.operation {
        let is_blocked = message.as_ref().is_some_and(|it| it.as_str().contains("blocked by sync window"));
        let syncing = new(State::Updating, Reason::Syncing).saying(message.as_ref()).since(*since);
        return if is_blocked { closed().unwrap_or_else(|| new(State::Paused, Reason::SyncWindow)) } else { syncing };
    }
    closed().unwrap_or_else(|| match context.turn {
        Some(Turn { step: None, .. }) => new(State::Paused, Reason::NoStep),
        Some(Turn { is_manual: true, .. }) => new(State::Paused, Reason::ManualSync),
        // RollingSync turns auto-sync off, and starts each sync itself.
        Some(turn) => new(State::Waiting, Reason::Queued).since(turn.waiting_since),
        None if !application.syncs_by_itself => new(State::Paused, Reason::ManualSync),
        None if application.needs_pruning => new(State::Paused, Reason::PruneNeeded),
        None => new(State::Waiting, Reason::AwaitingController),
    })
}

fn by_health(Application { header, health, deployed, .. }: &Application) -> Target {
    let deployed = deployed.as_ref().and_then(|(_, time)| *time);
    let since = health.since.max(deployed);
    let new = |state, reason| Target::new(&header.name, state, reason).saying(health.message.as_ref()).since(since);
    let may_have_worked =
        deployed.zip(health.since).is_some_and(|(deployed, changed)| changed > deployed.plus(START_UP));
    match health.status {
        HealthStatus::Healthy => Target::updated(&header.name).since(since),
        HealthStatus::Outdated if health.was_healthy => Target::updated(&header.name).since(since),
        HealthStatus::Suspended => new(State::Paused, Reason::Suspended).current(health.was_healthy),
        _ if health.was_healthy || may_have_worked => {
            new(State::NotReady, Reason::Unhealthy).current(health.was_healthy)
        }
        HealthStatus::Degraded => new(State::Failed, Reason::Degraded),
        HealthStatus::Other | HealthStatus::Outdated => new(State::Updating, Reason::AwaitingHealth),
    }
}
