//! Whatever stalls says what is in its way, also with only the inputs that it cannot do without.

use std::collections::BTreeSet;

use rollout_exporter::{
    engine::Health,
    model::{Need, Phase},
};

use super::{player::Player, scripts};
use crate::harness::minutes;

/// They say that something is unfinished, and not what.
const VAGUE: [&str; 2] = ["Unfinished", "NotReported"];

#[test]
fn a_stalled_rollout_has_a_cause_or_names_a_target() {
    let mut stalled = BTreeSet::new();
    for script in scripts() {
        for (seed, has_optional_inputs) in [(None, true), (Some(1), false)] {
            let timeline = script.timeline(seed);
            let (mut frozen, steps) = Player::start(&timeline, true);
            for step in steps {
                frozen.follow(step);
                // A fresh exporter, beside controllers that stop at this step.
                let (now, world) = (frozen.world.now, &mut frozen.world);
                world.restart();
                let Some((report, _)) = world.find(timeline.subject.kind, timeline.subject.rollout) else { continue };
                let optional = report.kind.inputs.iter().filter(|it| it.need == Need::Optional && !has_optional_inputs);
                optional.for_each(|input| world.set_health(input.resource, Health::Forbidden));
                world.advance(minutes(300));
                let report = world.report(timeline.subject.kind, timeline.subject.rollout);
                world.now = now;
                if report.phase == Phase::Stalled {
                    let cause = report.cause.as_ref().expect("a cause");
                    assert!(
                        !VAGUE.contains(&cause.reason) || !report.blockers.is_empty(),
                        "{}: {cause:?}",
                        report.name
                    );
                    stalled.insert(report.kind.system);
                }
            }
        }
    }
    let systems = ["caaph", "cluster-api", "fleet", "karpenter", "openshift", "rancher", "sveltos"];
    assert!(systems.iter().all(|system| stalled.contains(system)), "{stalled:?}");
}
