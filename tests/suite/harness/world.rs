//! The engine with no API server, and with a clock that the test moves.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use rollout_exporter::{
    engine::{Engine, FeedId, Health, Report, Selection, Settings},
    metrics::{Format, Scrape},
    model::{Id, Resource, Target, Time},
    systems::{self, System},
    wire::Raw,
};
use serde_json::Value;

use super::{Samples, Standing};

pub fn minutes(count: u64) -> Duration {
    Duration::from_mins(count)
}

/// The object with a JSON merge patch applied: maps merge, null removes, and anything else replaces.
pub fn edit(object: &Value, patch: Value) -> Value {
    let Value::Object(patch) = patch else { return patch };
    let mut merged = object.as_object().cloned().unwrap_or_default();
    for (key, value) in patch {
        if value.is_null() {
            merged.remove(&key);
        } else {
            merged.insert(key.clone(), edit(&object[&key], value));
        }
    }
    merged.into()
}

type Systems = Box<dyn Fn() -> Vec<Box<dyn System>>>;

/// Changes are judged when the test next looks, or moves the clock.
pub struct World {
    pub now: Time,
    pub engine: Engine,
    systems: Systems,
    objects: BTreeMap<String, (&'static Resource, Value)>,
}

impl World {
    /// A Monday, at 12:00 UTC.
    pub fn start_time() -> Time {
        "2026-06-01T12:00:00Z".parse().unwrap()
    }

    /// Every built-in system, with each resource listed and empty.
    pub fn new() -> Self {
        Self::of(systems::built_in)
    }

    pub fn of(systems: impl Fn() -> Vec<Box<dyn System>> + 'static) -> Self {
        let now = Self::start_time();
        let mut world =
            Self { now, engine: new_engine(systems(), now), systems: Box::new(systems), objects: BTreeMap::new() };
        world.relist();
        world
    }

    /// A new exporter, which knows only what the objects say.
    pub fn restart(&mut self) {
        self.engine = new_engine((self.systems)(), self.now);
        self.relist();
    }

    pub fn relist(&mut self) {
        for feed in self.engine.feeds() {
            self.engine.begin_list(feed.id);
            for (resource, object) in self.objects.values().filter(|(resource, _)| *resource == feed.resource) {
                with_raw(resource, object, |raw| self.engine.stage(feed.id, raw, self.now));
            }
            self.engine.commit_list(feed.id, self.now);
        }
    }

    pub fn feed(&self, resource: &Resource) -> FeedId {
        self.engine.feeds().iter().find(|feed| feed.resource == resource).unwrap().id
    }

    /// Adds or replaces an object. Without an `apiVersion` it is read as the resource's first version.
    pub fn put(&mut self, resource: &'static Resource, object: &Value) {
        let feed = self.feed(resource);
        with_raw(resource, object, |raw| self.engine.apply(feed, raw, self.now));
        self.objects.insert(key(resource, object), (resource, object.clone()));
    }

    pub fn delete(&mut self, resource: &'static Resource, object: &Value) {
        let meta = with_raw(resource, object, |raw| raw.salvage_meta()).unwrap();
        self.engine.delete(self.feed(resource), &meta);
        self.objects.remove(&key(resource, object)).expect("the object exists");
    }

    pub fn set_health(&mut self, resource: &Resource, health: Health) {
        self.engine.set_health(self.feed(resource), health, self.now);
    }

    pub fn advance(&mut self, duration: Duration) {
        self.engine.refresh(self.now);
        self.now = self.now.plus(duration);
        self.engine.refresh(self.now);
    }

    pub fn ago(&self, duration: Duration) -> Time {
        self.now.minus(duration)
    }

    /// The rollout is `name` or `namespace/name`.
    pub fn find(&mut self, kind: &str, rollout: &str) -> Option<(Arc<Report>, Vec<Target>)> {
        let (namespace, name) = rollout.split_once('/').unwrap_or(("", rollout));
        let id = Id::of(kind, namespace, name);
        let report = self.engine.snapshot(self.now).rollouts.into_iter().find(|report| report.name.id() == id)?;
        let targets = self.engine.targets(&report, self.now);
        Some((report, targets))
    }

    #[track_caller]
    pub fn report(&mut self, kind: &str, rollout: &str) -> Arc<Report> {
        self.find(kind, rollout).expect("the rollout exists").0
    }

    #[track_caller]
    pub fn target(&mut self, kind: &str, rollout: &str, name: &str) -> Target {
        let targets = self.find(kind, rollout).expect("the rollout exists").1;
        targets.into_iter().find(|target| target.name.name() == name).expect("the target exists")
    }

    /// Read from the encoded metrics.
    #[track_caller]
    pub fn cause(&mut self, kind: &str, rollout: &str) -> String {
        self.report(kind, rollout).cause.as_ref().map(|cause| cause.line.to_string()).unwrap_or_default()
    }

    /// What upstream says of one target.
    pub fn message(&mut self, kind: &str, rollout: &str, name: &str) -> String {
        self.target(kind, rollout, name).message.map(|message| message.as_str().to_owned()).unwrap_or_default()
    }

    #[track_caller]
    pub fn standing(&mut self, kind: &str, rollout: &str) -> Standing {
        self.scrape().standing(kind, rollout).expect("the rollout has series")
    }

    pub fn metrics_text(&mut self) -> String {
        self.metrics_in(Format::default())
    }

    pub fn compact_metrics_text(&mut self) -> String {
        self.metrics_in(Format { is_compact: true, ..Format::default() })
    }

    fn metrics_in(&mut self, format: Format) -> String {
        let snapshot = self.engine.snapshot(self.now);
        let mut text = String::new();
        Scrape {
            snapshot,
            format: Arc::new(format),
            requests: Arc::default(),
            previous_duration: None,
            clock_skew: None,
        }
        .encode(&mut text)
        .unwrap();
        text
    }

    pub fn scrape(&mut self) -> Samples {
        Samples::parse(&self.metrics_text())
    }
}

fn new_engine(systems: Vec<Box<dyn System>>, now: Time) -> Engine {
    let selection = Selection::everything(&systems);
    Engine::new(
        systems,
        selection,
        Settings { stale_after: Duration::MAX, explain_drains: true, ..Settings::default() },
        now,
    )
}

fn key(resource: &Resource, object: &Value) -> String {
    format!("{resource} {} {}", object["metadata"]["namespace"], object["metadata"]["name"])
}

fn with_raw<T>(resource: &Resource, object: &Value, action: impl FnOnce(Raw<'_>) -> T) -> T {
    let stated = object["apiVersion"].as_str().and_then(|api_version| api_version.rsplit('/').next());
    let version = stated.or(resource.versions.first().copied()).unwrap_or("v1");
    action(Raw { json: object.to_string().as_bytes(), version })
}
