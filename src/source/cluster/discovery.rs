//! Which of the resources are served, and at which version. Only their own groups are asked about,
//! so a broken aggregated API elsewhere costs nothing.

use http::StatusCode;
use serde::Deserialize;

use super::api::{Api, Failure};
use crate::{
    engine::Feed,
    model::{Kind, Resource},
    wire::{List, Text},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Endpoint {
    pub version: Text,
    /// A user-defined kind need not know its own.
    pub plural: Text,
    pub namespaced: bool,
}

#[derive(Deserialize)]
struct Groups {
    groups: Vec<Group>,
}

#[derive(Deserialize)]
struct Group {
    name: Text,
    /// The server's preferred one first.
    versions: List<Version>,
}

#[derive(Clone, Deserialize, PartialEq)]
struct Version {
    version: Text,
}

#[derive(Deserialize)]
struct Resources {
    resources: Vec<Served>,
}

#[derive(Deserialize)]
struct Served {
    name: Text,
    kind: Text,
    namespaced: bool,
}

struct Entry {
    resource: &'static Resource,
    /// `None` until discovery has answered, and `Some(None)` when it is not served.
    found: Option<Option<Endpoint>>,
    /// Its group's versions at that time.
    versions: Vec<Version>,
    /// The latest round confirmed `found`.
    fresh: bool,
}

pub struct Discovery {
    kinds: Vec<&'static Kind>,
    entries: Vec<Entry>,
}

impl Discovery {
    pub fn new(kinds: Vec<&'static Kind>) -> Self {
        let mut entries: Vec<Entry> = Vec::new();
        for resource in kinds.iter().flat_map(|kind| kind.resources()) {
            if !entries.iter().any(|entry| entry.resource == resource) {
                let core = || Endpoint {
                    version: Text("v1".into()),
                    plural: Text(resource.plural.into()),
                    namespaced: resource.namespaced,
                };
                let found = resource.group.is_empty().then(|| Some(core()));
                entries.push(Entry { resource, found, versions: Vec::new(), fresh: false });
            }
        }
        Self { kinds, entries }
    }

    /// A failure leaves what was known before: it never makes a resource absent. With `distrust`,
    /// resources that were found are looked up again although their group's versions are the same.
    pub async fn refresh(&mut self, api: &Api, distrust: bool) -> Result<(), Failure> {
        self.entries.iter_mut().for_each(|entry| entry.fresh = false);
        let Groups { groups } = api.discover("/apis", "").await?;
        let mut lookups = Lookups { api, replies: Vec::new(), failure: None };
        for entry in &mut self.entries {
            let group = groups.iter().find(|group| group.name == entry.resource.group);
            let versions = group.map_or(&[][..], |group| &group.versions);
            let is_settled = matches!(entry.found, Some(Some(_))) && entry.versions == versions && !distrust;
            if is_settled || entry.resource.group.is_empty() {
                entry.fresh = true;
            } else if let Some(found) = lookups.find(entry, versions).await {
                (entry.found, entry.versions, entry.fresh) = (Some(found), versions.to_vec(), true);
            }
        }
        lookups.failure.map_or(Ok(()), Err)
    }

    fn served(&self, resource: &Resource) -> Option<Option<&Endpoint>> {
        let entry = self.entries.iter().find(|entry| entry.resource == resource && entry.fresh)?;
        entry.found.as_ref().map(Option::as_ref)
    }

    /// Where to watch the feed, `Some(None)` if it is not to be watched, or `None` if the latest round could not tell.
    pub fn wanted(&self, feed: &Feed) -> Option<Option<&Endpoint>> {
        let Some(endpoint) =
            self.served(feed.resource)?.filter(|endpoint| endpoint.namespaced || feed.namespace.is_none())
        else {
            return Some(None);
        };
        let mut verdict = Some(None);
        for kind in self.kinds.iter().filter(|kind| feed.serves_kind(kind)) {
            let anchors = || kind.anchors().map(|anchor| self.served(anchor));
            if anchors().all(|served| matches!(served, Some(Some(_)))) {
                return Some(Some(endpoint));
            }
            if anchors().all(|served| served != Some(None)) {
                verdict = None;
            }
        }
        verdict
    }
}

/// Asks about each group version at most once in a round.
struct Lookups<'a> {
    api: &'a Api,
    /// `None` where the request failed.
    replies: Vec<(String, Option<Vec<Served>>)>,
    failure: Option<Failure>,
}

impl Lookups<'_> {
    /// `None` when a failed request leaves it open.
    async fn find(&mut self, entry: &Entry, versions: &[Version]) -> Option<Option<Endpoint>> {
        let resource = entry.resource;
        let mut best_first: Vec<_> = versions.iter().map(|served| &served.version).collect();
        best_first
            .sort_by_key(|version| resource.versions.iter().position(|known| *version == known).unwrap_or(usize::MAX));
        // A starting API server can list too few groups, so only its word on the version in use makes that absent.
        best_first.extend(entry.found.iter().flatten().map(|endpoint| &endpoint.version));
        for version in best_first {
            let served = self.resources(resource.group, version).await?;
            // Subresources such as `nodepools/status` share their parent's kind.
            if let Some(served) =
                served.iter().find(|served| served.kind == resource.kind && !served.name.contains('/'))
            {
                return Some(Some(Endpoint {
                    version: version.clone(),
                    plural: served.name.clone(),
                    namespaced: served.namespaced,
                }));
            }
        }
        Some(None)
    }

    async fn resources(&mut self, group: &'static str, version: &str) -> Option<&[Served]> {
        let path = format!("/apis/{group}/{version}");
        let is_told_to_wait = self.failure.as_ref().is_some_and(|failure| !failure.retry_after().is_zero());
        if !is_told_to_wait && !self.replies.iter().any(|(asked, _)| *asked == path) {
            let reply = match self.api.discover(&path, group).await {
                Ok(Resources { resources }) => Some(resources),
                Err(failure) if failure.code() == Some(StatusCode::NOT_FOUND) => Some(Vec::new()),
                Err(failure) => {
                    self.failure = Some(failure);
                    None
                }
            };
            self.replies.push((path.clone(), reply));
        }
        self.replies.iter().find(|(asked, _)| *asked == path)?.1.as_deref()
    }
}
