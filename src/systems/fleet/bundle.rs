//! Cuts a Bundle down to its counters. Its spec embeds whole charts, of which only a hash is kept.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};
use serde_json::value::RawValue;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{
    BUNDLES, Error, GIT_REPOS, Options,
    summary::{Clusters, Summary},
};
use crate::{
    model::{Fault, Header, Id, Time, digest},
    store::Reader,
    systems::change::{Change, Delivery},
    wire::{Conditions, IntOrString, List, Meta, Object, Raw, Text, Undecodable, or_default},
};

/// A GitRepo or a HelmOp called `fleet-agent` makes bundles that are named like an agent's.
const SOURCE_LABELS: [&str; 2] = ["fleet.cattle.io/repo-name", "fleet.cattle.io/fleet-helm-name"];

#[derive(PartialEq)]
pub struct Bundle {
    pub header: Header,
    pub paused: bool,
    pub observed_generation: i64,
    /// `None` until Fleet has matched the bundle's targets once.
    pub clusters: Option<Clusters>,
    pub max_concurrent: Option<u64>,
    pub error: Option<Fault>,
    /// The clusters that its summary names.
    pub obstacle: Option<Fault>,
    pub behind: Box<[Id]>,
    pub unready_since: Option<Time>,
    pub edited: Option<Time>,
    pub repo: Option<Id>,
    /// A hash of the commit that it was made from.
    pub commit: Option<u64>,
    pub change: Change,
}

pub struct BundleReader(pub Options);

impl Reader for BundleReader {
    type Facts = Bundle;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Bundle), Undecodable> {
        let Object::<Spec, Status> { metadata, spec, status } = raw.decode()?;
        let change = Change::new(&metadata, spec.revision, Some(status.observed_generation));
        let is_reported = status.observed_generation > 0;
        let limit = spec.strategy.max_unavailable.as_ref().map(|_| status.max_unavailable);
        let is_throttled = limit.is_some() || !spec.strategy.partitions.is_empty() || status.partitions.len() != 1;
        // Fleet releases a change to whichever clusters its limits allow, so any that it then holds
        // back are paused, in no partition, or behind a limit of zero.
        let holds_on_purpose = status.unavailable == 0 || limit == Some(0) || !is_throttled;
        let clusters = is_reported.then(|| status.summary.split(status.unavailable, holds_on_purpose));
        let bundle = Bundle {
            header: metadata.header(BUNDLES.kind),
            paused: spec.paused,
            observed_generation: status.observed_generation,
            clusters,
            max_concurrent: limit.filter(|_| is_reported).map(u64::from),
            error: error(&status.conditions, change.is_lagging()),
            obstacle: status.summary.obstacle(),
            behind: status.summary.behind(),
            unready_since: status.conditions.find("Ready").filter(|ready| ready.is_false()).and_then(|it| it.since()),
            edited: metadata.spec_written(),
            repo: metadata.labels.get(SOURCE_LABELS[0]).map(|name| Id::of(GIT_REPOS.kind, &metadata.namespace, name)),
            commit: metadata.labels.get("fleet.cattle.io/commit").filter(|commit| !commit.is_empty()).map(digest),
            change: change.seen_at(delivery(clusters)),
        };
        Ok((metadata, bundle))
    }

    fn keeps(&self, meta: &Meta, _: Option<&Self::Facts>) -> bool {
        let has_source = SOURCE_LABELS.iter().any(|label| meta.labels.has(label));
        self.0.include_agent_bundles || has_source || !meta.name.starts_with("fleet-agent-")
    }

    fn inherit(&self, bundle: &mut Bundle, previous: &Bundle, now: Time) {
        bundle.change.inherit(&previous.change, delivery(bundle.clusters), now);
    }
}

fn delivery(clusters: Option<Clusters>) -> Delivery {
    clusters.map_or(Delivery::SomeLackIt, Clusters::delivery)
}

/// `Ready` carries both the bundle's own errors and a digest of its clusters, such as
/// `NotReady(1) [Cluster a/b]`. The reason `Error` outlives an error until every cluster is ready.
fn error(conditions: &Conditions, lagging: bool) -> Option<Fault> {
    let ready = conditions.find("Ready").filter(|ready| ready.is_false())?;
    let is_about_clusters = ready.raw_message().contains(") [Cluster ");
    let is_own = !is_about_clusters && (lagging || ready.reason == "Error");
    is_own.then(|| Fault::new(Error::BundleError, ready.message()))
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    #[serde(deserialize_with = "or_default")]
    observed_generation: i64,
    #[serde(deserialize_with = "or_default")]
    summary: Summary,
    #[serde(deserialize_with = "or_default")]
    unavailable: u32,
    #[serde(deserialize_with = "or_default")]
    max_unavailable: u32,
    partitions: List<IgnoredAny>,
    conditions: Conditions,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Strategy {
    max_unavailable: Option<IntOrString>,
    partitions: List<IgnoredAny>,
}

#[derive(Default)]
struct Spec {
    paused: bool,
    strategy: Strategy,
    /// A hash of every other field, as the API server wrote it.
    revision: u64,
}

impl<'de> Deserialize<'de> for Spec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Spec {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a bundle's spec")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(key) = map.next_key::<Text>()? {
            match &*key {
                "paused" => self.paused = map.next_value::<Option<_>>()?.unwrap_or_default(),
                "rolloutStrategy" => self.strategy = map.next_value::<Option<_>>()?.unwrap_or_default(),
                _ => {
                    let value = map.next_value::<&RawValue>()?.get();
                    self.revision ^= xxh3_64_with_seed(value.as_bytes(), xxh3_64(key.as_bytes()));
                }
            }
        }
        Ok(self)
    }
}
