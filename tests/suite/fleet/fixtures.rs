//! Bundles as Fleet writes them. They pass its CRD's strict validation.

use serde_json::{Value, json};

pub const NAMESPACE: &str = "fleet-default";

/// At generation `version`, which Fleet has observed. `summary` needs no `desiredReady`.
pub fn bundle(name: &str, version: u64, mut summary: Value, unavailable: u64) -> Value {
    if summary["desiredReady"].is_null() {
        summary["desiredReady"] = summary.as_object().unwrap().values().filter_map(Value::as_u64).sum::<u64>().into();
    }
    json!({
        "metadata": {"name": name, "namespace": NAMESPACE, "uid": name, "generation": version},
        "spec": {
            "resources": [{"name": "values.yaml", "content": format!("password: hunter2\nversion: {version}")}],
            "rolloutStrategy": {"maxUnavailable": 2},
            "targets": [{"clusterSelector": {}}],
        },
        "status": {
            "observedGeneration": version, "summary": summary, "unavailable": unavailable, "maxUnavailable": 2,
            "partitions": [{"name": "All"}],
        },
    })
}
