use serde_json::{Value, json};

use super::{Story, condition};
use crate::harness::{World, minutes};

fn chart(generation: u32, observed: u32, ready: &str) -> Vec<Value> {
    let artifact = json!({
        "revision": "1.0.0", "path": "web.tgz", "url": "http://source/web.tgz", "lastUpdateTime": World::start_time(),
        "digest": format!("sha256:{}", "0".repeat(64)),
    });
    vec![json!({
        "apiVersion": "source.toolkit.fluxcd.io/v1", "kind": "HelmChart",
        "metadata": {"name": "web", "namespace": "ns", "generation": generation},
        "spec": {
            "chart": "web", "version": format!("{generation}.x"), "interval": "5m",
            "sourceRef": {"kind": "HelmRepository", "name": "charts"},
        },
        "status": {"conditions": [condition("Ready", ready, "Reconciled", observed)], "artifact": artifact},
    })]
}

pub fn story() -> Story {
    let steps = vec![
        (chart(1, 1, "True"), "complete 1/1: 1 updated"),
        (chart(2, 1, "True"), "progressing 0/1: 1 waiting"),
        (chart(2, 2, "Unknown"), "progressing 0/1: 1 updating"),
        (chart(2, 2, "False"), "progressing 0/1: 1 failed"),
        (chart(2, 2, "True"), "complete 1/1: 1 updated"),
    ];
    Story { example: "ready-condition", kind: "HelmChart", rollout: "ns/web", steps, stuck: (3, "web", "Failed") }
}

#[test]
fn the_conditions_time_dates_a_stall_without_managed_fields() {
    for (age, phase) in [(29, "progressing"), (31, "stalled")] {
        let mut played = story().played(4);
        played.world.advance(minutes(age));
        played.world.restart();
        assert_eq!(played.after(&[]), format!("{phase} 0/1: 1 failed"));
    }
}
