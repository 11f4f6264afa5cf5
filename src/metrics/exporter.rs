//! The `rollout_exporter_*` families.

use std::fmt;

use super::{Family, Series, Subject, timestamp};
use crate::engine::{Health, ResourceReport};

pub static FAMILIES: &[Family] = &[
    Family::counter(
        "rollout_exporter_api_requests_total",
        "Requests to the API server. The code is the HTTP status, or error when none came. Discovery has an empty resource.",
        &["group", "resource", "verb", "code"],
        Subject::Exporter(|scrape, series| {
            scrape.requests.totals().into_iter().try_for_each(|(key, count)| {
                let code = key.code.as_ref().map_or("error", http::StatusCode::as_str);
                series.labelled([key.group, key.resource, key.verb, code], count as f64)
            })
        }),
    ),
    Family::gauge(
        "rollout_exporter_build_info",
        "1, with the exporter's version.",
        &["version"],
        Subject::Exporter(|_, series| series.labelled([env!("CARGO_PKG_VERSION")], 1.0)),
    ),
    Family::gauge(
        "rollout_exporter_clock_skew_seconds",
        "How far the exporter's own clock is ahead of the API server's. Every verdict and timestamp follows the server's.",
        &[],
        Subject::Exporter(|scrape, series| series.value(scrape.clock_skew)),
    ),
    Family::gauge(
        "rollout_exporter_optional_resource_status",
        "The status of a resource that a system can do without. Rollouts then say less, and no alert fires.",
        &["status"],
        Subject::Resource(|report, series| if report.is_optional { status(report, series) } else { Ok(()) }),
    ),
    Family::gauge(
        "rollout_exporter_resource_last_contact_timestamp_seconds",
        "When the API server last answered for the resource. Absent until it has.",
        &[],
        Subject::Resource(|report, series| series.value(report.last_contact.map(timestamp))),
    ),
    Family::gauge(
        "rollout_exporter_resource_objects",
        "Objects of the resource whose facts are held.",
        &[],
        Subject::Resource(|report, series| series.labelled([], report.object_counts.objects as f64)),
    ),
    Family::gauge(
        "rollout_exporter_resource_status",
        "1 for the resource's status and 0 for the other four, once for each system that needs it.",
        &["status"],
        Subject::Resource(|report, series| if report.is_optional { Ok(()) } else { status(report, series) }),
    ),
    Family::gauge(
        "rollout_exporter_resource_undecodable_objects",
        "Objects of the resource that cannot be decoded at present. Their targets or rollouts are unknown.",
        &[],
        Subject::Resource(|report, series| series.labelled([], report.object_counts.undecodable as f64)),
    ),
    Family::gauge(
        "rollout_exporter_scrape_duration_seconds",
        "How long the previous scrape took to evaluate and encode.",
        &[],
        Subject::Exporter(|scrape, series| {
            series.value(scrape.previous_duration.map(|duration| duration.as_secs_f64()))
        }),
    ),
];

fn status(report: &ResourceReport, series: &mut Series<'_, '_>) -> fmt::Result {
    Health::NAMES.into_iter().try_for_each(|name| series.labelled([name], f64::from(name == report.health.as_str())))
}
