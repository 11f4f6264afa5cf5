# yaml-language-server: $schema=../docs/custom-kinds.schema.json
version: 1
kinds:
  - system: kubernetes
    group: apps
    kind: Deployment
    absentMeansZero: true
    observedGeneration: status.observedGeneration
    revision: [spec.template]
    paused: spec.paused
    # The reason stays NewReplicaSetAvailable from the end of one rollout to the start of the next, so a pod
    # that is scaled up or falls ill in between is notReady, and no work.
    unfinished:
      path: status.conditions[type=Progressing].reason
      in: [NewReplicaSetCreated, FoundNewReplicaSet, ReplicaSetUpdated, DeploymentResumed, ProgressDeadlineExceeded]
    errors:
      - reason: ReplicaFailure
        when: status.conditions[type=ReplicaFailure].status
        message: status.conditions[type=ReplicaFailure].message
      - reason: ProgressDeadlineExceeded
        when:
          path: status.conditions[type=Progressing].reason
          equals: ProgressDeadlineExceeded
        message: status.conditions[type=Progressing].message
    counters:
      total: spec.replicas
      existing: status.replicas
      upToDate: status.updatedReplicas
      ready: status.availableReplicas
