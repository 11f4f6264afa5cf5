//! How a timeline is written down.

use std::{collections::BTreeMap, time::Duration};

use fastrand::Rng;
use rollout_exporter::model::{Resource, Time};
use serde_json::{Value, json};

use super::api_server::Stored;
use crate::harness::{World, edit, minutes};

pub const DAY: u64 = 24 * 60;

pub enum Step {
    Put(&'static Resource, Value),
    Delete(&'static Resource, Value),
    Wait(Duration),
    /// Every watch breaks, and writes go unseen until `Reconnect`.
    Disconnect,
    Reconnect,
    Restart,
    /// A scrape, and the rollout's `Standing` in it. The exporter starts at the first one.
    Expect {
        title: &'static str,
        standing: &'static str,
    },
}

/// The rollout that a timeline is about.
#[derive(Clone, Copy)]
pub struct Subject {
    pub world: fn() -> World,
    pub kind: &'static str,
    /// `name` or `namespace/name`.
    pub rollout: &'static str,
}

/// A title, and the function that writes the steps. A function, since objects hold the times that a variation moves.
pub struct Script(pub Subject, pub &'static str, pub fn(&mut Timeline));

impl Script {
    pub fn name(&self) -> String {
        format!("{}: {}", self.0.kind, self.1)
    }

    /// With a seed, waits are of other lengths and writes are seconds apart, so the expectations no longer hold.
    pub fn timeline(&self, seed: Option<u64>) -> Timeline {
        let (now, variation) = (World::start_time(), seed.map(Rng::with_seed));
        let mut timeline = Timeline { subject: self.0, steps: Vec::new(), now, objects: BTreeMap::new(), variation };
        self.2(&mut timeline);
        timeline
    }
}

pub struct Timeline {
    pub subject: Subject,
    pub steps: Vec<Step>,
    pub now: Time,
    objects: BTreeMap<(String, String), Stored>,
    variation: Option<Rng>,
}

impl Timeline {
    pub fn find(&self, resource: &Resource, name: &str) -> Option<Value> {
        self.objects.get(&key(resource, name)).map(|stored| stored.object.clone())
    }

    #[track_caller]
    pub fn get(&self, resource: &Resource, name: &str) -> Value {
        self.find(resource, name).expect("the object exists")
    }

    /// A user creates or replaces an object.
    pub fn apply(&mut self, resource: &'static Resource, object: &Value) {
        self.write("kubectl", resource, object);
    }

    /// A user's merge patch.
    pub fn edit(&mut self, resource: &'static Resource, name: &str, patch: Value) {
        self.apply(resource, &edit(&self.get(resource, name), patch));
    }

    /// A controller creates or replaces an object.
    pub fn put(&mut self, resource: &'static Resource, object: &Value) {
        self.write("controller", resource, object);
    }

    /// A controller changes an object.
    pub fn update(&mut self, resource: &'static Resource, name: &str, change: impl FnOnce(&Value, Time) -> Value) {
        self.put(resource, &change(&self.get(resource, name), self.now));
    }

    /// A controller replaces the status, and has observed the present generation.
    pub fn report(&mut self, resource: &'static Resource, name: &str, status: &Value) {
        let mut object = self.get(resource, name);
        object["status"] = edit(status, json!({"observedGeneration": object["metadata"]["generation"]}));
        self.put(resource, &object);
    }

    pub fn delete(&mut self, resource: &'static Resource, name: &str) {
        let stored = self.objects.remove(&key(resource, name)).expect("the object exists");
        self.steps.push(Step::Delete(resource, stored.object));
    }

    fn write(&mut self, client: &'static str, resource: &'static Resource, object: &Value) {
        let stored = self.objects.entry(key(resource, object["metadata"]["name"].as_str().unwrap())).or_default();
        let before = stored.object.clone();
        stored.write(client, object, self.now);
        if stored.object != before {
            self.steps.push(Step::Put(resource, stored.object.clone()));
            if let Some(seconds) = self.variation.as_mut().map(|rng| rng.u64(1..4)) {
                self.pass(Duration::from_secs(seconds));
            }
        }
    }

    /// In minutes.
    pub fn wait(&mut self, count: u64) {
        let percent = self.variation.as_mut().map_or(100, |rng| rng.choice([5, 50, 90, 110, 200, 600]).unwrap());
        self.pass(minutes(count) * percent / 100);
    }

    fn pass(&mut self, duration: Duration) {
        self.now = self.now.plus(duration);
        self.steps.push(Step::Wait(duration));
    }

    pub fn disconnect(&mut self) {
        self.steps.push(Step::Disconnect);
    }

    pub fn reconnect(&mut self) {
        self.steps.push(Step::Reconnect);
    }

    pub fn restart(&mut self) {
        self.steps.push(Step::Restart);
    }

    /// The title says what has happened since the last expectation.
    pub fn expect(&mut self, title: &'static str, standing: &'static str) {
        self.steps.push(Step::Expect { title, standing });
    }
}

fn key(resource: &Resource, name: &str) -> (String, String) {
    (resource.to_string(), name.to_owned())
}
