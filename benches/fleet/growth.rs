//! What each system costs at its usual size, and at ten times that in either direction.

use std::{
    io::{BufWriter, Write},
    sync::Arc,
};

use tempfile::NamedTempFile;

use crate::{Options, figures::Figures, objects::Fleet, replay::Replay, subject::Subject, systems::SYSTEMS};

pub fn measure(options: &Options) {
    let mut figures = Figures::default();
    for (name, [rollouts, each], build) in SYSTEMS {
        // Per target, so that linear growth reads as the same figure.
        let sizes = [
            (["Watched (µs a target)", "From a dump"], [rollouts, each]),
            (["10 × rollouts", "10 × rollouts, dump"], [10 * rollouts, each]),
            (["10 × targets", "10 × targets, dump"], [rollouts, 10 * each]),
        ];
        for (columns, [rollouts, each]) in sizes {
            let fleet = Arc::new(build(rollouts, each));
            let (replay, dump) = (Replay::start(fleet.clone(), None), dump(&fleet));
            let sources = [("--kubeconfig", replay.kubeconfig.path()), ("--from-file", dump.path())];
            for (column, (flag, path)) in columns.into_iter().zip(sources) {
                let exporter = Subject::reading(&options.exporter, flag, path, &[]);
                exporter.await_counts(&fleet, fleet.targets, 0);
                figures.record(name, column, exporter.cpu_seconds() * 1e6 / fleet.targets as f64);
            }
        }
    }
    figures.print();
}

/// As JSON lines.
fn dump(fleet: &Fleet) -> NamedTempFile {
    let mut output = BufWriter::new(NamedTempFile::new().unwrap());
    for batch in &fleet.batches {
        (0..batch.count).for_each(|index| writeln!(output, "{}", (batch.make)(index).1).unwrap());
    }
    output.into_inner().unwrap()
}
