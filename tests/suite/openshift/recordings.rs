//! The example dumps of `oc adm upgrade status`, through the real binary.

use std::fs;

use serde_json::Value;

use crate::harness::{Exporter, Samples, shared_path};

#[track_caller]
fn assert_states(samples: &Samples, rollout: &str, expected: &Value, dump: &str) {
    for state in ["updated", "updating", "waiting", "failed", "paused", "notReady", "unknown"] {
        let count = expected[state.replace("notReady", "not_ready")].as_f64().unwrap_or(0.0);
        let found = samples.value("fleet_rollout_targets", &[("rollout", rollout), ("state", state)]);
        assert_eq!(found, Some(count), "{state} of {rollout} in {dump}");
    }
}

#[test]
fn each_dump_gives_the_counts_and_versions_that_oc_prints() {
    let Some(recordings) = shared_path("recordings/openshift") else { return };
    let folders = fs::read_dir(recordings).unwrap().map(|entry| entry.unwrap().path());
    let folders: Vec<_> = folders.filter(|path| path.is_dir()).collect();
    assert!(!folders.is_empty());
    for folder in folders {
        let dump = folder.to_str().unwrap();
        let expected: Value = serde_json::from_slice(&fs::read(folder.join("expected.json")).unwrap()).unwrap();
        let (oc, derived) = (&expected["upstream"], &expected["derived"]);
        let files = ["clusterversion", "clusteroperators", "machineconfigpools"];
        let [a, b, c] = files.map(|file| format!("--from-file={dump}/{file}.yaml"));
        let samples =
            Exporter::start(&[&a, &b, &c, "--at", derived["evaluated_at"].as_str().unwrap()]).ready().scrape();

        assert_states(&samples, "version", &derived["proposed_operator_states"], dump);
        for (pool, states) in derived["proposed_pool_states"].as_object().unwrap() {
            assert_states(&samples, pool, states, dump);
        }
        let of_version = |name| samples.value(name, &[("kind", "ClusterVersion")]).unwrap();
        let skipped = derived["operators_in_file"].as_f64().unwrap() - derived["operators_total"].as_f64().unwrap();
        assert_eq!(of_version("fleet_rollout_targets_skipped"), skipped, "{dump}");
        let version = |label| samples.active("fleet_rollout_version_info", &[], label);
        assert_eq!(version("last_completed"), derived["last_completed_version"].as_str(), "{dump}");
        assert_eq!(version("desired"), oc["to_version"].as_str().or(version("last_completed")), "{dump}");

        let phase = samples.active("fleet_rollout_phase", &[("kind", "ClusterVersion")], "phase");
        if let Some(percent) = oc["completion_percent"].as_f64() {
            assert_eq!((of_version("fleet_rollout_up_to_date_ratio") * 100.0).round(), percent, "{dump}");
            assert_eq!(Some(of_version("fleet_rollout_targets_up_to_date")), oc["operators"]["updated"].as_f64());
            assert!(matches!(phase, Some("progressing" | "stalled")), "{dump} is {phase:?}");
        } else {
            assert_eq!(phase, Some("complete"), "{dump}");
        }
    }
}
