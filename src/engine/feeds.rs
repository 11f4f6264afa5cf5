//! How far the objects of each feed can be trusted, and what that means for a rollout.

use std::{sync::Arc, time::Duration};

use super::{Feed, FeedId, Health, Settings};
use crate::{
    model::{Input, Kind, Need, Reported, Resource, Rollout, Time},
    store::ObjectCounts,
};

/// A resource that cannot be read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gap {
    pub resource: &'static Resource,
    pub health: Health,
}

/// Something that a rollout was judged without.
#[derive(Clone, Debug, PartialEq)]
pub enum Unseen {
    Optional(Gap),
    /// Its targets outside the namespaces that may be read.
    OtherNamespaces(&'static Resource),
    /// A file of the dump that may hold its objects.
    File(Arc<str>),
}

impl Unseen {
    pub fn may_hide_targets(&self) -> bool {
        !matches!(self, Self::Optional(_))
    }
}

/// One resource as one system sees it.
#[derive(Clone, Debug)]
pub struct ResourceReport {
    pub system: &'static str,
    pub resource: &'static Resource,
    pub is_optional: bool,
    /// The worst over the namespaces.
    pub health: Health,
    pub last_contact: Option<Time>,
    pub object_counts: ObjectCounts,
}

/// What can be seen of one rollout's inputs.
#[derive(Default)]
pub(super) struct Coverage {
    /// A first list is still under way.
    pub pending: bool,
    /// What it cannot be judged without.
    pub gaps: Vec<Gap>,
    pub unseen: Vec<Unseen>,
    pub interrupted_at: Option<Time>,
}

#[derive(Clone, Debug)]
pub struct FeedFailure {
    pub cause: String,
    /// The server is away or overloaded, which ends by itself, as a refusal of the credentials does not.
    pub is_outage: bool,
}

#[derive(Clone, Debug)]
pub struct FeedStatus {
    pub feed: Feed,
    pub health: Health,
    /// Why the latest attempt came to nothing, until there is an answer.
    pub failure: Option<FeedFailure>,
    /// Listed, found absent or refused at least once. An optional feed is not waited for after a failure.
    answered: bool,
    last_contact: Option<Time>,
    /// The last contact, or the start of the first attempt.
    quiet_since: Time,
    interrupted_at: Option<Time>,
    unread_file: Option<Arc<str>>,
}

pub(super) struct Feeds {
    /// By id.
    statuses: Vec<FeedStatus>,
    changed: Vec<FeedId>,
}

impl Feeds {
    pub fn new(feeds: Vec<Feed>, now: Time) -> Self {
        let status = |feed| FeedStatus {
            feed,
            health: Health::Syncing,
            failure: None,
            answered: false,
            last_contact: None,
            quiet_since: now,
            interrupted_at: None,
            unread_file: None,
        };
        Self { statuses: feeds.into_iter().map(status).collect(), changed: Vec::new() }
    }

    pub fn all(&self) -> &[FeedStatus] {
        &self.statuses
    }

    pub fn get(&self, feed: FeedId) -> &FeedStatus {
        &self.statuses[usize::from(feed.0)]
    }

    /// Notes the feed as changed if the edit bears on any rollout.
    fn edit(&mut self, feed: FeedId, edit: impl FnOnce(&mut FeedStatus)) {
        let status = &mut self.statuses[usize::from(feed.0)];
        let outcome = |it: &FeedStatus| (it.health, it.answered, it.interrupted_at, it.unread_file.is_some());
        let before = outcome(status);
        edit(status);
        if outcome(status) != before {
            self.changed.push(feed);
        }
    }

    pub fn answered(&mut self, feed: FeedId, health: Health, now: Time) {
        self.edit(feed, |status| {
            (status.health, status.failure, status.interrupted_at) = (health, None, None);
            (status.last_contact, status.quiet_since) = (Some(now), now);
            status.answered |= health != Health::Syncing;
            status.feed.is_optional &= !(status.feed.is_unasked && health == Health::Synced);
        });
    }

    pub fn interrupt(&mut self, feed: FeedId, now: Time) {
        self.edit(feed, |status| status.interrupted_at = status.interrupted_at.or(Some(now)));
    }

    pub fn interrupt_all(&mut self, since: Time) {
        let watched = self.statuses.iter().filter(|status| status.health == Health::Synced);
        Vec::from_iter(watched.map(|status| status.feed.id)).into_iter().for_each(|feed| self.interrupt(feed, since));
    }

    pub fn step_clock(&mut self, from: Time, to: Time) {
        for status in &mut self.statuses {
            let times =
                status.last_contact.iter_mut().chain(&mut status.interrupted_at).chain([&mut status.quiet_since]);
            times.for_each(|time| *time = time.stepped(from, to));
        }
    }

    pub fn set_failure(&mut self, feed: FeedId, failure: Option<FeedFailure>) {
        self.edit(feed, |status| {
            status.answered |= status.feed.is_optional && failure.is_some();
            status.failure = failure;
        });
    }

    pub fn note_unread_file(&mut self, feed: FeedId, file: &str) {
        self.edit(feed, |status| status.unread_file = status.unread_file.take().or_else(|| Some(file.into())));
    }

    pub fn expire(&mut self, settings: &Settings, now: Time) {
        for status in &mut self.statuses {
            // The clock may have stepped back.
            status.quiet_since = status.quiet_since.min(now);
            status.last_contact = status.last_contact.map(|contact| contact.min(now));
            let expires = matches!(status.health, Health::Syncing | Health::Synced | Health::Absent);
            let keeps_failing = status.health == Health::Syncing && status.failure.is_some();
            let patience = if keeps_failing { settings.first_list_patience } else { Duration::MAX };
            if expires && now.since(status.quiet_since) > settings.stale_after.min(patience) {
                let resource = status.feed.resource;
                tracing::warn!(%resource, "no answer within --stale-after; rollouts that need this resource are unknown");
                status.health = Health::Stale;
                status.answered |= status.feed.is_optional;
                self.changed.push(status.feed.id);
            }
        }
    }

    pub fn take_changed(&mut self) -> Vec<FeedId> {
        std::mem::take(&mut self.changed)
    }

    pub fn all_answered(&self) -> bool {
        self.statuses.iter().all(|status| status.answered)
    }

    /// The feeds of an input, in the namespaces that are reported.
    fn of_input(&self, input: Input) -> impl Iterator<Item = &FeedStatus> {
        self.statuses.iter().filter(move |status| status.feed.serves(&input) && status.feed.excluded.is_empty())
    }

    /// The worst over the namespaces.
    pub fn health_of(&self, input: Input) -> Health {
        self.of_input(input).map(|status| status.health).max().unwrap_or(Health::Absent)
    }

    /// Nobody asked for the kind, and the role has never allowed all that it needs.
    pub fn is_passed_over(&self, kind: &Kind) -> bool {
        let is_refused = |it: &FeedStatus| it.feed.is_unasked && it.feed.is_optional && it.health == Health::Forbidden;
        kind.reported == Reported::WherePermitted
            && self.statuses.iter().any(|it| is_refused(it) && it.feed.serves_kind(kind))
    }

    /// An object from another namespace is no rollout, even if it was read as a target.
    pub fn is_in_scope(&self, rollout: &Rollout) -> bool {
        let namespace = rollout.header.name.namespace();
        self.statuses.iter().all(|status| status.feed.excluded.is_empty() || !status.feed.covers(namespace))
    }

    pub fn coverage(&self, rollout: &Rollout) -> Coverage {
        let mut coverage = Coverage::default();
        for input in rollout.inputs.iter().filter(|input| input.need != Need::Unused) {
            let bears_on_it = |status: &&FeedStatus| {
                status.feed.serves(input)
                    && (input.crosses_namespaces || status.feed.covers(rollout.header.name.namespace()))
            };
            self.statuses.iter().filter(bears_on_it).for_each(|status| coverage.add(input, status));
        }
        coverage
    }

    /// Sorted by system, group and resource.
    pub fn reports(
        &self,
        kinds: &[&'static Kind],
        mut object_counts: impl FnMut(&str, &'static Resource) -> Option<ObjectCounts>,
    ) -> Vec<ResourceReport> {
        let mut reports: Vec<ResourceReport> = Vec::new();
        for kind in kinds {
            // A resource that another system watches is no concern of one that is not installed.
            let mut anchors = kind.inputs.iter().filter(|input| input.need == Need::Anchor);
            let installed = anchors.all(|anchor| self.health_of(*anchor) > Health::NotInDump);
            for &input @ Input { resource, need, .. } in kind.inputs {
                let health = if installed { self.health_of(input) } else { Health::Absent };
                let is_optional = need == Need::Optional || self.is_passed_over(kind);
                match reports.iter_mut().find(|known| known.system == kind.system && known.resource == resource) {
                    Some(known) => {
                        known.health = known.health.max(health);
                        known.is_optional &= is_optional;
                    }
                    None => reports.push(ResourceReport {
                        system: kind.system,
                        resource,
                        is_optional,
                        health,
                        last_contact: self.of_input(input).map(|status| status.last_contact).min().flatten(),
                        object_counts: object_counts(kind.system, resource).unwrap_or_default(),
                    }),
                }
            }
        }
        reports.sort_by_key(|report| (report.system, report.resource.group, report.resource.plural));
        reports
    }
}

impl Coverage {
    fn add(&mut self, input: &Input, status: &FeedStatus) {
        let gap = Gap { resource: input.resource, health: status.health };
        let mut unseen = status.unread_file.clone().map(Unseen::File);
        match (status.health, input.need) {
            (Health::Synced, _) => self.interrupted_at = Time::earliest(self.interrupted_at, status.interrupted_at),
            (Health::Syncing, Need::Optional) => self.pending |= !status.answered && status.failure.is_none(),
            (Health::Syncing, _) => self.pending = true,
            (Health::Absent, Need::IfServed | Need::IfPresent | Need::Optional)
            | (Health::NotInDump, Need::IfPresent | Need::Optional) => {}
            (_, Need::Optional) => unseen = Some(Unseen::Optional(gap)),
            (Health::Forbidden, _) if !status.feed.excluded.is_empty() => {
                unseen = Some(Unseen::OtherNamespaces(input.resource));
            }
            _ if self.gaps.contains(&gap) => {}
            _ => self.gaps.push(gap),
        }
        self.unseen.extend(unseen.filter(|unseen| !self.unseen.contains(unseen)));
    }
}
