//! How much of a field's value is kept.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::Selector;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;

use super::{fields::Fields, hash, path::Path, tree::Node, word::is_word};
use crate::{
    model::{Message, Time},
    wire::{IntOrString, Stamp, Text},
};

/// What a path is wanted for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Compare,
    Version,
    Values,
    Revision,
    Number,
    Generation,
    Limit,
    Time,
    Message,
    Name,
    Selector,
    Items,
}

/// The rare ones are behind pointers, since each child has a field in every slot.
#[derive(Clone, PartialEq)]
pub enum Field {
    Hash(u64),
    /// Of a list's values, or of a map's values by the rest of their keys.
    Hashes(Arc<HashMap<u64, u64>>),
    /// Never negative.
    Number(i64),
    Limit(Arc<IntOrString>),
    Time(Time),
    Text(Message),
    Selector(Arc<Selector>),
    Items(Arc<Vec<Fields>>),
}

impl Field {
    pub fn text(&self) -> Option<&Message> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }
}

pub struct Malformed;

impl From<serde_json::Error> for Malformed {
    fn from(_: serde_json::Error) -> Self {
        Self
    }
}

pub fn read(value: &RawValue, purpose: Purpose, path: &Path, node: &Node) -> Result<Option<Field>, Malformed> {
    // A version or a name may be a number.
    let scalar = || match value.get() {
        number if number.starts_with(|first: char| first.is_ascii_digit()) => Some(Text(number.into())),
        _ => Text::deserialize(value).ok(),
    };
    Ok(match purpose {
        Purpose::Compare => match &path.key_prefix {
            Some(prefix) => {
                let members = BTreeMap::<Text, &RawValue>::deserialize(value)?;
                hashes(members.iter().filter_map(|(key, value)| Some((Some(key.strip_prefix(&**prefix)?), *value))))
            }
            None => hash::of_value(value, None)?.map(Field::Hash),
        },
        Purpose::Version => Some(Field::Hash(hash::of_text(&scalar().ok_or(Malformed)?.replace(['+', '_'], "-")))),
        Purpose::Values => {
            let values = hashes(Vec::<&RawValue>::deserialize(value)?.into_iter().map(|item| (None, item)));
            values.or_else(|| Some(Field::Hashes(Arc::default())))
        }
        Purpose::Revision => hash::of_value(value, Some(node))?.map(Field::Hash),
        Purpose::Number | Purpose::Items => {
            let count = if value.get().starts_with('[') {
                u64::try_from(Vec::<IgnoredAny>::deserialize(value)?.len()).ok()
            } else {
                IntOrString::deserialize(value)?.count()
            };
            Some(Field::Number(count.and_then(|count| count.try_into().ok()).ok_or(Malformed)?))
        }
        // Flux's CRDs default it to -1, for none observed yet.
        Purpose::Generation => Some(Field::Number(match IntOrString::deserialize(value)? {
            IntOrString::Int(generation) => generation.max(0),
            IntOrString::String(text) => text.parse::<i64>().map_err(|_| Malformed)?.max(0),
        })),
        Purpose::Limit => {
            IntOrString::deserialize(value).ok().filter(|it| it.rounded_up(0).is_some()).map(Arc::new).map(Field::Limit)
        }
        Purpose::Time => Stamp::deserialize(value).ok().and_then(|stamp| stamp.0).map(Field::Time),
        Purpose::Message => Text::deserialize(value).ok().and_then(|text| Message::upstream(&text)).map(Field::Text),
        Purpose::Name => scalar().filter(|text| is_word(text)).and_then(|text| Message::own(&text)).map(Field::Text),
        Purpose::Selector => Some(Field::Selector(Arc::new(selector(value)?))),
    })
}

/// A value with no key is its own.
fn hashes<'a>(values: impl Iterator<Item = (Option<&'a str>, &'a RawValue)>) -> Option<Field> {
    let pair = |(key, value): (Option<&str>, _)| {
        hash::of_value(value, None).ok()?.map(|hash| (key.map_or(hash, hash::of_text), hash))
    };
    Some(HashMap::from_iter(values.filter_map(pair))).filter(|all| !all.is_empty()).map(Arc::new).map(Field::Hashes)
}

/// Takes a Service's plain map of labels too. Any other map would read as a `LabelSelector` that selects everything.
fn selector(value: &RawValue) -> Result<Selector, Malformed> {
    let selector = match BTreeMap::deserialize(value) {
        Ok(labels) => LabelSelector { match_labels: Some(labels), match_expressions: None },
        Err(_) => Some(LabelSelector::deserialize(value)?).filter(|it| *it != Default::default()).ok_or(Malformed)?,
    };
    selector.try_into().map_err(|_| Malformed)
}
