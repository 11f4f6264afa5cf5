use std::{fs, path::PathBuf};

use rollout_exporter::{
    model::Resource,
    systems::custom::{self, Definition},
};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::harness::{World, project_path};

pub const EXAMPLES: [&str; 4] = ["deployment", "daemonset", "argo-rollouts", "statefulset"];
pub const TOOL_EXAMPLES: [&str; 5] =
    ["open-cluster-management", "karmada", "system-upgrade-controller", "kubefleet", "ready-condition"];

pub fn example(name: &str) -> PathBuf {
    project_path(&format!("examples/{name}.yaml"))
}

pub fn file_of(text: &str) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    file
}

/// Each mistake reads `line: text`.
pub fn load(text: &str) -> Result<Vec<&'static Definition>, Vec<String>> {
    let file = file_of(text);
    custom::load(&[file.path().to_owned()]).map_err(|mistakes| {
        mistakes.iter().map(|mistake| format!("{}: {}", mistake.line.unwrap_or(0), mistake.text)).collect()
    })
}

#[track_caller]
pub fn define(text: &str) -> &'static Definition {
    load(text).unwrap()[0]
}

pub fn define_example(name: &str) -> &'static Definition {
    define(&fs::read_to_string(example(name)).unwrap())
}

pub fn world_of(definition: &'static Definition) -> World {
    World::of(move || vec![definition.system()])
}

pub fn children_of(definition: &Definition) -> &'static Resource {
    definition.child_resource.unwrap()
}

/// `ns/web`, at generation 1.
pub fn parent(spec: Value, status: Value) -> Value {
    json!({"metadata": {"name": "web", "namespace": "ns", "uid": "u1", "generation": 1}, "spec": spec, "status": status})
}

/// Owned by [`parent`], taken to be of the given kind.
pub fn child(owner_kind: &str, name: &str, spec: Value, status: Value) -> Value {
    let owner = json!({"apiVersion": "example.com/v1", "kind": owner_kind, "name": "web", "uid": "u1"});
    json!({"metadata": {"name": name, "namespace": "ns", "uid": name, "ownerReferences": [owner]}, "spec": spec, "status": status})
}
