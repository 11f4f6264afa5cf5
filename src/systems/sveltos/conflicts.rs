//! Whether a profile that lost a release or a resource to another was meant to lose it.

use super::{Sveltos, profile::Profile, summaries::Summaries};
use crate::model::{Id, IdSet};

#[derive(Default)]
pub struct Conflicts {
    /// The clusters on which the winner has a lower tier, or the profile has `continueOnConflict`.
    pub overridden: IdSet,
    /// A winner had no summary to give its tier.
    pub asked_for_a_profile: bool,
}

impl Conflicts {
    pub fn of(sveltos: &Sveltos, profile: &Profile, summaries: &Summaries<'_>) -> Self {
        let (mut conflicts, mut rival_unnamed) = (Self::default(), IdSet::default());
        for (cluster, summary) in &summaries.by_cluster {
            let Some(conflict) = summary.conflict() else { continue };
            let mut is_outranked = |rival| conflicts.tier(sveltos, rival, *cluster).is_some_and(|it| it < profile.tier);
            if profile.continue_on_conflict || conflict.rival.is_some_and(&mut is_outranked) {
                conflicts.overridden.insert(*cluster);
            } else if conflict.rival.is_none() {
                rival_unnamed.insert(*cluster);
            }
        }
        if !rival_unnamed.is_empty() {
            let winners = sveltos.summaries.iter().flatten().filter(|other| other.tier < profile.tier);
            let clusters = winners.map(|other| other.cluster.id());
            conflicts.overridden.extend(clusters.filter(|cluster| rival_unnamed.contains(cluster)));
        }
        conflicts
    }

    /// The rival is a summary or a profile. Summaries come first: they lie in the cluster's namespace,
    /// so a Role there gives the same answer as a cluster-wide read.
    fn tier(&mut self, sveltos: &Sveltos, rival: Id, cluster: Id) -> Option<i32> {
        let candidates = sveltos.summaries.get(rival).into_iter().chain(sveltos.summaries.children(rival));
        let tier = candidates.flatten().filter(|summary| summary.cluster.id() == cluster).map(|it| it.tier).min();
        self.asked_for_a_profile |= tier.is_none();
        tier.or_else(|| Some(sveltos.profile(rival)?.tier))
    }
}
