mod agents;
mod causes;
pub mod fixtures;
mod imports;
mod live;
mod properties;
