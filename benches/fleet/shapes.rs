//! Fleets of other sizes and shapes, replayed over HTTP since an API server could not hold them all.

use std::sync::Arc;

use crate::{
    Options,
    figures::Figures,
    objects::{node_pools, sveltos, with_events},
    replay::Replay,
    subject::Subject,
};

pub fn measure(options: &Options) {
    let shapes = [
        ("5,000 targets", sveltos(10, 500, 60), None),
        ("50,000 targets", sveltos(100, 500, 60), None),
        ("1,000,000 targets", sveltos(1000, 1000, 60), None),
        ("10,000 rollouts of 5 targets", sveltos(10_000, 5, 60), None),
        ("the same with --metrics.compact", sveltos(10_000, 5, 60), Some("--metrics.compact")),
        ("one NodePool of 10,000 nodes", node_pools(1, 10_000), None),
        ("the same with 100,000 Events", with_events(node_pools(1, 10_000)), None),
        ("1,000 targets with specs of 500 KB", sveltos(2, 500, 11_000), None),
    ];
    let mut figures = Figures::default();
    for (name, fleet, flag) in shapes {
        let fleet = Arc::new(fleet);
        for _ in 0..options.runs {
            let replay = Replay::start(fleet.clone(), None);
            let exporter =
                Subject::reading(&options.exporter, "--kubeconfig", replay.kubeconfig.path(), flag.as_slice());
            exporter.await_counts(&fleet, fleet.targets, 0);
            figures.record(name, "CPU until synced (s)", exporter.cpu_seconds());
            figures.record(name, "Scrape (ms)", exporter.scrape_milliseconds());
            figures.record(name, "Series", exporter.series(""));
            figures.record(name, "For each rollout", exporter.series(",rollout=") / fleet.rollouts as f64);
            replay.force_relist();
            figures.record(name, "Peak memory, through a relist (MiB)", exporter.peak_mebibytes());
        }
    }
    figures.print();
}
