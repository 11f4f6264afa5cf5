//! Hands the newest copy of each wanted object to the engine, and knows which kinds the dump has.

use std::{cmp::Reverse, path::Path};

use serde::Deserialize;
use serde_json::value::RawValue;
use xxhash_rust::xxh3::xxh3_64;

use super::shown;
use crate::{
    engine::{Dating, Drains, Engine, Feed, Health},
    model::{Id, IdMap, Resource, Time},
    wire::{Raw, Stamp, Text},
};

/// The default for a field that is missing or of another type.
pub fn lenient<'a, T: Deserialize<'a> + Default>(field: Option<&'a RawValue>) -> T {
    field.and_then(|field| serde_json::from_str(field.get()).ok()).unwrap_or_default()
}

/// Either part is empty while it is not known.
#[derive(Clone, Default, PartialEq)]
pub struct Type {
    pub api_version: Text,
    pub kind: Text,
}

impl Type {
    pub fn is_whole(&self) -> bool {
        !self.api_version.is_empty() && !self.kind.is_empty()
    }

    pub fn or(self, other: &Self) -> Self {
        let pick = |own: Text, other: &Text| if own.is_empty() { other.clone() } else { own };
        Self { api_version: pick(self.api_version, &other.api_version), kind: pick(self.kind, &other.kind) }
    }

    /// What a list of this type says of its items. A plain `List` says nothing.
    pub fn of_items(&self) -> Self {
        let api_version = self.api_version.clone();
        match self.kind.strip_suffix("List") {
            Some("") => Self::default(),
            Some(kind) => Self { api_version, kind: Text(kind.into()) },
            // `v1` may yet turn out to be that of a plain `List`.
            None if api_version == "v1" && self.kind.is_empty() => Self::default(),
            None => Self { api_version, kind: self.kind.clone() },
        }
    }

    fn group_and_version(&self) -> (&str, &str) {
        self.api_version.split_once('/').unwrap_or(("", &self.api_version))
    }

    pub fn is_same_kind(&self, other: &Self) -> bool {
        self.kind == other.kind && self.group_and_version().0 == other.group_and_version().0
    }

    pub fn may_be(&self, resource: &Resource) -> bool {
        (self.kind.is_empty() || self.kind.eq_ignore_ascii_case(resource.kind))
            && (self.api_version.is_empty() || self.group_and_version().0 == resource.group)
    }
}

/// Orders the copies of one object, so that the order of the files makes no difference.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Recency {
    created: Option<Time>,
    resource_version: u64,
    generation: u64,
    // The rest choose between copies of the same moment.
    preferred_version: Reverse<u8>,
    has_managed_fields: bool,
    content: u64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Identity<'a> {
    name: Text,
    namespace: Text,
    #[serde(borrow)]
    creation_timestamp: Option<&'a RawValue>,
    resource_version: Option<&'a RawValue>,
    generation: Option<&'a RawValue>,
    managed_fields: Option<&'a RawValue>,
}

/// What the dump has shown of one feed.
#[derive(Default)]
struct Holding {
    is_present: bool,
    has_earlier_page: bool,
    has_last_page: bool,
    copies: IdMap<Recency>,
}

pub struct Catalog<'a> {
    engine: &'a mut Engine,
    feeds: Vec<(Feed, Holding)>,
    /// `None` without `--explain-drains`.
    drains: Option<Drains>,
    sightings: u64,
    objects_of_any_kind: u64,
    /// Of the timestamps in wanted objects.
    newest: Option<Time>,
}

impl<'a> Catalog<'a> {
    pub fn new(engine: &'a mut Engine) -> Self {
        let feeds = engine.feeds().into_iter().map(|feed| (feed, Holding::default())).collect();
        let drains = engine.settings().explain_drains.then(Drains::default);
        Self { engine, feeds, drains, sightings: 0, objects_of_any_kind: 0, newest: None }
    }

    pub fn resources(&self) -> impl Iterator<Item = &'static Resource> {
        self.feeds.iter().map(|(feed, _)| feed.resource)
    }

    pub fn may_want(&self, object: &Type) -> bool {
        let explaining = self.drains.iter().flat_map(|_| Drains::RESOURCES);
        self.resources().chain(explaining).any(|resource| object.may_be(resource))
    }

    /// Grows with every object or list of a wanted kind.
    pub fn sightings(&self) -> u64 {
        self.sightings
    }

    pub fn objects_of_any_kind(&self) -> u64 {
        self.objects_of_any_kind
    }

    pub fn count_object(&mut self) {
        self.objects_of_any_kind += 1;
    }

    /// The file may hold objects of these resources that were not read.
    pub fn note_unread(&mut self, file: &Path, concerns: impl Fn(&Resource) -> bool) {
        for (feed, _) in self.feeds.iter().filter(|(feed, _)| concerns(feed.resource)) {
            self.engine.note_unread_file(feed.id, &shown(file));
        }
    }

    /// The kinds that a user should dump, for a message.
    pub fn expected(&self) -> String {
        let mut kinds = Vec::new();
        for resource in self.engine.kinds().iter().filter_map(|kind| kind.anchors().next()) {
            if !kinds.contains(&resource.kind) {
                kinds.push(resource.kind);
            }
        }
        kinds.join(", ")
    }

    /// A typed list shows that its kind was dumped, even when it is empty.
    pub fn add_list(&mut self, items: &Type, continues: bool) {
        for (_, holding) in self.feeds.iter_mut().filter(|(feed, _)| items.is_whole() && items.may_be(feed.resource)) {
            self.sightings += 1;
            holding.is_present = true;
            holding.has_earlier_page |= continues;
            holding.has_last_page |= !continues;
        }
    }

    /// Returns whether the object has a name. `saved` is when its file was.
    pub fn add(&mut self, object: &Type, json: &[u8], metadata: Option<&RawValue>, saved: Time) -> bool {
        let identity: Identity<'_> = lenient(metadata);
        if identity.name.is_empty() {
            return false;
        }
        // A later one is a plan, such as the end of a certificate.
        self.newest = timestamps(json).filter(|time| *time <= saved).chain(self.newest).max();
        let raw = Raw { json, version: object.group_and_version().1 };
        if let Some((drains, resource)) =
            self.drains.as_mut().zip(Drains::RESOURCES.into_iter().find(|it| object.may_be(it)))
        {
            self.sightings += 1;
            drains.add(resource, raw);
        }
        for (feed, holding) in self.feeds.iter_mut().filter(|(feed, _)| object.may_be(feed.resource)) {
            self.sightings += 1;
            holding.is_present = true;
            if !feed.covers(&identity.namespace) {
                continue;
            }
            let id = Id::of(feed.resource.kind, &identity.namespace, &identity.name);
            let recency = identity.recency(feed.resource, raw);
            match holding.copies.get(&id) {
                Some(known) if *known >= recency => continue,
                // Replacing it would pass for a change seen just now, and so depend on the order.
                Some(_) => raw.salvage_meta().iter().for_each(|meta| self.engine.delete(feed.id, meta)),
                None => {}
            }
            holding.copies.insert(id, recency);
            self.engine.apply(feed.id, raw, saved);
        }
        true
    }

    pub fn finish(self, at: Time, dating: Dating) {
        self.drains.into_iter().for_each(|drains| self.engine.set_drains(drains));
        for (feed, holding) in self.feeds {
            let is_partial = holding.has_earlier_page && !holding.has_last_page;
            if is_partial {
                tracing::warn!(resource = %feed.resource, "the dump lacks the last page of a list; rollouts that need it are unknown");
            }
            let health = if holding.is_present && !is_partial { Health::Synced } else { Health::NotInDump };
            self.engine.set_health(feed.id, health, at);
        }
        self.engine.date_dump(at, dating, self.newest);
    }
}

/// The values that are written as Kubernetes writes a time.
fn timestamps(json: &[u8]) -> impl Iterator<Item = Time> {
    memchr::memmem::find_iter(json, b"Z\"").filter_map(|end| {
        let quoted = json.get(end.checked_sub("\"2026-01-31T09:30:00".len())?..=end)?;
        str::from_utf8(quoted.strip_prefix(b"\"")?).ok()?.parse().ok()
    })
}

impl Identity<'_> {
    fn recency(&self, resource: &Resource, raw: Raw<'_>) -> Recency {
        let position = resource.versions.iter().position(|version| *version == raw.version);
        Recency {
            created: lenient::<Stamp>(self.creation_timestamp).0,
            resource_version: lenient::<Text>(self.resource_version).parse().unwrap_or_default(),
            generation: lenient(self.generation),
            preferred_version: Reverse(position.and_then(|position| position.try_into().ok()).unwrap_or(u8::MAX)),
            has_managed_fields: self.managed_fields.is_some(),
            content: xxh3_64(raw.json),
        }
    }
}
