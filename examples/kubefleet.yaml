# yaml-language-server: $schema=../docs/custom-kinds.schema.json
# KubeFleet, read on its hub. The placement's own list compares each cluster with the latest snapshot of the resources,
# which a ClusterResourceBinding does not.
# https://github.com/kubefleet-dev/kubefleet/blob/e160c1c/pkg/controllers/placement/placement_status.go
version: 1
kinds:
  - system: kubefleet
    group: placement.kubernetes-fleet.io
    kind: ClusterResourcePlacement
    scope: Cluster
    preferVersion: v1beta1
    absentMeansZero: true
    # With External, the list does not show whether a cluster has the latest snapshot. ReportDiff delivers nothing.
    filter:
      allOf:
        - {path: spec.strategy.type, notEquals: External}
        - {path: spec.strategy.applyStrategy.type, notEquals: ReportDiff}
    observedGeneration: status.conditions[type=ClusterResourcePlacementScheduled].observedGeneration
    revision: [spec.resourceSelectors, spec.policy, status.observedResourceIndex]
    version: status.observedResourceIndex
    maxConcurrent: spec.strategy.rollingUpdate.maxUnavailable
    # The list is empty meanwhile.
    unfinished: {path: "status.conditions[type=ClusterResourcePlacementScheduled].status", equals: Unknown}
    errors:
      - reason: NotScheduled
        when: {path: "status.conditions[type=ClusterResourcePlacementScheduled].status", equals: "False"}
        message: status.conditions[type=ClusterResourcePlacementScheduled].message
    items:
      path: status.placementStatuses
      # An item without a name stands for a cluster that the scheduler could not find.
      filter: {path: clusterName, exists: true}
      cluster: clusterName
      upToDate: {path: "conditions[type=Scheduled].observedGeneration", equalsParent: metadata.generation}
      # The conditions come in this order, and those after the first that is not true are left out.
      states:
        - state: waiting
          reason: NotStarted
          when: {path: "conditions[type=RolloutStarted].status", notEquals: "True"}
        - state: failed
          reason: OverrideFailed
          when: {path: "conditions[type=Overridden].status", equals: "False"}
          message: conditions[type=Overridden].message
          since: conditions[type=Overridden].lastTransitionTime
        - state: failed
          reason: SyncFailed
          when: {path: "conditions[type=WorkSynchronized].reason", equals: SyncWorkFailed}
          message: conditions[type=WorkSynchronized].message
          since: conditions[type=WorkSynchronized].lastTransitionTime
        - state: failed
          reason: ApplyFailed
          when:
            allOf:
              - {path: "conditions[type=Applied].status", equals: "False"}
              - {path: "failedPlacements[0].name", exists: true}
          message: failedPlacements[0].condition.message
          since: conditions[type=Applied].lastTransitionTime
        - state: updated
          when: conditions[type=Available].status
          since: conditions[type=Available].lastTransitionTime
        - state: updating
          reason: NotAvailable
          when: conditions[type=Applied].status
          message: failedPlacements[0].condition.message
          since: conditions[type=Available].lastTransitionTime
        - {state: updating, reason: Applying}
