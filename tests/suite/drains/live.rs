use rollout_exporter::engine::{BUDGETS, PODS};
use serde_json::{Value, json};

use super::{blocker, budget, pod};
use crate::harness::{ControlPlane, edit};

#[test]
fn a_pod_is_blamed_exactly_when_the_api_server_refuses_to_evict_it() {
    let control_plane = ControlPlane::start();
    let unready = json!({"status": {"conditions": [{"type": "Ready", "status": "False"}]}});
    let pods = [json!({}), unready, json!({"status": {"phase": "Pending"}}), json!({"metadata": {"labels": null}})];
    let roomy = json!({"status": {"disruptionsAllowed": 1}});
    let short = json!({"status": {"currentHealthy": 0}});
    let budgets = [
        vec![],
        vec![json!({})],
        vec![roomy.clone()],
        vec![roomy.clone(), roomy.clone()],
        vec![edit(&roomy, json!({"status": {"observedGeneration": 0}}))],
        vec![short.clone()],
        vec![edit(&short, json!({"spec": {"unhealthyPodEvictionPolicy": "AlwaysAllow"}}))],
        vec![json!({"status": {"desiredHealthy": 0}})],
        vec![json!({"spec": {"selector": {"matchLabels": null}}})],
        vec![json!({"spec": {"selector": null}})],
    ];
    let mut refusals = 0;
    for (number, patches) in budgets.iter().enumerate() {
        let namespace = format!("case-{number}");
        let object = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}});
        assert_eq!(control_plane.try_request("POST", "/api/v1/namespaces", Some(&object)).unwrap().status, 201);
        let put = |resource, object: Value, patch: &Value| {
            let object = edit(&edit(&object, patch.clone()), json!({"metadata": {"namespace": namespace}}));
            control_plane.put(resource, &object)
        };
        let budgets = Vec::from_iter(patches.iter().zip(["a", "b"]).map(|(it, name)| put(&BUDGETS, budget(name), it)));
        for (patch, name) in pods.iter().zip(["a", "b", "c", "d"]) {
            let pod = put(&PODS, pod(name, "t00"), patch);
            let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}});
            let path = format!("/api/v1/namespaces/{namespace}/pods/{name}/eviction?dryRun=All");
            let status = control_plane.try_request("POST", &path, Some(&eviction)).unwrap().status;
            assert!(matches!(status, 201 | 429 | 500), "{status}");
            refusals += usize::from(status != 201);
            let found = blocker("d", &[pod], &budgets);
            assert_eq!(found.is_some(), status != 201, "{patch} under {patches:?}: {status}, {found:?}");
        }
    }
    assert!(refusals >= 10, "{refusals}");
}
