//! What Sveltos's Go types and its schema do to each field of a spec.

/// How a value is normalised, as decided by its key.
#[derive(Clone, Copy, PartialEq)]
pub enum Rule {
    Plain,
    /// A field of a later release, whose default we cannot know.
    Unknown,
    /// A change to it always makes Sveltos deploy the Helm feature again.
    Chart,
    /// Helm's string, or Kustomize's map of the user's own keys.
    Values,
    Namespace,
    Duration,
    DefaultText(&'static str),
    DefaultNumber(u64),
    DefaultTrue,
    /// A map whose keys are the user's, so that they have no defaults and an empty value counts.
    Literal,
}

impl Rule {
    #[rustfmt::skip]
    pub fn of(key: &str) -> Self {
        match key {
            "chartName" | "chartVersion" => Self::Chart,
            "values" => Self::Values,
            "namespace" => Self::Namespace,
            "timeout" | "interval" => Self::Duration,
            "helmChartAction" => Self::DefaultText("Install"),
            "deploymentType" => Self::DefaultText("Remote"),
            "stopMatchingBehavior" => Self::DefaultText("WithdrawPolicies"),
            "tier" => Self::DefaultNumber(100),
            "maxHistory" => Self::DefaultNumber(2),
            "recoverAfterConsecutiveFailures" => Self::DefaultNumber(5),
            "createNamespace" | "replace" => Self::DefaultTrue,
            "matchLabels" | "labels" | "extraLabels" | "extraAnnotations" => Self::Literal,
            "annotationSelector" | "apiVersion" | "atomic" | "ca" | "cleanupOnFail" | "clusterRefs" | "clusterSelector"
            | "components" | "continueOnError" | "credentials" | "deletionPropagation" | "dependencyUpdate"
            | "description" | "disableHooks" | "disableOpenAPIValidation" | "driftExclusions" | "enableClientCache"
            | "evaluateCEL" | "featureID" | "fieldPath" | "force" | "group" | "helmCharts" | "identifier"
            | "ignoreStatusChanges" | "insecureSkipTLSVerify" | "installOptions" | "issuer" | "jobCheck" | "jobRef"
            | "keepHistory" | "key" | "keyringSecretRef" | "kind" | "kustomizationRefs" | "labelFilters"
            | "labelSelector" | "matchExpressions" | "matchOIDCIdentity" | "maxConsecutiveFailures" | "metricQueries"
            | "metricSource" | "name" | "operation" | "operator" | "optional" | "options" | "passCredentialsAll"
            | "patch" | "patches" | "patchesFrom" | "path" | "paths" | "plainHTTP" | "policyRefs" | "postDeleteChecks"
            | "postRenderStrategy" | "preDeleteChecks" | "preDeployChecks" | "provenanceVerification" | "provider"
            | "query" | "recreate" | "registryCredentialsConfig" | "releaseName" | "releaseNamespace" | "reloader"
            | "remoteURL" | "repositoryName" | "repositoryURL" | "resetThenReuseValues" | "resetValues" | "resource"
            | "resourceVersion" | "reuseValues" | "rule" | "runTests" | "script" | "secretRef" | "setRefs"
            | "signatureVerification" | "skipCRDs" | "skipNamespaceCreation" | "skipSchemaValidation" | "subNotes"
            | "subject" | "takeOwnership" | "target" | "targetNamespace" | "template" | "templateResourceRefs" | "uid"
            | "uninstallOptions" | "upgradeCRDs" | "upgradeOptions" | "url" | "validateHealths" | "value" | "valuesFrom"
            | "version" | "wait" | "waitForJobs" | "watchFields" => Self::Plain,
            _ => Self::Unknown,
        }
    }
}

/// Whether the controller forces the namespaces below this key, for a namespaced Profile.
pub fn holds_references(key: &str) -> bool {
    matches!(key, "clusterRefs" | "policyRefs" | "kustomizationRefs" | "registryCredentialsConfig" | "valuesFrom")
}

/// Whether a top-level field says which clusters get the spec, or how, and deploys nothing itself.
pub fn is_policy(key: &str) -> bool {
    matches!(
        key,
        "clusterSelector"
            | "clusterRefs"
            | "setRefs"
            | "stopMatchingBehavior"
            | "continueOnError"
            | "maxConsecutiveFailures"
            | "preDeployChecks"
            | "preDeleteChecks"
            | "postDeleteChecks"
    )
}

/// The `featureID` that deploys a top-level field.
pub fn feature_of(key: &str) -> &'static str {
    match key {
        "helmCharts" => "Helm",
        "policyRefs" => "Resources",
        "kustomizationRefs" => "Kustomize",
        _ => "",
    }
}
