//! Measures the exporter on a real API server, beside kube-state-metrics when given its path, and on
//! replayed fleets of other shapes. `docs/performance.md` has the method and the current figures.

#[allow(dead_code, unused_imports)]
#[path = "../../tests/suite/harness/mod.rs"]
mod harness;

mod applications;
mod figures;
mod floor;
mod growth;
mod joins;
mod objects;
mod peer;
mod reference;
mod replay;
mod shapes;
mod subject;
mod systems;

use std::{path::PathBuf, time::Instant};

use clap::{Parser, ValueEnum};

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
    /// Profiles of 500 clusters each in the reference fleet
    #[arg(long, default_value_t = 100)]
    profiles: usize,
    /// Only these parts, separated by commas
    #[arg(long, value_delimiter = ',')]
    only: Vec<Part>,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    Joins,
    Shapes,
    Applications,
    Growth,
    Reference,
    /// Needs --peer
    Systems,
}

fn main() {
    let options = Options::parse();
    for part in if options.only.is_empty() { Part::value_variants() } else { &options.only } {
        match part {
            Part::Joins => measure_joins(),
            Part::Shapes => shapes::measure(&options),
            Part::Applications => applications::measure(&options),
            Part::Growth => growth::measure(&options),
            Part::Reference => reference::measure(&options),
            Part::Systems => options.peer.iter().for_each(|peer| reference::compare_systems(&options, peer)),
        }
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
