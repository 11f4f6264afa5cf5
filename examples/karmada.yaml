# yaml-language-server: $schema=../docs/custom-kinds.schema.json
# Karmada's Deployments, read from Karmada's own API server. For StatefulSets or DaemonSets, copy the entry, change the
# kind in filter and owner, and give it a name. Of other kinds, no cluster says which spec it has.
# https://github.com/karmada-io/karmada/blob/f8fdd02/pkg/util/helper/workstatus.go
version: 1
kinds:
  - system: karmada
    group: work.karmada.io
    kind: ResourceBinding
    preferVersion: v1alpha2
    absentMeansZero: true
    filter: {path: spec.resource.kind, equals: Deployment}
    owner: {group: apps, kind: Deployment}
    observedGeneration: status.schedulerObservedGeneration
    revision: [spec.resource, spec.placement]
    paused: {anyOf: [spec.suspension.dispatching, spec.suspension.scheduling]}
    # FullyApplied is false while the list names other clusters than the scheduler chose. So it is with no cluster at
    # all, or a new one that is suspended, which are no work.
    unfinished:
      allOf:
        - {path: "status.conditions[type=FullyApplied].status", notEquals: "True"}
        - {path: "spec.clusters[0].name", exists: true}
        - {path: spec.suspension.dispatchingOnClusters, exists: false}
    errors:
      - reason: NotScheduled
        when: {path: "status.conditions[type=Scheduled].status", equals: "False"}
        message: status.conditions[type=Scheduled].message
    items:
      path: status.aggregatedStatus
      cluster: clusterName
      total: spec.clusters
      # A cluster stays applied and Healthy until it hears of an edit, which one that is offline never does.
      # https://github.com/karmada-io/karmada/blob/f8fdd02/pkg/resourceinterpreter/default/native/aggregatestatus.go
      upToDate: {path: status.resourceTemplateGeneration, equalsField: $owner.metadata.generation}
      states:
        - state: paused
          reason: Suspended
          when:
            allOf:
              - {path: clusterName, inField: $parent.spec.suspension.dispatchingOnClusters.clusterNames}
              - {path: status.resourceTemplateGeneration, notEqualsField: $owner.metadata.generation}
        - {state: failed, reason: ApplyFailed, when: {path: appliedMessage, exists: true}, message: appliedMessage}
        # During a surge, an old pod that is available can make it Healthy.
        - state: updating
          reason: OldPodsRemain
          when: {path: status.replicas, notEqualsField: status.updatedReplicas}
        - {state: updated, when: {allOf: [applied, {path: health, equals: Healthy}]}}
        - {state: updating, reason: Unhealthy, when: {path: health, equals: Unhealthy}}
        - {state: updating, reason: Applying}
