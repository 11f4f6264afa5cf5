pub mod fixtures;
mod recordings;
