//! The phases and the progress clock as such, on a system that says whatever its one object says.

use rollout_exporter::{
    engine::Health,
    model::{
        Dates, Header, Id, Input, Kind, Name, Need, Pace, Phase, Resource, Rollout, State, Target, Targets, Time,
        digest,
    },
    store::{Reader, Sink, Table},
    systems::System,
    wire::{Meta, Object, Raw, Undecodable},
};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::harness::{World, edit, minutes};

static SCRIPTS: Resource =
    Resource { group: "test", kind: "Script", plural: "scripts", versions: &["v1"], namespaced: false };
static SCRIPT: Kind = Kind {
    system: "test",
    name: "Script",
    plural: "scripts",
    group: "test",
    namespaced: false,
    pace: Pace::SOFTWARE,
    inputs: &[Input::new(&SCRIPTS, Need::Anchor)],
    target_noun: "target",
    reasons: &[Reason::TEXTS],
};

rollout_exporter::reasons!(Reason: Scripted);

#[derive(Default)]
struct ScriptReader;

impl Reader for ScriptReader {
    type Facts = (Header, Value);

    fn resource(&self) -> &'static Resource {
        &SCRIPTS
    }

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Self::Facts), Undecodable> {
        let object: Object<Value, IgnoredAny> = raw.decode()?;
        let header = object.metadata.header(SCRIPT.name);
        Ok((object.metadata, (header, object.spec)))
    }
}

#[derive(Default)]
struct Scripted(Table<ScriptReader>);

impl System for Scripted {
    fn kinds(&self) -> Vec<&'static Kind> {
        vec![&SCRIPT]
    }

    fn tables(&mut self) -> Vec<&mut dyn Sink> {
        vec![&mut self.0]
    }

    fn rollouts(&self) -> Vec<Id> {
        self.0.ids().collect()
    }

    fn evaluate(&self, id: Id, _: Time) -> Option<Rollout> {
        let (header, spec) = self.0.get(id)?.ok()?;
        let letters = spec["targets"].as_str()?.chars().enumerate().filter(|(_, letter)| *letter != '-');
        let mut targets = Targets::Named(letters.map(|(index, letter)| target(index, letter)).collect());
        if spec["counted"] == true {
            targets = Targets::Counted(targets.counts()?);
        }
        Some(Rollout {
            unfinished: spec["unfinished"] == true,
            paused: spec["paused"] == true,
            revision: digest(spec["revision"].as_u64()),
            dates: Dates::default().work([spec["started"].as_str().and_then(|time| time.parse().ok())]),
            ..Rollout::new(&SCRIPT, header, targets)
        })
    }
}

/// One letter for each target, and `-` for a place that is empty.
fn target(index: usize, letter: char) -> Target {
    let state = match letter {
        'U' => State::Updated,
        'u' => State::Updating,
        'w' => State::Waiting,
        'f' | 'r' => State::Failed,
        'p' | 'P' => State::Paused,
        'n' | 'N' => State::NotReady,
        _ => State::Unknown,
    };
    let name = Name::new("Cluster", "", &format!("t{index:02}"));
    Target::new(&name, state, Reason::Scripted).current(letter.is_uppercase()).replacement(letter == 'r')
}

struct Story {
    world: World,
    object: Value,
}

impl Story {
    fn new(patch: Value) -> Self {
        let object = edit(&json!({"metadata": {"name": "it"}, "spec": {}}), patch);
        Self { world: World::of(|| vec![Box::new(Scripted::default())]), object }
    }

    fn change(&mut self, patch: Value) -> Phase {
        self.object = edit(&self.object, patch);
        self.world.put(&SCRIPTS, &self.object);
        self.after(0)
    }

    fn show(&mut self, targets: &str) -> Phase {
        self.change(json!({"spec": {"targets": targets}}))
    }

    fn after(&mut self, count: u64) -> Phase {
        self.world.advance(minutes(count));
        self.world.report("Script", "it").phase
    }

    /// Whether it ever stalls, with each picture standing for twenty of the deadline's thirty minutes.
    fn stalls(counted: bool, pictures: &str) -> bool {
        let mut story = Self::new(json!({"spec": {"counted": counted}}));
        pictures.split(' ').any(|picture| story.show(picture) == Phase::Stalled || story.after(20) == Phase::Stalled)
    }
}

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
fn the_clock_starts_afresh_on_a_new_spec_a_new_object_and_the_end_of_a_hold() {
    let mut story = Story::new(json!({}));
    story.show("Uf");
    assert_eq!([30, 1].map(|count| story.after(count)), [Phase::Progressing, Phase::Stalled]);
    assert_eq!(story.change(json!({"metadata": {"generation": 9}})), Phase::Stalled);
    for patch in [json!({"spec": {"revision": 2}}), json!({"metadata": {"uid": "recreated"}})] {
        assert_eq!(story.change(patch), Phase::Progressing);
        assert_eq!(story.after(31), Phase::Stalled);
    }
    story.change(json!({"spec": {"paused": true}}));
    assert_eq!(story.after(10_000), Phase::Held);
    assert_eq!(story.change(json!({"spec": {"paused": false}})), Phase::Progressing);
    assert_eq!(story.after(31), Phase::Stalled);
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
