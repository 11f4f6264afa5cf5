//! The flags that every command shares: where objects come from, and how they are judged.

use std::{collections::HashSet, path::PathBuf, time::Duration};

use anyhow::{Result, anyhow};
use clap::Args;

use super::BadUsage;
use crate::{
    engine::{Selection, Settings},
    model::{Deadline, Kind, Time, find_kind},
    systems::{
        self, System,
        custom::{self, Definition},
    },
};

// Not global flags: of those, clap would drop the ones before a command's name if more came after it.
#[derive(Args)]
pub struct Inputs {
    /// The kubeconfig to use [default: as kubectl, or the pod's service account]
    #[arg(long, value_name = "FILE", help_heading = "Source")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig context to use; repeatable for status and wait
    #[arg(long, value_name = "NAME", help_heading = "Source")]
    context: Vec<String>,
    /// Read a YAML or JSON dump, a folder or archive of them, or - for standard input; repeatable
    #[arg(long, value_name = "PATH", help_heading = "Source")]
    pub from_file: Vec<PathBuf>,
    /// Judge the dump as of this RFC 3339 time [default: when it was saved]
    #[arg(long, value_name = "TIME", help_heading = "Source")]
    pub at: Option<Time>,
    /// Show a simulated fleet; needs no cluster
    #[arg(long, help_heading = "Source")]
    pub demo: bool,

    /// Also report the kinds that this file defines; repeatable
    #[arg(long, value_name = "FILE", help_heading = "Scope")]
    pub config: Vec<PathBuf>,
    /// Report only these systems, separated by commas [default: all that are installed]
    #[arg(long, value_name = "SYSTEMS", value_delimiter = ',', help_heading = "Scope")]
    pub systems: Vec<String>,
    /// Report only these kinds, separated by commas
    #[arg(long, value_name = "KINDS", value_delimiter = ',', help_heading = "Scope")]
    pub kinds: Vec<String>,
    /// Read only this namespace, and leave out kinds that need a cluster-wide read; repeatable
    #[arg(long, short, value_name = "NAME", value_delimiter = ',', value_parser = namespace, help_heading = "Scope")]
    pub namespace: Vec<String>,
    /// Also report the fleet-agent Bundle that Fleet keeps for each cluster
    #[arg(long = "fleet.include-agent-bundles", help_heading = "Scope")]
    include_agent_bundles: bool,

    /// How long work may remain without progress, or off; for one kind as KIND=2h; repeatable [default: by kind]
    #[arg(long, value_name = "DURATION", value_delimiter = ',', value_parser = deadline, help_heading = "Judging")]
    progress_deadline: Vec<(Option<String>, Deadline)>,
    /// The most blocking targets to name for one rollout [default: 10]
    #[arg(long, value_name = "COUNT", help_heading = "Judging")]
    max_blockers: Option<usize>,
    /// How long the API server may be silent before what it said is no longer trusted [default: 3m]
    #[arg(long, value_name = "DURATION", value_parser = stale_after, help_heading = "Judging")]
    stale_after: Option<Duration>,
    /// How long an Argo CD Application may go unreconciled before it is unknown, or off [default: 15m]
    #[arg(long = "argo-cd.stale-after", value_name = "DURATION", help_heading = "Judging")]
    argo_cd_stale_after: Option<Deadline>,
    /// Name the pods and budgets that block a drain; lists the pods of blocked nodes once a minute
    #[arg(long, help_heading = "Judging")]
    explain_drains: bool,
}

pub fn namespace(text: &str) -> Result<String, &'static str> {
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

impl Inputs {
    /// These flags, and those that came after the command's name.
    pub fn and(self, later: &Self) -> Self {
        Self {
            kubeconfig: later.kubeconfig.clone().or(self.kubeconfig),
            context: [&self.context[..], &later.context].concat(),
            from_file: [&self.from_file[..], &later.from_file].concat(),
            at: later.at.or(self.at),
            demo: self.demo || later.demo,
            config: [&self.config[..], &later.config].concat(),
            systems: [&self.systems[..], &later.systems].concat(),
            kinds: [&self.kinds[..], &later.kinds].concat(),
            namespace: [&self.namespace[..], &later.namespace].concat(),
            include_agent_bundles: self.include_agent_bundles || later.include_agent_bundles,
            progress_deadline: [&self.progress_deadline[..], &later.progress_deadline].concat(),
            max_blockers: later.max_blockers.or(self.max_blockers),
            stale_after: later.stale_after.or(self.stale_after),
            argo_cd_stale_after: later.argo_cd_stale_after.or(self.argo_cd_stale_after),
            explain_drains: self.explain_drains || later.explain_drains,
        }
    }

    /// One that was given, of those that say what to read or how to judge it, and do more than filter.
    pub fn judging_flag(&self) -> Option<&'static str> {
        let flags = [
            ("--kubeconfig", self.kubeconfig.is_some()),
            ("--context", !self.context.is_empty()),
            ("--from-file", self.is_dump()),
            ("--at", self.at.is_some()),
            ("--demo", self.demo),
            ("--config", !self.config.is_empty()),
            ("--fleet.include-agent-bundles", self.include_agent_bundles),
            ("--progress-deadline", !self.progress_deadline.is_empty()),
            ("--max-blockers", self.max_blockers.is_some()),
            ("--stale-after", self.stale_after.is_some()),
            ("--argo-cd.stale-after", self.argo_cd_stale_after.is_some()),
            ("--explain-drains", self.explain_drains),
        ];
        flags.into_iter().find(|(_, is_given)| *is_given).map(|(flag, _)| flag)
    }

    /// Each once. `None` is the kubeconfig's current context, or a source that has none.
    pub fn contexts(&self) -> Vec<Option<&str>> {
        let mut seen = HashSet::new();
        let named = self.context.iter().filter(|name| seen.insert(*name)).map(|name| Some(name.as_str()));
        named.chain(self.context.is_empty().then_some(None)).collect()
    }

    pub fn only_context(&self) -> Result<Option<&str>, BadUsage> {
        let [context] = self.contexts()[..] else {
            return Err(BadUsage("only status and wait take several contexts; run one exporter for each".to_owned()));
        };
        Ok(context)
    }

    pub fn is_dump(&self) -> bool {
        !self.from_file.is_empty()
    }

    /// How many sources of objects the flags name.
    pub fn sources(&self) -> usize {
        usize::from(self.is_dump())
            + usize::from(self.demo)
            + usize::from(self.kubeconfig.is_some() || !self.context.is_empty())
    }

    /// Every system that could be reported, before the scope flags narrow them.
    pub fn available_systems(&self) -> Result<Vec<Box<dyn System>>> {
        let Self { include_agent_bundles, argo_cd_stale_after, .. } = *self;
        let mut available = systems::Options { include_agent_bundles, argo_cd_stale_after }.built_in();
        let defined = custom::load(&self.config)
            .map_err(|mistakes| anyhow!(mistakes.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")))?;
        available.extend(defined.into_iter().map(Definition::system));
        warn_of_replaced_kinds(&available);
        Ok(available)
    }

    /// All that the flags allow, of which a command's arguments may name any.
    pub fn scope(&self, available: &[Box<dyn System>]) -> Result<Selection> {
        Ok(Selection::of(available, &self.systems, &self.kinds, &self.namespace).map_err(BadUsage)?)
    }

    /// What is reported when nothing but the flags says so.
    pub fn selection(&self, available: &[Box<dyn System>]) -> Result<Selection> {
        Ok(self.scope(available)?.unless_named(&self.kinds))
    }

    pub fn settings(&self, kinds: &[&'static Kind]) -> Result<Settings> {
        let resolve = |(kind, deadline): &(Option<String>, Deadline)| {
            Ok((kind.as_ref().map(|kind| find_kind(kinds, kind)).transpose()?, *deadline))
        };
        let default = Settings::default();
        Ok(Settings {
            deadlines: self.progress_deadline.iter().map(resolve).collect::<Result<_, String>>().map_err(BadUsage)?,
            max_blockers: self.max_blockers.unwrap_or(default.max_blockers),
            // A dump says the same however long it is served.
            stale_after: if self.is_dump() { Duration::MAX } else { self.stale_after.unwrap_or(default.stale_after) },
            explain_drains: self.explain_drains,
            ..default
        })
    }
}

pub fn warn_of_replaced_kinds(available: &[Box<dyn System>]) {
    let kept = Selection::everything(available).kinds;
    for kind in available.iter().flat_map(|system| system.kinds()).filter(|kind| !kept.contains(kind)) {
        let Kind { name, system, .. } = kind;
        tracing::warn!(
            name,
            system,
            "a user-defined kind replaces this built-in one; give it another name to have both"
        );
    }
}
