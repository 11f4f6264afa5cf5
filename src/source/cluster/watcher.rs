//! The list and watch of one feed.

use std::{convert::Infallible, sync::Arc, time::Duration};

use http::StatusCode;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::Instant;

use super::{
    Context,
    api::{Failure, Reply},
    backoff::Backoff,
    discovery::Endpoint,
};
use crate::{
    engine::{Feed, Health},
    metrics::RequestKey,
    model::Time,
    source::framing::{Lines, Piece, Splitter},
    wire::{Raw, Text},
};

const PAGE_SIZE: &str = "500";
/// The watch after a failure is this short, so that a quiet resource soon proves its link again.
const PROBE_TIMEOUT: Duration = Duration::from_secs(2);
/// How long past its own timeout a watch may stay silent.
const SILENCE_GRACE: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
struct Page {
    metadata: Cursor,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Cursor {
    resource_version: Text,
    #[serde(default)]
    r#continue: Text,
}

pub struct Watcher {
    context: Arc<Context>,
    feed: Feed,
    endpoint: Endpoint,
    /// Where the next watch starts. `None` calls for a list.
    resource_version: Option<Text>,
    backoff: Backoff,
    /// The present run of failures has been logged with this status.
    failing: Option<Option<StatusCode>>,
}

impl Watcher {
    pub fn new(context: Arc<Context>, feed: Feed, endpoint: Endpoint) -> Self {
        Self { context, feed, endpoint, resource_version: None, backoff: Backoff::default(), failing: None }
    }

    pub async fn run(mut self) -> Infallible {
        loop {
            let step = match self.resource_version.clone() {
                None => self.list().await,
                Some(version) => self.watch(&version).await,
            };
            if let Err(failure) = step {
                self.record(&failure);
                self.context.pacing.wait(&mut self.backoff, failure.retry_after()).await;
            }
        }
    }

    fn record(&mut self, failure: &Failure) {
        let Feed { id, resource, namespace, .. } = &self.feed;
        let code = failure.code();
        let is_news = self.failing.replace(code) != Some(code);
        let mut engine = self.context.engine.lock();
        if code == Some(StatusCode::FORBIDDEN) {
            if is_news {
                let rule = format!(
                    "{{apiGroups: [{}], resources: [{}], verbs: [list, watch]}}",
                    if resource.group.is_empty() { "\"\"" } else { resource.group },
                    &*self.endpoint.plural
                );
                tracing::warn!(%resource, namespace, rule, "forbidden; rollouts that need this resource are unknown until the rule is granted");
            }
            engine.set_health(*id, Health::Forbidden, Time::now());
            return;
        }
        engine.interrupt(*id, Time::now());
        if code == Some(StatusCode::NOT_FOUND) {
            self.context.rediscover.notify_one();
        }
        if matches!(code, Some(StatusCode::GONE | StatusCode::NOT_FOUND)) || matches!(failure, Failure::Malformed(_)) {
            self.resource_version = None;
        }
        if code == Some(StatusCode::GONE) {
            return;
        }
        engine.note_failure(*id, self.context.api.explain(failure));
        if is_news {
            tracing::warn!(%resource, namespace, error = %failure, "list or watch failed; retrying");
        }
    }

    async fn get(&self, verb: &'static str, parameters: &[(&str, &str)], patience: Duration) -> Result<Reply, Failure> {
        let Feed { resource, namespace, selector, .. } = &self.feed;
        let root = if resource.group.is_empty() { "/api".to_owned() } else { format!("/apis/{}", resource.group) };
        let scope = namespace.as_ref().map(|namespace| format!("/namespaces/{namespace}")).unwrap_or_default();
        let given = parameters.iter().copied().chain(selector.map(|selector| ("labelSelector", selector)));
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(given.filter(|(_, value)| !value.is_empty()))
            .finish();
        let path = format!("{root}/{}{scope}/{}?{query}", &*self.endpoint.version, &*self.endpoint.plural);
        self.context
            .api
            .get(&path, RequestKey { group: resource.group, resource: resource.plural, verb, code: None }, patience)
            .await
    }

    async fn list(&mut self) -> Result<(), Failure> {
        self.context.engine.lock().begin_list(self.feed.id);
        let mut cursor = self.list_page("").await?;
        while !cursor.r#continue.is_empty() {
            cursor = self.list_page(&cursor.r#continue).await?;
        }
        self.context.engine.lock().commit_list(self.feed.id, Time::now());
        tracing::debug!(resource = %self.feed.resource, version = &*self.endpoint.version, "listed");
        self.resource_version = Some(cursor.resource_version);
        if self.failing.is_some_and(|code| code != Some(StatusCode::GONE)) {
            self.context.pacing.wake_all();
        }
        Ok(())
    }

    async fn list_page(&self, token: &str) -> Result<Cursor, Failure> {
        let mut reply =
            self.get("list", &[("limit", PAGE_SIZE), ("continue", token)], self.context.api.patience).await?;
        let mut splitter = Splitter::default();
        let mut cursor = None;
        while let Some(chunk) = reply.chunk().await? {
            let (mut engine, now) = (self.context.engine.lock(), Time::now());
            splitter.feed(&chunk, |piece| {
                match piece {
                    Piece::Item(json) => engine.stage(self.feed.id, Raw { json, version: &self.endpoint.version }, now),
                    Piece::Document(json) => cursor = Some(serde_json::from_slice::<Page>(json)?.metadata),
                }
                Ok::<_, Failure>(())
            })?;
        }
        splitter.finish()?;
        cursor
            .filter(|cursor| !cursor.resource_version.is_empty())
            .ok_or_else(|| Failure::Malformed("not a list".to_owned()))
    }

    async fn watch(&mut self, from: &str) -> Result<(), Failure> {
        let full = self.context.watch_timeout;
        let is_probe = self.failing.is_some();
        let seconds =
            if is_probe { PROBE_TIMEOUT.min(full) } else { full.mul_f64(1.0 + fastrand::f64() / 4.0) }.as_secs();
        let timeout = Duration::from_secs(seconds);
        let parameters = [
            ("watch", "true"),
            ("allowWatchBookmarks", "true"),
            ("resourceVersion", from),
            ("timeoutSeconds", &seconds.to_string()),
        ];
        let opened = Instant::now();
        let mut reply = self.get("watch", &parameters, timeout + SILENCE_GRACE).await?;
        if is_probe && self.context.engine.lock().health(self.feed.id) != Health::Synced {
            // Replaying the missed events would show each moment of the past as the present.
            self.resource_version = None;
            return Ok(());
        }
        let mut lines = Lines::default();
        while let Some(chunk) = reply.chunk().await? {
            lines.feed(&chunk, |line| self.handle(line))?;
        }
        lines.finish()?;
        if opened.elapsed() < timeout / 2 {
            return Err(Failure::Transport("the server ended the watch early".to_owned()));
        }
        self.context.engine.lock().set_health(self.feed.id, Health::Synced, Time::now());
        match self.failing.take() {
            None => self.backoff.reset(),
            // An expired version is routine, and not worth a log line.
            Some(Some(StatusCode::GONE)) => self.context.pacing.wake_all(),
            Some(_) => {
                tracing::info!(resource = %self.feed.resource, namespace = self.feed.namespace, "watching again");
                self.context.pacing.wake_all();
            }
        }
        Ok(())
    }

    fn handle(&mut self, line: &[u8]) -> Result<(), Failure> {
        if line.trim_ascii().is_empty() {
            return Ok(());
        }
        let (event_type, json) = split_event(line)?;
        let raw = Raw { json, version: &self.endpoint.version };
        let (mut engine, now) = (self.context.engine.lock(), Time::now());
        let version = match event_type {
            b"ADDED" | b"MODIFIED" => engine.apply(self.feed.id, raw, now).map(|meta| meta.resource_version),
            b"DELETED" => {
                raw.salvage_meta().inspect(|meta| engine.delete(self.feed.id, meta)).map(|meta| meta.resource_version)
            }
            b"BOOKMARK" => Some(serde_json::from_slice::<Page>(json)?.metadata.resource_version),
            b"ERROR" => {
                self.resource_version = None;
                return Err(refusal(json));
            }
            _ => None,
        };
        // An event that names no object may have been about any, which only a list can put right.
        self.resource_version = version.filter(|version| !version.is_empty());
        if self.resource_version.is_none() {
            return Err(Failure::Malformed("an event that names no object".to_owned()));
        }
        engine.set_health(self.feed.id, Health::Synced, now);
        Ok(())
    }
}

/// An event's type and its object.
fn split_event(line: &[u8]) -> Result<(&[u8], &[u8]), Failure> {
    #[derive(Deserialize)]
    struct Event<'a> {
        r#type: &'a str,
        #[serde(borrow)]
        object: &'a RawValue,
    }
    // The API server always writes this form, and recognising it saves a pass over the object.
    let usual = || {
        let rest = line.strip_prefix(br#"{"type":""#)?;
        let (event_type, rest) = rest.split_at(memchr::memchr(b'"', rest)?);
        Some((event_type, rest.strip_prefix(br#"","object":"#)?.strip_suffix(b"}")?))
    };
    if let Some(parts) = usual() {
        return Ok(parts);
    }
    let event: Event<'_> = serde_json::from_slice(line)?;
    Ok((event.r#type.as_bytes(), event.object.get().as_bytes()))
}

/// The failure that a `Status` inside a watch stands for.
fn refusal(json: &[u8]) -> Failure {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Status {
        code: u16,
        details: Details,
    }
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Details {
        retry_after_seconds: u64,
    }
    let status: Status = serde_json::from_slice(json).unwrap_or_default();
    Failure::Refused {
        code: StatusCode::from_u16(status.code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR),
        retry_after: Duration::from_secs(status.details.retry_after_seconds),
    }
}
