//! The running engine, and the source that feeds it.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Result, bail};

use super::{BadUsage, inputs::Inputs};
use crate::{
    engine::{Engine, Health, Report, Selection, SharedEngine, Snapshot},
    source::{
        TimeSource,
        cluster::{self, Cluster, Freshness, ServerClock},
        demo, dump,
        requests::RequestCounts,
    },
    systems::System,
    view::{Audience, RolloutDetail},
};

const POLL_INTERVAL: Duration = Duration::from_millis(25);
/// Time for a few retries, so that one dropped connection or one 429 does not fail a single look.
const RETRY_PATIENCE: Duration = Duration::from_secs(2);
/// For a server that takes the connection and says nothing.
const SILENCE_PATIENCE: Duration = Duration::from_secs(20);
/// Far longer than the second between two looks at the clock.
const LONGEST_IDLE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Serve,
    /// Until a rollout ends.
    Follow,
    /// See [`Pipeline::first_look`].
    LookOnce,
}

pub struct Pipeline {
    pub engine: SharedEngine,
    pub time: TimeSource,
    pub requests: Arc<RequestCounts>,
    /// `None` for a dump or the demo.
    pub cluster: Option<Cluster>,
    began: Instant,
}

impl Pipeline {
    pub fn snapshot(&self) -> Snapshot {
        self.engine.lock().snapshot(self.time.now())
    }

    /// Of a rollout in the latest snapshot. No object arrives in between, unless the caller awaits.
    pub fn detail(&self, report: &Report, snapshot: &Snapshot) -> RolloutDetail {
        RolloutDetail::new(report, self.engine.lock().targets(report, snapshot.at), Audience::Trusted, snapshot)
            .collect()
    }

    /// Waits until each resource is listed, absent, refused or given up on.
    pub async fn first_look(&self) -> Result<Snapshot> {
        const ADVICE: &str = "check --kubeconfig and --context";
        loop {
            let snapshot = self.snapshot();
            if snapshot.feeds.iter().all(|status| status.health != Health::Syncing)
                && !self.engine.lock().awaits_drains()
            {
                let failures: Option<Vec<_>> = snapshot.feeds.iter().map(|status| status.failure.as_ref()).collect();
                if let Some([first, ..]) = failures.as_deref() {
                    bail!("cannot read the cluster: {}; {ADVICE}", first.cause);
                }
                return Ok(snapshot);
            }
            if self.began.elapsed() > SILENCE_PATIENCE && self.requests.totals().keys().all(|key| key.code.is_none()) {
                bail!("cannot read the cluster: no answer within {}s; {ADVICE}", SILENCE_PATIENCE.as_secs());
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
}

impl Inputs {
    /// A dump has been read when this returns. A cluster is ready when the engine says so.
    pub async fn start(
        &self,
        context: Option<&str>,
        available: Vec<Box<dyn System>>,
        selection: Selection,
        purpose: Purpose,
    ) -> Result<Pipeline> {
        if self.sources() > 1 {
            bail!(BadUsage("give only one of --demo, --from-file, and --kubeconfig or --context".to_owned()));
        }
        if self.at.is_some() && self.from_file.is_empty() {
            return Err(BadUsage("--at sets the clock for a dump; add --from-file".to_owned()).into());
        }
        let mut time = TimeSource::Wall;
        let mut settings = self.settings(&Selection::everything(&available).kinds)?;
        if purpose == Purpose::LookOnce {
            settings.first_list_patience = RETRY_PATIENCE;
        }
        if !self.demo && !self.is_dump() {
            settings.longest_idle = LONGEST_IDLE;
        }
        settings.explain_drains &= !self.demo;
        let engine = Engine::new(available, selection, settings, time.now()).shared();
        let requests = Arc::<RequestCounts>::default();
        let mut cluster = None;
        if self.demo {
            tokio::spawn(demo::run(engine.clone()));
        } else if self.from_file.is_empty() {
            let connection = cluster::connect(self.kubeconfig.as_deref(), context).await?;
            // A cache might not yet have the change that was applied just before a command.
            let first_list = if purpose == Purpose::Serve { Freshness::Cached } else { Freshness::Latest };
            let clock = Arc::new(ServerClock::new(engine.clone()));
            time = TimeSource::Server(clock.clone());
            let source = cluster.insert(Cluster::new(connection, engine.clone(), clock, requests.clone()));
            tokio::spawn(source.clone().run(first_list));
        } else {
            time = TimeSource::Fixed(dump::load(&mut engine.lock(), &self.from_file, self.at)?);
        }
        tokio::spawn(keep_time(engine.clone(), time.clone()));
        Ok(Pipeline { engine, time, requests, cluster, began: Instant::now() })
    }
}

/// Progress must be noticed when it happens, whether or not anyone is scraping.
async fn keep_time(engine: SharedEngine, time: TimeSource) {
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        engine.lock().refresh(time.now());
    }
}
