use std::collections::{BTreeMap, BTreeSet};

use crate::model::Labels;

/// The object labels that `fleet_rollout_labels` shows, by their Prometheus names.
#[derive(Debug, Default)]
pub struct LabelAllowlist(BTreeMap<String, String>);

impl LabelAllowlist {
    /// Keys that share a name once sanitised get `_conflict1`, `_conflict2` and so on in sorted order,
    /// as in kube-state-metrics. The names depend on the list alone, never on an object.
    pub fn new(keys: &[String]) -> Self {
        let keys: BTreeSet<_> = keys.iter().filter(|key| !key.is_empty()).collect();
        let mut names = BTreeMap::new();
        for key in &keys {
            let plain = label_name(key);
            let is_shared = keys.iter().any(|other| other != key && label_name(other) == plain);
            let numbered = (1..).map(|number| format!("{plain}_conflict{number}"));
            let mut candidates = (!is_shared).then(|| plain.clone()).into_iter().chain(numbered);
            names.extend(candidates.find(|name| !names.contains_key(name)).map(|name| (name, (*key).clone())));
        }
        Self(names)
    }

    pub(super) fn pick<'a>(&'a self, labels: &'a Labels) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.0.iter().filter_map(|(name, key)| {
            labels.iter().find(|(candidate, _)| candidate == key).map(|(_, value)| (name.as_str(), value.as_str()))
        })
    }
}

/// In snake case, since promtool refuses camel case.
fn label_name(key: &str) -> String {
    let mut name = String::from("label_");
    let mut after_lower_case = false;
    for character in key.chars() {
        if character.is_ascii_uppercase() && after_lower_case {
            name.push('_');
        }
        name.push(if character.is_ascii_alphanumeric() { character.to_ascii_lowercase() } else { '_' });
        after_lower_case = character.is_ascii_lowercase() || character.is_ascii_digit();
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_gets_a_name_of_its_own() {
        let keys = ["a/b", "a.b", "a_b_conflict1", "costCenter", "team", "team"].map(String::from);
        let names: Vec<_> = LabelAllowlist::new(&keys).0.into_iter().collect();
        let expected = [
            ("label_a_b_conflict1", "a.b"),
            ("label_a_b_conflict1_conflict1", "a_b_conflict1"),
            ("label_a_b_conflict2", "a/b"),
            ("label_cost_center", "costCenter"),
            ("label_team", "team"),
        ];
        assert_eq!(names, expected.map(|(name, key)| (name.to_owned(), key.to_owned())));
    }
}
