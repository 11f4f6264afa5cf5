use std::collections::BTreeMap;

use parking_lot::Mutex;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RequestKey {
    pub group: &'static str,
    pub resource: &'static str,
    pub verb: &'static str,
    /// `None` when no answer came.
    pub code: Option<http::StatusCode>,
}

/// Requests made to the API server. prometheus-client's own families would come out unsorted.
#[derive(Debug, Default)]
pub struct RequestCounts(Mutex<BTreeMap<RequestKey, u64>>);

impl RequestCounts {
    pub fn record(&self, key: RequestKey) {
        *self.0.lock().entry(key).or_default() += 1;
    }

    pub fn totals(&self) -> BTreeMap<RequestKey, u64> {
        self.0.lock().clone()
    }
}
