//! Cuts a user-defined kind's objects down to the fields that its entry names.

use serde::{Deserialize, de::IgnoredAny};

use super::{Definition, counters::Split, fields::Fields, format::Children, word::LabelKey};
use crate::{
    model::{Header, Id, Name, Resource, Time, digest},
    store::Reader,
    systems::change::{Change, Delivery},
    wire::{Meta, Object, Raw, Undecodable, Writes},
};

#[derive(PartialEq)]
pub struct Parent {
    pub header: Header,
    pub fields: Fields,
    /// `None` for a kind with children, and while a counter is missing.
    pub split: Option<Split>,
    /// One of the revision's paths matched, so that a lag can be told to be harmless.
    pub has_revision: bool,
    pub observed_generation: Option<i64>,
    pub edited: Option<Time>,
    pub change: Change,
}

pub struct ParentReader(pub &'static Definition);

impl Reader for ParentReader {
    type Facts = Parent;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Parent), Undecodable> {
        let Definition { entry, kind, plans, .. } = self.0;
        let (meta, fields) = plans.parent.read(raw)?;
        let view = self.0.view(&fields);
        let revision: Vec<_> = entry.revision.iter().flatten().map(|path| fields.hash(path)).collect();
        let observed_generation =
            entry.observed_generation.as_ref().map_or_else(|| usual_observed_generation(raw), |path| view.number(path));
        let split = Split::of(entry, view);
        let change = Change::new(&meta, digest(&revision), observed_generation).seen_at(delivery(split));
        let has_revision = revision.iter().any(Option::is_some);
        let header = meta.header(kind.name);
        let edited = meta.spec_written();
        Ok((meta, Parent { header, fields, split, has_revision, observed_generation, edited, change }))
    }

    /// A row is found by the resource's kind and a rollout by the entry's name, which may differ.
    /// So each object is filed as the only child of its own rollout.
    fn parent(&self, meta: &Meta, _: Option<&Parent>) -> Option<Id> {
        Some(Id::of(self.0.kind.name, &meta.namespace, &meta.name))
    }

    fn stands_for(&self, meta: &Meta) -> Option<Name> {
        Some(meta.name(self.0.kind.name))
    }

    fn inherit(&self, parent: &mut Parent, previous: &Parent, now: Time) {
        parent.change.inherit(&previous.change, delivery(parent.split), now);
    }
}

/// For an entry that names none. A value that is no integer is then not the user's mistake, and is passed over.
fn usual_observed_generation(raw: Raw<'_>) -> Option<i64> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Status {
        observed_generation: Option<i64>,
    }
    Some(raw.decode::<Object<IgnoredAny, Status>>().ok()?.status.observed_generation?.max(0))
}

fn delivery(split: Option<Split>) -> Delivery {
    split.map_or(Delivery::SomeLackIt, Split::delivery)
}

#[derive(PartialEq)]
pub struct Child {
    pub name: Name,
    /// Hashed like `Header::uid`, where an owner reference has one.
    pub owner_uid: Option<u64>,
    pub deleting: bool,
    pub created: Option<Time>,
    pub writes: Writes,
    pub fields: Fields,
}

pub struct ChildReader {
    pub parent: &'static Definition,
    pub children: (&'static Children, &'static Resource),
}

impl Reader for ChildReader {
    type Facts = Child;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Child), Undecodable> {
        let (meta, fields) = self.parent.plans.child.read(raw)?;
        let owner = meta.owner(self.parent.resource.kind).filter(|_| self.children.0.parent_label.is_none());
        let owner_uid = owner.filter(|owner| !owner.uid.is_empty()).map(|owner| digest(&owner.uid));
        let child = Child {
            name: meta.name(self.children.1.kind),
            owner_uid,
            deleting: meta.is_deleting(),
            created: meta.created(),
            writes: Writes::of(&meta),
            fields,
        };
        Ok((meta, child))
    }

    /// Metadata that could only be salvaged has no uid, and may be that of a child.
    fn keeps(&self, meta: &Meta, _: Option<&Self::Facts>) -> bool {
        meta.uid.is_empty() || self.parent(meta, None).is_some()
    }

    fn parent(&self, meta: &Meta, _: Option<&Child>) -> Option<Id> {
        let (children, _) = self.children;
        let label = |key: &LabelKey| meta.labels.get(key.as_str());
        let name = match &children.parent_label {
            Some(key) => label(key)?,
            None => &meta.owner(self.parent.resource.kind)?.name,
        };
        let namespace = match children.parent_namespace_label.as_ref().and_then(label) {
            _ if !self.parent.resource.namespaced => "",
            Some(namespace) => namespace,
            None => &meta.namespace,
        };
        Some(Id::of(self.parent.kind.name, namespace, name))
    }
}
