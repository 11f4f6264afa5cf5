//! Every command in every runbook, as it is written, against a real API server, exporter and Alertmanager.

use std::{collections::BTreeSet, fs};

use regex::Regex;
use rollout_exporter::{
    model::{Resource, Time},
    systems::{
        caaph::CHART_PROXIES,
        sveltos::{CLUSTER_PROFILES, SUMMARIES},
    },
};
use serde_json::{Value, json};

use super::alertmanager::Alertmanager;
use crate::{
    commands::fixtures::{fleet, put_all},
    harness::{ControlPlane, Exporter, all_custom_resources, edit, exporter_command, program, project_path, run},
    openshift::fixtures as openshift,
    sveltos::fixtures::{profile, spec, summary},
};

/// Resources that a runbook names and that the exporter does not read.
static OTHERS: [&Resource; 2] = [
    &Resource { group: "fleet.cattle.io", kind: "Cluster", plural: "clusters", versions: &["v1"], namespaced: true },
    &Resource {
        group: "machineconfiguration.openshift.io",
        kind: "MachineOSBuild",
        plural: "machineosbuilds",
        versions: &["v1"],
        namespaced: false,
    },
];

fn commands() -> BTreeSet<String> {
    let command = Regex::new(r"(?m)(?:^|`)((?:kubectl|oc|helm|amtool|clusterctl|rollout-exporter) [^`#\n]*)").unwrap();
    let pages =
        fs::read_dir(project_path("docs/runbooks")).unwrap().map(|page| fs::read_to_string(page.unwrap().path()));
    let text = pages.map(Result::unwrap).collect::<String>();
    command.captures_iter(&text).map(|found| found[1].trim().to_owned()).collect()
}

/// Every object that a command names is called `it`.
fn populate(control_plane: &ControlPlane) {
    let resources = [all_custom_resources(), OTHERS.to_vec()].concat();
    control_plane.install_stubs(&resources);
    for resource in resources.iter().filter(|resource| ![&CLUSTER_PROFILES, &SUMMARIES].contains(resource)) {
        let metadata = json!({"name": "it", "namespace": resource.namespaced.then_some("fleet")});
        control_plane.put(resource, &edit(&json!({}), json!({"metadata": metadata})));
    }
    put_all(control_plane, &fleet(Time::now()));
    let values = edit(&spec("1"), json!({"helmCharts": [{"values": "password: hunter2"}]}));
    control_plane.put(&CLUSTER_PROFILES, &profile("it", &values, &["c1"]));
    control_plane.put(&SUMMARIES, &summary("it", "c1", &values, "Provisioned", Time::now()));
    let version = openshift::cluster_version(&[openshift::entry("Completed", "4.19.1", Time::now())]);
    control_plane.put(&rollout_exporter::systems::openshift::CLUSTER_VERSIONS, &version);

    let containers = json!([{"name": "it", "image": "it"}]);
    let mut objects = vec![json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "it"}})];
    for (namespace, name) in [("fleet", "it"), ("cattle-system", "cattle-cluster-agent")] {
        objects.push(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}));
        let metadata = json!({"namespace": namespace, "name": name, "labels": {"app": "it"}});
        let pod = json!({"metadata": metadata, "spec": {"containers": containers}});
        let spec = json!({"selector": {"matchLabels": {"app": "it"}}, "template": pod});
        objects.push(json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}));
        objects.push(edit(&pod, json!({"apiVersion": "v1", "kind": "Pod"})));
    }
    control_plane.kubectl(&["create", "--filename=-"], &objects.iter().map(Value::to_string).collect::<String>());
    // No controller runs here, and `check-config --live` takes a status that no object has for a mistake.
    let status = json!({"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1});
    let patch = format!("--patch={}", json!({"status": status}));
    control_plane.kubectl(&["patch", "deployment/it", "--namespace=fleet", "--subresource=status", &patch], "");
    control_plane.kubectl(
        &["create", "clusterrolebinding", "it", "--clusterrole=cluster-admin", "--serviceaccount=fleet:it"],
        "",
    );
}

#[test]
fn every_command_works_and_none_prints_a_spec() {
    let control_plane = ControlPlane::start();
    populate(&control_plane);
    let (exporter, alertmanager) = (Exporter::watching(&control_plane, &[]), Alertmanager::start());
    let (kubeconfig, home) = (control_plane.kubeconfig(), control_plane.folder.path());
    let chart = home.join("chart");
    fs::create_dir(&chart).unwrap();
    fs::write(chart.join("Chart.yaml"), "{apiVersion: v2, name: it, version: 1.0.0}").unwrap();
    for _revision in 1..=2 {
        run(
            program("helm")
                .env("KUBECONFIG", &kubeconfig)
                .args(["upgrade", "--install", "it", "-n", "fleet"])
                .arg(&chart),
            "",
        );
    }

    let (example, chart_proxies) = (project_path("examples/deployment.yaml"), CHART_PROXIES.to_string());
    let placeholders = [
        ("KIND/NAME -n NAMESPACE", "Profile/web -n team-a"),
        ("KIND/NAME", "ClusterProfile/done"),
        ("KIND", &chart_proxies),
        ("RESOURCE.GROUP", &chart_proxies),
        ("NAMESPACE", "fleet"),
        ("CLUSTER", "c1"),
        ("FILE", example.to_str().unwrap()),
        ("URL", &exporter.address),
    ];
    let other_placeholder = Regex::new(r"\b[A-Z]{2,}\b").unwrap();
    let (deletions, others): (Vec<_>, Vec<_>) = commands().into_iter().partition(|line| line.contains(" delete "));
    assert!(others.len() > 40, "{others:#?}");
    for line in others.into_iter().chain(deletions) {
        let filled = placeholders.iter().fold(line.clone(), |line, (word, value)| line.replace(word, value));
        let filled = other_placeholder.replace_all(&filled, "it");
        let (name, arguments) = filled.split_once(' ').unwrap();
        let mut command = if name == "rollout-exporter" { exporter_command() } else { program(name) };
        if name == "amtool" {
            command.arg(format!("--alertmanager.url=http://{}", alertmanager.address)).env("USER", "it");
        }
        command.args(arguments.split_whitespace().map(|argument| argument.trim_matches('\'')));
        let output = run(command.env("KUBECONFIG", &kubeconfig).env("HOME", home).env("KUBE_EDITOR", "true"), "");
        assert!(!output.contains("hunter2"), "{line} prints Helm values");
        if line.contains("clustersummaries") {
            assert_eq!(output.matches("\"featureID\"").count(), 1, "{line} must show one profile's status: {output}");
        }
    }
}
