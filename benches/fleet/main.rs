//! Measures the exporter on a real API server, beside kube-state-metrics when given its path, and on
//! replayed fleets of other shapes. `docs/performance.md` has the method and the current figures.

#[allow(dead_code, unused_imports)]
#[path = "../../tests/suite/harness/mod.rs"]
mod harness;

mod applications;
mod figures;
mod floor;
mod joins;
mod objects;
mod reference;
mod shapes;
mod subject;

use std::{path::PathBuf, time::Instant};

use clap::Parser;

#[derive(Parser)]
pub struct Options {
    /// A kube-state-metrics binary to compare with
    #[arg(long)]
    peer: Option<PathBuf>,
    /// An exporter binary other than the one that was just built
    #[arg(long, default_value = env!("CARGO_BIN_EXE_rollout-exporter"))]
    exporter: PathBuf,
    #[arg(long, default_value_t = 3)]
    runs: usize,
    /// Profiles of 500 clusters each on the real API server; 0 leaves that part out
    #[arg(long, default_value_t = 100)]
    profiles: usize,
    /// Leave out the replayed shapes
    #[arg(long)]
    no_shapes: bool,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let options = Options::parse();
    if !options.no_shapes {
        measure_joins();
        shapes::measure(&options);
        applications::measure(&options);
    }
    if options.profiles > 0 {
        reference::measure(&options);
    }
}

/// The median of 101 edits, in the engine alone.
fn measure_joins() {
    for (name, size, build) in joins::SHAPES {
        let [small, large] = [size, size * 10].map(|size| {
            let mut join = build(size);
            let mut times = [(); 101].map(|()| {
                let began = Instant::now();
                join.edit();
                began.elapsed()
            });
            times.sort();
            times[50]
        });
        println!("{name}: {small:?} at {size}, {large:?} at {}, ratio {:.1}", size * 10, large.div_duration_f64(small));
    }
}
