//! Reads a MachineDeployment or a KubeadmControlPlane.

use super::{
    DEPLOYMENTS,
    counters::Counters,
    history::PoolHistory,
    kubelet,
    pool::Pool,
    spec::Spec,
    status::{Flag, NewStyle, Status},
};
use crate::{
    model::{Name, Resource, Time, digest},
    store::Reader,
    systems::capi_cluster::{CAPI_CLUSTERS, CLUSTER_LABEL, PAUSED_ANNOTATION},
    wire::{Condition, Meta, Object, Raw, Undecodable, Writes},
};

fn counters(status: &Status, new_style: Option<&NewStyle>, wrongly_outdated: u32) -> Option<Counters> {
    // v1beta1 leaves out zeros.
    let existing = status.replicas.or(status.observed_generation.and(Some(0)))?;
    if let Some(new_style) = new_style {
        let up_to_date = new_style.up_to_date_replicas?.saturating_add(wrongly_outdated);
        let ready = new_style.ready_replicas?;
        // A MachineDeployment's counters come through its MachineSets, and its conditions straight from the Machines.
        let machines_ready = new_style.conditions.find("MachinesReady");
        let has_none = machines_ready.is_some_and(|it| it.reason == "NoReplicas");
        let trails = has_none || (ready >= existing && machines_ready.is_some_and(|it| !it.is_true()));
        return Some(Counters::new(if has_none { 0 } else { existing }, up_to_date, if trails { 0 } else { ready }));
    }
    Some(Counters::new(existing, status.updated_replicas.unwrap_or(0), status.ready_replicas.unwrap_or(0)))
}

fn cluster(meta: &Meta, spec: &Spec) -> Option<Name> {
    let named = Some(&*spec.cluster_name).filter(|name| !name.is_empty());
    let owner = meta.owner(CAPI_CLUSTERS.kind).map(|owner| &*owner.name);
    let name = named.or(owner).or_else(|| meta.labels.get(CLUSTER_LABEL))?;
    Some(Name::new(CAPI_CLUSTERS.kind, &meta.namespace, name))
}

pub struct PoolReader(pub &'static Resource);

impl Reader for PoolReader {
    type Facts = (Pool, PoolHistory);

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Self::Facts), Undecodable> {
        let Object::<Spec, Status> { metadata, spec, mut status } = raw.decode()?;
        let obstacle = status.failed_preflight_check();
        let new_style = status.take_new_style(raw);
        let flag = |r#type| new_style.as_ref().map(|style| Flag::of(&style.conditions, r#type)).unwrap_or_default();
        let (paused, machines_ready, scaling_up) = (flag("Paused"), flag("MachinesReady"), flag("ScalingUp"));
        let shortages =
            [machines_ready.since.filter(|_| !machines_ready.is_true), scaling_up.since.filter(|_| scaling_up.is_true)];
        let rolling_out = new_style.as_ref().and_then(|style| style.conditions.find("RollingOut"));
        let why_rolling = rolling_out.filter(|it| it.is_true()).map_or("", Condition::raw_message);
        let wrongly_outdated = kubelet::wrongly_outdated(why_rolling);
        let pool = Pool {
            header: metadata.header(self.0.kind),
            observed_generation: status.observed_generation.unwrap_or(0),
            cluster: cluster(&metadata, &spec),
            is_in_topology: metadata.labels.has("topology.cluster.x-k8s.io/owned"),
            topology_name: metadata.labels.get("topology.cluster.x-k8s.io/deployment-name").map(digest),
            template: spec.template(),
            forced_after: spec.forced_after(),
            desired: spec.replicas,
            // A control plane's `maxSurge` only says whether the new Machine comes before or after the old one goes.
            max_concurrent: if *self.0 == DEPLOYMENTS { spec.deployment_concurrency() } else { Some(1) },
            is_paused: metadata.annotations.has(PAUSED_ANNOTATION) || spec.paused == Some(true) || paused.is_true,
            replaces_on_delete: spec.replaces_on_delete(),
            is_old_style: new_style.is_none(),
            counters: counters(&status, new_style.as_ref(), wrongly_outdated.unwrap_or(0)),
            paused,
            rolling_out: flag("RollingOut").inverted_if(wrongly_outdated.is_some()),
            says_why_it_rolls: why_rolling.contains("\n* "),
            remediating: flag("Remediating"),
            obstacle,
            short_since: shortages.into_iter().flatten().min(),
            writes: Writes::of(&metadata),
        };
        let history = PoolHistory::at_first_sight(&pool);
        Ok((metadata, (pool, history)))
    }

    fn inherit(&self, (pool, history): &mut Self::Facts, (previous, past): &Self::Facts, now: Time) {
        *history = past.after(previous, pool, now);
    }
}
