mod causes;
pub mod fixtures;
mod live;
pub mod properties;
mod stalls;
mod states;
mod values;
