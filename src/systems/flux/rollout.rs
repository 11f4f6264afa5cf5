//! Gathers the consumers that a source's revision has to reach.

use super::{
    Error, Flux, KUSTOMIZATIONS, RELEASE, RELEASES, Reason,
    consumer::{Activity, Consumer},
    source::{Artifact, Source},
    target::Judge,
};
use crate::{
    model::{
        Dates, Fault, Header, IdMap, Input, Kind, Name, Need, Observed, Rollout, State, Target, Targets, Versions,
        digest,
    },
    store::Unreadable,
};

pub fn of_source(flux: &Flux, kind: &'static Kind, source: &Source) -> Rollout {
    let (name, mut judge) = (&source.header.name, Judge::new(flux));
    let charts = flux.charts.children(name.id()).flatten().map(|chart| chart.header.name.id());
    let mut keys = Vec::from_iter(charts.chain([name.id(), Consumer::unreadable_key()]));
    let users = Vec::from_iter(keys.iter().flat_map(|key| flux.consumers(*key)));
    let mut judge_one = |consumer: Result<_, &Unreadable>| match consumer {
        Ok(consumer) => judge.target(consumer, Some(name)),
        Err(Unreadable(name)) => Target::unreadable(name),
    };
    let mut targets = IdMap::from_iter(users.iter().map(|user| judge_one(*user)).map(|it| (it.name.id(), it)));
    // A commit that edits a HelmRelease is applied long before Helm has acted on it.
    for parent in users.iter().flatten().filter(|user| user.header.name.kind() == KUSTOMIZATIONS.kind) {
        let key = Consumer::applied_by_key(&parent.header.name);
        keys.push(key);
        let awaited = targets.get(&parent.header.name.id()).filter(|it| !has_applied(parent, it, source)).cloned();
        for child in flux.consumers(key).map(&mut judge_one) {
            targets.entry(child.name.id()).or_insert_with(|| behind(awaited.as_ref(), child));
        }
    }

    let mut rollout = assemble(kind, &source.header, targets.into_values().collect(), source.artifact.as_ref(), judge);
    rollout.depends_on.extend(keys);
    if users.iter().flatten().any(|user| user.has_releases) {
        rollout.set_need(&RELEASES, Need::IfServed);
    }
    rollout.may_be_outdated = source.is_suspended || source.failure.is_some();
    if source.is_suspended {
        (rollout.paused, rollout.unfinished) = (true, true);
        rollout.obstacles.push(Fault::new(Error::SourceSuspended, None));
    } else if let Some((message, since)) = source.failure.clone() {
        rollout.error = Some(Fault::new(Error::FetchFailed, message));
        rollout.dates = Dates::default().work([since]).activity([source.edited, rollout.dates.last_activity]);
    } else if !source.is_settled() {
        (rollout.unfinished, rollout.dates) = (true, rollout.dates.work([None]));
    }
    Rollout { observed: Some(Observed::At(source.observed_generation)).filter(|_| !source.is_suspended), ..rollout }
}

pub fn of_release(flux: &Flux, release: &Consumer) -> Rollout {
    let mut judge = Judge::new(flux);
    let source = release.source.as_ref().and_then(|name| flux.source(name)?.ok());
    let parent = release.applied_by.as_ref().and_then(|name| flux.consumer(name)?.ok());
    let sources = [
        release.source.as_ref(),
        release.repository.as_ref(),
        source.and_then(|chart| Some(&chart.upstream.as_ref()?.0)),
        parent.and_then(|parent| parent.source.as_ref()),
    ];
    let is_rollout =
        |name: &Name| flux.git_repositories.get(name.id()).or(flux.oci_repositories.get(name.id())).is_some();
    let targets = vec![judge.target(release, None)];
    let mut rollout = assemble(&RELEASE, &release.header, targets, source.and_then(|it| it.artifact.as_ref()), judge);
    rollout.depends_on.extend(sources.into_iter().flatten().chain(&release.applied_by).map(Name::id));
    let revision = digest((rollout.revision, release.header.generation.filter(|_| !release.is_suspended)));
    Rollout { is_part: sources.into_iter().flatten().any(is_rollout), follows_commits: false, revision, ..rollout }
}

/// Whether the manifests of the source's revision are in the cluster.
fn has_applied(parent: &Consumer, target: &Target, source: &Source) -> bool {
    let is_checking =
        matches!(parent.activity, Activity::CheckingHealth(_)) || target.reason == Reason::HealthCheckFailed;
    target.is_up_to_date() || (is_checking && source.is_settled() && parent.attempted.as_ref() == source.revision())
}

/// What a Kustomization applies cannot be current before that has applied the revision.
fn behind(parent: Option<&Target>, child: Target) -> Target {
    // The revision that is on its way may be the fix.
    let may_be_fixed =
        |parent: &Target| child.state == State::Failed && matches!(parent.state, State::Waiting | State::Updating);
    let Some(parent) = parent.filter(|parent| child.is_up_to_date() || may_be_fixed(parent)) else { return child };
    let (state, reason) = match (child.state, parent.state) {
        (State::Paused, _) => return child.current(false),
        (_, State::Paused) => (State::Paused, Reason::BehindSuspended),
        _ => (State::Waiting, Reason::AwaitingParent),
    };
    let target = Target::new(&child.name, state, reason).since(parent.since).blocked_by(&parent.name.in_words());
    target.in_cluster(child.cluster.as_ref()).at_revision(child.revision.as_ref())
}

fn assemble(
    kind: &'static Kind,
    header: &Header,
    targets: Vec<Target>,
    artifact: Option<&Artifact>,
    judge: Judge<'_>,
) -> Rollout {
    let stored = artifact.and_then(|artifact| artifact.stored);
    // Later commits must not hide a failure that is older than they are.
    let failures = targets.iter().filter(|target| target.state == State::Failed);
    let dates = match failures.filter_map(|target| target.since).min().filter(|since| Some(*since) < stored) {
        Some(since) => Dates::default().work([Some(since)]),
        None => Dates::of_targets(&targets).or_started(stored),
    };
    let versions = artifact.map(|Artifact { revision, origin, .. }| {
        Versions::on_targets(revision.as_str(), &targets).also_known_as(origin.as_ref())
    });
    let mut rollout = Rollout {
        revision: digest(artifact.map(|artifact| artifact.revision.as_str())),
        follows_commits: true,
        versions,
        dates,
        depends_on: judge.keys,
        ..Rollout::new(kind, header, Targets::Named(targets))
    };
    let is_used =
        |input: &&mut Input| input.need == Need::IfPresent && judge.source_kinds.contains(&input.resource.kind);
    rollout.inputs.iter_mut().filter(is_used).for_each(|input| input.need = Need::IfServed);
    rollout
}
