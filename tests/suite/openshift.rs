pub mod fixtures;
mod live;
mod pools;
pub mod properties;
mod recordings;
mod updates;
