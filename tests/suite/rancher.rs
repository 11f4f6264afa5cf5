mod agents;
pub mod fixtures;
mod imports;
mod live;
mod properties;
