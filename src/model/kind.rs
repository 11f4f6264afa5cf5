use std::{collections::BTreeSet, fmt, time::Duration};

use super::suggest;

/// An API resource that some kind of rollout is read from.
#[derive(Debug)]
pub struct Resource {
    /// Empty for the core group.
    pub group: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
    /// Best first. When none of these is served, the server's preferred version is read.
    pub versions: &'static [&'static str],
    pub namespaced: bool,
    /// A label selector that spares the API server. Readers still see other objects, in dumps.
    pub selector: Option<&'static str>,
}

impl Resource {
    /// The path under which a version of it is served: `/apis/karpenter.sh/v1`, or `/api/v1`.
    pub fn api_path(&self, version: &str) -> String {
        format!("/{}/{}", if self.group.is_empty() { "api" } else { "apis" }, self.api_version(version))
    }

    /// As an object's `apiVersion` has it: `karpenter.sh/v1`, or `v1`.
    pub fn api_version(&self, version: &str) -> String {
        if self.group.is_empty() { version.to_owned() } else { format!("{}/{version}", self.group) }
    }
}

impl PartialEq for Resource {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind && self.group == other.group
    }
}

/// As kubectl writes it: `nodepools.karpenter.sh`, or `nodes`.
impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.group {
            "" => f.write_str(self.plural),
            group => write!(f, "{}.{group}", self.plural),
        }
    }
}

/// How fast a kind's targets can be expected to move.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pace {
    /// The default progress deadline.
    pub deadline: Duration,
    /// How long a finished rollout must look finished before `wait` believes it.
    pub settle: Duration,
}

impl Pace {
    pub const SOFTWARE: Self = Self { deadline: Duration::from_mins(30), settle: Duration::from_secs(5) };
    /// One drain can take an hour, and counts pass through several controllers.
    pub const MACHINES: Self = Self { deadline: Duration::from_hours(2), settle: Duration::from_secs(60) };
}

/// A kind of rollout, and what must be watched to judge it.
#[derive(Debug)]
pub struct Kind {
    pub system: &'static str,
    /// Unique across systems.
    pub name: &'static str,
    pub plural: &'static str,
    pub group: &'static str,
    pub namespaced: bool,
    pub pace: Pace,
    /// The kind is installed when all of these are served. Until then nothing is watched for it.
    pub anchors: &'static [&'static Resource],
    /// Further resources without which no rollout of this kind can be judged.
    pub needs: &'static [&'static Resource],
    /// Resources that need not be installed, and that only some rollouts use (`Rollout::also_needs`).
    pub may_need: &'static [&'static Resource],
    /// Every reason that its targets and errors can have, beside the two in `Target`.
    pub reasons: &'static [&'static str],
}

impl Kind {
    pub fn resources(&self) -> impl Iterator<Item = &'static Resource> {
        self.anchors.iter().chain(self.needs).chain(self.may_need).copied()
    }

    /// Whether a Role in the rollout's namespace is enough to judge it.
    pub fn fits_in_a_namespace(&self) -> bool {
        self.resources().all(|resource| resource.namespaced)
    }

    /// Whether `text` names this kind as kubectl would take it: any case, plural, or with the group.
    pub fn answers_to(&self, text: &str) -> bool {
        let text = text.to_ascii_lowercase();
        let (word, qualifier) = text.split_once('.').unwrap_or((&text, self.group));
        let after_version = qualifier
            .split_once('.')
            .filter(|(version, _)| version.strip_prefix('v').is_some_and(|n| n.starts_with(char::is_numeric)));
        let in_group = qualifier == self.group || after_version.is_some_and(|(_, group)| group == self.group);
        in_group && (word.eq_ignore_ascii_case(self.name) || word == self.plural)
    }
}

impl PartialEq for Kind {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

pub fn find_kind(kinds: &[&'static Kind], name: &str) -> Result<&'static Kind, String> {
    kinds.iter().copied().find(|kind| kind.answers_to(name)).ok_or_else(|| {
        let known: Vec<_> = kinds.iter().map(|kind| kind.name).collect();
        format!("unknown kind {name:?}; {}", suggest(name, &known))
    })
}

/// Sorted, and each once.
pub fn system_names(kinds: &[&Kind]) -> Vec<&'static str> {
    kinds.iter().map(|kind| kind.system).collect::<BTreeSet<_>>().into_iter().collect()
}
