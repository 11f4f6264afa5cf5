//! Cuts a user-defined kind's objects down to the fields that its entry names.

use serde::{Deserialize, de::IgnoredAny};

use super::{Definition, counters::Split, definition::Source, fields::Fields};
use crate::{
    model::{Header, Id, Name, Time, digest},
    store::{Reader, Tracked},
    systems::change::{Change, Delivery},
    wire::{Meta, Object, Raw, Undecodable, Writes},
};

#[derive(PartialEq)]
pub struct Parent {
    pub header: Header,
    pub fields: Fields,
    pub owner: Option<Id>,
    /// `None` for a kind with named targets, and while a counter is missing.
    pub split: Option<Split>,
    /// One of the revision's paths matched, so that a lag can be told to be harmless.
    pub has_revision: bool,
    pub revision: Tracked<u64>,
    pub observed_generation: Option<i64>,
    pub edited: Option<Time>,
    pub writes: Writes,
    pub change: Change,
}

pub struct ParentReader(pub &'static Definition);

impl Reader for ParentReader {
    type Facts = Parent;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Parent), Undecodable> {
        let Definition { entry, kind, plans, owner_resource, .. } = self.0;
        let (meta, fields) = plans[Source::Parent as usize].read(raw)?;
        let view = self.0.view(&fields, &meta.name);
        let hashes: Vec<_> = entry.revision.iter().flatten().map(|path| view.hash(path)).collect();
        let observed_generation =
            entry.observed_generation.as_ref().map_or_else(|| usual_observed_generation(raw), |path| view.number(path));
        let split = Split::of(entry, view);
        let edited = meta.spec_written();
        let parent = Parent {
            header: meta.header(kind.name),
            owner: owner_resource.and_then(|it| {
                Some(Id::of(it.kind, if it.namespaced { &meta.namespace } else { "" }, &meta.owner(it.kind)?.name))
            }),
            has_revision: hashes.iter().any(Option::is_some),
            // The status of a first generation can be about no other spec.
            revision: Tracked { value: digest(&hashes), changed: edited.filter(|_| meta.generation != Some(1)) },
            writes: Writes::of(&meta),
            change: Change::new(&meta, digest(&hashes), observed_generation).seen_at(delivery(split)),
            fields,
            split,
            observed_generation,
            edited,
        };
        Ok((meta, parent))
    }

    fn keeps(&self, meta: &Meta, parent: Option<&Parent>) -> bool {
        parent.is_none_or(|parent| self.0.view(&parent.fields, &meta.name).passes(&self.0.entry.filter))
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
        parent.revision.inherit(&previous.revision, now);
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

pub struct OwnerReader(pub &'static Definition);

impl Reader for OwnerReader {
    type Facts = (Fields, Writes);

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Self::Facts), Undecodable> {
        let (meta, fields) = self.0.plans[Source::Owner as usize].read(raw)?;
        let writes = Writes::of(&meta);
        Ok((meta, (fields, writes)))
    }
}
