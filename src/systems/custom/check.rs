//! The mistakes that involve more than one value.

use super::{
    document::Finding,
    format::{Children, Entry, File, Rules, Scope, StateName},
    path::Whose,
    uses::{self, Use},
    value::Purpose,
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

pub fn check(file: &File, names: &mut Names) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (index, entry) in file.kinds.iter().enumerate() {
        let mut checker = Checker { entry: index, findings: &mut findings };
        if let Some(holder) = names.claim(entry.name(), &entry.name_plural(), entry.system.as_str()) {
            let text = format!("{} is taken by {holder}; report this kind under another name: with name", entry.name());
            checker.refuse_if(true, if entry.name.is_some() { "name" } else { "kind" }, &text);
        }
        checker.entry(entry);
    }
    // One test can have several paths with the same mistake.
    findings.dedup();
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

    fn entry(&mut self, entry: &Entry) {
        let forms = [entry.counters.is_some(), entry.children.is_some(), entry.items.is_some(), entry.itself.is_some()];
        let forms = forms.into_iter().filter(|is_given| *is_given).count();
        self.refuse_if(forms == 0, "", "a kind needs counters, children, items or itself");
        self.refuse_if(forms > 1, "", "a kind has only one of counters, children, items and itself");
        self.refuse_if(entry.revision.as_ref().is_some_and(Vec::is_empty), "revision", "the list of paths is empty");
        uses::of(entry).iter().for_each(|used| self.path(entry, used));
        if let Some(counters) = &entry.counters {
            let has_both = counters.ready.is_some() && counters.up_to_date_ready.is_some();
            self.refuse_if(has_both, "counters/ready", "leave it out, since upToDateReady says more");
        }
        if let Some(children) = &entry.children {
            self.link(children, entry.scope);
            self.refuse_if(children.replaced && children.up_to_date.is_none(), "children", "replaced needs upToDate");
        }
        let is_nameless = entry.items.as_ref().is_some_and(|items| items.name.is_none() && items.cluster.is_none());
        self.refuse_if(is_nameless, "items", "an item needs a name or a cluster");
        let is_several = entry.itself.as_ref().is_some_and(|it| it.filter.is_some() || it.total.is_some());
        self.refuse_if(is_several, "itself", "a single target has no filter or total");
        entry.rules().into_iter().for_each(|(form, rules)| self.states(form, rules));
    }

    fn path(&mut self, entry: &Entry, Use { path, place, purpose, is_of_target, .. }: &Use<'_>) {
        let text = "only a target has a parent or an owner; compare with equalsField or notEqualsField";
        self.refuse_if(path.whose != Whose::Own && !is_of_target, place, text);
        self.refuse_if(path.whose == Whose::Owners && entry.owner.is_none(), place, "$owner needs the key owner");
        let is_compared = *purpose == Purpose::Compare;
        self.refuse_if(path.key_prefix.is_some() && !is_compared, place, "a key with $name can only be compared");
        let list = entry.items.as_ref().filter(|_| *is_of_target && path.whose == Whose::Own).map(|it| &it.path);
        let is_elsewhere = *purpose == Purpose::Message && !list.unwrap_or(path).is_under("status");
        self.refuse_if(is_elsewhere, place, "a message is shown, so it must lie under status: a spec may hold secrets");
    }

    fn link(&mut self, children: &Children, parent_scope: Option<Scope>) {
        let parent_has_namespace = parent_scope != Some(Scope::Cluster);
        let names = u8::from(children.parent_label.is_some()) + u8::from(children.parent_field.is_some());
        let links = names + u8::from(children.selector.is_some());
        self.refuse_if(links > 1, "children", "give only one of parentLabel, parentField and selector");
        let is_unused = children.parent_pattern.is_some() && names == 0;
        self.refuse_if(is_unused, "children", "parentPattern needs parentLabel or parentField");
        if children.parent_namespace_label.is_some() {
            self.refuse_if(!parent_has_namespace, "children/parentNamespaceLabel", "the parent has no namespace");
            self.refuse_if(names == 0, "children", "parentNamespaceLabel needs parentLabel or parentField");
        } else if children.has_namespace_in_pattern() {
            self.refuse_if(!parent_has_namespace, "children/parentPattern", "the parent has no namespace");
        } else if parent_has_namespace && children.scope == Some(Scope::Cluster) && children.selector.is_none() {
            let text = "a child with no namespace needs a selector, parentNamespaceLabel, or {namespace} in \
                parentPattern, to find a namespaced parent";
            self.refuse_if(true, "children", text);
        }
    }

    fn states(&mut self, form: &str, rules: Rules<'_>) {
        let can_finish = rules.states.iter().any(|rule| rule.state == StateName::Updated);
        self.refuse_if(!can_finish, &format!("{form}/states"), "no rule gives the state updated");
        for (index, rule) in rules.states.iter().enumerate() {
            let hides_others = rule.when.is_none() && index + 1 < rules.states.len();
            let place = format!("{form}/states/{index}");
            self.refuse_if(hides_others, &place, "a rule without when always holds, so it must come last");
        }
    }
}
