//! Flux's part of the demo: a commit that passes down a chain of Kustomizations.

use serde_json::json;

use super::{GIT_REPOSITORIES, KUSTOMIZATIONS};
use crate::systems::demo::DemoFleet;

const CHAIN: [&str; 4] = ["crds", "controllers", "configs", "apps"];
const STEP_SECONDS: u64 = 25;

pub fn play(fleet: &mut DemoFleet) {
    let cycle = fleet.cycle(200, STEP_SECONDS + 1);
    let [old, new] = [0, 1].map(|later| {
        format!("main@sha1:{}", format!("{:08x}", 0x5e1f_00d0 + 0x0123_4567 * ((cycle.round + later) % 64)).repeat(5))
    });
    let metadata =
        |name| json!({"name": name, "namespace": "flux-system", "generation": 1, "creationTimestamp": cycle.began});
    let ready = |status, reason, since| json!([{"type": "Ready", "status": status, "reason": reason, "observedGeneration": 1, "lastTransitionTime": since}]);
    let artifact = json!({"revision": new, "lastUpdateTime": cycle.began});
    let status =
        json!({"observedGeneration": 1, "artifact": artifact, "conditions": ready("True", "Succeeded", cycle.began)});
    fleet.put(&GIT_REPOSITORIES, json!({"metadata": metadata("platform"), "status": status}));
    for (step, name) in (0..).zip(CHAIN) {
        let [start, end] = [step, step + 1].map(|step| step * STEP_SECONDS);
        let (applied, attempted, conditions) = match cycle.elapsed {
            elapsed if elapsed >= end => (&new, &new, ready("True", "ReconciliationSucceeded", cycle.at(end))),
            elapsed if elapsed >= start => (&old, &new, ready("Unknown", "Progressing", cycle.at(start))),
            _ => (&old, &old, ready("False", "DependencyNotReady", cycle.began)),
        };
        let earlier =
            Vec::from_iter(CHAIN.iter().take_while(|it| **it != name).last().map(|name| json!({"name": name})));
        let spec = json!({"sourceRef": {"kind": "GitRepository", "name": "platform"}, "dependsOn": earlier});
        let status = json!({
            "observedGeneration": 1, "lastAppliedRevision": applied, "lastAttemptedRevision": attempted, "conditions": conditions,
        });
        fleet.put(&KUSTOMIZATIONS, json!({"metadata": metadata(name), "spec": spec, "status": status}));
    }
}
