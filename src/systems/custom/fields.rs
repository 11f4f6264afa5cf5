//! Reads the fields that a kind's paths name. The paths form a tree, and the parser descends only
//! along it: everything else is skipped, and no value is built.

use std::{
    fmt,
    sync::atomic::{AtomicBool, Ordering},
};

use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};
use serde_json::value::RawValue;

use super::{
    hash,
    path::Path,
    tree::{Node, Step},
};
use crate::{
    model::Message,
    wire::{IntOrString, Meta, Raw, Text, Undecodable},
};

/// What a path is wanted for, which decides how much of its value is kept.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Compare,
    Revision,
    Number,
    Generation,
    Message,
}

#[derive(Clone, PartialEq)]
pub enum Field {
    Hash(u64),
    /// Never negative.
    Number(i64),
    Message(Message),
}

/// One object's values, by slot.
#[derive(PartialEq)]
pub struct Fields(Box<[Option<Field>]>);

impl Fields {
    /// `None` when the field is missing or null.
    pub fn get(&self, path: &Path) -> Option<&Field> {
        self.0.get(path.slot?)?.as_ref()
    }

    pub fn hash(&self, path: &Path) -> Option<u64> {
        match self.get(path)? {
            Field::Hash(hash) => Some(*hash),
            _ => None,
        }
    }
}

/// Everything that is read from the objects of one resource.
#[derive(Default)]
pub struct Plan {
    root: Node,
    slots: Vec<Slot>,
}

struct Slot {
    text: String,
    purpose: Purpose,
    matched: AtomicBool,
}

impl Plan {
    pub fn want(&mut self, path: &mut Path, purpose: Purpose) {
        let node = self.root.grow(&path.steps);
        path.slot = node.slots.iter().copied().find(|slot| self.slots[*slot].purpose == purpose);
        if path.slot.is_none() {
            path.slot = Some(self.slots.len());
            node.slots.push(self.slots.len());
            self.slots.push(Slot { text: path.text.clone(), purpose, matched: AtomicBool::new(false) });
        }
    }

    /// An edit of this field alone is no new spec.
    pub fn leave_out_of_revision(&mut self, path: &Path) {
        self.root.grow(&path.steps).outside_revision = true;
    }

    /// The paths that no object read so far has had, sorted.
    pub fn unmatched(&self) -> Vec<&str> {
        let unmatched = self.slots.iter().filter(|slot| !slot.matched.load(Ordering::Relaxed));
        let mut texts: Vec<_> = unmatched.map(|slot| slot.text.as_str()).collect();
        texts.sort_unstable();
        texts.dedup();
        texts
    }

    pub fn read(&self, raw: Raw<'_>) -> Result<(Meta, Fields), Undecodable> {
        let mut reading = Reading { plan: self, fields: vec![None; self.slots.len()], failure: None };
        let mut meta = None;
        let members = Members(|key: &str, value: &RawValue| {
            if key == "metadata" {
                meta = Meta::deserialize(value).ok();
            }
            reading.member(&self.root, key, value);
        });
        let outcome = serde_json::Deserializer::from_slice(raw.json).deserialize_map(members);
        match (outcome, meta, reading.failure) {
            (Ok(()), Some(meta), None) => Ok((meta, Fields(reading.fields.into()))),
            (Ok(()), None, _) => Err(Undecodable { field: "metadata".to_owned() }),
            (.., failure) => Err(Undecodable { field: failure.unwrap_or_default().to_owned() }),
        }
    }
}

struct Reading<'a> {
    plan: &'a Plan,
    fields: Vec<Option<Field>>,
    /// The path of a value that could not be read.
    failure: Option<&'a str>,
}

impl Reading<'_> {
    fn member(&mut self, node: &Node, key: &str, value: &RawValue) {
        if let Some(node) = node.member(key) {
            self.visit(node, value);
        }
    }

    fn visit(&mut self, node: &Node, value: &RawValue) {
        if value.get() == "null" {
            return;
        }
        for &index in &node.slots {
            let slot = &self.plan.slots[index];
            slot.matched.store(true, Ordering::Relaxed);
            match field(value, slot.purpose, node) {
                Ok(field) => self.fields[index] = field,
                Err(Malformed) => self.failure = Some(slot.text.trim_start_matches('.')),
            }
        }
        let is_read = match value.get().as_bytes().first() {
            _ if node.branches.is_empty() => Ok(()),
            Some(b'{') => value.deserialize_map(Members(|key: &str, value: &RawValue| self.member(node, key, value))),
            Some(b'[') => Vec::deserialize(value).map(|items| self.items(node, &items)),
            _ => Ok(()),
        };
        if is_read.is_err() {
            self.failure = self.failure.or(Some(""));
        }
    }

    fn items(&mut self, node: &Node, items: &[&RawValue]) {
        for (step, node) in &node.branches {
            let item = match step {
                Step::Key(_) => None,
                Step::Index(index) => items.get(*index),
                Step::Where { key, value } => items.iter().find(|item| has_member(item, key, *value)),
            };
            if let Some(item) = item {
                self.visit(node, item);
            }
        }
    }
}

fn has_member(item: &RawValue, wanted: &str, hash: u64) -> bool {
    let mut found = false;
    let members = Members(|key: &str, value: &RawValue| {
        found |= key == wanted && hash::of_value(value, None).is_ok_and(|found| found == Some(hash));
    });
    item.deserialize_map(members).is_ok() && found
}

struct Malformed;

impl From<serde_json::Error> for Malformed {
    fn from(_: serde_json::Error) -> Self {
        Self
    }
}

fn field(value: &RawValue, purpose: Purpose, node: &Node) -> Result<Option<Field>, Malformed> {
    Ok(match purpose {
        Purpose::Compare => hash::of_value(value, None)?.map(Field::Hash),
        Purpose::Revision => hash::of_value(value, Some(node))?.map(Field::Hash),
        Purpose::Number => {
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
        Purpose::Message => Text::deserialize(value).ok().and_then(|text| Message::upstream(&text)).map(Field::Message),
    })
}

/// Calls a function with each member of a map, whose value is left unparsed.
struct Members<F>(F);

impl<'de, F: FnMut(&str, &RawValue)> Visitor<'de> for Members<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<(), A::Error> {
        while let Some((key, value)) = map.next_entry::<Text, &RawValue>()? {
            self.0(&key, value);
        }
        Ok(())
    }
}
