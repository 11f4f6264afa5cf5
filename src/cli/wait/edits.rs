//! An edit to a ConfigMap or a Secret changes no generation, so the rollout looks complete until its controller reacts.

use std::{collections::BTreeSet, time::Duration};

use crate::{
    cli::pipeline::Pipeline,
    engine::Report,
    model::{Name, Time},
};

/// An edit that has started no deployment by then is taken to change nothing.
const REACTION_TIME: Duration = Duration::from_mins(2);

#[derive(Default)]
pub struct Edits {
    latest: Option<(Time, Name)>,
    /// Says what could not be read.
    pub note: Option<String>,
}

impl Edits {
    /// The object whose edit the controller may still react to.
    pub fn pending(&self, report: &Report, now: Time) -> Option<&Name> {
        let (edited, name) = self.latest.as_ref()?;
        (report.clock.last_progress <= Some(*edited) && now < edited.plus(REACTION_TIME)).then_some(name)
    }

    pub async fn read(&mut self, pipeline: &Pipeline, report: &Report, now: Time) {
        let Some(cluster) = pipeline.cluster.as_ref().filter(|_| !report.configuration.is_empty()) else { return };
        let targets = pipeline.engine.lock().targets(report, now);
        let namespaces = BTreeSet::from_iter(targets.iter().map(|target| target.name.namespace()));
        let objects = report.configuration.iter().flat_map(|name| namespaces.iter().map(|it| name.or_in(it)));
        let found = cluster.latest_edit(&Vec::from_iter(BTreeSet::from_iter(objects))).await;
        self.latest = found.edit;
        self.note = found.unread.map(|(name, why)| {
            format!("An edit to {} may not have arrived yet; cannot get it: {why}.", name.in_words())
        });
    }
}
