//! What the profiles in `dependsOn` mean for the clusters that wait for them.

use super::{Sveltos, fingerprint::SyncMode, profile::Profile, summaries::Summaries};
use crate::model::{Deadline, Id, IdMap, IdSet, Time};

/// Every profile that another depends on. Each is worked out once, from those that it depends on itself.
#[derive(Default)]
pub struct Prerequisites(IdMap<Prerequisite>);

struct Prerequisite {
    by_cluster: IdMap<Wait>,
    /// For a cluster that it neither matches nor has a summary for.
    elsewhere: Wait,
    /// Its own, or that of any profile before it.
    last_activity: Option<Time>,
}

/// What one cluster waits for.
#[derive(Clone, Copy, Default)]
pub struct Wait {
    /// Someone has told the controller not to deploy one of the profiles there.
    pub held: bool,
    /// One of them shows no fault there, so it may have been held until a moment ago.
    pub may_have_resumed: bool,
    /// The latest progress, on any cluster, of those that are on their way to this one.
    pub progress: Option<Time>,
    /// The longest of their annotations.
    pub deadline: Option<Deadline>,
}

impl Wait {
    pub fn and(self, other: Self) -> Self {
        let deadlines = self.deadline.into_iter().chain(other.deadline);
        Self {
            held: self.held || other.held,
            may_have_resumed: self.may_have_resumed || other.may_have_resumed,
            progress: self.progress.max(other.progress),
            deadline: deadlines.max_by_key(|deadline| (*deadline == Deadline::Off, deadline.duration())),
        }
    }
}

impl Prerequisites {
    pub fn of(sveltos: &Sveltos) -> Self {
        let profiles = sveltos.cluster_profiles.iter().chain(sveltos.profiles.iter()).flatten();
        let before =
            |profile: &Profile| Vec::from_iter(profile.depends_on.iter().filter_map(|id| sveltos.profile(*id)));
        let mut pending: Vec<_> = profiles.flat_map(before).map(|profile| (profile, false)).collect();
        // The order decides where a circle is cut, and must not be that of arrival.
        pending.sort_by_key(|(profile, _)| &profile.header.name);
        let (mut prerequisites, mut visited) = (Self::default(), IdSet::default());
        while let Some((profile, is_ready)) = pending.pop() {
            if is_ready {
                let prerequisite = prerequisites.work_out(sveltos, profile);
                prerequisites.0.insert(profile.header.name.id(), prerequisite);
            } else if visited.insert(profile.header.name.id()) {
                pending.push((profile, true));
                pending.extend(before(profile).into_iter().map(|earlier| (earlier, false)));
            }
        }
        prerequisites
    }

    fn work_out(&self, sveltos: &Sveltos, profile: &Profile) -> Prerequisite {
        let summaries = Summaries::of(sveltos, profile);
        let progress = summaries.last_activity().max(profile.spec_written);
        let done = Wait { deadline: profile.header.deadline, ..Wait::default() };
        let elsewhere = Wait { held: profile.paused || profile.sync_mode == SyncMode::DryRun, ..done };
        let by_cluster = summaries.clusters_with(profile).map(|cluster| {
            let summary = summaries.get(cluster);
            let own = Wait { held: elsewhere.held || summary.is_some_and(|summary| summary.paused), ..done };
            let wait = match summary {
                // The controller asks no more than this.
                Some(summary) if summary.provisioned => done,
                _ if profile.matching.contains(cluster) => {
                    let may_have_resumed = summary.is_none_or(|it| it.problem().is_none() && it.awaited().is_none());
                    Wait { progress, may_have_resumed, ..own }.and(self.wait(profile, cluster.id()))
                }
                _ => own,
            };
            (cluster.id(), wait)
        });
        let last_activity = progress.max(self.last_activity(profile));
        Prerequisite { by_cluster: by_cluster.collect(), elsewhere, last_activity }
    }

    fn before(&self, dependent: &Profile) -> impl Iterator<Item = &Prerequisite> {
        dependent.depends_on.iter().filter_map(|id| self.0.get(id))
    }

    pub fn last_activity(&self, dependent: &Profile) -> Option<Time> {
        self.before(dependent).filter_map(|prerequisite| prerequisite.last_activity).max()
    }

    pub fn wait(&self, dependent: &Profile, cluster: Id) -> Wait {
        let waits = self.before(dependent).map(|it| *it.by_cluster.get(&cluster).unwrap_or(&it.elsewhere));
        waits.fold(Wait::default(), Wait::and)
    }
}
