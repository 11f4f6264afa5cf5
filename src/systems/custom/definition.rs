//! An entry of the file, compiled: its kind, and a plan for reading each of its resources.

use super::{
    fields::{Fields, Plan, Purpose},
    format::{self, Children, Entry, Scope},
    path::Path,
    predicate::{Test, View, Whose},
    word::{Camel, Group, LabelKey, Slug},
};
use crate::model::{Input, Kind, Need, Pace, Query, Reported, Resource};

pub struct Definition {
    pub kind: &'static Kind,
    pub resource: &'static Resource,
    pub child_resource: Option<&'static Resource>,
    pub(super) entry: &'static Entry,
    pub(super) plans: Plans,
    /// Whether the end of a pause is sure to be followed by a write that has a time.
    pub(super) is_dated: bool,
}

#[derive(Default)]
pub(super) struct Plans {
    pub parent: Plan,
    pub child: Plan,
}

fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

impl Definition {
    pub(super) fn compile(mut entry: Entry) -> &'static Self {
        let plans = Plans::of(&mut entry);
        let mut is_dated = true;
        if let Some(test) = &mut entry.paused {
            test.each_path(&mut |path, _| is_dated &= !path.is_under("metadata"));
        }
        let entry = leak(entry);
        let Entry { group, kind, plural, scope, prefer_version, .. } = entry;
        let resource = leak(resource(group, kind, plural.as_ref(), *scope, prefer_version.as_ref()));
        let child_input = entry.children.as_ref().map(|children| child_input(children, resource));
        let child_resource = child_input.map(|input| input.resource);
        let kind = leak(Kind {
            system: entry.system.as_str(),
            name: entry.name(),
            plural: entry.name_plural().leak(),
            group: resource.group,
            namespaced: resource.namespaced,
            has_objects: true,
            has_versions: false,
            reported: Reported::Always,
            pace: Pace::SOFTWARE,
            inputs: [Input::new(resource, Need::Anchor)].into_iter().chain(child_input).collect::<Vec<_>>().leak(),
            target_noun: "target",
            targets_are_clusters: false,
            reasons: &[],
        });
        leak(Self { kind, resource, child_resource, entry, plans, is_dated })
    }

    /// The paths that none of a resource's objects has had so far.
    pub fn unmatched_paths(&self) -> Vec<(&'static Resource, Vec<&str>)> {
        let of_children = self.child_resource.map(|resource| (resource, self.plans.child.unmatched()));
        [(self.resource, self.plans.parent.unmatched())].into_iter().chain(of_children).collect()
    }

    pub(super) fn children(&self) -> Option<(&'static Children, &'static Resource)> {
        self.entry.children.as_ref().zip(self.child_resource)
    }

    pub(super) fn view<'a>(&self, own: &'a Fields) -> View<'a> {
        View { own, parent: None, absent_means_zero: self.entry.absent_means_zero }
    }
}

fn resource(
    group: &'static Group,
    kind: &'static Camel,
    plural: Option<&Slug>,
    scope: Option<Scope>,
    version: Option<&'static Slug>,
) -> Resource {
    Resource {
        group: group.as_str(),
        kind: kind.as_str(),
        plural: format::plural(kind.as_str(), plural).leak(),
        versions: Vec::from_iter(version.map(Slug::as_str)).leak(),
        namespaced: scope != Some(Scope::Cluster),
    }
}

fn child_input(children: &'static Children, parents: &Resource) -> Input {
    let Children { group, kind, plural, scope, prefer_version, parent_label, parent_namespace_label, .. } = children;
    let resource = leak(resource(group, kind, plural.as_ref(), *scope, prefer_version.as_ref()));
    Input {
        // Children of the parent's own kind share its watch.
        query: Query {
            labels: parent_label.as_ref().map(LabelKey::as_str).filter(|_| resource != parents),
            ..Query::ALL
        },
        is_sensitive: false,
        crosses_namespaces: parent_namespace_label.is_some(),
        ..Input::new(resource, Need::Required)
    }
}

impl Plans {
    /// Gives each of the entry's paths its slot.
    fn of(entry: &mut Entry) -> Self {
        let mut plans = Self::default();
        let parent = &mut plans.parent;
        for path in entry.revision.get_or_insert_with(|| vec![Path::of_keys(&["spec"])]) {
            parent.want(path, Purpose::Revision);
        }
        parent.leave_out_of_revision(&Path::of_keys(&["spec", "replicas"]));
        if let Some(test) = &mut entry.paused {
            test.each_path(&mut |path, _| parent.leave_out_of_revision(path));
        }
        entry.observed_generation.iter_mut().for_each(|path| parent.want(path, Purpose::Generation));
        let mut numbers = Vec::new();
        let mut tests: Vec<&mut Test> = entry.paused.iter_mut().chain(&mut entry.unfinished).collect();
        for error in &mut entry.errors {
            tests.push(&mut error.when);
            error.message.iter_mut().for_each(|path| parent.want(path, Purpose::Message));
        }
        if let Some(counters) = &mut entry.counters {
            parent.leave_out_of_revision(&counters.total);
            numbers.extend([&mut counters.total, &mut counters.up_to_date]);
            let optional =
                [&mut counters.ready, &mut counters.up_to_date_ready, &mut counters.failed, &mut counters.existing];
            numbers.extend(optional.into_iter().flatten());
            tests.extend(&mut counters.ignore_old);
        }
        numbers.into_iter().for_each(|path| parent.want(path, Purpose::Number));
        tests.into_iter().for_each(|test| test.each_path(&mut |path, _| parent.want(path, Purpose::Compare)));
        if let Some(children) = &mut entry.children {
            plans.add_children(children);
        }
        plans
    }

    fn add_children(&mut self, children: &mut Children) {
        if let Some(total) = &mut children.total {
            self.parent.leave_out_of_revision(total);
            self.parent.want(total, Purpose::Number);
        }
        let mut tests = Vec::from_iter(&mut children.up_to_date);
        for rule in &mut children.states {
            tests.extend(&mut rule.when);
            rule.message.iter_mut().for_each(|path| self.child.want(path, Purpose::Message));
        }
        for test in tests {
            test.each_path(&mut |path, whose| match whose {
                Whose::Own => self.child.want(path, Purpose::Compare),
                Whose::Parents => self.parent.want(path, Purpose::Compare),
            });
        }
    }
}
