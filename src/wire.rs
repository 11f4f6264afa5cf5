//! The pieces that systems assemble their slim views of upstream's objects from.
//!
//! A field that a struct does not name is skipped without being copied. `#[serde(flatten)]` and
//! untagged enums would buffer it, so neither is used. Null is accepted wherever Go writes it.

mod conditions;
mod go_duration;
mod meta;
mod scalars;
mod writes;

use serde::{Deserialize, de::DeserializeOwned};

pub use conditions::{Condition, Conditions};
pub use go_duration::parse_go_duration;
pub use meta::{Meta, Owner};
pub use scalars::{IntOrString, List, Secret, Stamp, StringMap, Text, or_default};
pub use writes::Writes;

/// One object as it arrived.
#[derive(Clone, Copy)]
pub struct Raw<'a> {
    pub json: &'a [u8],
    /// Such as `v1beta2`. Items of a typed list do not carry it themselves.
    pub version: &'a str,
}

impl Raw<'_> {
    pub fn decode<T: DeserializeOwned>(self) -> Result<T, Undecodable> {
        // Checking the encoding once is cheaper than having each string checked.
        let text = str::from_utf8(self.json).map_or_else(|_| String::from_utf8_lossy(self.json), Into::into);
        serde_json::from_str(&text).map_err(|_| {
            // Tracking the path is slow, so it is left to a second pass.
            let mut deserializer = serde_json::Deserializer::from_str(&text);
            let failure = serde_path_to_error::deserialize::<_, T>(&mut deserializer).err();
            let path = failure.iter().flat_map(|failure| failure.path());
            // Deeper keys can be the user's own, inside a spec.
            let shown: Vec<_> = path.take(2).map(ToString::to_string).collect();
            Undecodable { field: shown.join(".") }
        })
    }

    /// As much of the metadata as can be read, whatever is wrong with the rest.
    pub fn salvage_meta(self) -> Option<Meta> {
        #[derive(Deserialize)]
        struct Only<M> {
            metadata: M,
        }
        let whole = serde_json::from_slice::<Only<Meta>>(self.json).map(|only| only.metadata);
        let bare = |_| serde_json::from_slice::<Only<meta::Identity>>(self.json).map(|only| only.metadata.into());
        whole.or_else(bare).ok()
    }
}

/// Names the field only: serde's own message quotes the value, which may be a secret.
#[derive(Debug, thiserror::Error)]
#[error("unexpected value at .{}", crate::model::printable(.field))]
pub struct Undecodable {
    pub field: String,
}

/// The usual three parts. Use `serde::de::IgnoredAny` for one that is of no interest.
#[derive(Deserialize)]
#[serde(bound = "Spec: Deserialize<'de> + Default, Status: Deserialize<'de> + Default")]
pub struct Object<Spec, Status> {
    pub metadata: Meta,
    #[serde(default, deserialize_with = "or_default")]
    pub spec: Spec,
    #[serde(default, deserialize_with = "or_default")]
    pub status: Status,
}
