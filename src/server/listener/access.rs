//! Who is let in, and who may read upstream's own text.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    Extension,
    extract::{Request, State},
    http::header,
    middleware::Next,
    response::{IntoResponse, Response},
};
use parking_lot::Mutex;

use super::web_config::WebConfig;
use crate::{server::error, view::Audience};

const LOG_INTERVAL: Duration = Duration::from_secs(10);
const PROXY_HEADERS: [&str; 3] = ["forwarded", "x-forwarded-for", "x-real-ip"];

/// The other end of a connection.
#[derive(Clone, Copy)]
pub struct Client {
    pub address: IpAddr,
    /// It presented a certificate, and that was verified.
    pub has_certificate: bool,
}

impl Client {
    /// Not all of 127.0.0.0/8, since Istio's sidecar hands on remote clients from 127.0.0.6.
    fn is_local(self, request: &Request) -> bool {
        let is_forwarded = PROXY_HEADERS.iter().any(|name| request.headers().contains_key(*name));
        (self.address == Ipv4Addr::LOCALHOST || self.address == Ipv6Addr::LOCALHOST) && !is_forwarded
    }
}

/// `least` is what every client that is let in may read.
pub async fn guard(
    State((config, least)): State<(Arc<WebConfig>, Audience)>,
    Extension(client): Extension<Client>,
    mut request: Request,
    next: Next,
) -> Response {
    // A kubelet has no password, and the probes say nothing about the fleet.
    let is_probe = matches!(request.uri().path(), "/healthz" | "/livez" | "/readyz");
    let needs_password = !is_probe && !config.users.is_empty();
    let mut response = if needs_password && let Err(why) = config.users.admit(request.headers(), client.address).await {
        static REFUSED: RefusalLog = RefusalLog::new();
        REFUSED.note("answered 401", client.address, why);
        let error = error::Error::new(error::Reason::Unauthorized, "a user name and password are required");
        ([(header::WWW_AUTHENTICATE, "Basic realm=\"rollout-exporter\"")], error).into_response()
    } else {
        let is_trusted = needs_password || client.has_certificate || client.is_local(&request);
        request.extensions_mut().insert(if is_trusted { Audience::Trusted } else { least });
        next.run(request).await
    };
    response.headers_mut().extend(config.headers.clone());
    response
}

/// Logs at most one refusal in each interval, so that a client cannot fill the log.
pub struct RefusalLog(Mutex<(Option<Instant>, u64)>);

impl RefusalLog {
    pub const fn new() -> Self {
        Self(Mutex::new((None, 0)))
    }

    pub fn note(&self, what: &str, client: IpAddr, cause: &str) {
        let (logged, unlogged) = &mut *self.0.lock();
        if logged.is_some_and(|logged| logged.elapsed() < LOG_INTERVAL) {
            *unlogged += 1;
        } else {
            *logged = Some(Instant::now());
            tracing::warn!(%client, cause, others = std::mem::take(unlogged), "{what}");
        }
    }
}
