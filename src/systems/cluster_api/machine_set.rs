//! A MachineSet, whose template shows at once whether its Machines are outdated.
//! <https://github.com/kubernetes-sigs/cluster-api/blob/ae7ff047db49/core/reconcilers/machinedeployment/mdutil/util.go>

use super::{
    MACHINE_SETS, deployment_of,
    spec::{Spec, Template},
    status::Status,
};
use crate::{
    model::{Fault, Id, Time},
    store::Reader,
    wire::{Meta, Object, Raw, Undecodable},
};

#[derive(PartialEq)]
pub struct MachineSet {
    pub id: Id,
    pub template: Template,
    pub created: Option<Time>,
    pub obstacle: Option<Fault>,
}

pub struct MachineSetReader;

impl Reader for MachineSetReader {
    type Facts = MachineSet;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, MachineSet), Undecodable> {
        let Object::<Spec, Status> { metadata, spec, status } = raw.decode()?;
        let set = MachineSet {
            id: Id::of(MACHINE_SETS.kind, &metadata.namespace, &metadata.name),
            template: spec.template(),
            created: metadata.created(),
            obstacle: status.failed_preflight_check(),
        };
        Ok((metadata, set))
    }

    fn parent(&self, meta: &Meta, _: Option<&MachineSet>) -> Option<Id> {
        deployment_of(meta)
    }
}
