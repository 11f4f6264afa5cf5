use std::{panic, process};

fn main() -> process::ExitCode {
    // A task that panicked may have left the engine half updated, and that must never be served.
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        report(panic);
        process::exit(1);
    }));
    rollout_exporter::cli::main()
}
