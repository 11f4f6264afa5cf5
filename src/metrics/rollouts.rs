//! The `fleet_rollout_*` families that have series for each rollout. Within each, series are emitted sorted.

use std::collections::BTreeSet;

use super::{Family, Subject, timestamp};
use crate::model::{Name, Phase, State};

const STATES: [State; 7] =
    [State::Failed, State::NotReady, State::Paused, State::Unknown, State::Updated, State::Updating, State::Waiting];
pub const PHASES: [Phase; 6] =
    [Phase::Complete, Phase::Empty, Phase::Held, Phase::Progressing, Phase::Stalled, Phase::Unknown];

/// With more, the fault is likelier to lie with the change than with the clusters.
const MOST_BLOCKING_CLUSTERS: usize = 3;

pub static FAMILIES: &[Family] = &[
    Family::gauge(
        "fleet_rollout_blocked",
        "1 while the rollout is stalled, held or unknown, with the reason for what is most in its way.",
        &["reason"],
        Subject::Rollout(|report, series| {
            let cause = report.cause.as_ref().filter(|_| report.phase != Phase::Progressing);
            cause.map_or(Ok(()), |cause| series.labelled([cause.reason], 1.0))
        }),
    ),
    Family::gauge(
        "fleet_rollout_blocked_by_cluster",
        "1 while the rollout's failures, unready targets and stall all come down to one managed cluster, or to two or three, whose names are then joined by commas.",
        &["target_namespace", "target_cluster"],
        Subject::Rollout(|report, series| {
            let clusters = &report.clusters.blocking;
            if !(1..=MOST_BLOCKING_CLUSTERS).contains(&clusters.len()) {
                return Ok(());
            }
            let namespaces = Vec::from_iter(BTreeSet::from_iter(clusters.iter().map(Name::namespace)));
            series.labelled([&namespaces.join(","), &Vec::from_iter(clusters.iter().map(Name::name)).join(",")], 1.0)
        }),
    ),
    Family::gauge(
        "fleet_rollout_blocker_since_timestamp_seconds",
        "Since when each of the worst targets has been in the way. Failed ones appear at once and others after five minutes, up to --max-blockers.",
        &["target", "state", "reason"],
        Subject::Rollout(|report, series| {
            let mut blockers: Vec<_> = report.blockers.iter().map(|target| (target.name.to_string(), target)).collect();
            blockers.sort_by(|a, b| a.0.cmp(&b.0));
            // Names in a status are free text, so a slash can make two of them read alike.
            blockers.dedup_by(|a, b| a.0 == b.0);
            blockers.iter().try_for_each(|(name, target)| {
                target.since.map_or(Ok(()), |since| {
                    series.labelled([name, target.state.as_str(), target.reason], timestamp(since))
                })
            })
        }),
    ),
    Family::gauge(
        "fleet_rollout_completed_timestamp_seconds",
        "When the rollout last became complete. Absent unless that was seen, or upstream records it.",
        &[],
        Subject::Rollout(|report, series| series.value(report.latest_run.completed.map(timestamp))),
    ).essential(),
    Family::gauge(
        "fleet_rollout_duration_seconds",
        "How long the latest finished rollout took, holds included. Absent unless its start and end were seen, or upstream records them.",
        &[],
        Subject::Rollout(|report, series| series.value(report.latest_run.duration().map(|took| took.as_secs_f64()))),
    ).essential(),
    Family::gauge(
        "fleet_rollout_error",
        "1 while a fault that belongs to no single target blocks the rollout.",
        &["reason"],
        Subject::Rollout(|report, series| {
            report.error.iter().try_for_each(|error| series.labelled([error.reason], 1.0))
        }),
    ),
    Family::gauge(
        "fleet_rollout_generation",
        "The generation of the rollout's spec.",
        &[],
        Subject::Rollout(|report, series| series.value(report.generation.map(|generation| generation as f64))),
    ).essential(),
    Family::gauge(
        "fleet_rollout_generation_lag",
        "Generations that the controller has not yet observed. Absent where nothing could show it.",
        &[],
        Subject::Rollout(|report, series| series.value(report.generation_lag().map(|lag| lag as f64))),
    ),
    Family::gauge(
        "fleet_rollout_labels",
        "1, with the object's labels that --label-allowlist names.",
        &["label_*"],
        Subject::RolloutLabels,
    ),
    Family::gauge(
        "fleet_rollout_last_progress_timestamp_seconds",
        "When a target last became up to date or was retired, or the clock last started afresh.",
        &[],
        Subject::Rollout(|report, series| series.value(report.clock.last_progress.map(timestamp))),
    ),
    Family::gauge(
        "fleet_rollout_max_concurrent",
        "Targets that may be updated at once: the resolved maxUpdate, budget or maxUnavailable. Absent if unlimited.",
        &[],
        Subject::Rollout(|report, series| series.value(report.max_concurrent.map(|limit| limit as f64))),
    ),
    Family::gauge(
        "fleet_rollout_not_ready_start_seen",
        "While a target is notReady: 1 if this replica saw the longest-standing one become so, and 0 if it found it so.",
        &[],
        Subject::Rollout(|report, series| {
            series.value(report.not_ready_since.map(|_| report.saw_not_ready_start.into()))
        }),
    ),
    Family::gauge(
        "fleet_rollout_observed_generation",
        "The latest generation that the controller has observed, as reported or derived.",
        &[],
        Subject::Rollout(|report, series| series.value(report.observed_generation.map(|generation| generation as f64))),
    ),
    Family::gauge(
        "fleet_rollout_phase",
        "1 for the current phase and 0 for the other five.",
        &["phase"],
        Subject::Rollout(|report, series| {
            PHASES.into_iter().try_for_each(|phase| series.count(phase.as_str(), (phase == report.phase).into()))
        }),
    ).essential(),
    Family::gauge(
        "fleet_rollout_progress_deadline_seconds",
        "How long work may remain without progress before the rollout is stalled. Absent if off.",
        &[],
        Subject::Rollout(|report, series| series.value(report.deadline.map(|deadline| deadline.as_secs() as f64))),
    ),
    Family::gauge(
        "fleet_rollout_progress_seen",
        "While the rollout is progressing: 1 if this replica saw its last progress or its start, and 0 if the clock was set by a restart or an outage.",
        &[],
        Subject::Rollout(|report, series| {
            series.value((report.phase == Phase::Progressing).then(|| report.clock.is_seen.into()))
        }),
    ),
    Family::gauge(
        "fleet_rollout_start_timestamp_seconds",
        "When the current or latest rollout began.",
        &[],
        Subject::Rollout(|report, series| series.value(report.clock.started.map(timestamp))),
    ),
    Family::gauge(
        "fleet_rollout_state_since_timestamp_seconds",
        "When the longest-standing failed or notReady target became so. Retries do not reset it. Absent if there is none.",
        &["state"],
        Subject::Rollout(|report, series| {
            [(State::Failed, report.failed_since), (State::NotReady, report.not_ready_since)].into_iter().try_for_each(
                |(state, since)| since.map_or(Ok(()), |since| series.labelled([state.as_str()], timestamp(since))),
            )
        }),
    ),
    Family::gauge(
        "fleet_rollout_targets",
        "Targets in each state. The seven states sum to the total.",
        &["state"],
        Subject::Rollout(|report, series| {
            let Some(counts) = report.counts else { return Ok(()) };
            if series.is_compact && counts.total() == 0 {
                // With no series at all, the total would read as unknown.
                return series.labelled([State::Updated.as_str()], 0.0);
            }
            STATES.into_iter().try_for_each(|state| series.count(state.as_str(), counts[state]))
        }),
    ).essential(),
    Family::gauge(
        "fleet_rollout_targets_outdated",
        "Outdated nodes by cause: spec when the pool was edited, provider for a new image and the like.",
        &["cause"],
        Subject::Rollout(|report, series| {
            let Some(outdated) = report.outdated else { return Ok(()) };
            series.labelled(["provider"], outdated.provider as f64)?;
            series.labelled(["spec"], outdated.spec as f64)
        }),
    ),
    Family::gauge(
        "fleet_rollout_targets_skipped",
        "Objects that look like targets and are left out of the counts, for the kinds that have any.",
        &[],
        Subject::Rollout(|report, series| series.value(report.skipped.map(|count| count as f64))),
    ),
    Family::gauge(
        "fleet_rollout_targets_up_to_date",
        "Targets that have the current spec, paused and unready ones included.",
        &[],
        Subject::Rollout(|report, series| series.value(report.up_to_date().map(|count| count as f64))),
    ),
    Family::gauge(
        "fleet_rollout_up_to_date_ratio",
        "Up-to-date targets over all targets. Absent with no targets, while a needed resource or some of the targets cannot be read, and in place of 1 while a source may hold a newer spec.",
        &[],
        Subject::Rollout(|report, series| series.value(report.ratio())),
    ),
    Family::gauge(
        "fleet_rollout_version_info",
        "1, with the desired version and the last one that was fully applied, where the system has versions.",
        &["desired", "last_completed"],
        Subject::Rollout(|report, series| {
            report
                .versions
                .iter()
                .try_for_each(|versions| series.labelled([versions.desired(), versions.last_completed()], 1.0))
        }),
    ).essential(),
];
