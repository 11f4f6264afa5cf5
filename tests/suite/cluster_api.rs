mod causes;
mod clock;
mod edits;
pub mod fixtures;
mod live;
mod proof;
mod properties;
mod states;
