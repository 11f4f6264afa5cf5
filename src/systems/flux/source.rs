//! Cuts a GitRepository, an OCIRepository or a HelmChart down to its artifact's revision and its failure.

use serde::Deserialize;

use super::{CHARTS, GIT_REPOSITORIES, OCI_REPOSITORIES};
use crate::{
    model::{Header, Id, Message, Name, Time},
    store::Reader,
    wire::{Conditions, Meta, Object, Raw, Stamp, StringMap, Text, Undecodable, or_default},
};

#[derive(PartialEq)]
pub struct Source {
    pub header: Header,
    pub is_suspended: bool,
    pub observed_generation: i64,
    pub artifact: Option<Artifact>,
    /// It has seen a newer revision, and not stored it yet.
    pub is_outdated: bool,
    /// Why it cannot be fetched, and since when.
    pub failure: Option<(Option<Message>, Option<Time>)>,
    pub edited: Option<Time>,
    /// For a chart: the repository that it comes from, and the revision of that which it has seen.
    pub upstream: Option<(Name, Option<Message>)>,
}

#[derive(Clone, PartialEq)]
pub struct Artifact {
    pub revision: Message,
    /// The commit that an OCI artifact says it was built from.
    pub origin: Option<Message>,
    pub stored: Option<Time>,
}

impl Source {
    pub fn revision(&self) -> Option<&Message> {
        Some(&self.artifact.as_ref()?.revision)
    }

    /// Whether its revision is the one to have. A suspended source observes no generation.
    pub fn is_settled(&self) -> bool {
        let is_lagging = Some(self.observed_generation) < self.header.generation && !self.is_suspended;
        self.artifact.is_some() && !self.is_outdated && !is_lagging
    }
}

/// Holds the kind.
pub struct SourceReader(pub &'static str);

impl Reader for SourceReader {
    type Facts = Source;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Source), Undecodable> {
        let Object::<Spec, Status> { metadata, spec, status } = raw.decode()?;
        let Status { conditions, artifact, .. } = &status;
        let ready = conditions.find("Ready");
        // `Ready` turns Unknown for each retry, and these do not.
        let lasting =
            ["FetchFailed", "Stalled"].into_iter().filter_map(|it| conditions.find(it)).find(|it| it.is_true());
        let failure = lasting.or(ready.filter(|ready| ready.is_false()));
        let source = Source {
            header: metadata.header(self.0),
            is_suspended: spec.suspend,
            // The status's own does not move on a failure that will be retried.
            observed_generation: failure
                .and_then(|it| it.observed_generation)
                .unwrap_or(-1)
                .max(status.observed_generation),
            artifact: Message::own(&artifact.revision).map(|revision| Artifact {
                revision,
                origin: artifact.metadata.get("org.opencontainers.image.revision").and_then(Message::own),
                stored: artifact.last_update_time.0,
            }),
            is_outdated: conditions.is_true("ArtifactOutdated"),
            failure: failure.map(|condition| (condition.message(), condition.since())),
            edited: metadata.spec_written(),
            upstream: spec
                .source_ref
                .name(&metadata)
                .map(|name| (name, Message::own(&status.observed_source_artifact_revision))),
        };
        Ok((metadata, source))
    }

    fn parent(&self, _: &Meta, source: Option<&Source>) -> Option<Id> {
        Some(source?.upstream.as_ref()?.0.id())
    }

    /// A restart of source-controller drops the artifact, and brings it back with a new time.
    fn inherit(&self, source: &mut Source, previous: &Source, _: Time) {
        if source.revision().is_none_or(|revision| Some(revision) == previous.revision()) {
            source.artifact.clone_from(&previous.artifact);
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Reference {
    kind: Text,
    name: Text,
    namespace: Text,
}

impl Reference {
    /// `None` for a kind that is not watched, such as a Bucket.
    pub fn name(&self, owner: &Meta) -> Option<Name> {
        let resource = [&GIT_REPOSITORIES, &OCI_REPOSITORIES, &CHARTS].into_iter().find(|it| self.kind == it.kind)?;
        Some(self.of_kind(resource.kind, owner))
    }

    pub fn of_kind(&self, kind: &'static str, owner: &Meta) -> Name {
        Name::new(kind, &self.namespace, &self.name).or_in(&owner.namespace)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    #[serde(deserialize_with = "or_default")]
    suspend: bool,
    #[serde(deserialize_with = "or_default")]
    source_ref: Reference,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    #[serde(deserialize_with = "or_default")]
    observed_generation: i64,
    conditions: Conditions,
    #[serde(deserialize_with = "or_default")]
    artifact: StoredArtifact,
    observed_source_artifact_revision: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StoredArtifact {
    revision: Text,
    last_update_time: Stamp,
    metadata: StringMap,
}
