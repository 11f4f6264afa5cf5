//! The engine's reports as people and scripts read them. `status`, `wait`, the API and the page all
//! show these views, and their doc comments are the API's description.

mod lookup;
mod rollout;
mod sight;

use schemars::JsonSchema;
use serde::Serialize;

pub use lookup::{Miss, Wanted};
pub use rollout::{Rollout, Target};
pub use sight::{BlindSpot, Sight};

use crate::{
    engine::{Engine, Report},
    model::{self, Phase, State, Time},
};

/// Every rollout that passes the filters.
#[derive(Serialize, JsonSchema)]
pub struct RolloutList {
    /// The moment that this reply describes.
    pub at: Time,
    #[serde(flatten)]
    pub sight: Sight,
    /// Worst first.
    pub rollouts: Vec<Rollout>,
}

/// One rollout and its targets.
#[derive(Serialize, JsonSchema)]
pub struct RolloutDetail {
    /// The moment that this reply describes.
    pub at: Time,
    pub rollout: Rollout,
    /// Worst first. Empty when `countersOnly` is set.
    pub targets: Vec<Target>,
}

impl RolloutList {
    pub fn of(engine: &mut Engine, now: Time, keep: impl Fn(&Report) -> bool) -> Self {
        let mut reports = engine.snapshot(now).rollouts;
        let sight = Sight::of(engine, engine.kinds(), &reports);
        reports.retain(|report| keep(report));
        reports.sort_by_key(|report| (report.phase, !is_failing(report)));
        Self { at: now, sight, rollouts: reports.iter().map(|report| Rollout::from(&**report)).collect() }
    }
}

impl RolloutDetail {
    pub fn new(report: &Report, targets: &[model::Target], now: Time) -> Self {
        Self { at: now, rollout: report.into(), targets: targets.iter().map(Target::from).collect() }
    }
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

impl Serialize for Phase {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl Serialize for State {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}
