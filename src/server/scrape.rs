//! `/metrics`.

use std::{
    io::Write,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use flate2::{Compression, write::GzEncoder};
use tokio::sync::Mutex;

use super::App;
use crate::metrics::{CONTENT_TYPE, LabelAllowlist, RequestCounts, Scrape};

pub struct Scraper {
    app: App,
    allowlist: Arc<LabelAllowlist>,
    requests: Arc<RequestCounts>,
    /// Held while encoding, so that many scrapers cannot crowd out the watches.
    previous_duration: Mutex<Option<Duration>>,
}

impl Scraper {
    pub fn new(app: App, allowlist: LabelAllowlist, requests: Arc<RequestCounts>) -> Self {
        Self { app, allowlist: Arc::new(allowlist), requests, previous_duration: Mutex::default() }
    }

    async fn body(&self, gzip: bool) -> anyhow::Result<Vec<u8>> {
        let mut previous_duration = self.previous_duration.lock().await;
        let started = Instant::now();
        let scrape = Scrape {
            snapshot: self.app.engine.lock().snapshot(self.app.time.now()),
            allowlist: self.allowlist.clone(),
            requests: self.requests.clone(),
            previous_duration: *previous_duration,
        };
        let body = tokio::task::spawn_blocking(move || encode(scrape, gzip)).await?;
        *previous_duration = Some(started.elapsed());
        body
    }
}

fn encode(scrape: Scrape, gzip: bool) -> anyhow::Result<Vec<u8>> {
    let mut text = String::new();
    scrape.encode(&mut text)?;
    if !gzip {
        return Ok(text.into_bytes());
    }
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes())?;
    Ok(encoder.finish()?)
}

fn accepts_gzip(headers: &HeaderMap) -> bool {
    let values = headers.get_all(header::ACCEPT_ENCODING).iter().filter_map(|value| value.to_str().ok());
    values.flat_map(|value| value.split(',')).any(|coding| {
        let (name, weight) = coding.split_once(';').unwrap_or((coding, ""));
        let refused = weight.trim().strip_prefix("q=").is_some_and(|weight| weight.parse() == Ok(0.0));
        name.trim().eq_ignore_ascii_case("gzip") && !refused
    })
}

pub async fn metrics(State(scraper): State<Arc<Scraper>>, headers: HeaderMap) -> Response {
    let gzip = accepts_gzip(&headers);
    match scraper.body(gzip).await {
        Ok(body) => {
            let encoding = gzip.then_some([(header::CONTENT_ENCODING, "gzip")]);
            ([(header::CONTENT_TYPE, CONTENT_TYPE), (header::VARY, "accept-encoding")], encoding, body).into_response()
        }
        Err(error) => {
            (StatusCode::INTERNAL_SERVER_ERROR, format!("cannot encode the metrics: {error}\n")).into_response()
        }
    }
}
