//! Hashes of the parts of a spec, which are equal where Argo CD finds the parts equal. Helm values are never kept.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor},
};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::{
    model::digest,
    wire::{List, Text},
};

/// Of any JSON value. Go leaves out fields that are empty, zero or false, so those count as absent.
/// <https://github.com/argoproj/argo-cd/blob/37ee009/util/argo/argo.go> (`NormalizeSource`)
#[derive(Clone, Copy, Default, PartialEq, Hash)]
pub struct Fingerprint {
    hash: u64,
    /// It holds a template's `{{`, so what it renders to is not known.
    pub is_templated: bool,
}

impl<'de> Deserialize<'de> for Fingerprint {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Hasher { keeps_zeros: false }.deserialize(deserializer)
    }
}

#[derive(Clone, Copy)]
struct Hasher {
    /// Within `valuesObject`, which Go copies as it is. A null still goes, since the status is written by merge patch.
    keeps_zeros: bool,
}

impl Hasher {
    fn finish<E>(self, hash: u64, is_zero: bool, is_templated: bool) -> Result<Fingerprint, E> {
        Ok(Fingerprint { hash: if is_zero && !self.keeps_zeros { 0 } else { hash | 1 }, is_templated })
    }
}

impl<'de> DeserializeSeed<'de> for Hasher {
    type Value = Fingerprint;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Fingerprint, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Hasher {
    type Value = Fingerprint;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E: Error>(self) -> Result<Fingerprint, E> {
        Ok(Fingerprint::default())
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Fingerprint, E> {
        self.finish(digest(value), !value, false)
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Fingerprint, E> {
        self.finish(digest(value), value == 0, false)
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Fingerprint, E> {
        self.finish(digest(value), value == 0, false)
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Fingerprint, E> {
        self.finish(digest(value.to_bits()), false, false)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Fingerprint, E> {
        self.finish(xxh3_64(text.as_bytes()), text.is_empty(), text.contains("{{"))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Fingerprint, A::Error> {
        let (mut hash, mut is_templated) = (0, false);
        while let Some(item) = items.next_element_seed(self)? {
            (hash, is_templated) = (digest((hash, item.hash)), is_templated || item.is_templated);
        }
        self.finish(hash, hash == 0, is_templated)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Fingerprint, A::Error> {
        let (mut hash, mut is_templated) = (0_u64, false);
        while let Some(key) = fields.next_key::<Text>()? {
            let value = fields.next_value_seed(Self { keeps_zeros: self.keeps_zeros || key == "valuesObject" })?;
            if value.hash != 0 {
                hash = hash.wrapping_add(xxh3_64_with_seed(key.as_bytes(), value.hash));
            }
            is_templated |= value.is_templated || key.contains("{{");
        }
        self.finish(hash, hash == 0, is_templated)
    }
}

/// One source, field by field, so that a template's literal fields can be compared with an Application's.
#[derive(Clone, Copy, Default, PartialEq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Source {
    #[serde(rename = "repoURL")]
    repo_url: Fingerprint,
    target_revision: Fingerprint,
    chart: Fingerprint,
    path: Fingerprint,
    helm: Fingerprint,
    kustomize: Fingerprint,
    directory: Fingerprint,
    plugin: Fingerprint,
}

impl Source {
    /// Sources on one track resolve to the same revision, sooner or later.
    pub fn track(&self) -> u64 {
        digest((self.repo_url, self.target_revision, self.chart))
    }

    fn fields(&self) -> [Fingerprint; 8] {
        let Self { repo_url, target_revision, chart, path, helm, kustomize, directory, plugin } = *self;
        [repo_url, target_revision, chart, path, helm, kustomize, directory, plugin]
    }

    /// Whether this source can have been rendered from the template.
    pub fn fits(&self, template: &Self) -> bool {
        self.fields().into_iter().zip(template.fields()).all(|(own, wanted)| wanted.is_templated || own == wanted)
    }
}

/// A `sources` that is not empty overrides `source`.
pub fn sources<'a>(one: &'a Option<Source>, many: &'a List<Source>) -> &'a [Source] {
    if many.is_empty() { one.as_slice() } else { many }
}
