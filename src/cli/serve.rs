//! The default command: serve until told to stop.

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::Args;
use tokio::signal::unix::{SignalKind, signal};

use super::{inputs::Inputs, pipeline::Purpose, signals::ExitOnSignal};
use crate::{
    metrics::{Format, LabelAllowlist},
    model::Reported,
    server::{self, App, ListenAddress},
    view::Audience,
};

#[derive(Args)]
#[group(skip)]
#[command(next_help_heading = "Serving")]
pub struct Options {
    /// Where to listen, as HOST:PORT or :PORT
    #[arg(long = "web.listen-address", value_name = "ADDRESS", default_value = ":9849")]
    listen_address: ListenAddress,
    /// TLS and basic auth, in the format of Prometheus's exporter-toolkit
    #[arg(long = "web.config.file", value_name = "FILE")]
    web_config: Option<PathBuf>,
    /// Serve upstream's error text to every client, not only to local and authenticated ones; for a sign-in proxy
    #[arg(long = "web.public-messages")]
    public_messages: bool,
    /// Object labels to show in fleet_rollout_labels, separated by commas
    #[arg(long, value_name = "KEYS", value_delimiter = ',')]
    label_allowlist: Vec<String>,
    /// Leave out states and phases that are 0, and all but a few series of a rollout that is long complete
    #[arg(long = "metrics.compact")]
    compact: bool,
}

pub async fn run(inputs: &Inputs, options: Options, exit_on_signal: &ExitOnSignal) -> Result<ExitCode> {
    let available = inputs.available_systems()?;
    let mut selection = inputs.selection(&available)?;
    if inputs.systems.is_empty() && inputs.kinds.is_empty() {
        selection.unasked.extend(selection.kinds.iter().filter(|kind| kind.reported == Reported::WherePermitted));
    }
    let pipeline = inputs.start(inputs.only_context()?, available, selection, Purpose::Serve).await?;
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    exit_on_signal.cancel();
    let app = App { engine: pipeline.engine.clone(), time: pipeline.time.clone() };
    let format = Format { allowlist: LabelAllowlist::new(&options.label_allowlist), is_compact: options.compact };
    let router = server::router(app, format, pipeline.requests.clone());
    let least = if options.public_messages { Audience::Trusted } else { Audience::Anonymous };
    tokio::select! {
        Err(error) = server::serve(&options.listen_address, options.web_config, least, router) => return Err(error),
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    tracing::info!("stopping");
    Ok(ExitCode::SUCCESS)
}
