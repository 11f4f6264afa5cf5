//! A BundleDeployment: one Bundle on one cluster. Its options hold Helm values, and are never read.
//! <https://github.com/rancher/fleet/blob/3b2c622/internal/cmd/controller/summary/summary.go>

use std::time::Duration;

use serde::Deserialize;

use super::{
    BUNDLES, DEPLOYMENTS, Reason,
    unready::{UnreadyResource, awaited_bundles, name_resources},
};
use crate::{
    model::{Id, Message, Name, State, Target, Time},
    store::Reader,
    systems::mentions::named,
    wire::{Condition, Conditions, List, Meta, Object, Raw, Secret, Undecodable},
};

/// At first sight, a cluster that turned unready later than this after a change may have worked with it. A new
/// message moves the time of `Ready` too, so that is no proof.
const LONGEST_START: Duration = Duration::from_mins(15);

#[derive(PartialEq)]
pub struct Deployment {
    pub cluster: Name,
    pub is_deleting: bool,
    stage: Stage,
    hold: Option<Reason>,
    applied: Option<Secret>,
    /// Whether it has been ready with what it has applied, if that is known.
    has_worked: Option<bool>,
    /// When it reached its stage.
    since: Option<Time>,
    pub ready_since: Option<Time>,
    message: Option<Message>,
    blocked_by: Option<Message>,
    /// The Bundles that it waits for.
    pub awaited: Box<[Id]>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// Fleet holds the latest content back.
    Staged,
    Released,
    AwaitsDependency,
    Failed(Reason),
    Unready,
    Ready,
}

impl Deployment {
    /// When it became ready with the latest content.
    pub fn finished(&self) -> Option<Time> {
        self.since.filter(|_| self.stage == Stage::Ready)
    }

    pub fn is_ready(&self) -> bool {
        self.stage == Stage::Ready
    }

    /// It counts against `maxUnavailable`, and nobody has told it to wait.
    pub fn is_busy(&self) -> bool {
        !matches!(self.stage, Stage::Staged | Stage::Ready) && !self.is_held()
    }

    pub fn is_held(&self) -> bool {
        self.hold.is_some() && !matches!(self.stage, Stage::Ready | Stage::Unready)
    }

    /// `queue` is the state and reason of a cluster that has not been released the change. With `is_stale`,
    /// even what is staged is older than the change.
    pub fn target(&self, queue: (State, Reason), is_stale: bool) -> Target {
        let (state, reason) = match (self.stage, self.hold) {
            (_, Some(hold)) if is_stale || self.is_held() => (State::Paused, hold),
            (Stage::Ready | Stage::Unready, _) if is_stale => return Target::new(&self.cluster, queue.0, queue.1),
            (Stage::Ready, _) => return Target::updated(&self.cluster).since(self.since),
            (Stage::Unready, _) if self.has_worked != Some(false) => (State::NotReady, Reason::ResourcesNotReady),
            (Stage::Unready, _) => (State::Updating, Reason::NeverReady),
            (Stage::Failed(reason), _) => (State::Failed, reason),
            (Stage::AwaitsDependency, _) => (State::Waiting, Reason::DependencyPending),
            (Stage::Released, _) => (State::Updating, Reason::Deploying),
            (Stage::Staged, _) => queue,
        };
        let target = Target::new(&self.cluster, state, reason)
            .current(state == State::NotReady && self.has_worked == Some(true))
            .since(self.since);
        target.saying(self.message.as_ref()).held_up_by(self.blocked_by.as_ref())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    paused: Option<bool>,
    off_schedule: Option<bool>,
    #[serde(rename = "deploymentID")]
    released: Option<Secret>,
    #[serde(rename = "stagedDeploymentID")]
    staged: Option<Secret>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    #[serde(rename = "appliedDeploymentID")]
    applied: Option<Secret>,
    ready: Option<bool>,
    non_ready_status: List<UnreadyResource>,
    conditions: Conditions,
}

fn label<'a>(meta: &'a Meta, name: &str) -> Option<&'a str> {
    meta.labels.get_under("fleet.cattle.io/", name)
}

pub struct DeploymentReader;

impl Reader for DeploymentReader {
    type Facts = Deployment;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Deployment), Undecodable> {
        let Object::<Spec, Status> { metadata, spec, status } = raw.decode()?;
        let if_false = |r#type| status.conditions.find(r#type).filter(|condition| condition.is_false());
        let awaited = if_false("Deployed").and_then(|deployed| awaited_bundles(deployed.raw_message()));
        // The agent records a chart that Helm refuses for good as applied.
        // <https://github.com/rancher/fleet/blob/3b2c622/internal/cmd/agent/deployer/deployer.go>
        let (stage, condition) = match (if_false("Deployed"), if_false("Installed")) {
            _ if spec.released.is_none() || spec.staged.is_some_and(|staged| spec.released != Some(staged)) => {
                (Stage::Staged, None)
            }
            (Some(deployed), _) if status.applied != spec.released => (
                if awaited.is_some() { Stage::AwaitsDependency } else { Stage::Failed(Reason::DeploymentFailed) },
                Some(deployed),
            ),
            _ if status.applied != spec.released => (Stage::Released, None),
            (_, Some(installed)) => (Stage::Failed(Reason::InstallFailed), Some(installed)),
            _ if status.ready == Some(true) => (Stage::Ready, None),
            _ => (Stage::Unready, if_false("Ready")),
        };
        let awaited = awaited.filter(|_| stage == Stage::AwaitsDependency).unwrap_or_default();
        let changed = |r#type| status.conditions.find(r#type).and_then(Condition::since);
        let delivered = metadata.spec_written().max(changed("Deployed"));
        let namespace = label(&metadata, "bundle-namespace").unwrap_or_default();
        let deployment = Deployment {
            cluster: self.stands_for(&metadata).unwrap_or_else(|| metadata.name(DEPLOYMENTS.kind)),
            is_deleting: metadata.is_deleting(),
            stage,
            hold: [(spec.paused, Reason::Paused), (spec.off_schedule, Reason::OffSchedule)]
                .into_iter()
                .find_map(|(is_set, reason)| is_set?.then_some(reason)),
            applied: status.applied,
            has_worked: match stage {
                Stage::Unready if changed("Ready") > delivered.map(|at| at.plus(LONGEST_START)) => None,
                stage => Some(stage == Stage::Ready),
            },
            since: match stage {
                Stage::Ready | Stage::Unready => changed("Ready").max(delivered),
                // Each new error text moves the condition's time.
                _ => metadata.spec_written().or(condition.and_then(Condition::since)),
            },
            ready_since: changed("Ready"),
            message: condition.and_then(Condition::message),
            blocked_by: named("Bundle", &awaited)
                .or_else(|| name_resources(&status.non_ready_status).filter(|_| stage == Stage::Unready)),
            awaited: awaited.iter().map(|name| Id::of(BUNDLES.kind, namespace, name)).collect(),
        };
        Ok((metadata, deployment))
    }

    fn parent(&self, meta: &Meta, _: Option<&Deployment>) -> Option<Id> {
        Some(Id::of(BUNDLES.kind, label(meta, "bundle-namespace")?, label(meta, "bundle-name")?))
    }

    fn stands_for(&self, meta: &Meta) -> Option<Name> {
        Some(Name::new("Cluster", label(meta, "cluster-namespace")?, label(meta, "cluster")?))
    }

    fn inherit(&self, deployment: &mut Deployment, previous: &Deployment, _: Time) {
        let before = if deployment.applied == previous.applied { previous.has_worked } else { Some(false) };
        deployment.has_worked = if deployment.stage == Stage::Ready { Some(true) } else { before };
    }
}
