//! Keeps the engine in step with an API server: discovery says what is served, and each resource
//! that an installed kind needs gets one list and watch.
//!
//! kube supplies the configuration, credentials and TLS. Its stock watcher is not used: it holds
//! whole pages, fails a list on one bad object, and cannot tell a quiet resource from a dead link.

mod api;
mod backoff;
mod batching;
mod cause;
mod clock;
mod connect;
mod discovery;
mod drains;
mod edits;
mod envelope;
mod freshness;
mod kubeconfig;
mod proxy;
mod suspension;
mod token;
mod watcher;

use std::{collections::HashMap, convert::Infallible, sync::Arc, time::Duration};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::{sync::watch, task::AbortHandle, time::sleep};

pub use api::Failure;
pub use batching::let_lists_gather;
pub use cause::describe;
pub use clock::ServerClock;
pub use connect::{Connection, configure, connect};
pub use edits::LatestEdit;
pub use freshness::Freshness;

use self::{
    api::Api,
    backoff::{Backoff, Pacing, SHORT_DELAY},
    discovery::{Discovery, Endpoint},
    watcher::Watcher,
};
use crate::{
    engine::{Feed, FeedId, Health, SharedEngine},
    model::{Name, Resource},
    source::requests::{RequestCounts, RequestKey},
};

const DISCOVERY_INTERVAL: Duration = Duration::from_secs(30);
/// Rounds that a 404 asks for come ever further apart, up to this: each asks about every group.
const HURRIED_GAP: Duration = Duration::from_secs(29);
/// For a server that answers with errors. One that is away is asked more often.
const DISCOVERY_RETRY_CAP: Duration = Duration::from_secs(10);

/// What the supervisor and its watchers share.
struct Context {
    api: Api,
    engine: SharedEngine,
    clock: Arc<ServerClock>,
    pacing: Pacing,
    /// How often the process has been suspended.
    suspensions: watch::Sender<u64>,
    /// Notified by a watcher whose resource has gone.
    rediscover: tokio::sync::Notify,
    /// How long a quiet watch stays open. Its clean end proves that the link is alive.
    watch_timeout: Duration,
}

/// The API server, as a source for the engine.
#[derive(Clone)]
pub struct Cluster(Arc<Context>);

impl Cluster {
    pub fn new(
        connection: Connection,
        engine: SharedEngine,
        clock: Arc<ServerClock>,
        requests: Arc<RequestCounts>,
    ) -> Self {
        let stale_after = engine.lock().settings().stale_after;
        let watch_timeout = (stale_after / 3).clamp(Duration::from_secs(1), Duration::from_mins(5));
        Self(Arc::new(Context {
            api: Api::new(connection, requests, watch_timeout).setting(clock.clone()),
            engine,
            clock,
            pacing: Pacing::default(),
            suspensions: watch::Sender::new(0),
            rediscover: Default::default(),
            watch_timeout,
        }))
    }

    pub async fn run(self, first_list: Freshness) -> Infallible {
        let Self(context) = self;
        let explain_drains = context.engine.lock().settings().explain_drains;
        tokio::select! {
            never = supervise(&context, first_list) => never,
            never = suspension::announce(&context.engine, &context.clock, &context.suspensions) => never,
            never = drains::run(&context.api, &context.engine), if explain_drains => never,
        }
    }

    /// One whole object, spec included, which the caller must not keep.
    pub async fn get(
        &self,
        resource: &'static Resource,
        version: &str,
        name: &Name,
    ) -> Result<serde_json::Value, Failure> {
        let part = |text| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
        let scope = if resource.namespaced { format!("/namespaces/{}", part(name.namespace())) } else { String::new() };
        let path = format!("{}{scope}/{}/{}", resource.api_path(&part(version)), resource.plural, part(name.name()));
        let key = RequestKey { group: resource.group, resource: resource.plural, verb: "get", code: None };
        Ok(serde_json::from_slice(&self.0.api.get(&path, key, self.0.api.patience).await?.whole().await?)?)
    }

    /// What the server says of its own API, such as a group's versions or schemas.
    pub async fn describe(&self, path: &str, group: &'static str) -> Result<serde_json::Value, Failure> {
        self.0.api.discover(path, group).await
    }

    pub async fn latest_edit(&self, objects: &[Name]) -> LatestEdit {
        edits::latest(&self.0.api, objects).await
    }
}

async fn supervise(context: &Arc<Context>, first_list: Freshness) -> Infallible {
    let (feeds, kinds) = {
        let engine = context.engine.lock();
        (engine.feeds(), engine.kinds().to_vec())
    };
    let mut supervisor = Supervisor { context: context.clone(), feeds, first_list, running: HashMap::new() };
    let mut discovery = Discovery::new(kinds);
    let (mut backoff, mut hurried_backoff) = (Backoff::default(), Backoff::default());
    let (mut failing, mut hurried) = (false, false);
    loop {
        let outcome = discovery.refresh(&context.api, hurried).await;
        supervisor.reconcile(&discovery, outcome.as_ref().err());
        let (least, most) = match &outcome {
            Ok(()) => {
                if failing {
                    tracing::info!("discovery works again");
                    context.pacing.wake_all();
                }
                backoff.reset();
                let least = if hurried { hurried_backoff.next(Duration::MAX).min(HURRIED_GAP) } else { Duration::ZERO };
                (least, context.watch_timeout.min(DISCOVERY_INTERVAL))
            }
            Err(failure) => {
                if !failing {
                    tracing::warn!(server = context.api.server(), error = %failure, "discovery failed; retrying");
                }
                // Discovery is the probe that notices the end of an outage and wakes the watchers.
                let cap = if failure.is_server_away() { SHORT_DELAY } else { DISCOVERY_RETRY_CAP };
                let delay = backoff.next(cap).max(failure.retry_after());
                (delay, delay)
            }
        };
        failing = outcome.is_err();
        let asked = async {
            sleep(least).await;
            context.rediscover.notified().await;
        };
        hurried = tokio::select! {
            () = sleep(most) => hurried && failing,
            () = asked => true,
        };
        if !hurried {
            hurried_backoff.reset();
        }
    }
}

struct Supervisor {
    context: Arc<Context>,
    feeds: Vec<Feed>,
    first_list: Freshness,
    running: HashMap<FeedId, (Endpoint, AbortHandle)>,
}

impl Supervisor {
    /// Leaves exactly one watcher on each wanted resource, at the version that is served.
    fn reconcile(&mut self, discovery: &Discovery, failure: Option<&Failure>) {
        let now = self.context.clock.now();
        for feed in &self.feeds {
            let mut engine = self.context.engine.lock();
            let Some(wanted) = discovery.wanted(feed) else {
                if let Some(failure) = failure.filter(|_| !self.running.contains_key(&feed.id)) {
                    engine.note_failure(feed.id, self.context.api.explain(failure));
                }
                continue;
            };
            if wanted.is_some() && self.running.get(&feed.id).map(|(endpoint, _)| endpoint) == wanted {
                continue;
            }
            let was_running = self.running.remove(&feed.id).inspect(|(_, task)| task.abort()).is_some();
            let Some(endpoint) = wanted else {
                if was_running {
                    tracing::info!(resource = %feed.resource, "no longer served or needed");
                }
                engine.set_health(feed.id, Health::Absent, now);
                continue;
            };
            if was_running {
                engine.interrupt(feed.id, now);
            } else if engine.health(feed.id) == Health::Absent {
                engine.set_health(feed.id, Health::Syncing, now);
            }
            // A cache could be behind what the watcher of the other version has shown.
            let freshness = if was_running { Freshness::Latest } else { self.first_list.clone() };
            let watcher = Watcher::new(self.context.clone(), feed.clone(), endpoint.clone(), freshness);
            self.running.insert(feed.id, (endpoint.clone(), tokio::spawn(watcher.run()).abort_handle()));
        }
    }
}
