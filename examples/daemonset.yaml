# yaml-language-server: $schema=../docs/custom-kinds.schema.json
version: 1
kinds:
  - system: kubernetes
    group: apps
    kind: DaemonSet
    absentMeansZero: true
    observedGeneration: status.observedGeneration
    revision: [spec.template]
    # With OnDelete nothing moves until someone deletes a pod.
    paused: {path: spec.updateStrategy.type, equals: OnDelete}
    counters:
      total: status.desiredNumberScheduled
      existing: status.currentNumberScheduled
      upToDate: status.updatedNumberScheduled
      ready: status.numberAvailable
