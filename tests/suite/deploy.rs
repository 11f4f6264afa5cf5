//! The Helm chart and the plain manifests.

mod chart;
mod generated;
mod live;

use std::process::Command;

use rollout_exporter::{engine::Selection, model::Kind, systems};
use serde_json::{Value, json};

use crate::harness::{program, project_path, run};

const CHART: &str = "deploy/helm/rollout-exporter";
const NAME: &str = "rollout-exporter";

fn built_in_kinds() -> Vec<&'static Kind> {
    Selection::everything(&systems::built_in()).kinds
}

/// Takes the values on standard input.
fn helm_template(namespace: &str) -> Command {
    let mut helm = program("helm");
    helm.args(["template", NAME, "--namespace", namespace, "--values", "-"]).arg(project_path(CHART));
    helm
}

/// Kubernetes objects, as text and parsed.
struct Manifests {
    text: String,
    objects: Vec<Value>,
}

impl Manifests {
    fn parse(text: String) -> Self {
        Self { objects: serde_saphyr::from_multiple(&text).unwrap(), text }
    }

    #[track_caller]
    fn render(namespace: &str, values: &Value) -> Self {
        Self::parse(run(&mut helm_template(namespace), &values.to_string()))
    }

    fn all(&self, kind: &str) -> Vec<&Value> {
        self.objects.iter().filter(|object| object["kind"] == kind).collect()
    }

    #[track_caller]
    fn one(&self, kind: &str) -> &Value {
        let [object] = self.all(kind)[..] else { panic!("expected one {kind} in\n{}", self.text) };
        object
    }

    fn pod(&self) -> &Value {
        &self.one("Deployment")["spec"]["template"]
    }

    fn container(&self) -> &Value {
        &self.pod()["spec"]["containers"][0]
    }

    fn arguments(&self) -> Vec<&str> {
        strings(&self.container()["args"])
    }
}

fn strings(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|text| text.as_str().unwrap()).collect()
}

/// One with children in another group, and one that is cluster-scoped, with plurals to be guessed.
fn custom_kinds() -> Value {
    let children = json!({"group": "sites.example.com", "kind": "Ingress", "states": [{"state": "updated"}]});
    let counters = json!({"total": "spec.replicas", "upToDate": "status.updatedReplicas"});
    json!([
        {"system": "acme", "group": "example.com", "kind": "Release", "children": children},
        {"system": "acme", "group": "example.com", "kind": "Policy", "scope": "Cluster", "counters": counters},
    ])
}
