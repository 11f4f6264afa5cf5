//! A simulated fleet, listed afresh every second.

use std::{convert::Infallible, time::Duration};

use crate::{
    engine::{Engine, SharedEngine},
    model::Time,
    systems::{self, demo::DemoFleet},
    wire::Raw,
};

pub async fn run(engine: SharedEngine) -> Infallible {
    let started = Time::now();
    loop {
        play(&mut engine.lock(), started, Time::now());
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

/// Gives the engine the fleet as it is at `now`.
pub fn play(engine: &mut Engine, started: Time, now: Time) {
    let mut fleet = DemoFleet::new(started, now);
    for system in systems::built_in() {
        system.demo(&mut fleet);
    }
    for feed in engine.feeds() {
        engine.begin_list(feed.id);
        for (resource, object) in &fleet.objects {
            let in_scope = feed.covers(object["metadata"]["namespace"].as_str().unwrap_or_default());
            if *resource == feed.resource && in_scope {
                let version = resource.versions.first().copied().unwrap_or_default();
                engine.stage(feed.id, Raw { json: object.to_string().as_bytes(), version }, now);
            }
        }
        engine.commit_list(feed.id, now);
    }
}
