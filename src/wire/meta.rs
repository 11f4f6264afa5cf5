use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, de::IgnoredAny};
use serde_json::value::RawValue;

use super::{List, Stamp, StringMap, Text, or_default};
use crate::model::{Deadline, Header, Name, Time, clean_name, digest};

/// An object's metadata. It lives only while the object is being read.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meta {
    pub name: Text,
    pub namespace: Text,
    pub uid: Text,
    pub resource_version: Text,
    pub generation: Option<i64>,
    pub labels: StringMap,
    pub annotations: StringMap,
    pub finalizers: List<Text>,
    pub owner_references: List<Owner>,
    creation_timestamp: Stamp,
    deletion_timestamp: Option<Stamp>,
    managed_fields: List<Write>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Owner {
    pub kind: Text,
    pub name: Text,
    pub uid: Text,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Write {
    time: Stamp,
    #[serde(rename = "fieldsV1", deserialize_with = "or_default")]
    fields: WrittenFields,
}

#[derive(Default, Deserialize)]
struct WrittenFields {
    #[serde(rename = "f:metadata")]
    metadata: Option<IgnoredAny>,
    #[serde(rename = "f:spec")]
    spec: Option<IgnoredAny>,
    #[serde(rename = "f:status")]
    status: Option<IgnoredAny>,
}

impl Meta {
    pub fn name(&self, kind: &'static str) -> Name {
        Name::new(kind, &self.namespace, &self.name)
    }

    pub fn created(&self) -> Option<Time> {
        self.creation_timestamp.0
    }

    pub fn is_deleting(&self) -> bool {
        self.deletion_timestamp.is_some()
    }

    pub fn deleted(&self) -> Option<Time> {
        self.deletion_timestamp?.0
    }

    pub fn owner(&self, kind: &str) -> Option<&Owner> {
        self.owner_references.iter().find(|owner| owner.kind == kind)
    }

    /// The last write by a manager of the spec. That manager's other edits move it too, and an edit
    /// that only removes fields may not. Most dumps lack it, except for a first generation.
    pub fn spec_written(&self) -> Option<Time> {
        let first = self.created().filter(|_| self.generation == Some(1));
        first.or_else(|| self.written(|fields| fields.spec))
    }

    pub fn status_written(&self) -> Option<Time> {
        self.written(|fields| fields.status)
    }

    /// The last write by a manager of labels, annotations or finalizers.
    pub fn metadata_written(&self) -> Option<Time> {
        self.written(|fields| fields.metadata)
    }

    pub fn last_written(&self) -> Option<Time> {
        self.written(|_| Some(IgnoredAny))
    }

    fn written(&self, part: impl Fn(&WrittenFields) -> Option<IgnoredAny>) -> Option<Time> {
        let writes = self.managed_fields.iter().filter(|write| part(&write.fields).is_some());
        writes.filter_map(|write| write.time.0).max()
    }

    /// For an object that is a rollout of the named kind.
    pub fn header(&self, kind: &'static str) -> Header {
        let name = self.name(kind);
        let deadline = self.annotations.get(Deadline::ANNOTATION).map(|text| text.parse().ok());
        Header {
            name,
            uid: digest(&self.uid),
            generation: self.generation,
            deleting: self.is_deleting(),
            labels: self.labels.iter().map(|(key, value)| (key.into(), clean_name(value).into())).collect(),
            deadline: deadline.flatten(),
            deadline_is_malformed: deadline == Some(None),
        }
    }
}

/// What lets an undecodable object be tracked, be joined to its rollout, and have its deletion seen.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Identity {
    name: Text,
    #[serde(default)]
    namespace: Text,
    #[serde(default)]
    resource_version: Lenient<Text>,
    #[serde(default)]
    labels: Lenient<BTreeMap<Text, Lenient<Text>>>,
    #[serde(default)]
    owner_references: Lenient<Vec<Lenient<Owner>>>,
}

impl From<Identity> for Meta {
    fn from(Identity { name, namespace, resource_version, labels, owner_references }: Identity) -> Self {
        Self {
            name,
            namespace,
            resource_version: resource_version.0,
            labels: StringMap(labels.0.into_iter().map(|(key, Lenient(value))| (key.0, value.0)).collect()),
            owner_references: List(owner_references.0.into_iter().map(|owner| owner.0).collect()),
            ..Self::default()
        }
    }
}

/// A value of the wrong type reads as the default.
#[derive(Default)]
struct Lenient<T>(T);

impl<'de, T: Deserialize<'de> + Default> Deserialize<'de> for Lenient<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(serde_json::from_str(<&RawValue>::deserialize(deserializer)?.get()).unwrap_or_default()))
    }
}
