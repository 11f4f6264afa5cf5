//! What cannot be seen, so that a short list never passes for a healthy fleet.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::Dump;
use crate::{
    engine::{FeedStatus, Gap, Health, Report, Snapshot, Unseen},
    model::{Kind, printable},
    systems,
};

const MOST_NAMED: usize = 4;

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Visibility {
    pub dump: Option<Dump>,
    /// While this is not empty, rollouts may be unknown or missing from the list. Filters do not narrow it.
    pub blind_spots: Vec<BlindSpot>,
    /// The same in sentences, and any loss of contact. The wording may change.
    pub warnings: Vec<String>,
}

/// A resource that is needed and cannot be read.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BlindSpot {
    /// The kubeconfig's context, when a command was given several.
    pub context: Option<String>,
    /// As kubectl writes it, such as `nodepools.karpenter.sh`.
    pub resource: String,
    /// Set when only this namespace is concerned.
    pub namespace: Option<String>,
    pub status: Blindness,
    /// Why the latest request for it failed.
    pub cause: Option<String>,
}

/// Why a resource cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Blindness {
    Forbidden,
    Stale,
    Syncing,
    Absent,
    NotInDump,
}

impl Blindness {
    fn of(health: Health) -> Option<Self> {
        match health {
            Health::Forbidden => Some(Self::Forbidden),
            Health::Stale => Some(Self::Stale),
            Health::Syncing => Some(Self::Syncing),
            Health::Absent => Some(Self::Absent),
            Health::NotInDump => Some(Self::NotInDump),
            Health::Synced => None,
        }
    }

    /// A resource that does not exist matters only to a rollout that needs it.
    fn hides_objects(self) -> bool {
        matches!(self, Self::Forbidden | Self::Stale | Self::Syncing)
    }

    fn opening(self) -> &'static str {
        match self {
            Self::Forbidden => "Not allowed to list and watch",
            Self::Stale => "No answer about",
            Self::Syncing => "Still listing",
            Self::Absent => "The cluster does not serve",
            Self::NotInDump => "The dump lacks",
        }
    }
}

impl BlindSpot {
    pub(super) fn of_gap(gap: &Gap) -> Option<Self> {
        let status = Blindness::of(gap.health)?;
        Some(Self { context: None, resource: gap.resource.to_string(), namespace: None, status, cause: None })
    }

    /// An OpenShift update is not over until its pools are, so a dump without them shows only half of it.
    pub(super) fn of_sequel(snapshot: &Snapshot, report: &Report) -> Option<Self> {
        let resource = systems::finished_by(report.kind)?.own_resource()?;
        Self::of_gap(&Gap { resource, health: snapshot.health(resource).filter(|it| *it == Health::NotInDump)? })
    }
}

impl Visibility {
    pub fn of_all(snapshot: &Snapshot) -> Self {
        Self::of(snapshot, &snapshot.kinds, &snapshot.rollouts)
    }

    pub fn extend(&mut self, other: Self) {
        self.blind_spots.extend(other.blind_spots);
        self.warnings.extend(other.warnings);
    }

    /// What hides objects of these kinds, and what else these reports lack.
    pub fn of(snapshot: &Snapshot, kinds: &[&'static Kind], reports: &[Arc<Report>]) -> Self {
        let mut blind_spots = Vec::new();
        for FeedStatus { feed, health, failure, .. } in &snapshot.feeds {
            let is_needed = !feed.is_optional && kinds.iter().any(|kind| feed.serves_kind(kind));
            let status = Blindness::of(*health).filter(|status| is_needed && status.hides_objects());
            blind_spots.extend(status.map(|status| BlindSpot {
                context: None,
                resource: feed.resource.to_string(),
                namespace: feed.namespace.clone(),
                status,
                cause: failure.as_ref().map(|failure| printable(&failure.cause)),
            }));
        }
        let gaps = reports.iter().flat_map(|report| &report.gaps).filter_map(BlindSpot::of_gap);
        for spot in gaps.chain(reports.iter().filter_map(|report| BlindSpot::of_sequel(snapshot, report))) {
            if !blind_spots.iter().any(|known| known.resource == spot.resource) {
                blind_spots.push(spot);
            }
        }
        let mut warnings = explain(&blind_spots);
        let unseen = reports.iter().flat_map(|report| &report.unseen).filter(|unseen| unseen.may_hide_targets());
        warnings.extend(unseen.map(describe).collect::<BTreeSet<_>>());
        if reports.iter().any(|report| report.interrupted) {
            warnings.push("Contact with the API server is lost, so some figures may be out of date.".to_owned());
        }
        Self { dump: Dump::of(snapshot), blind_spots, warnings }
    }

    /// Whether all that is wrong is that first lists are under way.
    pub fn is_only_listing(&self) -> bool {
        self.blind_spots.iter().all(|spot| spot.status == Blindness::Syncing && spot.cause.is_none())
    }
}

/// One sentence for each way of being blind, however many resources it covers.
pub(super) fn explain(blind_spots: &[BlindSpot]) -> Vec<String> {
    let mut groups: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for BlindSpot { resource, namespace, status, cause, .. } in blind_spots {
        let place = namespace.as_ref().map(|namespace| format!(" in {namespace}")).unwrap_or_default();
        // A list that keeps failing is not under way.
        let status = if cause.is_some() && *status == Blindness::Syncing { Blindness::Stale } else { *status };
        groups.entry((status, cause)).or_default().push(format!("{resource}{place}"));
    }
    let sentence = |((status, cause), mut names): ((Blindness, &Option<String>), Vec<String>)| {
        // Each missing permission and each missing file needs mending, whereas an outage is one fault.
        let is_outage = matches!(status, Blindness::Stale | Blindness::Syncing);
        let rest = if is_outage { names.drain(MOST_NAMED.min(names.len())..).count() } else { 0 };
        let more = if rest > 0 { format!(" and {rest} more") } else { String::new() };
        let cause = cause.as_ref().map(|cause| format!(" ({cause})")).unwrap_or_default();
        format!("{} {}{more}{cause}.", status.opening(), names.join(", "))
    };
    groups.into_iter().map(sentence).collect()
}

pub fn describe(unseen: &Unseen) -> String {
    match unseen {
        Unseen::Optional(Gap { resource, health: Health::Forbidden }) => {
            format!("Permission to list and watch {resource} would tell more.")
        }
        Unseen::Optional(Gap { resource, .. }) => format!("No answer about {resource}, which would tell more."),
        Unseen::OtherNamespaces(resource) => {
            format!("Not allowed to list and watch {resource} in all namespaces, so targets may be missing.")
        }
        Unseen::File(file) => format!("{} could not be read, so targets may be missing.", printable(file)),
    }
}
