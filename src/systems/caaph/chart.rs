//! HelmChartProxy: what is wanted, and how far the controller has got in handing it out.
//! <https://github.com/kubernetes-sigs/cluster-api-addon-provider-helm/blob/8c58141/controllers/helmchartproxy/helmchartproxy_controller.go>

use kube::core::Selector;
use serde::Deserialize;

use super::{
    CHART_PROXIES,
    spec::{Content, Reference, Spec},
};
use crate::{
    model::{AsReason, Fault, Header, Id, Time},
    store::{Reader, Tracked},
    systems::capi_cluster::{CAPI_CLUSTERS, PAUSED_ANNOTATION},
    wire::{Condition, Conditions, IntOrString, List, Meta, Object, Raw, Undecodable, Writes},
};

crate::reasons! {
    Error:
    ClusterSelectionFailed "its clusters cannot be selected"
    ValueParsingFailed "its values cannot be rendered"
    HelmReleaseProxyCreationFailed "a HelmReleaseProxy cannot be written"
    HelmReleaseProxyDeletionFailed "a HelmReleaseProxy cannot be deleted"
}

#[derive(PartialEq)]
pub struct Chart {
    pub header: Header,
    pub paused: Tracked<bool>,
    pub install_once: bool,
    pub content: Content,
    pub settings: u64,
    pub pins_a_version: bool,
    /// Present when the values are a template, whose output cannot be compared with it.
    pub template: Option<Edit>,
    pub selector: Option<Selector>,
    /// Sorted, since the controller writes them in any order.
    pub matching: Box<[Id]>,
    /// `None` from controllers too old to say.
    pub observed: Option<i64>,
    /// The generation that the last pass handed to every cluster that was not paused.
    handed_out: Option<i64>,
    /// Since when every HelmReleaseProxy has had an attempt at its present spec.
    pub all_attempted: Option<Time>,
    pub error: Option<Fault>,
    pub error_since: Option<Time>,
    /// The failure of a pass that may have been over an earlier spec.
    pub earlier_error: Option<Fault>,
    pub step_size: Option<IntOrString>,
    pub steps_remain: bool,
    /// The last edit of the spec was no later than this.
    pub edited: Option<Time>,
    pub metadata_written: Option<Time>,
    /// The last pass that changed its status.
    pub status_written: Option<Time>,
}

/// The latest edit that can have changed something.
#[derive(Clone, Copy, PartialEq)]
pub struct Edit {
    pub generation: i64,
    pub at: Option<Time>,
}

impl Chart {
    pub fn generation(&self) -> i64 {
        self.header.generation.unwrap_or_default()
    }

    pub fn has_observed(&self, generation: i64) -> bool {
        self.observed.is_none_or(|observed| (generation..=self.generation()).contains(&observed))
    }

    pub fn lags(&self) -> bool {
        !self.has_observed(self.generation())
    }

    pub fn has_handed_out(&self, generation: i64) -> bool {
        self.handed_out.is_some_and(|handed_out| handed_out >= generation)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    conditions: Conditions,
    matching_clusters: List<Reference>,
    observed_generation: Option<i64>,
}

pub struct ChartReader;

impl Reader for ChartReader {
    type Facts = Chart;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Chart), Undecodable> {
        let Object::<Spec, Status> { metadata, spec, status } = raw.decode()?;
        let generation = metadata.generation.unwrap_or_default();
        let observed = status.observed_generation.or(status.conditions.is_empty().then_some(0));
        let lags = observed.is_some_and(|observed| observed != generation);

        // A pass that finds duplicate releases stamps `observedGeneration` and leaves this condition as it was.
        let pass = status.conditions.find("HelmReleaseProxySpecsUpToDate");
        let passed =
            |pass: &Condition| pass.observed_generation.into_iter().chain(observed).min().unwrap_or(generation);
        let current_pass = pass.filter(|pass| passed(pass) >= generation);
        let error = current_pass.filter(|pass| pass.is_false()).and_then(fault);
        let steps_remain = status.conditions.is_false("HelmReleaseProxiesRolloutCompleted");
        let went_through = |pass: &&Condition| pass.is_true() || pass.reason == "HelmReleaseProxySpecsUpdating";

        let cluster_id = |cluster: &Reference| Id::of(CAPI_CLUSTERS.kind, &metadata.namespace, &cluster.name);
        let mut matching: Vec<_> = status.matching_clusters.iter().map(cluster_id).collect();
        matching.sort_unstable();
        let writes = Writes::of(&metadata);
        let chart = Chart {
            header: metadata.header(CHART_PROXIES.kind),
            paused: Tracked::new(metadata.annotations.has(PAUSED_ANNOTATION)),
            install_once: spec.reconcile_strategy == "InstallOnce",
            content: spec.content(spec.values_template),
            settings: spec.settings(),
            pins_a_version: spec.pins_a_version(),
            template: spec.values_template.is_template.then_some(Edit { generation, at: writes.spec }),
            selector: spec.cluster_selector.and_then(|selector| selector.try_into().ok()),
            matching: matching.into(),
            observed,
            handed_out: pass.filter(went_through).filter(|_| !steps_remain).map(passed),
            all_attempted: current_pass.filter(|pass| pass.is_true()).and_then(Condition::since),
            error_since: current_pass.filter(|_| error.is_some()).and_then(Condition::since),
            earlier_error: pass.filter(|pass| pass.is_false() && current_pass.is_none()).and_then(fault),
            error,
            step_size: spec.rollout_step_size,
            steps_remain,
            edited: if lags { writes.unanswered_edit() } else { writes.spec },
            metadata_written: metadata.metadata_written(),
            status_written: writes.status,
        };
        Ok((metadata, chart))
    }

    fn inherit(&self, chart: &mut Chart, previous: &Chart, now: Time) {
        chart.paused.inherit(&previous.paused, now);
        if chart.content.values == previous.content.values {
            chart.template = previous.template;
        }
    }
}

fn fault(pass: &Condition) -> Option<Fault> {
    let reason = Error::ALL.iter().find(|reason| pass.reason == reason.as_str())?;
    Some(Fault::new(*reason, pass.message()))
}
