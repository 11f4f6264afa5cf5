//! Holds the few facts that are kept of each object, and says which rollouts a change touches.

mod index;
mod table;
mod tracked;

pub use index::Index;
pub use table::Table;
pub use tracked::Tracked;

use crate::{
    model::{Id, IdSet, Name, Resource, Time},
    wire::{Meta, Raw, Undecodable},
};

/// Cuts the objects of one resource down to facts.
pub trait Reader: Send + 'static {
    /// A write that leaves these equal costs nothing beyond its decoding.
    type Facts: PartialEq + Send;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Self::Facts), Undecodable>;

    /// Whether the object is of any interest.
    fn keeps(&self, _meta: &Meta, _: Option<&Self::Facts>) -> bool {
        true
    }

    /// What [`Table::children`] finds it under. There are no facts when it could not be decoded.
    fn parent(&self, _meta: &Meta, _facts: Option<&Self::Facts>) -> Option<Id> {
        None
    }

    /// Further keys to find it under.
    fn keys(&self, _facts: Option<&Self::Facts>) -> Vec<Id> {
        Vec::new()
    }

    /// The target or rollout that turns unknown when the object cannot be decoded, if that is not the object itself.
    fn stands_for(&self, _meta: &Meta) -> Option<Name> {
        None
    }

    /// Carries over what only a watch can know, such as when a field really changed. `previous` is
    /// always of the same object: the table starts afresh when the uid changes.
    fn inherit(&self, _facts: &mut Self::Facts, _previous: &Self::Facts, _now: Time) {}

    /// Whether the write only shows that the controller is alive, and can change no verdict now. It is stored, and
    /// nothing is judged again. The facts may be changed for the comparison, and must be put back.
    fn is_heartbeat(&self, _facts: &mut Self::Facts, _previous: &Self::Facts) -> bool {
        false
    }
}

/// An object that could not be decoded, under the name of what it [`Reader::stands_for`].
#[derive(Debug, PartialEq)]
pub struct Unreadable(pub Name);

/// Tells apart the lists and watches that fill one table, such as one for each namespace.
pub type Scope = u16;

/// What has changed in one system since its rollouts were last judged.
#[derive(Default)]
pub struct Changes {
    /// The id, the parent and the further keys of each changed object, before and after the change.
    pub keys: IdSet,
    pub everything: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ObjectCounts {
    pub objects: u64,
    pub undecodable: u64,
}

/// A [`Table`] as the engine feeds it, whatever its facts.
pub trait Sink {
    fn resource(&self) -> &'static Resource;

    /// Returns the object's metadata, if even that could be read.
    fn apply(&mut self, scope: Scope, raw: Raw<'_>, now: Time, changes: &mut Changes) -> Option<Meta>;

    fn delete(&mut self, meta: &Meta, changes: &mut Changes);

    /// Starts a list, and drops any unfinished one. Nothing of it shows before [`Sink::commit_list`].
    fn begin_list(&mut self, scope: Scope);

    fn stage(&mut self, scope: Scope, raw: Raw<'_>, now: Time);

    /// Makes the listed objects the whole content of the scope.
    fn commit_list(&mut self, scope: Scope, changes: &mut Changes);

    fn set_available(&mut self, is_available: bool);

    fn object_counts(&self) -> ObjectCounts;
}
