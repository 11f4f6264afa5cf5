//! One rollout and one target. What is not known is left out.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{
    Audience, BlindSpot,
    blind_spots::{describe, explain},
};
use crate::{
    engine::Report,
    model::{self, Counts, Name, Phase, State, Time},
};

/// A desired spec, and how far it has got. A field is left out when it is not known or does not apply.
#[skip_serializing_none]
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rollout {
    /// The kubeconfig's context, when a command was given several.
    pub context: Option<String>,
    pub system: Cow<'static, str>,
    #[serde(flatten)]
    pub identity: Identity,
    pub phase: Phase,
    /// The number of targets.
    pub total: Option<u64>,
    /// How many targets have the current spec.
    pub up_to_date: Option<u64>,
    pub states: Option<States>,
    /// Upstream publishes only counters, so the targets have no names.
    pub counters_only: bool,
    /// Paused as a whole.
    pub paused: bool,
    pub deleting: bool,
    /// Its own object could not be decoded.
    pub unreadable: bool,
    /// It may have targets that could not be read and are not counted, so it is never complete. `notes` says why.
    pub partial: bool,
    /// A watch that it needs has just broken, so the rest may be out of date.
    pub interrupted: bool,
    /// The resources that it needs and that cannot be read.
    pub blind_spots: Vec<BlindSpot>,
    /// One line on what is in the way, unless it is complete or empty. It holds no text of upstream's, only names.
    /// The wording may change.
    pub cause: Option<String>,
    /// The reason of the first part of `cause`.
    pub cause_reason: Option<Cow<'static, str>>,
    pub error: Option<Fault>,
    /// What else is in the way and belongs to no single target.
    pub obstacles: Vec<Fault>,
    pub generation: Option<i64>,
    pub observed_generation: Option<i64>,
    /// Generations that the controller has not yet observed.
    pub generation_lag: Option<i64>,
    /// How many targets may be updated at once.
    pub max_concurrent: Option<u64>,
    /// When the current or latest rollout began.
    pub started_at: Option<Time>,
    pub last_progress_at: Option<Time>,
    /// When it last became complete, if that was seen or upstream records it.
    pub completed_at: Option<Time>,
    /// How long that took, holds included, if its start is known too.
    pub duration_seconds: Option<u64>,
    /// Nothing dates the work, so `startedAt` and `lastProgressAt` are when it was first seen.
    pub clock_assumed: bool,
    /// How long work may remain without progress. Left out when the deadline is off.
    pub progress_deadline_seconds: Option<u64>,
    pub versions: Option<Versions>,
    pub outdated: Option<Outdated>,
    /// Objects that look like targets and that upstream does not count.
    pub skipped: Option<u64>,
    /// What a person should know beside the figures. The wording may change.
    pub notes: Vec<String>,
}

#[skip_serializing_none]
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Identity {
    pub kind: Cow<'static, str>,
    /// Left out for a cluster-scoped object.
    pub namespace: Option<String>,
    pub name: String,
}

/// Targets in each state. They sum to `total`.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct States {
    updated: u64,
    updating: u64,
    waiting: u64,
    failed: u64,
    paused: u64,
    not_ready: u64,
    unknown: u64,
}

/// A fault that belongs to no single target and blocks the rollout.
#[skip_serializing_none]
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Fault {
    pub reason: Cow<'static, str>,
    /// The objects that are in the way. The wording may change.
    pub blocked_by: Option<String>,
    /// Upstream's own words, up to 4 KiB. See `messagesWithheld`.
    pub message: Option<String>,
}

#[skip_serializing_none]
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Versions {
    pub desired: String,
    pub last_completed: Option<String>,
}

/// Outdated nodes by cause.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Outdated {
    /// The pool was edited.
    pub spec: u64,
    /// A new image, or the like.
    pub provider: u64,
}

/// One cluster, node or operator that should run the spec.
#[skip_serializing_none]
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Target {
    #[serde(flatten)]
    pub identity: Identity,
    /// The name of the managed cluster that it is, or is in.
    pub cluster: Option<String>,
    pub cluster_namespace: Option<String>,
    /// The commit or version that it has, where the system has those.
    pub revision: Option<String>,
    pub state: State,
    /// From the fixed list on the page of the rollout's system.
    pub reason: Cow<'static, str>,
    pub up_to_date: bool,
    /// When it entered this state. It may err late, never early.
    pub since: Option<Time>,
    /// The objects that are in its way. The wording may change.
    pub blocked_by: Option<String>,
    /// With `--explain-drains`, up to ten pods that cannot leave its node, the worst first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blocking_pods: Vec<Identity>,
    /// Upstream's own words, up to 4 KiB. See `messagesWithheld`.
    pub message: Option<String>,
}

impl Identity {
    /// `namespace/name` or `name`.
    pub fn path(&self) -> String {
        self.namespace.as_ref().map_or_else(|| self.name.clone(), |namespace| format!("{namespace}/{}", self.name))
    }
}

impl std::fmt::Display for Identity {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.kind, self.path())
    }
}

impl From<&Name> for Identity {
    fn from(name: &Name) -> Self {
        Self { kind: name.kind().into(), namespace: unless_empty(name.namespace()), name: name.name().to_owned() }
    }
}

impl From<Counts> for States {
    fn from(counts: Counts) -> Self {
        Self {
            updated: counts[State::Updated],
            updating: counts[State::Updating],
            waiting: counts[State::Waiting],
            failed: counts[State::Failed],
            paused: counts[State::Paused],
            not_ready: counts[State::NotReady],
            unknown: counts[State::Unknown],
        }
    }
}

impl States {
    /// Worst first.
    pub fn unfinished(&self) -> impl Iterator<Item = (State, u64)> {
        let counts = [
            (State::Failed, self.failed),
            (State::Unknown, self.unknown),
            (State::Updating, self.updating),
            (State::NotReady, self.not_ready),
            (State::Waiting, self.waiting),
            (State::Paused, self.paused),
        ];
        counts.into_iter().filter(|(_, count)| *count > 0)
    }
}

impl Fault {
    fn new(fault: &model::Fault, audience: Audience) -> Self {
        let [blocked_by, message] = [&fault.blocked_by, &fault.message].map(|text| audience.text(text.as_ref()));
        Self { reason: fault.reason.into(), blocked_by, message }
    }
}

impl Target {
    pub fn new(target: &model::Target, cluster: Option<&Name>, audience: Audience) -> Self {
        Self {
            identity: (&target.name).into(),
            cluster: cluster.map(|cluster| cluster.name().to_owned()),
            cluster_namespace: cluster.and_then(|cluster| unless_empty(cluster.namespace())),
            revision: audience.text(target.revision.as_ref()),
            state: target.state,
            reason: target.reason.into(),
            up_to_date: target.is_up_to_date(),
            since: target.since,
            blocked_by: audience.text(target.blocked_by.as_ref()),
            blocking_pods: target.blocking_pods.iter().map(Identity::from).collect(),
            message: audience.text(target.message.as_ref()),
        }
    }
}

impl Rollout {
    pub fn new(report: &Report, audience: Audience) -> Self {
        let blind_spots: Vec<_> = report.gaps.iter().filter_map(BlindSpot::of_gap).collect();
        Self {
            context: None,
            system: report.kind.system.into(),
            identity: (&report.name).into(),
            phase: report.phase,
            total: report.counts.map(|counts| counts.total()),
            up_to_date: report.up_to_date(),
            states: report.counts.map(States::from),
            counters_only: report.counters_only,
            paused: report.paused,
            deleting: report.deleting,
            unreadable: report.unreadable,
            partial: report.is_partial(),
            interrupted: report.interrupted,
            cause: report.cause.as_ref().map(|cause| cause.line.to_string()),
            cause_reason: report.cause.as_ref().map(|cause| cause.reason.into()),
            error: report.error.as_ref().map(|error| Fault::new(error, audience)),
            obstacles: report.obstacles.iter().map(|obstacle| Fault::new(obstacle, audience)).collect(),
            generation: report.generation,
            observed_generation: report.observed_generation,
            generation_lag: report.generation_lag(),
            max_concurrent: report.max_concurrent,
            started_at: report.clock.started,
            last_progress_at: report.clock.last_progress,
            completed_at: report.latest_run.completed,
            duration_seconds: report.latest_run.duration().map(|duration| duration.as_secs()),
            clock_assumed: report.clock.assumed,
            progress_deadline_seconds: report.deadline.map(|deadline| deadline.as_secs()),
            versions: report.versions.as_ref().map(|versions| Versions {
                desired: versions.desired().to_owned(),
                last_completed: unless_empty(versions.last_completed()),
            }),
            outdated: report.outdated.map(|outdated| Outdated { spec: outdated.spec, provider: outdated.provider }),
            skipped: report.skipped,
            notes: explain(&blind_spots)
                .into_iter()
                .chain(report.unseen.iter().map(describe))
                .chain(notes(report))
                .collect(),
            blind_spots,
        }
    }
}

fn notes(report: &Report) -> impl Iterator<Item = String> {
    let notes = [
        (report.unreadable, "Its own object cannot be decoded; the log at --log.level=warn names the field."),
        (report.interrupted, "Contact with the API server is lost, so this may be out of date."),
        (report.deleting, "It is being deleted."),
        (report.paused, "It is paused as a whole."),
        (report.generation_lag() > Some(0), "The controller has not yet acted on the latest spec."),
        (report.counts.is_none() && !report.is_blind(), "Upstream has not yet said how many targets there are."),
        (report.counters_only, "Only counters are available, so the targets cannot be named."),
        (
            report.clock.assumed && report.phase == Phase::Progressing,
            "Nothing dates this work, so its clock started when it was first seen. It may have been stuck for longer.",
        ),
    ];
    notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.to_owned())
}

fn unless_empty(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}
