//! The internals of the `rollout-exporter` binary, as a library so that its tests and benchmark can
//! reach them. Nothing here is a public API. `docs/architecture.md` shows how the parts relate.
#![doc(hidden)]

pub mod cli;
pub mod crypto;
mod encoding;
pub mod engine;
pub mod metrics;
pub mod model;
pub mod server;
mod settings_file;
pub mod source;
pub mod store;
pub mod systems;
pub mod view;
pub mod wire;
