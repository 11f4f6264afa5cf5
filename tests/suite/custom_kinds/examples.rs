//! The examples for other tools, each taken through a rollout as its controller writes it. The examples link the source.

mod karmada;
mod kubefleet;
mod live;
mod open_cluster_management;
mod ready_condition;
mod system_upgrade_controller;

use rollout_exporter::{
    model::Resource,
    systems::custom::{self, Definition},
};
use serde_json::{Value, json};

use super::fixtures::{example, world_of};
use crate::harness::{World, minutes};

struct Story {
    example: &'static str,
    kind: &'static str,
    rollout: &'static str,
    /// The objects that are written, and the standing that follows. The last is a finished rollout.
    steps: Vec<(Vec<Value>, &'static str)>,
    /// The step at which it is stuck, the target that is to blame, and its reason.
    stuck: (usize, &'static str, &'static str),
}

impl Story {
    fn definition(&self) -> &'static Definition {
        let definitions = custom::load(&[example(self.example)]).unwrap();
        definitions.into_iter().find(|definition| definition.kind.name == self.kind).unwrap()
    }

    /// After its first steps.
    fn played(&self, steps: usize) -> Played {
        let definition = self.definition();
        let mut played = Played { world: world_of(definition), definition, rollout: self.rollout };
        for (index, (objects, expected)) in self.steps.iter().take(steps).enumerate() {
            assert_eq!(played.after(objects), *expected, "{} at step {index}", self.kind);
        }
        played
    }
}

struct Played {
    world: World,
    definition: &'static Definition,
    rollout: &'static str,
}

impl Played {
    /// The standing once these objects have been written.
    fn after(&mut self, objects: &[Value]) -> String {
        objects.iter().for_each(|object| self.world.put(resource_of(self.definition, object), object));
        self.world.standing(self.definition.kind.name, self.rollout).to_string()
    }
}

fn resource_of(definition: &Definition, object: &Value) -> &'static Resource {
    definition.kind.resources().find(|resource| object["kind"] == resource.kind).unwrap()
}

fn condition(kind: &str, status: &str, reason: &str, generation: u32) -> Value {
    json!({
        "type": kind, "status": status, "reason": reason, "message": "", "observedGeneration": generation,
        "lastTransitionTime": World::start_time(),
    })
}

fn stories() -> [Story; 6] {
    [
        open_cluster_management::replica_set_story(),
        open_cluster_management::policy_story(),
        karmada::story(),
        system_upgrade_controller::story(),
        kubefleet::story(),
        ready_condition::story(),
    ]
}

#[test]
fn a_fresh_exporter_agrees_at_each_step() {
    for story in stories() {
        for (index, (_, expected)) in story.steps.iter().enumerate() {
            let mut played = story.played(index + 1);
            played.world.restart();
            assert_eq!(played.after(&[]), *expected, "{} at step {index}", story.kind);
        }
    }
}

#[test]
fn a_stuck_rollout_stalls_and_names_its_target() {
    for story in stories() {
        let (step, name, reason) = story.stuck;
        let mut world = story.played(step + 1).world;
        world.advance(minutes(29));
        assert_eq!(world.report(story.kind, story.rollout).phase.as_str(), "progressing", "{}", story.kind);
        world.advance(minutes(92));
        let report = world.report(story.kind, story.rollout);
        let worst = &report.blockers[0];
        assert_eq!((report.phase.as_str(), worst.name.name(), worst.reason), ("stalled", name, reason));
        assert_eq!(report.cause.as_ref().unwrap().reason, reason);
        let is_cluster = worst.name.kind() == "Cluster";
        assert_eq!(report.clusters.blocking.contains(&worst.name), is_cluster, "{}", story.kind);
    }
}
