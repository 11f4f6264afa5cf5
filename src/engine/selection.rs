//! Which kinds to report, from the names that a user typed.

use crate::{
    model::{Kind, Reported, find_kind, suggest, system_names},
    systems::System,
};

#[derive(Clone, Debug)]
pub struct Selection {
    pub kinds: Vec<&'static Kind>,
    /// Empty for the whole cluster.
    pub namespaces: Vec<String>,
    /// Also the rollouts that are targets of another, since one of them may have been named.
    pub includes_parts: bool,
    /// The kinds that are [`Reported::WherePermitted`] and that nobody asked for.
    pub unasked: Vec<&'static Kind>,
}

impl Selection {
    /// A kind gives way to a later one of the same name, so that a new built-in kind breaks no user's file.
    pub fn everything(available: &[Box<dyn System>]) -> Self {
        let mut kinds: Vec<&Kind> = Vec::new();
        for kind in available.iter().flat_map(|system| system.kinds()) {
            kinds.retain(|earlier| !earlier.answers_to(kind.name) && !earlier.answers_to(kind.plural));
            kinds.push(kind);
        }
        Self { kinds, namespaces: Vec::new(), includes_parts: false, unasked: Vec::new() }
    }

    /// What `--systems`, `--kinds` and `--namespace` all allow. An empty list allows everything.
    pub fn of(
        available: &[Box<dyn System>],
        systems: &[String],
        kinds: &[String],
        namespaces: &[String],
    ) -> Result<Self, String> {
        let mut selection = Self::everything(available);
        let known = system_names(&Vec::from_iter(available.iter().flat_map(|system| system.kinds())));
        if let Some(unknown) = systems.iter().find(|name| !known.contains(&name.as_str())) {
            return Err(format!("unknown system {unknown:?}; {}", suggest(unknown, &known)));
        }
        let named = kinds.iter().map(|name| find_kind(&selection.kinds, name)).collect::<Result<Vec<_>, _>>()?;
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
        selection.kinds.retain(|kind| in_systems(kind) && in_reach(kind) && (named.is_empty() || named.contains(kind)));
        if selection.kinds.is_empty() {
            return Err("every chosen kind needs a cluster-wide read; leave out --namespace".to_owned());
        }
        // Naming a system does not ask for a kind that was added to it later.
        let is_addition = |kind: &&Kind| {
            kind.reported == Reported::WherePermitted
                && selection.kinds.iter().any(|it| it.system == kind.system && it.reported == Reported::Always)
        };
        selection.unasked = selection.kinds.iter().copied().filter(|it| named.is_empty() && is_addition(it)).collect();
        selection.namespaces = namespaces.to_vec();
        selection.namespaces.sort_unstable();
        selection.namespaces.dedup();
        Ok(selection)
    }

    /// Without the kinds that are reported only on request, unless `--kinds` has chosen.
    #[must_use]
    pub fn unless_named(mut self, kinds: &[String]) -> Self {
        self.kinds.retain(|kind| kind.reported != Reported::OnRequest || !kinds.is_empty());
        self
    }
}
