//! An AppProject's sync windows. A sync that one withholds leaves no trace in the Application.
//! <https://github.com/argoproj/argo-cd/blob/37ee009/pkg/apis/application/v1alpha1/types.go> (`CanSync`)

use globset::{Glob, GlobSet};
use jiff::tz::TimeZone;
use serde::{Deserialize, de::IgnoredAny};

use super::{PROJECTS, status::Destination};
use crate::{
    model::{Id, Name, Time, digest},
    store::Reader,
    systems::cron::Schedule,
    wire::{List, Meta, Object, Raw, Text, Undecodable, or_default, parse_go_duration},
};

/// By name alone, since an Application does not say which namespace Argo CD runs in.
pub fn key(name: &str) -> Id {
    Id::of("project", "", name)
}

/// What a window's patterns are tested against, beside the Application's name. Interned, as many share each.
#[derive(PartialEq)]
pub struct Placement([Name; 3]);

impl Placement {
    pub fn of(Destination { name, server, namespace }: &Destination) -> Self {
        // What comes before an `@` is a credential.
        let server = if server.contains('@') { "" } else { server };
        Self([name, server, namespace].map(|text| Name::new("", "", text)))
    }
}

pub struct Project {
    pub name: Name,
    windows: Vec<Window>,
    hash: u64,
}

impl PartialEq for Project {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash
    }
}

struct Window {
    denies: bool,
    schedule: Schedule,
    seconds: i64,
    zone: TimeZone,
    applications: GlobSet,
    clusters: GlobSet,
    namespaces: GlobSet,
    needs_all: bool,
}

impl Project {
    pub fn has_windows(&self) -> bool {
        !self.windows.is_empty()
    }

    pub fn forbids_sync(&self, application: &str, placement: &Placement, now: Time) -> bool {
        let matching = || self.windows.iter().filter(|window| window.matches(application, placement));
        let mut allows = matching().filter(|window| !window.denies).peekable();
        matching().any(|window| window.denies && window.is_open(now))
            || (allows.peek().is_some() && !allows.any(|window| window.is_open(now)))
    }
}

impl Window {
    fn matches(&self, application: &str, Placement([name, server, namespace]): &Placement) -> bool {
        let tests = [
            (&self.applications, [application, ""]),
            (&self.clusters, [name.name(), server.name()]),
            (&self.namespaces, [namespace.name(), ""]),
        ];
        let given = tests.into_iter().filter(|(patterns, _)| !patterns.is_empty());
        let mut outcomes = given
            .map(|(patterns, [first, second])| {
                patterns.is_match(first) || (!second.is_empty() && patterns.is_match(second))
            })
            .peekable();
        if self.needs_all { outcomes.peek().is_some() && outcomes.all(|it| it) } else { outcomes.any(|it| it) }
    }

    /// Upstream shifts the time by the zone's present offset, and reads the schedule in UTC.
    fn is_open(&self, now: Time) -> bool {
        let local = now.unix() + i64::from(self.zone.to_offset(now.timestamp()).seconds());
        self.schedule.next_after(local - self.seconds).is_some_and(|start| start <= local)
    }
}

pub struct ProjectReader;

impl Reader for ProjectReader {
    type Facts = Project;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Project), Undecodable> {
        let Object::<Spec, IgnoredAny> { metadata, spec, .. } = raw.decode()?;
        let windows = spec.sync_windows.iter().filter_map(WindowSpec::parse).collect();
        let project = Project { name: metadata.name(PROJECTS.kind), windows, hash: digest(&spec.sync_windows) };
        Ok((metadata, project))
    }

    fn parent(&self, meta: &Meta, _: Option<&Project>) -> Option<Id> {
        Some(key(&meta.name))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    sync_windows: List<WindowSpec>,
}

#[derive(Default, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WindowSpec {
    kind: Text,
    schedule: Text,
    duration: Text,
    time_zone: Text,
    applications: List<Text>,
    clusters: List<Text>,
    namespaces: List<Text>,
    #[serde(deserialize_with = "or_default")]
    and_operator: bool,
}

impl WindowSpec {
    /// One that Argo CD cannot parse stops every sync by mistake. That is no hold, so it is left out and they stall.
    fn parse(&self) -> Option<Window> {
        let globs =
            |patterns: &[Text]| GlobSet::new(patterns.iter().filter_map(|pattern| Glob::new(pattern).ok())).ok();
        Some(Window {
            denies: ["allow", "deny"].iter().position(|kind| self.kind == *kind)? == 1,
            schedule: Schedule::parse(&self.schedule).ok()?,
            seconds: parse_go_duration(&self.duration)? / 1_000_000_000,
            zone: TimeZone::get(&self.time_zone).unwrap_or(TimeZone::UTC),
            applications: globs(&self.applications)?,
            clusters: globs(&self.clusters)?,
            namespaces: globs(&self.namespaces)?,
            needs_all: self.and_operator,
        })
    }
}
