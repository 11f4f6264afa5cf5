//! Whether a summary's status lists a Helm release at another version than its spec asks for.
//! <https://github.com/projectsveltos/addon-controller/blob/60c63580/controllers/handlers_helm.go#L4785>

use serde::Deserialize;

use crate::wire::{List, Object, Raw, Text, or_default};

/// An entry of `helmCharts`, or of `helmReleaseSummaries`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Release {
    release_namespace: Text,
    release_name: Text,
    chart_version: Text,
    helm_chart_action: Text,
    pub status: Text,
}

impl Release {
    /// Without a leading `v` or build metadata. `None` for a range or a template.
    fn exact_version(&self) -> Option<&str> {
        let version = self.chart_version.trim_start_matches('v').split(['+', '_']).next()?;
        let numbers = version.split('-').next()?.split('.');
        let is_exact = numbers.clone().count() == 3 && numbers.into_iter().all(|it| it.parse::<u64>().is_ok());
        (is_exact && !version.contains(' ')).then_some(version)
    }

    fn is_behind(&self, wanted: &Self) -> bool {
        (&self.release_namespace, &self.release_name) == (&wanted.release_namespace, &wanted.release_name)
            && self.status == "Managing"
            && wanted.helm_chart_action != "Uninstall"
            && self.exact_version().zip(wanted.exact_version()).is_some_and(|(has, wants)| has != wants)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    #[serde(deserialize_with = "or_default")]
    cluster_profile_spec: Charts,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Charts {
    helm_charts: List<Release>,
}

/// It decodes the summary a second time, so ask only where timestamps leave doubt.
pub fn any_is_behind(releases: &[Release], summary: Raw<'_>) -> bool {
    releases.iter().any(|release| release.exact_version().is_some())
        && summary.decode::<Object<Spec, Option<serde::de::IgnoredAny>>>().is_ok_and(|object| {
            let charts = &object.spec.cluster_profile_spec.helm_charts;
            charts.iter().any(|chart| releases.iter().any(|release| release.is_behind(chart)))
        })
}
