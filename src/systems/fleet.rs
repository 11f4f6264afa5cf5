//! Rancher Fleet: a Bundle, whose status counts its clusters and does not name them.
//! `docs/systems/fleet.md` describes the result.

mod bundle;
mod demo;
mod summary;

use self::bundle::{Bundle, BundleReader};
use super::{Options, System, demo::DemoFleet};
use crate::{
    model::{Id, Input, Kind, Need, Observed, Pace, Resource, Rollout, Targets, Time},
    store::{Sink, Table, Unreadable},
};

pub static BUNDLES: Resource =
    Resource { group: "fleet.cattle.io", kind: "Bundle", plural: "bundles", versions: &["v1alpha1"], namespaced: true };

crate::reasons!(Reason: BundleError);

static BUNDLE: Kind = Kind {
    system: "fleet",
    name: BUNDLES.kind,
    plural: BUNDLES.plural,
    group: BUNDLES.group,
    namespaced: true,
    pace: Pace::SOFTWARE,
    inputs: &[Input::new(&BUNDLES, Need::Anchor)],
    target_noun: "cluster",
    reasons: &[Reason::TEXTS],
};

pub fn systems() -> Vec<Box<dyn System>> {
    with(Options::default())
}

pub fn with(options: Options) -> Vec<Box<dyn System>> {
    vec![Box::new(Fleet { bundles: Table::new(BundleReader(options)) })]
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

    fn demo(&self, fleet: &mut DemoFleet) {
        demo::play(fleet);
    }
}

fn evaluate(bundle: &Bundle, now: Time) -> Rollout {
    let counts = bundle.clusters.map(|clusters| clusters.counts(bundle.paused, bundle.change.is_stale()));
    let mut rollout = Rollout {
        paused: bundle.paused,
        error: bundle.error.clone(),
        observed: Some(Observed::At(bundle.observed_generation)),
        max_concurrent: bundle.max_concurrent,
        ..Rollout::new(&BUNDLE, &bundle.header, counts.map_or(Targets::NotReported, Targets::Counted))
    };
    bundle.change.apply(&mut rollout, now);
    rollout
}
