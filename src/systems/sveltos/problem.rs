//! What a failing feature of a summary means. Sveltos writes `Failed` for much that is no failure, and
//! only the message tells them apart.
//! <https://github.com/projectsveltos/addon-controller/blob/60c63580/controllers/clustersummary_deployer.go>

use std::time::Duration;

use serde::Deserialize;

use super::{CLUSTER_PROFILES, PROFILES, SUMMARIES};
use crate::{
    model::{Id, Message, Time, is_object_name},
    wire::{Stamp, Text},
};

/// After its first retry the controller waits 20 to 60 seconds between attempts.
const SHORTEST_RETRY: Duration = Duration::from_secs(20);
const LONGEST_RETRY: Duration = Duration::from_secs(70);
/// Helm's usual timeouts are five or ten minutes.
pub const LONGEST_ATTEMPT: Duration = Duration::from_mins(11);
/// How far back failures are taken to reach in a release that does not count them.
const UNCOUNTED_FAILURES: Duration = Duration::from_hours(24);

/// An entry of `status.featureSummaries`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Feature {
    #[serde(rename = "featureID")]
    pub id: Text,
    status: Text,
    consecutive_failures: Option<u32>,
    failure_message: Text,
    pub last_applied_time: Stamp,
}

#[derive(PartialEq)]
pub struct Problem {
    pub kind: ProblemKind,
    pub message: Option<Message>,
    /// In a conflict, the summary or the profile that manages the release or resource.
    pub rival: Option<Id>,
    /// The cluster did not answer.
    pub unreachable: bool,
    pub attempts: Option<Attempts>,
}

/// Ordered worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ProblemKind {
    Failure,
    /// Another profile manages one of its releases or resources.
    Conflict,
    /// A `validateHealths` check has not passed yet.
    HealthCheck,
    /// Another attempt is under way, in a release that does not count failures.
    Retry,
    /// The controller skipped the cluster while it was unready, or lost a race to write the summary.
    Interruption,
}

/// An unbroken run of failed attempts.
#[derive(Clone, Copy, PartialEq)]
pub struct Attempts {
    pub last: Time,
    count: u32,
    timed_out: bool,
    another_is_under_way: bool,
}

/// The summary that a feature belongs to.
pub struct Owner<'a> {
    pub namespace: &'a str,
    pub profile: Option<Id>,
    pub has_release_in_conflict: bool,
}

impl Feature {
    pub fn is_provisioned(&self) -> bool {
        self.status == "Provisioned"
    }

    pub fn is_failing(&self, handed_at: Option<Time>) -> bool {
        match &*self.status {
            "Failed" | "FailedNonRetriable" => true,
            // The old message outlives a fix, so it takes the counter, or an attempt at this spec, to show a retry.
            "Provisioning" => {
                let was_tried = handed_at.is_some_and(|at| self.last_applied_time.0 > Some(at.plus(SHORTEST_RETRY)));
                self.consecutive_failures > Some(0) || (was_tried && !self.failure_message.is_empty())
            }
            _ => false,
        }
    }

    pub fn problem(&self, owner: &Owner<'_>) -> Problem {
        let message = &*self.failure_message;
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        let gave_up = self.status == "FailedNonRetriable";
        let rival = rival(message, owner.namespace);
        let lost_a_release =
            gave_up && self.id == "Helm" && owner.has_release_in_conflict && !says(&["consecutive errors"]);
        // A profile is its own rival once a resource has moved to another ConfigMap.
        let kind = if lost_a_release || (rival.is_some() && rival != owner.profile) {
            ProblemKind::Conflict
        } else if gave_up {
            ProblemKind::Failure
        } else if message.starts_with("health check") || says(&["health check '"]) {
            ProblemKind::HealthCheck
        } else if is_write_race(message) || SKIPPED.contains(&message) {
            ProblemKind::Interruption
        } else if self.status == "Provisioning" && self.consecutive_failures <= Some(0) {
            ProblemKind::Retry
        } else {
            ProblemKind::Failure
        };
        let attempts = self.last_applied_time.0.map(|last| Attempts {
            last,
            count: self.consecutive_failures.unwrap_or(0),
            timed_out: says(&["deadline exceeded", "timed out"]),
            another_is_under_way: self.status == "Provisioning",
        });
        Problem { kind, message: Message::upstream(message), rival, unreachable: says(&["Get \"http"]), attempts }
    }
}

const SKIPPED: [&str; 2] = ["cluster is not ready", "agent in managed cluster is not healthy."];

/// Two parts of the controller wrote one summary at once. Healthy rollouts do this often.
pub fn is_write_race(message: &str) -> bool {
    message.contains("Operation cannot be fulfilled on clustersummaries")
}

fn rival(message: &str, namespace: &str) -> Option<Id> {
    let between = |start, end| Some(message.split_once(start)?.1.split_once(end)?.0);
    if let Some(summary) = between(" ClusterSummary ", " managing it") {
        return Some(Id::of(SUMMARIES.kind, namespace, summary));
    }
    let (kind, name) = between("currently deploying this resource is ", ";")?.split_once(' ')?;
    Some(match kind {
        "Profile" => Id::of(PROFILES.kind, namespace, name.rsplit('/').next()?),
        _ => Id::of(CLUSTER_PROFILES.kind, "", name),
    })
}

/// The profile that `status.dependencies` says the summary waits for.
/// <https://github.com/projectsveltos/addon-controller/blob/60c63580/controllers/clustersummary_controller.go#L1771>
pub fn awaited_profile(sentence: &str) -> Option<Message> {
    if matches!(sentence, "" | "no dependencies" | "All dependencies deployed") {
        return None;
    }
    let words = Vec::from_iter(sentence.split(' '));
    let named = words.windows(2).find_map(|pair| match *pair {
        [kind @ ("ClusterProfile" | "Profile"), name] if is_object_name(name) => Some(format!("{kind} {name}")),
        [name, "still"] if is_object_name(name) => Some(name.to_owned()),
        _ => None,
    });
    Message::own(named.as_deref().unwrap_or("another profile"))
}

impl Problem {
    /// From `status.failureMessage`.
    pub fn of_summary(message: &str) -> Option<Self> {
        let message = Some(Message::upstream(message)?);
        Some(Self { kind: ProblemKind::Failure, message, rival: None, unreachable: false, attempts: None })
    }
}

impl Attempts {
    /// When the run began: at the handover if that many attempts can reach back to it, and otherwise as
    /// late as they allow, since a referenced ConfigMap starts a deployment with no handover.
    pub fn began(self, handed_at: Option<Time>, now: Time) -> Option<Time> {
        if self.another_is_under_way && now.since(self.last) > LONGEST_ATTEMPT {
            // Something held the cluster, and has only just let go.
            return None;
        }
        let longest = if self.timed_out { LONGEST_ATTEMPT } else { LONGEST_RETRY };
        let earliest = self.last.minus(if self.count == 0 { UNCOUNTED_FAILURES } else { longest * self.count });
        let latest = self.last.minus(SHORTEST_RETRY * self.count.saturating_sub(2));
        handed_at.filter(|handed_at| *handed_at >= earliest).or(Some(latest))
    }
}
