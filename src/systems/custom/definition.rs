//! An entry of the file, compiled: its kind, and a plan for reading each of its resources.

use super::{
    fields::{Fields, Plan},
    format::{self, Children, Entry, Scope},
    path::{Path, Whose},
    predicate::View,
    tree::Step,
    uses::{self, Use},
    word::{Camel, Group, LabelKey, Slug},
};
use crate::model::{Input, Kind, Need, Pace, Query, Reported, Resource};

pub struct Definition {
    pub kind: &'static Kind,
    pub resource: &'static Resource,
    pub child_resource: Option<&'static Resource>,
    pub owner_resource: Option<&'static Resource>,
    pub(super) entry: &'static Entry,
    /// By [`Source`].
    pub(super) plans: [Plan; 3],
}

/// The objects that a path is read from.
#[derive(Clone, Copy)]
pub(super) enum Source {
    Parent,
    Child,
    Owner,
}

/// A path that no object has had so far.
pub struct Unmatched {
    pub resource: &'static Resource,
    pub text: String,
    /// The keys that lead to it, with `None` for an item of a list.
    pub keys: Vec<Option<&'static str>>,
    /// As in [`Use::is_expected`].
    pub is_expected: bool,
}

fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

impl Definition {
    pub(super) fn compile(mut entry: Entry) -> &'static Self {
        entry.revision.get_or_insert_with(|| vec![Path::of_keys(&["spec"])]);
        let entry = leak(entry);
        let Entry { group, kind, plural, scope, prefer_version, .. } = entry;
        let own = resource(group, kind, plural, *scope, prefer_version);
        let child_input = entry.children.as_ref().map(|children| child_input(children, own));
        let child_resource = child_input.map(|input| input.resource);
        let owner_resource =
            entry.owner.as_ref().map(|it| resource(&it.group, &it.kind, &it.plural, it.scope, &it.prefer_version));
        // Without the owners a dump proves no target up to date, and can still show which are stuck.
        let owner_input = owner_resource.map(|resource| Input::new(resource, Need::IfPresent));
        let kind = leak(Kind {
            system: entry.system.as_str(),
            name: entry.name(),
            plural: entry.name_plural().leak(),
            group: own.group,
            namespaced: own.namespaced,
            has_objects: true,
            has_versions: entry.version.is_some(),
            reported: Reported::Always,
            pace: Pace::SOFTWARE,
            inputs: Vec::from_iter([Input::new(own, Need::Anchor)].into_iter().chain(child_input).chain(owner_input))
                .leak(),
            target_noun: match entry.rules() {
                Some((_, rules)) if rules.cluster.is_some() && rules.name.is_none() => "cluster",
                _ if child_resource == Some(&crate::systems::node::NODES) => "node",
                _ => "target",
            },
            targets_are_clusters: false,
            reasons: &[],
        });
        leak(Self { kind, resource: own, child_resource, owner_resource, entry, plans: plans(entry) })
    }

    /// By [`Source`].
    fn resources(&self) -> [Option<&'static Resource>; 3] {
        [Some(self.resource), self.child_resource, self.owner_resource]
    }

    pub fn malformed_paths(&self, resource: &Resource) -> Vec<&str> {
        let plans = self.plans.iter().zip(self.resources()).filter(|(_, of)| *of == Some(resource));
        plans.flat_map(|(plan, _)| plan.malformed()).collect()
    }

    pub fn unmatched_paths(&self) -> Vec<Unmatched> {
        let unmatched = |used: Use<'static>| {
            let (source, list) = source(self.entry, &used);
            let plan = &self.plans[source as usize];
            let plan = if list.is_some() { plan.items.as_ref()? } else { plan };
            let key = |step: &'static Step| if let Step::Key(key) = step { Some(key.as_str()) } else { None };
            let to_item = list.into_iter().flat_map(|list| list.steps.iter().map(key).chain([None]));
            let text = used.path.text.trim_start_matches("$parent.").trim_start_matches("$owner.");
            (!plan.has_matched(used.path)).then_some(Unmatched {
                resource: self.resources()[source as usize]?,
                text: list.map_or_else(|| text.to_owned(), |list| format!("{}[].{text}", list.text)),
                keys: to_item.chain(used.path.steps.iter().map(key)).collect(),
                is_expected: used.is_expected,
            })
        };
        uses::of(self.entry).into_iter().filter_map(unmatched).collect()
    }

    pub(super) fn children(&self) -> Option<(&'static Children, &'static Resource)> {
        self.entry.children.as_ref().zip(self.child_resource)
    }

    pub(super) fn view<'a>(&self, own: &'a Fields, name: &'a str) -> View<'a> {
        View { own, parent: own, owner: None, name, absent_means_zero: self.entry.absent_means_zero }
    }
}

fn resource(
    group: &'static Group,
    kind: &'static Camel,
    plural: &Option<Slug>,
    scope: Option<Scope>,
    version: &'static Option<Slug>,
) -> &'static Resource {
    leak(Resource {
        group: group.as_str(),
        kind: kind.as_str(),
        plural: format::plural(kind.as_str(), plural.as_ref()).leak(),
        versions: Vec::from_iter(version.as_ref().map(Slug::as_str)).leak(),
        namespaced: scope != Some(Scope::Cluster),
    })
}

fn child_input(children: &'static Children, parents: &Resource) -> Input {
    let Children { group, kind, plural, scope, prefer_version, parent_label, parent_namespace_label, .. } = children;
    let resource = resource(group, kind, plural, *scope, prefer_version);
    Input {
        // Children of the parent's own kind share its watch.
        query: Query {
            labels: parent_label.as_ref().map(LabelKey::as_str).filter(|_| resource != parents),
            ..Query::ALL
        },
        crosses_namespaces: parent_namespace_label.is_some() || children.has_namespace_in_pattern(),
        ..Input::new(resource, Need::Required)
    }
}

/// With the list that the path starts in an item of, if it does.
fn source(entry: &'static Entry, used: &Use<'_>) -> (Source, Option<&'static Path>) {
    match used.path.whose {
        Whose::Owners => (Source::Owner, None),
        Whose::Own if used.is_of_target && entry.children.is_some() => (Source::Child, None),
        Whose::Own if used.is_of_target => (Source::Parent, entry.items.as_ref().map(|items| &items.path)),
        Whose::Own | Whose::Parents => (Source::Parent, None),
    }
}

/// Gives each of the entry's paths its slot.
fn plans(entry: &'static Entry) -> [Plan; 3] {
    let mut plans = <[Plan; 3]>::default();
    plans[Source::Parent as usize].leave_out_of_revision(&Path::of_keys(&["spec", "replicas"]));
    for used in uses::of(entry) {
        let (source, list) = source(entry, &used);
        let plan = &mut plans[source as usize];
        if list.is_some() { plan.items.get_or_insert_default() } else { &mut *plan }.want(used.path, used.purpose);
        if matches!(used.place.rsplit('/').next(), Some("paused" | "total" | "maxConcurrent")) {
            plan.leave_out_of_revision(used.path);
        }
    }
    plans
}
