//! What a kind of rollout is read from.

use std::fmt;

/// An API resource that some kind of rollout is read from.
#[derive(Debug)]
pub struct Resource {
    /// Empty for the core group.
    pub group: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
    /// Best first. When none of these is served, the server's preferred version is read.
    pub versions: &'static [&'static str],
    pub namespaced: bool,
}

/// The kinds that hold values and templates. Only `wait` reads them, and only their metadata.
pub static CONFIG_KINDS: [&Resource; 2] = [
    &Resource { group: "", kind: "ConfigMap", plural: "configmaps", versions: &["v1"], namespaced: true },
    &Resource { group: "", kind: "Secret", plural: "secrets", versions: &["v1"], namespaced: true },
];

impl Resource {
    /// The path under which a version of it is served: `/apis/karpenter.sh/v1`, or `/api/v1`.
    pub fn api_path(&self, version: &str) -> String {
        format!("/{}/{}", if self.group.is_empty() { "api" } else { "apis" }, self.api_version(version))
    }

    /// As an object's `apiVersion` has it: `karpenter.sh/v1`, or `v1`.
    pub fn api_version(&self, version: &str) -> String {
        if self.group.is_empty() { version.to_owned() } else { format!("{}/{version}", self.group) }
    }
}

impl PartialEq for Resource {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind && self.group == other.group
    }
}

/// As kubectl writes it: `nodepools.karpenter.sh`, or `nodes`.
impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.group {
            "" => f.write_str(self.plural),
            group => write!(f, "{}.{group}", self.plural),
        }
    }
}

/// The objects of one resource that a kind or a rollout is judged by.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Input {
    pub resource: &'static Resource,
    pub query: Query,
    pub need: Need,
    /// A namespaced rollout can have such objects in other namespaces than its own.
    pub crosses_namespaces: bool,
    /// Its objects hold credentials, so the chart does not grant it. It is read where the caller already may.
    pub is_sensitive: bool,
}

/// Asks the API server for less. Readers still get other objects, and whole ones, from dumps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Query {
    pub labels: Option<&'static str>,
    pub fields: Option<&'static str>,
    /// The one namespace that has such objects, wherever the rollout is.
    pub namespace: Option<&'static str>,
    pub metadata_only: bool,
}

impl Query {
    pub const ALL: Self = Self { labels: None, fields: None, namespace: None, metadata_only: false };
}

/// What becomes of a rollout when an input cannot be read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    /// Required, and a kind is installed when all its anchors are served. Until then nothing is watched for it.
    Anchor,
    /// The rollout is `unknown`.
    Required,
    /// Required, unless the cluster does not serve it.
    IfServed,
    /// Required, unless the cluster does not serve it or a dump leaves it out.
    IfPresent,
    /// The rollout says less. Nothing turns `unknown`, and no alert fires.
    Optional,
    /// Other rollouts of the kind use it, and this one does not.
    Unused,
}

impl Input {
    pub const fn new(resource: &'static Resource, need: Need) -> Self {
        Self { resource, query: Query::ALL, need, crosses_namespaces: false, is_sensitive: false }
    }
}
