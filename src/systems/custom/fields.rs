//! Reads the fields that a kind's paths name. The paths form a tree, and the parser descends only
//! along it: everything else is skipped, and no value is built.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::value::RawValue;

use super::{
    hash,
    path::Path,
    tree::{Node, Step},
    value::{self, Field, Purpose},
};
use crate::wire::{Meta, Raw, Text, Undecodable};

/// The values of one object or item, by slot.
#[derive(PartialEq)]
pub struct Fields(Box<[Option<Field>]>);

impl Fields {
    /// `None` when the field is missing or null.
    pub fn get(&self, path: &Path) -> Option<&Field> {
        self.0.get(*path.slot.get()?)?.as_ref()
    }
}

/// Everything that is read from the objects of one resource, or from the items of one list.
#[derive(Default)]
pub struct Plan {
    root: Node,
    slots: Vec<Slot>,
    /// For the list that is wanted as [`Purpose::Items`].
    pub items: Option<Box<Plan>>,
}

struct Slot {
    path: &'static Path,
    purpose: Purpose,
    matched: AtomicBool,
    malformed: AtomicBool,
}

impl Plan {
    pub fn want(&mut self, path: &'static Path, purpose: Purpose) {
        let node = self.root.grow(&path.steps);
        let is_same = |slot: &Slot| slot.purpose == purpose && slot.path.key_prefix == path.key_prefix;
        let known = node.slots.iter().copied().find(|slot| is_same(&self.slots[*slot]));
        if *path.slot.get_or_init(|| known.unwrap_or(self.slots.len())) == self.slots.len() {
            node.slots.push(self.slots.len());
            self.slots.push(Slot { path, purpose, matched: false.into(), malformed: false.into() });
        }
    }

    /// An edit of this field alone is no new spec.
    pub fn leave_out_of_revision(&mut self, path: &Path) {
        self.root.grow(&path.steps).outside_revision = true;
    }

    /// Whether any object read so far has had the field.
    pub fn has_matched(&self, path: &Path) -> bool {
        path.slot.get().and_then(|slot| self.slots.get(*slot)).is_some_and(|slot| slot.matched.load(Ordering::Relaxed))
    }

    /// The paths at which some object has had a value of the wrong type.
    pub fn malformed(&self) -> impl Iterator<Item = &'static str> {
        let slots = self.slots.iter().chain(self.items.iter().flat_map(|plan| &plan.slots));
        slots.filter(|slot| slot.malformed.load(Ordering::Relaxed)).map(|slot| slot.path.text.as_str())
    }

    pub fn read(&self, raw: Raw<'_>) -> Result<(Meta, Fields), Undecodable> {
        let mut reading = Reading::new(self);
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

impl<'a> Reading<'a> {
    fn new(plan: &'a Plan) -> Self {
        Self { plan, fields: vec![None; plan.slots.len()], failure: None }
    }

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
            let Slot { path, purpose, matched, malformed } = &self.plan.slots[index];
            let field = match &self.plan.items {
                Some(plan) if *purpose == Purpose::Items => Self::targets(plan, value),
                _ => value::read(value, *purpose, path, node),
            };
            if !matches!(field, Ok(None)) || *purpose == Purpose::Message {
                matched.store(true, Ordering::Relaxed);
            }
            malformed.fetch_or(field.is_err(), Ordering::Relaxed);
            match field {
                Ok(field) => self.fields[index] = field,
                Err(_) => self.failure = Some(path.text.trim_start_matches('.')),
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

    fn targets(plan: &'a Plan, list: &RawValue) -> Result<Option<Field>, value::Malformed> {
        let read = |item| {
            let mut reading = Self::new(plan);
            reading.visit(&plan.root, item);
            reading.failure.is_none().then(|| Fields(reading.fields.into())).ok_or(value::Malformed)
        };
        let items = Vec::<&RawValue>::deserialize(list)?.into_iter().map(read).collect::<Result<_, _>>()?;
        Ok(Some(Field::Items(Arc::new(items))))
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

fn has_member(item: &RawValue, keys: &str, hash: u64) -> bool {
    let mut found = false;
    let members = Members(|key: &str, value: &RawValue| {
        found |= match keys.split_once('.') {
            Some((first, rest)) => key == first && has_member(value, rest, hash),
            None => key == keys && hash::of_value(value, None).is_ok_and(|found| found == Some(hash)),
        };
    });
    item.deserialize_map(members).is_ok() && found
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
