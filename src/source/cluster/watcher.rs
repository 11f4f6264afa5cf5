//! The list and watch of one feed.

use std::{convert::Infallible, sync::Arc, time::Duration};

use bytes::Bytes;
use http::StatusCode;
use tokio::time::{Instant, sleep};

use super::{
    Context,
    api::{Failure, Reply},
    backoff::Retries,
    batching::expect_more_of_a_list,
    discovery::Endpoint,
    envelope::{Cursor, refusal, split_event},
    freshness::{Freshness, next_page, version_check},
};
use crate::{
    engine::{Feed, Health},
    source::framing::{Lines, Piece, Splitter},
    source::requests::RequestKey,
    wire::{Raw, Text},
};

/// The watch after a failure is this short, so that a quiet resource soon proves its link again.
const PROBE_TIMEOUT: Duration = Duration::from_secs(2);
/// How long past its own timeout a watch may stay silent.
const SILENCE_GRACE: Duration = Duration::from_secs(5);
/// An API server that is starting answers 403 until it has loaded the roles.
const STARTUP_GRACE: Duration = Duration::from_secs(15);

/// Many run for good without the right to an optional resource, and each refusal is a line in an audit log.
const OPTIONAL_RETRY: Duration = Duration::from_mins(2);

/// What has happened since the version was last known to be good. If etcd was restored meanwhile, a
/// watch from that version opens as usual, and says nothing of what was lost.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
enum Gap {
    None,
    /// A watch ended before its time, which some load balancers cause every minute.
    Disconnected,
    /// The server was away. A restored etcd may since have passed our version, which no check can tell.
    Outage {
        first_403: Option<Instant>,
    },
}

impl Gap {
    fn excuses_403(&mut self) -> bool {
        let Self::Outage { first_403 } = self else { return false };
        first_403.get_or_insert_with(Instant::now).elapsed() < STARTUP_GRACE
    }
}

pub struct Watcher {
    context: Arc<Context>,
    feed: Feed,
    endpoint: Endpoint,
    /// Where the next watch starts. `None` calls for a list.
    resource_version: Option<Text>,
    /// What the next list asks for.
    freshness: Freshness,
    gap: Gap,
    retries: Retries,
    /// The present run of failures has been logged with this status.
    failing: Option<Option<StatusCode>>,
}

impl Watcher {
    pub fn new(context: Arc<Context>, feed: Feed, endpoint: Endpoint, freshness: Freshness) -> Self {
        Self {
            context,
            feed,
            endpoint,
            resource_version: None,
            freshness,
            gap: Gap::None,
            retries: Retries::default(),
            failing: None,
        }
    }

    pub async fn run(mut self) -> Infallible {
        loop {
            let step = match self.resource_version.clone() {
                None => self.list().await.inspect_err(|failure| self.fall_back_to_pages(failure)),
                Some(version) => self.watch(&version).await,
            };
            if let Err(failure) = step {
                self.record(&failure);
                if self.feed.is_optional && self.context.engine.lock().health(self.feed.id) == Health::Forbidden {
                    sleep(OPTIONAL_RETRY.min(self.context.watch_timeout * 2)).await;
                } else {
                    self.context.pacing.wait(&mut self.retries, &failure).await;
                }
            }
        }
    }

    /// A cache can lag for good, and a list in one piece can outlast the server's time limit. Pages
    /// always work, but are no cure for a refusal, and would add to the load of a server that says 429.
    fn fall_back_to_pages(&mut self, failure: &Failure) {
        if !matches!(failure.code(), Some(StatusCode::TOO_MANY_REQUESTS | StatusCode::FORBIDDEN)) {
            self.freshness = Freshness::Latest;
        }
    }

    fn call_for_list(&mut self) {
        if let Some(version) = self.resource_version.take() {
            self.freshness = Freshness::NotOlderThan(version);
        }
    }

    fn record(&mut self, failure: &Failure) {
        self.gap = self.gap.max(Gap::Disconnected);
        let code = failure.code();
        if matches!(code, Some(StatusCode::GONE | StatusCode::NOT_FOUND)) || matches!(failure, Failure::Malformed(_)) {
            self.call_for_list();
        }
        let Feed { id, resource, namespace, .. } = &self.feed;
        let is_news = self.failing.replace(code) != Some(code);
        let mut engine = self.context.engine.lock();
        if code == Some(StatusCode::FORBIDDEN) && !self.gap.excuses_403() {
            if engine.health(*id) != Health::Forbidden {
                let rule = format!(
                    "{{apiGroups: [{}], resources: [{}], verbs: [list, watch]}}",
                    if resource.group.is_empty() { "\"\"" } else { resource.group },
                    &*self.endpoint.plural
                );
                if self.feed.is_optional {
                    tracing::info!(%resource, namespace, rule, "forbidden; rollouts say less until the rule is granted");
                } else {
                    tracing::warn!(%resource, namespace, rule, "forbidden; rollouts that need this resource are unknown until the rule is granted");
                }
            }
            engine.set_health(*id, Health::Forbidden, self.context.clock.now());
            return;
        }
        engine.interrupt(*id, self.context.clock.now());
        if code == Some(StatusCode::NOT_FOUND) {
            self.context.rediscover.notify_one();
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
        let Feed { resource, namespace, query, excluded, .. } = &self.feed;
        let root = resource.api_path(&self.endpoint.version);
        let scope = namespace.as_ref().map(|namespace| format!("/namespaces/{namespace}")).unwrap_or_default();
        let elsewhere = excluded.iter().map(|namespace| format!("metadata.namespace!={namespace}"));
        let fields = Vec::from_iter(query.fields.map(str::to_owned).into_iter().chain(elsewhere)).join(",");
        // The server takes the first of two field selectors, which is that of a version check.
        let selectors = [("labelSelector", query.labels.unwrap_or_default()), ("fieldSelector", &fields)];
        let pairs = parameters.iter().chain(selectors.iter().filter(|(_, selector)| !selector.is_empty()));
        let encoded = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        let path = format!("{root}{scope}/{}?{encoded}", &*self.endpoint.plural);
        let (api, key) =
            (&self.context.api, RequestKey { group: resource.group, resource: resource.plural, verb, code: None });
        if query.metadata_only {
            api.get_metadata(&path, key, patience).await
        } else {
            api.get(&path, key, patience).await
        }
    }

    fn suspensions(&self) -> u64 {
        self.context.engine.lock().suspensions(self.context.clock.now())
    }

    /// More of a watch, unless the process has been suspended since it had that many `suspensions`.
    async fn fresh_chunk(&self, reply: &mut Reply, suspensions: u64) -> Result<Option<Bytes>, Failure> {
        let mut announced = self.context.suspensions.subscribe();
        let chunk = tokio::select! {
            chunk = reply.chunk() => chunk,
            _ = announced.wait_for(|count| *count > suspensions) => Ok(None),
        };
        if self.suspensions() > suspensions {
            return Err(Failure::Transport("this process was suspended".to_owned()));
        }
        chunk
    }

    async fn list(&mut self) -> Result<(), Failure> {
        let (began, suspensions) = (self.context.clock.now(), self.suspensions());
        self.context.engine.lock().begin_list(self.feed.id);
        let mut cursor = self.list_page(&self.freshness.first_page()).await?;
        while !cursor.r#continue.is_empty() {
            cursor = self.list_page(&next_page(&cursor.r#continue)).await?;
        }
        self.context.engine.lock().commit_list(self.feed.id, self.context.clock.now());
        if self.suspensions() > suspensions {
            self.context.engine.lock().interrupt(self.feed.id, began);
            self.failing = Some(None);
        }
        tracing::debug!(resource = %self.feed.resource, version = &*self.endpoint.version, "listed");
        self.resource_version = Some(cursor.resource_version);
        self.gap = Gap::None;
        if self.failing.is_some_and(|code| code != Some(StatusCode::GONE)) {
            self.context.pacing.wake_all();
        }
        Ok(())
    }

    async fn list_page(&self, query: &[(&str, &str)]) -> Result<Cursor, Failure> {
        let mut reply = self.get("list", query, self.context.api.patience).await?;
        let mut splitter = Splitter::default();
        let mut cursor = None;
        while let Some(chunk) = reply.chunk().await? {
            expect_more_of_a_list();
            let (mut engine, now) = (self.context.engine.lock(), self.context.clock.now());
            splitter.feed(&chunk, |piece| {
                match piece {
                    Piece::Item(json) => engine.stage(self.feed.id, Raw { json, version: &self.endpoint.version }, now),
                    Piece::Document(json) => cursor = Some(Cursor::of(json)?),
                }
                Ok::<_, Failure>(())
            })?;
        }
        splitter.finish()?;
        cursor
            .filter(|cursor| !cursor.resource_version.is_empty())
            .ok_or_else(|| Failure::Malformed("not a list".to_owned()))
    }

    /// Whether the watch that has just opened carries on from what we hold. If not, a list is called for.
    async fn can_resume(&mut self, from: &str) -> Result<bool, Failure> {
        if self.gap == Gap::None {
            return Ok(true);
        }
        // Once stale, replaying the missed events would show each moment of the past as the present.
        if matches!(self.gap, Gap::Outage { .. }) || self.context.engine.lock().health(self.feed.id) != Health::Synced {
            self.call_for_list();
            return Ok(false);
        }
        match self.get("list", &version_check(from), self.context.api.patience).await {
            Ok(reply) => {
                reply.whole().await?;
                self.gap = Gap::None;
                Ok(true)
            }
            Err(failure) if matches!(failure.code(), None | Some(StatusCode::TOO_MANY_REQUESTS)) => Err(failure),
            Err(failure) => {
                tracing::info!(resource = %self.feed.resource, error = %failure, "the server may have gone back in time; listing again");
                (self.resource_version, self.freshness) = (None, Freshness::Latest);
                Ok(false)
            }
        }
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
        let (opened, suspensions) = (Instant::now(), self.suspensions());
        let reply = self.get("watch", &parameters, timeout + SILENCE_GRACE).await;
        if reply.as_ref().is_err_and(Failure::is_server_away) {
            self.gap = Gap::Outage { first_403: None };
        }
        let mut reply = reply?;
        if !self.can_resume(from).await? {
            return Ok(());
        }
        let mut lines = Lines::default();
        while let Some(chunk) = self.fresh_chunk(&mut reply, suspensions).await? {
            lines.feed(&chunk, |line| self.handle(line))?;
        }
        lines.finish()?;
        if opened.elapsed() < timeout / 2 {
            return Err(Failure::Transport("the server ended the watch early".to_owned()));
        }
        // A server that shuts down ends its watches cleanly.
        if opened.elapsed() < timeout.mul_f64(0.99) {
            self.gap = Gap::Disconnected;
        }
        self.context.engine.lock().set_health(self.feed.id, Health::Synced, self.context.clock.now());
        match self.failing.take() {
            None => self.retries = Retries::default(),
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
        if event_type == b"ERROR" {
            self.call_for_list();
            return Err(refusal(json));
        }
        let raw = Raw { json, version: &self.endpoint.version };
        let (mut engine, now) = (self.context.engine.lock(), self.context.clock.now());
        let version = match event_type {
            b"ADDED" | b"MODIFIED" => engine.apply(self.feed.id, raw, now).map(|meta| meta.resource_version),
            b"DELETED" => {
                raw.salvage_meta().inspect(|meta| engine.delete(self.feed.id, meta)).map(|meta| meta.resource_version)
            }
            b"BOOKMARK" => Some(Cursor::of(json)?.resource_version),
            _ => None,
        };
        // An event that names no object may have been about any, which only a list can put right.
        let version = version.filter(|version| !version.is_empty());
        self.resource_version =
            Some(version.ok_or_else(|| Failure::Malformed("an event that names no object".to_owned()))?);
        engine.set_health(self.feed.id, Health::Synced, now);
        Ok(())
    }
}
