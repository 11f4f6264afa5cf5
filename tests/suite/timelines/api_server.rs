//! The metadata that an API server adds to what clients write. A real one would not follow the test's clock.

use std::collections::BTreeMap;

use rollout_exporter::model::Time;
use serde_json::{Value, json};

use crate::harness::edit;

type Path = Vec<String>;

/// A client's name, and whether it writes to the status subresource.
type Manager = (&'static str, bool);

#[derive(Default)]
pub struct Stored {
    pub object: Value,
    owners: BTreeMap<Path, Manager>,
    times: BTreeMap<Manager, Time>,
}

impl Stored {
    /// The client takes over each field that it adds or changes. A write that only removes fields moves no time.
    pub fn write(&mut self, client: &'static str, object: &Value, now: Time) {
        let object = edit(&Value::Null, object.clone());
        let (old, new) = (fields(&self.object), fields(&object));
        self.owners.retain(|path, _| new.contains_key(path));
        for (path, _) in new.iter().filter(|(path, value)| old.get(*path) != Some(value)) {
            let manager = if path[0] == "status" { ("controller", true) } else { (client, false) };
            self.owners.insert(path.clone(), manager);
            self.times.insert(manager, now);
        }
        let before = &self.object["metadata"];
        let created = before.get("creationTimestamp").cloned().unwrap_or(json!(now));
        let is_new_generation = before.is_null()
            || object["spec"] != self.object["spec"]
            || object["metadata"]["deletionTimestamp"] != before["deletionTimestamp"];
        let metadata = json!({
            "uid": format!("{}-{}", object["metadata"]["name"].as_str().unwrap(), created.as_str().unwrap()),
            "creationTimestamp": created,
            "generation": before["generation"].as_u64().unwrap_or(0) + u64::from(is_new_generation),
            "managedFields": self.managed_fields(),
        });
        self.object = edit(&object, json!({"metadata": metadata}));
    }

    fn managed_fields(&self) -> Vec<Value> {
        let mut owned: BTreeMap<Manager, Value> = BTreeMap::new();
        for (path, manager) in &self.owners {
            let set = owned.entry(*manager).or_default();
            *path.iter().fold(set, |set, key| &mut set[format!("f:{key}")]) = json!({});
        }
        let entry = |(manager @ (client, is_status), set): (Manager, Value)| {
            let time = self.times[&manager];
            let entry = json!({"manager": client, "operation": "Update", "time": time, "fieldsType": "FieldsV1"});
            edit(&entry, json!({"fieldsV1": set, "subresource": is_status.then_some("status")}))
        };
        owned.into_iter().map(entry).collect()
    }
}

/// The fields that can have a manager. A list is one field.
fn fields(object: &Value) -> BTreeMap<Path, Value> {
    let mut found = BTreeMap::new();
    let mut open = vec![(Path::new(), object)];
    while let Some((path, value)) = open.pop() {
        match value.as_object() {
            Some(map) => {
                open.extend(map.iter().map(|(key, value)| ([path.clone(), vec![key.clone()]].concat(), value)))
            }
            None => found.extend([(path, value.clone())]),
        }
    }
    found.retain(|path, _| match path.first().map(String::as_str) {
        Some("metadata") => ["labels", "annotations", "finalizers", "ownerReferences"].contains(&&*path[1]),
        Some("apiVersion" | "kind") | None => false,
        Some(_) => true,
    });
    found
}
