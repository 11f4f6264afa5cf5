//! Lists an entry's paths with what each is for, so that checking, reading and trying them out agree.

use super::{
    format::{Entry, StateName},
    path::Path,
    predicate::Test,
    value::Purpose,
};

pub struct Use<'a> {
    pub path: &'a Path,
    /// In the entry, as keys and indexes joined by slashes.
    pub place: String,
    pub purpose: Purpose,
    /// It starts from a target, unless it says otherwise.
    pub is_of_target: bool,
    /// A finished rollout has the field. Others appear only in a pause, a failure or the like.
    pub is_expected: bool,
}

#[derive(Default)]
struct Uses<'a> {
    all: Vec<Use<'a>>,
    is_of_target: bool,
}

impl<'a> Uses<'a> {
    fn path(&mut self, paths: impl IntoIterator<Item = &'a Path>, place: &str, purpose: Purpose, is_expected: bool) {
        let is_of_target = self.is_of_target;
        let used = |path| Use { path, place: place.to_owned(), purpose, is_of_target, is_expected };
        self.all.extend(paths.into_iter().map(used));
    }

    fn test(&mut self, test: impl Into<Option<&'a Test>>, place: &str, is_expected: bool) {
        if let Some(test) = test.into() {
            test.each_path(is_expected, &mut |path, why, is_expected| self.path([path], place, why, is_expected));
        }
    }
}

pub fn of(entry: &Entry) -> Vec<Use<'_>> {
    let (mut uses, is_strict) = (Uses::default(), !entry.absent_means_zero);
    let revision = entry.revision.as_deref().unwrap_or_default();
    uses.path(revision, "revision", Purpose::Revision, matches!(revision, [only] if only.text != "spec"));
    uses.path(&entry.observed_generation, "observedGeneration", Purpose::Generation, true);
    uses.path(&entry.version, "version", Purpose::Name, true);
    uses.path(&entry.max_concurrent, "maxConcurrent", Purpose::Limit, false);
    uses.test(&entry.filter, "filter", false);
    uses.test(&entry.paused, "paused", false);
    uses.test(&entry.unfinished, "unfinished", false);
    for (index, error) in entry.errors.iter().enumerate() {
        uses.test(&error.when, &format!("errors/{index}/when"), false);
        uses.path(&error.message, &format!("errors/{index}/message"), Purpose::Message, false);
    }
    if let Some(counters) = &entry.counters {
        uses.path([&counters.total], "counters/total", Purpose::Number, true);
        uses.path([&counters.up_to_date], "counters/upToDate", Purpose::Number, true);
        uses.path(&counters.ready, "counters/ready", Purpose::Number, true);
        uses.path(&counters.up_to_date_ready, "counters/upToDateReady", Purpose::Number, true);
        uses.path(&counters.existing, "counters/existing", Purpose::Number, true);
        uses.path(&counters.failed, "counters/failed", Purpose::Number, is_strict);
        uses.test(&counters.ignore_old, "counters/ignoreOld", false);
    }
    let Some((form, rules)) = entry.rules() else { return uses.all };
    uses.path(entry.items.iter().map(|items| &items.path), "items/path", Purpose::Items, true);
    uses.path(entry.children.iter().flat_map(|it| &it.selector), "children/selector", Purpose::Selector, true);
    uses.path(rules.total, &format!("{form}/total"), Purpose::Number, true);
    uses.is_of_target = true;
    uses.path(entry.children.iter().flat_map(|it| &it.parent_field), "children/parentField", Purpose::Name, true);
    uses.path(rules.name, &format!("{form}/name"), Purpose::Name, true);
    uses.path(rules.cluster, &format!("{form}/cluster"), Purpose::Name, true);
    uses.test(rules.filter, &format!("{form}/filter"), false);
    uses.test(rules.up_to_date, &format!("{form}/upToDate"), true);
    for (index, rule) in rules.states.iter().enumerate() {
        let (place, is_updated) = (format!("{form}/states/{index}"), rule.state == StateName::Updated);
        uses.test(&rule.when, &format!("{place}/when"), is_updated || is_strict);
        uses.path(&rule.message, &format!("{place}/message"), Purpose::Message, false);
        uses.path(&rule.since, &format!("{place}/since"), Purpose::Time, is_updated);
    }
    uses.all
}
