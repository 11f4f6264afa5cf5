pub mod fixtures;
mod live;
mod pools;
mod properties;
mod recordings;
mod updates;
