//! ClusterImport: whether the Cluster API clusters of a namespace that are marked for import have joined Rancher.
//! <https://github.com/rancher/turtles/blob/b2e1223/internal/controllers/import_controller.go>

use serde::de::IgnoredAny;

use super::{
    CLUSTER_IMPORT, NAMESPACES, Rancher,
    downstream::{Downstream, Health},
};
use crate::{
    model::{Dates, Header, Id, Message, Name, Need, Rollout, State, Target, Targets, Time},
    store::{Reader, Unreadable},
    systems::capi_cluster::{CAPI_CLUSTERS, CapiCluster},
    wire::{Condition, Meta, Object, Raw, Undecodable},
};

crate::reasons! {
    Reason:
    AwaitingTurtles "not yet created in Rancher by Turtles"
    Joining "without a connected agent"
    RemovedFromRancher "removed from Rancher"
    ControlPlaneNotReady "without a ready control plane"
}

pub const IMPORT_LABEL: &str = "cluster-api.cattle.io/rancher-auto-import";
const TURTLES_FINALIZER: &str = "capicluster.turtles.cattle.io";

/// A Cluster API cluster.
#[derive(PartialEq)]
pub struct Candidate {
    name: Name,
    /// Overrides the namespace's.
    mark: Option<bool>,
    /// The annotation `imported`. It means that Rancher's cluster was deleted, and is not to come back.
    removed: bool,
    control_plane_up: bool,
    control_plane_changed: Option<Time>,
    why_unready: Option<Message>,
    /// No earlier than when Turtles added its finalizer.
    taken_on: Option<Time>,
}

#[derive(PartialEq)]
pub struct Namespace {
    header: Header,
    marked: bool,
    /// No earlier than when it was marked.
    written: Option<Time>,
}

pub fn evaluate(rancher: &Rancher, id: Id) -> Option<Rollout> {
    let namespace = rancher.namespaces.children(id).next();
    let readable = namespace.and_then(Result::ok);
    let marking = readable.filter(|namespace| namespace.marked);
    let mut targets = Vec::new();
    let mut namespace_decides = false;
    for candidate in rancher.candidates.children(id) {
        let candidate = match candidate {
            Ok(candidate) => candidate,
            Err(Unreadable(name)) => {
                targets.push(Target::unreadable(name));
                continue;
            }
        };
        let links = || rancher.downstreams.children(candidate.name.id());
        let link = links().flatten().min_by_key(|link| (link.health, !link.has_joined, &link.name));
        let is_open = link.is_none() && candidate.mark.is_none();
        namespace_decides |= is_open;
        if links().any(|link| link.is_err()) || (is_open && matches!(namespace, Some(Err(_)))) {
            targets.push(Target::unreadable(&candidate.name));
        } else if let Some(link) = link {
            targets.push(candidate.linked(link));
        } else if candidate.mark.unwrap_or(marking.is_some()) {
            targets.push(candidate.unlinked(marking));
        }
    }
    let header = match (readable, targets.first()) {
        (Some(namespace), first) if namespace.marked || first.is_some() => namespace.header.clone(),
        (_, first) => Header::named(Name::new(CLUSTER_IMPORT.name, "", first?.name.namespace())),
    };
    let mut rollout = Rollout {
        dates: Dates::of_targets(&targets),
        // Rancher's clusters are filed under the ids of these.
        depends_on: rancher.candidates.index().get(id).to_vec(),
        ..Rollout::new(&CLUSTER_IMPORT, &header, Targets::Named(targets))
    };
    if !namespace_decides {
        rollout.set_need(&NAMESPACES, Need::IfPresent);
    }
    Some(rollout)
}

impl Candidate {
    fn unlinked(&self, marking: Option<&Namespace>) -> Target {
        if self.removed {
            return Target::new(&self.name, State::Paused, Reason::RemovedFromRancher);
        }
        // Until Turtles has taken it on, the annotation that held it back may have gone a moment ago.
        let marked = marking.and_then(|namespace| namespace.written);
        self.importing(Reason::AwaitingTurtles, self.taken_on.max(self.taken_on.and(marked)))
    }

    fn linked(&self, link: &Downstream) -> Target {
        if link.health == Health::Healthy {
            return Target::updated(&self.name).since(link.changed);
        }
        let target = match link.failed(&self.name) {
            Some(failed) => failed,
            None if link.has_joined => link.not_ready(&self.name),
            None => self.importing(Reason::Joining, link.created),
        };
        let message = Message::joined(target.message.iter().chain(&link.message));
        target.saying(message.as_ref())
    }

    /// Turtles does nothing while the control plane is down.
    fn importing(&self, reason: Reason, since: Option<Time>) -> Target {
        if self.control_plane_up {
            Target::new(&self.name, State::Updating, reason).since(since.max(since.and(self.control_plane_changed)))
        } else {
            Target::new(&self.name, State::NotReady, Reason::ControlPlaneNotReady)
                .since(self.control_plane_changed)
                .saying(self.why_unready.as_ref())
        }
    }
}

/// As Go's `ParseBool` reads it, with anything else taken for false.
fn mark(meta: &Meta) -> Option<bool> {
    meta.labels.get(IMPORT_LABEL).map(|value| matches!(value, "1" | "t" | "T" | "true" | "TRUE" | "True"))
}

pub struct CandidateReader;

impl Reader for CandidateReader {
    type Facts = Candidate;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Candidate), Undecodable> {
        let cluster: CapiCluster = raw.decode()?;
        let why_unready = cluster.why_unready();
        let CapiCluster { metadata, status, .. } = cluster;
        let conditions = ["ControlPlaneAvailable", "ControlPlaneReady"].map(|name| status.conditions.find(name));
        let conditions = || conditions.into_iter().flatten();
        let has_finalizer = metadata.finalizers.iter().any(|finalizer| *finalizer == TURTLES_FINALIZER);
        let candidate = Candidate {
            name: metadata.name(CAPI_CLUSTERS.kind),
            mark: mark(&metadata),
            removed: metadata.annotations.has("imported"),
            control_plane_up: conditions().any(Condition::is_true) || status.control_plane_ready == Some(true),
            control_plane_changed: conditions().filter_map(Condition::since).max(),
            why_unready,
            taken_on: metadata.metadata_written().filter(|_| has_finalizer),
        };
        Ok((metadata, candidate))
    }

    fn keeps(&self, meta: &Meta, _: Option<&Self::Facts>) -> bool {
        !meta.is_deleting()
    }

    fn parent(&self, meta: &Meta, _: Option<&Candidate>) -> Option<Id> {
        Some(Id::of(CLUSTER_IMPORT.name, "", &meta.namespace))
    }
}

pub struct NamespaceReader;

impl Reader for NamespaceReader {
    type Facts = Namespace;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Namespace), Undecodable> {
        let Object::<IgnoredAny, IgnoredAny> { metadata, .. } = raw.decode()?;
        let namespace = Namespace {
            header: Header { generation: None, ..metadata.header(CLUSTER_IMPORT.name) },
            marked: mark(&metadata) == Some(true),
            written: metadata.metadata_written(),
        };
        Ok((metadata, namespace))
    }

    fn parent(&self, meta: &Meta, _: Option<&Namespace>) -> Option<Id> {
        Some(Id::of(CLUSTER_IMPORT.name, "", &meta.name))
    }
}
