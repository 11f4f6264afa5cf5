//! Reads a HelmRelease. Its values are skipped, since the generation says when they change.
//! <https://github.com/fluxcd/helm-controller/blob/0f61a86/internal/controller/helmrelease_controller.go>

use serde::Deserialize;

use super::{
    CHARTS, RELEASES, Reason,
    consumer::{self, Activity, Consumer, KubeConfig},
    source::Reference,
};
use crate::{
    model::{Id, Message, Name},
    store::Reader,
    systems::failure::Failure,
    wire::{Condition, Conditions, List, Meta, Object, Raw, Secret, Stamp, Text, Undecodable, or_default},
};

pub struct ReleaseReader;

impl Reader for ReleaseReader {
    type Facts = Consumer;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Consumer), Undecodable> {
        let Object::<Spec, Status> { metadata, spec, status } = raw.decode()?;
        let is_present = |generation| consumer::is_present_spec(generation, &metadata, spec.suspend);
        let ready = status.conditions.find("Ready");
        let is_attempted = is_present(Some(status.last_attempted_generation));
        let of_this_spec = ready.filter(|ready| is_attempted || is_present(ready.observed_generation));
        let deployed = status.history.first().filter(|release| release.status == "deployed");
        let applied = deployed.and_then(|it| Message::own(&it.oci_digest).or_else(|| Message::own(&it.chart_version)));
        let failure = of_this_spec.and_then(|ready| status.failure(ready, is_attempted));
        let generated =
            status.helm_chart.split_once('/').map(|(namespace, name)| Name::new(CHARTS.kind, namespace, name));
        let release = Consumer {
            header: metadata.header(RELEASES.kind),
            is_suspended: spec.suspend,
            source: spec.chart_ref.as_ref().map_or(generated, |reference| reference.name(&metadata)),
            repository: spec.chart.spec.source_ref.name(&metadata),
            applied_by: consumer::applied_by(&metadata),
            dependencies: consumer::dependencies(&spec.depends_on, RELEASES.kind, &metadata),
            cluster: spec.kube_config.cluster(&metadata),
            applied,
            attempted: Message::own(&status.last_attempted_revision_digest)
                .or_else(|| Message::own(&status.last_attempted_revision)),
            // A rollback is deployed too, with the old chart or the old values.
            has_spec: is_attempted
                && is_present(Some(status.observed_generation))
                && !failure.as_ref().is_some_and(|(_, is_of_attempt)| *is_of_attempt)
                && deployed.is_some_and(|it| {
                    it.config_digest == status.last_attempted_config_digest
                        && it.chart_version == status.last_attempted_revision
                }),
            activity: Activity::of(of_this_spec),
            failure,
            edited: consumer::edited(&metadata, ready),
            finished: deployed.and_then(|release| release.last_deployed.0),
            has_releases: false,
        };
        Ok((metadata, release))
    }

    fn parent(&self, meta: &Meta, _: Option<&Consumer>) -> Option<Id> {
        Consumer::parent(meta)
    }

    fn keys(&self, release: Option<&Consumer>) -> Vec<Id> {
        Consumer::keys(release)
    }
}

impl Status {
    fn failure(&self, ready: &Condition, is_attempted: bool) -> Option<(Failure<Reason>, bool)> {
        // These outlast a retry and a rollback, whereas `Ready` then says `Progressing` or `RollbackSucceeded`.
        let failed =
            ["Released", "TestSuccess"].into_iter().filter_map(|it| self.conditions.find(it)).find(|it| it.is_false());
        // The counters start again with each new chart, spec or values.
        let has_failed = ready.is_false() || self.install_failures > 0 || self.upgrade_failures > 0;
        let (reason, cause) = match (failed.filter(|_| is_attempted && has_failed && !ready.is_true()), &*ready.reason)
        {
            (Some(failed), _) if self.conditions.is_true("Remediated") => (Reason::RolledBack, failed),
            (Some(failed), _) => (Reason::ReleaseFailed, failed),
            (None, _) if !ready.is_false() => return None,
            (None, "DependencyNotReady" | "SourceNotReady" | "Progressing") => return None,
            (None, "ArtifactFailed" | "AccessDenied") => (Reason::SourceFailed, ready),
            (None, _) => (Reason::ApplyFailed, ready),
        };
        let is_of_attempt = matches!(reason, Reason::RolledBack | Reason::ReleaseFailed);
        Some((Failure { reason, message: cause.message(), since: cause.since() }, is_of_attempt))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    #[serde(deserialize_with = "or_default")]
    suspend: bool,
    #[serde(deserialize_with = "or_default")]
    chart: Chart,
    chart_ref: Option<Reference>,
    depends_on: List<Reference>,
    #[serde(deserialize_with = "or_default")]
    kube_config: KubeConfig,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Chart {
    #[serde(deserialize_with = "or_default")]
    spec: ChartSpec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ChartSpec {
    #[serde(deserialize_with = "or_default")]
    source_ref: Reference,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    #[serde(deserialize_with = "or_default")]
    observed_generation: i64,
    conditions: Conditions,
    helm_chart: Text,
    history: List<Release>,
    #[serde(deserialize_with = "or_default")]
    last_attempted_generation: i64,
    last_attempted_revision: Text,
    last_attempted_revision_digest: Text,
    last_attempted_config_digest: Secret,
    #[serde(deserialize_with = "or_default")]
    install_failures: i64,
    #[serde(deserialize_with = "or_default")]
    upgrade_failures: i64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Release {
    status: Text,
    chart_version: Text,
    config_digest: Secret,
    oci_digest: Text,
    last_deployed: Stamp,
}
