//! Which kinds to report, from the names that a user typed.

use crate::{
    model::{Kind, find_kind, suggest, system_names},
    systems::System,
};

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
        let known = system_names(&self.kinds);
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
