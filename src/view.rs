//! The engine's reports as people and scripts read them. `status`, `wait`, the API and the page all
//! show these views, and their doc comments are the API's description. Each is a pure function of a snapshot.

mod blind_spots;
mod clusters;
mod dump;
mod lookup;
mod rollout;

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

pub use blind_spots::{BlindSpot, Visibility, describe};
pub use clusters::{BlockingCluster, Cluster, ClusterList, Found, TargetSearch};
pub use dump::Dump;
pub use lookup::{LookupError, RolloutName};
pub use rollout::{Identity, Rollout, Target};

use crate::{
    engine::{Report, Snapshot},
    model::{self, Message, Name, Phase, State, Time},
};

/// Who reads a view. No filter knows every way in which a controller can quote a secret.
#[derive(Clone, Copy, PartialEq)]
pub enum Audience {
    /// Also gets upstream's own text.
    Trusted,
    Anonymous,
}

impl Audience {
    fn may_read(self, message: &Message) -> bool {
        self == Self::Trusted || !message.is_upstream()
    }

    fn text(self, message: Option<&Message>) -> Option<String> {
        message.filter(|message| self.may_read(message)).map(|message| message.as_str().to_owned())
    }

    fn misses<'a>(self, mut messages: impl Iterator<Item = &'a Message>) -> bool {
        messages.any(|message| !self.may_read(message))
    }
}

/// Every rollout that passes the filters.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RolloutList<Rollouts = Vec<Rollout>> {
    /// The moment that this reply describes.
    pub at: Time,
    #[serde(flatten)]
    pub visibility: Visibility,
    /// Upstream's own text is left out of this reply, since the client has not authenticated and is not local.
    pub messages_withheld: bool,
    /// The managed clusters that are in the way of more than one of these rollouts.
    #[serde(default)]
    pub blocking_clusters: Vec<BlockingCluster>,
    /// Worst first.
    pub rollouts: Rollouts,
}

/// One rollout and its targets.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RolloutDetail<Targets = Vec<Target>> {
    /// The moment that this reply describes.
    pub at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dump: Option<Dump>,
    /// What cannot be seen of the rollouts that carry this one on. The wording may change.
    #[serde(default)]
    pub warnings: Vec<String>,
    /// Upstream's own text is left out of this reply, since the client has not authenticated and is not local.
    pub messages_withheld: bool,
    pub rollout: Rollout,
    /// Worst first. Empty when `countersOnly` is set.
    pub targets: Targets,
}

/// A list whose views are made one at a time, so that a client which never reads does not hold them all.
pub struct Rows<Source, View> {
    pub sources: Vec<Source>,
    view: fn(&Source, Audience) -> View,
    audience: Audience,
}

impl<Source, View> Rows<Source, View> {
    pub fn iter(&self) -> impl Iterator<Item = View> {
        self.sources.iter().map(|source| (self.view)(source, self.audience))
    }
}

impl<Source, View: Serialize> Serialize for Rows<Source, View> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl RolloutList<Rows<Arc<Report>, Rollout>> {
    pub fn new(snapshot: &Snapshot, audience: Audience, keep: impl Fn(&Report) -> bool) -> Self {
        let mut reports: Vec<_> = snapshot.rollouts.iter().filter(|report| keep(report)).cloned().collect();
        reports.sort_by(|a, b| (a.phase, !is_failing(a), a.order()).cmp(&(b.phase, !is_failing(b), b.order())));
        Self {
            at: snapshot.at,
            visibility: Visibility::of_all(snapshot),
            blocking_clusters: BlockingCluster::of(reports.iter().map(|report| &**report)),
            messages_withheld: audience.misses(reports.iter().flat_map(|report| messages(report))),
            rollouts: Rows { sources: reports, view: |report, audience| Rollout::new(report, audience), audience },
        }
    }

    pub fn collect(self) -> RolloutList {
        let Self { at, visibility, messages_withheld, blocking_clusters, rollouts } = self;
        RolloutList { at, visibility, messages_withheld, blocking_clusters, rollouts: rollouts.iter().collect() }
    }
}

impl RolloutDetail<Rows<(Option<Name>, model::Target), Target>> {
    pub fn new(report: &Report, targets: Vec<model::Target>, audience: Audience, snapshot: &Snapshot) -> Self {
        let messages = targets.iter().filter_map(|target| target.message.as_ref()).chain(messages(report));
        Self {
            at: snapshot.at,
            dump: Dump::of(snapshot),
            warnings: blind_spots::explain(&Vec::from_iter(BlindSpot::of_sequel(snapshot, report))),
            messages_withheld: audience.misses(messages),
            rollout: Rollout::new(report, audience),
            targets: Rows {
                sources: targets.into_iter().map(|target| (report.cluster_of(&target), target)).collect(),
                view: |(cluster, target), audience| Target::new(target, cluster.as_ref(), audience),
                audience,
            },
        }
    }

    pub fn collect(self) -> RolloutDetail {
        let Self { at, dump, warnings, messages_withheld, rollout, targets } = self;
        RolloutDetail { at, dump, warnings, messages_withheld, rollout, targets: targets.iter().collect() }
    }
}

fn messages(report: &Report) -> impl Iterator<Item = &Message> {
    report.error.iter().chain(&report.obstacles).filter_map(|fault| fault.message.as_ref())
}

fn is_failing(report: &Report) -> bool {
    report.error.is_some() || report.counts.is_some_and(|counts| counts[State::Failed] > 0)
}

/// Describes a model type that is written as a string.
macro_rules! string_schema {
    ($type:ident, $($keyword:literal: $value:expr),+) => {
        impl JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"type": "string", $($keyword: $value),+})
            }
        }
    };
}

string_schema!(Time, "format": "date-time");
string_schema!(Phase, "enum": Phase::ALL.map(Phase::as_str));
string_schema!(State, "enum": State::ALL.map(State::as_str));

/// Writes and reads an enum as the word that its `as_str` gives.
macro_rules! as_word {
    ($type:ident) => {
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let word = String::deserialize(deserializer)?;
                let known = Self::ALL.into_iter().find(|known| known.as_str() == word);
                known.ok_or_else(|| D::Error::custom(concat!("unknown ", stringify!($type))))
            }
        }
    };
}

as_word!(Phase);
as_word!(State);
