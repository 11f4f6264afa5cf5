//! Churns names, labels and CRDs on a real API server, and fails unless the exporter's memory and open
//! files stay flat.

#[allow(dead_code, unused_imports)]
#[path = "../tests/suite/harness/mod.rs"]
mod harness;

#[allow(dead_code)]
#[path = "../tests/suite/sveltos/fixtures.rs"]
mod fixtures;

use std::{
    collections::VecDeque,
    thread,
    time::{Duration, Instant},
};

use rollout_exporter::{
    model::{Resource, Time},
    systems::sveltos::{CLUSTER_PROFILES, SUMMARIES, SVELTOS_CLUSTERS},
};
use serde_json::{Value, json};

use self::{
    fixtures::{RESOURCES, cluster, profile, spec, summary},
    harness::{ControlPlane, Exporter, edit},
};

const MINUTES: u64 = 60;
const WARM_UP_MINUTES: usize = 4;
const LIVE_ROLLOUTS: usize = 20;
const ROLLOUT_INTERVAL: Duration = Duration::from_millis(300);

/// A profile, a cluster and a summary, with names and labels that are never used again.
fn rollout(number: u64) -> [(&'static Resource, Value); 3] {
    let [name, target] =
        ["profile", "cluster"].map(|prefix| format!("{prefix}-with-a-name-too-long-to-be-held-inline-{number}"));
    let spec = spec(&format!("1.0.{number}"));
    let metadata = json!({"metadata": {"finalizers": null, "labels": {"team": name, &name: "yes"}}});
    let status = if number.is_multiple_of(3) { "Failed" } else { "Provisioned" };
    [
        (&CLUSTER_PROFILES, edit(&profile(&name, &spec, &[&target]), metadata)),
        (&SVELTOS_CLUSTERS, cluster(&target)),
        (&SUMMARIES, summary(&name, &target, &spec, status, Time::now())),
    ]
}

fn main() {
    let control_plane = ControlPlane::start();
    control_plane.install_stubs(&RESOURCES);
    let exporter = Exporter::watching(&control_plane, &["--label-allowlist=team"]);
    let (mut live, mut made, mut readings) = (VecDeque::new(), 0, Vec::new());
    for minute in 1..=MINUTES {
        let started = Instant::now();
        let churned = RESOURCES[minute as usize % RESOURCES.len()];
        control_plane.uninstall(churned);
        control_plane.install_stubs(&[churned]);
        while started.elapsed() < Duration::from_mins(1) {
            made += 1;
            let objects = rollout(made);
            objects.iter().for_each(|(resource, object)| drop(control_plane.put(resource, object)));
            live.push_back(objects);
            if live.len() > LIVE_ROLLOUTS {
                live.pop_front()
                    .iter()
                    .flatten()
                    .for_each(|(resource, object)| control_plane.delete_if_present(resource, object));
            }
            exporter.get("/metrics").ok().unwrap();
            thread::sleep(ROLLOUT_INTERVAL);
        }
        let samples = exporter.scrape();
        // The kernel takes back the pages of the binary as it likes, which could hide a leak.
        let memory = exporter.process.mebibytes("RssAnon");
        let files = samples.value("process_open_fds", &[]).unwrap();
        let shown = samples.matching("fleet_rollout_labels", &[]).len();
        println!("minute {minute}: {made} rollouts made, {shown} shown, {memory:.2} MiB, {files} open files");
        readings.push((memory, files));
    }
    let (earlier, later) = readings[WARM_UP_MINUTES..].split_at((readings.len() - WARM_UP_MINUTES) / 2);
    let highest = |readings: &[(f64, f64)]| {
        readings.iter().fold((0.0, 0.0), |(a, b), (memory, files)| (memory.max(a), files.max(b)))
    };
    let (before, after) = (highest(earlier), highest(later));
    assert!(after.0 <= before.0 + 0.5 && after.1 <= before.1 + 2.0, "grew from {before:?} to {after:?}");
}
