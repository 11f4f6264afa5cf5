//! The fleet by managed cluster: which are behind, and what each is missing.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Audience, Identity, Rollout, Target, Visibility, messages, rollout::States};
use crate::{
    engine::{Report, Snapshot},
    model::{self, Counts, Name, Phase, Time},
};

/// The managed clusters that any rollout has a target in.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ClusterList {
    /// The moment that this reply describes.
    pub at: Time,
    #[serde(flatten)]
    pub visibility: Visibility,
    /// Furthest behind first.
    pub clusters: Vec<Cluster>,
}

/// A managed cluster's targets, over all rollouts.
#[skip_serializing_none]
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Cluster {
    /// The kubeconfig's context, when a command was given several.
    pub context: Option<String>,
    pub namespace: Option<String>,
    pub name: String,
    pub total: u64,
    pub up_to_date: u64,
    pub states: States,
    /// The rollouts whose failures, unready targets or stall it is a cause of.
    pub blocks: u64,
    /// How many of those have stalled.
    pub stalls: u64,
}

/// A managed cluster that is in the way of several rollouts.
#[skip_serializing_none]
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct BlockingCluster {
    /// The kubeconfig's context, when a command was given several.
    pub context: Option<String>,
    pub namespace: Option<String>,
    pub name: String,
    pub blocks: u64,
}

/// The rollouts that have a target of some name, or in a cluster of that name.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TargetSearch {
    /// The moment that this reply describes.
    pub at: Time,
    #[serde(flatten)]
    pub visibility: Visibility,
    /// Upstream's own text is left out of this reply, since the client has not authenticated and is not local.
    pub messages_withheld: bool,
    /// The one whose targets are worst off first.
    pub rollouts: Vec<Found>,
}

/// A rollout, with only the targets that were asked for.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Found {
    #[serde(flatten)]
    pub rollout: Rollout,
    /// Worst first. Empty where the whole rollout is in that cluster and has only counters.
    pub targets: Vec<Target>,
}

/// Works out the named targets of a rollout, which a snapshot does not hold.
pub type TargetsOf<'a> = &'a dyn Fn(&Report) -> Vec<model::Target>;

impl ClusterList {
    pub fn new(snapshot: &Snapshot, keep: impl Fn(&Report) -> bool, targets_of: TargetsOf<'_>) -> Self {
        let mut sums = BTreeMap::<Name, (Counts, u64, u64)>::new();
        for report in snapshot.rollouts.iter().filter(|report| keep(report)) {
            if let Some((cluster, counts)) = report.cluster.as_ref().zip(report.counts) {
                sums.entry(cluster.as_cluster()).or_default().0.merge(&counts);
            } else {
                for (cluster, target) in targets_of(report).iter().filter_map(|it| Some((report.cluster_of(it)?, it))) {
                    sums.entry(cluster).or_default().0.add(target.state, target.is_up_to_date(), 1);
                }
            }
            for cluster in &report.clusters.blocking {
                let (_, blocks, stalls) = sums.entry(cluster.clone()).or_default();
                (*blocks, *stalls) = (*blocks + 1, *stalls + u64::from(report.phase == Phase::Stalled));
            }
        }
        let cluster = |(name, (counts, blocks, stalls)): (Name, (Counts, u64, u64))| {
            let Identity { namespace, name, .. } = (&name).into();
            let (total, up_to_date, states) = (counts.total(), counts.up_to_date(), counts.into());
            Cluster { context: None, namespace, name, total, up_to_date, states, blocks, stalls }
        };
        let mut clusters = Vec::from_iter(sums.into_iter().map(cluster));
        clusters.sort_by_key(Cluster::order);
        Self { at: snapshot.at, visibility: Visibility::of_all(snapshot), clusters }
    }
}

impl Cluster {
    pub fn order(&self) -> impl Ord + use<> {
        std::cmp::Reverse((self.total.saturating_sub(self.up_to_date), self.stalls, self.blocks))
    }
}

impl BlockingCluster {
    /// Most rollouts first.
    pub(super) fn of<'a>(reports: impl Iterator<Item = &'a Report>) -> Vec<Self> {
        let mut counts = BTreeMap::<&Name, u64>::new();
        reports
            .flat_map(|report| &report.clusters.blocking)
            .for_each(|cluster| *counts.entry(cluster).or_default() += 1);
        let blocking = |(cluster, blocks): (&Name, u64)| {
            let Identity { namespace, name, .. } = cluster.into();
            Self { context: None, namespace, name, blocks }
        };
        let mut clusters = Vec::from_iter(counts.into_iter().filter(|(_, blocks)| *blocks > 1).map(blocking));
        clusters.sort_by_key(|cluster| std::cmp::Reverse(cluster.blocks));
        clusters
    }
}

impl TargetSearch {
    /// `wanted` is `NAME`, `NAMESPACE/NAME` or `KIND/NAMESPACE/NAME`.
    pub fn new(
        snapshot: &Snapshot,
        wanted: &str,
        audience: Audience,
        keep: impl Fn(&Report) -> bool,
        targets_of: TargetsOf<'_>,
    ) -> Self {
        let is_wanted = |name: &Name| {
            wanted.strip_suffix(name.name()).is_some_and(|rest| {
                rest.is_empty()
                    || rest.strip_suffix('/') == Some(name.namespace())
                    || name.to_string().eq_ignore_ascii_case(wanted)
            })
        };
        let mut reports = Vec::from_iter(snapshot.rollouts.iter().filter(|report| keep(report)));
        reports.sort_by(|a, b| a.order().cmp(&b.order()));
        let (mut rollouts, mut messages_withheld) = (Vec::new(), false);
        for report in reports {
            let is_in_it = report.cluster.as_ref().is_some_and(is_wanted);
            let mut targets = targets_of(report);
            targets
                .retain(|target| is_in_it || is_wanted(&target.name) || target.cluster.as_ref().is_some_and(is_wanted));
            if is_in_it || !targets.is_empty() {
                messages_withheld |=
                    audience.misses(targets.iter().filter_map(|it| it.message.as_ref()).chain(messages(report)));
                let targets =
                    targets.iter().map(|it| Target::new(it, report.cluster_of(it).as_ref(), audience)).collect();
                rollouts.push(Found { rollout: Rollout::new(report, audience), targets });
            }
        }
        rollouts.sort_by_key(Found::order);
        Self { at: snapshot.at, visibility: Visibility::of_all(snapshot), messages_withheld, rollouts }
    }
}

impl Found {
    pub fn order(&self) -> impl Ord + use<> {
        let counted = || self.rollout.states.as_ref()?.unfinished().next().map(|(state, _)| state);
        (
            self.targets.first().map(|target| target.state).or_else(counted).unwrap_or(model::State::Updated),
            self.rollout.phase,
        )
    }
}
