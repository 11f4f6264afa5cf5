//! What a profile's spec points at: the clusters that it selects, and the objects that it deploys from.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::Selector;
use serde::Deserialize;

use super::sources::SOURCES;
use crate::{
    model::{Name, Resource},
    systems::labels,
    wire::{List, Text, or_default},
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct References {
    cluster_selector: Option<LabelSelector>,
    policy_refs: List<Reference>,
    kustomization_refs: List<Reference>,
    patches_from: List<Reference>,
    helm_charts: List<Chart>,
    template_resource_refs: List<TemplateResource>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Reference {
    kind: Text,
    namespace: Text,
    name: Text,
    values_from: List<Reference>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Chart {
    #[serde(rename = "repositoryURL")]
    repository_url: Text,
    values_from: List<Reference>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TemplateResource {
    #[serde(deserialize_with = "or_default")]
    resource: Reference,
}

impl References {
    /// An empty selector matches no cluster.
    /// <https://github.com/projectsveltos/libsveltos/tree/fe4f45b/lib/clusterproxy>
    pub fn selector(&self) -> Option<Selector> {
        labels::unless_empty(self.cluster_selector.as_ref())
    }

    /// Those of the given kinds, but for names that are templates. An empty namespace stands for each cluster's own.
    /// A Profile passes its namespace, which the controller forces on all of them.
    pub fn of_kinds(&self, kinds: &[&'static Resource], forced_namespace: &str) -> Box<[Name]> {
        let direct = self.policy_refs.iter().chain(self.kustomization_refs.iter()).chain(self.patches_from.iter());
        let values = self.kustomization_refs.iter().map(|it| &it.values_from);
        let values = values.chain(self.helm_charts.iter().map(|it| &it.values_from)).flat_map(|list| list.iter());
        let all = direct.chain(values).chain(self.template_resource_refs.iter().map(|it| &it.resource));
        let all = all.map(|it| (&*it.kind, &*it.namespace, &*it.name));
        let named =
            all.chain(self.helm_charts.iter().filter_map(Chart::source)).filter_map(|(kind, namespace, name)| {
                let kind = kinds.iter().find(|resource| resource.kind == kind)?.kind;
                let namespace = if forced_namespace.is_empty() { namespace } else { forced_namespace };
                [namespace, name].iter().all(|it| !it.contains("{{")).then(|| Name::new(kind, namespace, name))
            });
        let mut names = Vec::from_iter(named);
        names.sort_unstable();
        names.dedup();
        names.into()
    }
}

impl Chart {
    /// From `gitrepository://namespace/name/path`.
    /// <https://github.com/projectsveltos/addon-controller/blob/60c63580/controllers/flux_source.go#L125>
    fn source(&self) -> Option<(&str, &str, &str)> {
        let (scheme, rest) = self.repository_url.split_once("://")?;
        let source = SOURCES.iter().find(|source| source.kind.eq_ignore_ascii_case(scheme))?;
        let mut path = rest.split('/');
        Some((source.kind, path.next()?, path.next()?))
    }
}
