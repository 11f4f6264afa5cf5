//! Follows the wanted rollouts of one cluster.

use std::{collections::BTreeMap, sync::Arc, time::Instant};

use anyhow::Result;

use super::{
    applied::Applied,
    edits::Edits,
    gate::{Gate, Outcome, Reading},
    goal::Goal,
    patience::Patience,
    revision::Revision,
};
use crate::{
    cli::choice::{self, Manifest, Watch},
    engine::{Report, Snapshot},
    model::{Id, IdMap, Kind, Phase},
    systems,
    view::{LookupError, Visibility},
};

pub struct Follower {
    pub watch: Watch,
    pub goal: Goal,
    revision: Option<Revision>,
    /// As of the last look.
    pub snapshot: Snapshot,
    members: BTreeMap<String, Member>,
    /// What is not waited for, although it might be expected.
    pub notes: Vec<String>,
}

/// One thing that must pass: a rollout, or the lack of one.
#[derive(Default)]
pub struct Member {
    /// How the rollout was asked for, or what else is awaited.
    pub name: String,
    pub report: Option<Arc<Report>>,
    /// Why there is no report, or what keeps it from counting yet.
    pub awaits: Option<String>,
    /// Once it has settled.
    pub outcome: Option<Outcome>,
    /// Without a timeout, it is time to give up.
    pub is_hopeless: bool,
    pub gate: Gate,
    pub edits: Edits,
    applied: Applied,
    patience: Patience,
}

/// A member as one look finds it.
struct Sighting {
    name: String,
    report: Result<Arc<Report>, String>,
    manifest: Option<Arc<Manifest>>,
}

impl Sighting {
    fn of(report: &Arc<Report>) -> Self {
        Self { name: report.name.to_string(), report: Ok(report.clone()), manifest: None }
    }
}

impl Follower {
    pub fn new(watch: Watch, goal: Goal, revision: Option<Revision>) -> Self {
        Self { snapshot: watch.pipeline.snapshot(), watch, goal, revision, members: BTreeMap::new(), notes: Vec::new() }
    }

    pub fn members(&self) -> impl Iterator<Item = &Member> + Clone {
        self.members.values()
    }

    pub async fn look(&mut self) -> Result<()> {
        self.snapshot = self.watch.pipeline.snapshot();
        self.notes.clear();
        let mut sightings = if self.watch.named.is_empty() { self.selected() } else { self.named()? };
        let found = sightings.iter().filter_map(|sighting| sighting.report.as_ref().ok());
        let unfinished = Vec::from_iter(found.filter_map(|report| systems::finished_by(report.kind)));
        unfinished.into_iter().take(1).for_each(|kind| sightings.extend(self.also_awaited(kind)));

        let mut before = std::mem::take(&mut self.members);
        for sighting in sightings {
            // A pool can be wanted for its own sake too.
            if !self.members.contains_key(&sighting.name) {
                let mut member = before.remove(&sighting.name).unwrap_or_default();
                self.judge(&mut member, sighting).await?;
                self.members.insert(member.name.clone(), member);
            }
        }
        Ok(())
    }

    fn named(&self) -> Result<Vec<Sighting>> {
        let by_id = IdMap::from_iter(self.snapshot.rollouts.iter().map(|report| (report.name.id(), report)));
        let sighting = |named: &choice::Named| {
            let wanted = &named.name;
            let id = Id::of(wanted.kind.name, wanted.namespace.as_deref().unwrap_or_default(), &wanted.name);
            let report = match by_id
                .get(&id)
                .map_or_else(|| wanted.find(&self.snapshot), |report| Ok((*report).clone()))
            {
                Ok(report) => Ok(report),
                Err(miss @ LookupError::Ambiguous(_)) => return Err(choice::error(wanted, &miss)),
                Err(LookupError::Blind(visibility)) if visibility.is_only_listing() => Err("is being read".to_owned()),
                Err(miss) => Err(miss.to_string()),
            };
            Ok(Sighting { name: wanted.to_string(), report, manifest: named.manifest.clone() })
        };
        self.watch.named.iter().map(sighting).collect()
    }

    /// An empty rollout is passed over, or one profile that matches no cluster would block every `--all`.
    fn selected(&mut self) -> Vec<Sighting> {
        let wanted = self.snapshot.rollouts.iter().filter(|report| self.watch.wants(report));
        let (empty, others): (Vec<_>, Vec<_>) = wanted.partition(|report| report.phase == Phase::Empty);
        self.notes.extend(empty.iter().map(|report| format!("{} has no targets, and is passed over.", report.name)));
        let lack = self
            .hidden(&self.watch.kinds)
            .or_else(|| others.is_empty().then(|| "matches no rollout that has targets".to_owned()));
        let lack = lack.map(|why| Sighting { name: "The selection".to_owned(), report: Err(why), manifest: None });
        others.into_iter().map(Sighting::of).chain(lack).collect()
    }

    /// The rollouts of a kind that has to finish what a wanted one has begun.
    fn also_awaited(&mut self, kind: &'static Kind) -> Vec<Sighting> {
        let all = self.snapshot.rollouts.iter().filter(|report| report.kind == kind && report.phase != Phase::Empty);
        let (paused, others): (Vec<_>, Vec<_>) = all.partition(|report| report.paused);
        self.notes.push(format!("This also waits for each {} that is not paused.", kind.name));
        self.notes.extend(paused.iter().map(|report| format!("{} is paused.", report.name)));
        let lack = self.hidden(&[kind]).or_else(|| {
            let lacks = |anchor| self.snapshot.health(anchor) == Some(crate::engine::Health::NotInDump);
            kind.anchors().any(lacks).then(|| "is unknown. The dump lacks them.".to_owned())
        });
        let lack = lack.map(|why| Sighting { name: format!("Each {}", kind.name), report: Err(why), manifest: None });
        others.into_iter().map(Sighting::of).chain(lack).collect()
    }

    /// Why some rollouts of these kinds may be missing from the snapshot.
    fn hidden(&self, kinds: &[&'static Kind]) -> Option<String> {
        let visibility = Visibility::of(&self.snapshot, kinds, &[]);
        if !visibility.is_only_listing() {
            return Some(LookupError::Blind(visibility).to_string());
        }
        (!visibility.blind_spots.is_empty() || self.snapshot.is_listing(kinds)).then(|| "is being read".to_owned())
    }

    async fn judge(&self, member: &mut Member, Sighting { name, report, manifest }: Sighting) -> Result<()> {
        (member.name, member.report, member.awaits) = (name, report.clone().ok(), report.err());
        let (goal, at) = (self.goal, self.snapshot.at);
        if let Some(report) = member.report.as_ref().filter(|report| !report.is_blind()) {
            if let Some((manifest, cluster)) = manifest.zip(self.watch.pipeline.cluster.as_ref()) {
                member.awaits = member.applied.check(cluster, &manifest, report).await?;
            }
            if let Some(wanted) = goal.generation.filter(|wanted| report.generation < Some(*wanted)) {
                member.awaits = Some(format!("generation {wanted} has not been applied"));
            }
        }
        let counting = member.report.as_deref().filter(|_| member.awaits.is_none());
        let other_revision = counting.filter(|report| report.kind.has_versions && !report.is_blind());
        let other_revision = other_revision.and_then(|report| self.revision.as_ref()?.awaited_by(report));
        // A source that cannot be fetched will never bring the revision, so that alone can still end the wait.
        let reading = counting.filter(|report| other_revision.is_none() || report.error.is_some());
        let reading = reading.map(|report| Reading::new(report, goal.verdict(report, at), goal.settle(report)));
        member.outcome = member.gate.observe(reading, Instant::now());
        member.is_hopeless =
            member.patience.has_run_out(counting, &self.snapshot.feeds, Instant::now()) && member.outcome.is_none();
        member.awaits = member.awaits.take().or(other_revision);
        member.await_edits(&self.snapshot);
        Ok(())
    }

    pub async fn check_for_edits(&mut self) {
        for member in self.members.values_mut() {
            if let Some(report) = &member.report {
                member.edits.read(&self.watch.pipeline, report, self.snapshot.at).await;
                member.await_edits(&self.snapshot);
            }
        }
    }
}

impl Member {
    fn await_edits(&mut self, snapshot: &Snapshot) {
        let report = self.report.as_ref().filter(|_| self.outcome == Some(Outcome::Complete));
        if let Some(edited) = report.and_then(|report| self.edits.pending(report, snapshot.at)) {
            (self.outcome, self.awaits) = (None, Some(format!("{} was just edited", edited.in_words())));
        }
    }
}
