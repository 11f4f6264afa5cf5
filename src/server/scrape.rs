//! `/metrics`.

use std::{
    fmt,
    io::{self, BufWriter, Write},
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    extract::State,
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
};
use flate2::{Compression, write::GzEncoder};
use parking_lot::Mutex;

use super::{App, listener::streamed};
use crate::{
    metrics::{CONTENT_TYPE, Format, Scrape},
    source::requests::RequestCounts,
};

pub struct Scraper {
    app: App,
    format: Arc<Format>,
    requests: Arc<RequestCounts>,
    previous_duration: Mutex<Option<Duration>>,
}

impl Scraper {
    pub fn new(app: App, format: Format, requests: Arc<RequestCounts>) -> Self {
        Self { app, format: Arc::new(format), requests, previous_duration: Mutex::default() }
    }
}

pub async fn metrics(State(scraper): State<Arc<Scraper>>, headers: HeaderMap) -> Response {
    let started = Instant::now();
    let gzip = accepts_gzip(&headers);
    let scrape = Scrape {
        snapshot: scraper.app.engine.lock().snapshot(scraper.app.time.now()),
        format: scraper.format.clone(),
        requests: scraper.requests.clone(),
        previous_duration: *scraper.previous_duration.lock(),
        clock_skew: scraper.app.time.skew(),
    };
    let body = streamed(move |output| {
        if gzip {
            // The encoder writes a few bytes at a time, which deflate is slow to take.
            let mut compressed = BufWriter::new(GzEncoder::new(output, Compression::fast()));
            encode(scrape, &mut compressed)?;
            compressed.into_inner().map_err(io::IntoInnerError::into_error)?.finish()?;
        } else {
            encode(scrape, output)?;
        }
        *scraper.previous_duration.lock() = Some(started.elapsed());
        Ok(())
    });
    let encoding = gzip.then_some([(header::CONTENT_ENCODING, "gzip")]);
    ([(header::CONTENT_TYPE, CONTENT_TYPE), (header::VARY, "accept-encoding")], encoding, body).into_response()
}

fn encode(scrape: Scrape, output: &mut impl Write) -> io::Result<()> {
    struct AsFmtWrite<W>(W);

    impl<W: Write> fmt::Write for AsFmtWrite<W> {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.write_all(text.as_bytes()).map_err(|_| fmt::Error)
        }
    }

    scrape.encode(&mut AsFmtWrite(output)).map_err(io::Error::other)
}

/// Instead of tower-http's compression, which would run on the one thread that also reads the watches.
fn accepts_gzip(headers: &HeaderMap) -> bool {
    let values = headers.get_all(header::ACCEPT_ENCODING).iter().filter_map(|value| value.to_str().ok());
    values.flat_map(|value| value.split(',')).any(|coding| {
        let (name, weight) = coding.split_once(';').unwrap_or((coding, ""));
        let refused = weight.trim().strip_prefix("q=").is_some_and(|weight| weight.parse() == Ok(0.0));
        name.trim().eq_ignore_ascii_case("gzip") && !refused
    })
}
