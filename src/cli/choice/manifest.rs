//! The rollouts in the files that a pipeline applies, and whether a live object has what they give.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::{
    cli::inputs::Inputs,
    engine::Selection,
    model::{Kind, Resource, find_kind, printable},
    source::dump,
    view::RolloutName,
    wire::parse_go_duration,
};

/// It has no `Debug`, since the spec can hold secrets.
pub struct Manifest {
    kind: &'static str,
    pub resource: &'static Resource,
    pub version: String,
    namespace: Option<String>,
    name: String,
    spec: Value,
}

/// Passes over the objects that are no rollout, or that `--systems` or `--kinds` leaves out.
pub fn read(paths: &[PathBuf], inputs: &Inputs) -> Result<Vec<Arc<Manifest>>> {
    let systems = inputs.available_systems()?;
    let (known, scope) = (Selection::everything(&systems).kinds, inputs.scope(&systems)?);
    let is_cut_by_namespace = |kind: &Kind| !scope.namespaces.is_empty() && !kind.fits_in_a_namespace();
    let kinds = known.iter().filter(|kind| scope.kinds.contains(kind) || is_cut_by_namespace(kind));
    let kinds = Vec::from_iter(kinds.filter_map(|kind| Some((*kind, kind.own_resource()?))));
    let mut manifests = Vec::new();
    dump::each_manifest(paths, &mut |mut object| {
        let text = |pointer| object.pointer(pointer).and_then(Value::as_str).filter(|text| !text.is_empty());
        let api_version = text("/apiVersion").unwrap_or_default();
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let is_it = |(_, resource): &&(_, &Resource)| resource.group == group && Some(resource.kind) == text("/kind");
        let Some(&(kind, resource)) = kinds.iter().find(is_it) else { return Ok(()) };
        let Some(name) = text("/metadata/name") else { anyhow::bail!("this {} has no name", resource.kind) };
        let (version, namespace, name) =
            (version.to_owned(), text("/metadata/namespace").map(str::to_owned), name.to_owned());
        manifests.push(Arc::new(Manifest {
            kind: kind.name,
            resource,
            version,
            namespace,
            name,
            spec: object["spec"].take(),
        }));
        Ok(())
    })?;
    ensure!(!manifests.is_empty(), "--filename holds no rollout of the kinds in scope");
    Ok(manifests)
}

impl Manifest {
    pub fn name(&self, known: &[&'static Kind], default_namespace: &str) -> Result<RolloutName, String> {
        let (kind, namespace) = (find_kind(known, self.kind)?, self.namespace.as_deref().unwrap_or(default_namespace));
        Ok(RolloutName { kind, namespace: kind.namespaced.then(|| namespace.to_owned()), name: self.name.clone() })
    }

    /// The path of the first field of its spec that the live object lacks or has otherwise.
    pub fn difference(&self, live: &Value) -> Option<String> {
        difference(&self.spec, &live["spec"]).map(|path| printable(&format!("spec{path}")))
    }
}

/// A map may have more keys, since the server adds defaults. A list may not, or removing an entry would go unseen.
fn difference(given: &Value, live: &Value) -> Option<String> {
    match (given, live) {
        (Value::Null, _) => None,
        (Value::Object(fields), Value::Object(_) | Value::Null) => {
            fields.iter().find_map(|(key, value)| Some(format!(".{key}{}", difference(value, &live[key])?)))
        }
        (Value::Array(items), Value::Array(others)) if items.len() == others.len() => {
            let mut pairs = items.iter().zip(others).enumerate();
            pairs.find_map(|(index, (item, other))| Some(format!("[{index}]{}", difference(item, other)?)))
        }
        _ => (!is_same(given, live)).then(String::new),
    }
}

/// A controller that writes the object back drops its empty values, and spells durations and quantities its own way.
fn is_same(given: &Value, live: &Value) -> bool {
    match (given, live) {
        (_, Value::Null) => given == false || given == 0 || given == "" || given.as_array().is_some_and(Vec::is_empty),
        (Value::String(given), Value::String(live)) => {
            given == live || parse_go_duration(given).is_some_and(|given| parse_go_duration(live) == Some(given))
        }
        (Value::Number(number), Value::String(text)) => number.to_string() == *text,
        (Value::Number(given), Value::Number(live)) if given.is_f64() => given.as_f64() == live.as_f64(),
        _ => given == live,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_the_file_gives_is_compared() {
        let live =
            json!({"tier": 100, "after": "720h0m0s", "cpu": "10", "charts": [{"version": "1", "action": "Install"}]});
        for (given, path) in [
            (json!({"charts": [{"version": "1"}], "after": "720h", "cpu": 10, "tier": 100.0}), None),
            (json!({"paused": false, "labels": {}, "refs": [], "selector": {"key": ""}, "tier": null}), None),
            (json!({"charts": [{"version": "2"}]}), Some(".charts[0].version")),
            (json!({"charts": []}), Some(".charts")),
            (json!({"tier": 0}), Some(".tier")),
            (json!({"tier": {}}), Some(".tier")),
            (json!({"selector": {"env": "prod"}}), Some(".selector.env")),
        ] {
            assert_eq!(difference(&given, &live).as_deref(), path, "{given}");
        }
    }
}
