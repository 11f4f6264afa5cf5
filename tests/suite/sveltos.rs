mod fingerprint;
pub mod fixtures;
mod live;
mod neighbours;
mod properties;
mod scene;
mod states;
mod traps;
mod verdicts;
