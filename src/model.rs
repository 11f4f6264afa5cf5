//! The vocabulary that every system translates into. It knows nothing of HTTP, Prometheus or watches.

mod dates;
mod input;
mod kind;
mod message;
mod name;
mod reason;
mod redact;
mod rollout;
mod state;
mod suggest;
mod target;
mod text;
mod time;

pub use dates::{Dates, Since, Span};
pub use input::{CONFIG_KINDS, Input, Need, Query, Resource};
pub use kind::{Kind, Pace, Reported, find_kind, system_names};
pub use message::{Message, shorten};
pub use name::{Id, IdMap, IdSet, Name, digest, is_object_name};
pub use reason::{AsReason, CommonReason, ReasonText};
pub use redact::redact;
pub use rollout::{Deadline, Fault, Header, Labels, Observed, Outdated, Rollout, Targets, Versions};
pub use state::{Counts, Phase, State};
pub use suggest::suggest;
pub use target::{Drain, DrainStage, Target};
pub use text::{clean_name, printable};
pub use time::Time;
