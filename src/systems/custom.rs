//! Kinds that users define in a file. `docs/custom-kinds.md` describes the file and the result.
//!
//! `format` is what may be written, `files` loads it, `document` and `check` find the mistakes, and
//! `definition` compiles each entry's paths into the plans by which `fields` reads objects.

mod check;
mod children;
mod counters;
mod definition;
mod document;
mod fields;
mod files;
mod format;
mod hash;
mod path;
mod predicate;
mod reader;
mod reason;
mod tree;
mod word;

pub use definition::Definition;
pub use files::{Mistake, load, schema};
pub use reason::Reason;

use self::reader::{ChildReader, Parent, ParentReader};
use super::System;
use crate::{
    model::{Fault, Id, Kind, Observed, Rollout, Targets, Time},
    store::{Sink, Table, Unreadable},
};

impl Definition {
    pub fn system(&'static self) -> Box<dyn System> {
        let children = self.children().map(|children| Table::new(children.1, ChildReader { parent: self, children }));
        Box::new(Custom { definition: self, parents: Table::new(self.resource, ParentReader(self)), children })
    }
}

struct Custom {
    definition: &'static Definition,
    parents: Table<ParentReader>,
    children: Option<Table<ChildReader>>,
}

impl System for Custom {
    fn kinds(&self) -> Vec<&'static Kind> {
        vec![self.definition.kind]
    }

    fn tables(&mut self) -> Vec<&mut dyn Sink> {
        let mut tables: Vec<&mut dyn Sink> = vec![&mut self.parents];
        if let Some(children) = &mut self.children {
            tables.push(children);
        }
        tables
    }

    fn rollouts(&self) -> Vec<Id> {
        self.parents.index().keys().collect()
    }

    fn evaluate(&self, id: Id, now: Time) -> Option<Rollout> {
        Some(match self.parents.children(id).next()? {
            Ok(parent) => self.judge(parent, now),
            Err(Unreadable(name)) => Rollout::unreadable(self.definition.kind, name),
        })
    }
}

impl Custom {
    fn judge(&self, parent: &Parent, now: Time) -> Rollout {
        let Definition { entry, kind, is_dated, .. } = self.definition;
        let view = self.definition.view(&parent.fields);
        let error = entry.errors.iter().find(|error| view.raises(&error.when));
        let error =
            error.map(|it| Fault::new(&it.reason, it.message.as_ref().and_then(|path| view.message(path)).cloned()));
        let mut rollout = Rollout {
            paused: entry.paused.as_ref().is_some_and(|test| view.raises(test)),
            unfinished: entry.unfinished.as_ref().is_some_and(|test| view.raises(test)),
            error,
            observed: parent.observed_generation.map(Observed::At),
            revision: parent.change.revision(),
            ..Rollout::new(kind, &parent.header, Targets::NotReported)
        };
        if let Some(deadline) = &entry.progress_deadline {
            rollout.default_deadline = deadline.0;
        }
        // Without the observed generation, nothing shows which spec the status is about.
        if entry.observed_generation.is_some() && parent.observed_generation.is_none() {
            return rollout;
        }
        let stale = parent.change.is_stale() || (parent.change.is_lagging() && !parent.has_revision);
        if let Some(table) = &self.children {
            children::judge(&mut rollout, table, view, stale);
        } else if let Some(split) = parent.split {
            rollout.targets = Targets::Counted(split.counts(rollout.paused, stale, parent.change.is_over()));
            parent.change.allow_warm_up(&mut rollout, now);
        }
        // A child can be retired or resumed and leave no time behind. While the status is stale, neither shows.
        let of_children =
            self.children.as_ref().filter(|_| !stale).map(|it| children::last_activity(&rollout, it, parent.edited));
        if *is_dated && of_children != Some(None) {
            parent.change.date(&mut rollout);
            rollout.dates = rollout.dates.activity(of_children);
        }
        rollout
    }
}
