//! A spec and its copy compare equal, and no real change does.

use std::fs;

use fastrand::Rng;
use rollout_exporter::systems::sveltos::{Fingerprint, ProfileSpec};
use serde_json::{Value, json};

use crate::harness::{damage, pointers, recording_path};

fn identity(text: &str) -> (Fingerprint, String) {
    let spec: ProfileSpec = serde_json::from_str(text).unwrap();
    (spec.fingerprint(false), format!("{:?}", spec.sync_mode))
}

/// A spec as its author wrote it, and as Go's types and the API server's defaults leave it.
fn own_pair() -> [Value; 2] {
    let chart = |options| json!({"chartName": "lab/mesh", "chartVersion": "3.1.0", "releaseName": "mesh", "values": "a: 1", "options": options});
    let written = json!({
        "dependsOn": ["certs"], "setRefs": [], "maxUpdate": "10%", "extraLabels": {"tier": "100", "blank": ""},
        "helmCharts": [chart(json!({"timeout": "90s", "atomic": true, "upgradeOptions": {"maxHistory": 0}}))],
        "kustomizationRefs": [{"name": "base", "namespace": "ops", "values": {"replace": "x"}}, {"name": "site"}],
    });
    let copied = json!({
        "dependsOn": ["certs"], "clusterSelector": {}, "maxUpdate": "10%", "extraLabels": {"blank": "", "tier": "100"},
        "syncMode": "Continuous", "tier": 100, "stopMatchingBehavior": "WithdrawPolicies", "reloader": false,
        "helmCharts": [chart(json!({
            "timeout": "1m30s", "atomic": true, "upgradeOptions": {"maxHistory": 2, "force": false},
            "installOptions": {"createNamespace": true, "replace": true, "recoverAfterConsecutiveFailures": 5},
        }))],
        "kustomizationRefs": [
            {"name": "base", "namespace": "ops", "values": {"replace": "x"}, "deploymentType": "Remote", "tier": 100},
            {"name": "site", "deploymentType": "Remote", "tier": 100},
        ],
    });
    [written, copied]
}

#[track_caller]
fn assert_equal_until_changed(pair: &[Value; 2]) {
    let original = identity(&pair[0].to_string());
    assert_eq!(identity(&pair[1].to_string()), original);
    for spec in pair {
        for pointer in pointers(spec) {
            let changes = match spec.pointer(&pointer).unwrap() {
                _ if pointer == "/syncMode" => vec![json!("OneTime")],
                Value::Bool(flag) => vec![json!(!flag)],
                Value::Number(number) => vec![json!(number.as_i64().unwrap() + 1)],
                Value::String(text) => vec![json!(format!("{text}1s"))],
                Value::Array(items) if items.len() > 1 => vec![json!(items[1..]), json!([items[1], items[0]])],
                Value::Array(items) if items.len() == 1 => vec![json!([]), json!([items[0], items[0]])],
                Value::Array(_) => vec![json!(["more"])],
                _ => vec![],
            };
            for change in changes {
                let mut changed = spec.clone();
                *changed.pointer_mut(&pointer).unwrap() = change;
                assert_ne!(identity(&changed.to_string()), original, "{pointer} in {changed}");
            }
        }
    }
}

#[test]
fn a_copy_equals_its_spec_until_either_changes() {
    assert_equal_until_changed(&own_pair());
}

#[test]
#[ignore = "needs ../shared"]
fn so_does_the_recorded_copy() {
    let path = recording_path("sveltos/spec-copy.json");
    let recorded: Value = serde_json::from_str(&fs::read_to_string(path).unwrap()).unwrap();
    assert_equal_until_changed(&[recorded["profile"].clone(), recorded["summary"].clone()]);
}

#[test]
fn the_users_own_keys_have_no_defaults() {
    let selecting = |labels| identity(&json!({"clusterSelector": {"matchLabels": labels}}).to_string());
    assert_ne!(selecting(json!({"canary": ""})), selecting(json!({})));
    assert_ne!(selecting(json!({"timeout": "60s"})), selecting(json!({"timeout": "1m"})));
    assert_ne!(selecting(json!({"deploymentType": "Remote"})), selecting(json!({})));
}

/// The same spec in other words: keys shuffled, and empty fields added wherever they are Sveltos's own.
fn reworded(value: &Value, is_literal: bool, rng: &mut Rng) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(|item| reworded(item, false, rng)).collect::<Vec<_>>().join(","))
        }
        Value::Object(fields) => {
            let mut field = |(key, value): (&String, _)| {
                format!("{key:?}:{}", reworded(value, key == "values" || key == "extraLabels", rng))
            };
            let mut fields: Vec<_> = fields.iter().map(&mut field).collect();
            for key in ["description", "somethingNew"].into_iter().filter(|_| !is_literal) {
                let empty = rng.choice(["null", "\"\"", "[]", "{}", "false", "0", "{\"wait\":false}"]).unwrap();
                fields.push(format!("{key:?}:{empty}"));
            }
            rng.shuffle(&mut fields);
            format!("{{{}}}", fields.join(","))
        }
        scalar => scalar.to_string(),
    }
}

#[test]
fn key_order_and_empty_fields_change_nothing_and_no_input_panics() {
    let mut rng = Rng::with_seed(7);
    let mut accepted = 0;
    for spec in own_pair() {
        for _ in 0..200 {
            let text = reworded(&spec, false, &mut rng);
            assert_eq!(identity(&text), identity(&spec.to_string()), "{text}");
            let mut damaged = spec.clone();
            (0..3).for_each(|_| damage(&mut damaged, &mut rng));
            let parsed = serde_json::from_str::<ProfileSpec>(&damaged.to_string());
            accepted += u32::from(parsed.map(|spec| spec.fingerprint(true)).is_ok());
        }
    }
    assert!((100..400).contains(&accepted), "{accepted} of 400 damaged specs were accepted");
}
