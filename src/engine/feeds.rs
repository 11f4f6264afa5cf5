//! How far the objects of each resource can be trusted.

use std::time::Duration;

use crate::{
    model::{Kind, Resource, Rollout, Time},
    store::{Scope, Tally},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FeedId {
    resource: usize,
    pub(super) scope: Scope,
}

/// One resource in one namespace, or in all: what a single list and watch delivers.
#[derive(Clone, Debug)]
pub struct Feed {
    pub id: FeedId,
    pub resource: &'static Resource,
    pub namespace: Option<String>,
    /// Dropped when the systems that share the resource disagree on it.
    pub selector: Option<&'static str>,
}

/// Ordered best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Health {
    /// Not served, or of no use to any kind that is installed.
    Absent,
    /// A dump has none of it, which does not show that the cluster had none.
    NotInDump,
    Synced,
    Syncing,
    Stale,
    Forbidden,
}

impl Health {
    /// The label values, sorted.
    pub const NAMES: [&str; 5] = ["absent", "forbidden", "stale", "synced", "syncing"];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Absent | Self::NotInDump => "absent",
            Self::Synced => "synced",
            Self::Syncing => "syncing",
            Self::Stale => "stale",
            Self::Forbidden => "forbidden",
        }
    }
}

/// A resource that a rollout needs and that cannot be read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gap {
    pub resource: &'static Resource,
    pub health: Health,
}

/// One resource as one system sees it.
#[derive(Clone, Debug)]
pub struct ResourceReport {
    pub system: &'static str,
    pub resource: &'static Resource,
    /// The worst over the namespaces.
    pub health: Health,
    pub last_contact: Option<Time>,
    pub tally: Tally,
}

/// What can be seen of one rollout's inputs.
#[derive(Default)]
pub(super) struct Coverage {
    /// A first list is still under way.
    pub pending: bool,
    pub gaps: Vec<Gap>,
    pub interrupted_at: Option<Time>,
}

struct Link {
    health: Health,
    /// Listed, found absent or refused at least once.
    answered: bool,
    last_contact: Option<Time>,
    /// The last contact, or the start of the first attempt.
    quiet_since: Time,
    interrupted_at: Option<Time>,
    /// Why the latest attempt came to nothing.
    failure: Option<String>,
}

pub(super) struct Feeds {
    resources: Vec<(&'static Resource, Option<&'static str>)>,
    namespaces: Vec<Option<String>>,
    /// By resource, then by scope.
    links: Vec<Vec<Link>>,
    changed: Vec<&'static Resource>,
}

impl Feeds {
    pub fn new(kinds: &[&'static Kind], namespaces: &[String], now: Time) -> Self {
        let mut resources: Vec<(&Resource, _)> = Vec::new();
        for resource in kinds.iter().flat_map(|kind| kind.resources()) {
            match resources.iter_mut().find(|(known, _)| *known == resource) {
                Some((_, selector)) if *selector != resource.selector => *selector = None,
                Some(_) => {}
                None => resources.push((resource, resource.selector)),
            }
        }
        let namespaces = match namespaces {
            [] => vec![None],
            some => some.iter().cloned().map(Some).collect(),
        };
        let link = || Link {
            health: Health::Syncing,
            answered: false,
            last_contact: None,
            quiet_since: now,
            interrupted_at: None,
            failure: None,
        };
        let links = resources.iter().map(|_| namespaces.iter().map(|_| link()).collect()).collect();
        Self { resources, namespaces, links, changed: Vec::new() }
    }

    pub fn all(&self) -> Vec<Feed> {
        let mut feeds = Vec::new();
        for (index, &(resource, selector)) in self.resources.iter().enumerate() {
            for (scope, namespace) in (0..=Scope::MAX).zip(&self.namespaces) {
                feeds.push(Feed {
                    id: FeedId { resource: index, scope },
                    resource,
                    namespace: namespace.clone(),
                    selector,
                });
            }
        }
        feeds
    }

    pub fn resource(&self, feed: FeedId) -> &'static Resource {
        self.resources[feed.resource].0
    }

    pub fn health(&self, feed: FeedId) -> Health {
        self.links[feed.resource][usize::from(feed.scope)].health
    }

    fn link(&mut self, feed: FeedId) -> &mut Link {
        &mut self.links[feed.resource][usize::from(feed.scope)]
    }

    fn links_of(&self, resource: &Resource) -> &[Link] {
        let index = self.resources.iter().position(|(known, _)| *known == resource);
        index.map_or(&[], |index| &self.links[index])
    }

    pub fn answered(&mut self, feed: FeedId, health: Health, now: Time) {
        let link = self.link(feed);
        let changed = link.health != health || link.interrupted_at.is_some();
        *link = Link {
            health,
            answered: link.answered || health != Health::Syncing,
            last_contact: Some(now),
            quiet_since: now,
            interrupted_at: None,
            failure: None,
        };
        if changed {
            self.changed.push(self.resource(feed));
        }
    }

    pub fn interrupt(&mut self, feed: FeedId, now: Time) {
        let link = self.link(feed);
        if link.interrupted_at.is_none() {
            link.interrupted_at = Some(now);
            self.changed.push(self.resource(feed));
        }
    }

    pub fn set_failure(&mut self, feed: FeedId, why: Option<String>) {
        self.link(feed).failure = why;
    }

    pub fn failure(&self, feed: FeedId) -> Option<&str> {
        self.links[feed.resource][usize::from(feed.scope)].failure.as_deref()
    }

    pub fn expire(&mut self, stale_after: Duration, now: Time) {
        for (&(resource, _), links) in self.resources.iter().zip(&mut self.links) {
            for link in links {
                // The clock may have stepped back.
                link.quiet_since = link.quiet_since.min(now);
                link.last_contact = link.last_contact.map(|contact| contact.min(now));
                let expires = matches!(link.health, Health::Syncing | Health::Synced | Health::Absent);
                if expires && now.since(link.quiet_since) > stale_after {
                    tracing::warn!(%resource, "no answer within --stale-after; rollouts that need this resource are unknown");
                    link.health = Health::Stale;
                    self.changed.push(resource);
                }
            }
        }
    }

    pub fn take_changed(&mut self) -> Vec<&'static Resource> {
        std::mem::take(&mut self.changed)
    }

    pub fn all_answered(&self) -> bool {
        self.links.iter().flatten().all(|link| link.answered)
    }

    pub fn coverage(&self, rollout: &Rollout) -> Coverage {
        let namespace = rollout.header.name.namespace();
        let scope = self.namespaces.iter().position(|scope| scope.as_deref() == Some(namespace)).unwrap_or(0);
        let required = rollout.kind.anchors.iter().chain(rollout.kind.needs).map(|resource| (*resource, true));
        let mut coverage = Coverage::default();
        for (resource, required) in required.chain(rollout.also_needs.iter().map(|resource| (*resource, false))) {
            let Some(link) = self.links_of(resource).get(scope) else { continue };
            match link.health {
                Health::Syncing => coverage.pending = true,
                Health::Synced => {
                    coverage.interrupted_at = Time::earliest(coverage.interrupted_at, link.interrupted_at)
                }
                Health::Absent if !required => {}
                Health::NotInDump if rollout.optional_in_dumps.contains(&resource) => {}
                health => coverage.gaps.push(Gap { resource, health }),
            }
        }
        coverage
    }

    /// Sorted by system, group and resource.
    pub fn reports(
        &self,
        kinds: &[&'static Kind],
        mut tally: impl FnMut(&str, &'static Resource) -> Option<Tally>,
    ) -> Vec<ResourceReport> {
        let worst = |resource| self.links_of(resource).iter().map(|link| link.health).max().unwrap_or(Health::Absent);
        let mut reports: Vec<ResourceReport> = Vec::new();
        for kind in kinds {
            // A resource that another system watches is no concern of one that is not installed.
            let installed = kind.anchors.iter().all(|anchor| worst(anchor) > Health::NotInDump);
            for resource in kind.resources() {
                let health = if installed { worst(resource) } else { Health::Absent };
                match reports.iter_mut().find(|known| known.system == kind.system && known.resource == resource) {
                    Some(known) => known.health = known.health.max(health),
                    None => reports.push(ResourceReport {
                        system: kind.system,
                        resource,
                        health,
                        last_contact: self.links_of(resource).iter().map(|link| link.last_contact).min().flatten(),
                        tally: tally(kind.system, resource).unwrap_or_default(),
                    }),
                }
            }
        }
        reports.sort_by_key(|report| (report.system, report.resource.group, report.resource.plural));
        reports
    }
}
