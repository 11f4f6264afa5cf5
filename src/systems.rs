//! The systems that roll changes out. Each is one module that turns upstream's objects into
//! [`Rollout`]s, and this is the only place that names them all.

pub mod argo_cd;
pub mod caaph;
pub mod capi_cluster;
mod change;
pub mod cluster_api;
pub mod cron;
pub mod custom;
pub mod demo;
mod failure;
pub mod fleet;
pub mod flux;
pub mod karpenter;
mod labels;
mod mentions;
pub mod node;
pub mod openshift;
pub mod rancher;
pub mod sveltos;

use self::demo::DemoFleet;
use crate::{
    model::{Deadline, Id, Kind, Rollout, Time},
    store::Sink,
};

/// What can be set about the built-in systems.
#[derive(Clone, Copy, Default)]
pub struct Options {
    pub include_agent_bundles: bool,
    /// `None` for [`argo_cd::STALE_AFTER`].
    pub argo_cd_stale_after: Option<Deadline>,
}

impl Options {
    pub fn built_in(self) -> Vec<Box<dyn System>> {
        let others = [
            sveltos::systems,
            karpenter::systems,
            caaph::systems,
            openshift::systems,
            rancher::systems,
            cluster_api::systems,
            flux::systems,
        ];
        others.into_iter().flat_map(|systems| systems()).chain(fleet::with(self)).chain(argo_cd::with(self)).collect()
    }
}

pub fn built_in() -> Vec<Box<dyn System>> {
    Options::default().built_in()
}

/// The kind whose rollouts carry on a change after one of this kind calls it complete.
pub fn finished_by(kind: &Kind) -> Option<&'static Kind> {
    (*kind == openshift::CLUSTER_VERSION).then_some(&openshift::POOL)
}

/// Owns the tables that some kinds of rollout are judged from.
pub trait System: Send {
    fn kinds(&self) -> Vec<&'static Kind>;

    /// One for each resource that its kinds name.
    fn tables(&mut self) -> Vec<&mut dyn Sink>;

    /// Every id that may be a rollout, as `Id::of(kind, namespace, name)`.
    fn rollouts(&self) -> Vec<Id>;

    /// A pure function of the tables and the time, whatever order the objects came in.
    /// `None` when there is no such rollout.
    fn evaluate(&self, rollout: Id, now: Time) -> Option<Rollout>;

    /// Drops whatever `evaluate` has worked out once for several rollouts, since the tables have changed.
    fn clear_cache(&mut self) {}

    /// Puts in the fleet the objects that its part of the demo fleet has at this moment.
    fn demo(&self, _fleet: &mut DemoFleet) {}
}
