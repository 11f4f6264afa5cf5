//! Judges one consumer against its own source, and finds what it waits for.

use super::{
    Flux, Reason,
    consumer::{Activity, Consumer},
    source::Source,
};
use crate::model::{Id, IdMap, IdSet, Message, Name, State, Target};

/// Judges the consumers of one rollout, and notes what it looked up.
pub struct Judge<'a> {
    flux: &'a Flux,
    pub keys: Vec<Id>,
    /// The kinds of the sources that were looked for.
    pub source_kinds: Vec<&'static str>,
    /// By waiter, so that a chain is walked once.
    roots: IdMap<Option<Root>>,
}

/// What a chain of dependencies comes down to.
#[derive(Clone)]
struct Root {
    name: Name,
    state: State,
    reason: Reason,
}

/// What a consumer's source offers it.
enum Offer<'a> {
    Revision(&'a Source, &'a Message),
    /// The source is of a kind that is not watched.
    Unseen,
    Pending(&'a Name),
    Failing(&'a Source),
    Unreadable,
}

impl<'a> Judge<'a> {
    pub fn new(flux: &'a Flux) -> Self {
        Self { flux, keys: Vec::new(), source_kinds: Vec::new(), roots: IdMap::default() }
    }

    /// `rollout` is the source whose own failure is reported for the whole, and not for each target.
    pub fn target(&mut self, consumer: &'a Consumer, rollout: Option<&Name>) -> Target {
        let mut target = self.by_itself(consumer, rollout);
        if target.reason == Reason::DependencyPending
            && let Some(Root { name, state, reason }) = self.root(consumer)
        {
            target = Target::new(&target.name, state, reason).since(target.since).blocked_by(&name.in_words());
        }
        target.in_cluster(consumer.cluster.as_ref()).at_revision(consumer.applied.as_ref())
    }

    fn by_itself(&mut self, consumer: &'a Consumer, rollout: Option<&Name>) -> Target {
        let name = &consumer.header.name;
        let (offer, failure) = (self.offer(consumer.source.as_ref(), rollout), consumer.failure.as_ref());
        let (is_current, is_attempted, offered) = match offer {
            Offer::Revision(source, revision) => (
                consumer.has_spec && Consumer::is_same(consumer.applied.as_ref(), revision),
                Consumer::is_same(consumer.attempted.as_ref(), revision),
                source.artifact.as_ref().and_then(|artifact| artifact.stored),
            ),
            Offer::Unseen => (consumer.has_spec, true, None),
            _ => (false, false, None),
        };
        // Without managedFields an edit is undated.
        let due =
            if consumer.has_spec { offered } else { offered.and(consumer.edited).and(offered.max(consumer.edited)) };
        let waiting = |reason| Target::new(name, State::Waiting, reason).since(due);
        let failure = failure.filter(|(_, is_of_attempt)| is_attempted || !is_of_attempt);
        let failing = |state| failure.map(|(it, _)| it.target(name, state));
        match (offer, consumer.activity) {
            (Offer::Unreadable, _) => Target::unreadable(name),
            _ if consumer.is_suspended => Target::new(name, State::Paused, Reason::Suspended).current(is_current),
            // It cannot download what it has already while source-controller restarts.
            _ if is_current => failing(State::NotReady)
                .filter(|target| target.reason != Reason::SourceFailed)
                .map_or_else(|| Target::updated(name).since(consumer.finished.max(offered)), |it| it.current(true)),
            (Offer::Failing(source), _) => {
                let (message, since) = source.failure.clone().unwrap_or_default();
                let target = Target::new(name, State::Failed, Reason::SourceFailed).saying(message.as_ref());
                target.since(since).blocked_by(&source.header.name.in_words())
            }
            (Offer::Pending(source), _) => waiting(Reason::AwaitingSource).blocked_by(&source.in_words()),
            (_, Activity::AwaitingDependency) => {
                failing(State::Failed).filter(|_| is_attempted).unwrap_or_else(|| waiting(Reason::DependencyPending))
            }
            (_, Activity::Reconciling(since) | Activity::CheckingHealth(since)) => failing(State::Failed)
                .unwrap_or_else(|| Target::new(name, State::Updating, Reason::Reconciling).since(since.max(due))),
            (_, Activity::Idle) => failing(State::Failed).unwrap_or_else(|| waiting(Reason::AwaitingController)),
        }
    }

    fn offer(&mut self, name: Option<&'a Name>, rollout: Option<&Name>) -> Offer<'a> {
        let Some(name) = name else { return Offer::Unseen };
        self.keys.push(name.id());
        self.source_kinds.extend(Some(name.kind()).filter(|kind| !self.source_kinds.contains(kind)));
        let source = match self.flux.source(name) {
            Some(Ok(source)) => source,
            Some(Err(_)) => return Offer::Unreadable,
            None => return Offer::Pending(name),
        };
        // A failed fetch keeps the old artifact, and its consumers stay Ready.
        if source.failure.is_some() && !source.is_suspended && Some(name) != rollout {
            return Offer::Failing(source);
        }
        let upstream = source.upstream.as_ref().filter(|(repository, _)| repository.kind() != name.kind());
        let has_seen_upstream = match upstream.map(|(repository, seen)| (self.offer(Some(repository), rollout), seen)) {
            Some((Offer::Revision(_, revision), seen)) => seen.as_ref() == Some(revision),
            Some((other, _)) => return other,
            None => true,
        };
        let revision = source.revision().filter(|_| source.is_settled() && has_seen_upstream);
        revision.map_or(Offer::Pending(name), |revision| Offer::Revision(source, revision))
    }

    /// `None` when every dependency is ready by now, and the waiter has yet to look again.
    fn root(&mut self, waiter: &'a Consumer) -> Option<Root> {
        let (mut chain, mut link, mut root) = (IdSet::default(), waiter, None);
        loop {
            let name = &link.header.name;
            if let Some(known) = self.roots.get(&name.id()) {
                root = known.clone().or(root);
                break;
            }
            if !chain.insert(name.id()) {
                root = Some(Root { name: name.clone(), state: State::Waiting, reason: Reason::DependencyCycle });
                break;
            }
            let Some((found, next)) = link.dependencies.iter().find_map(|name| self.unmet(name)) else { break };
            root = Some(found);
            let Some(next) = next else { break };
            link = next;
        }
        let is_own =
            |id: &Id| root.as_ref().is_some_and(|it| it.name.id() == *id && it.reason != Reason::DependencyCycle);
        self.roots.extend(chain.iter().map(|id| (*id, root.clone().filter(|_| !is_own(id)))));
        root
    }

    /// Also returns the dependency itself, if it waits for one in turn.
    fn unmet(&mut self, name: &Name) -> Option<(Root, Option<&'a Consumer>)> {
        self.keys.push(name.id());
        let root = |state, reason| Root { name: name.clone(), state, reason };
        let Some(dependency) = self.flux.consumer(name) else {
            return Some((root(State::Waiting, Reason::DependencyMissing), None));
        };
        let Ok(dependency) = dependency else { return Some((root(State::Waiting, Reason::DependencyPending), None)) };
        let target = self.by_itself(dependency, None);
        let is_waiting = dependency.activity == Activity::AwaitingDependency;
        match target.state {
            State::Paused if !target.is_up_to_date() => Some((root(State::Paused, Reason::BehindSuspended), None)),
            State::Updated | State::Paused if !is_waiting => None,
            _ => Some((root(State::Waiting, Reason::DependencyPending), is_waiting.then_some(dependency))),
        }
    }
}
