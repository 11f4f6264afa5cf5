//! Load on an API server that is already in trouble.

use std::{
    thread,
    time::{Duration, Instant},
};

use serde_json::json;

use super::{COMPLETE, KIND, add_rollout, all_custom_resources};
use crate::harness::{Action, ControlPlane, Exporter, Proxy};

const FIRST_MINUTE: Duration = Duration::from_secs(60);
const WINDOW: Duration = Duration::from_secs(60);

/// Only upper bounds are checked, so a slow machine cannot fail this.
#[test]
fn any_lasting_fault_draws_under_one_request_a_second() {
    type Rule = fn(&str) -> Action;
    fn resources_only(path: &str, action: Action) -> Action {
        if path.contains('?') { action } else { Action::Forward }
    }
    fn watches_only(path: &str, body: String) -> Action {
        if path.contains("watch=true") { Action::Answer(body) } else { Action::Forward }
    }
    let faults: [(&str, Rule); 7] = [
        ("500 on everything", |_| Action::Refuse(500, None)),
        ("dropped connections", |_| Action::HangUp),
        ("403", |path| resources_only(path, Action::Refuse(403, None))),
        ("404", |path| resources_only(path, Action::Refuse(404, None))),
        ("429", |path| resources_only(path, Action::Refuse(429, Some(20)))),
        ("watches that end at once", |path| watches_only(path, String::new())),
        ("watches that expire at once", |path| {
            watches_only(path, format!("{}\n", json!({"type": "ERROR", "object": {"code": 410}})))
        }),
    ];
    let control_plane = ControlPlane::start();
    control_plane.install_stubs(&all_custom_resources());
    add_rollout(&control_plane, "web");
    let runs = faults.map(|(name, rule)| {
        let proxy = Proxy::to(&control_plane);
        let exporter = Exporter::with_kubeconfig(&proxy.kubeconfig, &[]).ready();
        (name, rule, proxy, exporter)
    });

    runs.iter().for_each(|(_, rule, proxy, _)| proxy.set(*rule));
    let began = Instant::now();
    runs.iter().for_each(|(_, _, proxy, _)| proxy.disconnect());
    thread::sleep(FIRST_MINUTE + WINDOW);
    let window = began + FIRST_MINUTE..began + FIRST_MINUTE + WINDOW;
    for (name, _, proxy, _) in &runs {
        let count = proxy.requests("").iter().filter(|at| window.contains(*at)).count();
        println!("{name}: {count} requests in the second minute");
        assert!(count < WINDOW.as_secs() as usize, "{name}: {count} requests");
    }
    let (_, _, throttled, _) = runs.iter().find(|(name, ..)| *name == "429").unwrap();
    // The first refusal counts too, since the third may have to wait its turn until after the window.
    let retries: Vec<_> = throttled.requests("/clustersummaries?").into_iter().filter(|at| *at > began).collect();
    assert!(
        retries.len() > 1 && retries.windows(2).all(|pair| pair[1] - pair[0] >= Duration::from_secs(20)),
        "{retries:?}"
    );

    add_rollout(&control_plane, "later");
    runs.iter().for_each(|(_, _, proxy, _)| proxy.set(|_| Action::Forward));
    let ended = Instant::now();
    for (name, _, _, exporter) in &runs {
        exporter.expect(KIND, "later", COMPLETE);
        println!("{name}: right again within {:?}", ended.elapsed());
    }
}
