//! Reads children, and links each to its parents.

use std::collections::BTreeMap;

use kube::core::SelectorExt;

use super::{Definition, definition::Source, fields::Fields, format::Children, predicate::View, value::Field};
use crate::{
    model::{Id, Name, Resource, Rollout, Time, digest},
    store::{Reader, Table, Unreadable},
    systems::labels,
    wire::{Meta, Raw, Text, Undecodable, Writes},
};

#[derive(PartialEq)]
pub struct Child {
    pub name: Name,
    /// Hashed like `Header::uid`, where an owner reference has one.
    owner_uid: Option<u64>,
    /// Only where a selector picks children.
    labels: BTreeMap<String, String>,
    pub deleting: bool,
    pub created: Option<Time>,
    pub writes: Writes,
    pub fields: Fields,
}

pub type Found<'a> = Result<&'a Child, &'a Unreadable>;

impl Children {
    pub fn has_namespace_in_pattern(&self) -> bool {
        self.parent_pattern.as_ref().is_some_and(|pattern| pattern.as_str().contains("{namespace}"))
    }
}

pub struct ChildReader {
    pub parent: &'static Definition,
    pub children: (&'static Children, &'static Resource),
}

impl ChildReader {
    /// The namespace that a parent and its children have in common, or none if the link reaches across them.
    fn scope<'a>(&self, namespace: &'a str) -> &'a str {
        let (children, resource) = self.children;
        let is_global = children.has_namespace_in_pattern() || (children.selector.is_some() && !resource.namespaced);
        if is_global || !self.parent.resource.namespaced { "" } else { namespace }
    }

    /// The empty name is for children whose link could not be read, and which may belong to any parent.
    fn key(&self, namespace: &str, name: &str) -> Id {
        Id::of(self.parent.kind.name, self.scope(namespace), name)
    }
}

impl Reader for ChildReader {
    type Facts = Child;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Child), Undecodable> {
        let (meta, fields) = self.parent.plans[Source::Child as usize].read(raw)?;
        let Children { parent_label, parent_field, selector, .. } = self.children.0;
        let is_owned = parent_label.is_none() && parent_field.is_none() && selector.is_none();
        let owner = meta.owner(self.parent.resource.kind).filter(|owner| is_owned && !owner.uid.is_empty());
        let child = Child {
            name: meta.name(self.children.1.kind),
            owner_uid: owner.map(|owner| digest(&owner.uid)),
            labels: selector.as_ref().map(|_| meta.labels.to_map()).unwrap_or_default(),
            deleting: meta.is_deleting(),
            created: meta.created(),
            writes: Writes::of(&meta),
            fields,
        };
        Ok((meta, child))
    }

    /// Metadata that could only be salvaged has no uid, and may be that of a child.
    fn keeps(&self, meta: &Meta, child: Option<&Child>) -> bool {
        meta.uid.is_empty() || self.children.0.selector.is_some() || self.parent(meta, child).is_some()
    }

    fn parent(&self, meta: &Meta, child: Option<&Child>) -> Option<Id> {
        let Children { parent_label, parent_field, parent_namespace_label, selector, .. } = self.children.0;
        let name = match (parent_label, parent_field, child) {
            (Some(key), ..) => meta.labels.get(key.as_str())?,
            (_, Some(path), Some(child)) => child.fields.get(path)?.text()?.as_str(),
            (_, None, _) if selector.is_none() => &meta.owner(self.parent.resource.kind)?.name,
            (.., None) => "",
            (.., Some(_)) => return None,
        };
        let namespace = parent_namespace_label.as_ref().and_then(|key| meta.labels.get(key.as_str()));
        Some(self.key(namespace.unwrap_or(&meta.namespace), name))
    }

    fn keys(&self, child: Option<&Child>) -> Vec<Id> {
        let selectable = child.filter(|_| self.children.0.selector.is_some());
        selectable.map(|child| labels::keys(self.scope(child.name.namespace()), &child.labels)).unwrap_or_default()
    }
}

/// Notes in the rollout where it looked. `None` when a missing selector leaves it open.
pub fn of<'a>(rollout: &mut Rollout, table: &'a Table<ChildReader>, parent: View<'_>) -> Option<Vec<Found<'a>>> {
    let (reader, header) = (table.reader(), &rollout.header);
    let (link, namespace) = (reader.children.0, header.name.namespace());
    let (mut keys, selector) = match link.selector.as_ref().map(|path| parent.field(path)) {
        Some(Some(Field::Selector(it))) => {
            (labels::keys_to_search(reader.scope(namespace), it, table.index()), Some(it))
        }
        // As in Kubernetes, no selector selects nothing.
        Some(_) => return parent.absent_means_zero.then(Vec::new),
        None => {
            let pattern = link.parent_pattern.as_ref().map_or("{name}", |pattern| pattern.as_str());
            let name = pattern.replace("{namespace}", namespace).replace("{name}", header.name.name());
            (vec![reader.key(namespace, &name)], None)
        }
    };
    keys.extend((selector.is_some() || link.parent_field.is_some()).then(|| reader.key(namespace, "")));
    // Another uid is an earlier object of this name, or one of another group. A dump may have none.
    let is_ours = |child: &Child| {
        child.owner_uid.is_none_or(|uid| uid == header.uid || header.uid == digest(Text::default()))
            && selector.is_none_or(|selector| selector.matches(&child.labels))
    };
    let found = keys.iter().flat_map(|key| table.children(*key)).filter(|it| it.ok().is_none_or(is_ours)).collect();
    rollout.depends_on.extend(keys.into_iter().filter(|key| *key != header.name.id()));
    Some(found)
}
