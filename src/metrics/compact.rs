//! Which rollouts have only their essential series under `--metrics.compact`.

use std::time::Duration;

use crate::{
    engine::Report,
    model::{Phase, State, Time},
};

/// The dashboards mark a start for this long after it (`mixin/changes.py`), so its series must stay until then.
const SETTLING_TIME: Duration = Duration::from_mins(15);

/// It has been complete for a while, and every target is well.
pub fn is_settled(report: &Report, now: Time) -> bool {
    let latest = report.clock.started.max(report.latest_run.completed);
    report.phase == Phase::Complete
        && report.counts.is_some_and(|counts| counts[State::Updated] == counts.total())
        && report.ratio().is_some()
        && latest.is_none_or(|latest| now.since(latest) >= SETTLING_TIME)
}
