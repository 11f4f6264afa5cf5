//! How long rollouts take, and how they end.

use serde_json::{Value, json};

use crate::{harness::World, scripted::Story};

/// Each step is a patch and the minutes that it lasts.
fn told(steps: &[(Value, u64)]) -> Story {
    let mut story = Story::new(json!({"metadata": {"generation": 1}}));
    story.show("UU");
    for (patch, minutes) in steps {
        story.change(patch.clone());
        story.after(*minutes);
    }
    story
}

fn edited(generation: u64, targets: &str) -> Value {
    json!({"metadata": {"generation": generation}, "spec": {"revision": generation, "targets": targets}})
}

fn shows(targets: &str) -> Value {
    json!({"spec": {"targets": targets}})
}

/// The latest duration, the histogram's count and sum, and the endings that were counted.
fn figures(world: &mut World) -> ([Option<f64>; 3], Vec<String>) {
    let samples = world.scrape();
    let times = ["duration_seconds", "completion_seconds_count", "completion_seconds_sum"]
        .map(|name| samples.value(&format!("fleet_rollout_{name}"), &[]));
    let endings = samples.matching("fleet_rollout_ended_total", &[]).into_iter().filter(|it| it.value > 0.0);
    (times, endings.map(|it| format!("{} {} {}", it.labels["outcome"], it.labels["stalled"], it.value)).collect())
}

#[test]
fn a_run_lasts_from_its_spec_to_its_last_target() {
    for (what, steps, minutes, endings) in [
        ("plain", vec![(edited(2, "uw"), 4), (shows("Uu"), 3)], 7.0, &["completed false 1"][..]),
        ("a hold", vec![(edited(2, "uw"), 4), (shows("Up"), 60), (shows("Uu"), 1)], 65.0, &["completed false 1"]),
        ("a stall", vec![(edited(2, "ff"), 45), (shows("Uu"), 1)], 46.0, &["completed true 1"]),
        ("a fix", vec![(edited(2, "ff"), 45), (edited(3, "uu"), 2)], 2.0, &["completed false 1", "superseded true 1"]),
    ] {
        let mut story = told(&[steps, vec![(shows("UU"), 9)]].concat());
        let (times, counted) = figures(&mut story.world);
        assert_eq!(times, [minutes * 60.0, 1.0, minutes * 60.0].map(Some), "{what}");
        assert_eq!(counted, endings, "{what}");
        let completed = story.world.scrape().value("fleet_rollout_completed_timestamp_seconds", &[]);
        assert_eq!(completed, Some(story.world.now.unix() as f64 - 9.0 * 60.0), "{what}");
    }
}

#[test]
fn a_restart_counts_nothing_twice_and_makes_up_no_time() {
    let mut story = told(&[(edited(2, "uu"), 4), (shows("UU"), 1)]);
    story.world.restart();
    assert_eq!(figures(&mut story.world), ([None, Some(0.0), Some(0.0)], vec![]));
    assert_eq!(story.world.scrape().value("fleet_rollout_completed_timestamp_seconds", &[]), None);

    story.change(edited(3, "uu"));
    story.world.restart();
    story.after(3);
    story.show("UU");
    assert_eq!(figures(&mut story.world), ([None, Some(0.0), Some(0.0)], vec!["completed false 1".to_owned()]));
}
