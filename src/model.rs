//! The vocabulary that every system translates into. It knows nothing of HTTP, Prometheus or watches.

mod kind;
mod message;
mod name;
mod rollout;
mod state;
mod suggest;
mod target;
mod time;

pub use kind::{Kind, Pace, Resource, find_kind, system_names};
pub use message::{Message, printable};
pub use name::{Id, IdMap, IdSet, Name, digest};
pub use rollout::{Deadline, Fault, Header, Labels, Observed, Outdated, Rollout, Targets, Versions};
pub use state::{Counts, Phase, State};
pub use suggest::suggest;
pub use target::Target;
pub use time::Time;
