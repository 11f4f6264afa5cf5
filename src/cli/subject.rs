//! The `KIND/NAME` argument, and the least that must be watched to judge it.

use std::str::FromStr;

use anyhow::Result;

use super::{
    BadUsage,
    inputs::{self, Inputs},
    pipeline::{Pipeline, Purpose},
};
use crate::{
    engine::Selection,
    model::{Kind, find_kind},
    view::{LookupError, RolloutName},
};

#[derive(Clone)]
pub struct Subject {
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
}

impl FromStr for Subject {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected KIND/NAME or KIND/NAMESPACE/NAME, such as clusterprofile/ingress";
        let (kind, namespace, name) = match text.split('/').collect::<Vec<_>>()[..] {
            ref parts if parts.contains(&"") => return Err(EXPECTED),
            [kind, name] => (kind, None, name),
            [kind, namespace, name] => (kind, Some(inputs::namespace(namespace)?), name),
            _ => return Err(EXPECTED),
        };
        Ok(Self { kind: kind.to_owned(), namespace, name: name.to_owned() })
    }
}

impl Subject {
    pub async fn watch(self, inputs: &Inputs, purpose: Purpose) -> Result<(RolloutName, Pipeline)> {
        let available = inputs.available_systems()?;
        let kind = find_kind(&Selection::everything(&available).kinds, &self.kind).map_err(BadUsage)?;
        let scope = inputs.selection(&available)?;
        let namespaces = self.namespaces(kind, &scope).map_err(BadUsage)?;
        let namespace = match &namespaces[..] {
            [only] => Some(only.clone()),
            _ => None,
        };
        // The namespace still picks the rollout when its targets must be read from everywhere.
        let namespaces = if kind.fits_in_a_namespace() { namespaces } else { Vec::new() };
        let pipeline = inputs.start(available, Selection { kinds: vec![kind], namespaces }, purpose).await?;
        Ok((RolloutName { kind, namespace, name: self.name }, pipeline))
    }

    /// Where to look for it. Empty for everywhere.
    fn namespaces(&self, kind: &'static Kind, scope: &Selection) -> Result<Vec<String>, String> {
        let (name, given) = (kind.name, &scope.namespaces);
        let is_cut_by_namespace = !given.is_empty() && !kind.fits_in_a_namespace();
        if !kind.namespaced && (self.namespace.is_some() || !given.is_empty()) {
            return Err(format!("{name} has no namespace and needs a cluster-wide read; leave out the namespace"));
        }
        if !scope.kinds.contains(&kind) && !is_cut_by_namespace {
            return Err(format!("--systems or --kinds leaves out {name}"));
        }
        match &self.namespace {
            Some(own) if given.is_empty() || given.contains(own) => Ok(vec![own.clone()]),
            Some(own) => Err(format!("--namespace leaves out {own}")),
            None if is_cut_by_namespace && given.len() > 1 => {
                Err(format!("{name} needs a cluster-wide read; give one --namespace, or none"))
            }
            None => Ok(given.clone()),
        }
    }
}

pub fn error(wanted: &RolloutName, miss: &LookupError) -> anyhow::Error {
    match miss {
        LookupError::Ambiguous(_) => BadUsage(format!("{wanted} {miss}; choose one with --namespace")).into(),
        _ => anyhow::anyhow!("{wanted} {miss}"),
    }
}
