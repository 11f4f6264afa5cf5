//! The phases and the progress clock as such.

use rollout_exporter::{engine::Health, model::Phase};
use serde_json::json;

use crate::{
    harness::{World, minutes},
    scripted::{SCRIPTS, Story},
};

#[test]
fn the_first_phase_that_fits_applies() {
    for (targets, unpaused, paused) in [
        ("", Phase::Empty, Phase::Empty),
        ("UPN", Phase::Complete, Phase::Complete),
        ("Up", Phase::Held, Phase::Held),
        ("Un", Phase::Held, Phase::Held),
        ("Up?", Phase::Unknown, Phase::Held),
        ("Uw?", Phase::Progressing, Phase::Held),
        ("f", Phase::Progressing, Phase::Held),
    ] {
        assert_eq!(Story::new(json!({})).show(targets), unpaused, "{targets}");
        assert_eq!(Story::new(json!({"spec": {"paused": true}})).show(targets), paused, "{targets}");
        let deleting = json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}});
        assert_eq!(Story::new(deleting).show(targets), paused, "{targets}");
    }
}

#[test]
fn only_real_progress_keeps_a_rollout_from_stalling() {
    for (what, pictures, stalls) in [
        ("one target in each deadline", "uww Uuw UUu UUU", false),
        ("targets retired one by one", "www -ww --w ---", false),
        ("offline for ever", "Un Un Un Un", false),
        ("new work on a finished rollout", "UU UU UU UUu UUU", false),
        ("more found outdated while others finish", "uUUU Uwww UUww UUUw", false),
        ("many join, and finish slowly", "uw Uwwww UUwww UUUww UUUUw", false),
        ("a flip between failed and updating", "Uf Uu Uf", true),
        ("a target that finishes again and again", "uf Uf uf Uf uf", true),
        ("newcomers that finish beside a stuck target", "f fu fU fUu fUU", true),
        ("replacements that fail and vanish", "w wr w- w-r", true),
    ] {
        assert_eq!(Story::stalls(false, pictures), stalls, "{what}");
    }
    assert!(!Story::stalls(false, "uw-- Uuw- UUuw -UUu"), "level counts while different targets move");
}

#[test]
fn counters_alone_tell_the_same_stories() {
    for (what, pictures, stalls) in [
        ("one target in each deadline", "uww Uuw UUu UUU", false),
        ("targets retired one by one", "www ww w", false),
        ("the total grows as fast as targets finish", "Uu UUu UUUu UUUUu", false),
        ("the total goes up and down beside a stuck target", "Uu UUu Uu UUu Uu", true),
        ("a flip between failed and updating", "Uf Uu Uf", true),
        ("a target that finishes again and again", "uf Uf uf Uf uf", true),
        ("newcomers that finish beside a stuck target", "f fu fU fUu fUU", true),
    ] {
        assert_eq!(Story::stalls(true, pictures), stalls, "{what}");
    }
    let mut story = Story::new(json!({"spec": {"counted": true}}));
    for picture in ["w", "wwwwww", "Uwwwww", "UUwwww", "UUUwww", "UUUUww", "UUUUUw"] {
        story.show(picture);
        assert_eq!(story.after(9), Phase::Progressing, "a steady fall after many joined, at {picture}");
    }
    let mut story = Story::new(json!({"spec": {"counted": true, "unfinished": true}}));
    story.show("UU");
    for picture in ["wwu", "wwU", "wUU"] {
        story.show(picture);
        assert_eq!(story.after(20), Phase::Progressing, "a surge as the change reaches the counters, at {picture}");
    }
}

#[test]
fn the_clock_starts_afresh_on_a_new_spec_and_a_new_object() {
    let mut story = Story::new(json!({}));
    story.show("Uf");
    assert_eq!([30, 1].map(|count| story.after(count)), [Phase::Progressing, Phase::Stalled]);
    assert_eq!(story.change(json!({"metadata": {"generation": 9}})), Phase::Stalled);
    for patch in [json!({"spec": {"revision": 2}}), json!({"metadata": {"uid": "recreated"}})] {
        assert_eq!(story.change(patch), Phase::Progressing);
        assert_eq!(story.after(31), Phase::Stalled);
    }
}

fn pause(story: &mut Story, count: u64) -> Phase {
    story.change(json!({"spec": {"paused": true}}));
    assert_eq!(story.after(count), Phase::Held);
    story.change(json!({"spec": {"paused": false}}))
}

#[test]
fn a_hold_stops_the_clock_and_does_not_reset_it() {
    let mut story = Story::new(json!({}));
    story.show("Uf");
    for _ in 0..3 {
        assert_eq!([story.after(10), pause(&mut story, 10_000)], [Phase::Progressing; 2]);
    }
    assert_eq!([5, 1].map(|count| story.after(count)), [Phase::Progressing, Phase::Stalled]);
    assert_eq!(pause(&mut story, 60), Phase::Stalled, "only one grace may reach past the deadline");
    assert_eq!(
        [story.show("UU"), story.show("Uu"), story.after(30)],
        [Phase::Complete, Phase::Progressing, Phase::Progressing]
    );
}

#[test]
fn a_step_of_the_clock_neither_makes_a_stall_nor_erases_one() {
    let step = |story: &mut Story, is_forward| {
        let from = story.world.now;
        story.world.now = if is_forward { from.plus(minutes(600)) } else { from.minus(minutes(900)) };
        story.world.engine.step_clock(from, story.world.now);
        story.after(0)
    };
    for is_forward in [true, false] {
        let mut story = Story::new(json!({}));
        story.show("Uf");
        story.after(20);
        assert_eq!([step(&mut story, is_forward), story.after(10)], [Phase::Progressing; 2]);
        assert_eq!([story.after(1), step(&mut story, is_forward)], [Phase::Stalled; 2]);
    }
}

#[test]
fn the_cause_puts_first_what_explains_the_rest() {
    for (spec, cause) in [
        (json!({"targets": "UU"}), None),
        (json!({"targets": "Uwwf"}), Some("1 target as scripted; 2 targets as scripted")),
        (json!({"targets": "UU", "error": "Release 4.2"}), Some("the change was refused: Release 4.2")),
        (json!({"targets": "Udd", "paused": true}), Some("it is paused as a whole; 2 targets cannot drain")),
        (json!({"targets": "UU", "unfinished": true}), Some("the controller has not reported that it is finished")),
        (
            json!({"targets": "fuwn", "counted": true}),
            Some("1 target failed; 1 target still updating; 1 target not ready; and more"),
        ),
    ] {
        let mut story = Story::new(json!({}));
        story.change(json!({"spec": spec}));
        assert_eq!(story.cause().as_deref(), cause);
    }
}

#[test]
fn the_reason_is_a_series_only_once_the_rollout_is_stuck() {
    let mut story = Story::new(json!({}));
    story.show("Ud");
    let reason =
        |story: &mut Story| story.world.scrape().active("fleet_rollout_blocked", &[], "reason").map(str::to_owned);
    assert_eq!(reason(&mut story), None);
    story.after(31);
    assert_eq!(reason(&mut story).as_deref(), Some("CannotDrain"));
}

#[test]
fn a_restart_stalls_dated_work_at_once_and_other_work_after_one_deadline() {
    let dated = json!({"spec": {"started": World::start_time()}});
    for (patch, on_restart) in [(dated, Phase::Stalled), (json!({}), Phase::Progressing)] {
        let mut story = Story::new(patch);
        story.show("Uf");
        story.after(60);
        story.world.restart();
        assert_eq!([0, 31].map(|count| story.after(count)), [on_restart, Phase::Stalled]);
    }
}

#[test]
fn an_outage_neither_causes_a_stall_nor_ends_one() {
    let mut story = Story::new(json!({}));
    story.show("Uu");
    story.after(29);
    story.world.engine.interrupt(story.world.feed(&SCRIPTS), story.world.now);
    assert_eq!(story.after(2), Phase::Progressing);
    for on_return in [Phase::Progressing, Phase::Stalled] {
        story.world.set_health(&SCRIPTS, Health::Stale);
        assert_eq!(story.after(600), Phase::Unknown);
        assert_eq!(story.world.standing("Script", "it"), "unknown ?/2: 2 unknown");
        story.world.relist();
        assert_eq!([0, 31].map(|count| story.after(count)), [on_return, Phase::Stalled]);
    }
}

#[test]
fn the_annotation_sets_the_deadline_and_a_malformed_one_is_ignored() {
    for (text, seconds, after_an_hour) in [
        ("2h", Some(7200.0), Phase::Progressing),
        ("off", None, Phase::Progressing),
        ("soon", Some(1800.0), Phase::Stalled),
    ] {
        let mut story = Story::new(json!({"metadata": {"annotations": {"rollout-exporter/progress-deadline": text}}}));
        story.show("f");
        assert_eq!(story.after(60), after_an_hour, "{text}");
        assert_eq!(story.world.scrape().value("fleet_rollout_progress_deadline_seconds", &[]), seconds, "{text}");
    }
}

#[test]
fn blockers_are_failed_targets_at_once_and_others_after_five_minutes() {
    let mut story = Story::new(json!({}));
    let blockers = |story: &mut Story| {
        let report = story.world.report("Script", "it");
        report.blockers.iter().map(|target| target.name.name().to_owned()).collect::<Vec<_>>().join(" ")
    };
    story.show("UPpwNuf");
    story.after(4);
    assert_eq!(blockers(&mut story), "t06");
    story.after(1);
    assert_eq!(blockers(&mut story), "t06 t05 t04 t03 t02");
    story.show(&"f".repeat(50));
    assert_eq!(blockers(&mut story), "t06 t00 t01 t02 t03 t04 t05 t07 t08 t09");
}

#[test]
fn retries_do_not_reset_how_long_a_target_has_been_failing() {
    for counted in [false, true] {
        let mut story = Story::new(json!({"spec": {"counted": counted}}));
        let mut failing_since = |picture| {
            story.show(picture);
            let since = story.world.report("Script", "it").failed_since;
            story.after(1);
            since.map(|since| since.since(World::start_time()).as_secs() / 60)
        };
        assert_eq!(
            ["u", "f", "u", "f", "U", "f"].map(&mut failing_since),
            [None, Some(1), None, Some(1), None, Some(5)]
        );
    }
}
