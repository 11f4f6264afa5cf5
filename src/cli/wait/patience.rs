//! When `wait` without a timeout gives up on a rollout that would never end.

use std::time::{Duration, Instant};

use crate::{
    engine::{FeedStatus, Health, Report},
    model::Phase,
};

#[derive(Default)]
pub struct Patience {
    has_been_judged: bool,
    fruitless_since: Option<Instant>,
}

impl Patience {
    pub const LIMIT: Duration = Duration::from_mins(5);

    /// There is no report while the rollout is missing or hidden.
    pub fn has_run_out(&mut self, report: Option<&Report>, feeds: &[FeedStatus], now: Instant) -> bool {
        self.has_been_judged |= report.is_some_and(|report| !report.is_blind());
        let can_end = report.is_some_and(|report| !matches!(report.phase, Phase::Empty | Phase::Unknown));
        let needed = || feeds.iter().filter(|status| !status.feed.is_optional);
        // An upgrade can take the API server away for longer than the limit. One that was never reached is a mistake.
        let may_recover = |status: &FeedStatus| {
            status.health != Health::Forbidden
                && status.failure.as_ref().is_none_or(|failure| failure.is_outage && self.has_been_judged)
        };
        let awaits_server = needed().any(|status| matches!(status.health, Health::Syncing | Health::Stale))
            && needed().all(may_recover);
        self.fruitless_since = (!can_end && !awaits_server).then(|| self.fruitless_since.unwrap_or(now));
        self.fruitless_since.is_some_and(|since| now.duration_since(since) >= Self::LIMIT)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        engine::{Engine, FeedFailure, Selection, Settings},
        model::Time,
        systems::fleet,
        wire::Raw,
    };

    /// After how many minutes it gives up on a Bundle with this summary, when its feed then turns as given.
    fn minutes(summary: Option<&str>, health: Health, is_outage: Option<bool>) -> Option<u64> {
        let (systems, now) = (fleet::systems(), Time::MIN);
        let selection = Selection::everything(&systems);
        let mut engine = Engine::new(systems, selection, Settings::default(), now);
        let feed = engine.feeds()[0].id;
        if let Some(summary) = summary {
            let json =
                format!(r#"{{"metadata":{{"name":"a"}},"status":{{"observedGeneration":1,"summary":{summary}}}}}"#);
            engine.apply(feed, Raw { json: json.as_bytes(), version: "" }, now);
            engine.feeds().iter().for_each(|feed| engine.set_health(feed.id, Health::Synced, now));
        }
        let (mut patience, start) = (Patience::default(), Instant::now());
        let mut has_run_out = |engine: &mut Engine, minute| {
            let snapshot = engine.snapshot(now);
            let report = snapshot.rollouts.first().map(|report| &**report);
            patience.has_run_out(report, &snapshot.feeds, start + Duration::from_mins(minute))
        };
        has_run_out(&mut engine, 0);
        engine.feeds().iter().for_each(|feed| engine.set_health(feed.id, health, now));
        if let Some(is_outage) = is_outage {
            engine.note_failure(feed, FeedFailure { cause: String::new(), is_outage });
        }
        (0..60).find(|minute| has_run_out(&mut engine, *minute))
    }

    #[test]
    fn it_gives_up_on_all_but_work_a_slow_list_and_an_outage() {
        let working = Some(r#"{"pending":1}"#);
        for (what, summary, health, is_outage, expected) in [
            ("a misspelt name", None, Health::Synced, None, Some(5)),
            ("a kind that is not served", None, Health::Absent, None, Some(5)),
            ("no targets", Some("{}"), Health::Synced, None, Some(5)),
            ("403", None, Health::Forbidden, None, Some(5)),
            ("403 later", working, Health::Forbidden, None, Some(5)),
            ("401", None, Health::Syncing, Some(false), Some(5)),
            ("401 later", working, Health::Stale, Some(false), Some(5)),
            ("a server that is never reached", None, Health::Stale, Some(true), Some(5)),
            ("an outage later", working, Health::Stale, Some(true), None),
            ("a slow first list", None, Health::Syncing, None, None),
            ("work", working, Health::Synced, None, None),
        ] {
            assert_eq!(minutes(summary, health, is_outage), expected, "{what}");
        }
    }
}
