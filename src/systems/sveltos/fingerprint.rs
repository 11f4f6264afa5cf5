//! Reduces a profile's spec to a few hashes while it is being parsed, so that none of it is kept.
//!
//! A summary's copy of the spec has been through Go's types and the API server's defaulting, so the
//! two differ in form. Each value is hashed with its path and the hashes are added up, which makes
//! key order irrelevant. Empty and default values add nothing.

mod rules;

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor},
};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use self::rules::{Rule, feature_of, holds_references, is_policy};
use crate::{
    model::digest,
    wire::{IntOrString, List, Text, parse_go_duration},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum SyncMode {
    #[default]
    Continuous,
    DriftDetection,
    OneTime,
    DryRun,
}

/// The bit of a feature, by its `featureID`.
pub fn feature_bit(id: &str) -> u8 {
    match id {
        "Helm" => 1,
        "Resources" => 2,
        "Kustomize" => 4,
        _ => 0,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fingerprint {
    /// What ends up on the clusters.
    pub deployable: u64,
    /// Which clusters get it, and how. `syncMode` is left out, since it alone is patched into queued summaries.
    pub policy: u32,
    /// The fields of later releases. A copy may gain defaults there, or lose zeros.
    pub unknown: u16,
    /// The options that default to true and are turned off. Older releases drop these from the copy.
    pub opt_outs: u16,
}

impl Fingerprint {
    pub fn deploys_the_same(self, other: Self) -> bool {
        (self.deployable, self.unknown) == (other.deployable, other.unknown)
    }
}

/// What a ClusterPromotion copies into the profile of each stage, which has a selector of its own.
#[derive(Clone, Copy, PartialEq, Hash)]
pub struct Promoted {
    pub common: u64,
    /// `validateHealths`, to which a stage can add.
    pub checks: u64,
    pub unknown: u16,
}

/// What is kept of a `spec` or a `clusterProfileSpec`.
#[derive(Default)]
pub struct ProfileSpec {
    pub sync_mode: SyncMode,
    pub max_update: Option<IntOrString>,
    pub continue_on_conflict: bool,
    pub depends_on: List<Text>,
    /// The features that have something to deploy, as [`feature_bit`]s.
    pub features: u8,
    /// A hash of `extraLabels` and `extraAnnotations`, or 0 without any.
    pub extras: u16,
    tier: Option<i32>,
    /// What `validateHealths` and `clusterSelector` have added to the sums.
    checks: u64,
    selector: u64,
    deployable: Sums,
    policy: Sums,
}

impl ProfileSpec {
    const DEFAULT_TIER: i32 = 100;

    pub fn tier(&self) -> i32 {
        self.tier.filter(|tier| *tier != 0).unwrap_or(Self::DEFAULT_TIER)
    }

    /// The names, versions and values of its Helm charts, in any order.
    pub fn charts(&self) -> u16 {
        self.deployable.charts as u16
    }

    pub fn promoted(&self) -> Promoted {
        let Fingerprint { deployable, policy, unknown, .. } = self.fingerprint(false);
        let common = (deployable.wrapping_sub(self.checks), policy.wrapping_sub(self.selector as u32), self.sync_mode);
        Promoted { common: digest(common), checks: self.checks, unknown }
    }

    /// The controller forces a namespaced Profile's references into its own namespace.
    pub fn fingerprint(&self, namespaced: bool) -> Fingerprint {
        let total = |sums: &Sums| sums.values.wrapping_add(if namespaced { 0 } else { sums.namespaces });
        let max_update = self.max_update.as_ref().filter(|limit| **limit != IntOrString::Int(0));
        let typed = digest((max_update, self.tier(), self.continue_on_conflict, &self.depends_on));
        Fingerprint {
            deployable: total(&self.deployable),
            policy: total(&self.policy).wrapping_add(typed) as u32,
            unknown: self.deployable.unknown.wrapping_add(self.policy.unknown) as u16,
            opt_outs: self.deployable.opt_outs as u16,
        }
    }
}

#[derive(Default)]
struct Sums {
    values: u64,
    namespaces: u64,
    unknown: u64,
    opt_outs: u64,
    charts: u64,
}

/// One value of the spec, about to be added to the sums.
struct Node<'a> {
    sums: &'a mut Sums,
    path: u64,
    rule: Rule,
    /// Inside a field whose references the controller rewrites for a namespaced Profile.
    in_references: bool,
    in_charts: bool,
}

impl Node<'_> {
    fn add(&mut self, value: &[u8]) {
        let sum = match self.rule {
            Rule::Unknown => &mut self.sums.unknown,
            Rule::DefaultTrue => &mut self.sums.opt_outs,
            Rule::Namespace if self.in_references => &mut self.sums.namespaces,
            _ => &mut self.sums.values,
        };
        *sum = sum.wrapping_add(xxh3_64_with_seed(value, self.path));
        if self.in_charts && matches!(self.rule, Rule::Chart | Rule::Values) {
            self.sums.charts = self.sums.charts.wrapping_add(xxh3_64_with_seed(value, 0));
        }
    }

    fn child(&mut self, step: &[u8], rule: Rule) -> Node<'_> {
        Node {
            sums: self.sums,
            path: xxh3_64_with_seed(step, self.path),
            rule: if self.rule == Rule::Unknown { Rule::Unknown } else { rule },
            in_references: self.in_references,
            in_charts: self.in_charts,
        }
    }

    fn field(&mut self, key: &str) -> Node<'_> {
        let is_literal = matches!(self.rule, Rule::Literal | Rule::Values);
        let mut child = self.child(key.as_bytes(), if is_literal { Rule::Literal } else { Rule::of(key) });
        child.in_references |= holds_references(key);
        child.in_charts |= key == "helmCharts";
        child
    }
}

impl<'de> DeserializeSeed<'de> for Node<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Node<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E: Error>(mut self, value: bool) -> Result<(), E> {
        if value != (self.rule == Rule::DefaultTrue) {
            self.add(b"\0flag");
        }
        Ok(())
    }

    fn visit_u64<E: Error>(mut self, value: u64) -> Result<(), E> {
        if value != 0 && self.rule != Rule::DefaultNumber(value) {
            self.add(&value.to_le_bytes());
        }
        Ok(())
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<(), E> {
        self.visit_u64(value.cast_unsigned())
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<(), E> {
        self.visit_u64(value.to_bits())
    }

    fn visit_str<E: Error>(mut self, text: &str) -> Result<(), E> {
        if self.rule == Rule::Duration
            && let Some(nanoseconds) = parse_go_duration(text)
        {
            return self.visit_i64(nanoseconds);
        }
        match self.rule {
            Rule::Literal => self.add(text.as_bytes()),
            Rule::DefaultText(default) if text == default => {}
            _ if text.is_empty() => {}
            _ => self.add(text.as_bytes()),
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        let mut length = 0_u64;
        while items.next_element_seed(self.child(&length.to_le_bytes(), Rule::Plain))?.is_some() {
            length += 1;
        }
        // An item counts even if everything in it is empty.
        self.visit_u64(length)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<(), A::Error> {
        while let Some(key) = fields.next_key::<Key<'de>>()? {
            fields.next_value_seed(self.field(&key.0))?;
        }
        Ok(())
    }
}

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] std::borrow::Cow<'a, str>);

struct TopLevel;

impl<'de> Visitor<'de> for TopLevel {
    type Value = ProfileSpec;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a profile's spec")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<ProfileSpec, A::Error> {
        let mut spec = ProfileSpec::default();
        while let Some(Key(key)) = fields.next_key()? {
            match &*key {
                "syncMode" => spec.sync_mode = sync_mode(&fields.next_value::<Text>()?),
                "maxUpdate" => spec.max_update = fields.next_value()?,
                "tier" => spec.tier = fields.next_value()?,
                "continueOnConflict" => spec.continue_on_conflict = fields.next_value::<Option<bool>>()? == Some(true),
                "dependsOn" => spec.depends_on = fields.next_value()?,
                key => {
                    let (before, policy_before) = (spec.deployable.values, spec.policy.values);
                    let sums = if is_policy(key) { &mut spec.policy } else { &mut spec.deployable };
                    let mut root = Node { sums, path: 0, rule: Rule::Plain, in_references: false, in_charts: false };
                    fields.next_value_seed(root.field(key))?;
                    match key {
                        "validateHealths" => spec.checks = spec.deployable.values.wrapping_sub(before),
                        "clusterSelector" => spec.selector = spec.policy.values.wrapping_sub(policy_before),
                        _ => {}
                    }
                    if spec.deployable.values != before {
                        spec.features |= feature_bit(feature_of(key));
                        if matches!(key, "extraLabels" | "extraAnnotations") {
                            let hash = spec.deployable.values.wrapping_sub(before) as u16;
                            spec.extras = spec.extras.wrapping_add(hash).max(1);
                        }
                    }
                }
            }
        }
        Ok(spec)
    }
}

fn sync_mode(text: &str) -> SyncMode {
    match text {
        "ContinuousWithDriftDetection" => SyncMode::DriftDetection,
        "OneTime" => SyncMode::OneTime,
        "DryRun" => SyncMode::DryRun,
        _ => SyncMode::Continuous,
    }
}

impl<'de> Deserialize<'de> for ProfileSpec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(TopLevel)
    }
}
