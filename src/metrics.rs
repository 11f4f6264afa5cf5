//! Encodes a snapshot in Prometheus's classic text format.
//!
//! Nothing is stored between scrapes, so a rollout's series go when it goes. [`families`] is the one
//! table behind the output and `docs/metrics.md`.

mod allowlist;
mod compact;
mod exporter;
mod fleet;
mod process;
mod rollouts;

use std::{fmt, sync::Arc, time::Duration};

use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, MetricEncoder, NoLabelSet, prometheus_text},
    metrics::MetricType,
    registry::Registry,
};

pub use allowlist::LabelAllowlist;
pub use prometheus_text::CONTENT_TYPE;

use self::process::Process;
use crate::{
    engine::{Report, ResourceReport, Snapshot, Totals},
    model::Time,
    source::requests::RequestCounts,
};

pub const ROLLOUT_LABELS: [&str; 4] = ["system", "kind", "rollout_namespace", "rollout"];
pub const RESOURCE_LABELS: [&str; 3] = ["system", "group", "resource"];

/// What the user has chosen to be served.
#[derive(Debug, Default)]
pub struct Format {
    pub allowlist: LabelAllowlist,
    pub is_compact: bool,
}

/// Everything that one scrape shows.
#[derive(Debug)]
pub struct Scrape {
    pub snapshot: Snapshot,
    pub format: Arc<Format>,
    pub requests: Arc<RequestCounts>,
    /// How long the scrape before this one took.
    pub previous_duration: Option<Duration>,
    pub clock_skew: Option<f64>,
}

impl Scrape {
    pub fn encode(mut self, output: &mut impl fmt::Write) -> fmt::Result {
        self.snapshot.totals.sort_by_key(|(kind, _)| (kind.system, kind.name));
        let mut registry = Registry::default();
        registry.register_collector(Box::new(self));
        prometheus_text::encode(output, &registry)
    }
}

pub struct Family {
    /// As served, so with `_total` on a counter.
    pub name: &'static str,
    pub help: &'static str,
    pub metric_type: MetricType,
    /// Beside those that its subject gives every series.
    pub labels: &'static [&'static str],
    pub subject: Subject,
    /// Whether a settled rollout has it in the compact format.
    pub is_essential: bool,
}

/// What a family has series for, and the function that emits them.
#[derive(Clone, Copy)]
pub enum Subject {
    Rollout(fn(&Report, &mut Series<'_, '_>) -> fmt::Result),
    /// Has the labels of a rollout, and those in the allowlist.
    RolloutLabels,
    Kind(fn(&Totals, &mut Series<'_, '_>) -> fmt::Result),
    Resource(fn(&ResourceReport, &mut Series<'_, '_>) -> fmt::Result),
    Exporter(fn(&Scrape, &mut Series<'_, '_>) -> fmt::Result),
    Process(fn(&Process) -> Option<f64>),
}

impl Family {
    const fn gauge(name: &'static str, help: &'static str, labels: &'static [&'static str], subject: Subject) -> Self {
        Self { name, help, metric_type: MetricType::Gauge, labels, subject, is_essential: false }
    }

    const fn essential(self) -> Self {
        Self { is_essential: true, ..self }
    }

    const fn counter(
        name: &'static str,
        help: &'static str,
        labels: &'static [&'static str],
        subject: Subject,
    ) -> Self {
        Self { metric_type: MetricType::Counter, ..Self::gauge(name, help, labels, subject) }
    }

    pub fn subject_labels(&self) -> &'static [&'static str] {
        match self.subject {
            Subject::Rollout(_) | Subject::RolloutLabels => &ROLLOUT_LABELS,
            Subject::Kind(_) => &ROLLOUT_LABELS[..2],
            Subject::Resource(_) => &RESOURCE_LABELS,
            Subject::Exporter(_) | Subject::Process(_) => &[],
        }
    }
}

/// Sorted by name.
pub fn families() -> impl Iterator<Item = &'static Family> {
    let mut all = Vec::from_iter(
        [rollouts::FAMILIES, fleet::FAMILIES, process::FAMILIES, exporter::FAMILIES].into_iter().flatten(),
    );
    all.sort_by_key(|family| family.name);
    all.into_iter()
}

/// Writes the series of one family.
pub struct Series<'a, 'e> {
    family: &'static Family,
    encoder: MetricEncoder<'e>,
    /// The labels of the present subject.
    subject: Vec<(&'a str, &'a str)>,
    is_compact: bool,
}

impl<'a> Series<'a, '_> {
    fn about(&mut self, values: &[&'a str]) {
        self.subject.clear();
        self.subject.extend(self.family.subject_labels().iter().copied().zip(values.iter().copied()));
    }

    /// One series, with a value for each of the family's own labels.
    fn labelled<const N: usize>(&mut self, values: [&str; N], value: f64) -> fmt::Result {
        let own: [_; N] = std::array::from_fn(|index| (self.family.labels[index], values[index]));
        let labels = (self.subject.as_slice(), own);
        let mut encoder = self.encoder.encode_family(&labels)?;
        if matches!(self.family.metric_type, MetricType::Counter) {
            encoder.encode_counter::<NoLabelSet, _, u64>(&value, None)
        } else if value.fract() == 0.0 && value.abs() < 1e15 {
            encoder.encode_gauge(&(value as i64))
        } else {
            encoder.encode_gauge(&value)
        }
    }

    /// One of a fixed set of series, of which the compact format has only those above 0.
    fn count(&mut self, label: &str, count: u64) -> fmt::Result {
        if self.is_compact && count == 0 { Ok(()) } else { self.labelled([label], count as f64) }
    }

    fn histogram(&mut self, sum: f64, count: u64, buckets: &[(f64, u64)]) -> fmt::Result {
        self.encoder.encode_family(&self.subject.as_slice())?.encode_histogram::<NoLabelSet>(sum, count, buckets, None)
    }

    /// What is not known is left out.
    fn value(&mut self, value: Option<f64>) -> fmt::Result {
        value.map_or(Ok(()), |value| self.labelled([], value))
    }
}

fn timestamp(time: Time) -> f64 {
    time.unix() as f64
}

/// What every family asks of a rollout, gathered once. Reports lie all over memory, and reaching them took half a scrape.
struct Row<'a> {
    labels: [&'a str; ROLLOUT_LABELS.len()],
    is_in_full: bool,
    report: &'a Report,
}

impl Collector for Scrape {
    fn encode(&self, mut descriptors: DescriptorEncoder) -> fmt::Result {
        let Snapshot { rollouts, totals, resources, at, .. } = &self.snapshot;
        let Format { allowlist, is_compact } = &*self.format;
        let mut rows = Vec::from_iter(rollouts.iter().map(|report| Row {
            labels: [report.kind.system, report.kind.name, report.name.namespace(), report.name.name()],
            is_in_full: !(*is_compact && compact::is_settled(report, *at)),
            report,
        }));
        rows.sort_unstable_by_key(|row| row.labels);
        let process = Process::read();
        for family in families() {
            // The encoder adds that suffix to a counter itself.
            let name = family.name.trim_end_matches("_total");
            let encoder = descriptors.encode_descriptor(name, family.help, None, family.metric_type)?;
            let mut series = Series { family, encoder, subject: Vec::new(), is_compact: *is_compact };
            let mut shown = rows.iter().filter(|row| row.is_in_full || family.is_essential);
            match family.subject {
                Subject::Rollout(emit) => shown.try_for_each(|row| {
                    series.about(&row.labels);
                    emit(row.report, &mut series)
                }),
                Subject::RolloutLabels => rows.iter().try_for_each(|row| {
                    series.about(&row.labels);
                    series.subject.extend(allowlist.pick(&row.report.labels));
                    series.value((row.is_in_full || series.subject.len() > row.labels.len()).then_some(1.0))
                }),
                Subject::Kind(emit) => totals.iter().try_for_each(|(kind, totals)| {
                    series.about(&[kind.system, kind.name]);
                    emit(totals, &mut series)
                }),
                Subject::Resource(emit) => resources.iter().try_for_each(|report| {
                    series.about(&[report.system, report.resource.group, report.resource.plural]);
                    emit(report, &mut series)
                }),
                Subject::Exporter(emit) => emit(self, &mut series),
                Subject::Process(read) => series.value(read(&process)),
            }?;
        }
        Ok(())
    }
}
