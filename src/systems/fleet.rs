//! Rancher Fleet: a Bundle, whose status counts its clusters and does not name them.
//! `docs/systems/fleet.md` describes the result.

mod bundle;
mod demo;
mod summary;

use clap::Args;

use self::bundle::{Bundle, BundleReader};
use super::{System, stage::Stage};
use crate::{
    model::{Id, Input, Kind, Need, Observed, Pace, Resource, Rollout, Targets, Time},
    store::{Sink, Table, Unreadable},
};

pub static BUNDLES: Resource =
    Resource { group: "fleet.cattle.io", kind: "Bundle", plural: "bundles", versions: &["v1alpha1"], namespaced: true };

const BUNDLE_ERROR: &str = "BundleError";

static BUNDLE: Kind = Kind {
    system: "fleet",
    name: BUNDLES.kind,
    plural: BUNDLES.plural,
    group: BUNDLES.group,
    namespaced: true,
    pace: Pace::SOFTWARE,
    inputs: &[Input::new(&BUNDLES, Need::Anchor)],
    reasons: &[BUNDLE_ERROR],
};

#[derive(Args, Clone, Copy, Default)]
#[group(skip)]
pub struct Options {
    /// Also report the fleet-agent Bundle that Fleet keeps for each cluster
    #[arg(long = "fleet.include-agent-bundles", global = true, help_heading = "Scope")]
    pub include_agent_bundles: bool,
}

pub fn systems() -> Vec<Box<dyn System>> {
    Options::default().systems()
}

impl Options {
    pub fn systems(self) -> Vec<Box<dyn System>> {
        vec![Box::new(Fleet { bundles: Table::new(BundleReader(self)) })]
    }
}

struct Fleet {
    bundles: Table<BundleReader>,
}

impl System for Fleet {
    fn kinds(&self) -> Vec<&'static Kind> {
        vec![&BUNDLE]
    }

    fn tables(&mut self) -> Vec<&mut dyn Sink> {
        vec![&mut self.bundles]
    }

    fn rollouts(&self) -> Vec<Id> {
        self.bundles.ids().collect()
    }

    fn evaluate(&self, id: Id, now: Time) -> Option<Rollout> {
        Some(match self.bundles.get(id)? {
            Ok(bundle) => evaluate(bundle, now),
            Err(Unreadable(name)) => Rollout::unreadable(&BUNDLE, name),
        })
    }

    fn demo(&self, stage: &mut Stage) {
        demo::play(stage);
    }
}

fn evaluate(bundle: &Bundle, now: Time) -> Rollout {
    let counts = bundle.clusters.map(|clusters| clusters.counts(bundle.paused, bundle.change.is_stale()));
    let mut rollout = Rollout {
        paused: bundle.paused,
        error: bundle.error.clone(),
        observed: Some(Observed::At(bundle.observed_generation)),
        revision: bundle.change.revision(),
        max_concurrent: bundle.max_concurrent,
        ..Rollout::new(&BUNDLE, &bundle.header, counts.map_or(Targets::NotReported, Targets::Counted))
    };
    bundle.change.date(&mut rollout);
    bundle.change.allow_warm_up(&mut rollout, now);
    rollout
}
