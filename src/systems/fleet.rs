//! Rancher Fleet: a Bundle, whose status counts its clusters, and the BundleDeployments that name them.
//! `docs/systems/fleet.md` describes the result.

mod bundle;
mod demo;
mod deployment;
mod git_repo;
mod rollout;
mod summary;
mod unready;

use self::{bundle::BundleReader, deployment::DeploymentReader, git_repo::GitRepoReader};
use super::{Options, System, demo::DemoFleet};
use crate::{
    model::{Id, Input, Kind, Need, Pace, Reported, Resource, Rollout, Time},
    store::{Sink, Table, Unreadable},
};

const fn resource(kind: &'static str, plural: &'static str) -> Resource {
    Resource { group: "fleet.cattle.io", kind, plural, versions: &["v1alpha1"], namespaced: true }
}

pub static BUNDLES: Resource = resource("Bundle", "bundles");
pub static DEPLOYMENTS: Resource = resource("BundleDeployment", "bundledeployments");
pub static GIT_REPOS: Resource = resource("GitRepo", "gitrepos");

crate::reasons! {
    Reason:
    InstallFailed "failed to install"
    DeploymentFailed "failed to deploy"
    Deploying "yet to apply the change, or offline"
    NeverReady "not ready since the change"
    ResourcesNotReady "not ready"
    DependencyPending "waiting for a dependency"
    Queued "queued"
    AwaitingController "waiting for Fleet to take the change up"
    Paused "paused"
    OffSchedule "outside the schedule"
    HeldBack "held back by the rollout strategy"
}

crate::reasons! {
    Error:
    BundleError "Fleet cannot process the Bundle"
    GitRepoFailed "its source fails"
    CommitNotBundled "the latest commit has not reached the Bundle"
    ClusterFailing "Fleet reports errors"
    ClusterUnfinished "Fleet is waiting"
}

static BUNDLE: Kind = Kind {
    system: "fleet",
    name: BUNDLES.kind,
    plural: BUNDLES.plural,
    group: BUNDLES.group,
    namespaced: true,
    has_objects: true,
    has_versions: false,
    reported: Reported::Always,
    pace: Pace::SOFTWARE,
    inputs: &[
        Input::new(&BUNDLES, Need::Anchor),
        // Each cluster has a namespace of its own.
        Input { crosses_namespaces: true, ..Input::new(&DEPLOYMENTS, Need::Optional) },
        Input::new(&GIT_REPOS, Need::Optional),
    ],
    target_noun: "cluster",
    targets_are_clusters: true,
    reasons: &[Reason::TEXTS, Error::TEXTS],
};

pub fn systems() -> Vec<Box<dyn System>> {
    with(Options::default())
}

pub fn with(options: Options) -> Vec<Box<dyn System>> {
    vec![Box::new(Fleet {
        bundles: Table::new(&BUNDLES, BundleReader(options)),
        deployments: Table::new(&DEPLOYMENTS, DeploymentReader),
        repos: Table::new(&GIT_REPOS, GitRepoReader),
    })]
}

struct Fleet {
    bundles: Table<BundleReader>,
    deployments: Table<DeploymentReader>,
    repos: Table<GitRepoReader>,
}

impl System for Fleet {
    fn kinds(&self) -> Vec<&'static Kind> {
        vec![&BUNDLE]
    }

    fn tables(&mut self) -> Vec<&mut dyn Sink> {
        vec![&mut self.bundles, &mut self.deployments, &mut self.repos]
    }

    fn rollouts(&self) -> Vec<Id> {
        self.bundles.ids().collect()
    }

    fn evaluate(&self, id: Id, now: Time) -> Option<Rollout> {
        Some(match self.bundles.get(id)? {
            Ok(bundle) => rollout::evaluate(self, bundle, now),
            Err(Unreadable(name)) => Rollout::unreadable(&BUNDLE, name),
        })
    }

    fn demo(&self, fleet: &mut DemoFleet) {
        demo::play(fleet);
    }
}
