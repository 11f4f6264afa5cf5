//! When an object was last written, which bounds the events that leave no timestamp of their own.

use super::Meta;
use crate::model::Time;

/// From `managedFields`, which an API server always sends and most dumps lack.
#[derive(Clone, Copy)]
pub struct Writes {
    pub spec: Option<Time>,
    pub status: Option<Time>,
}

impl Writes {
    pub fn of(meta: &Meta) -> Self {
        Self { spec: meta.spec_written(), status: meta.status_written() }
    }

    /// When the edit that a lagging generation stands for was made. One that only removes fields moves
    /// no time, so a spec write that the controller may have answered dates nothing.
    pub fn unanswered_edit(self) -> Option<Time> {
        self.spec.filter(|_| self.spec > self.status)
    }
}

/// A write that changes no other fact is no event, so it must not make facts differ.
impl PartialEq for Writes {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
