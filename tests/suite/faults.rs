//! The exporter never serves stale or partial data as the truth, and recovers without a restart.

mod access;
mod certificates;
mod chaos;
mod clocks;
mod connections;
mod content;
mod credentials;
mod discovery;
mod kubectl;
mod lists;
mod pacing;
mod proxies;
mod restore;

use rollout_exporter::{
    model::Time,
    systems::sveltos::{CLUSTER_PROFILES, SUMMARIES, SVELTOS_CLUSTERS},
};
use serde_json::Value;

use crate::{
    harness::{ControlPlane, all_custom_resources},
    sveltos::fixtures::{RESOURCES, cluster, profile, spec, summary},
};

const KIND: &str = "ClusterProfile";
const CLUSTERS: [&str; 3] = ["c1", "c2", "c3"];
const COMPLETE: &str = "complete 3/3: 3 updated";
const ONE_FAILED: &str = "progressing 2/3: 2 updated, 1 failed";
const BLIND: &str = "unknown ?/3: 3 unknown";
const SUMMARY_WATCHES: &str = "clustersummaries?watch";

/// With the finished rollout `web` on three clusters.
fn small_fleet() -> ControlPlane {
    let control_plane = ControlPlane::start();
    control_plane.install_stubs(&RESOURCES);
    add_rollout(&control_plane, "web");
    control_plane
}

fn add_rollout(control_plane: &ControlPlane, name: &str) {
    control_plane.put(&CLUSTER_PROFILES, &profile(name, &spec("1.0.0"), &CLUSTERS));
    for target in CLUSTERS {
        control_plane.put(&SVELTOS_CLUSTERS, &cluster(target));
        control_plane.put(&SUMMARIES, &summary(name, target, &spec("1.0.0"), "Provisioned", Time::now()));
    }
}

/// The summary of the last cluster of `web`.
fn last_summary(status: &str) -> Value {
    summary("web", "c3", &spec("1.0.0"), status, Time::now())
}
