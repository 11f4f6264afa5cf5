//! Whatever has happened to the objects and the connections, history leaves no trace in the counts.

use std::{fs, time::Duration};

use fastrand::Rng;
use rollout_exporter::{
    model::{Resource, Time},
    systems::sveltos::{CLUSTER_PROFILES, SUMMARIES, SVELTOS_CLUSTERS},
};
use serde_json::{Value, json};

use super::small_fleet;
use crate::{
    harness::{Action, ControlPlane, Exporter, Proxy, Sample, edit, eventually},
    sveltos::fixtures::{RESOURCES, cluster, profile, spec, summary},
};

const STEPS: usize = 3000;
const PROFILES: [&str; 5] = ["p1", "p2", "p3", "p4", "p5"];
const CLUSTERS: [&str; 8] = ["c1", "c2", "c3", "c4", "c5", "c6", "c7", "c8"];

/// Each report of the controller has a time of its own. With a time from the clock, two in one second
/// would be one, and so a new spec under an old `Provisioned`, which only a running exporter can tell.
fn random_object(rng: &mut Rng, reported_at: Time) -> (&'static Resource, Value) {
    let (name, target) = (rng.choice(PROFILES).unwrap(), rng.choice(CLUSTERS).unwrap());
    let spec = spec(rng.choice(["1.0.0", "1.0.0", "2.0.0"]).unwrap());
    let (resource, object) = match rng.u8(..10) {
        0 => {
            let matching: Vec<_> = CLUSTERS.into_iter().filter(|_| rng.u8(..4) > 0).collect();
            (&CLUSTER_PROFILES, edit(&profile(name, &spec, &matching), json!({"metadata": {"finalizers": null}})))
        }
        1 => (
            &SVELTOS_CLUSTERS,
            edit(&cluster(target), json!({"spec": {"paused": rng.u8(..6) == 0}, "status": {"ready": rng.u8(..6) > 0}})),
        ),
        _ => {
            let status = rng.choice(["Provisioned", "Provisioned", "Provisioning", "Failed"]).unwrap();
            (&SUMMARIES, summary(name, target, &spec, status, reported_at))
        }
    };
    let undecodable = json!({"status": {"ready": "yes", "featureSummaries": 1, "matchingClusters": 1}});
    (resource, if rng.u8(..25) == 0 { edit(&object, undecodable) } else { object })
}

fn in_pages_of_seven(path: &str) -> String {
    path.replace("limit=500", "limit=7").replace("?resourceVersionMatch", "?limit=7&resourceVersionMatch")
}

fn counts(exporter: &Exporter) -> Vec<Sample> {
    let is_count = |sample: &Sample| {
        sample.name.starts_with("fleet_rollout_targets") || sample.name == "fleet_rollout_up_to_date_ratio"
    };
    exporter.scrape().0.into_iter().filter(is_count).collect()
}

fn change_something(control_plane: &ControlPlane, rng: &mut Rng, step: usize) {
    let (resource, object) = random_object(rng, Time::now().plus(Duration::from_secs(3600 + step as u64)));
    if rng.u8(..6) > 0 {
        control_plane.put(resource, &object);
    } else {
        control_plane.delete_if_present(resource, &object);
    }
}

#[test]
fn a_long_running_exporter_agrees_with_a_new_one_and_with_a_dump() {
    let mut rng = Rng::with_seed(6);
    let mut control_plane = small_fleet();
    let proxy = Proxy::to(&control_plane);
    let start = || Exporter::with_kubeconfig(&proxy.kubeconfig, &["--stale-after=30s"]).ready();
    let (veteran, mut restarted) = (start(), start());
    for step in 1..=STEPS {
        change_something(&control_plane, &mut rng, step);
        match rng.u16(..600) {
            0..6 => proxy.disconnect(),
            6..9 => {
                proxy.set(|path| if path.contains("watch=true") { Action::Refuse(410, None) } else { Action::Forward });
                proxy.disconnect();
            }
            9..19 => proxy.set(|path| Action::ForwardAs(in_pages_of_seven(path))),
            19 => proxy.silence(),
            20..23 => restarted = start(),
            _ => {}
        }
        if step == STEPS / 2 {
            control_plane.stop_api_server();
            control_plane.start_api_server();
        }
    }
    proxy.set(|_| Action::Forward);

    let dump = control_plane.folder.path().join("dump.yaml");
    let kinds = RESOURCES.map(ToString::to_string).join(",");
    fs::write(
        &dump,
        control_plane.kubectl(&["get", &kinds, "--all-namespaces", "--show-managed-fields", "-o", "yaml"], ""),
    )
    .unwrap();
    let expected = counts(&Exporter::start(&["--from-file", dump.to_str().unwrap()]));
    assert!(expected.iter().filter(|sample| sample.value > 0.0).count() > 10, "{expected:?}");
    assert_eq!(counts(&Exporter::watching(&control_plane, &[])), expected);
    for exporter in [&veteran, &restarted] {
        eventually("the same counts", || {
            let found = counts(exporter);
            if found == expected {
                Ok(())
            } else {
                Err(found.into_iter().filter(|sample| !expected.contains(sample)).collect::<Vec<_>>())
            }
        });
    }
}
