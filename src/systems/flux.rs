//! Flux: a source's revision, and the Kustomizations and HelmReleases that should have applied it.
//! `docs/systems/flux.md` describes the result.

mod consumer;
mod demo;
mod kustomization;
mod release;
mod rollout;
mod source;
mod target;

use self::{
    consumer::Consumer,
    kustomization::KustomizationReader,
    release::ReleaseReader,
    source::{Source, SourceReader},
};
use super::{System, demo::DemoFleet};
use crate::{
    model::{Id, Input, Kind, Name, Need, Pace, Reported, Resource, Rollout, Time},
    store::{Sink, Table, Unreadable},
};

const fn source(kind: &'static str, plural: &'static str) -> Resource {
    Resource { group: "source.toolkit.fluxcd.io", kind, plural, versions: &["v1"], namespaced: true }
}

pub static GIT_REPOSITORIES: Resource = source("GitRepository", "gitrepositories");
pub static OCI_REPOSITORIES: Resource = source("OCIRepository", "ocirepositories");
pub static CHARTS: Resource = source("HelmChart", "helmcharts");
pub static KUSTOMIZATIONS: Resource =
    Resource { group: "kustomize.toolkit.fluxcd.io", ..source("Kustomization", "kustomizations") };
pub static RELEASES: Resource =
    Resource { group: "helm.toolkit.fluxcd.io", versions: &["v2"], ..source("HelmRelease", "helmreleases") };

crate::reasons! {
    Reason:
    BuildFailed "cannot be built"
    ApplyFailed "failed to apply"
    HealthCheckFailed "failed a health check"
    ReleaseFailed "failed to install or upgrade"
    RolledBack "failed and rolled back"
    SourceFailed "without a working source"
    Reconciling "being applied"
    DependencyPending "waiting for a dependency"
    DependencyMissing "waiting for a dependency that does not exist"
    DependencyCycle "in a cycle of dependencies"
    AwaitingSource "waiting for a source"
    AwaitingParent "waiting for a Kustomization to apply the revision"
    AwaitingController "waiting for Flux to take the revision up"
    Suspended "suspended"
    BehindSuspended "behind a suspended object"
}

crate::reasons! {
    Error:
    FetchFailed "the source cannot be fetched"
    SourceSuspended "newer revisions are not fetched, and may be pending"
}

/// A consumer may use a source, or be applied by a Kustomization, in any namespace.
const fn anywhere(resource: &'static Resource, need: Need) -> Input {
    Input { crosses_namespaces: true, ..Input::new(resource, need) }
}

/// `IfPresent` rises to `IfServed` for a rollout that refers to such an object.
const fn inputs(git: Need, oci: Need, kustomizations: Need, releases: Need) -> [Input; 5] {
    [
        anywhere(&GIT_REPOSITORIES, git),
        anywhere(&OCI_REPOSITORIES, oci),
        anywhere(&KUSTOMIZATIONS, kustomizations),
        anywhere(&RELEASES, releases),
        anywhere(&CHARTS, Need::IfPresent),
    ]
}

const fn kind(resource: &'static Resource, inputs: &'static [Input]) -> Kind {
    Kind {
        system: "flux",
        name: resource.kind,
        plural: resource.plural,
        group: resource.group,
        namespaced: true,
        has_objects: true,
        has_versions: true,
        reported: Reported::WherePermitted,
        pace: Pace::SOFTWARE,
        inputs,
        target_noun: "target",
        targets_are_clusters: false,
        reasons: &[Reason::TEXTS, Error::TEXTS],
    }
}

static GIT_REPOSITORY: Kind =
    kind(&GIT_REPOSITORIES, &inputs(Need::Anchor, Need::IfPresent, Need::IfServed, Need::IfPresent));
static OCI_REPOSITORY: Kind =
    kind(&OCI_REPOSITORIES, &inputs(Need::IfPresent, Need::Anchor, Need::IfServed, Need::IfPresent));
static RELEASE: Kind = Kind {
    reported: Reported::OnRequest,
    target_noun: "release",
    ..kind(&RELEASES, &inputs(Need::IfPresent, Need::IfPresent, Need::IfPresent, Need::Anchor))
};

pub fn systems() -> Vec<Box<dyn System>> {
    let sources = |resource: &'static Resource| Table::new(resource, SourceReader(resource.kind));
    vec![Box::new(Flux {
        git_repositories: sources(&GIT_REPOSITORIES),
        oci_repositories: sources(&OCI_REPOSITORIES),
        charts: sources(&CHARTS),
        kustomizations: Table::new(&KUSTOMIZATIONS, KustomizationReader),
        releases: Table::new(&RELEASES, ReleaseReader),
    })]
}

struct Flux {
    git_repositories: Table<SourceReader>,
    oci_repositories: Table<SourceReader>,
    charts: Table<SourceReader>,
    kustomizations: Table<KustomizationReader>,
    releases: Table<ReleaseReader>,
}

type Found<'a, Facts> = Option<Result<&'a Facts, &'a Unreadable>>;

impl Flux {
    /// An id holds its kind, so at most one table has it.
    fn source(&self, name: &Name) -> Found<'_, Source> {
        [&self.git_repositories, &self.oci_repositories, &self.charts].iter().find_map(|table| table.get(name.id()))
    }

    fn consumer(&self, name: &Name) -> Found<'_, Consumer> {
        self.kustomizations.get(name.id()).or_else(|| self.releases.get(name.id()))
    }

    fn consumers(&self, key: Id) -> impl Iterator<Item = Result<&Consumer, &Unreadable>> {
        self.kustomizations.children(key).chain(self.releases.children(key))
    }
}

impl System for Flux {
    fn kinds(&self) -> Vec<&'static Kind> {
        vec![&GIT_REPOSITORY, &OCI_REPOSITORY, &RELEASE]
    }

    fn tables(&mut self) -> Vec<&mut dyn Sink> {
        let Self { git_repositories, oci_repositories, charts, kustomizations, releases } = self;
        vec![git_repositories, oci_repositories, charts, kustomizations, releases]
    }

    fn rollouts(&self) -> Vec<Id> {
        self.git_repositories.ids().chain(self.oci_repositories.ids()).chain(self.releases.ids()).collect()
    }

    fn evaluate(&self, id: Id, _: Time) -> Option<Rollout> {
        let repositories = [(&GIT_REPOSITORY, &self.git_repositories), (&OCI_REPOSITORY, &self.oci_repositories)];
        Some(match repositories.into_iter().find_map(|(kind, table)| Some((kind, table.get(id)?))) {
            Some((kind, Ok(source))) => rollout::of_source(self, kind, source),
            Some((kind, Err(Unreadable(name)))) => Rollout::unreadable(kind, name),
            None => match self.releases.get(id)? {
                Ok(release) => rollout::of_release(self, release),
                Err(Unreadable(name)) => Rollout::unreadable(&RELEASE, name),
            },
        })
    }

    fn demo(&self, fleet: &mut DemoFleet) {
        demo::play(fleet);
    }
}
