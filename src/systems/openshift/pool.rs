//! The facts of a MachineConfigPool, and what its own status makes of its rollout.
//! <https://github.com/openshift/machine-config-operator/blob/7ff337a4ffac/pkg/controller/node/status.go>

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::Selector;
use serde::Deserialize;

use super::{MACHINE_CONFIGS, POOL, POOLS, drain, machine_config};
use crate::{
    model::{
        AsReason, Counts, Dates, Fault, Id, Name, Observed, Rollout, State, Targets, Time, digest, is_object_name,
    },
    store::Reader,
    systems::labels,
    wire::{Condition, Conditions, IntOrString, List, Meta, Object, Raw, Text, Undecodable, Writes, or_default},
};

// The conditions that stop a whole pool.
crate::reasons! {
    Error:
    RenderDegraded "its MachineConfigs cannot be rendered"
    ImageBuildDegraded "its image cannot be built"
}

crate::reasons! {
    Obstacle:
    NodeDegraded "nodes are degraded"
    NodeDrainFailed "nodes cannot drain"
    ImageBuilding "its image is still being built"
    ReleaseNotRendered "the cluster's update has not reached the machine config operator"
    ConfigNotRendered "its configuration has not been rendered again"
}

#[derive(PartialEq)]
pub struct Pool {
    pub by_counters: Rollout,
    /// For work that the counters do not show.
    pub dates_of_work: Dates,
    /// The rendered configuration that its nodes should run.
    pub rendered: Id,
    /// The MachineConfigs that it was rendered from.
    pub sources: Vec<Name>,
    /// Each new rendering moves it.
    pub spec_written: Option<Time>,
    pub node_selector: Option<Selector>,
    pub config_selector: Option<Selector>,
    /// Its nodes have never all been ready with that configuration.
    pub has_never_settled: bool,
    pub updated_changed: Option<Time>,
}

/// The key that they are all filed under.
pub fn every_pool() -> Id {
    Id::of(POOLS.kind, "", "")
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    paused: Option<bool>,
    max_unavailable: Option<IntOrString>,
    node_selector: Option<LabelSelector>,
    machine_config_selector: Option<LabelSelector>,
    #[serde(deserialize_with = "or_default")]
    configuration: Configuration,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Configuration {
    name: Text,
    source: List<Configuration>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    observed_generation: Option<i64>,
    machine_count: Option<u32>,
    updated_machine_count: Option<u32>,
    ready_machine_count: Option<u32>,
    unavailable_machine_count: Option<u32>,
    degraded_machine_count: Option<u32>,
    /// The last one that every node reached.
    #[serde(deserialize_with = "or_default")]
    configuration: Configuration,
    conditions: Conditions,
}

type PoolObject = Object<Spec, Status>;

impl PoolObject {
    fn is_reported(&self) -> bool {
        self.status.machine_count.is_some() || self.status.observed_generation.is_some()
    }

    fn observed_generation(&self) -> Option<i64> {
        if self.is_reported() { self.status.observed_generation } else { self.metadata.generation.and(Some(0)) }
    }

    fn lags(&self) -> bool {
        self.observed_generation()
            .is_some_and(|observed| self.metadata.generation.is_some_and(|latest| latest != observed))
    }

    /// Whether the counters describe an earlier target. A pause or a new limit raises the generation
    /// too, and only the conditions' messages name the configuration that was counted.
    fn counts_are_stale(&self) -> bool {
        let Self { spec, status, .. } = self;
        let names_another = |r#type: &&str| {
            let message = status.conditions.find(r#type)?.raw_message();
            let named = message.split(' ').find(|word| word.starts_with("rendered-"))?;
            Some(spec.configuration.name != named)
        };
        let looks_finished_elsewhere = status.configuration.name != spec.configuration.name
            && status.updated_machine_count >= status.machine_count;
        self.lags() && ["Updated", "Updating"].iter().find_map(names_another).unwrap_or(looks_finished_elsewhere)
    }

    /// Upstream's counters overlap: a ready node is also updated, and a degraded one may be unavailable.
    fn counts(&self) -> Counts {
        let status = &self.status;
        let total = status.machine_count.unwrap_or(0);
        let reached = status.updated_machine_count.unwrap_or(0).min(total);
        let unready = reached.saturating_sub(status.ready_machine_count.unwrap_or(0));
        let failed = status.degraded_machine_count.unwrap_or(0).min(total - reached);
        let unavailable = status.unavailable_machine_count.unwrap_or(0);
        let updating = unavailable.saturating_sub(unready + failed).min(total - reached - failed);
        let (reached, unready) = if self.counts_are_stale() { (0, 0) } else { (reached, unready) };

        let mut counts = Counts::default();
        counts.add(State::Updated, true, reached - unready);
        counts.add(State::NotReady, true, unready);
        counts.add(State::Failed, false, failed);
        counts.add(State::Updating, false, updating);
        let queued = if self.spec.paused == Some(true) { State::Paused } else { State::Waiting };
        counts.add(queued, false, total - reached - failed - updating);
        counts
    }

    fn max_concurrent(&self) -> Option<u64> {
        match &self.spec.max_unavailable {
            Some(limit) if self.metadata.name != "arbiter" => {
                Some(limit.rounded_down(self.status.machine_count.unwrap_or(0).into())?.max(1))
            }
            _ => Some(1),
        }
    }

    /// From `Node NAME is reporting: "…", Node …`, which is there for those who may not read Nodes too.
    fn degraded_nodes(&self) -> Option<Fault> {
        let degraded = self.status.conditions.find("NodeDegraded").filter(|condition| condition.is_true())?;
        let text = degraded.raw_message();
        let reports = text.match_indices(" is reporting: ").filter_map(|(at, _)| text[..at].rsplit(' ').next());
        let nodes = Vec::from_iter(reports.filter(|name| is_object_name(name)));
        let is_drain = text.matches("failed to drain").count() >= nodes.len().max(1);
        let fault =
            Fault::new(if is_drain { Obstacle::NodeDrainFailed } else { Obstacle::NodeDegraded }, degraded.message());
        let pods = drain::pods(text).map(|pods| format!(" ({})", pods.as_str()));
        Some(fault.blocked_by(&(nodes.join(", ") + &pods.unwrap_or_default())))
    }

    fn facts(&self) -> Pool {
        let (conditions, counts, writes) = (&self.status.conditions, self.counts(), Writes::of(&self.metadata));
        let error = Error::ALL
            .iter()
            .find_map(|reason| Some((*reason, conditions.find(reason.as_str()).filter(|c| c.is_true())?)));
        let not_updated = conditions.find("Updated").filter(|condition| condition.is_false());
        // No node moves while an image is being built for them.
        let awaits_image = not_updated.is_some()
            && counts[State::Updated] == counts.total()
            && self.status.unavailable_machine_count.unwrap_or(0) == 0;

        // `Updated=False` may be as old as a cordon or a pause. Only the last write bounds the progress since.
        let last_event = if self.lags() { writes.unanswered_edit() } else { writes.status };
        let began = not_updated.or(error.map(|(_, cause)| cause)).and_then(Condition::since);
        let dates_of_work = Dates::default().work([last_event.and(began.or(last_event))]).activity([last_event]);
        let updated = conditions.find("Updated");
        let dates = if counts.has_work() || self.lags() || error.is_some() || awaits_image {
            dates_of_work
        } else {
            Dates::default().work([None]).activity([updated.filter(|it| it.is_true()).and_then(Condition::since)])
        };

        let targets = if self.is_reported() { Targets::Counted(counts) } else { Targets::NotReported };
        let building =
            awaits_image.then(|| Fault::new(Obstacle::ImageBuilding, not_updated.and_then(Condition::message)));
        let Configuration { name: wanted, source } = &self.spec.configuration;
        let by_counters = Rollout {
            paused: self.spec.paused == Some(true),
            unfinished: awaits_image,
            error: error.map(|(reason, cause)| Fault::new(reason, cause.message())),
            obstacles: self.degraded_nodes().into_iter().chain(building).collect(),
            observed: self.observed_generation().map(Observed::At),
            revision: digest(wanted),
            max_concurrent: self.max_concurrent(),
            dates,
            ..Rollout::new(&POOL, &self.metadata.header(POOLS.kind), targets)
        };
        Pool {
            by_counters,
            dates_of_work,
            rendered: machine_config::named(wanted),
            sources: source.iter().map(|it| Name::new(MACHINE_CONFIGS.kind, "", &it.name)).collect(),
            spec_written: self.metadata.spec_written(),
            node_selector: labels::unless_empty(self.spec.node_selector.as_ref()),
            config_selector: labels::unless_empty(self.spec.machine_config_selector.as_ref()),
            has_never_settled: self.status.configuration.name != *wanted,
            updated_changed: updated.and_then(Condition::since),
        }
    }
}

pub struct PoolReader;

impl Reader for PoolReader {
    type Facts = Pool;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Pool), Undecodable> {
        let object: PoolObject = raw.decode()?;
        let pool = object.facts();
        Ok((object.metadata, pool))
    }

    fn parent(&self, _: &Meta, _: Option<&Pool>) -> Option<Id> {
        Some(every_pool())
    }
}
