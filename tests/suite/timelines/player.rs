//! Shows a timeline's steps to one exporter.

use std::time::Duration;

use rollout_exporter::{engine::Health, model::Resource};
use serde_json::{Value, json};

use super::timeline::{Step, Timeline};
use crate::harness::{World, edit, minutes};

/// The default of `--stale-after`, which a [`World`] turns off.
const STALE_AFTER: Duration = Duration::from_mins(3);

pub struct Player<'a> {
    pub world: World,
    has_managed_fields: bool,
    resources: Vec<&'static Resource>,
    /// How long it has lasted, and the writes that it hides.
    outage: Option<(Duration, Vec<&'a Step>)>,
}

impl<'a> Player<'a> {
    /// The exporter has just started, on the objects that precede the first expectation. Also returns the other steps.
    pub fn start(timeline: &'a Timeline, has_managed_fields: bool) -> (Self, &'a [Step]) {
        let first = timeline.steps.iter().position(|step| matches!(step, Step::Expect { .. })).unwrap();
        let (past, rest) = timeline.steps.split_at(first);
        let mut player =
            Self { world: (timeline.subject.world)(), has_managed_fields, resources: Vec::new(), outage: None };
        for step in past {
            match step {
                Step::Wait(duration) => player.world.advance(*duration),
                _ => player.follow(step),
            }
        }
        player.world.restart();
        (player, rest)
    }

    /// Like [`Self::play`], for an exporter that has no outage and no restart.
    pub fn follow(&mut self, step: &'a Step) {
        if !matches!(step, Step::Disconnect | Step::Reconnect | Step::Restart) {
            self.play(step);
        }
    }

    pub fn play(&mut self, step: &'a Step) {
        match (step, &mut self.outage) {
            (Step::Put(..) | Step::Delete(..), Some((_, hidden))) => hidden.push(step),
            (Step::Put(resource, object), None) => self.put(resource, object),
            (Step::Delete(resource, object), None) => self.world.delete(resource, object),
            (Step::Wait(duration), _) => self.wait(*duration),
            (Step::Disconnect, _) => {
                for resource in &self.resources {
                    self.world.engine.interrupt(self.world.feed(resource), self.world.now);
                }
                self.outage = Some(Default::default());
            }
            (Step::Reconnect, outage) => {
                let (_, hidden) = outage.take().expect("the watches are broken");
                hidden.into_iter().for_each(|step| self.play(step));
                self.world.relist();
            }
            (Step::Restart, outage) => {
                assert!(outage.is_none(), "a World cannot restart during an outage");
                self.world.restart();
            }
            (Step::Expect { .. }, _) => {}
        }
    }

    fn put(&mut self, resource: &'static Resource, object: &Value) {
        if !self.resources.contains(&resource) {
            self.resources.push(resource);
        }
        if self.has_managed_fields {
            self.world.put(resource, object);
        } else {
            self.world.put(resource, &edit(object, json!({"metadata": {"managedFields": null}})));
        }
    }

    /// A minute at a time, since a real exporter judges what comes due meanwhile.
    pub fn wait(&mut self, mut left: Duration) {
        while !left.is_zero() {
            let tick = left.min(minutes(1));
            left -= tick;
            self.world.advance(tick);
            if let Some((lasted, _)) = &mut self.outage {
                *lasted += tick;
                if *lasted > STALE_AFTER {
                    self.resources.iter().for_each(|resource| self.world.set_health(resource, Health::Stale));
                }
            }
        }
    }
}
