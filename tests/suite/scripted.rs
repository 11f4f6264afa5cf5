//! A system that says whatever its one object says, for tests of the engine as such.

use rollout_exporter::{
    model::{
        Dates, DrainStage, Fault, Header, Id, Input, Kind, Name, Need, Pace, Phase, Reported, Resource, Rollout, State,
        Target, Targets, Time, digest,
    },
    store::{Reader, Sink, Table},
    systems::System,
    wire::{Meta, Object, Raw, Undecodable},
};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::harness::{World, edit, minutes};

pub static SCRIPTS: Resource =
    Resource { group: "test", kind: "Script", plural: "scripts", versions: &["v1"], namespaced: false };
static SCRIPT: Kind = Kind {
    system: "test",
    name: "Script",
    plural: "scripts",
    group: "test",
    namespaced: false,
    has_objects: true,
    has_versions: false,
    reported: Reported::Always,
    pace: Pace::SOFTWARE,
    inputs: &[Input::new(&SCRIPTS, Need::Anchor)],
    target_noun: "target",
    targets_are_clusters: false,
    reasons: &[Reason::TEXTS],
};

rollout_exporter::reasons!(Reason: Scripted "as scripted" CannotDrain "cannot drain" Refused "the change was refused");

struct ScriptReader;

impl Reader for ScriptReader {
    type Facts = (Header, Value);

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Self::Facts), Undecodable> {
        let object: Object<Value, IgnoredAny> = raw.decode()?;
        let header = object.metadata.header(SCRIPT.name);
        Ok((object.metadata, (header, object.spec)))
    }
}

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
            targets = Targets::Counted(Rollout::new(&SCRIPT, header, targets).counts()?);
        }
        Some(Rollout {
            unfinished: spec["unfinished"] == true,
            error: spec["error"].as_str().map(|what| Fault::new(Reason::Refused, None).blocked_by(what)),
            paused: spec["paused"] == true,
            revision: digest(spec["revision"].as_u64()),
            dates: Dates::default().work([spec["started"].as_str().and_then(|time| time.parse().ok())]),
            ..Rollout::new(&SCRIPT, header, targets)
        })
    }
}

/// One letter for each target, and `-` for a place that is empty.
fn target(index: usize, letter: char) -> Target {
    let name = Name::new("Node", "", &format!("t{index:02}"));
    let draining = |stage| Target::new(&name, State::Updating, Reason::CannotDrain).draining(&name, stage);
    let state = match letter {
        'd' => return draining(DrainStage::Evicting),
        'k' => return draining(DrainStage::KarpenterEvicting),
        'c' => return draining(DrainStage::KarpenterCandidate),
        'U' => State::Updated,
        'u' => State::Updating,
        'w' => State::Waiting,
        'f' | 'r' => State::Failed,
        'p' | 'P' => State::Paused,
        'n' | 'N' => State::NotReady,
        _ => State::Unknown,
    };
    Target::new(&name, state, Reason::Scripted).current(letter.is_uppercase()).replacement(letter == 'r')
}

pub struct Story {
    pub world: World,
    object: Value,
}

impl Story {
    pub fn new(patch: Value) -> Self {
        let object = edit(&json!({"metadata": {"name": "it"}, "spec": {}}), patch);
        Self { world: World::of(|| vec![Box::new(Scripted(Table::new(&SCRIPTS, ScriptReader)))]), object }
    }

    pub fn change(&mut self, patch: Value) -> Phase {
        self.object = edit(&self.object, patch);
        self.world.put(&SCRIPTS, &self.object);
        self.after(0)
    }

    pub fn show(&mut self, targets: &str) -> Phase {
        self.change(json!({"spec": {"targets": targets}}))
    }

    pub fn after(&mut self, count: u64) -> Phase {
        self.world.advance(minutes(count));
        self.world.report("Script", "it").phase
    }

    pub fn cause(&mut self) -> Option<String> {
        self.world.report("Script", "it").cause.as_ref().map(|cause| cause.line.to_string())
    }

    /// Whether it ever stalls, with each picture standing for twenty of the deadline's thirty minutes.
    pub fn stalls(counted: bool, pictures: &str) -> bool {
        let mut story = Self::new(json!({"spec": {"counted": counted}}));
        pictures.split(' ').any(|picture| story.show(picture) == Phase::Stalled || story.after(20) == Phase::Stalled)
    }
}
