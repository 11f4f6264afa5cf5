//! Fleet's stall cases are in `custom_kinds::stalls`, with those of the other kind that has only counters.

mod deployments;
pub mod fixtures;
mod live;
mod states;
