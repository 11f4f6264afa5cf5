//! A rollout as it is named on the command line.

use crate::{
    cli::inputs,
    engine::Selection,
    model::{Kind, find_kind},
    view::RolloutName,
};

const EXPECTED: &str = "expected KIND/NAME or KIND/NAMESPACE/NAME, such as clusterprofile/ingress";

pub struct Subject {
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
}

impl Subject {
    /// As kubectl takes them: each with its kind, or one kind and then names. Also returns a kind that stands alone.
    pub(super) fn all_of(words: &[String]) -> Result<(Vec<Self>, Option<&str>), String> {
        let subjects: Result<_, _> = match words {
            [kind] if !kind.contains('/') => return Ok((Vec::new(), Some(kind))),
            [kind, names @ ..] if !kind.contains('/') && !names.iter().any(|name| name.contains('/')) => {
                names.iter().map(|name| Self::parse(&format!("{kind}/{name}"))).collect()
            }
            _ => words.iter().map(|word| Self::parse(word)).collect(),
        };
        Ok((subjects?, None))
    }

    fn parse(text: &str) -> Result<Self, String> {
        let invalid = |why| format!("invalid name {text:?}: {why}");
        let (kind, namespace, name) = match text.split('/').collect::<Vec<_>>()[..] {
            ref parts if parts.contains(&"") => return Err(invalid(EXPECTED)),
            [kind, name] => (kind, None, name),
            [kind, namespace, name] => (kind, Some(inputs::namespace(namespace).map_err(invalid)?), name),
            _ => return Err(invalid(EXPECTED)),
        };
        Ok(Self { kind: kind.to_owned(), namespace, name: name.to_owned() })
    }

    pub(super) fn resolve(&self, known: &[&'static Kind], scope: &Selection) -> Result<RolloutName, String> {
        let kind = find_kind(known, &self.kind)?;
        let (name, given) = (kind.name, &scope.namespaces);
        let is_cut_by_namespace = !given.is_empty() && !kind.fits_in_a_namespace();
        if !kind.namespaced && (self.namespace.is_some() || !given.is_empty()) {
            return Err(format!("{name} has no namespace and needs a cluster-wide read; leave out the namespace"));
        }
        if !scope.kinds.contains(&kind) && !is_cut_by_namespace {
            return Err(format!("--systems or --kinds leaves out {name}"));
        }
        let namespace = match (&self.namespace, &given[..]) {
            (Some(own), _) if given.is_empty() || given.contains(own) => Some(own.clone()),
            (Some(own), _) => return Err(format!("--namespace leaves out {own}")),
            (None, [only]) => Some(only.clone()),
            (None, _) if is_cut_by_namespace => {
                return Err(format!("{name} needs a cluster-wide read; give one --namespace, or none"));
            }
            (None, _) => None,
        };
        Ok(RolloutName { kind, namespace, name: self.name.clone() })
    }
}
