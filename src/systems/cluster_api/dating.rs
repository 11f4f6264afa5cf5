//! Rebuilds a pool's progress clock from timestamps.

use super::{machine::Machine, target::Desired};
use crate::model::{Dates, Rollout, State, Targets};

pub fn dates(desired: &Desired<'_>, rollout: &Rollout, machines: &[&Machine]) -> Dates {
    let pool = desired.pool;
    let working = || rollout.named_targets().iter().filter(|target| target.state.is_work());
    let work = || working().map(|target| target.since);
    // A Machine that has gone leaves no timestamp. Only the status write that counted it bounds that.
    let departures_are_dated = match &rollout.targets {
        Targets::Named(targets) => pool.counters.is_some_and(|counters| counters.existing as usize <= targets.len()),
        _ => pool.writes.status.is_some(),
    };
    let edit = pool.lags().then(|| pool.writes.unanswered_edit());
    let awaited = desired.upgrade.filter(|_| pool.is_in_topology && !pool.is_rolling());
    let dates = if let Some(upgrade) = awaited {
        Dates::default().work([upgrade.version.changed]).activity([upgrade.version.changed])
    } else if !departures_are_dated || edit == Some(None) {
        Dates::default()
    } else if pool.is_old_style {
        // Nothing records when a pause annotation was removed, so a queue alone dates nothing.
        Dates::default().work(working().filter(|target| target.state != State::Waiting).map(|target| target.since))
    } else if pool.rolling_out.is_true || rollout.unfinished {
        Dates::default().work([pool.rolling_out.since])
    } else {
        Dates::default().work(edit.into_iter().chain(work().filter(|_| edit.is_none())))
    };
    let has_work = rollout.counts().is_some_and(|counts| counts.has_work());
    if !(has_work || rollout.unfinished || pool.lags()) {
        return dates.activity([pool.rolling_out.since]);
    }
    let dates = dates.activity([pool.writes.spec, pool.paused.since, pool.rolling_out.since, desired.forced]);
    if is_looping(desired, machines) {
        let settled = machines.iter().filter(|machine| machine.has_worked.value);
        return dates.activity(settled.map(|machine| machine.last_activity()));
    }
    // Observing an edit writes the status, which so dates the end of `spec.paused` or `OnDelete`.
    dates
        .activity([pool.writes.status])
        .activity(machines.iter().map(|machine| machine.last_activity()))
        .activity(work())
}

/// A MachineHealthCheck replaces Machines that never work, and no old one can have gone meanwhile: either none is
/// left, or no new one works. Its retries are then no sign of progress.
fn is_looping(desired: &Desired<'_>, machines: &[&Machine]) -> bool {
    let pool = desired.pool;
    let (current, outdated): (Vec<&Machine>, Vec<_>) = machines.iter().partition(|it| desired.is_current(it));
    let is_unproven = |machine: &&Machine| !machine.has_worked.value;
    pool.rolling_out.since.is_some()
        && pool.remediating.since > pool.rolling_out.since
        && if outdated.is_empty() { current.iter().any(is_unproven) } else { current.iter().all(is_unproven) }
}
