//! Values that are only compared are hashed as they are parsed, so that none is kept.
//!
//! A scalar hashes as its text. A label's `"3"` therefore equals a generation of 3, and a condition's
//! `"True"` equals `true`.

use std::fmt;

use compact_str::ToCompactString;
use serde::{
    Deserializer,
    de::{DeserializeSeed, Error, IgnoredAny, MapAccess, SeqAccess, Visitor},
};
use serde_json::value::RawValue;
use xxhash_rust::xxh3::xxh3_64;

use super::tree::Node;
use crate::{model::digest, wire::Text};

const EMPTY_LIST: u64 = 1;
const EMPTY_MAP: u64 = 2;

pub fn of_text(text: &str) -> u64 {
    let canonical = match text {
        "True" => "true",
        "False" => "false",
        other => other,
    };
    xxh3_64(canonical.as_bytes())
}

/// Whether Go would leave the value out.
pub fn is_zero(hash: u64) -> bool {
    [EMPTY_LIST, EMPTY_MAP, of_text(""), of_text("0"), of_text("false")].contains(&hash)
}

/// `None` for null. Given the value's node in a plan, it leaves out what is no part of a revision.
pub fn of_value(value: &RawValue, node: Option<&Node>) -> serde_json::Result<Option<u64>> {
    Hasher(node).deserialize(value)
}

struct Hasher<'a>(Option<&'a Node>);

impl<'de> DeserializeSeed<'de> for Hasher<'_> {
    type Value = Option<u64>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Hasher<'_> {
    type Value = Option<u64>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E: Error>(self) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Some(of_text(text)))
    }

    fn visit_bool<E: Error>(self, flag: bool) -> Result<Self::Value, E> {
        self.visit_str(&flag.to_compact_string())
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Self::Value, E> {
        self.visit_str(&number.to_compact_string())
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Self::Value, E> {
        self.visit_str(&number.to_compact_string())
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Self::Value, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let mut hash = EMPTY_LIST;
        while let Some(item) = items.next_element_seed(Hasher(None))? {
            hash = digest((hash, item));
        }
        Ok(Some(hash))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut hash = EMPTY_MAP;
        while let Some(key) = map.next_key::<Text>()? {
            let node = self.0.and_then(|node| node.member(&key));
            if node.is_some_and(|node| node.outside_revision) {
                map.next_value::<IgnoredAny>()?;
            } else if let Some(value) = map.next_value_seed(Hasher(node))?
                // A map that held only what is left out must equal none at all.
                && (node.is_none() || value != EMPTY_MAP)
            {
                // A sum, since two kinds may order the same keys differently.
                hash = hash.wrapping_add(digest((&*key, value)));
            }
        }
        Ok(Some(hash))
    }
}
