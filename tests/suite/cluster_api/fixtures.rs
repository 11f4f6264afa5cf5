//! A pool and its Machines, written out in each of Cluster API's three styles.

use std::sync::Arc;

use rollout_exporter::{
    engine::Report,
    model::{Phase, Resource, Time},
    systems::cluster_api::{CONTROL_PLANES, DEPLOYMENTS, MACHINE_SETS, MACHINES, systems},
};
use serde_json::{Value, json};

use crate::{
    harness::{Standing, World, edit, minutes},
    openshift::fixtures::{condition, written},
};

pub const NAME: &str = "clusters/pool";
pub static KINDS: [&Resource; 2] = [&DEPLOYMENTS, &CONTROL_PLANES];
pub const STYLES: [Style; 3] = [Style::V1beta2, Style::NewV1beta1, Style::OldV1beta1];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    V1beta2,
    NewV1beta1,
    OldV1beta1,
}

impl Style {
    pub fn version(self) -> &'static str {
        if self == Self::V1beta2 { "v1beta2" } else { "v1beta1" }
    }

    fn reference(self, kind: &str, name: &str) -> Value {
        match self {
            Self::V1beta2 => json!({"apiGroup": "infrastructure.example", "kind": kind, "name": name}),
            _ => json!({"apiVersion": "infrastructure.example/v1", "kind": kind, "name": name}),
        }
    }

    /// The old style's `Ready` is always True here, so that mistaking it for the new one shows.
    fn status(self, common: Value, new: Value, old: Value, since: Time) -> Value {
        let old = edit(&edit(&common, old), json!({"conditions": [condition("Ready", "True", since)]}));
        match self {
            Self::V1beta2 => edit(&common, new),
            Self::NewV1beta1 => edit(&old, json!({"v1beta2": new})),
            Self::OldV1beta1 => old,
        }
    }
}

pub fn last_month() -> Time {
    World::start_time().minus(minutes(43_200))
}

/// The status of a condition, and when it last changed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Flag(pub bool, pub Time);

impl Flag {
    pub fn set(&mut self, holds: bool, now: Time) {
        if self.0 != holds {
            *self = Self(holds, now);
        }
    }

    fn named(self, r#type: &str) -> Value {
        condition(r#type, if self.0 { "True" } else { "False" }, self.1)
    }
}

#[derive(Clone, Debug)]
pub struct Machine {
    pub name: String,
    pub created: Time,
    pub deleted: Option<Time>,
    pub version: &'static str,
    pub has_node: bool,
    /// `None` for a moment after its creation.
    pub up_to_date: Option<Flag>,
    pub ready: Flag,
    /// Further conditions.
    pub conditions: Vec<Value>,
}

/// Nothing in its status moves until [`Pool::reconcile`].
#[derive(Clone, Debug)]
pub struct Pool {
    pub resource: &'static Resource,
    pub style: Style,
    pub replicas: usize,
    pub version: &'static str,
    pub image: &'static str,
    /// Merged into the object.
    pub patch: Value,
    pub machines: Vec<Machine>,
    pub generation: u32,
    pub paused: Flag,
    rolling_out: Flag,
    machines_ready: Flag,
    scaling_up: Flag,
    status: Value,
    spec_written: Time,
    status_written: Time,
}

impl Pool {
    /// Three Machines, `old-0` to `old-2`, that have run since last month.
    pub fn settled(resource: &'static Resource, style: Style) -> Self {
        let mut pool = Self::empty(resource, style, last_month());
        for index in 0..3 {
            pool.launch(&format!("old-{index}"), last_month());
            pool.join(&format!("old-{index}"), last_month());
        }
        pool.reconcile(last_month());
        pool
    }

    pub fn empty(resource: &'static Resource, style: Style, created: Time) -> Self {
        Self {
            resource,
            style,
            replicas: 3,
            version: "v1.33.0",
            image: "a",
            patch: json!({}),
            machines: Vec::new(),
            generation: 1,
            paused: Flag(false, created),
            rolling_out: Flag(false, created),
            machines_ready: Flag(false, created),
            scaling_up: Flag(false, created),
            status: Value::Null,
            spec_written: created,
            status_written: created,
        }
    }

    pub fn edit(&mut self, now: Time, change: impl FnOnce(&mut Self)) {
        change(self);
        (self.generation, self.spec_written) = (self.generation + 1, now);
    }

    pub fn launch(&mut self, name: &str, now: Time) {
        self.machines.push(Machine {
            name: name.to_owned(),
            created: now,
            deleted: None,
            version: self.version,
            has_node: false,
            up_to_date: Some(Flag(true, now)),
            ready: Flag(false, now),
            conditions: Vec::new(),
        });
    }

    pub fn machine(&mut self, name: &str) -> &mut Machine {
        self.machines.iter_mut().find(|machine| machine.name == name).unwrap()
    }

    pub fn join(&mut self, name: &str, now: Time) {
        let machine = self.machine(name);
        (machine.has_node, machine.ready) = (true, Flag(true, now));
    }

    pub fn drain(&mut self, name: &str, now: Time) {
        let machine = self.machine(name);
        (machine.deleted, machine.ready) = (Some(now), Flag(false, now));
    }

    pub fn remove(&mut self, name: &str) {
        self.machines.retain(|machine| machine.name != name);
    }

    pub fn outdate(&mut self, now: Time) {
        self.machines.iter_mut().for_each(|machine| machine.up_to_date = Some(Flag(false, now)));
    }

    pub fn reconcile(&mut self, now: Time) {
        let count = |test: fn(&Machine) -> bool| self.machines.iter().filter(|machine| test(machine)).count();
        let outdated = count(|machine| matches!(machine.up_to_date, Some(Flag(false, _))));
        let up_to_date = count(|machine| matches!(machine.up_to_date, Some(Flag(true, _))));
        let (existing, ready) = (self.machines.len(), count(|machine| machine.ready.0));
        self.rolling_out.set(outdated > 0, now);
        self.machines_ready.set(ready == existing, now);
        self.scaling_up.set(existing < self.replicas, now);
        let conditions = [
            self.scaling_up.named("ScalingUp"),
            self.rolling_out.named("RollingOut"),
            self.machines_ready.named("MachinesReady"),
            self.paused.named("Paused"),
        ];
        let unless_zero = |count: usize| (count > 0).then_some(count);
        let status = self.style.status(
            json!({"observedGeneration": self.generation, "replicas": existing}),
            json!({"upToDateReplicas": up_to_date, "readyReplicas": ready, "conditions": conditions}),
            json!({"updatedReplicas": unless_zero(existing - outdated), "readyReplicas": unless_zero(ready)}),
            last_month(),
        );
        if status != self.status {
            (self.status, self.status_written) = (status, now);
        }
    }

    pub fn object(&self) -> Value {
        let infrastructure = json!({"infrastructureRef": self.style.reference("MachineTemplate", self.image)});
        let spec = if self.resource == &DEPLOYMENTS {
            let template = json!({"spec": self.machine_spec(self.version, "MachineTemplate", self.image)});
            json!({"clusterName": "prod", "selector": {}, "template": template})
        } else {
            let template = if self.style == Style::V1beta2 { json!({"spec": infrastructure}) } else { infrastructure };
            json!({"version": self.version, "machineTemplate": template, "kubeadmConfigSpec": {"format": "cloud-config"}})
        };
        let object = json!({
            "apiVersion": self.resource.api_version(self.style.version()),
            "metadata": {
                "name": "pool", "namespace": "clusters", "generation": self.generation,
                "labels": {"cluster.x-k8s.io/cluster-name": "prod"},
            },
            "spec": edit(&spec, json!({"replicas": self.replicas})),
            "status": self.status,
        });
        edit(&written(&object, self.spec_written, self.status_written), self.patch.clone())
    }

    fn machine_spec(&self, version: &str, kind: &str, name: &str) -> Value {
        let bootstrap = json!({"configRef": self.style.reference("KubeadmConfigTemplate", "workers")});
        let infrastructure = self.style.reference(kind, name);
        json!({"clusterName": "prod", "version": version, "bootstrap": bootstrap, "infrastructureRef": infrastructure})
    }

    pub fn machine_objects(&self) -> Vec<Value> {
        let membership = if self.resource == &DEPLOYMENTS {
            json!({"labels": {"cluster.x-k8s.io/deployment-name": "pool", "cluster.x-k8s.io/cluster-name": "prod"}})
        } else {
            let api_version = self.resource.api_version(self.style.version());
            json!({"ownerReferences": [{"apiVersion": api_version, "kind": self.resource.kind, "name": "pool", "uid": "1"}]})
        };
        let object = |machine: &Machine| {
            let Machine { name, created, deleted, .. } = machine;
            let metadata = json!({"name": name, "namespace": "clusters", "creationTimestamp": created, "deletionTimestamp": deleted});
            let mut conditions = machine.conditions.clone();
            conditions.extend(machine.up_to_date.map(|flag| flag.named("UpToDate")));
            conditions.push(machine.ready.named("Ready"));
            let node = json!({"nodeRef": machine.has_node.then(|| json!({"name": name}))});
            json!({
                "apiVersion": format!("{}/{}", MACHINES.group, self.style.version()),
                "metadata": edit(&membership, metadata),
                "spec": self.machine_spec(machine.version, "Machine", name),
                "status": self.style.status(node, json!({"conditions": conditions}), json!({}), *created),
            })
        };
        self.machines.iter().map(object).collect()
    }

    /// Where the strategy and the time of a forced rollout lie in this style, as a patch.
    pub fn rollout_settings(&self, strategy: Value, after: Option<Time>) -> Value {
        match self.style {
            Style::V1beta2 => json!({"spec": {"rollout": {"strategy": strategy, "after": after}}}),
            _ => json!({"spec": {"strategy": strategy, "rolloutAfter": after}}),
        }
    }
}

/// One pool in a [`World`].
pub struct Scene {
    pub world: World,
    pub pool: Pool,
    shown: Vec<Value>,
}

impl Scene {
    pub fn of(pool: Pool) -> Self {
        let mut scene = Self { world: World::of(systems), pool, shown: Vec::new() };
        scene.change(|_, _| ());
        scene
    }

    /// A settled pool of each kind in each style.
    pub fn all() -> impl Iterator<Item = Self> {
        KINDS.into_iter().flat_map(|kind| STYLES.map(|style| Pool::settled(kind, style))).map(Self::of)
    }

    /// Those whose Machines have a verdict.
    pub fn named() -> impl Iterator<Item = Self> {
        Self::all().filter(Self::is_named)
    }

    pub fn is_named(&self) -> bool {
        self.pool.style != Style::OldV1beta1
    }

    /// A change that the pool's controller has not seen.
    pub fn change(&mut self, change: impl FnOnce(&mut Pool, Time)) {
        change(&mut self.pool, self.world.now);
        self.world.put(self.pool.resource, &self.pool.object());
        let machines = self.pool.machine_objects();
        for old in &self.shown {
            if machines.iter().all(|machine| machine["metadata"]["name"] != old["metadata"]["name"]) {
                self.world.delete(&MACHINES, old);
            }
        }
        for machine in machines.iter().filter(|machine| !self.shown.contains(machine)) {
            self.world.put(&MACHINES, machine);
        }
        self.shown = machines;
        self.world.engine.refresh(self.world.now);
    }

    /// A change, and the status that follows from it.
    pub fn step(&mut self, change: impl FnOnce(&mut Pool, Time)) {
        self.change(|pool, now| {
            change(pool, now);
            pool.reconcile(now);
        });
    }

    /// Changes the image, and lets the controllers find every Machine outdated.
    pub fn begin_rollout(&mut self) {
        self.change(|pool, now| pool.edit(now, |pool| pool.image = "b"));
        self.step(Pool::outdate);
    }

    pub fn wait(&mut self, count: u64) {
        self.world.advance(minutes(count));
    }

    pub fn report(&mut self) -> Arc<Report> {
        self.world.report(self.pool.resource.kind, NAME)
    }

    pub fn standing(&mut self) -> Standing {
        self.world.standing(self.pool.resource.kind, NAME)
    }

    #[track_caller]
    pub fn expect(&mut self, standing: &str) {
        assert_eq!(self.standing(), standing, "{} in {:?}", self.pool.resource.kind, self.pool.style);
    }

    #[track_caller]
    pub fn expect_phase(&mut self, phase: Phase) {
        assert_eq!(self.report().phase, phase, "{} in {:?}", self.pool.resource.kind, self.pool.style);
    }

    /// Of this exporter, and of one that starts now.
    #[track_caller]
    pub fn expect_phase_of_both(&mut self, phase: Phase) {
        self.expect_phase(phase);
        self.restarted().expect_phase(phase);
    }

    /// The same pool before an exporter that starts now. This one runs on.
    pub fn restarted(&self) -> Self {
        let mut scene = Self { world: World::of(systems), pool: self.pool.clone(), shown: Vec::new() };
        scene.world.now = self.world.now;
        scene.change(|_, _| ());
        scene
    }
}

pub fn saying(r#type: &str, status: &str, reason: &str, message: &str, since: Time) -> Value {
    edit(&condition(r#type, status, since), json!({"reason": reason, "message": message}))
}

impl Scene {
    pub fn of_deployment(style: Style) -> Self {
        Self::of(Pool::settled(&DEPLOYMENTS, style))
    }

    pub fn cause(&mut self) -> String {
        self.world.cause(self.pool.resource.kind, NAME)
    }

    /// Adds a MachineSet with the pool's present template, and makes it the owner of these Machines.
    pub fn add_set(&mut self, name: &str, machines: &[&str], status: Value) {
        let labels = json!({"cluster.x-k8s.io/deployment-name": "pool"});
        let metadata = json!({"name": name, "labels": labels, "creationTimestamp": self.world.now});
        let set = edit(&self.pool.object(), json!({"metadata": metadata, "status": status}));
        self.world.put(&MACHINE_SETS, &set);
        let owner = json!({"metadata": {"ownerReferences": [{"kind": "MachineSet", "name": name}]}});
        for machine in self.shown.iter().filter(|it| machines.iter().any(|name| it["metadata"]["name"] == *name)) {
            self.world.put(&MACHINES, &edit(machine, owner.clone()));
        }
    }
}
