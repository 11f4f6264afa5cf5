//! Reads the classic text format.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use rollout_exporter::model::{Resource, State};

#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    pub name: String,
    pub labels: BTreeMap<String, String>,
    pub value: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Samples(pub Vec<Sample>);

/// A rollout in one line that a test can state, such as `progressing 3/7: 3 updated, 1 updating, 3 waiting`.
/// The fraction is the up-to-date count over the total, with `?` for what is left out of the metrics.
#[derive(Clone, PartialEq)]
pub struct Standing(String);

impl PartialEq<&str> for Standing {
    fn eq(&self, other: &&str) -> bool {
        self.0 == *other
    }
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Debug for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Samples {
    /// Fails on a duplicate series, so every test checks for those.
    pub fn parse(text: &str) -> Self {
        let samples: Vec<_> = text.lines().filter(|line| !line.starts_with('#')).map(parse_line).collect();
        let mut seen = BTreeSet::new();
        for sample in &samples {
            assert!(seen.insert((&sample.name, &sample.labels)), "{sample:?} appears twice");
        }
        Self(samples)
    }

    /// The series of a metric that have at least these labels.
    pub fn matching(&self, name: &str, labels: &[(&str, &str)]) -> Vec<&Sample> {
        let has_labels = |sample: &Sample| {
            labels.iter().all(|(key, value)| sample.labels.get(*key).is_some_and(|found| found == value))
        };
        self.0.iter().filter(|sample| sample.name == name && has_labels(sample)).collect()
    }

    #[track_caller]
    pub fn value(&self, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
        let found = self.matching(name, labels);
        assert!(found.len() <= 1, "several series match: {found:?}");
        found.first().map(|sample| sample.value)
    }

    /// The value of `label` on the series that is 1, as for a phase or a resource's status.
    pub fn active(&self, name: &str, labels: &[(&str, &str)], label: &str) -> Option<&str> {
        self.matching(name, labels).into_iter().find(|sample| sample.value == 1.0).map(|sample| &*sample.labels[label])
    }

    /// Several, with commas between, where systems disagree.
    pub fn status(&self, resource: &Resource) -> String {
        let series = self
            .matching("rollout_exporter_resource_status", &[("group", resource.group), ("resource", resource.plural)]);
        let statuses: BTreeSet<_> =
            series.iter().filter(|sample| sample.value == 1.0).map(|sample| &*sample.labels["status"]).collect();
        Vec::from_iter(statuses).join(",")
    }

    /// The rollout is `name` or `namespace/name`. `None` when it has no series.
    pub fn standing(&self, kind: &str, rollout: &str) -> Option<Standing> {
        let mut labels = vec![("kind", kind), ("rollout", rollout)];
        if let Some((namespace, name)) = rollout.split_once('/') {
            labels = vec![("kind", kind), ("rollout_namespace", namespace), ("rollout", name)];
        }
        let phase = self.active("fleet_rollout_phase", &labels, "phase")?;
        let count =
            |state: State| self.value("fleet_rollout_targets", &[&labels[..], &[("state", state.as_str())]].concat());
        let total = State::ALL.into_iter().map(count).sum::<Option<f64>>();
        let shown = |value: Option<f64>| value.map_or("?".to_owned(), |value| value.to_string());
        let present =
            |state| count(state).filter(|count| *count > 0.0).map(|count| format!("{count} {}", state.as_str()));
        let states: Vec<_> = State::ALL.into_iter().filter_map(present).collect();
        let up_to_date = shown(self.value("fleet_rollout_targets_up_to_date", &labels));
        let line = format!("{phase} {up_to_date}/{}: {}", shown(total), states.join(", "));
        Some(Standing(line.trim_end_matches(": ").to_owned()))
    }
}

fn parse_line(line: &str) -> Sample {
    let (series, value) = line.rsplit_once(' ').unwrap();
    let (name, mut rest) = series.split_once('{').unwrap_or((series, ""));
    let mut labels = BTreeMap::new();
    while let Some((key, quoted)) = rest.split_once("=\"") {
        let mut characters = quoted.chars();
        let mut text = String::new();
        loop {
            match characters.next().unwrap() {
                '"' => break,
                '\\' => text.extend(characters.next().map(|escaped| if escaped == 'n' { '\n' } else { escaped })),
                character => text.push(character),
            }
        }
        assert_eq!(
            labels.insert(key.trim_start_matches(',').to_owned(), text),
            None,
            "a label appears twice in {line}"
        );
        rest = characters.as_str();
    }
    Sample { name: name.to_owned(), labels, value: value.parse().unwrap() }
}
