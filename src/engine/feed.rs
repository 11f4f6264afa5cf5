//! What a source has to deliver, worked out from the inputs of the chosen kinds.

use super::Selection;
use crate::{
    model::{Input, Kind, Need, Query, Resource},
    store::Scope,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FeedId(pub(super) Scope);

/// What a single list and watch delivers.
#[derive(Clone, Debug)]
pub struct Feed {
    pub id: FeedId,
    pub resource: &'static Resource,
    pub query: Query,
    /// `None` for all that are not excluded.
    pub namespace: Option<String>,
    /// The namespaces that have feeds of their own, where this one covers the rest of the cluster.
    pub excluded: Vec<String>,
    /// Nothing is blind without it.
    pub is_optional: bool,
    /// It is optional only until it has been listed once.
    pub is_unasked: bool,
}

impl Feed {
    /// Inputs share a feed when they ask for the same objects. No namespaces means the whole cluster.
    pub(super) fn plan(Selection { kinds, namespaces, unasked, .. }: &Selection) -> Vec<Self> {
        let mut feeds: Vec<Self> = Vec::new();
        let inputs = kinds.iter().flat_map(|kind| kind.inputs.iter().map(|input| (*kind, input)));
        for (kind, &Input { resource, query, need, crosses_namespaces, .. }) in inputs {
            let is_narrowed = resource.namespaced && !namespaces.is_empty() && query.namespace.is_none();
            let named = namespaces.iter().filter(|_| is_narrowed).map(|namespace| (Some(namespace.clone()), &[][..]));
            let rest = if is_narrowed {
                crosses_namespaces.then_some((None, &namespaces[..]))
            } else {
                Some((query.namespace.map(str::to_owned), &[][..]))
            };
            for (namespace, excluded) in named.chain(rest) {
                // Someone who names namespaces may have a Role in each, and no more.
                let is_optional = need == Need::Optional || !excluded.is_empty();
                let is_unasked = !is_optional && unasked.contains(&kind);
                let is_optional = is_optional || is_unasked;
                let is_same =
                    |feed: &&mut Self| feed.resource == resource && feed.query == query && feed.namespace == namespace;
                if let Some(feed) = feeds.iter_mut().find(is_same) {
                    feed.is_optional &= is_optional;
                    feed.is_unasked |= is_unasked;
                } else if let Ok(id) = feeds.len().try_into().map(FeedId) {
                    feeds.push(Self {
                        id,
                        resource,
                        query,
                        namespace,
                        excluded: excluded.to_vec(),
                        is_optional,
                        is_unasked,
                    });
                }
            }
        }
        feeds
    }

    pub fn serves(&self, input: &Input) -> bool {
        self.resource == input.resource
            && self.query == input.query
            && (self.excluded.is_empty() || input.crosses_namespaces)
    }

    pub fn serves_kind(&self, kind: &Kind) -> bool {
        kind.inputs.iter().any(|input| self.serves(input))
    }

    /// Whether it bears on the rollouts of this namespace, which is empty for a cluster-scoped one.
    pub fn covers(&self, namespace: &str) -> bool {
        let is_own = self.query.namespace.is_some() || self.namespace.as_ref().is_none_or(|own| own == namespace);
        is_own && self.excluded.iter().all(|it| it != namespace)
    }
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
