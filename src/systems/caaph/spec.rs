//! The spec of either kind of proxy. They differ only in a few fields.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use serde::Deserialize;
use serde_json::Value;

use crate::{
    model::digest,
    wire::{IntOrString, Secret, Text, or_default, parse_go_duration},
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
    options: Value,
    credentials: Value,
    tls_config: Value,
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
/// only along with one of these.
/// <https://github.com/kubernetes-sigs/cluster-api-addon-provider-helm/blob/8c58141/controllers/helmchartproxy/helmchartproxy_controller_phases.go>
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
        let is_set = |option| self.options["upgrade"][option] == true;
        !self.values.sets_anything && !["resetValues", "reuseValues", "resetThenReuseValues"].into_iter().any(is_set)
    }

    /// A hash of `options`, `credentials` and `tlsConfig`.
    pub fn settings(&self) -> u64 {
        digest([&self.options, &self.credentials, &self.tls_config].map(|value| sum_settings("", value)))
    }

    /// An empty version or a range follows the repository, with no change to any object.
    pub fn pins_a_version(&self) -> bool {
        let core = self.version.trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
        core.split('.').count() == 3 && core.split('.').all(|part| part.parse::<u64>().is_ok())
    }
}

/// Leaves out zeros, and whatever a webhook, the schema or the controller fills in for one kind of proxy alone.
fn sum_settings(key: &str, value: &Value) -> u64 {
    const DEFAULT_TIMEOUT: i64 = 600_000_000_000;
    match (key, value) {
        (_, Value::Object(fields)) => {
            let sum = fields.iter().map(|(key, value)| sum_settings(key, value)).fold(0, u64::wrapping_add);
            if sum == 0 { 0 } else { digest((key, sum)) }
        }
        ("namespace" | "createNamespace", _) | (_, Value::Null | Value::Bool(false)) => 0,
        ("timeout", Value::String(text)) => {
            parse_go_duration(text).filter(|it| *it != DEFAULT_TIMEOUT).map_or(0, digest)
        }
        _ if *value == "" || *value == 0 || (key == "maxHistory" && *value == 10) || *value == "config.json" => 0,
        _ => digest((key, value.to_string())),
    }
}
