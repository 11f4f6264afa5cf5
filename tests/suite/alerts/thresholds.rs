//! Each alert is quiet until its threshold, fires with exact labels and text, and ends a minute after recovery.

use serde_json::json;

use super::scenario::{Scenario, blind, complete, exporter, rollout};

const DAY: usize = 24 * 60;

#[test]
fn stalled() {
    let states = [("failed", 2), ("updating", 3), ("waiting", 4)];
    let scrape = |phase| {
        rollout(phase, &states)
            .progressed(-26)
            .blocker("Cluster/fleet/queued-1", "waiting", "Queued", -90)
            .blocker("Cluster/fleet/queued-2", "waiting", "Queued", -80)
            .blocker("Cluster/fleet/slow-1", "updating", "Deploying", -20)
            .blocker("Cluster/fleet/slow-2", "updating", "Deploying", -25)
            .blocker("Cluster/fleet/broken-1", "failed", "DeploymentFailed", 1)
            .blocker("Cluster/fleet/broken-2", "failed", "Conflict", -1)
    };
    let mut scenario = Scenario::lasting(15);
    for (replica, stalls) in [("a", 5), ("b", 8)] {
        scenario = scenario.serve(replica, 0..stalls, &scrape("progressing"));
        scenario = scenario.serve(replica, stalls..10, &scrape("stalled").cause("Conflict"));
        scenario = scenario.serve(replica, 10..15, &rollout("progressing", &[("updating", 3)]).progressed(10));
    }
    let description = "1 of 10 targets up to date, 2 failed, 3 updating, 4 waiting. No progress for at least 33m 0s. \
        Cause: Conflict. Worst blockers: Cluster/fleet/broken-2 (failed: Conflict), Cluster/fleet/broken-1 (failed: DeploymentFailed), \
        Cluster/fleet/slow-2 (updating: Deploying), Cluster/fleet/slow-1 (updating: Deploying), \
        Cluster/fleet/queued-1 (waiting: Queued). STEP Details: rollout-exporter status --server a ARGUMENTS";
    scenario
        .text(7, "RolloutStalled", json!({"severity": "critical"}), "NAME WHERE has stalled.", description)
        .fires(&[("RolloutStalled", 7..11)]);
}

#[test]
fn a_stall_with_no_figures_still_has_text() {
    let families = ["targets", "targets_up_to_date", "last_progress_timestamp_seconds", "generation_lag", "labels"];
    let bare = families.into_iter().fold(rollout("stalled", &[]), |scrape, family| scrape.without(family));
    let description = "STEP Details: rollout-exporter status --server a ARGUMENTS";
    Scenario::lasting(4)
        .serve("a", 0..4, &bare)
        .text(2, "RolloutStalled", json!({"severity": "critical"}), "NAME WHERE has stalled.", description)
        .fires(&[("RolloutStalled", 2..4)]);
}

#[test]
fn failing() {
    let failing = rollout("progressing", &[("failed", 1)]).since("failed", 0).progressed(0);
    Scenario::lasting(25)
        .serve("a", 0..20, &failing.blocker("Cluster/fleet/c1", "failed", "DeploymentFailed", 1))
        .serve("a", 20..25, &complete())
        .text(
            15,
            "RolloutFailing",
            json!({"severity": "warning"}),
            "NAME WHERE has a target that keeps failing.",
            "9 of 10 targets up to date, 1 failed. No progress for at least 15m 0s. \
             Worst blockers: Cluster/fleet/c1 (failed: DeploymentFailed). STEP Details: rollout-exporter status --server a ARGUMENTS",
        )
        .fires(&[("RolloutFailing", 15..21)]);
}

#[test]
fn blocked() {
    let error = |reason| rollout("progressing", &[]).progressed(0).with("error", &format!("reason='{reason}'"), 1);
    Scenario::lasting(20)
        .serve("a", 0..5, &error("ClusterSelectionFailed"))
        .serve("a", 5..15, &error("ValueParsingFailed"))
        .serve("a", 15..20, &complete())
        .text(
            10,
            "RolloutBlocked",
            json!({"severity": "warning"}),
            "NAME WHERE is blocked by an error.",
            "10 of 10 targets up to date. No progress for at least 10m 0s. Error: ValueParsingFailed. \
             STEP Details: rollout-exporter status --server a ARGUMENTS",
        )
        .fires(&[("RolloutBlocked", 10..16)]);
}

#[test]
fn generation_lag() {
    Scenario::lasting(25)
        .serve("a", 0..20, &rollout("progressing", &[("waiting", 10)]).progressed(0).with("generation_lag", "", 2))
        .serve("a", 20..25, &rollout("progressing", &[("updating", 10)]))
        .text(
            15,
            "RolloutGenerationLag",
            json!({"severity": "warning"}),
            "NAME WHERE has an edit that its controller has not picked up.",
            "0 of 10 targets up to date, 10 waiting. No progress for at least 15m 0s. \
             Generations not yet observed: 2. STEP Details: rollout-exporter status --server a ARGUMENTS",
        )
        .fires(&[("RolloutGenerationLag", 15..21)]);
}

#[test]
fn a_held_rollout_may_lag() {
    Scenario::lasting(20)
        .serve("a", 0..20, &rollout("held", &[("paused", 10)]).with("generation_lag", "", 1))
        .fires(&[]);
}

#[test]
fn targets_not_ready() {
    let unready =
        |since| rollout("complete", &[("notReady", 1)]).with("targets_up_to_date", "", 10).since("notReady", since);
    Scenario::lasting(20)
        .serve("a", 0..15, &unready(-50).blocker("Cluster/fleet/c1", "notReady", "ClusterNotReady", -50))
        // The old one has recovered, and another is being built.
        .serve("a", 15..20, &unready(14))
        .text(
            10,
            "RolloutTargetsNotReady",
            json!({"severity": "warning"}),
            "NAME WHERE has a target that stays unready.",
            "10 of 10 targets up to date, 1 notReady. Worst blockers: Cluster/fleet/c1 (notReady: ClusterNotReady). \
             STEP Details: rollout-exporter status --server a ARGUMENTS",
        )
        .fires(&[("RolloutTargetsNotReady", 10..16)]);
}

#[test]
fn held_too_long() {
    let held = rollout("held", &[("paused", 2)]);
    Scenario::in_steps(7 * DAY + 180, 30)
        .serve("a", 0..3 * DAY, &held)
        .serve("b", 3 * DAY..7 * DAY + 60, &held)
        .serve("b", 7 * DAY + 60..7 * DAY + 180, &complete())
        .text(
            7 * DAY,
            "RolloutHeldTooLong",
            json!({"severity": "info"}),
            "NAME WHERE has been held for a long time.",
            "8 of 10 targets up to date, 2 paused. STEP Details: rollout-exporter status --server b ARGUMENTS",
        )
        .fires(&[("RolloutHeldTooLong", 7 * DAY..7 * DAY + 60)]);
}

#[test]
fn a_rollout_with_no_deadline_may_be_held_for_ever() {
    let held = rollout("held", &[("paused", 2)]).without("progress_deadline_seconds");
    Scenario::in_steps(9 * DAY, DAY).serve("a", 0..9 * DAY, &held).fires(&[]);
}

#[test]
fn exporter_blind() {
    Scenario::lasting(30)
        .serve("a", 0..4, &exporter("syncing"))
        .serve("a", 4..30, &blind("stale"))
        .serve("b", 0..5, &complete())
        .serve("b", 5..20, &blind("stale"))
        .serve("b", 20..30, &complete())
        .text(
            15,
            "RolloutExporterBlind",
            json!({"severity": "warning", "system": "sveltos"}),
            "rollout-exporter WHERE cannot read what it needs for sveltos.",
            "clustersummaries.example.com is stale. \
             A stall in the rollouts that depend on it would go unnoticed. STEP",
        )
        .fires(&[("RolloutExporterBlind", 15..21)]);
}

#[test]
fn exporter_down() {
    Scenario::lasting(25)
        .serve("a", 0..2, &complete())
        .serve("b", 0..5, &complete())
        .serve("c", 20..25, &complete())
        .text(
            15,
            "RolloutExporterDown",
            json!({"severity": "warning"}),
            "rollout-exporter WHERE is down.",
            "No replica of the job exporter can be scraped, so a stall would go unnoticed. STEP",
        )
        .fires(&[("RolloutExporterDown", 15..21)]);
}

#[test]
fn a_dead_exporter_and_its_stall_outlast_the_day_that_the_rule_looks_back() {
    let end = DAY + 240;
    Scenario::in_steps(end, 4)
        .checked_every(60)
        .serve("a", 0..12, &rollout("stalled", &[("updating", 1)]))
        .serve("b", end - 120..end, &complete())
        .fires(&[("RolloutStalled", 4..end - 120), ("RolloutExporterDown", 24..end - 116)]);
}

#[test]
fn unknown() {
    let undecodable = rollout("unknown", &[("unknown", 1)]).cause("Unreadable");
    Scenario::in_steps(50, 2)
        .serve("a", 0..40, &undecodable)
        .serve("a", 40..50, &complete())
        .text(
            30,
            "RolloutUnknown",
            json!({"severity": "warning"}),
            "NAME WHERE cannot be judged.",
            "9 of 10 targets up to date, 1 unknown. Cause: Unreadable. STEP Details: rollout-exporter status --server a ARGUMENTS",
        )
        .fires(&[("RolloutUnknown", 30..40)]);
    let without_its_crd = blind("absent").cause("ResourceUnavailable");
    Scenario::in_steps(40, 2).serve("a", 0..40, &without_its_crd).fires(&[("RolloutUnknown", 30..40)]);
    Scenario::in_steps(40, 2).serve("a", 0..40, &undecodable).serve("b", 0..40, &complete()).fires(&[]);
    let outside_the_role = rollout("unknown", &[]).cause("ResourceUnavailable");
    Scenario::in_steps(40, 2).serve("a", 0..40, &outside_the_role).fires(&[]);
}

#[test]
fn an_exporter_that_has_been_gone_for_30_days_counts_as_retired() {
    Scenario::in_steps(28 * 60, 4)
        .with_shorter("30 * 86400", "26 * 3600")
        .checked_every(60)
        .serve("a", 0..12, &complete())
        .fires(&[("RolloutExporterDown", 24..27 * 60)]);
}
