//! Both kinds on a real API server, in each version and style.

use rollout_exporter::{
    model::{Resource, Time},
    systems::cluster_api::MACHINES,
};
use serde_json::{Value, json};

use super::fixtures::{KINDS, NAME, Pool, STYLES, Style};
use crate::harness::{ControlPlane, Exporter, stub_crd, upstream_crd};

/// Upstream's CRD cut down to one version, since no conversion webhook runs.
fn crd(resource: &Resource, version: &str) -> Value {
    let Some(mut crd) = upstream_crd(resource) else { return stub_crd(resource, &[version]) };
    let versions = crd["spec"]["versions"].as_array_mut().unwrap();
    versions.retain(|candidate| candidate["name"] == version);
    versions[0]["storage"] = true.into();
    crd
}

fn roll_out(control_plane: &ControlPlane, exporter: &Exporter, mut pool: Pool) {
    let is_named = pool.style != Style::OldV1beta1;
    let kind = pool.resource.kind;
    let mut stored: Vec<Value> = Vec::new();
    let mut publish = |pool: &Pool| {
        let machines = pool.machine_objects();
        for machine in machines.iter().filter(|machine| !stored.contains(machine)) {
            control_plane.put(&MACHINES, machine);
        }
        let remains =
            |old: &&Value| machines.iter().any(|machine| machine["metadata"]["name"] == old["metadata"]["name"]);
        stored.iter().filter(|old| !remains(old)).for_each(|old| control_plane.delete(&MACHINES, old));
        stored = machines;
        control_plane.put(pool.resource, &pool.object());
    };
    let mut step = |change: &dyn Fn(&mut Pool, Time), standing| {
        change(&mut pool, Time::now());
        publish(&pool);
        exporter.expect(kind, NAME, standing)
    };
    step(&|_, _| (), "complete 3/3: 3 updated");

    let samples = step(&|pool, now| pool.edit(now, |pool| pool.version = "v1.34.0"), "progressing 0/3: 3 waiting");
    assert_eq!(samples.value("fleet_rollout_max_concurrent", &[("kind", kind)]), Some(1.0));

    let surge = |pool: &mut Pool, now| {
        pool.outdate(now);
        pool.launch("new-0", now);
        pool.reconcile(now);
    };
    step(
        &surge,
        if is_named { "progressing 1/4: 3 waiting, 1 notReady" } else { "progressing 0/4: 1 updating, 3 waiting" },
    );

    let replace_all = |pool: &mut Pool, now| {
        pool.machines.drain(..3);
        ["new-1", "new-2"].iter().for_each(|name| pool.launch(name, now));
        ["new-0", "new-1"].iter().for_each(|name| pool.join(name, now));
        pool.reconcile(now);
    };
    step(&replace_all, "progressing 2/3: 2 updated, 1 notReady");

    let finish = |pool: &mut Pool, now| {
        pool.join("new-2", now);
        pool.reconcile(now);
    };
    let samples = step(&finish, "complete 3/3: 3 updated");
    assert_eq!(samples.value("fleet_rollout_generation_lag", &[("kind", kind)]), Some(0.0));

    // The schema must know the fields that the other tests set.
    let strategy = json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "50%", "maxUnavailable": 1}});
    let strategy = if pool.resource == KINDS[0] { strategy } else { Value::Null };
    control_plane.patch(pool.resource, &pool.object(), pool.rollout_settings(strategy, Some(Time::now())));
    control_plane.delete(pool.resource, &pool.object());
    stored.iter().for_each(|machine| control_plane.delete(&MACHINES, machine));
}

#[test]
fn each_kind_rolls_out_in_each_style() {
    let control_plane = ControlPlane::start();
    let resources = [KINDS[0], KINDS[1], &MACHINES];
    for version in ["v1beta2", "v1beta1"] {
        control_plane.install_crds(&resources.map(|resource| crd(resource, version)));
        let exporter = Exporter::watching(&control_plane, &["--systems=cluster-api"]);
        for style in STYLES.into_iter().filter(|style| style.version() == version) {
            KINDS.iter().for_each(|kind| roll_out(&control_plane, &exporter, Pool::settled(kind, style)));
        }
        resources.iter().for_each(|resource| control_plane.uninstall(resource));
    }
}
