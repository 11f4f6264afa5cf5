use std::{str::FromStr, sync::Arc, time::Duration};

use compact_str::CompactString;

use super::{
    AsReason, Counts, Dates, Id, Input, Kind, Message, Name, Need, Resource, Span, State, Target, Time, clean_name,
};

pub type Labels = Arc<[(CompactString, CompactString)]>;

/// How long work may remain without progress.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Deadline {
    After(Duration),
    Off,
}

impl Deadline {
    pub const ANNOTATION: &str = "rollout-exporter/progress-deadline";

    pub fn duration(self) -> Option<Duration> {
        match self {
            Self::After(duration) => Some(duration),
            Self::Off => None,
        }
    }
}

impl FromStr for Deadline {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match (text.trim(), humantime::parse_duration(text)) {
            ("off", _) => Ok(Self::Off),
            (_, Ok(duration)) if duration.as_secs() > 0 => Ok(Self::After(duration)),
            _ => Err("expected a duration of at least a second, such as 45m or 2h, or off"),
        }
    }
}

/// What every rollout takes from its object's metadata.
#[derive(Clone, Debug, PartialEq)]
pub struct Header {
    pub name: Name,
    /// A hash. A recreated object is a new rollout.
    pub uid: u64,
    pub generation: Option<i64>,
    pub deleting: bool,
    pub labels: Labels,
    /// From the annotation.
    pub deadline: Option<Deadline>,
    pub deadline_is_malformed: bool,
}

impl Header {
    /// For a rollout that no object stands for.
    pub fn named(name: Name) -> Self {
        Self {
            name,
            uid: 0,
            generation: None,
            deleting: false,
            labels: Labels::default(),
            deadline: None,
            deadline_is_malformed: false,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Targets {
    /// Each name once.
    Named(Vec<Target>),
    /// Upstream publishes only counters.
    Counted(Counts),
    /// The rollout's own object could not be decoded.
    Unreadable,
    /// Upstream has not said yet how many there are. Unless work remains, the phase is `unknown`.
    NotReported,
}

/// How far the controller has got with the object's generations.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Observed {
    At(i64),
    /// Not the current one. The lag is the distance to the last one seen observed, and at least 1.
    Behind,
}

/// A fault that belongs to no single target.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub reason: &'static str,
    pub message: Option<Message>,
    /// As in [`Target::blocked_by`].
    pub blocked_by: Option<Message>,
}

impl Fault {
    pub fn new(reason: impl AsReason, message: Option<Message>) -> Self {
        Self { reason: reason.as_str(), message, blocked_by: None }
    }

    #[must_use]
    pub fn blocked_by(self, what: &str) -> Self {
        Self { blocked_by: Message::own(what), ..self }
    }

    #[must_use]
    pub fn held_up_by(self, what: Option<&Message>) -> Self {
        Self { blocked_by: what.cloned(), ..self }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Versions {
    desired: CompactString,
    last_completed: CompactString,
    /// What the desired version was built from.
    origin: Option<Message>,
}

impl Versions {
    pub fn new(desired: &str, last_completed: &str) -> Self {
        Self { desired: clean_name(desired).into(), last_completed: clean_name(last_completed).into(), origin: None }
    }

    /// For a system that keeps no record of earlier versions.
    pub fn on_targets(desired: &str, targets: &[Target]) -> Self {
        let is_everywhere = !targets.is_empty() && targets.iter().all(Target::is_up_to_date);
        Self::new(desired, if is_everywhere { desired } else { "" })
    }

    #[must_use]
    pub fn also_known_as(self, origin: Option<&Message>) -> Self {
        Self { origin: origin.cloned(), ..self }
    }

    /// Of what is desired. Several sources have one each.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.desired.split(',').chain(self.origin.as_ref().map(Message::as_str))
    }

    pub fn desired(&self) -> &str {
        &self.desired
    }

    /// Empty until one has completed.
    pub fn last_completed(&self) -> &str {
        &self.last_completed
    }
}

/// Why a pool's outdated targets are so.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Outdated {
    pub spec: u64,
    pub provider: u64,
}

/// What a system makes of its objects at one moment. The engine adds the history and the phase.
#[derive(Clone, Debug, PartialEq)]
pub struct Rollout {
    pub kind: &'static Kind,
    pub header: Header,
    pub targets: Targets,
    /// The managed cluster that all its targets are in.
    pub cluster: Option<Name>,
    /// Beside named targets: how many more the spec asks for than exist. They count as waiting.
    pub missing: u32,
    /// Paused as a whole. Deletion is in the header.
    pub paused: bool,
    /// The system says that work remains, whatever the targets look like.
    pub unfinished: bool,
    /// An edit may outdate more targets, once the controller has compared them with it.
    pub is_provisional: bool,
    /// A newer spec may be waiting where it cannot be seen, such as in a repository that cannot be fetched.
    pub may_be_outdated: bool,
    /// Work remains while there is one.
    pub error: Option<Fault>,
    /// What else is in the way, beside the error and the named targets. They explain, and change no phase.
    pub obstacles: Vec<Fault>,
    pub observed: Option<Observed>,
    /// Changes with a new spec, and not with replicas, budgets or limits. A change restarts the clock.
    pub revision: u64,
    /// New revisions come whether or not anyone is mending it, so they leave the clock alone while a target has
    /// missed an earlier one.
    pub follows_commits: bool,
    /// It is a target of another rollout, and is reported only when it is asked for by name.
    pub is_part: bool,
    pub max_concurrent: Option<u64>,
    pub versions: Option<Versions>,
    pub outdated: Option<Outdated>,
    /// For counters whose `updating` also holds newcomers: how many targets still have the old spec.
    pub backlog: Option<u64>,
    /// Objects that look like targets and that upstream does not count.
    pub skipped: Option<u64>,
    /// Applies when neither a flag nor the annotation sets one.
    pub default_deadline: Deadline,
    pub dates: Dates,
    /// Where upstream itself keeps a record of its rollouts: the latest one's.
    pub recorded: Span,
    /// The latest progress that its targets' states do not show, such as that of a rollout which it waits for.
    pub borrowed_progress: Option<Time>,
    /// It waits by design until then, however short its deadline is.
    pub no_stall_before: Option<Time>,
    /// When the answer may change with no object changing.
    pub recheck_at: Option<Time>,
    /// The keys, beside its own id, under which it looked objects up. A change under one has it judged again.
    pub depends_on: Vec<Id>,
    /// The objects of [`super::CONFIG_KINDS`] that it deploys from. An empty namespace stands for each target's own.
    pub configuration: Vec<Name>,
    /// Those of its kind, each with the need that this rollout has of it.
    pub inputs: Vec<Input>,
}

impl Rollout {
    /// With nothing else to say. Set the rest with struct update syntax.
    pub fn new(kind: &'static Kind, header: &Header, targets: Targets) -> Self {
        Self {
            kind,
            header: header.clone(),
            targets,
            cluster: None,
            missing: 0,
            paused: false,
            unfinished: false,
            is_provisional: false,
            may_be_outdated: false,
            error: None,
            obstacles: Vec::new(),
            observed: None,
            revision: 0,
            follows_commits: false,
            is_part: false,
            max_concurrent: None,
            versions: None,
            outdated: None,
            backlog: None,
            skipped: None,
            default_deadline: Deadline::After(kind.pace.deadline),
            dates: Dates::default(),
            recorded: Span::default(),
            borrowed_progress: None,
            no_stall_before: None,
            recheck_at: None,
            depends_on: Vec::new(),
            configuration: Vec::new(),
            inputs: kind.inputs.to_vec(),
        }
    }

    pub fn unreadable(kind: &'static Kind, name: &Name) -> Self {
        let mut rollout = Self::new(kind, &Header::named(name.clone()), Targets::Unreadable);
        rollout.inputs.retain(|input| matches!(input.need, Need::Anchor | Need::Required));
        rollout
    }

    pub fn set_need(&mut self, resource: &Resource, need: Need) {
        self.inputs.iter_mut().filter(|input| input.resource == resource).for_each(|input| input.need = need);
    }

    pub fn counts(&self) -> Option<Counts> {
        match &self.targets {
            Targets::Named(targets) => {
                let mut counts = Counts::default();
                targets.iter().for_each(|target| counts.add(target.state, target.is_up_to_date(), 1));
                counts.add(State::Waiting, false, self.missing);
                Some(counts)
            }
            Targets::Counted(counts) => Some(*counts),
            Targets::Unreadable | Targets::NotReported => None,
        }
    }

    pub fn is_held(&self) -> bool {
        self.paused || self.header.deleting
    }

    /// Empty where upstream publishes only counters.
    pub fn named_targets(&self) -> &[Target] {
        match &self.targets {
            Targets::Named(targets) => targets,
            _ => &[],
        }
    }
}
