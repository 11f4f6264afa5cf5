//! Joins one profile with its summaries and clusters.

use std::time::Duration;

use super::{
    CLUSTER_PROFILES, PROFILES, SUMMARIES, SVELTOS_CLUSTERS, Sveltos,
    conflicts::Conflicts,
    dependencies::{Prerequisites, Wait},
    fingerprint::SyncMode,
    profile::Profile,
    sources::Sources,
    summaries::Summaries,
    summary::Summary,
    target::{ClusterFacts, Reason},
    unlisted,
};
use crate::{
    model::{Dates, Kind, Need, Observed, Rollout, Since, State, Target, Targets, Time, digest},
    systems::capi_cluster::CAPI_CLUSTERS,
};

/// The winner of a conflict is not always named, and then its changes do not reach this profile.
const NEIGHBOUR_RECHECK: Duration = Duration::from_secs(10);
/// Work that began this long after the last edit is a rollout of its own, such as to a new cluster.
const SAME_ROLLOUT: Duration = Duration::from_hours(24);

pub fn evaluate(sveltos: &Sveltos, kind: &'static Kind, profile: &Profile, now: Time) -> Rollout {
    let summaries = Summaries::of(sveltos, profile);
    let lists_decide = summaries.is_empty() && profile.has_waves();
    let conflicts = Conflicts::of(sveltos, profile, &summaries);

    let mut rollout = Rollout::new(kind, &profile.header, Targets::NotReported);
    for resource in [&SVELTOS_CLUSTERS, &CAPI_CLUSTERS] {
        if !summaries.clusters_with(profile).any(|cluster| cluster.kind() == resource.kind) {
            rollout.set_need(resource, Need::Unused);
        }
    }
    if !conflicts.asked_for_a_profile {
        rollout.set_need(if kind.namespaced { &CLUSTER_PROFILES } else { &PROFILES }, Need::Unused);
    }
    // A dump can leave the summaries out, but only a profile that the controller has never seen can have none.
    if lists_decide || (!profile.has_finalizer && profile.matching.names().is_empty()) {
        rollout.set_need(&SUMMARIES, Need::IfPresent);
    }
    let sources = Sources::of(sveltos, profile, &summaries);
    let source_failures = sources.add_to(&mut rollout, summaries.clusters_with(profile));
    let edit_deploys = summaries.mostly_redeployed(|summary| {
        summary.deployable_written.filter(|at| !summary.first_generation && Some(*at) >= profile.spec_written)
    });
    let oldest_deployment = summaries.oldest_deployment(profile);
    let mut targets = unlisted::targets(sveltos, profile, &summaries, &mut rollout);
    let (mut any_served, mut has_unnamed_rival) = (false, false);
    for name in summaries.clusters_with(profile) {
        let cluster = if name.kind() == SVELTOS_CLUSTERS.kind {
            sveltos.sveltos_clusters.get(name.id())
        } else {
            sveltos.capi_clusters.get(name.id())
        };
        let (Ok(cluster), false) = (cluster.transpose(), summaries.may_be_unreadable(name)) else {
            rollout.depends_on.push(name.id());
            targets.push(Target::unreadable(name));
            continue;
        };
        let summary = summaries.get(name);
        let handed = summary.is_some_and(|summary| !summary.deleting && holds_spec(summary, profile));
        let overridden = handed && conflicts.overridden.contains(&name.id());
        let applied_at = summary.and_then(|summary| summary.applied_at);
        let newer_source = sources.newest(name).filter(|source| applied_at.is_some() && source.changed() > applied_at);
        let newer_source = newer_source.map(|source| (source, sources.has_new_revision(source)));
        let facts = ClusterFacts {
            profile,
            name,
            cluster,
            summary,
            handed,
            overridden,
            lists_decide,
            edit_deploys,
            oldest_deployment,
            newer_source,
            now,
        };
        let target = facts.target();
        any_served |= facts.is_served();
        let rival = summary.and_then(Summary::conflict).map(|conflict| conflict.rival);
        has_unnamed_rival |= rival == Some(None);
        rollout.depends_on.extend(rival.flatten().into_iter().chain([name.id()]));
        rollout.recheck_at = Time::earliest(rollout.recheck_at, facts.recheck_at());
        targets.push(target);
    }
    if has_unnamed_rival {
        rollout.recheck_at = Time::earliest(rollout.recheck_at, Some(now.plus(NEIGHBOUR_RECHECK)));
    }
    if !targets.iter().all(Target::is_up_to_date) {
        rollout.depends_on.extend(&profile.depends_on);
    }
    let mut awaited_activity = None;
    if !profile.depends_on.is_empty() && targets.iter().any(|target| target.state.is_work()) {
        let prerequisites = sveltos.prerequisites.get_or_init(|| Prerequisites::of(sveltos));
        awaited_activity = prerequisites.last_activity(profile);
        follow_prerequisites(prerequisites, profile, &summaries, &mut targets, &mut rollout);
    }

    let fingerprint = profile.fingerprint;
    Rollout {
        dates: dates(profile, &targets, &source_failures).activity([summaries.last_activity(), awaited_activity]),
        configuration: profile.configuration.to_vec(),
        targets: Targets::Named(targets),
        paused: profile.paused,
        observed: observed(profile, &summaries, any_served),
        revision: digest((fingerprint.deployable, fingerprint.unknown, profile.sync_mode, profile.tier)),
        max_concurrent: profile.max_concurrent(),
        ..rollout
    }
}

/// Whether the summary's copy is of the profile's current spec.
fn holds_spec(summary: &Summary, profile: &Profile) -> bool {
    let (copy, current) = (summary.fingerprint, profile.fingerprint);
    let written = summary.spec_written.unwrap_or(Time::MIN);
    // A OneTime summary is never rewritten, so only what it deploys counts.
    let same_policy = profile.sync_mode == SyncMode::OneTime
        || (copy.policy == current.policy && summary.sync_mode == profile.sync_mode);
    same_policy
        && copy.deployable == current.deployable
        && (copy.opt_outs == current.opt_outs || copy.opt_outs == 0)
        && (copy.unknown == current.unknown || profile.unknown_fields_written.is_some_and(|edited| written >= edited))
}

/// Sveltos has no `observedGeneration`. `None` where nothing could show it.
fn observed(profile: &Profile, summaries: &Summaries<'_>, any_served: bool) -> Option<Observed> {
    let any_handed = summaries.by_cluster.values().any(|summary| holds_spec(summary, profile));
    if any_handed || (profile.status_follows_spec && !profile.paused) {
        return profile.header.generation.map(Observed::At);
    }
    let is_behind = if summaries.is_empty() && profile.has_waves() {
        // The summaries may only be missing from a dump.
        profile.status_written.is_some() && profile.spec_written > profile.status_written
    } else {
        let never_seen = !profile.has_finalizer && summaries.is_empty();
        never_seen || (any_served && profile.sync_mode != SyncMode::OneTime && summaries.unreadable.is_empty())
    };
    is_behind.then_some(Observed::Behind)
}

fn dates(profile: &Profile, targets: &[Target], source_failures: &[Option<Time>]) -> Dates {
    let working = || targets.iter().filter(|target| target.state.is_work());
    // A queue has no date of its own, since the controller rewrites it every ten seconds. It stands
    // still for as long as the clusters ahead of it do.
    let has_head = working().any(|target| target.reason != Reason::Queued);
    let starts = || working().filter(|target| !has_head || target.reason != Reason::Queued).map(|target| target.since);
    let starts = || starts().chain(source_failures.iter().copied());
    let dates = Dates::default().work(starts()).or_started(profile.spec_written);
    let started = match (profile.spec_written, dates.started) {
        _ if profile.suspended => Since::Unknown,
        (Some(edited), Since::At(first)) if first.since(edited) <= SAME_ROLLOUT => Since::At(edited),
        (_, started) => started,
    };
    Dates { started, ..dates }.activity(starts()).activity([profile.spec_written])
}

/// A cluster that waits for another profile is held when that one is, and moves at its pace.
fn follow_prerequisites(
    prerequisites: &Prerequisites,
    profile: &Profile,
    summaries: &Summaries<'_>,
    targets: &mut [Target],
    rollout: &mut Rollout,
) {
    let progress = summaries.by_cluster.values().filter_map(|summary| summary.released_at).max();
    let mut all = Wait { progress, deadline: Some(rollout.default_deadline), ..Wait::default() };
    for target in targets.iter_mut().filter(|target| target.reason == Reason::DependencyPending) {
        let wait = prerequisites.wait(profile, target.name.id());
        if wait.held {
            all.held = true;
            let blocked_by = target.blocked_by.take();
            *target = Target::new(&target.name, State::Paused, Reason::DependencyHeld).held_up_by(blocked_by.as_ref());
        } else {
            target.since = target.since.filter(|_| !wait.may_have_resumed);
            all = all.and(wait);
        }
    }
    let others_hold_slots =
        targets.iter().any(|target| target.state.is_work() && profile.updating.contains(&target.name));
    if all.held && !others_hold_slots {
        for target in targets.iter_mut().filter(|target| target.reason == Reason::Queued) {
            *target = Target::new(&target.name, State::Paused, Reason::DependencyHeld);
        }
    }
    rollout.borrowed_progress = all.progress;
    rollout.default_deadline = all.deadline.unwrap_or(rollout.default_deadline);
}
