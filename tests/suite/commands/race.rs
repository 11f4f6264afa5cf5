//! `wait` straight after an edit, while every status still describes the previous spec.

use rollout_exporter::{
    engine::Selection,
    model::{Resource, Time},
    systems::{
        self,
        argo_cd::{APPLICATION_SETS, APPLICATIONS},
        caaph::{CHART_PROXIES, RELEASE_PROXIES},
        capi_cluster::CAPI_CLUSTERS,
        cluster_api::{CONTROL_PLANES, DEPLOYMENTS, MACHINES},
        fleet::BUNDLES,
        flux::{CHARTS, GIT_REPOSITORIES, KUSTOMIZATIONS, OCI_REPOSITORIES, RELEASES},
        karpenter::NODE_POOLS,
        openshift::{CLUSTER_OPERATORS, CLUSTER_VERSIONS, POOLS},
        sveltos::{CLUSTER_PROFILES, PROFILES, SUMMARIES},
    },
};
use serde_json::{Value, json};

use super::{
    command,
    fixtures::{Objects, clusters, promotion, put_all},
    invoke,
    wait::hear,
};
use crate::{
    argo_cd::fixtures as argo_cd,
    caaph::fixtures as caaph,
    cluster_api::fixtures::{Pool, Style},
    fleet::fixtures::bundle,
    flux::fixtures as flux,
    harness::{ControlPlane, Process, edit, minutes},
    karpenter::fixtures as karpenter,
    openshift::fixtures as openshift,
    sveltos::fixtures as sveltos,
};

/// No object stands for these, so there is nothing to edit.
const WITHOUT_A_SPEC: [&str; 2] = ["ClusterImport", "ClusterAgent"];

/// A finished rollout at generation 1 or 2, with its own object first.
type Finished = fn(u32, Time) -> Objects;

const KINDS: [Finished; 15] = [
    promotion,
    cluster_profile,
    profile,
    node_pool,
    helm_chart_proxy,
    cluster_version,
    machine_config_pool,
    |generation, now| machines(&DEPLOYMENTS, generation, now),
    |generation, now| machines(&CONTROL_PLANES, generation, now),
    |generation, _| vec![(&BUNDLES, bundle("shop", generation.into(), json!({"ready": 2}), 0))],
    |generation, now| repository(&GIT_REPOSITORIES, generation, now),
    |generation, now| repository(&OCI_REPOSITORIES, generation, now),
    helm_release,
    application_set,
    |generation, now| application_set(generation + 2, now).split_off(1),
];

fn cluster_profile(generation: u32, now: Time) -> Objects {
    let spec = sveltos::spec(&format!("{generation}.0.0"));
    let summary = sveltos::summary("ingress", "c1", &spec, "Provisioned", now);
    [vec![(&CLUSTER_PROFILES, sveltos::profile("ingress", &spec, &["c1"])), (&SUMMARIES, summary)], clusters(&["c1"])]
        .concat()
}

fn profile(generation: u32, now: Time) -> Objects {
    let mut objects = cluster_profile(generation, now);
    let metadata = json!({"namespace": sveltos::NAMESPACE, "finalizers": ["profilefinalizer.projectsveltos.io"]});
    objects[0] = (&PROFILES, edit(&objects[0].1, json!({"metadata": metadata})));
    let labels = json!({"projectsveltos.io/cluster-profile-name": null, "projectsveltos.io/profile-name": "ingress"});
    objects[1].1 = edit(&objects[1].1, json!({"metadata": {"name": "p--ingress-sveltos-c1", "labels": labels}}));
    objects[1].1["metadata"]["ownerReferences"][0]["kind"] = PROFILES.kind.into();
    objects
}

fn node_pool(generation: u32, now: Time) -> Objects {
    let template = format!("v{generation}");
    let pool = edit(&karpenter::pool(&template, now), json!({"metadata": {"generation": generation}}));
    let machine = karpenter::Machine::ready("a", &template, now);
    let machine = machine.objects().map(|(resource, object)| (resource, object.clone()));
    [(&NODE_POOLS, karpenter::observed(&pool, now))].into_iter().chain(machine).collect()
}

fn helm_chart_proxy(generation: u32, now: Time) -> Objects {
    let at_generation =
        json!({"metadata": {"generation": generation}, "spec": {"version": format!("{generation}.0.0")}});
    let chart = caaph::passed(&edit(&caaph::chart(now), at_generation.clone()), &["a"], "UpToDate", now);
    let release = caaph::deployed(&edit(&caaph::release(&chart, "a", now), at_generation), now);
    vec![(&CHART_PROXIES, chart), (&RELEASE_PROXIES, release), (&CAPI_CLUSTERS, caaph::cluster("a", now))]
}

fn observed(object: &Value, generation: u32) -> Value {
    edit(object, json!({"status": {"observedGeneration": generation}}))
}

fn cluster_version(generation: u32, now: Time) -> Objects {
    let release = format!("4.19.{generation}");
    let version = openshift::cluster_version(&[openshift::entry("Completed", &release, now)]);
    vec![
        (&CLUSTER_VERSIONS, observed(&version, generation)),
        (&CLUSTER_OPERATORS, openshift::operator("etcd", &release, now)),
    ]
}

fn machine_config_pool(generation: u32, now: Time) -> Objects {
    vec![(&POOLS, observed(&openshift::pool(&generation.to_string(), [3, 3, 3, 0, 0], now), generation))]
}

/// The new image shows in no Machine, so only the generation gives the edit away.
fn machines(resource: &'static Resource, generation: u32, now: Time) -> Objects {
    let mut pool = Pool::empty(resource, Style::V1beta2, now);
    (pool.replicas, pool.generation, pool.image) = (1, generation, if generation == 1 { "a" } else { "b" });
    pool.launch(resource.plural, now);
    pool.join(resource.plural, now);
    pool.reconcile(now);
    [(resource, pool.object())]
        .into_iter()
        .chain(pool.machine_objects().into_iter().map(|it| (&MACHINES, it)))
        .collect()
}

fn repository(resource: &'static Resource, generation: u32, now: Time) -> Objects {
    let source = edit(&flux::source(generation as u8, now), json!({"spec": {"ref": {"tag": generation.to_string()}}}));
    let consumer = flux::kustomization(resource.plural, generation as u8, flux::Stage::Done, now);
    let consumer = edit(&consumer, json!({"spec": {"sourceRef": {"kind": resource.kind}}}));
    vec![(resource, observed(&source, generation)), (&KUSTOMIZATIONS, consumer)]
}

fn helm_release(generation: u32, now: Time) -> Objects {
    let patch =
        json!({"spec": {"values": {"replicas": generation}}, "status": {"lastAttemptedGeneration": generation}});
    let release = observed(&edit(&flux::release(1, flux::Stage::Done, now), patch), generation);
    vec![(&RELEASES, release), (&CHARTS, flux::chart(1, now))]
}

fn application_set(generation: u32, now: Time) -> Objects {
    let pinned =
        |object: Value| serde_json::from_str(&object.to_string().replace("main", &format!("v{generation}"))).unwrap();
    let application = argo_cd::application("a", generation as u8, argo_cd::Stage::Done, now);
    vec![(&APPLICATION_SETS, pinned(argo_cd::set())), (&APPLICATIONS, pinned(application))]
}

#[test]
fn the_table_has_every_kind_with_a_spec() {
    let tested = KINDS.map(|finished| finished(1, Time::now())[0].0.kind);
    for kind in Selection::everything(&systems::built_in()).kinds {
        assert!(tested.contains(&kind.name) != WITHOUT_A_SPEC.contains(&kind.name), "{}", kind.name);
    }
}

#[test]
fn no_kind_succeeds_on_the_previous_spec() {
    let control_plane = ControlPlane::start();
    let mut resources = Vec::new();
    for (resource, _) in KINDS.iter().flat_map(|finished| finished(1, Time::now())) {
        if !resource.group.is_empty() && !resources.contains(&resource) {
            resources.push(resource);
        }
    }
    // The fixtures of Argo CD and Flux have only the fields that are read, which their schemas would refuse.
    let (partial, whole): (Vec<_>, Vec<_>) =
        resources.into_iter().partition(|it| it.group.ends_with("fluxcd.io") || it.group == APPLICATIONS.group);
    control_plane.install(&whole);
    control_plane.install_stubs(&partial);
    let kubeconfig = control_plane.kubeconfig();
    for finished in KINDS {
        let before = finished(1, Time::now());
        let (resource, object) = &before[0];
        // With no time to settle, nothing but the judgement itself can hold it back.
        let name = object["metadata"]["name"].as_str().unwrap();
        let wait =
            format!("wait {}/{name} --settle 0s --timeout 2m --kubeconfig {}", resource.kind, kubeconfig.display());
        put_all(&control_plane, &before);
        invoke(&wait).assert_prints(0, "is complete");

        control_plane.patch(resource, object, json!({"spec": finished(2, Time::now())[0].1["spec"]}));
        let mut waiting = Process::spawn(&mut command(&wait));
        hear(&mut waiting, "is progressing");
        // A status that is dated before its spec was written proves nothing, so the last one is dated after.
        put_all(&control_plane, &finished(2, Time::now().minus(minutes(1))));
        put_all(&control_plane, &finished(2, Time::now()));
        assert_eq!(waiting.wait().code(), Some(0), "{}", resource.kind);
    }
}
