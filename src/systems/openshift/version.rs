//! The facts of a ClusterVersion.
//! <https://github.com/openshift/cluster-version-operator/blob/6e719331fb58/pkg/cvo/status.go>

use compact_str::CompactString;
use serde::Deserialize;

use super::CLUSTER_VERSIONS;
use crate::{
    model::{Fault, Header, Time, Versions, digest},
    store::Reader,
    wire::{Condition, Conditions, List, Meta, Object, Raw, Stamp, Text, Undecodable, Writes, or_default},
};

crate::reasons! {
    Error:
    ReleaseRefused "the requested release was refused"
    InvalidRequest "the requested update is invalid"
    UpdateFailing "the update is failing"
    StillApplying "the cluster version operator is still applying the release"
}

#[derive(PartialEq)]
pub struct ClusterVersion {
    pub header: Header,
    pub observed_generation: Option<i64>,
    /// The accepted release, which operators are compared with.
    pub desired: Release,
    /// The newest entry of the history.
    pub latest: Option<Update>,
    pub last_completed: CompactString,
    /// The hash of a request that has not been accepted.
    pub pending_request: Option<u64>,
    pub is_loading: bool,
    pub refused_since: Option<Time>,
    pub error: Option<Fault>,
    /// For when no operator accounts for an update that goes on.
    pub obstacle: Option<Fault>,
    pub writes: Writes,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Update {
    pub is_running: bool,
    pub is_install: bool,
    /// To another image of the same version, as in a migration to multi-arch.
    pub keeps_version: bool,
    pub started: Option<Time>,
    pub completed: Option<Time>,
}

impl ClusterVersion {
    pub fn running_update(&self) -> Option<Update> {
        self.latest.filter(|update| update.is_running)
    }

    pub fn versions(&self) -> Option<Versions> {
        let desired = label(&self.desired.version, &self.desired.image);
        (!desired.is_empty()).then(|| Versions::new(&desired, &self.last_completed))
    }
}

/// A release's version is empty until its image has been read.
fn label(version: &Text, image: &Text) -> CompactString {
    if version.is_empty() { image } else { version }.0.clone()
}

#[derive(Default, Deserialize, PartialEq, Hash)]
#[serde(default)]
pub struct Release {
    pub version: Text,
    #[serde(alias = "payload")]
    image: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    #[serde(deserialize_with = "or_default")]
    desired_update: Request,
}

#[derive(Default, Deserialize, Hash)]
#[serde(default)]
struct Request {
    version: Text,
    #[serde(alias = "payload")]
    image: Text,
    mode: Text,
}

impl Request {
    /// A request stays in the spec after its update, and a preflight is a dry run.
    fn is_pending(&self, accepted: &Release) -> bool {
        let (asked, granted) =
            if self.image.is_empty() { (&self.version, &accepted.version) } else { (&self.image, &accepted.image) };
        !asked.is_empty() && asked != granted && self.mode != "Preflight"
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    #[serde(alias = "generation")]
    observed_generation: Option<i64>,
    #[serde(deserialize_with = "or_default")]
    desired: Release,
    history: List<Entry>,
    conditions: Conditions,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    state: Text,
    version: Text,
    #[serde(alias = "payload")]
    image: Text,
    started_time: Stamp,
    completion_time: Stamp,
}

impl Entry {
    /// An abandoned update has a completion time too.
    fn is_completed(&self) -> bool {
        self.state == "Completed"
    }
}

pub struct VersionReader;

impl Reader for VersionReader {
    type Facts = ClusterVersion;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, ClusterVersion), Undecodable> {
        let Object::<Spec, Status> { metadata, spec, status } = raw.decode()?;
        let Status { observed_generation, desired, history, conditions } = status;
        let latest = history.first().map(|head| Update {
            is_running: !head.is_completed(),
            is_install: history.len() == 1,
            keeps_version: history.get(1).is_some_and(|last| last.version == head.version && last.image != head.image),
            started: head.started_time.0,
            completed: head.completion_time.0,
        });
        let is_pending = latest.is_some() && spec.desired_update.is_pending(&desired);
        let is_running = latest.is_some_and(|update| update.is_running);

        let acceptance = conditions.find("ReleaseAccepted");
        let refusal = acceptance.filter(|condition| condition.is_false());
        let raised = |r#type, applies| conditions.find(r#type).filter(|condition| applies && condition.is_true());
        let faults = [
            (Error::ReleaseRefused, refusal),
            (Error::InvalidRequest, raised("Invalid", is_pending)),
            (Error::UpdateFailing, raised("Failing", is_running)),
        ];
        let last_completed = history.iter().find(|entry| entry.is_completed());
        let version = ClusterVersion {
            header: metadata.header(CLUSTER_VERSIONS.kind),
            observed_generation,
            desired,
            latest,
            last_completed: last_completed.map(|entry| label(&entry.version, &entry.image)).unwrap_or_default(),
            pending_request: is_pending.then(|| digest(&spec.desired_update)),
            is_loading: acceptance.is_some_and(|condition| condition.status == "Unknown"),
            refused_since: refusal.and_then(Condition::since),
            error: faults.into_iter().find_map(|(reason, cause)| Some(Fault::new(reason, cause?.message()))),
            obstacle: is_running
                .then(|| Fault::new(Error::StillApplying, conditions.find("Progressing").and_then(Condition::message))),
            writes: Writes::of(&metadata),
        };
        Ok((metadata, version))
    }
}
