pub mod fixtures;
mod live;
