//! One profile's summaries, by cluster.

use std::cmp::Reverse;

use super::{SUMMARIES, Sveltos, problem::LONGEST_ATTEMPT, profile::Profile, summary::Summary};
use crate::{
    model::{IdMap, Name, Time},
    store::Unreadable,
};

pub struct Summaries<'a> {
    pub by_cluster: IdMap<&'a Summary>,
    /// The clusters of those that could not be decoded, or their own names where even that is unknown.
    pub unreadable: IdMap<&'a Name>,
    /// How many of them name no cluster.
    anonymous: usize,
}

impl<'a> Summaries<'a> {
    pub fn of(sveltos: &'a Sveltos, profile: &Profile) -> Self {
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

    pub fn is_empty(&self) -> bool {
        self.by_cluster.is_empty() && self.unreadable.is_empty()
    }

    pub fn get(&self, cluster: &Name) -> Option<&'a Summary> {
        self.by_cluster.get(&cluster.id()).copied()
    }

    pub fn last_activity(&self) -> Option<Time> {
        self.by_cluster.values().filter_map(|summary| summary.last_activity()).max()
    }

    /// Whether at least half of those that have such a change deployed straight after it. That shows that it changes
    /// what is deployed, where a few might have deployed for reasons of their own.
    pub fn mostly_redeployed(&self, changed: impl Fn(&Summary) -> Option<Time>) -> bool {
        let (mut redeployed, mut not_yet) = (0, 0);
        for summary in self.by_cluster.values().filter(|summary| summary.provisioned) {
            let Some((changed, applied)) = changed(summary).zip(summary.applied_at) else { continue };
            not_yet += usize::from(applied < changed);
            redeployed += usize::from(applied > changed && applied.since(changed) <= LONGEST_ATTEMPT);
        }
        redeployed >= not_yet.max(1)
    }

    /// No edit since then has changed what is deployed, or this cluster would have deployed again.
    pub fn oldest_deployment(&self, profile: &Profile) -> Option<Time> {
        let is_current =
            |it: &&&Summary| it.provisioned && !it.suspended && it.fingerprint.deploys_the_same(profile.fingerprint);
        self.by_cluster.values().filter(is_current).filter_map(|summary| summary.applied_at).min()
    }

    /// An unreadable summary that names no cluster may be that of any cluster without one.
    pub fn may_be_unreadable(&self, cluster: &Name) -> bool {
        self.unreadable.contains_key(&cluster.id())
            || (self.anonymous > 0 && !self.by_cluster.contains_key(&cluster.id()))
    }

    /// A selector matches only ready clusters, and deletion empties the list, so the list alone
    /// would hide the unready and the departing.
    pub fn clusters_with(&self, profile: &'a Profile) -> impl Iterator<Item = &'a Name> {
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
/// The rest only keeps the order of arrival from deciding.
fn precedence(summary: &Summary, profile: &Profile) -> impl Ord + use<> {
    let is_current = summary.fingerprint == profile.fingerprint;
    let problem = summary.problem().map(|problem| (Reverse(problem.kind), problem.rival));
    let holdups = (summary.paused, summary.awaited().cloned(), summary.deferred, summary.suspended, !summary.confirmed);
    (!summary.deleting, is_current, problem, !summary.provisioned, summary.spec_written, holdups, summary.applied_at)
}
