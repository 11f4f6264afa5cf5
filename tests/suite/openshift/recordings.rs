//! The example dumps of `oc adm upgrade status`, through the real binary. In each `expected.json`, `upstream` is what
//! oc prints, and `derived` was worked out by a model from the dump and our rules.

use std::fs;

use serde_json::Value;

use crate::harness::{Exporter, Samples, exporter_command, project_path, recording_path};

const VERSION: (&str, &str) = ("kind", "ClusterVersion");

/// Each dump's name, its `expected.json` and its metrics.
fn dumps() -> Vec<(String, Value, Samples)> {
    let entries = fs::read_dir(recording_path("openshift")).unwrap().map(|entry| entry.unwrap());
    let read = |entry: fs::DirEntry| {
        let expected: Value = serde_json::from_slice(&fs::read(entry.path().join("expected.json")).unwrap()).unwrap();
        let files = ["clusterversion", "clusteroperators", "machineconfigpools"];
        let [a, b, c] = files.map(|file| format!("--from-file={}/{file}.yaml", entry.path().display()));
        let at = expected["derived"]["evaluated_at"].as_str().unwrap();
        let samples = Exporter::start(&[&a, &b, &c, "--at", at]).ready().scrape();
        (entry.file_name().into_string().unwrap(), expected, samples)
    };
    let dumps: Vec<_> = entries.filter(|entry| entry.path().is_dir()).map(read).collect();
    assert!(!dumps.is_empty());
    dumps
}

fn count(samples: &Samples, rollout: &str, state: &str) -> Option<f64> {
    samples.value("fleet_rollout_targets", &[("rollout", rollout), ("state", state)])
}

#[test]
#[ignore = "needs ../shared"]
fn each_dump_gives_the_counts_and_versions_that_oc_prints() {
    for (dump, expected, samples) in dumps() {
        let oc = &expected["upstream"];
        let version = |label| samples.active("fleet_rollout_version_info", &[], label);
        let phase = samples.active("fleet_rollout_phase", &[VERSION], "phase");
        if let Some(percent) = oc["completion_percent"].as_f64() {
            assert!(matches!(phase, Some("progressing" | "stalled")), "{dump} is {phase:?}");
            let ratio = samples.value("fleet_rollout_up_to_date_ratio", &[VERSION]).unwrap();
            assert_eq!((ratio * 100.0).round(), percent, "{dump}");
            let operators = [
                samples.value("fleet_rollout_targets_up_to_date", &[VERSION]),
                count(&samples, "version", "updating"),
                count(&samples, "version", "waiting"),
            ];
            assert_eq!(
                operators,
                ["updated", "updating", "waiting"].map(|key| oc["operators"][key].as_f64()),
                "{dump}"
            );
            assert_eq!(version("desired"), oc["to_version"].as_str(), "{dump}");
            // A migration to multi-arch keeps its version, and oc names no earlier one.
            let from = oc["from_version"].as_str().or(oc["to_version"].as_str());
            assert_eq!(version("last_completed"), from, "{dump}");
        } else {
            assert_eq!(phase, Some("complete"), "{dump}");
            assert_eq!(version("desired"), version("last_completed"), "{dump}");
            assert!(oc["to_version"].is_null() || version("desired") == oc["to_version"].as_str(), "{dump}");
        }

        for (pool, figures) in oc["worker_pools"].as_object().into_iter().flatten() {
            let states = samples.matching("fleet_rollout_targets", &[("rollout", pool)]);
            let total = states.iter().map(|sample| sample.value).reduce(|sum, value| sum + value);
            assert_eq!(total, figures["total"].as_f64(), "{pool} in {dump}");
            let mut comparable = vec![("failed", "degraded")];
            // While the machine config operator updates, only the MachineConfigs would show which release a node runs.
            if oc["multi_arch_migration"] == true || oc["control_plane_completed_at"].is_string() || is_early(&dump, oc)
            {
                comparable.extend([("updated", "updated"), ("updating", "progressing")]);
            }
            for (state, key) in comparable {
                let printed = figures[key].as_f64().unwrap_or(0.0);
                assert_eq!(count(&samples, pool, state), Some(printed), "{state} of {pool} in {dump}");
            }
        }
    }
}

/// The update has not reached the nodes of the control plane, which come first.
fn is_early(dump: &str, oc: &Value) -> bool {
    // The pools of this dump were saved three months after its update began, so they seem to have been through it.
    dump != "4.14.1-degraded"
        && oc["control_plane_nodes"].as_array().is_some_and(|nodes| nodes.iter().all(|node| node["phase"] == "Pending"))
}

/// oc prints none of these, so they guard against change and prove no agreement with it.
#[test]
#[ignore = "needs ../shared"]
fn each_dump_gives_the_states_that_were_derived_from_it() {
    for (dump, expected, samples) in dumps() {
        let derived = &expected["derived"];
        let pools = derived["proposed_pool_states"].as_object().unwrap().iter().map(|(name, states)| (&**name, states));
        for (rollout, states) in pools.chain([("version", &derived["proposed_operator_states"])]) {
            for state in ["updated", "updating", "waiting", "failed", "paused", "notReady", "unknown"] {
                let derived = |state: &str| states[state.replace("notReady", "not_ready")].as_f64().unwrap_or(0.0);
                let queue =
                    if dump == "4.14.1-paused-worker-pool" && rollout == "worker" { "paused" } else { "waiting" };
                // They were derived from the pools' counters, which know nothing of a release before it is rendered.
                let wanted = match (state, rollout != "version" && is_early(&dump, &expected["upstream"])) {
                    ("updated", true) => 0.0,
                    (_, true) if state == queue => derived(state) + derived("updated"),
                    _ => derived(state),
                };
                assert_eq!(count(&samples, rollout, state), Some(wanted), "{state} of {rollout} in {dump}");
            }
        }
        let skipped = derived["operators_in_file"].as_f64().unwrap() - derived["operators_total"].as_f64().unwrap();
        assert_eq!(samples.value("fleet_rollout_targets_skipped", &[VERSION]), Some(skipped), "{dump}");
        let last_completed = samples.active("fleet_rollout_version_info", &[], "last_completed");
        assert_eq!(last_completed, derived["last_completed_version"].as_str(), "{dump}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_pool_that_a_budget_blocks_names_its_seven_degraded_nodes() {
    let dump = project_path("../shared/recordings/openshift/4.16.0-ec2-control-plane-updated-pdb-prohibits-draining");
    let arguments = ["status", "machineconfigpool/worker", "-o", "json", "--from-file", dump.to_str().unwrap()];
    let output: Value = serde_json::from_slice(&exporter_command().args(arguments).output().unwrap().stdout).unwrap();
    let obstacle = &output["rollout"]["obstacles"][0];
    let named = Vec::from_iter(obstacle["blockedBy"].as_str().unwrap().split(", "));
    let pools = std::fs::read_to_string(dump.join("machineconfigpools.yaml")).unwrap();
    assert_eq!((&obstacle["reason"], named.len()), (&"NodeDrainFailed".into(), 7));
    assert!(named.iter().all(|node| pools.contains(node)), "{named:?}");
}
