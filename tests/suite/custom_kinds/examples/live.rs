use rollout_exporter::model::Time;
use serde_json::Value;

use super::{resource_of, stories};
use crate::{
    custom_kinds::{
        check_config::outcome,
        fixtures::{TOOL_EXAMPLES, example, file_of},
    },
    harness::{ControlPlane, Exporter, eventually, minutes, stub_crd, upstream_crd},
};

fn start() -> ControlPlane {
    let mut crds = Vec::<Value>::new();
    for story in stories() {
        let definition = story.definition();
        for object in story.steps.iter().flat_map(|(objects, _)| objects) {
            let resource = resource_of(definition, object);
            if resource.group.contains('.') && !crds.iter().any(|crd| crd["metadata"]["name"] == resource.to_string()) {
                let version = object["apiVersion"].as_str().unwrap().rsplit('/').next().unwrap();
                crds.push(upstream_crd(resource).unwrap_or_else(|| stub_crd(resource, &[version])));
            }
        }
    }
    let control_plane = ControlPlane::start();
    control_plane.install_crds(&crds);
    control_plane
}

#[test]
fn each_example_follows_its_rollout_and_stalls_in_a_dump() {
    let control_plane = start();
    let flags = TOOL_EXAMPLES.map(|name| format!("--config={}", example(name).display()));
    let exporter = Exporter::watching(&control_plane, &flags.each_ref().map(String::as_str));
    let kubeconfig = format!("--kubeconfig={}", control_plane.kubeconfig().display());
    for story in stories() {
        let (definition, (stuck, target, reason)) = (story.definition(), story.stuck);
        let config = format!("--config={}", example(story.example).display());
        for (index, (objects, expected)) in story.steps.iter().enumerate() {
            for object in objects {
                control_plane.put(resource_of(definition, object), object);
            }
            exporter.expect(story.kind, story.rollout, expected);
            if index != stuck {
                continue;
            }
            let resources = Vec::from_iter(definition.kind.resources().map(ToString::to_string)).join(",");
            let dump =
                file_of(&control_plane.kubectl(&["get", &resources, "-A", "-oyaml", "--show-managed-fields"], ""));
            let subject = format!("{}/{}", story.kind, story.rollout.rsplit('/').next().unwrap());
            for (age, phase) in [(20, "progressing"), (180, "stalled")] {
                let at = format!("--at={}", Time::now().plus(minutes(age)));
                let path = dump.path().to_str().unwrap();
                let (_, stdout, stderr) = outcome(&["status", &subject, &config, "--from-file", path, &at]);
                let names_it = stdout.lines().any(|line| line.contains(target) && line.contains(reason));
                assert!(stdout.contains(phase) && names_it, "{stdout}{stderr}");
            }
        }
        // This also holds each of the example's paths against the schema.
        let (code, stdout, stderr) = outcome(&["check-config", &config, &kubeconfig, "--kinds", story.kind]);
        assert!(code == 0 && stdout.contains(": complete, "), "{stdout}{stderr}");
    }
    // No object has this field either way, so only upstream's schema can show the slip.
    if upstream_crd(super::karmada::story().definition().resource).is_some() {
        let text = std::fs::read_to_string(example("karmada")).unwrap().replace("appliedMessage", "applyMessage");
        let (code, _, stderr) = outcome(&["check-config", file_of(&text).path().to_str().unwrap(), &kubeconfig]);
        let cause = "aggregatedStatus has no field applyMessage; did you mean appliedMessage";
        assert!(code == 1 && stderr.contains(cause), "{stderr}");
    }
}

#[test]
fn the_api_server_shows_mistakes_before_there_is_any_object() {
    let control_plane = ControlPlane::start();
    let kubeconfig = format!("--kubeconfig={}", control_plane.kubeconfig().display());
    let right = std::fs::read_to_string(example("statefulset")).unwrap();
    let check = |text: &str| outcome(&["check-config", file_of(text).path().to_str().unwrap(), &kubeconfig]);
    for (from, to, cause) in [
        ("group: apps", "group: appss", "no API group appss; did you mean apps?"),
        ("kind: Pod", "kind: Pods", "has no kind Pods; did you mean Pod"),
        ("kind: Pod", "kind: Pod\n      plural: podz", "Pod calls for plural: pods"),
        ("kind: StatefulSet", "kind: StatefulSet\n    scope: Cluster", "StatefulSet calls for scope: Namespaced"),
        ("Update.partition", "Update.partiton", "rollingUpdate has no field partiton; did you mean partition?"),
        ("conditions[type=Ready]", "conditions", "conditions is a list"),
        ("status.message", "status.message.text", "message has no fields"),
    ] {
        eventually(cause, || {
            let (code, stdout, stderr) = check(&right.replace(from, to));
            assert!(!stdout.is_empty(), "{stderr}");
            (code == 1 && stderr.contains(cause)).then_some(()).ok_or(stdout + &stderr)
        });
    }
    let (code, stdout, stderr) = check(&right);
    assert!(code == 0 && stdout.starts_with("No mistakes"), "{stdout}{stderr}");
}
