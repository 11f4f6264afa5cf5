//! The HTTP routes. None of them calls the API server.

mod api;
mod error;
mod listener;
mod page;
mod scrape;

use std::sync::Arc;

use axum::{Router, extract::State, http::StatusCode, routing::get};

pub use listener::{ListenAddress, serve};

use self::scrape::Scraper;
use crate::{
    engine::SharedEngine,
    metrics::Format,
    source::{TimeSource, requests::RequestCounts},
};

/// What every route reads from.
#[derive(Clone)]
pub struct App {
    pub engine: SharedEngine,
    pub time: TimeSource,
}

pub fn router(app: App, format: Format, requests: Arc<RequestCounts>) -> Router {
    let scraper = Arc::new(Scraper::new(app.clone(), format, requests));
    Router::new()
        .route("/metrics", get(scrape::metrics).with_state(scraper))
        .route("/healthz", get(alive))
        .route("/livez", get(alive))
        .route("/readyz", get(ready))
        .route("/", get(page::page))
        .merge(api::router())
        .with_state(app)
}

/// Says nothing of the API server: restarting the exporter would not bring that back.
async fn alive() -> &'static str {
    "ok\n"
}

async fn ready(State(app): State<App>) -> (StatusCode, &'static str) {
    if app.engine.lock().is_ready() {
        (StatusCode::OK, "ok\n")
    } else {
        (
            StatusCode::SERVICE_UNAVAILABLE,
            "some resources have not been listed yet; see rollout_exporter_resource_status in /metrics\n",
        )
    }
}
