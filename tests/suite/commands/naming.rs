//! Naming a rollout narrows what is read. It must never change the verdict.

use rollout_exporter::{
    engine::Selection,
    systems::{
        self,
        custom::Definition,
        demo::DemoFleet,
        sveltos::{CLUSTER_PROFILES, PROFILES, SUMMARIES},
    },
};
use serde_json::{Value, json};

use super::{
    fixtures::{Dump, Objects, clusters, put_all, rollout},
    invoke,
};
use crate::{
    argo_cd::fixtures as argo_cd,
    custom_kinds::fixtures::{children_of, define, file_of},
    flux::fixtures as flux,
    harness::{ControlPlane, Exporter, World, edit, minutes},
    sveltos::fixtures::{NAMESPACE, profile, spec},
};

const RELEASE: &str = "
version: 1
kinds:
  - system: acme
    group: example.com
    kind: Release
    preferVersion: v1
    children:
      group: example.com
      kind: Site
      preferVersion: v1
      parentLabel: release
      parentNamespaceLabel: release-namespace
      states:
        - {state: failed, when: {path: status.phase, equals: Failed}}
        - {state: updated}
";

/// `team/web`, which has a finished site beside it and a failed one elsewhere.
fn release(definition: &'static Definition) -> Objects {
    let site = |namespace, phase| {
        let labels = json!({"release": "web", "release-namespace": "team"});
        let metadata = json!({"name": "site", "namespace": namespace, "labels": labels});
        (children_of(definition), json!({"metadata": metadata, "status": {"phase": phase}}))
    };
    let parent = json!({"metadata": {"name": "web", "namespace": "team"}});
    vec![(definition.resource, parent), site("team", "Done"), site("edge", "Failed")]
}

/// A profile that has lost a resource on `c1` to one of the other kind, which has a lower tier.
pub fn conflict(loser_is_namespaced: bool) -> Objects {
    let (name, winner) = (format!("loser-{loser_is_namespaced}"), format!("winner-{loser_is_namespaced}"));
    let mut objects = rollout(&name, &[("c1", "Failed")], World::start_time().minus(minutes(90)));
    objects.push((&CLUSTER_PROFILES, profile(&winner, &edit(&spec("1"), json!({"tier": 50})), &[])));
    let namespaced = &mut objects[if loser_is_namespaced { 0 } else { 2 }];
    *namespaced = (&PROFILES, edit(&namespaced.1, json!({"metadata": {"namespace": NAMESPACE}})));
    let message = format!("The Sveltos profile currently deploying this resource is {} {winner};", objects[2].0.kind);
    objects[1].1["metadata"]["ownerReferences"][0]["kind"] = objects[0].0.kind.into();
    objects[1].1["status"]["featureSummaries"][0]["failureMessage"] = message.into();
    objects
}

fn outside_the_demo() -> Objects {
    let now = World::start_time();
    let application = argo_cd::application("alone", 2, argo_cd::Stage::Done, now);
    vec![
        (&systems::argo_cd::APPLICATIONS, edit(&application, json!({"metadata": {"ownerReferences": null}}))),
        (&systems::flux::OCI_REPOSITORIES, flux::source(2, now)),
        (&systems::flux::RELEASES, flux::release(2, flux::Stage::Failed, now)),
    ]
}

#[test]
fn every_rollout_reads_the_same_by_name_as_in_the_list() {
    let (file, definition, now) = (file_of(RELEASE), define(RELEASE), World::start_time());
    let mut unseen_kinds = Selection::everything(&systems::built_in()).kinds;
    for seed in 0..4 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut stage = DemoFleet::new(now.minus(minutes(rng.u64(..10))), now);
        systems::built_in().iter().for_each(|system| system.demo(&mut stage));
        let mut objects = [
            stage.objects,
            outside_the_demo(),
            super::fixtures::promotion(1, now),
            release(definition),
            conflict(true),
            conflict(false),
            clusters(&["c1"]),
        ]
        .concat();
        objects.retain(|_| seed == 0 || rng.u8(..8) > 0);
        let dump = Dump::of(&objects);
        let status = |subject: &str| {
            invoke(&format!("status {subject} -o json --config {} {}", file.path().display(), dump.flags())).json()
        };
        let lists = Vec::from_iter(
            ["", "--kinds application,helmrelease"].into_iter().take(if seed == 0 { 2 } else { 1 }).map(status),
        );
        for listed in lists.iter().flat_map(|list| list["rollouts"].as_array().unwrap()) {
            let parts = ["kind", "namespace", "name"].map(|field| listed[field].as_str());
            let subject = parts.into_iter().flatten().collect::<Vec<_>>().join("/");
            assert_eq!(&status(&subject)["rollout"], listed, "seed {seed}");
            unseen_kinds.retain(|kind| listed["kind"] != kind.name);
            if seed == 0 && subject.contains("loser") {
                assert_eq!(listed["phase"], "held");
            }
        }
    }
    assert_eq!(Vec::from_iter(unseen_kinds.iter().map(|kind| kind.name)), [""; 0]);
}

#[test]
fn what_a_role_cannot_see_is_named_and_blinds_nothing() {
    let (file, definition) = (file_of(RELEASE), define(RELEASE));
    let control_plane = ControlPlane::start();
    control_plane.install_stubs(&[definition.resource, children_of(definition)]);
    control_plane.install_stubs(&crate::sveltos::fixtures::RESOURCES);
    put_all(&control_plane, &[release(definition), conflict(true), clusters(&["c1"])].concat());
    for namespace in ["team", NAMESPACE] {
        let create = |what: &str| control_plane.kubectl(&Vec::from_iter(what.split(' ').chain(["-n", namespace])), "");
        create(&format!(
            "create role reader --verb=list,watch --resource=releases,sites,sveltosclusters,{PROFILES},{SUMMARIES}"
        ));
        create("create rolebinding reader --role=reader --user=reader");
    }
    let kubeconfig = |token| control_plane.kubeconfig_for(&control_plane.url(), json!({"token": token}));
    let config = format!("--config={}", file.path().display());
    let run = |token, line: &str| invoke(&format!("{line} {config} --kubeconfig={}", kubeconfig(token).display()));

    for subject in ["release/web", "release/team/web", "release/web -n team"] {
        run("admin", &format!("status {subject}")).assert_prints(0, "Up to date: 1/2\nDetails: 1 failed");
    }
    run("reader", "wait release/team/web --settle 0s --timeout 10s")
        .assert_prints(4, "Not allowed to list and watch sites.example.com in all namespaces");
    let profile = |token| run(token, "status profile/fleet/loser-true -o json").json()["rollout"].take();
    assert_eq!(profile("admin")["phase"], "held");
    let permission = format!("Permission to list and watch {CLUSTER_PROFILES} would tell more.");
    assert!(profile("reader")["notes"].as_array().unwrap().contains(&Value::from(&*permission)));
    assert!(run("reader", "status -n fleet").stderr.contains(&permission));

    let exporter = Exporter::with_kubeconfig(&kubeconfig("reader"), &[&config, "-n", "team"]).ready();
    let samples = exporter.expect("Release", "team/web", "unknown 1/1: 1 updated");
    assert_eq!(samples.value("fleet_rollout_up_to_date_ratio", &[]), None);
    let forbidden = |metric| -> f64 {
        samples.matching(metric, &[("status", "forbidden")]).iter().map(|sample| sample.value).sum()
    };
    assert_eq!(
        ["rollout_exporter_resource_status", "rollout_exporter_optional_resource_status"].map(forbidden),
        [0.0, 1.0]
    );
}
