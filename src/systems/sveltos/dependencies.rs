//! What the profiles in `dependsOn` mean for the clusters that wait for them.

use super::{Sveltos, fingerprint::SyncMode, profile::Profile, summaries::Summaries};
use crate::model::{Deadline, IdMap, IdSet, Name, Time};

/// Every profile that one depends on, directly or not.
pub struct Prerequisites<'a>(IdMap<Prerequisite<'a>>);

struct Prerequisite<'a> {
    profile: &'a Profile,
    summaries: Summaries<'a>,
    last_activity: Option<Time>,
}

/// What one cluster waits for.
#[derive(Default)]
pub struct Holdup {
    /// Someone has told the controller not to deploy one of them there.
    pub held: bool,
    /// The latest progress, on any cluster, of those that are on their way to this one.
    pub progress: Option<Time>,
    /// The most patient of their annotations.
    pub deadline: Option<Deadline>,
}

impl<'a> Prerequisites<'a> {
    pub fn of(sveltos: &'a Sveltos, profile: &Profile) -> Self {
        let mut found = IdMap::default();
        let mut pending = profile.depends_on.to_vec();
        while let Some(id) = pending.pop() {
            let Some(profile) = sveltos.profile(id).filter(|_| !found.contains_key(&id)) else { continue };
            let summaries = Summaries::of(sveltos, profile);
            let last_activity = summaries.last_activity().max(profile.spec_written);
            found.insert(id, Prerequisite { profile, summaries, last_activity });
            pending.extend(&profile.depends_on);
        }
        Self(found)
    }

    pub fn last_activity(&self) -> Option<Time> {
        self.0.values().filter_map(|prerequisite| prerequisite.last_activity).max()
    }

    pub fn holdup(&self, dependent: &Profile, cluster: &Name) -> Holdup {
        let mut holdup = Holdup::default();
        let mut seen = IdSet::default();
        let mut pending = dependent.depends_on.to_vec();
        while let Some(id) = pending.pop() {
            let Some(prerequisite) = self.0.get(&id).filter(|_| seen.insert(id)) else { continue };
            let (profile, summary) = (prerequisite.profile, prerequisite.summaries.get(cluster));
            holdup.deadline = more_patient(holdup.deadline, profile.header.deadline);
            // The controller asks no more than this.
            if summary.is_some_and(|summary| summary.provisioned) {
                continue;
            }
            holdup.held |= profile.paused
                || profile.sync_mode == SyncMode::DryRun
                || summary.is_some_and(|summary| summary.paused);
            if profile.matching.contains(cluster) {
                holdup.progress = holdup.progress.max(prerequisite.last_activity);
                pending.extend(&profile.depends_on);
            }
        }
        holdup
    }
}

pub fn more_patient(one: Option<Deadline>, other: Option<Deadline>) -> Option<Deadline> {
    one.into_iter().chain(other).max_by_key(|deadline| (*deadline == Deadline::Off, deadline.duration()))
}
