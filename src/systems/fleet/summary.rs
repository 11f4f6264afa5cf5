//! Turns Fleet's counters into states.
//! <https://github.com/rancher/fleet/blob/3b2c622/internal/cmd/controller/target/status.go>

use serde::Deserialize;

use super::{
    Error,
    unready::{UnreadyCluster, awaited_bundles, name_resources},
};
use crate::{
    model::{Counts, Fault, Id, Message, State},
    systems::{
        change::Delivery,
        mentions::{is_namespaced_name, named},
    },
    wire::List,
};

/// Fleet puts each cluster in one counter, and leaves out those that are zero.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Summary {
    desired_ready: Option<u32>,
    pending: Option<u32>,
    err_applied: Option<u32>,
    wait_applied: Option<u32>,
    not_ready: Option<u32>,
    out_of_sync: Option<u32>,
    modified: Option<u32>,
    ready: Option<u32>,
    waiting_for_dependency: Option<u32>,
    non_ready_resources: List<UnreadyCluster>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Clusters {
    /// Those of the waiting that have no BundleDeployment yet.
    pub pending: u32,
    updated: u32,
    updating: u32,
    waiting: u32,
    held: u32,
    failed: u32,
    not_ready: u32,
    /// In a counter that a later Fleet has added.
    unknown: u32,
}

impl Summary {
    /// How many of a counter have a message that passes the test. If all that are listed do, so do the unlisted.
    fn having(&self, counter: u32, state: &str, test: impl Fn(&str) -> bool) -> u32 {
        let listed = || self.non_ready_resources.iter().filter(|cluster| cluster.bundle_state == state);
        let passing = listed().filter(|cluster| test(&cluster.message)).count();
        if passing > 0 && passing == listed().count() { counter } else { counter.min(passing as u32) }
    }

    /// Names the clusters that have been released the change and are not ready with it.
    pub fn obstacle(&self) -> Option<Fault> {
        let is_stuck = |it: &&UnreadyCluster| !matches!(&*it.bundle_state, "OutOfSync" | "Modified" | "Pending");
        let mut stuck = Vec::from_iter(self.non_ready_resources.iter().filter(is_stuck));
        // Clusters that merely wait their turn are listed as `WaitApplied` too.
        let is_explained = |it: &&UnreadyCluster| !it.message.is_empty() || !it.non_ready_status.is_empty();
        if stuck.iter().any(is_explained) {
            stuck.retain(is_explained);
        }
        let clusters = named("Cluster", stuck.iter().map(|it| &*it.name).filter(|name| is_namespaced_name(name)))?;
        let awaited = stuck.iter().find_map(|it| named("Bundle", awaited_bundles(&it.message)?));
        let messages = Vec::from_iter(stuck.iter().filter_map(|it| Message::upstream(&it.message)));
        let reason =
            if messages.is_empty() || awaited.is_some() { Error::ClusterUnfinished } else { Error::ClusterFailing };
        let detail = awaited.or_else(|| stuck.iter().find_map(|it| name_resources(&it.non_ready_status)));
        let detail = detail.map(|detail| format!(" ({})", detail.as_str())).unwrap_or_default();
        Some(Fault::new(reason, Message::joined(&messages)).blocked_by(&format!("{}{detail}", clusters.as_str())))
    }

    /// Up to ten of the clusters that Fleet counts as lacking the latest content.
    pub fn behind(&self) -> Box<[Id]> {
        let listed =
            self.non_ready_resources.iter().filter(|it| matches!(&*it.bundle_state, "WaitApplied" | "OutOfSync"));
        listed
            .filter_map(|it| it.name.split_once('/'))
            .map(|(namespace, name)| Id::of("Cluster", namespace, name))
            .collect()
    }

    /// `unavailable` counts the clusters that have been released a change and are not ready on it. It
    /// alone tells those from the ones held back, which Fleet 0.16 also counts as `waitApplied`.
    pub fn split(&self, unavailable: u32, holds_on_purpose: bool) -> Clusters {
        let count = |counter: Option<u32>| counter.unwrap_or(0);
        let (pending, failed, not_ready) = (count(self.pending), count(self.err_applied), count(self.not_ready));
        let behind = count(self.wait_applied).saturating_add(count(self.out_of_sync));
        let ready = count(self.ready).saturating_add(count(self.modified));
        let dependent = count(self.waiting_for_dependency);
        let released = unavailable.saturating_sub(not_ready).saturating_sub(failed).saturating_sub(dependent);
        // Older releases count a wait for a dependency as an error, and all count a chart that Helm refuses as unready.
        let not_failed = self.having(failed, "ErrApplied", |message| awaited_bundles(message).is_some());
        let not_installed = self.having(not_ready, "NotReady", |message| message.starts_with("not installed"));
        // Before 0.16 the summary is taken ahead of the release, so it can call those clusters ready.
        let called_ready = released.saturating_sub(behind).min(ready);
        let held_back = behind.saturating_sub(released);
        let held = if holds_on_purpose && pending == 0 { held_back } else { 0 };
        let counted = [pending, failed, not_ready, behind, ready, dependent].into_iter().fold(0, u32::saturating_add);
        Clusters {
            updated: ready - called_ready,
            updating: behind - held_back + called_ready,
            pending,
            waiting: [pending, held_back - held, dependent, not_failed].into_iter().fold(0, u32::saturating_add),
            held,
            failed: (failed - not_failed).saturating_add(not_installed),
            not_ready: not_ready - not_installed,
            unknown: count(self.desired_ready).saturating_sub(counted),
        }
    }
}

impl Clusters {
    /// How many clusters Fleet has not released the latest content to.
    pub fn held_back(self) -> u32 {
        self.waiting.saturating_sub(self.pending).saturating_add(self.held)
    }

    pub fn ready(self) -> u32 {
        self.updated
    }

    pub fn delivery(self) -> Delivery {
        match self {
            Self { updating: 0, waiting: 0, not_ready: 0, failed: 0, .. } => Delivery::Done,
            Self { updating: 0, waiting: 0, failed: 0, .. } => Delivery::SomeAreUnready,
            _ => Delivery::SomeLackIt,
        }
    }

    /// With `stale`, the counters are about an earlier spec.
    pub fn counts(self, paused: bool, stale: bool) -> Counts {
        let unless_paused = |state| if paused { State::Paused } else { state };
        let mut counts = Counts::default();
        for (state, count) in [
            (if stale { unless_paused(State::Waiting) } else { State::Updated }, self.updated),
            (unless_paused(State::Updating), self.updating),
            (unless_paused(State::Waiting), self.waiting),
            (State::Paused, self.held),
            (State::Failed, self.failed),
            (State::NotReady, self.not_ready),
            (State::Unknown, self.unknown),
        ] {
            // Some permanent Helm errors show as notReady, so that says nothing of the spec a cluster has.
            counts.add(state, false, count);
        }
        counts
    }
}
