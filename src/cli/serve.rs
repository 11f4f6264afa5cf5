//! The default command: serve until told to stop.

use std::process::ExitCode;

use anyhow::{Result, anyhow};
use clap::Args;
use tokio::signal::unix::{SignalKind, signal};

use super::pipeline::Inputs;
use crate::{
    metrics::LabelAllowlist,
    server::{self, App, ListenAddress},
};

#[derive(Args)]
#[group(skip)]
#[command(next_help_heading = "Serving")]
pub struct Options {
    /// Where to listen, as HOST:PORT or :PORT
    #[arg(long = "web.listen-address", value_name = "ADDRESS", default_value = ":9849")]
    listen_address: ListenAddress,
    /// Object labels to show in fleet_rollout_labels, separated by commas
    #[arg(long, value_name = "KEYS", value_delimiter = ',')]
    label_allowlist: Vec<String>,
}

pub async fn run(inputs: &Inputs, options: Options) -> Result<ExitCode> {
    let available = inputs.available_systems()?;
    let selection = inputs.selection(&available)?;
    let mut pipeline = inputs.start(available, selection).await?;
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let address = &options.listen_address;
    let listener = address
        .bind()
        .await
        .map_err(|error| anyhow!("cannot listen on {address}: {error}; choose another with --web.listen-address"))?;
    tracing::info!(address = %listener.local_addr()?, version = env!("CARGO_PKG_VERSION"), "listening");

    let app = App { engine: pipeline.engine.clone(), time: pipeline.time };
    let router = server::router(app, LabelAllowlist::new(&options.label_allowlist), pipeline.requests.clone());
    tokio::select! {
        never = server::serve(listener, router) => match never {},
        error = pipeline.failure() => return Err(error),
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    tracing::info!("stopping");
    Ok(ExitCode::SUCCESS)
}
