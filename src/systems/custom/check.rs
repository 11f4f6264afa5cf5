//! The mistakes that involve more than one value.

use super::{
    document::Finding,
    format::{Children, Counters, Entry, File, Scope, StateName},
    path::Path,
    predicate::{Test, Whose},
};

/// The words that commands take for a kind, each with the kind that has it.
#[derive(Default)]
pub struct Names(Vec<(String, String)>);

impl Names {
    /// Returns who had one of the words already.
    fn claim(&mut self, name: &str, plural: &str, system: &str) -> Option<String> {
        let words = [name.to_ascii_lowercase(), plural.to_owned()];
        let holder = self.0.iter().find(|(word, _)| words.contains(word)).map(|(_, holder)| holder.clone());
        self.0.extend(words.map(|word| (word, format!("{name} of the system {system}"))));
        holder
    }
}

pub fn check(file: &mut File, names: &mut Names) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (index, entry) in file.kinds.iter_mut().enumerate() {
        let mut checker = Checker { entry: index, findings: &mut findings };
        if let Some(holder) = names.claim(entry.name(), &entry.name_plural(), entry.system.as_str()) {
            let text = format!("{} is taken by {holder}; report this kind under another name: with name", entry.name());
            checker.refuse_if(true, if entry.name.is_some() { "name" } else { "kind" }, &text);
        }
        checker.entry(entry);
    }
    findings
}

struct Checker<'a> {
    entry: usize,
    findings: &'a mut Vec<Finding>,
}

impl Checker<'_> {
    fn refuse_if(&mut self, is_wrong: bool, place: &str, text: &str) {
        if is_wrong {
            self.findings.push((format!("kinds/{}/{place}", self.entry), text.to_owned()));
        }
    }

    fn entry(&mut self, entry: &mut Entry) {
        self.refuse_if(entry.counters.is_none() && entry.children.is_none(), "", "a kind needs counters or children");
        let has_both = entry.counters.is_some() && entry.children.is_some();
        self.refuse_if(has_both, "children", "a kind has counters or children, not both");
        self.refuse_if(entry.revision.as_ref().is_some_and(Vec::is_empty), "revision", "the list of paths is empty");
        self.parentless(entry.paused.as_mut(), "paused");
        self.parentless(entry.unfinished.as_mut(), "unfinished");
        for (index, error) in entry.errors.iter_mut().enumerate() {
            self.parentless(Some(&mut error.when), &format!("errors/{index}/when"));
            self.message(error.message.as_ref(), &format!("errors/{index}/message"));
        }
        if let Some(counters) = &mut entry.counters {
            self.counters(counters);
        }
        if let Some(children) = &entry.children {
            self.join(children, entry.scope);
            self.states(children);
        }
    }

    fn parentless(&mut self, test: Option<&mut Test>, place: &str) {
        let mut names_parent = false;
        test.into_iter().for_each(|test| test.each_path(&mut |_, whose| names_parent |= whose == Whose::Parents));
        self.refuse_if(names_parent, place, "only a child has a parent; compare with equalsField or notEqualsField");
    }

    fn message(&mut self, path: Option<&Path>, place: &str) {
        let is_elsewhere = path.is_some_and(|path| !path.is_under("status"));
        self.refuse_if(is_elsewhere, place, "a message is shown, so it must lie under status: a spec may hold secrets");
    }

    fn counters(&mut self, counters: &mut Counters) {
        let has_both = counters.ready.is_some() && counters.up_to_date_ready.is_some();
        self.refuse_if(has_both, "counters/ready", "leave it out, since upToDateReady says more");
        self.parentless(counters.ignore_old.as_mut(), "counters/ignoreOld");
    }

    fn join(&mut self, children: &Children, parent_scope: Option<Scope>) {
        let parent_has_namespace = parent_scope != Some(Scope::Cluster);
        if children.parent_namespace_label.is_some() {
            let place = "children/parentNamespaceLabel";
            self.refuse_if(!parent_has_namespace, place, "the parent has no namespace");
            if children.parent_label.is_none() {
                self.refuse_if(true, "children", "parentNamespaceLabel needs parentLabel");
            }
        } else if parent_has_namespace && children.scope == Some(Scope::Cluster) {
            let text =
                "a child with no namespace needs parentLabel and parentNamespaceLabel to find a namespaced parent";
            self.refuse_if(true, "children", text);
        }
    }

    fn states(&mut self, children: &Children) {
        self.refuse_if(children.replaced && children.up_to_date.is_none(), "children", "replaced needs upToDate");
        let can_finish = children.states.iter().any(|rule| rule.state == StateName::Updated);
        self.refuse_if(!can_finish, "children/states", "no rule gives the state updated");
        for (index, rule) in children.states.iter().enumerate() {
            let hides_others = rule.when.is_none() && index + 1 < children.states.len();
            let place = format!("children/states/{index}");
            self.refuse_if(hides_others, &place, "a rule without when always holds, so it must come last");
            self.message(rule.message.as_ref(), &format!("{place}/message"));
        }
    }
}
