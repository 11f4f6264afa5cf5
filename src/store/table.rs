use std::collections::HashMap;

use super::{Changes, Index, ObjectCounts, Reader, Scope, Sink, Unreadable};
use crate::{
    model::{Id, IdMap, Resource, Time, digest},
    wire::{Meta, Raw, Undecodable},
};

/// The facts about every object of one resource, by `Id::of(kind, namespace, name)` and by key.
pub struct Table<R: Reader> {
    resource: &'static Resource,
    reader: R,
    rows: Rows<R::Facts>,
    index: Index,
    /// Only new and changed rows, so that a relist does not hold the fleet twice.
    staged: HashMap<Scope, Rows<R::Facts>>,
    undecodable: u64,
    is_available: bool,
}

/// Boxed, since a hash table is up to half empty, and holds its rows twice while it grows.
type Rows<Facts> = IdMap<Box<Row<Facts>>>;

struct Row<Facts> {
    facts: Result<Facts, Unreadable>,
    parent: Option<Id>,
    /// Part of a hash.
    uid: u32,
    scope: Scope,
    /// Seen in the list that is under way.
    listed: bool,
}

impl<Facts: PartialEq> Row<Facts> {
    fn says_the_same(&self, other: &Self) -> bool {
        self.facts == other.facts && (self.parent, self.uid) == (other.parent, other.uid)
    }
}

impl<R: Reader> Table<R> {
    pub fn new(resource: &'static Resource, reader: R) -> Self {
        Self {
            resource,
            reader,
            rows: IdMap::default(),
            index: Index::default(),
            staged: HashMap::new(),
            undecodable: 0,
            is_available: false,
        }
    }

    pub fn reader(&self) -> &R {
        &self.reader
    }

    /// `None` unless the resource is listed and watched. The rows of one that has become forbidden or
    /// stale are out of date, so an optional input is read only through this.
    pub fn available(&self) -> Option<&Self> {
        self.is_available.then_some(self)
    }

    pub fn get(&self, id: Id) -> Option<Result<&R::Facts, &Unreadable>> {
        self.rows.get(&id).map(|row| row.facts.as_ref())
    }

    /// For an optional input: the object's facts, if the table is available and it could be decoded.
    pub fn find(&self, id: Id) -> Option<&R::Facts> {
        self.available()?.get(id)?.ok()
    }

    /// The objects that have this parent or further key, in no particular order.
    pub fn children(&self, key: Id) -> impl Iterator<Item = Result<&R::Facts, &Unreadable>> {
        self.index.get(key).iter().filter_map(|id| self.get(*id))
    }

    pub fn index(&self) -> &Index {
        &self.index
    }

    /// In no particular order.
    pub fn iter(&self) -> impl Iterator<Item = Result<&R::Facts, &Unreadable>> {
        self.rows.values().map(|row| row.facts.as_ref())
    }

    pub fn ids(&self) -> impl Iterator<Item = Id> {
        self.rows.keys().copied()
    }

    /// Sorted.
    fn keys(&self, row: Option<&Row<R::Facts>>) -> Vec<Id> {
        let Some(row) = row else { return Vec::new() };
        let mut keys = self.reader.keys(row.facts.as_ref().ok());
        keys.extend(row.parent);
        keys.sort_unstable();
        keys.dedup();
        keys
    }

    fn id(&self, meta: &Meta) -> Id {
        Id::of(self.resource.kind, &meta.namespace, &meta.name)
    }

    /// The row is `None` for an object of no interest.
    fn read(&self, scope: Scope, raw: Raw<'_>, now: Time) -> Option<(Meta, Option<Row<R::Facts>>)> {
        let (meta, facts) = match self.reader.read(raw) {
            Ok((meta, facts)) => (meta, Ok(facts)),
            Err(error) => (raw.salvage_meta()?, Err(error)),
        };
        if meta.name.is_empty() {
            return None;
        }
        let row = self.reader.keeps(&meta, facts.as_ref().ok()).then(|| self.row(scope, &meta, facts, now));
        Some((meta, row))
    }

    fn row(&self, scope: Scope, meta: &Meta, facts: Result<R::Facts, Undecodable>, now: Time) -> Row<R::Facts> {
        let previous = self.rows.get(&self.id(meta)).map(Box::as_ref);
        let previous_facts = previous.map(|row| row.facts.as_ref());
        let uid = digest(&meta.uid) as u32;
        let mut parent = self.reader.parent(meta, facts.as_ref().ok());
        let facts = match facts {
            Ok(mut facts) => {
                if let Some(Row { facts: Ok(previous), .. }) = previous.filter(|previous| previous.uid == uid) {
                    self.reader.inherit(&mut facts, previous, now);
                }
                Ok(facts)
            }
            Err(error) => {
                let object = meta.name(self.resource.kind);
                if !matches!(previous_facts, Some(Err(_))) {
                    tracing::warn!(resource = %self.resource, %object, %error, "cannot decode an object");
                }
                parent = parent.or(previous.and_then(|row| row.parent));
                Err(Unreadable(self.reader.stands_for(meta).unwrap_or(object)))
            }
        };
        Row { facts, parent, uid, scope, listed: true }
    }

    fn replace(&mut self, id: Id, row: Option<Row<R::Facts>>, changes: &mut Changes) {
        let (old_keys, new_keys) = (self.keys(self.rows.get(&id).map(Box::as_ref)), self.keys(row.as_ref()));
        self.undecodable += u64::from(row.as_ref().is_some_and(|row| row.facts.is_err()));
        let old = match row {
            Some(row) => self.rows.insert(id, Box::new(row)),
            None => self.rows.remove(&id),
        };
        self.undecodable -= u64::from(old.as_ref().is_some_and(|row| row.facts.is_err()));
        self.index.update(id, &old_keys, &new_keys);
        changes.keys.extend(old_keys.into_iter().chain(new_keys).chain([id]));
    }
}

impl<R: Reader> Sink for Table<R> {
    fn resource(&self) -> &'static Resource {
        self.resource
    }

    fn apply(&mut self, scope: Scope, raw: Raw<'_>, now: Time, changes: &mut Changes) -> Option<Meta> {
        let (meta, mut row) = self.read(scope, raw, now)?;
        let id = self.id(&meta);
        let is_heartbeat = match (self.rows.get(&id).map(|old| &old.facts), row.as_mut().map(|new| &mut new.facts)) {
            (Some(Ok(old)), Some(Ok(new))) => self.reader.is_heartbeat(new, old),
            _ => false,
        };
        match (self.rows.get_mut(&id), row) {
            (None, None) => {}
            (Some(old), Some(new)) if old.says_the_same(&new) => {}
            (Some(old), Some(new)) if is_heartbeat && (old.parent, old.uid) == (new.parent, new.uid) => {
                old.facts = new.facts
            }
            (_, row) => self.replace(id, row, changes),
        }
        Some(meta)
    }

    fn delete(&mut self, meta: &Meta, changes: &mut Changes) {
        let id = self.id(meta);
        if self.rows.contains_key(&id) {
            self.replace(id, None, changes);
        }
    }

    fn begin_list(&mut self, scope: Scope) {
        self.staged.remove(&scope);
        for row in self.rows.values_mut().filter(|row| row.scope == scope) {
            row.listed = false;
        }
    }

    fn stage(&mut self, scope: Scope, raw: Raw<'_>, now: Time) {
        let Some((meta, Some(row))) = self.read(scope, raw, now) else { return };
        let id = self.id(&meta);
        match self.rows.get_mut(&id) {
            Some(old) if old.says_the_same(&row) => old.listed = true,
            _ => self.staged.entry(scope).or_default().extend([(id, Box::new(row))]),
        }
    }

    fn commit_list(&mut self, scope: Scope, changes: &mut Changes) {
        let staged = self.staged.remove(&scope).unwrap_or_default();
        let before = self.rows.len();
        self.rows.retain(|_, row| row.scope != scope || row.listed);
        if staged.is_empty() && self.rows.len() == before {
            return;
        }
        if self.rows.is_empty() {
            self.rows = staged;
        } else {
            self.rows.extend(staged);
        }
        self.index = Index::default();
        self.undecodable = 0;
        for (id, row) in &self.rows {
            self.undecodable += u64::from(row.facts.is_err());
            self.index.update(*id, &[], &self.keys(Some(row)));
        }
        changes.everything = true;
    }

    fn set_available(&mut self, is_available: bool) {
        self.is_available = is_available;
    }

    fn object_counts(&self) -> ObjectCounts {
        ObjectCounts { objects: self.rows.len() as u64, undecodable: self.undecodable }
    }
}
