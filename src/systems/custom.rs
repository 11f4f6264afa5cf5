//! Kinds that users define in a file. `docs/custom-kinds.md` describes the file and the result.
//!
//! `format` is what may be written, `files` loads it, `document` and `check` find the mistakes, and
//! `definition` compiles each entry's paths into the plans by which `fields` reads objects. `counters` or
//! `targets` then judges them.

mod check;
mod children;
mod counters;
mod dating;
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
mod targets;
mod tree;
mod uses;
mod value;
mod word;

pub use definition::{Definition, Unmatched};
pub use files::{Mistake, load, schema};
pub use reason::Reason;

use self::{
    children::ChildReader,
    predicate::View,
    reader::{OwnerReader, Parent, ParentReader},
    value::Field,
};
use super::System;
use crate::{
    model::{Fault, Id, Kind, Observed, Rollout, Targets, Time, Versions},
    store::{Sink, Table, Unreadable},
};

impl Definition {
    pub fn system(&'static self) -> Box<dyn System> {
        let children = self.children().map(|children| Table::new(children.1, ChildReader { parent: self, children }));
        let owners = self.owner_resource.map(|resource| Table::new(resource, OwnerReader(self)));
        Box::new(Custom { definition: self, parents: Table::new(self.resource, ParentReader(self)), children, owners })
    }
}

struct Custom {
    definition: &'static Definition,
    parents: Table<ParentReader>,
    children: Option<Table<ChildReader>>,
    owners: Option<Table<OwnerReader>>,
}

impl System for Custom {
    fn kinds(&self) -> Vec<&'static Kind> {
        vec![self.definition.kind]
    }

    fn tables(&mut self) -> Vec<&mut dyn Sink> {
        let mut tables: Vec<&mut dyn Sink> = vec![&mut self.parents];
        tables.extend(self.children.as_mut().map(|table| table as &mut dyn Sink));
        tables.extend(self.owners.as_mut().map(|table| table as &mut dyn Sink));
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
        let Definition { entry, kind, .. } = self.definition;
        let owner = self.owners.as_ref().zip(parent.owner).and_then(|(owners, id)| owners.find(id));
        let view = self.definition.view(&parent.fields, parent.header.name.name());
        let view = View { owner: owner.map(|(fields, _)| fields), ..view };
        let error = entry.errors.iter().find(|error| view.raises(&error.when));
        let error = error.map(|it| Fault::new(&it.reason, view.text(&it.message).cloned()));
        let mut rollout = Rollout {
            paused: entry.paused.as_ref().is_some_and(|test| view.raises(test)),
            unfinished: entry.unfinished.as_ref().is_some_and(|test| view.raises(test)),
            error,
            observed: parent.observed_generation.map(Observed::At),
            revision: parent.change.revision(),
            versions: view.text(&entry.version).map(|version| Versions::new(version.as_str(), "")),
            depends_on: Vec::from_iter(parent.owner),
            ..Rollout::new(kind, &parent.header, Targets::NotReported)
        };
        if let Some(deadline) = &entry.progress_deadline {
            rollout.default_deadline = deadline.0;
        }
        // Without the observed generation, nothing shows which spec the status is about.
        if entry.observed_generation.is_some() && parent.observed_generation.is_none() {
            return rollout;
        }
        let is_unobserved = parent.change.is_stale() || (parent.change.is_lagging() && !parent.has_revision);
        let settled = entry.settle.as_ref().and_then(|it| Some(parent.revision.changed?.plus(it.0.duration()?)));
        (rollout.recheck_at, rollout.no_stall_before) = (settled, settled);
        let stale = is_unobserved || settled > Some(now);
        let children = self.children.as_ref().and_then(|table| children::of(&mut rollout, table, view));
        if let Some(split) = parent.split {
            rollout.targets = Targets::Counted(split.counts(rollout.paused, stale, parent.change.is_over()));
            parent.change.allow_warm_up(&mut rollout, now);
        } else {
            targets::judge(&mut rollout, entry, children.as_deref(), view, stale, parent.edited);
        }
        rollout.max_concurrent = match entry.max_concurrent.as_ref().and_then(|path| view.field(path)) {
            Some(Field::Limit(limit)) => rollout.counts().and_then(|counts| limit.rounded_up(counts.total())),
            _ => None,
        };
        dating::date(&mut rollout, entry, parent, children.as_deref().unwrap_or_default(), is_unobserved);
        rollout.dates = rollout.dates.activity([owner.and_then(|(_, it)| it.spec), settled.filter(|at| *at <= now)]);
        rollout
    }
}
