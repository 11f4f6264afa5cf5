//! What the API server says of a resource. Only its schema tells a mistyped path from a field that no object has set.

use serde_json::Value;

use crate::{
    model::{Resource, is_object_name, suggest},
    source::cluster::Cluster,
};

pub struct Served {
    pub plural: String,
    pub namespaced: bool,
    /// The schemas of its group and version, by name. Null where the server publishes none.
    schemas: Value,
    kind: &'static str,
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The error says what the server has instead. `None` when it could not be asked.
pub async fn look_up(cluster: &Cluster, resource: &'static Resource) -> Option<Result<Served, String>> {
    let Resource { group, kind, .. } = *resource;
    let groups = cluster.describe("/apis", group).await.ok()?;
    let mut versions = match list(&groups["groups"]).find(|served| served["name"] == group) {
        Some(served) => list(&served["versions"]).filter_map(|version| version["version"].as_str()).collect(),
        None if group.is_empty() => vec!["v1"],
        None => {
            let names = Vec::from_iter(list(&groups["groups"]).filter_map(|served| served["name"].as_str()));
            return Some(Err(format!("the cluster has no API group {group}; {}", suggest(group, &names))));
        }
    };
    versions.retain(|version| is_object_name(version));
    versions.sort_by_key(|version| !resource.versions.contains(version));
    let mut kinds = Vec::new();
    for version in versions {
        let path = resource.api_path(version);
        let reply = cluster.describe(&path, group).await.ok()?;
        // Subresources such as `nodes/status` share their parent's kind.
        let named = list(&reply["resources"]).filter_map(|served| Some((served["name"].as_str()?, served)));
        for (plural, served) in named.filter(|(name, _)| !name.contains('/')) {
            if served["kind"] == kind {
                let document = cluster.describe(&format!("/openapi/v3{path}"), group).await.unwrap_or_default();
                let schemas = document["components"]["schemas"].clone();
                return Some(Ok(Served {
                    plural: plural.to_owned(),
                    namespaced: served["namespaced"] == true,
                    schemas,
                    kind,
                }));
            }
            kinds.extend(served["kind"].as_str().map(str::to_owned).filter(|kind| !kinds.contains(kind)));
        }
    }
    let kinds = Vec::from_iter(kinds.iter().map(String::as_str));
    Some(Err(format!("the API group {group:?} has no kind {kind}; {}", suggest(kind, &kinds))))
}

impl Served {
    /// Why no object can have a field, given the keys that lead to it and `None` for an item of a list.
    pub fn rules_out(&self, keys: &[Option<&str>]) -> Option<String> {
        let is_ours =
            |schema: &&Value| list(&schema["x-kubernetes-group-version-kind"]).any(|it| it["kind"] == self.kind);
        let (mut schema, mut place) = (self.schemas.as_object()?.values().find(is_ours)?, self.kind);
        for key in keys {
            let reference = schema["$ref"].as_str().or(schema["allOf"][0]["$ref"].as_str());
            schema = reference.map_or(Some(schema), |name| self.schemas.get(name.rsplit('/').next()?))?;
            schema = match (key, schema["type"].as_str()?) {
                (None, "array") => &schema["items"],
                (None, _) => return Some(format!("{place} is no list")),
                (Some(_), "array") => return Some(format!("{place} is a list; pick an item, as in {place}[0]")),
                (Some(key), "object") => match schema["properties"].get(key).or(schema.get("additionalProperties")) {
                    Some(field) => field,
                    None if schema["x-kubernetes-preserve-unknown-fields"] == true => return None,
                    None => {
                        let known = Vec::from_iter(schema["properties"].as_object()?.keys().map(String::as_str));
                        return Some(format!("{place} has no field {key}; {}", suggest(key, &known)));
                    }
                },
                (Some(_), _) => return Some(format!("{place} has no fields")),
            };
            place = key.unwrap_or(place);
        }
        None
    }
}
