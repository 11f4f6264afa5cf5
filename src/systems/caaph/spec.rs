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
    pub values: Secret,
    pub values_template: Text,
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
    pub fn content(&self, values: Secret) -> Content {
        // The webhooks fill this in, and either may have been off.
        let namespace = if self.namespace.is_empty() { "default" } else { &self.namespace };
        Content {
            source: digest((self.repo_url, self.chart_name, namespace)),
            release_name: self.release_name,
            version: Secret::of(&self.version),
            values,
        }
    }

    /// An empty version or a range follows the repository, with no change to any object.
    pub fn pins_a_version(&self) -> bool {
        let core = self.version.trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
        core.split('.').count() == 3 && core.split('.').all(|part| part.parse::<u64>().is_ok())
    }
}
