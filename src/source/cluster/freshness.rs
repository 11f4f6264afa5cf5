//! How new a list must be, which decides what it costs the API server.

use crate::wire::Text;

const PAGE_SIZE: (&str, &str) = ("limit", "500");

#[derive(Clone, Debug, PartialEq)]
pub enum Freshness {
    /// Has every write that was made before the request. Many API servers read such a list from etcd
    /// and decode it again, at several times the cost of the other two.
    Latest,
    /// Whatever the watch cache holds. The watch that follows comes from the same cache, so this is
    /// no further behind than the exporter is at any other time.
    Cached,
    /// From the watch cache, once that has reached this version, so that a relist never goes back in time.
    NotOlderThan(Text),
}

impl Freshness {
    /// The query of a list's first request.
    pub(super) fn first_page(&self) -> Vec<(&str, &str)> {
        match self {
            Self::Latest => vec![PAGE_SIZE],
            // The cache ignores the limit, but a server that has no cache pages by it.
            Self::Cached => vec![PAGE_SIZE, ("resourceVersion", "0")],
            // With a limit, many servers would leave the cache for etcd.
            Self::NotOlderThan(version) => vec![("resourceVersionMatch", "NotOlderThan"), ("resourceVersion", version)],
        }
    }
}

/// A list of next to nothing, which the API server answers with 504 unless it has reached this version.
/// Asking by name is charged as one object by API Priority and Fairness, where a label is charged as all.
pub(super) fn version_check(version: &str) -> [(&str, &str); 3] {
    [
        ("fieldSelector", "metadata.name=rollout-exporter-version-check"),
        ("resourceVersionMatch", "NotOlderThan"),
        ("resourceVersion", version),
    ]
}

pub(super) fn next_page(token: &str) -> [(&str, &str); 2] {
    [PAGE_SIZE, ("continue", token)]
}
