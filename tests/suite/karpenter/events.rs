//! Karpenter's Events, in the wordings of its releases.

use rollout_exporter::{
    engine::Health,
    model::{Phase, Time},
    systems::karpenter::{EVENTS, NODE_POOLS},
};
use serde_json::{Value, json};

use super::{fixtures::*, story::Story};
use crate::harness::edit;

const PROTECTED: &str = "Pod has \"karpenter.sh/do-not-disrupt\" annotation (Pod=lab/train-0)";
const BUDGET: &str = "Pdb prevents pod evictions (PodDisruptionBudget=[shop/db])";

pub fn blocked(claim: &str, message: &str, at: Time) -> Value {
    json!({
        "metadata": {"name": format!("{claim}.{}", message.len()), "namespace": "default"},
        "involvedObject": {"kind": "NodeClaim", "name": claim},
        "reason": "DisruptionBlocked", "message": message, "lastTimestamp": at,
    })
}

impl Story {
    fn announce(&mut self, message: &str) {
        self.world.put(&EVENTS, &blocked("old-0", message, self.now()));
    }

    fn cause(&mut self) -> String {
        self.world.cause(NODE_POOLS.kind, POOL)
    }
}

#[test]
fn a_block_is_named_until_its_event_is_old() {
    let budget = "1 node cannot drain: PodDisruptionBudget shop/db";
    for (message, cause) in [
        (BUDGET, budget),
        ("Pdb prevents pod evictions (PodDisruptionBudget=shop/db)", budget),
        ("Cannot disrupt NodeClaim: pdb \"shop/db\" prevents pod evictions", budget),
        (
            "(combined from similar events): Eviction does not support multiple PDBs (PodDisruptionBudget(s)=[shop/a shop/b])",
            "1 node cannot drain: PodDisruptionBudget shop/a, shop/b",
        ),
        (
            "Not all pods would schedule, web/a-1 => incompatible with x/y; web/b-2 => no instance type",
            "1 node with pods that fit nowhere else: pod web/a-1, web/b-2",
        ),
        (PROTECTED, "1 node held by do-not-disrupt: pod lab/train-0"),
        (&PROTECTED.replace("train", "mapdb"), "1 node held by do-not-disrupt: pod lab/mapdb-0"),
        (&BUDGET.replace("/db", "/do-not-disrupt"), "1 node cannot drain: PodDisruptionBudget shop/do-not-disrupt"),
        ("Node is nominated for a pending pod", "1 node queued"),
    ] {
        let mut story = Story::new(json!({}), 1);
        story.announce(message);
        assert_eq!(story.wait(0), Phase::Complete, "Karpenter reports on current nodes too");
        story.roll();
        assert_eq!(story.cause(), cause);
        story.wait(15);
        assert_eq!(story.cause(), "1 node queued");
    }
}

#[test]
fn a_pods_do_not_disrupt_holds_a_node_without_flapping_and_its_end_starts_the_clock() {
    for mut story in Story::both(json!({}), 1) {
        story.roll();
        for _ in 0..60 {
            story.announce(PROTECTED);
            assert_eq!(story.wait(3), Phase::Held);
            story.announce("Node is nominated for a pending pod");
            assert_eq!(story.wait(7), Phase::Held);
        }
        story.wait(5);
        story.stalls_after_one_deadline();
    }
}

#[test]
fn events_are_passed_over_when_a_grace_period_lifts_them_or_they_cannot_be_read() {
    let mut story = Story::new(json!({}), 1);
    story.roll();
    story.announce(PROTECTED);
    story.world.set_health(&EVENTS, Health::Forbidden);
    assert_eq!(verdict(&mut story.world, "old-0"), "waiting Queued");
    story.world.restart();
    assert_eq!(verdict(&mut story.world, "old-0"), "paused PodDoNotDisrupt");
    story.change(0, |machine, _| machine.claim(json!({"spec": {"terminationGracePeriod": "1h"}})));
    assert_eq!(verdict(&mut story.world, "old-0"), "waiting Queued");
}

#[test]
fn a_wait_for_volumes_names_their_attachments() {
    let mut story = Story::new(json!({}), 1);
    story.roll();
    let waiting = |now| condition("VolumesDetached", "Unknown", "AwaitingVolumeDetachment", now);
    story.change(0, |machine, now| machine.picked(now).deleting(now).with(waiting(now)));
    assert_eq!(story.cause(), "1 node waiting for volumes to detach");
    let event = blocked("node-old-0", "Awaiting deletion of bound volumeattachments (csi-1, csi-2)", story.now());
    let about_the_node = json!({"reason": "AwaitingVolumeDetachment", "involvedObject": {"kind": "Node"}});
    story.world.put(&EVENTS, &edit(&event, about_the_node));
    assert_eq!(story.cause(), "1 node waiting for volumes to detach: VolumeAttachment csi-1, csi-2");
}
