use std::{collections::BTreeSet, fs};

use rollout_exporter::model::Resource;

use rollout_exporter::model::Reported;

use super::*;
use crate::harness::{ControlPlane, Exporter, all_custom_resources, edit};

fn resource(group: &'static str, kind: &'static str, plural: &'static str, namespaced: bool) -> Resource {
    Resource { group, kind, plural, versions: &["v1"], namespaced }
}

fn install_every_crd(control_plane: &ControlPlane) {
    let others = [
        resource("monitoring.coreos.com", "ServiceMonitor", "servicemonitors", true),
        resource("monitoring.coreos.com", "PrometheusRule", "prometheusrules", true),
        resource("example.com", "Release", "releases", true),
        resource("example.com", "Policy", "policies", false),
        resource("sites.example.com", "Ingress", "ingresses", true),
    ];
    let resources: Vec<_> = others.iter().chain(all_custom_resources()).collect();
    control_plane.install_stubs(&resources);
}

fn create_restricted_namespace(control_plane: &ControlPlane, name: &str) {
    let metadata = json!({"name": name, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}});
    control_plane.request("POST", "/api/v1/namespaces", Some(&json!({"metadata": metadata})));
}

/// Applies the manifests, does the work of the missing controllers and kubelet, and returns the systems that sync.
#[track_caller]
fn deploy(control_plane: &ControlPlane, manifests: &Manifests) -> BTreeSet<String> {
    control_plane.kubectl(&["apply", "--server-side", "--validate=strict", "--filename=-"], &manifests.text);
    let namespace = manifests.one("Deployment")["metadata"]["namespace"].as_str().unwrap();

    // Pod Security is enforced on pods, not on Deployments.
    let admit = |spec: Value| {
        let pod = edit(manifests.pod(), json!({"metadata": {"name": NAME}, "spec": spec}));
        let path = format!("/api/v1/namespaces/{namespace}/pods?dryRun=All&fieldValidation=Strict");
        control_plane.try_request("POST", &path, Some(&pod)).unwrap().ok()
    };
    admit(json!({})).unwrap();
    assert!(admit(json!({"securityContext": null})).unwrap_err().contains("violates PodSecurity"));
    let as_text = manifests.pod().to_string();
    assert!(!as_text.contains("runAsUser") && !as_text.contains("fsGroup"), "OpenShift assigns the ids");

    let mut arguments: Vec<_> = manifests.arguments().into_iter().map(str::to_owned).collect();
    let volume = &manifests.pod()["spec"]["volumes"][0]["configMap"];
    if let Some(map) = manifests.all("ConfigMap").iter().find(|map| map["metadata"]["name"] == volume["name"]) {
        let (mount, folder) = (&manifests.container()["volumeMounts"][0]["mountPath"], control_plane.folder.path());
        for (name, content) in map["data"].as_object().unwrap() {
            fs::write(folder.join(name), content.as_str().unwrap()).unwrap();
        }
        for argument in &mut arguments {
            *argument = argument.replace(mount.as_str().unwrap(), folder.to_str().unwrap());
        }
    }
    let account = manifests.pod()["spec"]["serviceAccountName"].as_str().unwrap();
    let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token");
    let token = control_plane.request("POST", &path, Some(&json!({"spec": {}})))["status"]["token"].clone();
    let kubeconfig = control_plane.kubeconfig_for(&control_plane.url(), json!({"token": token}));
    let exporter =
        Exporter::with_kubeconfig(&kubeconfig, &arguments.iter().map(String::as_str).collect::<Vec<_>>()).ready();
    for probe in ["livenessProbe", "readinessProbe"] {
        exporter.get(manifests.container()[probe]["httpGet"]["path"].as_str().unwrap()).ok().unwrap();
    }

    let samples = exporter.scrape();
    let statuses = samples.matching("rollout_exporter_resource_status", &[]).into_iter();
    let active: Vec<_> = statuses.filter(|sample| sample.value == 1.0).collect();
    assert!(active.iter().all(|sample| sample.labels["status"] == "synced"), "{active:#?}");
    active.iter().map(|sample| sample.labels["system"].clone()).collect()
}

fn systems_where(is_chosen: fn(&Kind) -> bool, custom: &[&str]) -> BTreeSet<String> {
    let built_in = built_in_kinds().into_iter().filter(|kind| is_chosen(kind)).map(|kind| kind.system.to_owned());
    built_in.chain(custom.iter().map(|system| (*system).to_owned())).collect()
}

#[test]
fn each_way_of_installing_is_admitted_and_can_read_all_that_it_needs() {
    let control_plane = ControlPlane::start();
    install_every_crd(&control_plane);

    let plain = Manifests::parse(run(program("kustomize").arg("build").arg(project_path("deploy/manifests")), ""));
    assert!(["Role", "RoleBinding"].iter().all(|kind| plain.one(kind)["metadata"]["namespace"] == "default"));
    assert_eq!(deploy(&control_plane, &plain), systems_where(|kind| kind.system != "rancher", &[]));

    let on = json!({"enabled": true});
    let everything = json!({
        "fullnameOverride": "everything", "systems": {"rancher": true}, "customKinds": custom_kinds(),
        "labelAllowlist": ["team"], "extraArgs": ["--log.format=json"], "replicaCount": 2, "commonLabels": {"team": "sre"},
        "podDisruptionBudget": on, "networkPolicy": on, "serviceMonitor": on, "prometheusRule": on, "dashboards": on,
    });
    create_restricted_namespace(&control_plane, "monitoring");
    let synced = deploy(&control_plane, &Manifests::render("monitoring", &everything));
    assert_eq!(synced, systems_where(|_| true, &["acme"]));

    for namespace in ["blue", "green"] {
        create_restricted_namespace(&control_plane, namespace);
    }
    let tenant = json!({"namespaces": ["blue", "green"], "customKinds": custom_kinds()});
    let synced = deploy(&control_plane, &Manifests::render("blue", &tenant));
    assert_eq!(synced, systems_where(Kind::fits_in_a_namespace, &["acme"]));
}

/// What the chart of the first release grants, with every system on.
const FIRST_ROLE: &str = "bundles clusteroperators clusterprofiles clusters clustersummaries clusterversions \
    helmchartproxies helmreleaseproxies kubeadmcontrolplanes machineconfigpools machinedeployments machines namespaces \
    nodeclaims nodepools nodes profiles settings sveltosclusters";

#[test]
fn the_role_of_the_first_release_blinds_nothing() {
    let control_plane = ControlPlane::start();
    install_every_crd(&control_plane);
    create_restricted_namespace(&control_plane, "monitoring");
    // That role has Nodes only for Karpenter.
    for (karpenter, lacking) in [(true, ""), (false, "nodes")] {
        let values = json!({"fullnameOverride": format!("old-{karpenter}"), "systems": {"rancher": true, "karpenter": karpenter}});
        let mut text = Manifests::render("monitoring", &values).text;
        // Without the flag, the systems that are newer than the role are not asked for either.
        let (old, new) = if karpenter { ("--systems=.*", "--log.level=info") } else { ("argo-cd,|flux,", "") };
        text = regex::Regex::new(old).unwrap().replace_all(&text, new).into_owned();
        for resource in built_in_kinds().iter().flat_map(|kind| kind.resources()) {
            if resource.plural == lacking || FIRST_ROLE.split(' ').all(|plural| plural != resource.plural) {
                text = text.replace(&format!("{:?}", resource.plural), "\"nothing\"");
            }
        }
        let mut expected = systems_where(|kind| kind.reported == Reported::Always, &[]);
        expected.retain(|system| karpenter || system != "karpenter");
        assert_eq!(deploy(&control_plane, &Manifests::parse(text)), expected);
    }
}
