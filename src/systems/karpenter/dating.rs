//! Rebuilds a pool's progress clock from timestamps.
//!
//! Progress here is a claim going away, which leaves no timestamp of its own. So anything that
//! Karpenter writes as one goes has to count, at the price of a later stall after a restart.

use super::{
    pool::Pool,
    target::{Member, Reason},
};
use crate::model::{Dates, Since, State, Target, Time};

/// The targets are those of the members, in the same order. `other_work` has the start of any that is no claim's.
pub fn date(pool: &Pool, members: &[Member<'_>], targets: &[Target], other_work: &[Option<Time>]) -> Dates {
    let pairs = || members.iter().zip(targets);
    let start_of = |(member, target): (&Member<'_>, &Target)| match target.state {
        State::Waiting | State::Updating if member.cause.is_some() => target.since.and(member.outdated_since),
        _ => target.since,
    };
    let work = pairs().filter(|(member, target)| target.state.is_work() || member.is_another_try(pool)).map(start_of);
    let outdated = members.iter().filter(|member| member.cause.is_some());
    let dates = Dates::default()
        .work(work.chain(pool.lags().then(|| unobserved_edit(pool))))
        .work(other_work.iter().copied())
        .or_started(outdated.filter_map(|member| member.outdated_since).min());
    if dates.started == Since::Unknown {
        return dates;
    }

    // While no node registers and nothing can go without a replacement, as in any static pool, the rest is retries.
    let needs_replacements = pool.replicas.is_some()
        || (targets.iter().any(|target| target.reason == Reason::Replacing)
            && members.iter().any(|member| member.is_another_try(pool)));
    let retrying = pool.registration_failing.as_ref().filter(|_| needs_replacements);
    let of_member = |(member, target): (&Member<'_>, &Target)| {
        let claim = member.claim;
        let of_outdated = match target.state {
            _ if member.cause.is_none() => None,
            State::Updating if retrying.is_some() => member.outdated_since.max(claim.deleted_at),
            State::Updating | State::Waiting => member.outdated_since.max(claim.deleted_at).max(target.since),
            _ => member.outdated_since,
        };
        claim.initialized_at.max(of_outdated)
    };
    // The pool's status counts its nodes, so it is written whenever one goes.
    let counted = retrying.map_or(pool.status_written, |failing| failing.since.or(pool.status_written));
    let of_pool = [pool.spec_written, pool.metadata_written, pool.ready_changed, counted];
    dates.activity(pairs().map(of_member)).activity(of_pool).activity(other_work.iter().copied())
}

/// An edit that only removes a field moves no time, and then the one on record is of an earlier edit.
fn unobserved_edit(pool: &Pool) -> Option<Time> {
    pool.spec_written.filter(|written| Some(*written) > pool.status_written.max(pool.ready_changed))
}
