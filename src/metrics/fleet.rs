//! The `fleet_rollout_*` families that add up many rollouts.

use std::collections::BTreeMap;

use prometheus_client::metrics::MetricType;

use super::{Family, Subject, rollouts::PHASES};
use crate::engine::{Outcome, Totals};

pub static FAMILIES: &[Family] = &[
    Family::gauge(
        "fleet_rollout_cluster_targets",
        "A managed cluster's targets in each state but updated, over all rollouts. Absent where there are none.",
        &["target_namespace", "target_cluster", "state"],
        Subject::Exporter(|scrape, series| {
            let mut sums = BTreeMap::new();
            for (cluster, state, count) in scrape.snapshot.rollouts.iter().flat_map(|it| &it.clusters.unfinished) {
                *sums.entry([cluster.namespace(), cluster.name(), state.as_str()]).or_insert(0) += count;
            }
            sums.into_iter().try_for_each(|(labels, sum)| series.labelled(labels, sum as f64))
        }),
    ),
    Family {
        name: "fleet_rollout_completion_seconds",
        help: "How long rollouts took to complete, holds included, where this replica knows both the start and the end.",
        metric_type: MetricType::Histogram,
        labels: &[],
        is_essential: false,
        subject: Subject::Kind(|totals, series| {
            let buckets = Vec::from_iter(Totals::BOUNDS.map(|bound| bound as f64).into_iter().zip(totals.buckets));
            series.histogram(totals.seconds as f64, totals.timed, &buckets)
        }),
    },
    Family::counter(
        "fleet_rollout_ended_total",
        "Rollouts that this replica saw end, as completed or superseded, and whether it saw them stall on the way.",
        &["outcome", "stalled"],
        Subject::Kind(|totals, series| {
            for outcome in Outcome::ALL {
                series.labelled([outcome.as_str(), "false"], totals.ended(outcome, false) as f64)?;
                series.labelled([outcome.as_str(), "true"], totals.ended(outcome, true) as f64)?;
            }
            Ok(())
        }),
    ),
    Family::gauge(
        "fleet_rollout_in_phase",
        "Rollouts of one kind in each phase, over all namespaces. Absent while the kind has none.",
        &["system", "kind", "phase"],
        Subject::Exporter(|scrape, series| {
            let mut kinds = BTreeMap::new();
            for report in &scrape.snapshot.rollouts {
                let counts = kinds.entry([report.kind.system, report.kind.name]).or_insert([0_u64; PHASES.len()]);
                counts[report.phase as usize] += 1;
            }
            kinds.into_iter().try_for_each(|([system, kind], counts)| {
                PHASES.into_iter().try_for_each(|phase| {
                    series.labelled([system, kind, phase.as_str()], counts[phase as usize] as f64)
                })
            })
        }),
    ),
];
