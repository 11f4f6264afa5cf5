pub mod fixtures;
mod live;
mod nodes;
mod pools;
mod properties;
mod recordings;
mod updates;
