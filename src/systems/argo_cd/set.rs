//! Cuts an ApplicationSet down to its template, its error and its steps.
//! <https://github.com/argoproj/argo-cd/blob/37ee009/applicationset/controllers/applicationset_controller.go>

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    APPLICATION_SETS, APPLICATIONS, Error,
    fingerprint::{self, Fingerprint, Source},
};
use crate::{
    model::{Fault, Header, Id, IdMap, Time, digest},
    store::{Reader, Tracked},
    wire::{Conditions, IntOrString, List, Meta, Object, Raw, Stamp, Text, Undecodable, or_default},
};

#[derive(PartialEq)]
pub struct Set {
    pub header: Header,
    /// A hash of the template's sources.
    pub revision: u64,
    /// A hash of all that the Applications' sources and destinations are rendered from.
    pub inputs: Tracked<u64>,
    /// `None` where something else has a say in the Applications' sources.
    pub template: Option<Box<[Source]>>,
    pub updates_applications: bool,
    pub is_reported: bool,
    pub error: Option<(Fault, Option<Time>)>,
    /// By Application. Empty unless RollingSync is at work.
    pub turns: IdMap<Turn>,
}

/// Its status is not used, since it stays `Healthy` until the Application notices a commit and is never `Failed`.
/// <https://github.com/argoproj/argo-cd/blob/37ee009/applicationset/progressivesync/progressive_sync.go>
#[derive(Clone, Copy, PartialEq)]
pub struct Turn {
    /// From 1. `None` if it matches no step.
    pub step: Option<usize>,
    /// The step's `maxUpdate` is zero.
    pub is_manual: bool,
    pub waiting_since: Option<Time>,
}

pub struct SetReader;

impl Reader for SetReader {
    type Facts = Set;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Set), Undecodable> {
        let Object::<Spec, Status> { metadata, spec, status } = raw.decode()?;
        let template = &spec.template.spec;
        let (sources, generators) =
            (fingerprint::sources(&template.source, &template.sources), spec.generators.as_deref().map(RawValue::get));
        let is_overridden = [spec.template_patch, spec.ignore_application_differences] != [Fingerprint::default(); 2]
            || generators.is_some_and(|text| text.contains("\"source\"") || text.contains("\"sources\""));
        let turn = |entry: &Entry| {
            let step = entry.step.parse::<usize>().ok().filter(|step| *step > 0);
            let limit = step.and_then(|step| spec.strategy.rolling_sync.steps.get(step - 1)?.max_update.as_ref());
            let turn = Turn {
                step,
                is_manual: limit.is_some_and(|limit| limit.rounded_up(100) == Some(0)),
                waiting_since: entry.last_transition_time.0.filter(|_| entry.status == "Waiting"),
            };
            (Id::of(APPLICATIONS.kind, &metadata.namespace, &entry.application), turn)
        };
        let error = status.conditions.find("ErrorOccurred").filter(|condition| condition.is_true());
        let set = Set {
            header: metadata.header(APPLICATION_SETS.kind),
            revision: digest(sources),
            inputs: Tracked {
                value: digest((sources, template.destination, generators, spec.template_patch)),
                changed: metadata.spec_written(),
            },
            template: (!is_overridden && !sources.is_empty()).then(|| sources.into()),
            updates_applications: !matches!(&*spec.sync_policy.applications_sync, "create-only" | "create-delete"),
            is_reported: !status.conditions.is_empty(),
            error: error.map(|it| (Fault::new(Error::GenerationFailed, it.message()), it.since())),
            turns: status
                .application_status
                .iter()
                .filter(|_| spec.strategy.r#type == "RollingSync")
                .map(turn)
                .collect(),
        };
        Ok((metadata, set))
    }

    fn inherit(&self, set: &mut Set, previous: &Set, now: Time) {
        set.inputs.inherit(&previous.inputs, now);
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    generators: Option<Box<RawValue>>,
    #[serde(deserialize_with = "or_default")]
    template: Template,
    template_patch: Fingerprint,
    ignore_application_differences: Fingerprint,
    #[serde(deserialize_with = "or_default")]
    sync_policy: SyncPolicy,
    #[serde(deserialize_with = "or_default")]
    strategy: Strategy,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Template {
    #[serde(deserialize_with = "or_default")]
    spec: TemplateSpec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TemplateSpec {
    source: Option<Source>,
    sources: List<Source>,
    destination: Fingerprint,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SyncPolicy {
    applications_sync: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Strategy {
    r#type: Text,
    #[serde(deserialize_with = "or_default")]
    rolling_sync: RollingSync,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RollingSync {
    steps: List<Step>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Step {
    max_update: Option<IntOrString>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    conditions: Conditions,
    application_status: List<Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    application: Text,
    step: Text,
    status: Text,
    last_transition_time: Stamp,
}
