//! One rollout of each kind from a change to its completion, and the cases that only a running exporter gets right.
//! Each is written once, and serves the golden files, promtool and the restart property.

mod api_server;
mod causes;
mod golden;
mod player;
mod restart;
mod timeline;

mod argo_cd;
mod caaph;
mod cluster_api;
mod custom_kinds;
mod fleet;
mod flux;
mod karpenter;
mod openshift;
mod rancher;
mod sveltos;

use std::collections::BTreeSet;

use rollout_exporter::systems;

use self::timeline::{Script, Step, Timeline};

/// By the name of their golden file.
const SYSTEMS: [(&str, &[Script]); 10] = [
    ("argo-cd", argo_cd::SCRIPTS),
    ("caaph", caaph::SCRIPTS),
    ("cluster-api", cluster_api::SCRIPTS),
    ("custom-kinds", custom_kinds::SCRIPTS),
    ("fleet", fleet::SCRIPTS),
    ("flux", flux::SCRIPTS),
    ("karpenter", karpenter::SCRIPTS),
    ("openshift", openshift::SCRIPTS),
    ("rancher", rancher::SCRIPTS),
    ("sveltos", sveltos::SCRIPTS),
];

fn scripts() -> impl Iterator<Item = &'static Script> {
    SYSTEMS.into_iter().flat_map(|(_, scripts)| scripts)
}

#[test]
fn every_kind_has_a_timeline_with_a_hold_an_outage_a_restart_and_a_stall() {
    let is_whole = |timeline: &Timeline| {
        let words = timeline.steps.iter().filter_map(|step| match step {
            Step::Expect { standing, .. } => standing.split(' ').next(),
            Step::Restart => Some("restart"),
            Step::Reconnect => Some("outage"),
            _ => None,
        });
        let words: Vec<_> = words.collect();
        ["progressing", "held", "outage", "unknown", "restart", "stalled"].iter().all(|word| words.contains(word))
            && words.last() == Some(&"complete")
    };
    let covered: BTreeSet<_> =
        scripts().map(|script| script.timeline(None)).filter(is_whole).map(|timeline| timeline.subject.kind).collect();
    let built_in = systems::built_in().into_iter().flat_map(|system| system.kinds()).map(|kind| kind.name);
    assert_eq!(covered, built_in.chain(["Deployment", "StatefulSet"]).collect());
}
