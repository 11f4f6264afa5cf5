//! What a system writes its part of the demo on.

use std::time::Duration;

use serde_json::Value;

use crate::model::{Resource, Time};

/// Collects upstream-shaped objects for one moment of the demo. They go through the same decoders as
/// a cluster's, so no figure in the demo is written by hand.
pub struct DemoFleet {
    pub started: Time,
    pub now: Time,
    pub objects: Vec<(&'static Resource, Value)>,
}

/// A position in a story that repeats.
#[derive(Clone, Copy)]
pub struct Cycle {
    /// How many times the story has been told before.
    pub round: u64,
    pub began: Time,
    /// Seconds since then.
    pub elapsed: u64,
}

impl Cycle {
    pub fn at(self, seconds: u64) -> Time {
        self.began.plus(Duration::from_secs(seconds))
    }
}

impl DemoFleet {
    pub fn new(started: Time, now: Time) -> Self {
        Self { started, now, objects: Vec::new() }
    }

    /// The object is read as the resource's first version, and needs no `apiVersion` or `kind`.
    pub fn put(&mut self, resource: &'static Resource, object: Value) {
        self.objects.push((resource, object));
    }

    /// A time before the demo started.
    pub fn minutes_before(&self, minutes: u64) -> Time {
        self.started.minus(Duration::from_mins(minutes))
    }

    /// A story of `period` seconds, which was `head_start` seconds in when the demo started.
    pub fn cycle(&self, period: u64, head_start: u64) -> Cycle {
        let seconds = self.now.since(self.started).as_secs() + head_start;
        let elapsed = seconds % period;
        Cycle { round: seconds / period, began: self.now.minus(Duration::from_secs(elapsed)), elapsed }
    }
}
