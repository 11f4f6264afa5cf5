//! What the tests stand on: the engine with a clock of the test's own ([`World`]), and the real
//! programs ([`ControlPlane`], [`Exporter`], [`Prometheus`]), each on loopback.

mod control_plane;
mod damage;
mod exporter;
mod files;
mod http;
mod process;
mod prometheus;
mod proxy;
mod samples;
mod stand_in;
mod world;

pub use control_plane::{ControlPlane, all_custom_resources, stub_crd};
pub use damage::{assert_order_is_irrelevant, damage, damage_body, damaged, pointers, withstands_damage};
pub use exporter::{Exporter, exporter_command, failure_of, is_one_complaint};
pub use files::{assert_current, project_path, recording_path, upstream_crd};
pub use http::{Reply, agent, get, send};
pub use process::{Process, eventually, free_port, program, run};
pub use prometheus::Prometheus;
pub use proxy::{Action, Proxy};
pub use samples::{Sample, Samples, Standing};
pub use stand_in::StandIn;
pub use world::{World, edit, minutes};
