//! A NodePool: what its claims are compared with, and what lets Karpenter replace them.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde::Deserialize;

use super::{
    NODE_POOLS,
    budget::{BudgetSpec, Budgets},
    requirements::{RequirementSpec, Requirements},
};
use crate::{
    model::{Header, Id, Message, Observed, Time, digest},
    store::Reader,
    wire::{
        Condition, Conditions, IntOrString, List, Meta, Object, Raw, Secret, Text, Undecodable, or_default,
        parse_go_duration,
    },
};

/// How long a running Karpenter is given to hash an edited template. Bounded, because an edit that
/// looks like one to us may leave its hash as it was.
const REHASH_PATIENCE: Duration = Duration::from_mins(1);

/// Karpenter's hash of a pool's template, as the pool and each of its claims carry it.
#[derive(Clone, Copy, PartialEq, Hash)]
pub struct TemplateHash {
    version: u64,
    value: u64,
}

impl TemplateHash {
    pub fn of(meta: &Meta) -> Option<Self> {
        let annotation = |key| meta.annotations.get(key).map(digest);
        Some(Self {
            version: annotation("karpenter.sh/nodepool-hash-version")?,
            value: annotation("karpenter.sh/nodepool-hash")?,
        })
    }

    /// `None` when they cannot be compared.
    pub fn agree(a: Option<Self>, b: Option<Self>) -> Option<bool> {
        a.zip(b).filter(|(a, b)| a.version == b.version).map(|(a, b)| a.value == b.value)
    }
}

#[derive(PartialEq)]
pub struct Pool {
    pub header: Header,
    pub hash: Option<TemplateHash>,
    /// Our own digest of what Karpenter hashes, which moves at once.
    template: u64,
    pub requirements: Requirements,
    pub revision: u64,
    /// The template was seen to change and the hash was not, so until then old claims only look current.
    pub rehash_due: Option<Time>,
    pub budgets: Budgets,
    /// Only a static pool has them.
    pub replicas: Option<u64>,
    pub node_limit: Option<u64>,
    /// Its own count, which runs late and leaves some claims out.
    pub counts_nodes: bool,
    pub observed: Option<Observed>,
    pub node_class: Id,
    /// The generation of its NodeClass that Karpenter has acted on.
    pub node_class_observed: Option<i64>,
    pub created: Option<Time>,
    pub not_ready: Option<FailedCondition>,
    pub registration_failing: Option<FailedCondition>,
    /// Recent versions pass through not ready with every edit, so this dates one.
    pub ready_changed: Option<Time>,
    pub spec_written: Option<Time>,
    pub metadata_written: Option<Time>,
    pub status_written: Option<Time>,
}

#[derive(PartialEq)]
pub struct FailedCondition {
    pub since: Option<Time>,
    pub message: Option<Message>,
}

impl FailedCondition {
    fn of(condition: &Condition) -> Self {
        Self { since: condition.since(), message: condition.message() }
    }
}

impl Pool {
    pub fn lags(&self) -> bool {
        match self.observed {
            Some(Observed::At(observed)) => self.header.generation.is_some_and(|latest| latest != observed),
            Some(Observed::Behind) => true,
            None => false,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    #[serde(deserialize_with = "or_default")]
    template: Template,
    #[serde(deserialize_with = "or_default")]
    disruption: Disruption,
    #[serde(deserialize_with = "or_default")]
    limits: Quantities,
    replicas: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Template {
    #[serde(deserialize_with = "or_default")]
    metadata: TemplateMeta,
    #[serde(deserialize_with = "or_default")]
    spec: ClaimSpec,
}

#[derive(Default, Deserialize, Hash)]
#[serde(default)]
struct TemplateMeta {
    #[serde(deserialize_with = "or_default")]
    labels: BTreeMap<Text, Secret>,
    #[serde(deserialize_with = "or_default")]
    annotations: BTreeMap<Text, Secret>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClaimSpec {
    requirements: List<RequirementSpec>,
    taints: List<Taint>,
    startup_taints: List<Taint>,
    #[serde(deserialize_with = "or_default")]
    node_class_ref: NodeClassRef,
    expire_after: Text,
    termination_grace_period: Text,
}

#[derive(Default, Deserialize, Hash)]
#[serde(default)]
struct NodeClassRef {
    group: Text,
    kind: Text,
    name: Text,
}

#[derive(Default, Deserialize, Hash)]
#[serde(default)]
struct Taint {
    key: Secret,
    value: Secret,
    effect: Secret,
}

impl Template {
    /// Like Karpenter's hash, it ignores the order of taints and the spelling of durations.
    /// <https://github.com/kubernetes-sigs/karpenter/blob/2266468/pkg/apis/v1/nodepool.go>
    fn digest(&self) -> u64 {
        let spec = &self.spec;
        let taints =
            [&spec.taints, &spec.startup_taints].map(|taints| taints.iter().map(digest).collect::<BTreeSet<_>>());
        let durations = [&spec.expire_after, &spec.termination_grace_period].map(|text| parse_go_duration(text));
        digest((&self.metadata, taints, &spec.node_class_ref, durations))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Disruption {
    budgets: Option<Vec<BudgetSpec>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Quantities {
    nodes: Option<IntOrString>,
}

impl Quantities {
    /// A round thousand is written `2k`.
    fn nodes(&self) -> Option<u64> {
        match self.nodes.as_ref()? {
            IntOrString::String(text) if text.ends_with('k') => {
                text.strip_suffix('k')?.parse::<u64>().ok()?.checked_mul(1000)
            }
            nodes => nodes.count(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    node_class_observed_generation: Option<i64>,
    conditions: Conditions,
    #[serde(deserialize_with = "or_default")]
    resources: Quantities,
    nodes: Option<i64>,
}

pub struct PoolReader;

impl Reader for PoolReader {
    type Facts = Pool;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Pool), Undecodable> {
        let Object::<Spec, Status> { metadata, spec, status } = raw.decode()?;
        let conditions = &status.conditions;
        let if_false = |r#type| conditions.find(r#type).filter(|condition| condition.is_false());
        // `Ready` is unknown for a moment after each edit, and these two are not.
        let parts_of_ready =
            || ["ValidationSucceeded", "NodeClassReady"].into_iter().filter_map(|of| conditions.find(of));
        let (hash, template) = (TemplateHash::of(&metadata), spec.template.digest());
        let requirements = Requirements::new(&spec.template.spec.requirements);
        let observed = parts_of_ready().filter_map(|condition| condition.observed_generation).min();
        let never_seen = conditions.is_empty()
            || (hash.is_none() && !parts_of_ready().any(|part| part.is_true() || part.is_false()));
        // At first sight, any edit since the hash was last written may have been of the template.
        let unhashed_edit = metadata
            .spec_written()
            .filter(|at| metadata.generation > Some(1) && metadata.metadata_written() <= Some(*at));
        let class = &spec.template.spec.node_class_ref;
        let pool = Pool {
            header: metadata.header(NODE_POOLS.kind),
            hash,
            template,
            // With the hash in it, a controller that comes back to an edit gets a whole deadline.
            revision: digest((template, &requirements, hash)),
            requirements,
            rehash_due: unhashed_edit.map(|edited| edited.plus(REHASH_PATIENCE)),
            budgets: Budgets::parse(spec.disruption.budgets),
            replicas: spec.replicas,
            node_limit: spec.limits.nodes(),
            counts_nodes: status.nodes > Some(0) || status.resources.nodes() > Some(0),
            observed: observed.map(Observed::At).or(never_seen.then_some(Observed::Behind)),
            node_class: Id::of(&class.kind, "", &class.name),
            node_class_observed: status.node_class_observed_generation.filter(|generation| *generation > 0),
            created: metadata.created(),
            not_ready: parts_of_ready().find(|part| !part.is_true()).or(if_false("Ready")).map(FailedCondition::of),
            registration_failing: if_false("NodeRegistrationHealthy").map(FailedCondition::of),
            ready_changed: conditions.find("Ready").and_then(Condition::since),
            spec_written: metadata.spec_written(),
            metadata_written: metadata.metadata_written(),
            status_written: metadata.status_written(),
        };
        Ok((metadata, pool))
    }

    fn inherit(&self, pool: &mut Pool, previous: &Pool, now: Time) {
        let same_template = pool.template == previous.template;
        // An upgrade of Karpenter that hashes the same template differently is no new spec.
        let rehashed = TemplateHash::agree(pool.hash, previous.hash) == Some(false);
        if same_template && pool.requirements == previous.requirements && !rehashed {
            pool.revision = previous.revision;
        }
        pool.rehash_due = None;
        if pool.hash == previous.hash {
            let still_unseen = previous.rehash_due.is_some() && previous.lags();
            pool.rehash_due = if !same_template || still_unseen {
                Some(now.plus(REHASH_PATIENCE))
            } else {
                previous.rehash_due.filter(|due| *due > now)
            };
        }
    }
}
