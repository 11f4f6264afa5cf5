//! Finds the rollout that a user named, or says exactly why there is none.

use std::{fmt, sync::Arc};

use super::{RolloutDetail, Sight};
use crate::{
    engine::{Engine, Health, Report},
    model::{Kind, Time, clean_name, printable, suggest},
};

pub struct Wanted {
    pub kind: &'static Kind,
    /// Without one, the name must be in only one namespace.
    pub namespace: Option<String>,
    pub name: String,
}

#[derive(Debug)]
pub enum Miss {
    /// It is in each of these namespaces.
    Ambiguous(Vec<String>),
    /// It may exist, for all that can be seen.
    Blind(Sight),
    /// With a hint at what does exist.
    Missing(String),
}

impl Wanted {
    pub fn find(&self, engine: &mut Engine, now: Time) -> Result<Arc<Report>, Miss> {
        let mut reports = engine.snapshot(now).rollouts;
        reports.retain(|report| report.kind == self.kind);
        let (namespace, name) = (self.namespace.as_deref().map(clean_name), clean_name(&self.name));
        let is_wanted = |report: &&Arc<Report>| {
            report.name.name() == name && namespace.as_ref().is_none_or(|wanted| wanted == report.name.namespace())
        };
        match reports.iter().filter(is_wanted).collect::<Vec<_>>()[..] {
            [] => Err(self.explain_absence(engine, &reports)),
            [report] => Ok(report.clone()),
            ref several => {
                Err(Miss::Ambiguous(several.iter().map(|report| report.name.namespace().to_owned()).collect()))
            }
        }
    }

    pub fn detail(&self, engine: &mut Engine, now: Time) -> Result<RolloutDetail, Miss> {
        let id = self.find(engine, now)?.name.id();
        let (report, targets) = engine.detail(id, now).ok_or_else(|| Miss::Missing("it has just gone".to_owned()))?;
        Ok(RolloutDetail::new(&report, &targets, now))
    }

    fn explain_absence(&self, engine: &Engine, of_kind: &[Arc<Report>]) -> Miss {
        let feeds = engine.feeds();
        let health = |resource| {
            feeds
                .iter()
                .filter(move |feed| feed.resource == resource && feed.excluded.is_empty())
                .map(|feed| engine.health(feed.id))
        };
        for anchor in self.kind.anchors() {
            match health(anchor).max() {
                Some(Health::Absent) => return Miss::Missing(format!("the cluster does not serve {anchor}")),
                Some(Health::NotInDump) if of_kind.is_empty() => {
                    return Miss::Missing(format!("the dump lacks {anchor}"));
                }
                _ => {}
            }
        }
        // A rollout has no report during a first list. After that, only its anchors can hide it.
        let is_listing = self.kind.resources().flat_map(health).any(|health| health == Health::Syncing);
        if is_listing || self.kind.anchors().flat_map(health).any(|health| health > Health::Syncing) {
            return Miss::Blind(Sight::of(engine, &[self.kind], &[]));
        }
        if let Some(elsewhere) = of_kind.iter().find(|report| report.name.name() == self.name) {
            return Miss::Missing(format!("did you mean {}?", elsewhere.name));
        }
        let mut names: Vec<_> = of_kind.iter().map(|report| report.name.name()).collect();
        names.sort_unstable();
        names.dedup();
        Miss::Missing(if names.is_empty() {
            format!("there is no {} in scope", self.kind.name)
        } else {
            suggest(&self.name, &names)
        })
    }
}

impl fmt::Display for Wanted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let namespace = self.namespace.as_ref().map(|namespace| format!("{namespace}/")).unwrap_or_default();
        f.write_str(&printable(&format!("{}/{namespace}{}", self.kind.name, self.name)))
    }
}

/// Reads on from the name of what was wanted.
impl fmt::Display for Miss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ambiguous(namespaces) => write!(f, "is in several namespaces: {}", namespaces.join(", ")),
            Self::Blind(sight) => write!(f, "is unknown. {}", sight.warnings.join(" ")),
            Self::Missing(hint) => write!(f, "is missing; {hint}"),
        }
    }
}
