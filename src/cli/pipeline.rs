//! The flags that every command shares, and the running engine that they describe.

use std::{
    convert::Infallible,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow, bail};
use clap::Args;
use tokio::task::JoinSet;

use super::BadUsage;
use crate::{
    engine::{Engine, Health, Report, Selection, Settings, SharedEngine, Snapshot},
    metrics::RequestCounts,
    model::{Deadline, Kind, Time, find_kind},
    source::{
        TimeSource,
        cluster::{self, Freshness},
        demo, dump,
    },
    systems::{
        self, System,
        custom::{self, Definition},
    },
    view::{Audience, RolloutDetail},
};

const POLL_INTERVAL: Duration = Duration::from_millis(25);
/// Time for a few retries, so that one dropped connection or one 429 does not fail a single look.
const RETRY_PATIENCE: Duration = Duration::from_secs(2);
/// For a server that takes the connection and says nothing.
const SILENCE_PATIENCE: Duration = Duration::from_secs(20);

#[derive(Args)]
pub struct Inputs {
    /// The kubeconfig to use [default: as kubectl, or the pod's service account]
    #[arg(long, global = true, value_name = "FILE", help_heading = "Source")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context to use
    #[arg(long, global = true, value_name = "NAME", help_heading = "Source")]
    context: Option<String>,
    /// Read a YAML or JSON dump, a folder of them, or - for standard input; repeatable
    #[arg(long, global = true, value_name = "PATH", help_heading = "Source", conflicts_with_all = ["kubeconfig", "context", "demo"])]
    from_file: Vec<PathBuf>,
    /// Judge the dump as of this RFC 3339 time [default: now]
    #[arg(long, global = true, value_name = "TIME", help_heading = "Source")]
    at: Option<Time>,
    /// Show a simulated fleet; needs no cluster
    #[arg(long, global = true, help_heading = "Source", conflicts_with_all = ["kubeconfig", "context"])]
    demo: bool,

    /// Also report the kinds that this file defines; repeatable
    #[arg(long, global = true, value_name = "FILE", help_heading = "Scope")]
    pub(super) config: Vec<PathBuf>,
    /// Report only these systems, separated by commas [default: all that are installed]
    #[arg(long, global = true, value_name = "SYSTEMS", value_delimiter = ',', help_heading = "Scope")]
    systems: Vec<String>,
    /// Report only these kinds, separated by commas
    #[arg(long, global = true, value_name = "KINDS", value_delimiter = ',', help_heading = "Scope")]
    kinds: Vec<String>,
    /// Read only this namespace, and leave out kinds that need a cluster-wide read; repeatable
    #[arg(long, short, global = true, value_name = "NAME", value_delimiter = ',', value_parser = namespace, help_heading = "Scope")]
    namespace: Vec<String>,
    #[command(flatten)]
    system_options: systems::Options,

    /// How long work may remain without progress, or off; for one kind as KIND=2h; repeatable [default: by kind]
    #[arg(long, global = true, value_name = "DURATION", value_delimiter = ',', value_parser = deadline, help_heading = "Judging")]
    progress_deadline: Vec<(Option<String>, Deadline)>,
    /// The most blocking targets to name for one rollout
    #[arg(long, global = true, value_name = "COUNT", default_value_t = Settings::default().max_blockers, help_heading = "Judging")]
    max_blockers: usize,
    /// How long the API server may be silent before what it said is no longer trusted
    #[arg(long, global = true, value_name = "DURATION", default_value = "3m", value_parser = stale_after, help_heading = "Judging")]
    stale_after: Duration,
}

pub(super) fn namespace(text: &str) -> Result<String, &'static str> {
    let is_allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    let is_valid = (1..=63).contains(&text.len()) && text.bytes().all(is_allowed);
    is_valid.then(|| text.to_owned()).ok_or("a namespace has 1 to 63 lower-case letters, digits and hyphens")
}

fn deadline(text: &str) -> Result<(Option<String>, Deadline), &'static str> {
    match text.split_once('=') {
        Some((kind, deadline)) => Ok((Some(kind.to_owned()), deadline.parse()?)),
        None => Ok((None, text.parse()?)),
    }
}

fn stale_after(text: &str) -> Result<Duration, &'static str> {
    // A watch cannot be shorter than a second, so with less a healthy link would look stale.
    let duration = humantime::parse_duration(text).ok().filter(|duration| duration.as_secs() >= 2);
    duration.ok_or("expected a duration of at least 2s, such as 3m")
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Serve,
    /// Until a rollout ends.
    Follow,
    /// See [`Pipeline::first_look`].
    LookOnce,
}

/// An engine, and the tasks that keep it fed.
pub struct Pipeline {
    pub engine: SharedEngine,
    pub time: TimeSource,
    pub requests: Arc<RequestCounts>,
    tasks: JoinSet<Result<Infallible>>,
}

impl Pipeline {
    /// Completes only when the engine can no longer be trusted to be current.
    pub async fn failure(&mut self) -> anyhow::Error {
        match self.tasks.join_next().await {
            Some(Ok(Err(error))) => error,
            Some(Err(error)) => anyhow!("a task died: {error}"),
            None => std::future::pending().await,
        }
    }

    /// For whoever polls the engine, so that it never goes on reading one that is no longer fed.
    pub async fn sleep(&mut self, duration: Duration) -> Result<()> {
        tokio::time::timeout(duration, self.failure()).await.map_or(Ok(()), Err)
    }

    pub fn snapshot(&self) -> Snapshot {
        self.engine.lock().snapshot(self.time.now())
    }

    /// Of a rollout in the latest snapshot. No object arrives in between, unless the caller awaits.
    pub fn detail(&self, report: &Report, at: Time) -> RolloutDetail {
        RolloutDetail::new(report, self.engine.lock().targets(report, at), Audience::Trusted, at)
    }

    /// Waits until each resource is listed, absent, refused or given up on.
    pub async fn first_look(&mut self) -> Result<Snapshot> {
        const ADVICE: &str = "check --kubeconfig and --context";
        let began = Instant::now();
        loop {
            let snapshot = self.snapshot();
            if snapshot.feeds.iter().all(|status| status.health != Health::Syncing) {
                let failures: Option<Vec<_>> = snapshot.feeds.iter().map(|status| status.failure.as_ref()).collect();
                if let Some([first, ..]) = failures.as_deref() {
                    bail!("cannot read the cluster: {}; {ADVICE}", first.cause);
                }
                return Ok(snapshot);
            }
            if began.elapsed() > SILENCE_PATIENCE && self.requests.totals().keys().all(|key| key.code.is_none()) {
                bail!("cannot read the cluster: no answer within {}s; {ADVICE}", SILENCE_PATIENCE.as_secs());
            }
            self.sleep(POLL_INTERVAL).await?;
        }
    }
}

impl Inputs {
    pub fn is_dump(&self) -> bool {
        !self.from_file.is_empty()
    }

    /// Whether a flag says where objects come from.
    pub fn names_a_source(&self) -> bool {
        self.is_dump() || self.demo || self.kubeconfig.is_some() || self.context.is_some()
    }

    /// Every system that could be reported, before the scope flags narrow them.
    pub fn available_systems(&self) -> Result<Vec<Box<dyn System>>> {
        let mut available = self.system_options.built_in();
        let defined = custom::load(&self.config, &Selection::everything(&available).kinds)
            .map_err(|mistakes| anyhow!(mistakes.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")))?;
        available.extend(defined.into_iter().map(Definition::system));
        Ok(available)
    }

    pub fn selection(&self, available: &[Box<dyn System>]) -> Result<Selection> {
        Ok(Selection::everything(available).narrow(&self.systems, &self.kinds, &self.namespace).map_err(BadUsage)?)
    }

    fn settings(&self, kinds: &[&'static Kind], purpose: Purpose) -> Result<Settings> {
        let resolve = |(kind, deadline): &(Option<String>, Deadline)| {
            Ok((kind.as_ref().map(|kind| find_kind(kinds, kind)).transpose()?, *deadline))
        };
        Ok(Settings {
            deadlines: self.progress_deadline.iter().map(resolve).collect::<Result<_, String>>().map_err(BadUsage)?,
            max_blockers: self.max_blockers,
            // A dump says the same however long it is served.
            stale_after: if self.is_dump() { Duration::MAX } else { self.stale_after },
            first_list_patience: if purpose == Purpose::LookOnce { RETRY_PATIENCE } else { Duration::MAX },
        })
    }

    /// A dump has been read when this returns. A cluster is ready when the engine says so.
    pub async fn start(
        &self,
        available: Vec<Box<dyn System>>,
        selection: Selection,
        purpose: Purpose,
    ) -> Result<Pipeline> {
        if self.at.is_some() && self.from_file.is_empty() {
            return Err(BadUsage("--at sets the clock for a dump; add --from-file".to_owned()).into());
        }
        let time = self.at.map_or(TimeSource::Wall, TimeSource::Fixed);
        let settings = self.settings(&Selection::everything(&available).kinds, purpose)?;
        let engine = Engine::new(available, selection, settings, time.now()).shared();
        let requests = Arc::<RequestCounts>::default();
        let mut tasks = JoinSet::new();
        if self.demo {
            let engine = engine.clone();
            tasks.spawn(async { Ok(demo::run(engine).await) });
        } else if self.from_file.is_empty() {
            let connection = cluster::connect(self.kubeconfig.as_deref(), self.context.as_deref()).await?;
            // A cache might not yet have the change that was applied just before a command.
            let first_list = if purpose == Purpose::Serve { Freshness::Cached } else { Freshness::Latest };
            tasks.spawn(cluster::run(connection, first_list, engine.clone(), requests.clone()));
        } else {
            dump::load(&mut engine.lock(), &self.from_file, time.now())?;
        }
        tasks.spawn(keep_time(engine.clone(), time));
        Ok(Pipeline { engine, time, requests, tasks })
    }
}

/// Progress must be noticed when it happens, whether or not anyone is scraping.
async fn keep_time(engine: SharedEngine, time: TimeSource) -> Result<Infallible> {
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        engine.lock().refresh(time.now());
    }
}
