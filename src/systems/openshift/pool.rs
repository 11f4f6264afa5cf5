//! A MachineConfigPool, judged by its own status. Nothing else bears on it, so its facts are the rollout.

use serde::Deserialize;

use super::{POOL, POOLS};
use crate::{
    model::{AsReason, Counts, Dates, Fault, Observed, Resource, Rollout, State, Targets, digest},
    store::Reader,
    wire::{Condition, Conditions, IntOrString, Meta, Object, Raw, Text, Undecodable, Writes, or_default},
};

// The conditions that stop a whole pool.
crate::reasons!(Error: RenderDegraded ImageBuildDegraded);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    paused: Option<bool>,
    max_unavailable: Option<IntOrString>,
    #[serde(deserialize_with = "or_default")]
    configuration: Configuration,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Configuration {
    name: Text,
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

type Pool = Object<Spec, Status>;

impl Pool {
    fn is_reported(&self) -> bool {
        self.status.machine_count.is_some() || self.status.observed_generation.is_some()
    }

    fn observed_generation(&self) -> Option<i64> {
        if self.is_reported() { self.status.observed_generation } else { self.metadata.generation.and(Some(0)) }
    }

    fn lags(&self) -> bool {
        self.observed_generation().is_some_and(|observed| self.metadata.generation > Some(observed))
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

    fn rollout(&self) -> Rollout {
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
        let (started, activity) = if counts.has_work() || self.lags() || error.is_some() || awaits_image {
            (last_event.and(began.or(last_event)), last_event)
        } else {
            (None, conditions.find("Updated").filter(|condition| condition.is_true()).and_then(Condition::since))
        };
        let targets = if self.is_reported() { Targets::Counted(counts) } else { Targets::NotReported };
        Rollout {
            paused: self.spec.paused == Some(true),
            unfinished: awaits_image,
            error: error.map(|(reason, cause)| Fault::new(reason, cause.message())),
            observed: self.observed_generation().map(Observed::At),
            revision: digest(&self.spec.configuration.name),
            max_concurrent: self.max_concurrent(),
            dates: Dates::default().work([started]).activity([activity]),
            ..Rollout::new(&POOL, &self.metadata.header(POOLS.kind), targets)
        }
    }
}

#[derive(Default)]
pub struct PoolReader;

impl Reader for PoolReader {
    type Facts = Rollout;

    fn resource(&self) -> &'static Resource {
        &POOLS
    }

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Rollout), Undecodable> {
        let pool: Pool = raw.decode()?;
        let rollout = pool.rollout();
        Ok((pool.metadata, rollout))
    }
}
