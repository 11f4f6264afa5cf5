//! One cause makes one alert, which ends when the cause does and not before.

use serde_json::json;

use super::scenario::{Scenario, Scrape, blind, complete, exporter, rollout};

fn stalled() -> Scrape {
    rollout("stalled", &[("updating", 1)])
}

fn progressing() -> Scrape {
    rollout("progressing", &[("updating", 1)])
}

/// A new process that found nothing to date the work with.
fn clock_restarted(minute: i64) -> Scrape {
    progressing().progressed(minute).with("progress_seen", "", 0)
}

fn failing(since: i64) -> Scrape {
    rollout("progressing", &[("failed", 1)]).since("failed", since)
}

fn blocked() -> Scrape {
    progressing().with("error", "reason='ValueParsingFailed'", 1)
}

#[test]
fn every_rollout_alert_survives_missed_scrapes_and_a_new_pod_with_its_team() {
    let troubled = rollout("stalled", &[("failed", 1), ("notReady", 1)])
        .since("failed", -60)
        .since("notReady", -60)
        .with("error", "reason='ValueParsingFailed'", 1)
        .with("generation_lag", "", 1)
        .without("labels")
        .with("labels", "label_team='payments', label_other='x'", 1);
    Scenario::lasting(40)
        .serve("a", 0..5, &troubled)
        .serve("a", 8..20, &troubled)
        .serve("b", 25..27, &exporter("syncing"))
        .serve("b", 27..28, &exporter("synced").still_listing("gitrepositories"))
        .serve("b", 28..35, &troubled)
        .serve("b", 35..40, &exporter("synced"))
        .text(
            23,
            "RolloutStalled",
            json!({"severity": "critical", "label_team": "payments"}),
            "NAME WHERE has stalled.",
            "The exporter does not report it now, so it may have recovered. STEP Details: rollout-exporter status ARGUMENTS",
        )
        .fires(&[
            ("RolloutStalled", 2..36),
            ("RolloutFailing", 0..36),
            ("RolloutTargetsNotReady", 0..36),
            ("RolloutBlocked", 10..36),
            ("RolloutGenerationLag", 15..36),
        ]);
}

#[test]
fn a_stall_outlasts_blindness() {
    Scenario::in_steps(88, 4)
        .serve("a", 0..12, &stalled())
        .serve("a", 12..88, &blind("stale"))
        .fires(&[("RolloutStalled", 4..88), ("RolloutExporterBlind", 24..88)]);
}

#[test]
fn a_gap_does_not_restart_the_week_of_a_hold() {
    let held = rollout("held", &[("paused", 2)]);
    Scenario::in_steps(40, 2)
        .serve("a", 0..4, &held)
        .serve("b", 4..30, &blind("stale"))
        .serve("b", 30..40, &held)
        .holds(38, "ALERTS_FOR_STATE{alertname='RolloutHeldTooLong'} == 0")
        .fires(&[("RolloutExporterBlind", 14..32)]);
}

#[test]
fn a_blind_replica_adds_nothing_to_the_text() {
    Scenario::lasting(4)
        .serve("a", 0..4, &stalled())
        .serve("b", 0..4, &blind("stale"))
        .text(
            2,
            "RolloutStalled",
            json!({"severity": "critical"}),
            "NAME WHERE has stalled.",
            "9 of 10 targets up to date, 1 updating. No progress for at least 1h 2m 0s. \
             STEP Details: rollout-exporter status --server a ARGUMENTS",
        )
        .fires(&[("RolloutStalled", 2..4)]);
}

#[test]
fn a_stall_survives_every_replica_restarting_its_clock_and_ends_with_progress() {
    Scenario::lasting(35)
        .serve("a", 0..5, &stalled())
        .serve("b", 0..10, &stalled())
        .serve("c", 5..30, &clock_restarted(5))
        .serve("d", 13..30, &clock_restarted(13))
        .serve("c", 30..35, &progressing().progressed(30))
        .serve("d", 30..35, &progressing().progressed(30))
        .fires(&[("RolloutStalled", 2..30)]);
}

#[test]
fn progress_that_an_older_replica_sees_ends_a_stall() {
    Scenario::lasting(12)
        .serve("a", 0..7, &stalled())
        .serve("a", 7..12, &progressing().progressed(7))
        .serve("b", 5..12, &clock_restarted(5))
        .fires(&[("RolloutStalled", 2..8)]);
}

#[test]
fn after_a_restart_a_stall_ends_by_completion_a_hold_or_a_longer_deadline() {
    let endings = [
        complete(),
        rollout("held", &[("paused", 1)]),
        clock_restarted(5).with("progress_deadline_seconds", "", 7200),
        clock_restarted(5).without("progress_deadline_seconds"),
    ];
    for ending in endings {
        Scenario::lasting(30)
            .serve("a", 0..5, &stalled())
            .serve("b", 5..10, &clock_restarted(5))
            .serve("b", 10..30, &ending)
            .fires(&[("RolloutStalled", 2..10)]);
    }
}

#[test]
fn a_blip_is_not_stretched_into_an_alert() {
    let blip = stalled().with("error", "reason='ValueParsingFailed'", 1).with("generation_lag", "", 1);
    Scenario::lasting(25).serve("a", 0..2, &blip).serve("a", 2..25, &progressing().progressed(2)).fires(&[]);
    Scenario::lasting(25).serve("a", 0..2, &blip).serve("b", 2..25, &clock_restarted(2)).fires(&[]);
    Scenario::lasting(25).serve("a", 0..2, &blip).fires(&[("RolloutExporterDown", 12..25)]);
    Scenario::lasting(25).serve("a", 0..2, &exporter("syncing")).fires(&[("RolloutExporterDown", 12..25)]);
    Scenario::lasting(25).serve("a", 0..10, &blocked()).serve("a", 10..25, &progressing()).fires(&[]);
    Scenario::lasting(25).serve("a", 0..15, &failing(0)).serve("a", 15..25, &progressing()).fires(&[]);
}

#[test]
fn failing_survives_retries_and_ends_when_they_stop_failing() {
    let mut scenario = Scenario::in_steps(70, 2);
    for start in [0, 12, 24, 36] {
        scenario = scenario.serve("a", start..start + 2, &failing(0)).serve("a", start + 2..start + 12, &progressing());
    }
    // The last failure is at minute 36, and other targets are still updating.
    scenario.serve("a", 48..70, &progressing()).fires(&[("RolloutFailing", 24..52)]);
}

#[test]
fn failing_and_not_ready_survive_a_restart_that_forgets_since_when() {
    let both = |since| {
        rollout("progressing", &[("failed", 1), ("notReady", 1)]).since("failed", since).since("notReady", since)
    };
    Scenario::lasting(30)
        .serve("a", 0..5, &both(-60))
        .serve("b", 8..25, &both(8).with("not_ready_start_seen", "", 0))
        .serve("b", 25..30, &complete())
        .fires(&[("RolloutFailing", 0..26), ("RolloutTargetsNotReady", 0..25)]);
}

#[test]
fn blindness_survives_a_restart_and_a_change_of_status() {
    Scenario::lasting(30)
        .serve("a", 0..4, &exporter("syncing"))
        .serve("a", 6..12, &blind("stale"))
        .serve("b", 21..25, &blind("forbidden"))
        .serve("b", 25..30, &complete())
        .fires(&[("RolloutExporterBlind", 10..26)]);
}
