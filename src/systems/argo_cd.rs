//! Argo CD: an ApplicationSet and its Applications, each of which compares and syncs by itself.
//! `docs/systems/argo-cd.md` describes the result.

mod application;
mod demo;
mod fingerprint;
mod project;
mod rollout;
mod set;
mod status;
mod target;

use std::time::Duration;

use self::{application::ApplicationReader, project::ProjectReader, set::SetReader};
use super::{Options, System, demo::DemoFleet};
use crate::{
    model::{Id, Input, Kind, Need, Pace, Reported, Resource, Rollout, Time},
    store::{Sink, Table, Unreadable},
};

/// Five polls at Argo CD's default period and jitter.
pub const STALE_AFTER: Duration = Duration::from_mins(15);

const fn resource(kind: &'static str, plural: &'static str) -> Resource {
    Resource { group: "argoproj.io", kind, plural, versions: &["v1alpha1"], namespaced: true }
}

pub static APPLICATION_SETS: Resource = resource("ApplicationSet", "applicationsets");
pub static APPLICATIONS: Resource = resource("Application", "applications");
pub static PROJECTS: Resource = resource("AppProject", "appprojects");

crate::reasons! {
    Reason:
    ComparisonFailed "cannot be compared"
    InvalidSpec "with an invalid spec"
    SyncFailed "failed to sync"
    HookFailed "with a failed hook"
    Degraded "degraded since the sync"
    Syncing "syncing"
    AwaitingHealth "not yet healthy"
    Withdrawing "being deleted"
    AwaitingController "waiting for Argo CD to take the change up"
    AwaitingRevision "yet to notice the new revision"
    AwaitingSet "yet to get the set's template"
    Queued "queued"
    ManualSync "waiting for a manual sync"
    PruneNeeded "waiting for resources to be pruned"
    SyncWindow "outside a sync window"
    NoStep "in no step of the strategy"
    BehindPaused "behind a step that is held"
    UpdatesOff "not updated, by the set's policy"
    SkipReconcile "marked skip-reconcile"
    Suspended "with a suspended workload"
    Drifted "drifted"
    Unhealthy "unhealthy"
    Stale "no longer reconciled"
}

crate::reasons! {
    Error:
    GenerationFailed "the set cannot generate its Applications"
    EditPending "the latest edit has changed no Application yet"
}

/// Projects are in Argo CD's own namespace, wherever the Applications are.
const WINDOWS: Input = Input { crosses_namespaces: true, ..Input::new(&PROJECTS, Need::Optional) };

const fn kind(resource: &'static Resource, reported: Reported, inputs: &'static [Input]) -> Kind {
    Kind {
        system: "argo-cd",
        name: resource.kind,
        plural: resource.plural,
        group: resource.group,
        namespaced: true,
        has_objects: true,
        has_versions: true,
        reported,
        pace: Pace::SOFTWARE,
        inputs,
        target_noun: "application",
        targets_are_clusters: false,
        reasons: &[Reason::TEXTS, Error::TEXTS],
    }
}

static APPLICATION_SET: Kind = kind(
    &APPLICATION_SETS,
    Reported::WherePermitted,
    &[Input::new(&APPLICATION_SETS, Need::Anchor), Input::new(&APPLICATIONS, Need::Required), WINDOWS],
);
static APPLICATION: Kind =
    kind(&APPLICATIONS, Reported::OnRequest, &[Input::new(&APPLICATIONS, Need::Anchor), WINDOWS]);

pub fn systems() -> Vec<Box<dyn System>> {
    with(Options::default())
}

pub fn with(options: Options) -> Vec<Box<dyn System>> {
    let stale_after = options.argo_cd_stale_after.map_or(Some(STALE_AFTER), |limit| limit.duration());
    vec![Box::new(ArgoCd {
        sets: Table::new(&APPLICATION_SETS, SetReader),
        applications: Table::new(&APPLICATIONS, ApplicationReader { stale_after }),
        projects: Table::new(&PROJECTS, ProjectReader),
        stale_after,
    })]
}

struct ArgoCd {
    sets: Table<SetReader>,
    applications: Table<ApplicationReader>,
    projects: Table<ProjectReader>,
    stale_after: Option<Duration>,
}

impl System for ArgoCd {
    fn kinds(&self) -> Vec<&'static Kind> {
        vec![&APPLICATION_SET, &APPLICATION]
    }

    fn tables(&mut self) -> Vec<&mut dyn Sink> {
        vec![&mut self.sets, &mut self.applications, &mut self.projects]
    }

    fn rollouts(&self) -> Vec<Id> {
        self.sets.ids().chain(self.applications.ids()).collect()
    }

    fn evaluate(&self, id: Id, now: Time) -> Option<Rollout> {
        Some(match self.sets.get(id) {
            Some(Ok(set)) => rollout::of_set(self, set, now),
            Some(Err(Unreadable(name))) => Rollout::unreadable(&APPLICATION_SET, name),
            None => match self.applications.get(id)? {
                Ok(application) => rollout::of_application(self, application, now),
                Err(Unreadable(name)) => Rollout::unreadable(&APPLICATION, name),
            },
        })
    }

    fn demo(&self, fleet: &mut DemoFleet) {
        demo::play(fleet);
    }
}
