//! Where objects come from: a cluster, dump files or the demo. Each delivers them to the engine.

pub mod cluster;
pub mod demo;
pub mod dump;
pub mod framing;
pub mod requests;

use crate::model::Time;

/// The wall clock, or the moment that `--at` names.
#[derive(Clone, Copy, Debug)]
pub enum TimeSource {
    Wall,
    Fixed(Time),
}

impl TimeSource {
    pub fn now(self) -> Time {
        match self {
            Self::Wall => Time::now(),
            Self::Fixed(time) => time,
        }
    }
}
