//! Joins one profile with its summaries and clusters.

use std::time::Duration;

use super::{
    SUMMARIES, SVELTOS_CLUSTERS, Sveltos,
    fingerprint::SyncMode,
    profile::Profile,
    summary::{Summary, TroubleKind},
    target::{Evidence, incident_start},
};
use crate::{
    model::{IdMap, IdSet, Kind, Name, Observed, Resource, Rollout, Target, Targets, Time, digest},
    store::Unreadable,
    systems::capi_cluster::CAPI_CLUSTERS,
};

/// Other profiles' summaries decide whether a conflict is intended, and their changes do not reach this one.
const CONFLICT_RECHECK: Duration = Duration::from_secs(10);
static ONLY_SUMMARIES: [&Resource; 1] = [&SUMMARIES];

pub fn evaluate(sveltos: &Sveltos, kind: &'static Kind, profile: &Profile, now: Time) -> Rollout {
    let summaries = Summaries::of(sveltos, profile);
    let lists_decide = summaries.is_empty() && profile.has_waves();
    let fingerprint_holds = summaries.by_cluster.values().any(|summary| summary.fingerprint == profile.fingerprint);
    let overridden = overridden_clusters(sveltos, profile, &summaries);

    let mut rollout = Rollout::new(kind, &profile.header, Targets::NotReported);
    let mut targets = Vec::with_capacity(profile.matching.names().len());
    let (mut any_handed, mut any_served) = (false, false);
    for name in summaries.clusters_with(profile) {
        let (resource, cluster) = if name.kind() == SVELTOS_CLUSTERS.kind {
            (&SVELTOS_CLUSTERS, sveltos.sveltos_clusters.get(name.id()))
        } else {
            (&CAPI_CLUSTERS, sveltos.capi_clusters.get(name.id()))
        };
        if !rollout.also_needs.contains(&resource) && name.kind() == resource.kind {
            rollout.also_needs.push(resource);
        }
        let (Ok(cluster), false) = (cluster.transpose(), summaries.may_be_unreadable(name)) else {
            targets.push(Target::unreadable(name));
            continue;
        };
        let summary = summaries.by_cluster.get(&name.id()).copied();
        let handed = summary.is_some_and(|summary| is_handed(summary, profile, fingerprint_holds));
        let overridden = handed && overridden.contains(&name.id());
        let evidence = Evidence { profile, name, cluster, summary, handed, overridden, lists_decide, now };
        targets.push(evidence.target());
        any_handed |= handed;
        any_served |= cluster.is_some_and(|cluster| cluster.ready && !cluster.paused)
            && !summary.is_some_and(|summary| summary.paused);
        let conflict_recheck = summary.is_some_and(is_in_conflict).then(|| now.plus(CONFLICT_RECHECK));
        rollout.recheck_at = [rollout.recheck_at, evidence.recheck_at(), conflict_recheck].into_iter().flatten().min();
    }

    let observed = if any_handed || (profile.status_follows_spec && !profile.paused) {
        profile.header.generation.map(Observed::At)
    } else {
        let never_seen = !profile.has_finalizer && summaries.is_empty();
        let would_show = any_served && profile.sync_mode != SyncMode::OneTime && summaries.unreadable.is_empty();
        (never_seen || would_show).then_some(Observed::Behind)
    };
    let working = || targets.iter().filter(|target| target.state.is_work());
    let summary_activity = summaries.by_cluster.values().map(|summary| summary.spec_written.max(summary.applied_at));
    let last_activity =
        summary_activity.chain(working().map(|target| target.since)).max().flatten().max(profile.spec_written);
    let started = if working().any(|target| target.since.is_none()) || profile.suspended {
        None
    } else {
        incident_start(profile.spec_written, working().filter_map(|target| target.since).min())
    };
    // A dump can leave the summaries out, but only a profile that the controller has never seen can have none.
    let needs_no_summary = lists_decide || (!profile.has_finalizer && profile.matching.names().is_empty());
    Rollout {
        targets: Targets::Named(targets),
        paused: profile.paused,
        observed,
        revision: digest((profile.fingerprint.deployable, profile.sync_mode, profile.tier)),
        max_concurrent: profile.max_concurrent(),
        started,
        last_activity,
        optional_in_dumps: if needs_no_summary { &ONLY_SUMMARIES } else { &[] },
        ..rollout
    }
}

/// `fingerprint_holds` says that some summary matches exactly, so that a mismatch is no mere defaulting.
fn is_handed(summary: &Summary, profile: &Profile, fingerprint_holds: bool) -> bool {
    let (copy, current) = (summary.fingerprint, profile.fingerprint);
    if summary.deleting {
        return false;
    }
    let exact = if profile.sync_mode == SyncMode::OneTime {
        copy.deployable == current.deployable
    } else {
        copy == current && summary.sync_mode == profile.sync_mode
    };
    // A later Sveltos may fill in defaults that the fingerprint does not know.
    let written_after = profile.spec_written.is_some()
        && summary.spec_written > profile.spec_written
        && summary.sync_mode == profile.sync_mode
        && copy.essentials == current.essentials
        && !profile.earlier_fingerprints.contains(&copy)
        && !(fingerprint_holds && profile.is_queued(&summary.cluster));
    exact || written_after
}

fn is_in_conflict(summary: &Summary) -> bool {
    summary.trouble.as_ref().is_some_and(|trouble| trouble.kind == TroubleKind::Conflict)
}

/// The clusters on which the profile is meant to lose its conflict.
fn overridden_clusters(sveltos: &Sveltos, profile: &Profile, summaries: &Summaries<'_>) -> IdSet {
    let conflicts = summaries.by_cluster.values().filter(|summary| is_in_conflict(summary));
    let in_conflict: IdSet = conflicts.map(|summary| summary.cluster.id()).collect();
    if profile.continue_on_conflict || in_conflict.is_empty() {
        return in_conflict;
    }
    let winners = sveltos.summaries.iter().flatten().filter(|other| other.tier < profile.tier);
    winners.map(|other| other.cluster.id()).filter(|cluster| in_conflict.contains(cluster)).collect()
}

/// One profile's summaries.
struct Summaries<'a> {
    by_cluster: IdMap<&'a Summary>,
    /// The clusters of those that could not be decoded, or their own names where even that is unknown.
    unreadable: IdMap<&'a Name>,
    /// How many of them name no cluster.
    anonymous: usize,
}

impl<'a> Summaries<'a> {
    fn of(sveltos: &'a Sveltos, profile: &Profile) -> Self {
        let mut summaries = Self { by_cluster: IdMap::default(), unreadable: IdMap::default(), anonymous: 0 };
        for summary in sveltos.summaries.children(profile.header.name.id()) {
            match summary {
                Ok(summary) => {
                    let kept = summaries.by_cluster.entry(summary.cluster.id()).or_insert(summary);
                    if precedence(summary, profile) > precedence(kept, profile) {
                        *kept = summary;
                    }
                }
                Err(Unreadable(name)) => {
                    summaries.anonymous += usize::from(name.kind() == SUMMARIES.kind);
                    summaries.unreadable.insert(name.id(), name);
                }
            }
        }
        summaries
    }

    fn is_empty(&self) -> bool {
        self.by_cluster.is_empty() && self.unreadable.is_empty()
    }

    /// An unreadable summary that names no cluster may be that of any cluster without one.
    fn may_be_unreadable(&self, cluster: &Name) -> bool {
        self.unreadable.contains_key(&cluster.id())
            || (self.anonymous > 0 && !self.by_cluster.contains_key(&cluster.id()))
    }

    /// A selector matches only ready clusters, and deletion empties the list, so the list alone
    /// would hide the unready and the departing.
    fn clusters_with(&self, profile: &'a Profile) -> impl Iterator<Item = &'a Name> {
        let matching = profile.matching.names();
        let readable = self.by_cluster.values().map(|summary| &summary.cluster);
        let is_accounted_for =
            self.anonymous > 0 && matching.iter().any(|name| !self.by_cluster.contains_key(&name.id()));
        let unreadable = self.unreadable.values().copied().filter(move |name| {
            !(self.by_cluster.contains_key(&name.id()) || (is_accounted_for && name.kind() == SUMMARIES.kind))
        });
        matching.iter().chain(readable.chain(unreadable).filter(|name| !profile.matching.contains(name)))
    }
}

/// Of two summaries for one cluster the live one counts, then the current one, then the less finished.
fn precedence(summary: &Summary, profile: &Profile) -> impl Ord + use<> {
    let is_current = summary.fingerprint == profile.fingerprint;
    (
        !summary.deleting,
        is_current,
        summary.trouble.is_some(),
        !summary.provisioned,
        summary.spec_written,
        summary.paused,
    )
}
