//! What a must-gather, a Rancher support bundle and an Insights archive say through their layout.

use std::path::Path;

use super::catalog::Type;
use crate::{
    model::Time,
    systems::{
        node::NODES,
        openshift::{CLUSTER_OPERATORS, CLUSTER_VERSIONS, MACHINE_CONFIGS, POOLS},
    },
    wire::Text,
};

/// The file's name, then its folder's, then the next folder's.
fn names(path: &Path) -> [&str; 3] {
    let mut names = path.iter().rev().map(|name| name.to_str().unwrap_or_default());
    [(); 3].map(|()| names.next().unwrap_or_default())
}

/// Insights saves objects from typed clients, which have no `kind`.
/// <https://github.com/openshift/insights-operator/blob/8494b69b8075/docs/gathered-data.md>
pub fn implied_type(path: &Path) -> Type {
    let resource = match names(path) {
        [name, ..] if !name.ends_with(".json") => return Type::default(),
        ["version.json", "config", _] => &CLUSTER_VERSIONS,
        [_, "clusteroperator", "config"] => &CLUSTER_OPERATORS,
        [_, "machineconfigpools", "config"] => &POOLS,
        [_, "machineconfigs", "config"] => &MACHINE_CONFIGS,
        [_, "node", "config"] => &NODES,
        _ => return Type::default(),
    };
    Type { api_version: Text(resource.api_version(resource.versions[0]).into()), kind: Text(resource.kind.into()) }
}

/// A support bundle has one archive of logs for each node, often too large to hold.
pub fn holds_no_objects(path: &Path) -> bool {
    matches!(names(path), [name, "nodes", bundle] if name.ends_with(".zip") && bundle.starts_with("supportbundle_"))
}

/// When the collection began. No object is older, so nothing looks stalled because collecting took long.
pub fn recorded_time(path: &Path, head: &str) -> Option<Time> {
    match names(path)[0] {
        // As Go prints a time: 2026-06-01 14:00:00.123 +0200 CEST m=+0.1
        // https://github.com/openshift/oc/blob/6b8e30c5b39a/pkg/cli/admin/mustgather/mustgather.go#L833
        "timestamp" => match Vec::from_iter(head.split_whitespace().take(3))[..] {
            [date, time, offset] => format!("{date}T{time}{offset}").parse().ok(),
            _ => None,
        },
        // https://github.com/rancher/support-bundle-kit/blob/1efdd22c2251/pkg/manager/cluster.go#L51
        "metadata.yaml" => {
            let mut fields = head.lines().filter_map(|line| line.split_once(':'));
            let (_, time) = fields.find(|(key, _)| key.eq_ignore_ascii_case("bundleCreatedAt"))?;
            time.trim().trim_matches(['"', '\'']).parse().ok()
        }
        _ => None,
    }
}
