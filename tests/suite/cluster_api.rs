mod clock;
mod edits;
pub mod fixtures;
mod live;
mod properties;
mod states;
