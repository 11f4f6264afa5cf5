//! Tries one user-defined kind on a cluster or a dump: what it reports, and the mistakes that this shows.

use std::collections::BTreeSet;

use super::served::{self, Served};
use crate::{
    cli::pipeline::Pipeline,
    engine::{Health, Report, ResourceReport, Snapshot},
    model::{Phase, State, Target},
    systems::custom::{Definition, Reason},
};

#[derive(Default)]
pub struct Trial {
    pub lines: Vec<String>,
    pub mistakes: Vec<String>,
}

impl Trial {
    pub async fn of(definition: &Definition, snapshot: &Snapshot, pipeline: &Pipeline) -> Self {
        let (mut trial, kind) = (Self::default(), definition.kind);
        if !snapshot.kinds.contains(&kind) {
            trial.lines.push("left out by --systems, --kinds or --namespace".to_owned());
            return trial;
        }
        let reports = Vec::from_iter(snapshot.rollouts.iter().map(|it| &**it).filter(|report| report.kind == kind));
        let is_read = |it: &&ResourceReport| it.system == kind.system && kind.resources().any(|own| own == it.resource);
        let mut resources = Vec::from_iter(snapshot.resources.iter().filter(is_read));
        resources.sort_by_key(|report| kind.resources().position(|resource| resource == report.resource));
        for report in resources {
            let served = match &pipeline.cluster {
                Some(cluster) => served::look_up(cluster, report.resource).await,
                None => None,
            };
            trial.resource(definition, report, served.as_ref());
            trial.paths(definition, report, served.and_then(Result::ok), !reports.is_empty());
            // Nothing else is read for a kind that is not there.
            if report.resource == definition.resource && report.health < Health::Synced {
                return trial;
            }
        }
        let engine = pipeline.engine.lock();
        let rollouts = Vec::from_iter(reports.into_iter().map(|report| (report, engine.targets(report, snapshot.at))));
        trial.rollouts(definition, &rollouts, pipeline.cluster.is_none());
        trial
    }

    fn resource(&mut self, definition: &Definition, report: &ResourceReport, served: Option<&Result<Served, String>>) {
        let ResourceReport { resource, health, object_counts: counts, .. } = report;
        self.lines.push(match (health, counts.undecodable) {
            (Health::Synced, 0) => format!("{resource}: {} read", counts.objects),
            (Health::Synced, bad) => format!("{resource}: {} read, {bad} undecodable", counts.objects),
            (health, _) => format!("{resource}: {}", health.as_str()),
        });
        self.mistakes.extend(match (health, served) {
            (_, Some(Err(cause))) => Some(cause.clone()),
            (Health::Absent | Health::NotInDump, _) => Some(format!(
                "there is no {} of the API group {:?}; check group and kind",
                resource.kind, resource.group
            )),
            (Health::Synced, _) => (counts.undecodable > 0).then(|| {
                let paths = definition.malformed_paths(resource);
                let place = if paths.is_empty() { "metadata".to_owned() } else { paths.join(", ") };
                format!("{} of {resource} cannot be decoded: unexpected value at {place}", counts.undecodable)
            }),
            (health, _) => Some(format!("cannot read {resource}: {}", health.as_str())),
        });
        if let Some(Ok(served)) = served {
            // The exporter finds the resource anyway, and the chart's role would not allow it.
            if served.plural != resource.plural {
                self.mistakes.push(format!("{} calls for plural: {}", resource.kind, served.plural));
            }
            if served.namespaced != resource.namespaced {
                self.mistakes.push(format!("{} calls for scope: {}", resource.kind, scope(served.namespaced)));
            }
        }
    }

    fn paths(&mut self, definition: &Definition, report: &ResourceReport, served: Option<Served>, has_rollouts: bool) {
        let mut paths = definition.unmatched_paths();
        paths.retain(|path| path.resource == report.resource);
        paths.sort_by(|a, b| (&a.text, !a.is_expected).cmp(&(&b.text, !b.is_expected)));
        paths.dedup_by(|a, b| a.text == b.text);
        let has_objects = has_rollouts && report.object_counts.objects > 0;
        for path in &paths {
            let (kind, text) = (report.resource.kind, &path.text);
            if text.split_once("[].").is_some_and(|(list, _)| paths.iter().any(|other| other.text == list)) {
                continue;
            }
            match served.as_ref().and_then(|served| served.rules_out(&path.keys)) {
                Some(cause) => self.mistakes.push(format!("{text} is not in the schema of {kind}: {cause}")),
                None if !has_objects => continue,
                None if path.is_expected => {
                    self.mistakes.push(format!("no {kind} has {text}, and a finished rollout needs it"));
                }
                None => {}
            }
            self.lines.push(format!("  matched nothing: {text}"));
        }
    }

    fn rollouts(&mut self, definition: &Definition, rollouts: &[(&Report, Vec<Target>)], is_dump: bool) {
        let kind = definition.kind;
        self.lines.extend(rollouts.iter().map(|(report, all)| format!("{}: {}", report.name, standing(report, all))));
        if is_dump && rollouts.iter().any(|(report, _)| report.name.namespace().is_empty() == kind.namespaced) {
            self.mistakes.push(format!("{} calls for scope: {}", definition.resource.kind, scope(!kind.namespaced)));
        }
        let mut judged = rollouts.iter().filter(|(report, _)| !report.is_blind() && report.counts.is_some()).peekable();
        let is_childless = judged.peek().is_some()
            && judged.all(|(_, targets)| targets.iter().all(|target| target.reason == Reason::NotCreated));
        if let Some(child) = definition.child_resource.filter(|_| is_childless) {
            self.mistakes.push(format!(
                "no {} belongs to any {}; check the owner, parentLabel, parentField, parentPattern, selector and filter",
                child.kind, definition.resource.kind
            ));
        }
        let is_all_unknown = !rollouts.is_empty() && rollouts.iter().all(|(report, _)| report.phase == Phase::Unknown);
        if let Some(cause) = rollouts.first().and_then(|(report, _)| report.cause.as_ref())
            && is_all_unknown
            && self.mistakes.is_empty()
        {
            self.mistakes.push(format!("every rollout is unknown: {}", cause.line));
        }
    }
}

fn scope(namespaced: bool) -> &'static str {
    if namespaced { "Namespaced" } else { "Cluster" }
}

/// Such as `progressing, 1 of 3 up to date: 1 updated, 2 waiting (Queued)`.
fn standing(report: &Report, targets: &[Target]) -> String {
    let mut text = report.phase.as_str().to_owned();
    if let Some((counts, up_to_date)) = report.counts.zip(report.up_to_date()).filter(|(counts, _)| counts.total() > 0)
    {
        let describe = |state: State| {
            let explained = targets.iter().filter(|target| target.state == state && state != State::Updated);
            let reasons = Vec::from_iter(explained.map(|target| target.reason).collect::<BTreeSet<_>>());
            let why = if reasons.is_empty() { String::new() } else { format!(" ({})", reasons.join(", ")) };
            format!("{} {}{why}", counts[state], state.as_str())
        };
        let states: Vec<_> = State::ALL.into_iter().filter(|state| counts[*state] > 0).map(describe).collect();
        text += &format!(", {up_to_date} of {} up to date: {}", counts.total(), states.join(", "));
    }
    if let Some(error) = &report.error {
        text += &format!("; error {}", error.reason);
    }
    text
}
