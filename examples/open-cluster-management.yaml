# yaml-language-server: $schema=../docs/custom-kinds.schema.json
# Open Cluster Management, read on its hub.
version: 1
kinds:
  # Each cluster gets a ManifestWork in the namespace that has the cluster's name.
  # https://github.com/open-cluster-management-io/ocm/blob/00f84c3/pkg/work/hub/controllers/manifestworkreplicasetcontroller/manifestworkreplicaset_deploy_reconcile.go
  - system: open-cluster-management
    group: work.open-cluster-management.io
    kind: ManifestWorkReplicaSet
    absentMeansZero: true
    revision: [spec.manifestWorkTemplate.workload, spec.placementRefs]
    unfinished:
      anyOf:
        # There is no observed generation. These show placements that the controller has yet to act on.
        - {path: "spec.placementRefs[0].name", notEqualsField: "status.placementSummary[0].name"}
        - {path: "spec.placementRefs[1].name", notEqualsField: "status.placementSummary[1].name"}
        - {path: "spec.placementRefs[2].name", notEqualsField: "status.placementSummary[2].name"}
        # A cluster that awaits its first turn has no ManifestWork, and is in no counter. This condition shows it, but
        # never turns true for manifests without a Progressing rule, which only the strategy All can do without.
        - allOf:
            - {path: "status.conditions[type=PlacementRolledOut].status", notEquals: "True"}
            - anyOf:
                - {path: "spec.placementRefs[rolloutStrategy.type=Progressive].name", exists: true}
                - {path: "spec.placementRefs[rolloutStrategy.type=ProgressivePerGroup].name", exists: true}
    errors:
      - reason: PlacementNotFound
        when: {path: "status.conditions[type=PlacementVerified].reason", equals: PlacementDecisionNotFound}
      - reason: InvalidName
        when: {path: "status.conditions[type=ManifestworkApplied].reason", equals: InvalidManifestWorkName}
        message: status.conditions[type=ManifestworkApplied].message
    children:
      group: work.open-cluster-management.io
      kind: ManifestWork
      parentLabel: work.open-cluster-management.io/manifestworkreplicaset
      parentPattern: "{namespace}.{name}"
      filter: {path: metadata.deletionTimestamp, exists: false}
      cluster: metadata.namespace
      total: status.summary.total
      datedBy: children
      # The rest of the spec gains empty fields when it is copied, so it cannot be compared.
      upToDate: {path: spec.workload.manifests, equalsParent: spec.manifestWorkTemplate.workload.manifests}
      states:
        - state: updating
          reason: AwaitingAgent
          when: {path: "status.conditions[type=Applied].observedGeneration", notEqualsField: metadata.generation}
        - state: failed
          reason: ApplyFailed
          when: {path: "status.conditions[type=Applied].status", equals: "False"}
          message: status.resourceStatus.manifests[0].conditions[type=Applied].message
          since: status.conditions[type=Applied].lastTransitionTime
        - state: updating
          reason: AwaitingAgent
          when: {path: "status.conditions[type=Available].observedGeneration", notEqualsField: metadata.generation}
        # Available only says that the objects exist. These two come from the template's conditionRules.
        - state: failed
          reason: Degraded
          when: {allOf: ["status.conditions[type=Progressing].status", "status.conditions[type=Degraded].status"]}
          message: status.conditions[type=Degraded].message
          since: status.conditions[type=Degraded].lastTransitionTime
        - state: updating
          reason: Progressing
          when:
            allOf:
              - {path: "status.conditions[type=Progressing].status", exists: true}
              - {path: "status.conditions[type=Progressing].status", notEquals: "False"}
          since: status.conditions[type=Progressing].lastTransitionTime
        - {state: notReady, reason: Degraded, when: "status.conditions[type=Degraded].status"}
        - state: updated
          when: status.conditions[type=Available].status
          since: status.conditions[type=Available].lastTransitionTime
        - {state: updating, reason: NotAvailable, message: "status.conditions[type=Available].message"}

  # No object says which spec a cluster's verdict is about, so complete means that each last reported Compliant.
  # https://github.com/open-cluster-management-io/governance-policy-propagator/blob/19b1b7b/controllers/common/common_status_update.go
  - system: open-cluster-management
    group: policy.open-cluster-management.io
    kind: Policy
    absentMeansZero: true
    # Each cluster's replica is a Policy too.
    filter: {path: "metadata.labels['policy.open-cluster-management.io/root-policy']", exists: false}
    paused: spec.disabled
    settle: 2m
    items:
      path: status.status
      cluster: clustername
      states:
        - {state: updated, when: {path: compliant, equals: Compliant}}
        - {state: waiting, reason: AwaitingDependency, when: {path: compliant, equals: Pending}}
        - {state: updating, reason: NotEvaluated, when: {path: compliant, notEquals: NonCompliant}}
        # No controller is expected to mend what a policy only reports.
        - {state: paused, reason: InformOnly, when: {path: $parent.spec.remediationAction, in: [inform, Inform]}}
        - {state: failed, reason: NonCompliant}
