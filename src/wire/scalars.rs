use std::{fmt, marker::PhantomData, ops::Deref};

use compact_str::CompactString;
use serde::{
    Deserialize, Deserializer,
    de::{Error, IgnoredAny, MapAccess, Visitor},
};
use xxhash_rust::xxh3::xxh3_64;

use crate::model::Time;

/// For `#[serde(deserialize_with)]`: null reads as the default.
pub fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(deserializer: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

/// Reads a string or null through a function, without copying it.
fn map_str<'de, D: Deserializer<'de>, T>(deserializer: D, map: impl FnOnce(&str) -> T) -> Result<T, D::Error> {
    struct MapStr<F, T>(F, PhantomData<T>);

    impl<F: FnOnce(&str) -> T, T> Visitor<'_> for MapStr<F, T> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a string")
        }

        fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
            Ok(self.0(text))
        }

        fn visit_unit<E: Error>(self) -> Result<T, E> {
            Ok(self.0(""))
        }
    }

    deserializer.deserialize_any(MapStr(map, PhantomData))
}

/// A string. Null reads as empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text(pub CompactString);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        map_str(deserializer, |text| Self(text.into()))
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl PartialEq<&str> for Text {
    fn eq(&self, other: &&str) -> bool {
        self.0 == *other
    }
}

/// A string that may be compared but must not be kept. Null and empty equal the default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Secret(u64);

impl Secret {
    pub fn of(text: &str) -> Self {
        Self(if text.is_empty() { 0 } else { xxh3_64(text.as_bytes()) })
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        map_str(deserializer, Self::of)
    }
}

/// A timestamp. One that is null, empty or malformed dates nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stamp(pub Option<Time>);

impl<'de> Deserialize<'de> for Stamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        map_str(deserializer, |text| Self(text.parse().ok()))
    }
}

/// A list. Null reads as empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct List<T>(pub Vec<T>);

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        or_default(deserializer).map(Self)
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

/// Labels or annotations. Null reads as empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct StringMap(pub Vec<(CompactString, CompactString)>);

impl StringMap {
    /// It holds a whole spec, secrets included.
    const NEVER_READ: &str = "kubectl.kubernetes.io/last-applied-configuration";

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().find(|(candidate, _)| candidate == key).map(|(_, value)| value.as_str())
    }

    /// The value of `prefix` followed by `name`, without building that key.
    pub fn get_under(&self, prefix: &str, name: &str) -> Option<&str> {
        self.iter().find(|(key, _)| key.strip_prefix(prefix) == Some(name)).map(|(_, value)| value)
    }

    /// In the form that a label selector takes.
    pub fn to_map(&self) -> std::collections::BTreeMap<String, String> {
        self.iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }
}

impl<'de> Deserialize<'de> for StringMap {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Entries;

        impl<'de> Visitor<'de> for Entries {
            type Value = StringMap;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a map of strings")
            }

            fn visit_unit<E: Error>(self) -> Result<StringMap, E> {
                Ok(StringMap::default())
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<StringMap, A::Error> {
                let mut entries = Vec::new();
                while let Some(key) = map.next_key::<Text>()? {
                    if key == StringMap::NEVER_READ {
                        map.next_value::<IgnoredAny>()?;
                    } else {
                        entries.push((key.0, map.next_value::<Text>()?.0));
                    }
                }
                Ok(StringMap(entries))
            }
        }

        deserializer.deserialize_any(Entries)
    }
}

/// Kubernetes's `IntOrString`. Each system has its own rules for the string.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum IntOrString {
    Int(i64),
    String(CompactString),
}

impl IntOrString {
    /// The number in `"25%"`.
    pub fn percent(&self) -> Option<u64> {
        match self {
            Self::Int(_) => None,
            Self::String(text) => text.strip_suffix('%')?.parse::<u32>().ok().map(u64::from),
        }
    }

    /// A count, or a percentage of `total` rounded up. `None` for anything else.
    pub fn rounded_up(&self, total: u64) -> Option<u64> {
        self.count().or_else(|| Some(self.percent()?.saturating_mul(total).div_ceil(100)))
    }

    /// A count, or a percentage of `total` rounded down. `None` for anything else.
    pub fn rounded_down(&self, total: u64) -> Option<u64> {
        self.count().or_else(|| Some(self.percent()?.saturating_mul(total) / 100))
    }

    /// The number in `3` or `"3"`.
    pub fn count(&self) -> Option<u64> {
        match self {
            Self::Int(count) => u64::try_from(*count).ok(),
            Self::String(text) => text.parse().ok(),
        }
    }
}

impl<'de> Deserialize<'de> for IntOrString {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;

        impl Visitor<'_> for Either {
            type Value = IntOrString;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an integer or a string")
            }

            fn visit_i64<E: Error>(self, number: i64) -> Result<IntOrString, E> {
                Ok(IntOrString::Int(number))
            }

            fn visit_u64<E: Error>(self, number: u64) -> Result<IntOrString, E> {
                i64::try_from(number).map(IntOrString::Int).map_err(E::custom)
            }

            fn visit_str<E: Error>(self, text: &str) -> Result<IntOrString, E> {
                Ok(IntOrString::String(text.into()))
            }
        }

        deserializer.deserialize_any(Either)
    }
}
