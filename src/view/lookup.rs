//! Finds the rollout that a user named, or says exactly why there is none.

use std::{collections::BTreeSet, fmt, sync::Arc};

use super::Visibility;
use crate::{
    engine::{Health, Report, Snapshot},
    model::{Kind, clean_name, printable, suggest},
};

pub struct RolloutName {
    pub kind: &'static Kind,
    /// Without one, the name must be in only one namespace.
    pub namespace: Option<String>,
    pub name: String,
}

#[derive(Debug)]
pub enum LookupError {
    /// It is in each of these namespaces.
    Ambiguous(BTreeSet<String>),
    /// It may exist, for all that can be seen.
    Blind(Visibility),
    /// With a hint at what does exist.
    Missing(String),
}

impl RolloutName {
    pub fn is(&self, report: &Report) -> bool {
        report.kind == self.kind
            && report.name.name() == clean_name(&self.name)
            && self.namespace.as_ref().is_none_or(|wanted| clean_name(wanted) == report.name.namespace())
    }

    pub fn find(&self, snapshot: &Snapshot) -> Result<Arc<Report>, LookupError> {
        let reports: Vec<_> = snapshot.rollouts.iter().filter(|report| report.kind == self.kind).collect();
        match reports.iter().copied().filter(|report| self.is(report)).collect::<Vec<_>>()[..] {
            [] => Err(self.explain_absence(snapshot, &reports)),
            [report] => Ok(report.clone()),
            ref several => {
                Err(LookupError::Ambiguous(several.iter().map(|it| it.name.namespace().to_owned()).collect()))
            }
        }
    }

    fn explain_absence(&self, snapshot: &Snapshot, of_kind: &[&Arc<Report>]) -> LookupError {
        for anchor in self.kind.anchors() {
            match snapshot.health(anchor) {
                Some(Health::Absent) => return LookupError::Missing(format!("the cluster does not serve {anchor}")),
                Some(Health::NotInDump) if of_kind.is_empty() => {
                    return LookupError::Missing(format!("the dump lacks {anchor}"));
                }
                _ => {}
            }
        }
        // A rollout has no report during a first list. After that, only its anchors can hide it.
        if snapshot.is_listing(&[self.kind])
            || self.kind.anchors().any(|anchor| snapshot.health(anchor) > Some(Health::Syncing))
        {
            return LookupError::Blind(Visibility::of(snapshot, &[self.kind], &[]));
        }
        if let Some(elsewhere) = of_kind.iter().map(|report| &report.name).filter(|it| it.name() == self.name).min() {
            return LookupError::Missing(format!("did you mean {elsewhere}?"));
        }
        let names = Vec::from_iter(of_kind.iter().map(|report| report.name.name()).collect::<BTreeSet<_>>());
        LookupError::Missing(if names.is_empty() {
            format!("there is no {} in scope", self.kind.name)
        } else {
            suggest(&self.name, &names)
        })
    }
}

impl fmt::Display for RolloutName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let namespace = self.namespace.as_ref().map(|namespace| format!("{namespace}/")).unwrap_or_default();
        f.write_str(&printable(&format!("{}/{namespace}{}", self.kind.name, self.name)))
    }
}

/// Reads on from the name of what was wanted.
impl fmt::Display for LookupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ambiguous(namespaces) => {
                write!(f, "is in several namespaces: {}", Vec::from_iter(namespaces.iter().cloned()).join(", "))
            }
            Self::Blind(visibility) => write!(f, "is unknown. {}", visibility.warnings.join(" ")),
            Self::Missing(hint) => write!(f, "is missing; {hint}"),
        }
    }
}
