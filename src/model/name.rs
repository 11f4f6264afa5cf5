use std::{
    cmp::Ordering,
    collections::{HashMap, HashSet},
    fmt,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher, RandomState},
    num::NonZeroU64,
    sync::LazyLock,
};

use compact_str::CompactString;
use internment::ArcIntern;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::clean_name;

/// The hash of a kind, a namespace and a name. Joins use it, so that no row holds another's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(NonZeroU64);

impl Id {
    pub fn of(kind: &str, namespace: &str, name: &str) -> Self {
        // Random, so that nobody can choose a name that collides with another tenant's.
        static SEED: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(()));
        let mix = |seed, part: &&str| xxh3_64_with_seed(part.as_bytes(), seed);
        // So that a name finds its object both as it was written and as it is shown.
        let hash = [kind, &clean_name(namespace), &clean_name(name)].iter().fold(*SEED, mix);
        Self(NonZeroU64::new(hash).unwrap_or(NonZeroU64::MIN))
    }
}

/// Stands in for a value that is only ever compared, and may be secret.
pub fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

pub type IdMap<V> = HashMap<Id, V, BuildHasherDefault<IdHasher>>;
pub type IdSet = HashSet<Id, BuildHasherDefault<IdHasher>>;

/// An id is a hash already.
#[derive(Default)]
pub struct IdHasher(u64);

impl Hasher for IdHasher {
    fn finish(&self) -> u64 {
        self.0
    }

    fn write(&mut self, bytes: &[u8]) {
        self.0 = xxh3_64_with_seed(bytes, self.0);
    }

    fn write_u64(&mut self, id: u64) {
        self.0 = id;
    }
}

/// The name of a rollout or a target, safe to show. Interned, because a hundred rollouts share each cluster.
#[derive(Clone, PartialEq, Eq)]
pub struct Name(ArcIntern<Parts>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Parts {
    kind: &'static str,
    namespace: CompactString,
    name: CompactString,
    id: Id,
}

impl Hash for Parts {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

impl Name {
    /// The namespace is empty for a cluster-scoped object.
    pub fn new(kind: &'static str, namespace: &str, name: &str) -> Self {
        let id = Id::of(kind, namespace, name);
        Self(ArcIntern::new(Parts { kind, namespace: clean_name(namespace).into(), name: clean_name(name).into(), id }))
    }

    pub fn kind(&self) -> &'static str {
        self.0.kind
    }

    pub fn namespace(&self) -> &str {
        &self.0.namespace
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn id(&self) -> Id {
        self.0.id
    }

    /// The managed cluster that this object stands for. Each system has a kind of its own for one and the same cluster.
    #[must_use]
    pub fn as_cluster(&self) -> Self {
        Self::new("Cluster", self.namespace(), self.name())
    }

    /// In the given namespace, unless it has one.
    #[must_use]
    pub fn or_in(&self, namespace: &str) -> Self {
        if self.namespace().is_empty() { Self::new(self.kind(), namespace, self.name()) } else { self.clone() }
    }

    /// `Kind namespace/name` or `Kind name`, for a sentence.
    pub fn in_words(&self) -> String {
        self.to_string().replacen('/', " ", 1)
    }
}

/// Whether a word from upstream's text can be the name of an object, and so may be shown to anyone.
pub fn is_object_name(word: &str) -> bool {
    let is_allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.');
    word.len() <= 253 && word.starts_with(|first: char| first.is_ascii_alphanumeric()) && word.bytes().all(is_allowed)
}

impl Ord for Name {
    fn cmp(&self, other: &Self) -> Ordering {
        Parts::cmp(&self.0, &other.0)
    }
}

impl PartialOrd for Name {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// `Kind/namespace/name` or `Kind/name`.
impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace() {
            "" => write!(f, "{}/{}", self.kind(), self.name()),
            namespace => write!(f, "{}/{namespace}/{}", self.kind(), self.name()),
        }
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.to_string(), f)
    }
}
