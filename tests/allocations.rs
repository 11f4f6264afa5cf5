//! Guards what the exporter costs by counting, which a busy machine cannot disturb.
//! The allocator counts the whole process, so this is a binary of its own with one test.

#[path = "../benches/fleet/joins.rs"]
mod joins;
#[allow(dead_code)]
#[path = "../benches/fleet/objects.rs"]
mod objects;

use dhat::HeapStats;
use rollout_exporter::{
    engine::{Engine, FeedId, Selection, Settings},
    model::Time,
    systems,
    wire::Raw,
};

use self::objects::{Batch, Fleet, node_pools, sveltos};

#[global_allocator]
static ALLOCATOR: dhat::Alloc = dhat::Alloc;

fn raw(json: &str) -> Raw<'_> {
    Raw { json: json.as_bytes(), version: "" }
}

fn feed_of(engine: &Engine, batch: &Batch) -> FeedId {
    engine.feeds().iter().find(|feed| feed.resource == batch.resource).unwrap().id
}

/// Returns the most heap in use just before a list was committed, and the heap in use afterwards.
fn list(engine: &mut Engine, fleet: &Fleet) -> (usize, usize) {
    let mut staged = 0;
    for feed in engine.feeds() {
        engine.begin_list(feed.id);
        for batch in fleet.batches.iter().filter(|batch| batch.resource == feed.resource) {
            (0..batch.count).for_each(|index| engine.stage(feed.id, raw(&(batch.make)(index).1), Time::now()));
        }
        staged = staged.max(HeapStats::get().curr_bytes);
        engine.commit_list(feed.id, Time::now());
    }
    let rollouts = engine.snapshot(Time::now()).rollouts;
    assert_eq!(rollouts.iter().filter_map(|report| report.up_to_date()).sum::<u64>(), fleet.targets as u64);
    (staged, HeapStats::get().curr_bytes)
}

/// The allocations of applying one event, and the rollouts that were judged again for it.
fn cost_of_event(engine: &mut Engine, batch: &Batch, from: &str, to: &str) -> (u64, u64) {
    let (feed, original) = (feed_of(engine, batch), (batch.make)(0).1);
    let json = original.replace(from, to);
    assert_ne!(json, original);
    let (blocks, evaluations) = (HeapStats::get().total_blocks, engine.evaluations());
    engine.apply(feed, raw(&json), Time::now());
    let allocations = HeapStats::get().total_blocks - blocks;
    engine.refresh(Time::now());
    (allocations, engine.evaluations() - evaluations)
}

#[test]
fn memory_per_target_and_work_per_event_stay_within_their_budgets() {
    let _profiler = dhat::Profiler::builder().testing().trim_backtraces(Some(4)).build();
    let (profiles, pool) = (sveltos(30, 100, 60), node_pools(1, 400));
    let mut engines = [(&profiles, 220), (&pool, 450)].map(|(fleet, budget)| {
        let systems = systems::built_in();
        let selection = Selection::everything(&systems);
        let mut engine = Engine::new(
            systems,
            selection,
            Settings { stale_after: std::time::Duration::MAX, ..Settings::default() },
            Time::now(),
        );
        let empty = HeapStats::get().curr_bytes;
        let (_, held) = list(&mut engine, fleet);
        let per_target = (held - empty) / fleet.targets;
        assert!(per_target <= budget, "{per_target} heap bytes per target");
        let (during_relist, _) = list(&mut engine, fleet);
        assert!(during_relist <= held + (held - empty) / 10, "a relist of the same objects holds them twice");
        engine
    });

    let failure = cost_of_event(&mut engines[0], &profiles.batches[2], "Provisioned", "Failed");
    let heartbeat = cost_of_event(
        &mut engines[1],
        &pool.batches[2],
        "\"type\":\"Ready\"",
        "\"type\":\"Ready\",\"lastHeartbeatTime\":\"2026-02-01T00:00:00Z\"",
    );
    assert!(
        failure.0 <= 27 && heartbeat.0 <= 38,
        "allocations: {} for a summary, {} for a Node",
        failure.0,
        heartbeat.0
    );
    assert_eq!((failure.1, heartbeat.1), (1, 0), "rollouts judged again");

    for (name, _, build) in joins::SHAPES {
        let [small, large] = [4, 40].map(|size| {
            let mut join = build(size);
            let (bytes, evaluations) = (HeapStats::get().total_bytes, join.engine.evaluations());
            join.edit();
            assert!(join.engine.evaluations() >= evaluations + 4, "{name} must reach other rollouts");
            HeapStats::get().total_bytes - bytes
        });
        assert!(large <= 12 * small, "{name}: {small} bytes, and {large} at ten times the size");
    }
}
