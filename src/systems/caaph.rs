//! The Cluster API Helm add-on: a HelmChartProxy, joined with the HelmReleaseProxy and the Cluster of each target.
//!
//! A HelmChartProxy can be `Ready` while clusters run the old chart, and a HelmReleaseProxy records no
//! generation of its parent, so their specs are compared. `docs/systems/caaph.md` describes the result.

mod chart;
mod cluster;
mod demo;
mod release;
mod rollout;
mod spec;
mod target;

use self::{chart::ChartReader, cluster::ClusterReader, release::ReleaseReader};
use super::{System, capi_cluster::CAPI_CLUSTERS, demo::DemoFleet};
use crate::{
    model::{Id, Input, Kind, Need, Pace, Reported, Resource, Rollout, Time},
    store::{Sink, Table, Unreadable},
};

pub static CHART_PROXIES: Resource = Resource {
    group: "addons.cluster.x-k8s.io",
    kind: "HelmChartProxy",
    plural: "helmchartproxies",
    versions: &["v1alpha1"],
    namespaced: true,
};

pub static RELEASE_PROXIES: Resource =
    Resource { kind: "HelmReleaseProxy", plural: "helmreleaseproxies", ..CHART_PROXIES };

static HELM_CHART_PROXY: Kind = Kind {
    system: "caaph",
    name: CHART_PROXIES.kind,
    plural: CHART_PROXIES.plural,
    group: CHART_PROXIES.group,
    namespaced: true,
    has_objects: true,
    has_versions: false,
    reported: Reported::Always,
    pace: Pace::SOFTWARE,
    inputs: &[
        Input::new(&CHART_PROXIES, Need::Anchor),
        Input::new(&RELEASE_PROXIES, Need::Required),
        Input::new(&CAPI_CLUSTERS, Need::Required),
    ],
    target_noun: "cluster",
    targets_are_clusters: true,
    reasons: &[target::Reason::TEXTS, chart::Error::TEXTS],
};

pub fn systems() -> Vec<Box<dyn System>> {
    vec![Box::new(HelmAddOn {
        charts: Table::new(&CHART_PROXIES, ChartReader),
        releases: Table::new(&RELEASE_PROXIES, ReleaseReader),
        clusters: Table::new(&CAPI_CLUSTERS, ClusterReader),
    })]
}

struct HelmAddOn {
    charts: Table<ChartReader>,
    releases: Table<ReleaseReader>,
    clusters: Table<ClusterReader>,
}

impl System for HelmAddOn {
    fn kinds(&self) -> Vec<&'static Kind> {
        vec![&HELM_CHART_PROXY]
    }

    fn tables(&mut self) -> Vec<&mut dyn Sink> {
        vec![&mut self.charts, &mut self.releases, &mut self.clusters]
    }

    fn rollouts(&self) -> Vec<Id> {
        self.charts.ids().collect()
    }

    fn evaluate(&self, id: Id, now: Time) -> Option<Rollout> {
        Some(match self.charts.get(id)? {
            Ok(chart) => rollout::evaluate(self, chart, now),
            Err(Unreadable(name)) => Rollout::unreadable(&HELM_CHART_PROXY, name),
        })
    }

    fn demo(&self, fleet: &mut DemoFleet) {
        demo::play(fleet);
    }
}
