//! A fresh exporter never says `stalled` or `complete` where one that has watched throughout does not.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use self::ManagedFields::*;
use super::{
    player::Player,
    scripts,
    timeline::{Script, Step, Subject},
};
use crate::harness::{Samples, World, minutes};

/// Where it does so today. The list should only shrink: an entry that no longer occurs fails the test.
#[rustfmt::skip]
const EXCEPTIONS: &[Exception] = &[
    // A running Sveltos leaves just the same objects after an edit that deploys nothing.
    ("ClusterProfile: the controller stops after the handover", &["nothing is deployed"], "complete", Either),
    // Under "What cannot be seen" in docs/systems/.
    ("ClusterProfile: a failure outlasts a pause", &["the pause ends"], "stalled", Either),
    ("HelmChartProxy: a template is edited during a pause", &["the pause ends while the controller is down"], "complete", Without),
    ("HelmChartProxy: all values are removed", &["Helm upgrades in a loop"], "complete", Without),
    ("HelmChartProxy: a failure outlasts a pause", &["the pause ends"], "stalled", Either),
    ("MachineDeployment: an edit is observed and not passed on", &["a new image is observed"], "complete", Without),
    ("NodePool: an edit is observed and not hashed", &["a new template is validated"], "complete", Without),
    ("NodePool: do-not-disrupt is removed", &["it loses its protection, and a pod blocks it"], "stalled", Either),
    // Sveltos, in the moment after a handover: without managedFields an old `Provisioned` is believed at once.
    ("ClusterProfile: a rollout", &["c3 is resumed and starts"], "complete", Without),
    ("Profile: a rollout", &["c3 is resumed and starts"], "complete", Without),
    ("ClusterProfile: a failure outlasts a pause", &["c1 fails and is paused"], "complete", Without),
    // Not in the manual. Removing a cluster's `spec.paused` moves no time, so the pause counts until the handover.
    ("ClusterProfile: a rollout", &["c3 is resumed and starts"], "stalled", With),
    ("Profile: a rollout", &["c3 is resumed and starts"], "stalled", With),
    // Not in the manual. Only managedFields date the edit that opens a budget, so the time that it was closed counts.
    ("NodePool: a rollout", &["it opens, and a launch fails", "Karpenter gives up", "a restart", "the deadline passes"], "stalled", Without),
];

/// The timeline, the steps at which or on the way to which it happens, what the fresh exporter says, and when.
type Exception = (&'static str, &'static [&'static str], &'static str, ManagedFields);

/// In what the fresh exporter reads. Most dumps lack them; the running exporter always has them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum ManagedFields {
    With,
    Without,
    Either,
}

const VARIATIONS: u64 = 2;

/// How far into each wait the two are compared, in minutes: at once, and just past each grace and deadline.
const LOOKS: [u64; 7] = [0, 3, 11, 31, 61, 91, 121];

/// An [`Exception`] of one step, `With` or `Without`.
type Breach = (String, &'static str, &'static str, ManagedFields);

fn phase(world: &mut World, subject: Subject) -> String {
    // Parsing every series would take most of the test's time.
    let text = world.metrics_text();
    let phases: Vec<_> = text.lines().filter(|line| line.starts_with("fleet_rollout_phase")).collect();
    let name = subject.rollout.rsplit('/').next().unwrap();
    let samples = Samples::parse(&phases.join("\n"));
    let phase = samples.active("fleet_rollout_phase", &[("kind", subject.kind), ("rollout", name)], "phase");
    phase.expect("the rollout has a phase").to_owned()
}

/// Adds each breach, with its first example.
fn compare(script: &Script, seed: Option<u64>, found: &mut BTreeMap<Breach, String>) {
    let timeline = script.timeline(seed);
    let (mut running, steps) = Player::start(&timeline, true);
    let mut others = [With, Without].map(|fields| (Player::start(&timeline, fields == With).0, fields));
    let mut since_last_step = Vec::new();
    for step in steps {
        let (length, looks) = match step {
            Step::Wait(length) => (*length, LOOKS.map(minutes).into_iter().filter(|at| at < length).collect()),
            Step::Expect { .. } => (Duration::ZERO, vec![Duration::ZERO]),
            _ => {
                running.follow(step);
                others.iter_mut().for_each(|(fresh, _)| fresh.follow(step));
                continue;
            }
        };
        let mut waited = Duration::ZERO;
        for look in looks {
            running.wait(look - waited);
            waited = look;
            for (fresh, fields) in &mut others {
                let now = running.world.now;
                fresh.world.now = now;
                fresh.world.restart();
                let says = phase(&mut fresh.world, script.0);
                let Some(claim) = ["stalled", "complete"].into_iter().find(|claim| *claim == says) else { continue };
                let truth = phase(&mut running.world, script.0);
                if truth != claim {
                    since_last_step.push((claim, *fields, format!("{truth} at {now} with seed {seed:?}")));
                }
            }
        }
        running.wait(length - waited);
        if let Step::Expect { title, .. } = step {
            for (claim, fields, example) in since_last_step.drain(..) {
                found.entry((script.name(), title, claim, fields)).or_insert(example);
            }
        }
    }
}

#[test]
fn a_restart_causes_no_stall_and_no_completion_but_the_listed_ones() {
    let mut found = BTreeMap::new();
    for script in scripts() {
        for seed in [None].into_iter().chain((0..VARIATIONS).map(Some)) {
            compare(script, seed, &mut found);
        }
    }
    let mut listed = BTreeSet::new();
    for &(timeline, steps, claim, when) in EXCEPTIONS {
        for fields in [With, Without].into_iter().filter(|fields| when == Either || when == *fields) {
            listed.extend(steps.iter().map(|step| (timeline.to_owned(), *step, claim, fields)));
        }
    }
    let new = found.iter().filter(|(breach, _)| !listed.contains(*breach));
    let new = new.map(|(breach, example)| format!("new: {breach:?}; the running exporter said {example}"));
    let gone = listed.iter().filter(|breach| !found.contains_key(*breach));
    let complaints: Vec<_> = new.chain(gone.map(|breach| format!("no longer occurs: {breach:?}"))).collect();
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}
