//! The spec of either kind of proxy. They differ only in a few fields.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use serde::Deserialize;

use crate::{
    model::digest,
    wire::{IntOrString, Secret, Text, or_default},
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    chart_name: Secret,
    #[serde(rename = "repoURL")]
    repo_url: Secret,
    namespace: Text,
    release_name: Secret,
    version: Text,
    pub values: Values,
    pub values_template: Values,
    #[serde(deserialize_with = "or_default")]
    options: Options,
    pub reconcile_strategy: Text,
    pub cluster_selector: Option<LabelSelector>,
    #[serde(deserialize_with = "or_default")]
    pub cluster_ref: Reference,
    /// Only in forks.
    pub rollout_step_size: Option<IntOrString>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Reference {
    pub name: Text,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Options {
    #[serde(deserialize_with = "or_default")]
    upgrade: Upgrade,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Upgrade {
    reset_values: Option<bool>,
    reuse_values: Option<bool>,
    reset_then_reuse_values: Option<bool>,
}

/// All that is kept of Helm values, which can hold secrets.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(from = "Text")]
pub struct Values {
    hash: Secret,
    pub is_template: bool,
    pub sets_anything: bool,
}

impl From<Text> for Values {
    fn from(text: Text) -> Self {
        let is_filler = |line: &str| matches!(line, "" | "---" | "{}") || line.starts_with('#');
        Self {
            hash: Secret::of(&text),
            is_template: text.contains("{{"),
            sets_anything: !text.lines().map(str::trim).all(is_filler),
        }
    }
}

/// The fields whose change the controller passes on. It copies `options`, `credentials` and `tlsConfig`
/// only along with one of these, so comparing those would wait for ever.
#[derive(Clone, Copy, PartialEq, Hash)]
pub struct Content {
    /// The repository, the chart and the namespace. A change reinstalls the release.
    pub source: u64,
    pub release_name: Secret,
    pub version: Secret,
    pub values: Secret,
}

impl Content {
    pub fn is_named(&self) -> bool {
        self.release_name != Secret::default()
    }
}

impl Spec {
    pub fn content(&self, values: Values) -> Content {
        // The webhooks fill this in, and either may have been off.
        let namespace = if self.namespace.is_empty() { "default" } else { &self.namespace };
        Content {
            source: digest((self.repo_url, self.chart_name, namespace)),
            release_name: self.release_name,
            version: Secret::of(&self.version),
            values: values.hash,
        }
    }

    /// Given no values at all, Helm keeps the release's old ones, unless an option decides.
    pub fn keeps_old_values_unasked(&self) -> bool {
        let Upgrade { reset_values, reuse_values, reset_then_reuse_values } = self.options.upgrade;
        !self.values.sets_anything && ![reset_values, reuse_values, reset_then_reuse_values].contains(&Some(true))
    }

    /// An empty version or a range follows the repository, with no change to any object.
    pub fn pins_a_version(&self) -> bool {
        let core = self.version.trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
        core.split('.').count() == 3 && core.split('.').all(|part| part.parse::<u64>().is_ok())
    }
}
