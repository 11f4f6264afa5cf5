//! GET requests to the API server, each counted and with a deadline on every read.

use std::{
    fmt,
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use http::{Request, StatusCode, header};
use http_body_util::BodyExt;
use kube::client::Body;
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use super::{
    Connection, ServerClock,
    cause::{describe, is_about_credentials},
};
use crate::{
    engine::FeedFailure,
    source::framing::{FramingError, MAX_OBJECT_BYTES},
    source::requests::{RequestCounts, RequestKey},
};

const WHOLE_OBJECTS: &str = "application/json";
const LONGEST_RETRY_AFTER: Duration = Duration::from_mins(5);

/// Why a request came to nothing. It never holds the server's message, which can quote an object.
#[derive(Debug)]
pub enum Failure {
    Refused {
        code: StatusCode,
        retry_after: Duration,
    },
    Transport(String),
    /// The exec plugin failed, or a certificate was not accepted.
    Credentials(String),
    Silence,
    Malformed(String),
}

impl Failure {
    pub fn code(&self) -> Option<StatusCode> {
        match self {
            Self::Refused { code, .. } => Some(*code),
            _ => None,
        }
    }

    pub fn retry_after(&self) -> Duration {
        match self {
            Self::Refused { retry_after, .. } => (*retry_after).min(LONGEST_RETRY_AFTER),
            _ => Duration::ZERO,
        }
    }

    /// Nothing answered, or only a gateway, or a server that is starting or stopping.
    pub fn is_server_away(&self) -> bool {
        match self {
            Self::Refused { code, .. } => matches!(code.as_u16(), 502..=504),
            Self::Transport(_) | Self::Silence => true,
            Self::Credentials(_) | Self::Malformed(_) => false,
        }
    }

    fn transport(error: &kube::Error) -> Self {
        let cause = describe(error);
        if is_about_credentials(error) { Self::Credentials(cause) } else { Self::Transport(cause) }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused { code, .. } => write!(f, "the server answered {code}"),
            Self::Transport(cause) | Self::Credentials(cause) => f.write_str(cause),
            Self::Silence => f.write_str("the connection went silent"),
            Self::Malformed(what) => write!(f, "malformed reply: {what}"),
        }
    }
}

impl From<FramingError> for Failure {
    fn from(error: FramingError) -> Self {
        Self::Malformed(error.to_string())
    }
}

impl From<serde_json::Error> for Failure {
    fn from(_: serde_json::Error) -> Self {
        Self::Malformed("unexpected JSON".to_owned())
    }
}

pub struct Api {
    connection: Connection,
    requests: Arc<RequestCounts>,
    clock: Option<Arc<ServerClock>>,
    /// How long an ordinary request may be silent.
    pub patience: Duration,
}

impl Api {
    pub fn new(connection: Connection, requests: Arc<RequestCounts>, watch_timeout: Duration) -> Self {
        let patience = watch_timeout.clamp(Duration::from_secs(10), Duration::from_mins(1));
        Self { connection, requests, clock: None, patience }
    }

    /// Its replies then set the clock.
    pub fn setting(self, clock: Arc<ServerClock>) -> Self {
        Self { clock: Some(clock), ..self }
    }

    pub fn server(&self) -> &str {
        &self.connection.server
    }

    pub fn explain(&self, failure: &Failure) -> FeedFailure {
        let is_struggling = |code: StatusCode| code.is_server_error() || code == StatusCode::TOO_MANY_REQUESTS;
        let is_outage = failure.is_server_away() || failure.code().is_some_and(is_struggling);
        FeedFailure { cause: format!("{}: {failure}", self.server()), is_outage }
    }

    /// `key` names the request in the metrics. `patience` bounds each wait for more of the reply.
    pub async fn get(&self, path: &str, key: RequestKey, patience: Duration) -> Result<Reply, Failure> {
        self.get_as(WHOLE_OBJECTS, path, key, patience).await
    }

    /// Asks for objects with nothing but their metadata. There is no fallback to whole ones, which may be Secrets.
    pub async fn get_metadata(&self, path: &str, key: RequestKey, patience: Duration) -> Result<Reply, Failure> {
        let kind = if key.verb == "list" { "PartialObjectMetadataList" } else { "PartialObjectMetadata" };
        self.get_as(&format!("{WHOLE_OBJECTS};as={kind};g=meta.k8s.io;v=v1"), path, key, patience).await
    }

    async fn get_as(&self, accept: &str, path: &str, key: RequestKey, patience: Duration) -> Result<Reply, Failure> {
        let sent = Instant::now();
        let request = Request::get(path)
            .header(header::ACCEPT, accept)
            .header(header::ACCEPT_ENCODING, "identity")
            .header(header::USER_AGENT, concat!("rollout-exporter/", env!("CARGO_PKG_VERSION")))
            .body(Body::empty())
            .map_err(|error| Failure::Malformed(error.to_string()))?;
        let response = match timeout(patience, self.connection.send(request)).await {
            Ok(sent) => sent.map_err(|error| Failure::transport(&error)),
            Err(_) => Err(Failure::Silence),
        };
        self.requests.record(RequestKey { code: response.as_ref().ok().map(http::Response::status), ..key });
        let (head, body) = response?.into_parts();
        let reply = Reply { body, patience };
        if head.status.is_success() {
            // A refusal can come from a gateway, which has a clock of its own.
            if let Some((clock, date)) = self.clock.as_ref().zip(head.headers.get(header::DATE)) {
                clock.observe(date, sent);
            }
            return Ok(reply);
        }
        // Reading the refusal to its end lets the connection be used again.
        let _ = timeout(Duration::from_secs(1), reply.whole()).await;
        let seconds = head.headers.get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        Err(Failure::Refused { code: head.status, retry_after: Duration::from_secs(seconds.unwrap_or(0)) })
    }

    pub async fn discover<T: DeserializeOwned>(&self, path: &str, group: &'static str) -> Result<T, Failure> {
        let key = RequestKey { group, resource: "", verb: "get", code: None };
        Ok(serde_json::from_slice(&self.get(path, key, self.patience).await?.whole().await?)?)
    }
}

pub struct Reply {
    body: Body,
    patience: Duration,
}

impl Reply {
    /// `None` at the clean end of the reply.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Failure> {
        let frame = timeout(self.patience, self.body.frame()).await.map_err(|_| Failure::Silence)?;
        let frame = frame.transpose().map_err(|error| Failure::transport(&error))?;
        Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
    }

    pub async fn whole(mut self) -> Result<Vec<u8>, Failure> {
        let mut whole = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            if whole.len() + chunk.len() > MAX_OBJECT_BYTES {
                return Err(FramingError::TooLarge.into());
            }
            whole.extend_from_slice(&chunk);
        }
        Ok(whole)
    }
}
