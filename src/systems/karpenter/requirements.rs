//! Whether a claim's labels still meet its pool's requirements.
//! <https://github.com/kubernetes-sigs/karpenter/blob/2266468/pkg/scheduling/requirements.go>

use std::collections::{BTreeMap, BTreeSet};

use compact_str::CompactString;
use internment::ArcIntern;
use serde::Deserialize;

use crate::wire::{List, StringMap, Text};

/// Different on every claim, and no pool may require it.
const HOSTNAME: &str = "kubernetes.io/hostname";

/// Karpenter reads these older keys, in requirements and in labels, as their successors.
fn current_key(key: &str) -> &str {
    match key {
        "beta.kubernetes.io/arch" => "kubernetes.io/arch",
        "beta.kubernetes.io/os" => "kubernetes.io/os",
        "beta.kubernetes.io/instance-type" => "node.kubernetes.io/instance-type",
        "failure-domain.beta.kubernetes.io/region" => "topology.kubernetes.io/region",
        "failure-domain.beta.kubernetes.io/zone" | "topology.ebs.csi.aws.com/zone" => "topology.kubernetes.io/zone",
        key => key,
    }
}

type Label = ArcIntern<(CompactString, CompactString)>;

/// All of a claim's labels, since a later edit can test any of them, sorted by key. Claims that are
/// alike share the list, and the rest share most of its entries.
#[derive(PartialEq)]
pub struct ClaimLabels(ArcIntern<Vec<Label>>);

impl ClaimLabels {
    pub fn new(labels: &StringMap) -> Self {
        let kept = labels.iter().filter(|(key, _)| *key != HOSTNAME);
        let mut pairs: Vec<_> = kept.map(|(key, value)| (current_key(key), value)).collect();
        pairs.sort_unstable();
        pairs.dedup();
        // An old and a new key that disagree cancel out.
        let agreed = pairs.chunk_by(|a, b| a.0 == b.0).filter_map(|same_key| match same_key {
            [(key, value)] => Some(Label::new(((*key).into(), (*value).into()))),
            _ => None,
        });
        Self(ArcIntern::new(agreed.collect()))
    }

    fn get(&self, key: &str) -> Option<&str> {
        let index = self.0.binary_search_by(|label| label.0.as_str().cmp(key)).ok()?;
        self.0.get(index).map(|label| label.1.as_str())
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RequirementSpec {
    key: Text,
    operator: Text,
    values: List<Text>,
}

#[derive(PartialEq, Hash)]
pub struct Requirements(BTreeMap<CompactString, Constraint>);

/// Every requirement on one key, merged.
#[derive(Default, PartialEq, Hash)]
struct Constraint {
    /// `None` admits any value.
    one_of: Option<BTreeSet<CompactString>>,
    none_of: BTreeSet<CompactString>,
    /// Inclusive. Wider than the values, so that no bound overflows.
    range: Option<(i128, i128)>,
}

impl Requirements {
    pub fn new(specs: &[RequirementSpec]) -> Self {
        let mut by_key = BTreeMap::<_, Constraint>::new();
        for spec in specs.iter().filter(|spec| spec.key != HOSTNAME) {
            if let Some(constraint) = Constraint::parse(spec) {
                by_key.entry(current_key(&spec.key).into()).or_default().narrow(constraint);
            }
        }
        Self(by_key)
    }

    pub fn are_met_by(&self, labels: &ClaimLabels) -> bool {
        self.0.iter().all(|(key, constraint)| match labels.get(key) {
            Some(value) => constraint.admits(value),
            None => constraint.admits_absence(),
        })
    }
}

impl Constraint {
    /// `None` for an operator or a bound that we cannot read. The `Drifted` condition then decides alone.
    fn parse(spec: &RequirementSpec) -> Option<Self> {
        let values = || spec.values.iter().map(|value| value.0.clone()).collect();
        let bound = || spec.values.first()?.parse::<i64>().ok().map(i128::from);
        let between = |least, most| Self { range: Some((least, most)), ..Self::default() };
        Some(match &*spec.operator {
            "In" => Self { one_of: Some(values()), ..Self::default() },
            "NotIn" => Self { none_of: values(), ..Self::default() },
            "Exists" => Self::default(),
            "DoesNotExist" => Self { one_of: Some(BTreeSet::new()), ..Self::default() },
            "Gt" => between(bound()? + 1, i64::MAX.into()),
            "Gte" => between(bound()?, i64::MAX.into()),
            "Lt" => between(i64::MIN.into(), bound()? - 1),
            "Lte" => between(i64::MIN.into(), bound()?),
            _ => return None,
        })
    }

    fn narrow(&mut self, other: Self) {
        self.one_of = self.one_of.take().into_iter().chain(other.one_of).reduce(|a, b| &a & &b);
        self.none_of.extend(other.none_of);
        self.range = self.range.into_iter().chain(other.range).reduce(|a, b| (a.0.max(b.0), a.1.min(b.1)));
    }

    fn admits(&self, value: &str) -> bool {
        self.one_of.as_ref().is_none_or(|values| values.contains(value))
            && !self.none_of.contains(value)
            && self.is_in_range(value)
    }

    fn is_in_range(&self, value: &str) -> bool {
        self.range.is_none_or(|(least, most)| value.parse::<i64>().is_ok_and(|n| (least..=most).contains(&n.into())))
    }

    /// Karpenter asks only whether the merged requirement reads as `NotIn` or `DoesNotExist`, and a
    /// contradiction reads as the latter.
    fn admits_absence(&self) -> bool {
        match &self.one_of {
            Some(values) => !values.iter().any(|value| self.admits(value)),
            None => {
                self.range.is_some_and(|(least, most)| least > most)
                    || self.none_of.iter().any(|value| self.is_in_range(value))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(pairs: [(&str, &str); 2]) -> ClaimLabels {
        ClaimLabels::new(&StringMap(pairs.map(|(key, value)| (key.into(), value.into())).into()))
    }

    #[test]
    fn claims_that_differ_only_in_their_hostname_share_one_list() {
        let first = labels([("sharing-test", "a"), (HOSTNAME, "one")]);
        let second = labels([(HOSTNAME, "two"), ("sharing-test", "a")]);
        assert!(std::ptr::eq(&*first.0, &*second.0));
    }
}
