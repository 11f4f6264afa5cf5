//! What must stall and what must stay quiet. Each story is told with both forms, and as a Fleet Bundle.

use std::collections::BTreeMap;

use rollout_exporter::{
    model::{Phase, Resource, Time},
    systems::fleet::{self, BUNDLES},
};
use serde_json::{Value, json};

use self::{Form::*, Target::*};
use super::fixtures::{child, define, parent, world_of};
use crate::{
    fleet::fixtures::bundle,
    harness::{World, edit, minutes},
};

const ENTRY: &str = "
version: 1
kinds:
  - system: acme
    group: example.com
    kind: App
    absentMeansZero: true
    observedGeneration: status.observedGeneration
    paused: spec.paused
";
const COUNTERS: &str = "
    unfinished: status.rolling
    counters: {total: status.total, upToDate: status.current, ready: status.ready, failed: status.failed}
";
const CHILDREN: &str = "
    children:
      group: example.com
      kind: Site
      replaced: true
      upToDate: {path: spec.version, equalsParent: spec.version}
      states:
        - {state: failed, when: {path: status.phase, equals: Failed}}
        - {state: notReady, when: {path: status.phase, equals: Offline}}
        - {state: updating, when: {path: status.phase, equals: Busy}}
        - {state: updated}
";

/// Five minutes each, so the deadline is six of them.
const STEPS: usize = 24;
const DEADLINE: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Counters,
    Children,
    Bundle,
}

const ALL: &[Form] = &[Counters, Children, Bundle];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Target {
    Done,
    Old,
    Busy,
    Failed,
    Offline,
}

#[derive(Clone, Default)]
struct Scene {
    version: u64,
    replicas: usize,
    paused: bool,
    deleting: bool,
    controller_down: bool,
    /// By a number that names each.
    targets: BTreeMap<usize, Target>,
}

fn scene(targets: &[Target]) -> Scene {
    Scene { version: 2, replicas: 2, targets: targets.iter().copied().enumerate().collect(), ..Scene::default() }
}

impl Scene {
    fn and(mut self, targets: impl IntoIterator<Item = (usize, Target)>) -> Self {
        self.targets.extend(targets);
        self
    }

    fn count(&self, states: &[Target]) -> usize {
        self.targets.values().filter(|target| states.contains(target)).count()
    }

    fn spec_and_status(&self, form: Form) -> Value {
        let count = |states: &[Target]| self.count(states);
        if form == Bundle {
            let summary = json!({
                "ready": count(&[Done]), "waitApplied": count(&[Old, Busy]),
                "errApplied": count(&[Failed]), "notReady": count(&[Offline]),
            });
            let object = bundle("web", self.version, summary, count(&[Busy, Failed, Offline]) as u64);
            return edit(
                &object,
                json!({"spec": {"paused": self.paused, "rolloutStrategy": {"maxUnavailable": self.replicas}}}),
            );
        }
        let counters = json!({
            "total": self.targets.len(), "current": count(&[Done, Busy, Failed, Offline]), "ready": count(&[Done, Old]),
            "failed": count(&[Failed]), "rolling": count(&[Old, Busy, Failed]) > 0,
        });
        let status = if form == Counters { counters } else { json!({}) };
        parent(json!({"version": self.version, "replicas": self.replicas, "paused": self.paused}), status)
    }
}

/// Writes scenes as an API server would record them, starting from a rollout that finished last month.
struct Theatre {
    form: Form,
    world: World,
    resource: &'static Resource,
    child_resource: Option<&'static Resource>,
    object: Value,
    children: Vec<Value>,
    generation: u64,
    written: [Time; 2],
}

impl Theatre {
    fn new(form: Form) -> Self {
        let (world, resource, child_resource) = if form == Bundle {
            (World::of(fleet::systems), &BUNDLES, None)
        } else {
            let definition = define(&[ENTRY, if form == Counters { COUNTERS } else { CHILDREN }].concat());
            (world_of(definition), definition.resource, definition.child_resource)
        };
        let written = [world.now; 2];
        let mut theatre = Self {
            form,
            world,
            resource,
            child_resource,
            object: json!({}),
            children: Vec::new(),
            generation: 1,
            written,
        };
        theatre.show(&Scene { version: 1, ..scene(&[Done; 3]) });
        theatre.world.advance(minutes(30 * 24 * 60));
        theatre
    }

    fn show(&mut self, scene: &Scene) {
        let wanted = scene.spec_and_status(self.form);
        if wanted["spec"] != self.object["spec"] {
            (self.object["spec"], self.written[0]) = (wanted["spec"].clone(), self.world.now);
            self.generation += 1;
            self.write(scene);
        }
        if scene.controller_down {
            return;
        }
        let status = edit(&wanted["status"], json!({"observedGeneration": self.generation}));
        if status != self.object["status"] {
            (self.object["status"], self.written[1]) = (status, self.world.now);
        }
        if let Some(resource) = self.child_resource {
            let site = |(number, target): (&usize, &Target)| {
                let spec = json!({"version": scene.version - u64::from(*target == Old)});
                child("App", &number.to_string(), spec, json!({"phase": format!("{target:?}")}))
            };
            let before = std::mem::replace(&mut self.children, scene.targets.iter().map(site).collect());
            before.iter().for_each(|site| self.world.delete(resource, site));
            self.children.iter().for_each(|site| self.world.put(resource, site));
        }
        self.write(scene);
    }

    fn write(&mut self, scene: &Scene) {
        let [spec, status] = self.written;
        self.object["metadata"] = json!({
            "name": "web", "namespace": "ns", "uid": "u1", "generation": self.generation,
            "deletionTimestamp": scene.deleting.then_some(spec),
            "managedFields": [{"time": spec, "fieldsV1": {"f:spec": {}}}, {"time": status, "fieldsV1": {"f:status": {}}}],
        });
        self.world.put(self.resource, &self.object);
        self.world.engine.refresh(self.world.now);
    }
}

type Story = fn(usize) -> Scene;

/// The steps after which the rollout is stalled.
fn stalled_steps(form: Form, story: Story, restarts_at: impl Fn(usize) -> bool) -> Vec<usize> {
    let mut theatre = Theatre::new(form);
    let is_stalled_after = |step: &usize| {
        theatre.show(&story(*step));
        theatre.world.advance(minutes(5));
        if restarts_at(*step) {
            theatre.world.restart();
        }
        theatre.world.report(theatre.resource.kind, "ns/web").phase == Phase::Stalled
    };
    (0..STEPS).filter(is_stalled_after).collect()
}

#[test]
fn stuck_rollouts_stall_and_stay_stalled() {
    // Each with the forms in which the objects date the work.
    let stories: [(&str, Story, &[Form]); 6] = [
        ("the last wave fails", |_| scene(&[Done, Done, Failed]), &[Counters, Bundle]),
        ("a target flips", |step| scene(&[Done, Done, [Failed, Busy][step % 2]]), &[]),
        (
            "replacements fail and vanish",
            |step| scene(&[Done, Done]).and([(2 + step / 2, [Busy, Failed][step % 2])]),
            &[],
        ),
        ("the controller is down", |_| Scene { controller_down: true, ..scene(&[Done; 3]) }, ALL),
        (
            "new targets keep joining",
            |step| {
                let newcomers = (1..=step / 2).map(|number| (2 + number, if 2 * number == step { Busy } else { Done }));
                scene(&[Done, Done, Failed]).and(newcomers)
            },
            &[],
        ),
        ("replicas keep being edited", |step| Scene { replicas: 2 + step % 3, ..scene(&[Done, Done, Failed]) }, &[]),
    ];
    const RESTART: usize = 11;
    for (title, story, dated) in stories {
        for form in ALL {
            let on_time: Vec<_> = (DEADLINE..STEPS).collect();
            assert_eq!(stalled_steps(*form, story, |_| false), on_time, "{title}, {form:?}");
            let restarted = stalled_steps(*form, story, |step| step == RESTART);
            let resumes = if dated.contains(form) { RESTART } else { RESTART + DEADLINE + 1 };
            let is_sound = restarted[0] == DEADLINE && (resumes..STEPS).all(|step| restarted.contains(&step));
            assert!(is_sound, "{title}, {form:?}, with a restart: {restarted:?}");
        }
    }
}

#[test]
fn healthy_and_held_rollouts_stay_quiet() {
    let stories: [(&str, Story, &[Form]); 9] = [
        (
            "one target finishes within each deadline",
            |step| scene(&[Old; 6]).and((0..step / 5).map(|number| (number, Done))).and([(step / 5, Busy)]),
            ALL,
        ),
        (
            // Counters cannot tell this from one target that is stuck while others join.
            "the counts stay level while different targets move",
            |step| scene(&[]).and([(step, Done), (step + 1, Busy), (step + 2, Old)]),
            &[Children],
        ),
        ("it is paused", |_| Scene { paused: true, ..scene(&[Done, Busy, Old, Failed]) }, ALL),
        ("a long hold has just ended", |step| Scene { paused: step < STEPS - 5, ..scene(&[Done, Busy, Old]) }, ALL),
        (
            "it autoscales",
            |step| scene(&[Done; 3]).and((step % 3 < 2).then_some((3 + step / 3, [Busy, Done][step % 3 % 2]))),
            ALL,
        ),
        ("a target is offline", |_| Scene { version: 1, ..scene(&[Done, Done, Offline]) }, ALL),
        (
            "a new target joins a rollout that finished last month",
            |step| Scene { version: 1, ..scene(&[Done; 3]) }.and((step >= STEPS - 5).then_some((3, Busy))),
            ALL,
        ),
        ("it has no targets", |_| scene(&[]), ALL),
        ("it is being deleted", |_| Scene { deleting: true, ..scene(&[Done, Failed]) }, ALL),
    ];
    for (title, story, forms) in stories {
        for form in forms {
            for period in [STEPS + 1, 7, 1] {
                let stalled = stalled_steps(*form, story, |step| step % period == period - 1);
                assert!(stalled.is_empty(), "{title}, {form:?}, restarting every {period} steps: {stalled:?}");
            }
        }
    }
}
