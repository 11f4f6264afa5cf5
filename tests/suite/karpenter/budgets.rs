//! What the disruption budgets allow, and when.

use rollout_exporter::model::Time;
use serde_json::{Value, json};

use super::fixtures::*;
use crate::harness::{World, edit, minutes};

fn outdated_pool(list: Value, machines: &[Machine]) -> World {
    world_with(&edit(&pool("v2", long_ago()), json!({"spec": budgets(list)})), machines)
}

#[test]
fn a_percentage_is_rounded_up_and_ten_is_the_default() {
    for (nodes, allowed) in [(0, 0), (1, 1), (10, 1), (11, 2)] {
        for list in [json!([{"nodes": "10%"}]), json!([{}]), Value::Null] {
            assert_eq!(report(&mut outdated_pool(list, &old_machines(nodes))).max_concurrent, Some(allowed));
        }
    }
}

#[test]
fn only_initialized_nodes_that_still_run_count_toward_a_percentage() {
    let at = long_ago();
    let machines = [
        Machine::ready("draining", "v1", at).deleting(at),
        Machine::ready("unready", "v1", at).node_ready("False", at),
        Machine::ready("terminating", "v1", at).with(condition("InstanceTerminating", "True", "Gone", at)),
        Machine::ready("booting", "v2", at).node(json!({"metadata": {"labels": {"karpenter.sh/initialized": null}}})),
        Machine::requested("requested", "v2", at),
    ];
    assert_eq!(report(&mut outdated_pool(json!([{"nodes": "100%"}]), &machines)).max_concurrent, Some(2));
}

#[test]
fn the_smallest_budget_in_force_that_covers_drift_decides() {
    let scheduled = |schedule, duration| json!({"nodes": "2", "schedule": schedule, "duration": duration});
    let rows = [
        (json!({"nodes": "50%"}), Ok(2)),
        (json!({"nodes": "9"}), Ok(3)),
        (json!({"nodes": "0", "reasons": ["Empty", "Drifted"]}), Ok(0)),
        (json!({"nodes": "0", "reasons": ["Underutilized"]}), Ok(3)),
        (json!({"nodes": "0", "reasons": []}), Ok(3)),
        (json!({"nodes": "4294967298"}), Ok(2)),
        (scheduled("0 11 * * *", "90m"), Ok(2)),
        (scheduled("0 11 * * *", "1h"), Ok(3)),
        (scheduled("0 1 * * *", "12h00m0s"), Ok(2)),
        (scheduled("* * * * *", "0m"), Ok(3)),
        (scheduled("0 0 30 2 *", "1m"), Ok(2)),
        (scheduled("0 0 29 2 *", "2000000h"), Ok(2)),
        (scheduled("@every 1h", "2h"), Ok(2)),
        (scheduled("@every 3h", "2h"), Ok(3)),
        (scheduled("0 9 * * sat-sun", "1h"), Err("budgets[1]: the schedule's day of week")),
        (edit(&scheduled("0 9 L * *", "1h"), json!({"reasons": ["Empty"]})), Err("day of month")),
        (scheduled("@daily", "1d"), Err("duration")),
        (json!({"nodes": "1", "duration": "1h"}), Err("schedule")),
        (json!({"nodes": "99999999999999999999"}), Err("nodes")),
    ];
    for (budget, expected) in rows {
        let report = report(&mut outdated_pool(json!([{"nodes": "3"}, budget]), &old_machines(4)));
        assert_eq!(report.max_concurrent, Some(expected.unwrap_or(0)), "{budget}");
        let message = report.error.as_ref().map(|error| error.message.as_ref().unwrap().as_str());
        assert_eq!(message.is_some(), expected.is_err(), "{budget}");
        assert!(message.unwrap_or_default().contains(expected.err().unwrap_or_default()), "{message:?}");
    }
    assert_eq!(report(&mut outdated_pool(json!([]), &old_machines(4))).max_concurrent, None);
}

#[test]
fn a_window_opens_and_closes_on_the_second_with_no_object_changing() {
    let office_hours = json!([{"nodes": "0", "schedule": "0 9 * * mon-fri", "duration": "8h"}]);
    let mut world = outdated_pool(office_hours, &old_machines(1));
    for (time, expected) in [
        ("2026-06-01T16:59:59Z", "paused BudgetClosed"),
        ("2026-06-01T17:00:00Z", "waiting Queued"),
        ("2026-06-02T08:59:59Z", "waiting Queued"),
        ("2026-06-02T09:00:00Z", "paused BudgetClosed"),
        ("2026-06-06T09:00:00Z", "waiting Queued"),
        ("2026-06-08T09:00:00Z", "paused BudgetClosed"),
    ] {
        world.advance(time.parse::<Time>().unwrap().since(world.now));
        let closed = report(&mut world).max_concurrent == Some(0);
        assert_eq!((&*verdict(&mut world, "old-0"), closed), (expected, expected.starts_with("paused")), "{time}");
    }
}

#[test]
fn overlapping_windows_are_one_and_cost_an_evaluation_each() {
    let mut world =
        outdated_pool(json!([{"nodes": "0", "schedule": "0 11-13 * * *", "duration": "90m"}]), &old_machines(1));
    for _ in 0..150 {
        assert_eq!(report(&mut world).max_concurrent, Some(0));
        world.advance(minutes(1));
    }
    assert_eq!(report(&mut world).max_concurrent, None);
    assert!(world.engine.evaluations() <= 5, "{}", world.engine.evaluations());
}
