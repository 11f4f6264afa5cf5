//! Which kinds to report, from the names that a user typed.

use crate::{model::Kind, systems::System};

#[derive(Clone, Debug)]
pub struct Selection {
    pub kinds: Vec<&'static Kind>,
    /// Empty for the whole cluster.
    pub namespaces: Vec<String>,
}

impl Selection {
    pub fn everything(available: &[Box<dyn System>]) -> Self {
        Self { kinds: available.iter().flat_map(|system| system.kinds()).collect(), namespaces: Vec::new() }
    }

    /// Keeps what `--systems`, `--kinds` and `--namespace` all allow. An empty list allows everything.
    pub fn narrow(mut self, systems: &[String], kinds: &[String], namespaces: &[String]) -> Result<Self, String> {
        let mut known: Vec<_> = self.kinds.iter().map(|kind| kind.system).collect();
        known.sort_unstable();
        known.dedup();
        if let Some(unknown) = systems.iter().find(|name| !known.contains(&name.as_str())) {
            return Err(format!("unknown system {unknown:?}; {}", suggest(unknown, &known)));
        }
        let named = kinds.iter().map(|name| find_kind(&self.kinds, name)).collect::<Result<Vec<_>, _>>()?;
        let in_systems = |kind: &Kind| systems.is_empty() || systems.iter().any(|name| name == kind.system);
        let in_reach = |kind: &Kind| namespaces.is_empty() || kind.fits_in_a_namespace();
        for kind in &named {
            if !in_systems(kind) {
                return Err(format!("{} belongs to {}, which --systems leaves out", kind.name, kind.system));
            }
            if !in_reach(kind) {
                return Err(format!("{} needs a cluster-wide read; leave out --namespace", kind.name));
            }
        }
        self.kinds.retain(|kind| in_systems(kind) && in_reach(kind) && (named.is_empty() || named.contains(kind)));
        if self.kinds.is_empty() {
            return Err("every chosen kind needs a cluster-wide read; leave out --namespace".to_owned());
        }
        self.namespaces = namespaces.to_vec();
        self.namespaces.sort_unstable();
        self.namespaces.dedup();
        Ok(self)
    }
}

pub fn find_kind(kinds: &[&'static Kind], name: &str) -> Result<&'static Kind, String> {
    kinds.iter().copied().find(|kind| kind.answers_to(name)).ok_or_else(|| {
        let known: Vec<_> = kinds.iter().map(|kind| kind.name).collect();
        format!("unknown kind {name:?}; {}", suggest(name, &known))
    })
}

/// "did you mean …?" when some choices are near what was typed, and otherwise the first few.
pub fn suggest(typed: &str, choices: &[&str]) -> String {
    const MOST_LISTED: usize = 20;
    let typed = typed.to_lowercase();
    let scored = choices.iter().map(|choice| (strsim::jaro_winkler(&typed, &choice.to_lowercase()), *choice));
    let mut near: Vec<_> = scored.filter(|(likeness, _)| *likeness > 0.85).collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0));
    let near: Vec<_> = near.into_iter().take(3).map(|(_, choice)| choice).collect();
    if !near.is_empty() {
        format!("did you mean {}?", near.join(" or "))
    } else if choices.len() > MOST_LISTED {
        format!("choose from {}, …", choices[..MOST_LISTED].join(", "))
    } else {
        format!("choose from {}", choices.join(", "))
    }
}
