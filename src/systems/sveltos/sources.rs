//! The Flux sources that a profile deploys from. A new revision in one is a change that no generation shows.
//! <https://github.com/projectsveltos/addon-controller/blob/60c63580/controllers/handlers_resources.go#L596>

use serde::{Deserialize, de::IgnoredAny};

use super::{Sveltos, profile::Profile, summaries::Summaries, target::Reason};
use crate::{
    model::{Fault, Id, IdMap, Message, Name, Need, Resource, Rollout, Time},
    store::{Reader, Tracked},
    wire::{Conditions, Meta, Object, Raw, Secret, Stamp, Undecodable},
};

const fn source(kind: &'static str, plural: &'static str) -> Resource {
    Resource { group: "source.toolkit.fluxcd.io", kind, plural, versions: &["v1", "v1beta2"], namespaced: true }
}

pub static GIT_REPOSITORIES: Resource = source("GitRepository", "gitrepositories");
static OCI_REPOSITORIES: Resource = source("OCIRepository", "ocirepositories");
static BUCKETS: Resource = source("Bucket", "buckets");
pub static SOURCES: [&Resource; 3] = [&GIT_REPOSITORIES, &OCI_REPOSITORIES, &BUCKETS];

#[derive(PartialEq)]
pub struct Source {
    pub name: Name,
    revision: Tracked<Option<Secret>>,
    /// Flux also renews the artifact's time when it builds the same revision again, as after its own restart.
    was_seen_to_change: bool,
    /// Since when it has failed to fetch, and why.
    failure: Option<(Option<Time>, Option<Message>)>,
}

impl Source {
    pub fn changed(&self) -> Option<Time> {
        self.revision.changed
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    artifact: Option<Artifact>,
    conditions: Conditions,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Artifact {
    revision: Secret,
    last_update_time: Stamp,
}

pub struct SourceReader(pub &'static Resource);

impl Reader for SourceReader {
    type Facts = Source;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Source), Undecodable> {
        let Object::<Option<IgnoredAny>, Status> { metadata, status, .. } = raw.decode()?;
        let failure = status.conditions.find("Ready").filter(|it| it.is_false()).map(|it| (it.since(), it.message()));
        let source = Source {
            name: metadata.name(self.0.kind),
            revision: Tracked {
                value: status.artifact.as_ref().map(|artifact| artifact.revision),
                changed: status.artifact.and_then(|artifact| artifact.last_update_time.0),
            },
            was_seen_to_change: false,
            failure,
        };
        Ok((metadata, source))
    }

    fn inherit(&self, source: &mut Source, previous: &Source, _: Time) {
        if source.revision.value.is_none_or(|revision| previous.revision.value == Some(revision)) {
            (source.revision, source.was_seen_to_change) = (previous.revision, previous.was_seen_to_change);
        } else {
            source.was_seen_to_change = previous.revision.value.is_some();
        }
    }
}

/// The sources of one profile.
pub struct Sources<'a> {
    sveltos: &'a Sveltos,
    references: &'a [Name],
    /// Most clusters deployed again just after their source changed, so the change was a real one.
    caused_deployments: bool,
}

impl<'a> Sources<'a> {
    pub fn of(sveltos: &'a Sveltos, profile: &'a Profile, summaries: &Summaries<'_>) -> Self {
        let sources = Self { sveltos, references: &profile.sources, caused_deployments: false };
        let caused_deployments = !profile.sources.is_empty()
            && summaries.mostly_redeployed(|summary| {
                sources.newest(&summary.cluster)?.changed().filter(|changed| summary.spec_written < Some(*changed))
            });
        Self { caused_deployments, ..sources }
    }

    fn of_cluster(&self, cluster: &Name) -> impl Iterator<Item = (Id, Option<&'a Source>)> {
        self.references.iter().map(|name| {
            let id = name.or_in(cluster.namespace()).id();
            (id, self.sveltos.sources.iter().find_map(|table| table.find(id)))
        })
    }

    pub fn newest(&self, cluster: &Name) -> Option<&'a Source> {
        self.of_cluster(cluster).filter_map(|(_, source)| source).max_by_key(|source| source.changed())
    }

    /// Whether its revision is known to have changed, so that Sveltos has to deploy again.
    pub fn has_new_revision(&self, source: &Source) -> bool {
        source.was_seen_to_change || self.caused_deployments
    }

    /// While a source cannot be fetched, a change may be waiting in it. Returns since when each has failed.
    pub fn add_to(&self, rollout: &mut Rollout, clusters: impl Iterator<Item = &'a Name>) -> Vec<Option<Time>> {
        for resource in SOURCES.iter().filter(|it| self.references.iter().all(|name| name.kind() != it.kind)) {
            rollout.set_need(resource, Need::Unused);
        }
        let sources = IdMap::from_iter(clusters.flat_map(|cluster| self.of_cluster(cluster)));
        rollout.depends_on.extend(sources.keys());
        let failing = || sources.values().flatten().filter_map(|it| Some((&it.name, it.failure.as_ref()?)));
        rollout.error = failing()
            .min_by_key(|(name, _)| *name)
            .map(|(name, (_, message))| Fault::new(Reason::SourceFailed, message.clone()).blocked_by(&name.in_words()));
        rollout.may_be_outdated = rollout.error.is_some();
        failing().map(|(_, (since, _))| *since).collect()
    }
}
