//! An update and its workers on a real API server.

use rollout_exporter::{
    model::Time,
    systems::openshift::{CLUSTER_OPERATORS, CLUSTER_VERSIONS, POOLS},
};
use serde_json::{Value, json};

use super::fixtures::{NEW, OLD, RESOURCES, cluster_version, condition, entry, operator, pool, with_condition};
use crate::harness::{ControlPlane, Exporter, edit};

#[test]
fn an_update_is_refused_then_completes_before_its_workers_do() {
    let control_plane = ControlPlane::start();
    control_plane.install(&RESOURCES);
    let now = Time::now();
    let at_generation =
        |object: &Value, generation: u32| edit(object, json!({"status": {"observedGeneration": generation}}));
    let put_version = |history: &[Value], request: &str, generation, accepted| {
        let mut version = with_condition(&cluster_version(history), condition("ReleaseAccepted", accepted, now));
        version["spec"]["desiredUpdate"] = json!({"version": request});
        control_plane.put(&CLUSTER_VERSIONS, &at_generation(&version, generation));
    };
    let installed = [entry("Completed", OLD, now)];
    put_version(&installed, OLD, 1, "True");
    for name in ["etcd", "machine-config"] {
        control_plane.put(&CLUSTER_OPERATORS, &operator(name, OLD, now));
    }
    let settled_pool = at_generation(&pool("a", [3, 3, 3, 0, 0], now), 1);
    control_plane.put(&POOLS, &settled_pool);

    let exporter = Exporter::watching(&control_plane, &[]);
    let expect_version = |standing| exporter.expect("ClusterVersion", "version", standing);
    let expect_pool = |standing| exporter.expect("MachineConfigPool", "worker", standing);
    expect_version("complete 2/2: 2 updated");
    expect_pool("complete 3/3: 3 updated");

    put_version(&installed, NEW, 1, "False");
    expect_version("progressing 0/2: 2 waiting");

    let history = |state| [entry(state, NEW, now), installed[0].clone()];
    put_version(&history("Partial"), NEW, 2, "True");
    let progressing = with_condition(&operator("etcd", OLD, now), condition("Progressing", "True", now));
    control_plane.put(&CLUSTER_OPERATORS, &progressing);
    let samples = expect_version("progressing 0/2: 1 updating, 1 waiting");
    assert_eq!(samples.value("fleet_rollout_version_info", &[("desired", NEW), ("last_completed", OLD)]), Some(1.0));

    control_plane.put(&CLUSTER_OPERATORS, &operator("etcd", NEW, now));
    let samples = expect_version("progressing 1/2: 1 updated, 1 waiting");
    assert_eq!(samples.value("fleet_rollout_progress_deadline_seconds", &[("rollout", "version")]), Some(5400.0));

    control_plane.patch(&POOLS, &settled_pool, json!({"spec": {"configuration": {"name": "rendered-worker-b"}}}));
    let samples = expect_pool("progressing 0/3: 3 waiting");
    assert_eq!(samples.value("fleet_rollout_generation_lag", &[("rollout", "worker")]), Some(1.0));

    control_plane.put(&POOLS, &pool("b", [3, 1, 1, 1, 0], now));
    control_plane.put(&CLUSTER_OPERATORS, &operator("machine-config", NEW, now));
    put_version(&history("Completed"), NEW, 2, "True");
    let samples = expect_version("complete 2/2: 2 updated");
    assert_eq!(samples.value("fleet_rollout_version_info", &[("desired", NEW), ("last_completed", NEW)]), Some(1.0));
    expect_pool("progressing 1/3: 1 updated, 1 updating, 1 waiting");

    control_plane.put(&POOLS, &pool("b", [3, 3, 3, 0, 0], now));
    expect_pool("complete 3/3: 3 updated");
}
