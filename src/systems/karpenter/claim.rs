//! A NodeClaim, without its spec, which can list hundreds of instance types.

use serde::{Deserialize, de::IgnoredAny};

use super::{
    NODE_CLAIMS, NODES, forbids_disruption, pool::TemplateHash, pool_named, pool_of, requirements::ClaimLabels,
};
use crate::{
    model::{Id, Message, Name, Time},
    store::Reader,
    wire::{Condition, Conditions, Meta, Object, Raw, Text, Undecodable},
};

#[derive(PartialEq)]
pub struct Claim {
    pub name: Name,
    pub node: Option<Id>,
    pub hash: Option<TemplateHash>,
    pub labels: ClaimLabels,
    pub created: Option<Time>,
    pub launched: bool,
    pub initialized: bool,
    pub initialized_at: Option<Time>,
    pub failure: Option<Box<Failure>>,
    pub drift: Option<Box<Drift>>,
    /// Karpenter has picked it for removal.
    pub disrupted: bool,
    pub disrupted_at: Option<Time>,
    pub deleting: bool,
    pub deleted_at: Option<Time>,
    pub drained: bool,
    pub awaits_volumes: bool,
    pub instance_terminating: bool,
    /// Neither a pod's do-not-disrupt nor its budget then keeps Karpenter from picking it.
    pub has_grace_period: bool,
    /// A restore from backup strips them.
    pub has_conditions: bool,
    /// Its Node began with `do-not-disrupt`. Only the Node's own annotation has any effect.
    pub began_protected: bool,
}

#[derive(PartialEq)]
pub struct Failure {
    pub launching: bool,
    pub since: Option<Time>,
    pub message: Option<Message>,
}

/// The `Drifted` condition.
#[derive(PartialEq)]
pub struct Drift {
    pub from_pool: bool,
    pub since: Option<Time>,
    /// Such as `AMIDrift`. Each provider has its own.
    pub reason: Option<Message>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    termination_grace_period: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    node_name: Text,
    conditions: Conditions,
}

pub struct ClaimReader;

impl Reader for ClaimReader {
    type Facts = Claim;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Claim), Undecodable> {
        let Object::<Spec, Status> { metadata, spec, status: Status { node_name, conditions } } = raw.decode()?;
        let if_true = |r#type| conditions.find(r#type).filter(|condition| condition.is_true());
        let (initialized, disrupted) = (if_true("Initialized"), if_true("DisruptionReason"));
        let claim = Claim {
            name: metadata.name(NODE_CLAIMS.kind),
            node: (!node_name.is_empty()).then(|| Id::of(NODES.kind, "", &node_name)),
            hash: TemplateHash::of(&metadata),
            labels: ClaimLabels::new(&metadata.labels),
            created: metadata.created(),
            launched: conditions.is_true("Launched"),
            initialized: initialized.is_some(),
            initialized_at: initialized.and_then(Condition::since),
            failure: failure(&conditions).map(Box::new),
            drift: if_true("Drifted").map(drift).map(Box::new),
            disrupted: disrupted.is_some(),
            disrupted_at: disrupted.and_then(Condition::since),
            deleting: metadata.is_deleting(),
            deleted_at: metadata.deleted(),
            drained: conditions.is_true("Drained"),
            awaits_volumes: conditions
                .find("VolumesDetached")
                .is_some_and(|it| it.reason == "AwaitingVolumeDetachment"),
            has_grace_period: spec.termination_grace_period.is_some(),
            has_conditions: !conditions.is_empty(),
            instance_terminating: conditions.is_true("InstanceTerminating"),
            began_protected: forbids_disruption(&metadata),
        };
        Ok((metadata, claim))
    }

    /// Karpenter names a claim after its pool, which places one whose labels cannot be read.
    fn parent(&self, meta: &Meta, claim: Option<&Claim>) -> Option<Id> {
        let by_name = || meta.name.rsplit_once('-').filter(|_| claim.is_none()).map(|(pool, _)| pool_named(pool));
        pool_of(meta).or_else(by_name)
    }
}

/// A launch that fails leaves `Launched` unknown, and changes only its reason.
/// <https://github.com/kubernetes-sigs/karpenter/blob/2266468/pkg/controllers/nodeclaim/lifecycle/launch.go>
fn failure(conditions: &Conditions) -> Option<Failure> {
    let launch = conditions.find("Launched").filter(|launched| {
        launched.is_false() || !(launched.is_true() || matches!(&*launched.reason, "" | "AwaitingReconciliation"))
    });
    let condition = launch.or_else(|| conditions.find("Registered").filter(|registered| registered.is_false()))?;
    let message = condition.message().or_else(|| Message::upstream(&condition.reason));
    Some(Failure { launching: launch.is_some(), since: condition.since(), message })
}

fn drift(drifted: &Condition) -> Drift {
    Drift {
        from_pool: matches!(&*drifted.reason, "NodePoolDrifted" | "RequirementsDrifted"),
        since: drifted.since(),
        reason: Message::own(&drifted.reason),
    }
}
