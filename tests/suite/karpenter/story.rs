//! Plays Karpenter's part over hours and days.

use rollout_exporter::{
    model::{Phase, Time},
    systems::karpenter::NODE_POOLS,
};
use serde_json::{Value, json};

use super::fixtures::*;
use crate::harness::{World, edit, minutes};

/// A pool that was settled a month ago, and what happens to it.
pub struct Story {
    pub world: World,
    pub pool: Value,
    pub old: Vec<Machine>,
    /// The exporter is restarted before each look at the phase.
    restless: bool,
    pub launched: usize,
}

impl Story {
    pub fn new(spec: Value, nodes: usize) -> Self {
        let (pool, old) = (edit(&pool("v1", long_ago()), json!({"spec": spec})), old_machines(nodes));
        let mut world = world_with(&pool, &old);
        assert_eq!(report(&mut world).phase, if nodes == 0 { Phase::Empty } else { Phase::Complete });
        Self { world, pool, old, restless: false, launched: 0 }
    }

    /// With an exporter that sees it all, and with one that remembers nothing.
    pub fn both(spec: Value, nodes: usize) -> [Self; 2] {
        [false, true].map(|restless| Self { restless, ..Self::new(spec.clone(), nodes) })
    }

    pub fn now(&self) -> Time {
        self.world.now
    }

    pub fn set_pool(&mut self, pool: Value) {
        self.world.put(&NODE_POOLS, &pool);
        self.pool = pool;
    }

    pub fn edit(&mut self, spec: Value) {
        self.set_pool(edited(&self.pool, spec, self.now()));
        report(&mut self.world);
        self.set_pool(observed(&self.pool, self.now()));
    }

    pub fn change(&mut self, index: usize, change: impl Fn(&Machine, Time) -> Machine) {
        self.old[index] = change(&self.old[index], self.now());
        self.old[index].put(&mut self.world);
    }

    pub fn drift(&mut self, reason: &str) {
        (0..self.old.len()).for_each(|index| self.change(index, |machine, now| machine.drifted(reason, now)));
    }

    pub fn roll(&mut self) {
        self.edit(template("v2"));
        self.drift("NodePoolDrifted");
    }

    /// Karpenter recounts the pool's nodes whenever one comes or goes.
    pub fn recount(&mut self) {
        self.set_pool(written(&self.pool, "status", self.now()));
    }

    pub fn launch(&mut self, build: fn(&str, &str, Time) -> Machine) -> Machine {
        self.launched += 1;
        let template = self.pool["spec"]["template"]["metadata"]["labels"]["template"].as_str().unwrap();
        let machine = build(&format!("new-{}", self.launched), template, self.now());
        machine.put(&mut self.world);
        self.recount();
        machine
    }

    pub fn remove(&mut self, machine: &Machine) {
        machine.remove(&mut self.world);
        self.recount();
    }

    pub fn retire_one(&mut self) {
        let machine = self.old.remove(0);
        self.remove(&machine);
    }

    pub fn registration_fails(&mut self) {
        let failing = condition("NodeRegistrationHealthy", "False", "RegistrationFailed", self.now());
        self.set_pool(with_condition(&self.pool, failing));
    }

    /// Takes ten minutes, and leaves the pool as it was.
    pub fn fail_to_replace(&mut self, build: fn(&str, &str, Time) -> Machine) {
        self.old[0].picked(self.now()).put(&mut self.world);
        let replacement = self.launch(build);
        self.wait(5);
        self.remove(&replacement);
        self.old[0].put(&mut self.world);
        self.wait(5);
    }

    pub fn wait(&mut self, count: u64) -> Phase {
        self.world.advance(minutes(count));
        if self.restless {
            self.world.restart();
        }
        report(&mut self.world).phase
    }

    /// The clock last started now.
    #[track_caller]
    pub fn stalls_after_one_deadline(&mut self) {
        assert_eq!(self.wait(0), Phase::Progressing);
        assert_eq!(self.wait(120), Phase::Progressing);
        assert_eq!(self.wait(1), Phase::Stalled);
    }

    /// `step` takes ten minutes. A restart then delays the stall by no more than one deadline.
    #[track_caller]
    pub fn stalls_despite(&mut self, mut step: impl FnMut(&mut Self)) {
        for round in 1..=14 {
            step(self);
            assert_eq!(self.wait(0), if round > 12 { Phase::Stalled } else { Phase::Progressing }, "round {round}");
        }
        self.world.restart();
        (0..13).for_each(|_| step(self));
        assert_eq!(self.wait(0), Phase::Stalled);
    }
}
