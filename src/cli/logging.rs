use clap::{Args, ValueEnum};
use tracing::Level;
use tracing_subscriber::{Layer, filter::Targets, layer::SubscriberExt, util::SubscriberInitExt};

#[derive(Args)]
#[group(skip)]
#[command(next_help_heading = "Logging")]
pub struct Options {
    /// The least severe level to log: error, warn, info, debug or trace [default: info when serving]
    #[arg(id = "log.level", long = "log.level", global = true, value_name = "LEVEL")]
    level: Option<Level>,
    /// How log lines are written, on standard error
    #[arg(id = "log.format", long = "log.format", global = true, value_name = "FORMAT", default_value = "logfmt")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Logfmt,
    Json,
}

impl Options {
    pub fn install(&self, is_serving: bool) {
        let output = match self.format {
            Format::Logfmt => tracing_logfmt::builder().with_target(false).layer().with_writer(std::io::stderr).boxed(),
            Format::Json => tracing_subscriber::fmt::layer()
                .json()
                .flatten_event(true)
                .with_target(false)
                .with_writer(std::io::stderr)
                .boxed(),
        };
        // Only our own events: libraries log whole replies, and those hold secrets.
        let ours = match self.level.or(is_serving.then_some(Level::INFO)) {
            Some(level) => Targets::new().with_target(env!("CARGO_CRATE_NAME"), level),
            // A command explains the cluster's faults in its own output. Only the log names a file that was
            // skipped, a kind that was replaced, or the field that made an object unreadable.
            None => ["source::dump", "cli", "store"]
                .map(|of| (format!("{}::{of}", env!("CARGO_CRATE_NAME")), Level::WARN))
                .into_iter()
                .collect(),
        };
        tracing_subscriber::registry().with(output).with(ours).init();
    }
}
