//! Which rollouts `status` and `wait` are about, and the least that must be watched to judge them.

mod manifest;
mod subject;

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use anyhow::{Result, bail};
use clap::Args;
use kube::core::{Selector, SelectorExt};

pub use manifest::Manifest;
pub use subject::Subject;

use super::{
    BadUsage,
    inputs::Inputs,
    pipeline::{Pipeline, Purpose},
    selector, tables,
};
use crate::{
    engine::{Report, Selection},
    model::{Kind, find_kind},
    source::cluster,
    systems,
    view::{LookupError, RolloutName},
};

#[derive(Args)]
#[group(skip)]
#[command(next_help_heading = None)]
pub struct Choice {
    /// The rollouts; also KIND/NAMESPACE/NAME, or a KIND and then names
    #[arg(value_name = "KIND/NAME")]
    words: Vec<String>,
    /// The rollouts in this file or folder of manifests, or - for standard input; repeatable
    #[arg(long, short, value_name = "PATH")]
    filename: Vec<PathBuf>,
    /// The rollouts whose labels match, such as team=payments,tier!=test
    #[arg(long, short = 'l', value_name = "LABELS", value_parser = selector::parse)]
    selector: Option<Selector>,
    /// Every rollout in scope
    #[arg(long)]
    all: bool,
    /// In all namespaces, which is the default; overrides --namespace
    #[arg(long, short = 'A')]
    all_namespaces: bool,
}

/// A rollout that was asked for by name.
pub struct Named {
    pub name: RolloutName,
    pub manifest: Option<Arc<Manifest>>,
}

/// One cluster, dump or demo, and what is wanted of it.
pub struct Watch {
    /// Only where there are several.
    pub context: Option<String>,
    pub pipeline: Pipeline,
    /// Empty where rollouts are chosen by kind or by label.
    pub named: Vec<Named>,
    /// The kinds that were asked for. Others may be watched for their sake.
    pub kinds: Vec<&'static Kind>,
    selector: Option<Selector>,
}

impl Choice {
    /// The rollouts that were named, or else the one kind that was.
    pub fn subjects(&self) -> Result<(Vec<Subject>, Option<&str>), BadUsage> {
        let (subjects, kind) = Subject::all_of(&self.words).map_err(BadUsage)?;
        let ways = [!subjects.is_empty(), !self.filename.is_empty(), self.selector.is_some() || self.all];
        if ways.into_iter().filter(|is_used| *is_used).count() > 1 || (kind.is_some() && ways[1]) {
            return Err(BadUsage("give only one of names, --filename, and --selector or --all".to_owned()));
        }
        Ok((subjects, kind))
    }

    /// Whether it says more than a kind and names could.
    pub fn needs_a_cluster(&self) -> bool {
        self.has_files() || self.selector.is_some()
    }

    pub fn has_files(&self) -> bool {
        !self.filename.is_empty()
    }

    /// Whether it says which rollouts, and does not leave that open.
    pub fn is_given(&self) -> bool {
        self.all || self.needs_a_cluster() || self.subjects().is_ok_and(|(subjects, _)| !subjects.is_empty())
    }

    pub fn narrow(&self, mut inputs: Inputs) -> Inputs {
        if self.all_namespaces {
            inputs.namespace.clear();
        }
        inputs
    }

    /// One for each context.
    pub async fn watch(&self, inputs: &Inputs, purpose: Purpose) -> Result<Vec<Watch>> {
        let (subjects, kind) = self.subjects()?;
        let manifests =
            self.has_files().then(|| manifest::read(&self.filename, inputs)).transpose()?.unwrap_or_default();
        let contexts = inputs.contexts();
        let mut watches = Vec::new();
        for &context in &contexts {
            let systems = inputs.available_systems()?;
            let (known, scope) = (Selection::everything(&systems).kinds, inputs.scope(&systems)?);
            let mut named = Vec::new();
            for subject in &subjects {
                named.push(Named { name: subject.resolve(&known, &scope).map_err(BadUsage)?, manifest: None });
            }
            if !manifests.is_empty() {
                let default = default_namespace(inputs, &scope, context)?;
                for manifest in &manifests {
                    named.push(Named {
                        name: manifest.name(&known, &default).map_err(BadUsage)?,
                        manifest: Some(manifest.clone()),
                    });
                }
            }
            // As with kubectl apply, the last copy of an object counts.
            let named = Vec::from_iter(
                BTreeMap::from_iter(named.into_iter().map(|it| (it.name.to_string(), it))).into_values(),
            );
            let mut selection = selection(&named, kind, &known, &scope)?;
            if named.is_empty() && kind.is_none() {
                selection = selection.unless_named(&inputs.kinds);
            }
            selection.includes_parts = !named.is_empty();
            let kinds = selection.kinds.clone();
            // `status` only warns of a dump that lacks them.
            if purpose == Purpose::Follow || inputs.is_dump() {
                let others = kinds.iter().filter_map(|kind| systems::finished_by(kind));
                selection.kinds.extend(others.filter(|other| known.contains(other) && !kinds.contains(other)));
            }
            let pipeline = inputs.start(context, systems, selection, purpose).await?;
            let context = context.filter(|_| contexts.len() > 1).map(str::to_owned);
            watches.push(Watch { context, pipeline, named, kinds, selector: self.selector.clone() });
        }
        Ok(watches)
    }
}

/// Where `kubectl apply` puts an object that names no namespace.
fn default_namespace(inputs: &Inputs, scope: &Selection, context: Option<&str>) -> Result<String> {
    match &scope.namespaces[..] {
        [] if inputs.is_dump() || inputs.demo => Ok("default".to_owned()),
        [] => Ok(cluster::configure(inputs.kubeconfig.as_deref(), context)?.default_namespace),
        [only] => Ok(only.clone()),
        _ => bail!(BadUsage("with --filename, give one --namespace or none".to_owned())),
    }
}

fn selection(named: &[Named], kind: Option<&str>, known: &[&'static Kind], scope: &Selection) -> Result<Selection> {
    if let Some(kind) = kind {
        let kind = find_kind(known, kind).map_err(BadUsage)?;
        if !scope.kinds.contains(&kind) {
            bail!(BadUsage(format!("--systems, --kinds or --namespace leaves out {}", kind.name)));
        }
        return Ok(Selection { kinds: vec![kind], unasked: Vec::new(), ..scope.clone() });
    }
    if named.is_empty() {
        return Ok(scope.clone());
    }
    let kinds = Vec::from_iter(known.iter().copied().filter(|kind| named.iter().any(|it| it.name.kind == *kind)));
    // A namespace still picks the rollout when its targets must be read from everywhere.
    let fit = kinds.iter().all(|kind| kind.fits_in_a_namespace());
    let own = named.iter().map(|it| it.name.namespace.clone()).collect::<Option<Vec<_>>>();
    let mut namespaces = if fit { own.unwrap_or_else(|| scope.namespaces.clone()) } else { Vec::new() };
    namespaces.sort();
    namespaces.dedup();
    Ok(Selection { kinds, namespaces, unasked: Vec::new(), ..scope.clone() })
}

impl Watch {
    pub fn wants(&self, report: &Report) -> bool {
        if !self.named.is_empty() {
            return self.named.iter().any(|named| named.name.is(report));
        }
        let labels = || report.labels.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
        // The labels of an object that cannot be decoded are not known, so it may be one of those that are wanted.
        self.kinds.contains(&report.kind)
            && (report.unreadable || self.selector.as_ref().is_none_or(|by| by.matches(&labels())))
    }

    /// What goes before a line that is about this cluster.
    pub fn prefix(&self) -> String {
        tables::prefix(self.context.as_deref())
    }
}

pub fn error(wanted: &RolloutName, miss: &LookupError) -> anyhow::Error {
    match miss {
        LookupError::Ambiguous(_) => BadUsage(format!("{wanted} {miss}; choose one with --namespace")).into(),
        _ => anyhow::anyhow!("{wanted} {miss}"),
    }
}
