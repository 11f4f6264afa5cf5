# Every key and every form of version 1. Never edit this file: it must load, and mean the same, for ever.
version: 1
kinds:
  - system: acme
    group: example.com
    kind: NodePool
    name: AcmePool
    plural: pools
    scope: Cluster
    preferVersion: v1beta1
    absentMeansZero: true
    observedGeneration: .status.observedGeneration
    revision: [spec.image, "metadata.annotations['example.com/restart']"]
    progressDeadline: off
    paused:
      anyOf:
        - spec.paused
        - path: metadata.annotations["example.com/hold"]
          exists: true
    unfinished: {path: "status.history[0].state", notIn: [Done, Skipped]}
    errors:
      - reason: Invalid
        when: {path: "status.conditions[type=Valid].status", equals: "False"}
        message: status.conditions[type='Valid'].message
    counters:
      total: spec.size
      existing: status.size
      upToDate: status.current
      ready: status.ready
      failed: status.broken
      ignoreOld: {path: status.active, equalsField: status.latest}
  - system: acme
    group: example.com
    kind: Policy
    progressDeadline: 45m
    counters:
      total: status.total
      upToDate: status.current
      upToDateReady: status.serving
  - system: acme
    group: example.com
    kind: Release
    scope: Namespaced
    children:
      group: edge.example.com
      kind: Site
      plural: edgesites
      scope: Cluster
      preferVersion: v2
      parentLabel: example.com/release
      parentNamespaceLabel: example.com/release-namespace
      total: spec.sites
      replaced: true
      upToDate: &current {path: spec.values, equalsParent: spec.values}
      states:
        - {state: unknown, when: {path: status, exists: false}}
        - {state: paused, when: {path: status.phase, equals: Paused}}
        - {state: notReady, reason: Offline, when: {path: status.phase, in: [Offline, 7]}}
        - {state: failed, when: {path: status.phase, equals: Failed}, message: status.message}
        - {state: waiting, when: {path: spec.values, notEqualsParent: spec.values}}
        - state: updating
          when:
            allOf:
              - *current
              - {path: status.phase, notEquals: Done}
              - {path: status.seen, notEqualsField: metadata.generation}
        - {state: updated}
