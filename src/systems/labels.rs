//! Finds the objects that a label selector may match, without looking at all the others.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::{Expression, Selector};

use crate::{model::Id, store::Index};

/// For the systems in which an empty selector matches nothing, as does an invalid one.
pub fn unless_empty(selector: Option<&LabelSelector>) -> Option<Selector> {
    Selector::try_from(selector?.clone()).ok().filter(|selector| !selector.selects_all())
}

/// What an object with these labels is filed under. `namespace` is the scope of the selectors that look for it.
pub fn keys(namespace: &str, labels: &BTreeMap<String, String>) -> Vec<Id> {
    labels.iter().map(|(key, value)| label_key(namespace, key, value)).chain([namespace_key(namespace)]).collect()
}

/// The keys with the fewest objects that still hold every match, now and after any edit of labels.
pub fn keys_to_search(namespace: &str, selector: &Selector, index: &Index) -> Vec<Id> {
    let choices = selector.clone().into_iter().filter_map(|expression| match expression {
        Expression::Equal(key, value) => Some(vec![label_key(namespace, &key, &value)]),
        Expression::In(key, values) => Some(values.iter().map(|value| label_key(namespace, &key, value)).collect()),
        _ => None,
    });
    let size = |keys: &Vec<Id>| keys.iter().map(|key| index.get(*key).len()).sum::<usize>();
    choices.min_by_key(size).unwrap_or_else(|| vec![namespace_key(namespace)])
}

fn label_key(namespace: &str, key: &str, value: &str) -> Id {
    Id::of("label", namespace, &format!("{key}={value}"))
}

fn namespace_key(namespace: &str) -> Id {
    Id::of("label", namespace, "")
}
