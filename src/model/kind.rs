use std::{collections::BTreeSet, time::Duration};

use super::{CommonReason, Input, Need, ReasonText, Resource, suggest};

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

/// What becomes of a kind that no flag names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reported {
    Always,
    /// It is newer than some users' roles, so a server passes over it while it has never been allowed to read it.
    WherePermitted,
    /// It can have thousands of rollouts, most of which are targets of another.
    OnRequest,
}

/// A kind of rollout, and what must be watched to judge it.
#[derive(Debug)]
pub struct Kind {
    pub system: &'static str,
    /// Unique among the kinds that are reported.
    pub name: &'static str,
    pub plural: &'static str,
    pub group: &'static str,
    pub namespaced: bool,
    /// Each rollout is an object of its first anchor. Otherwise the exporter makes them up.
    pub has_objects: bool,
    /// Its rollouts name the commit, chart or release that they deliver.
    pub has_versions: bool,
    pub reported: Reported,
    pub pace: Pace,
    /// A rollout can need one of them less than its kind says.
    pub inputs: &'static [Input],
    /// What one target is called, such as "cluster". An added "s" makes it plural.
    pub target_noun: &'static str,
    /// Each target is a managed cluster. Otherwise a rollout can say which cluster all its targets are in.
    pub targets_are_clusters: bool,
    /// The `TEXTS` of each type of reason that it has beside the common one.
    pub reasons: &'static [&'static [ReasonText]],
}

impl Kind {
    /// Where a target's reason and a fault share a name, the target's comes first. None for one from a user's file.
    pub fn words_for(&self, reason: &str) -> impl Iterator<Item = &'static str> {
        let texts = self.reasons.iter().copied().flatten().chain(CommonReason::TEXTS);
        texts.filter(move |text| text.name == reason && !text.words.is_empty()).map(|text| text.words)
    }

    pub fn resources(&self) -> impl Iterator<Item = &'static Resource> {
        self.inputs.iter().map(|input| input.resource)
    }

    pub fn anchors(&self) -> impl Iterator<Item = &'static Resource> {
        self.inputs.iter().filter(|input| input.need == Need::Anchor).map(|input| input.resource)
    }

    pub fn own_resource(&self) -> Option<&'static Resource> {
        self.anchors().next().filter(|_| self.has_objects)
    }

    /// Whether it can be reported with only a Role in the rollout's namespace.
    pub fn fits_in_a_namespace(&self) -> bool {
        self.inputs.iter().all(|input| input.resource.namespaced || input.need == Need::Optional)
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
        std::ptr::eq(self, other)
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
