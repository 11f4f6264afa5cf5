//! Where objects come from: a cluster, dump files or the demo. Each delivers them to the engine.

pub mod cluster;
pub mod demo;
pub mod dump;
pub mod framing;
pub mod requests;

use std::sync::Arc;

use self::cluster::ServerClock;
use crate::model::Time;

#[derive(Clone)]
pub enum TimeSource {
    Server(Arc<ServerClock>),
    /// For the demo.
    Wall,
    /// The moment of a dump.
    Fixed(Time),
}

impl TimeSource {
    pub fn now(&self) -> Time {
        match self {
            Self::Server(clock) => clock.now(),
            Self::Wall => Time::now(),
            Self::Fixed(time) => *time,
        }
    }

    /// How many seconds the local clock is ahead of the API server's.
    pub fn skew(&self) -> Option<f64> {
        if let Self::Server(clock) = self { Some(clock.skew()?.as_secs_f64().round()) } else { None }
    }
}
