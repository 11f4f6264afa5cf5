//! The examples, driven by a real kube-controller-manager. No kubelet runs, so the test marks pods ready.

use rollout_exporter::model::Time;
use serde_json::{Value, json};

use super::{
    check_config::outcome,
    fixtures::{EXAMPLES, define_example, example, parent},
};
use crate::harness::{ControlPlane, Exporter, Process, edit, eventually, program, stub_crd};

const PODS: &str = "/api/v1/namespaces/default/pods";

struct Cluster {
    exporter: Exporter,
    _controllers: Process,
    control_plane: ControlPlane,
}

#[test]
fn the_examples_follow_real_rollouts() {
    let control_plane = ControlPlane::start();
    let argo = define_example("argo-rollouts").resource;
    control_plane.install_crds(&[stub_crd(argo, &["v1alpha1"])]);
    let controllers = Process::spawn(program("kube-controller-manager").args([
        &format!("--kubeconfig={}", control_plane.kubeconfig().display()),
        "--controllers=deployment,replicaset,statefulset,daemonset",
        "--leader-elect=false",
        "--bind-address=127.0.0.1",
        "--secure-port=0",
        &format!("--flex-volume-plugin-dir={}", control_plane.folder.path().display()),
    ]));
    let flags = EXAMPLES.map(|name| format!("--config={}", example(name).display()));
    let exporter = Exporter::watching(&control_plane, &flags.each_ref().map(String::as_str));
    let cluster = Cluster { exporter, _controllers: controllers, control_plane };

    deployment(&cluster);
    stateful_set(&cluster);
    daemon_set(&cluster);

    let status = json!({"observedGeneration": "1", "replicas": 2, "updatedReplicas": 1, "availableReplicas": 2, "phase": "Paused"});
    let canary = edit(&parent(json!({"replicas": 2}), status), json!({"apiVersion": "argoproj.io/v1alpha1"}));
    cluster.control_plane.put(argo, &canary);
    cluster.exporter.expect("Rollout", "web", "held 1/2: 1 updated, 1 paused");

    let [config, admin, reader] = [
        example("statefulset"),
        cluster.control_plane.kubeconfig(),
        cluster.control_plane.kubeconfig_for(&cluster.control_plane.url(), json!({"token": "reader"})),
    ]
    .map(|path| path.display().to_string());
    let (code, stdout, _) = outcome(&["check-config", &config, "--kubeconfig", &admin]);
    assert!(code == 0 && stdout.contains("StatefulSet/default/db: complete, 2 of 2 up to date"), "{stdout}");
    assert!(stdout.contains("pods: 2 read\n    matched nothing: status.message\n  StatefulSet/"), "{stdout}");
    let (code, stdout, _) = outcome(&["check-config", &config, "--kubeconfig", &reader]);
    assert!(code == 1 && stdout.contains("statefulsets.apps: forbidden"), "{stdout}");
}

fn deployment(cluster: &Cluster) {
    let expect = |standing: &str| cluster.exporter.expect("Deployment", "web", standing);
    let change = |patch| cluster.change("deployments/web", patch);
    let strategy = json!({"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}});
    cluster.create("deployments", "web", json!({"replicas": 3, "strategy": strategy}));
    expect("progressing 0/3: 3 updating");
    (0..3).for_each(|_| cluster.mark_next("web", "v1", true));
    expect("complete 3/3: 3 updated");

    // Three of three are available throughout, and in the end three are updated while one old pod still serves.
    change(json!({"template": template("web", "v2")}));
    expect("progressing 0/3: 1 updating, 2 waiting");
    cluster.mark_next("web", "v2", true);
    expect("progressing 1/3: 1 updated, 1 updating, 1 waiting");
    change(json!({"paused": true}));
    expect("held 1/3: 1 updated, 2 paused");
    change(json!({"paused": null}));
    cluster.mark_next("web", "v2", true);
    expect("progressing 2/3: 2 updated, 1 updating");
    cluster.mark_next("web", "v2", true);
    expect("complete 3/3: 3 updated");

    change(json!({"replicas": 4}));
    expect("complete 4/4: 3 updated, 1 notReady");
    cluster.mark_next("web", "v2", true);
    expect("complete 4/4: 4 updated");

    // No old pod is left to show that this one is unfinished.
    change(json!({"template": template("web", "v3"), "strategy": {"type": "Recreate", "rollingUpdate": null}}));
    expect("progressing 0/4: 4 updating");
    change(json!({"template": template("web", "v2")}));
    (0..4).for_each(|_| cluster.mark_next("web", "v2", true));
    expect("complete 4/4: 4 updated");
}

fn stateful_set(cluster: &Cluster) {
    let expect = |standing: &str| cluster.exporter.expect("StatefulSet", "db", standing);
    cluster.create("statefulsets", "db", json!({"replicas": 2}));
    expect("progressing 1/2: 1 waiting, 1 notReady");
    (0..2).for_each(|_| cluster.mark_next("db", "v1", true));
    expect("complete 2/2: 2 updated");

    cluster.change("statefulsets/db", json!({"template": template("db", "v2")}));
    expect("progressing 0/2: 1 updating, 1 waiting");
    cluster.mark_next("db", "v2", true);
    expect("progressing 1/2: 1 updated, 1 updating");
    cluster.mark_next("db", "v2", true);
    expect("complete 2/2: 2 updated");
    eventually("the controller to finish", || {
        let path = "/apis/apps/v1/namespaces/default/statefulsets/db";
        let status = cluster.control_plane.request("GET", path, None)["status"].clone();
        (status["currentRevision"] == status["updateRevision"]).then_some(()).ok_or(status)
    });
    cluster.mark_next("db", "v2", false);
    expect("complete 2/2: 1 updated, 1 notReady");
}

fn daemon_set(cluster: &Cluster) {
    let expect = |standing: &str| cluster.exporter.expect("DaemonSet", "agent", standing);
    for name in ["n1", "n2"] {
        cluster.control_plane.request("POST", "/api/v1/nodes", Some(&json!({"metadata": {"name": name}})));
    }
    cluster.create("daemonsets", "agent", json!({"updateStrategy": {"type": "OnDelete"}}));
    (0..2).for_each(|_| cluster.mark_next("agent", "v1", true));
    expect("complete 2/2: 2 updated");

    cluster.change("daemonsets/agent", json!({"template": template("agent", "v2")}));
    expect("held 0/2: 2 paused");
    cluster.change("daemonsets/agent", json!({"updateStrategy": {"type": "RollingUpdate"}}));
    expect("progressing 0/2: 1 updating, 1 waiting");
    cluster.mark_next("agent", "v2", true);
    expect("progressing 1/2: 1 updated, 1 notReady");
    cluster.mark_next("agent", "v2", true);
    expect("complete 2/2: 2 updated");
}

fn template(app: &str, version: &str) -> Value {
    json!({
        "metadata": {"labels": {"app": app, "version": version}},
        "spec": {"containers": [{"name": "main", "image": version}], "tolerations": [{"operator": "Exists"}]},
    })
}

impl Cluster {
    fn create(&self, plural: &str, name: &str, spec: Value) {
        let spec = edit(&spec, json!({"selector": {"matchLabels": {"app": name}}, "template": template(name, "v1")}));
        let object = json!({"metadata": {"name": name}, "spec": spec});
        self.control_plane.request("POST", &format!("/apis/apps/v1/namespaces/default/{plural}"), Some(&object));
    }

    fn change(&self, object: &str, spec: Value) {
        let path = format!("/apis/apps/v1/namespaces/default/{object}");
        self.control_plane.request("PATCH", &path, Some(&json!({"spec": spec})));
    }

    /// Waits for a pod of this version that is not yet as wanted, and makes it so.
    fn mark_next(&self, app: &str, version: &str, ready: bool) {
        let wanted = if ready { "True" } else { "False" };
        let name = eventually("a pod", || {
            let selected = format!("{PODS}?labelSelector=app%3D{app},version%3D{version}");
            let list = self.control_plane.request("GET", &selected, None);
            let mut pods = list["items"].as_array().unwrap().iter();
            let pod = pods.find(|pod| pod["status"]["conditions"][0]["status"] != wanted);
            pod.map(|pod| pod["metadata"]["name"].as_str().unwrap().to_owned()).ok_or(selected)
        });
        let condition = json!({"type": "Ready", "status": wanted, "lastTransitionTime": Time::now()});
        let patch = json!({"status": {"phase": "Running", "conditions": [condition]}});
        self.control_plane.request("PATCH", &format!("{PODS}/{name}/status"), Some(&patch));
    }
}
