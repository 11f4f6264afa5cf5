# yaml-language-server: $schema=../docs/custom-kinds.schema.json
# Written from Argo Rollouts' source; no Argo controller was run.
version: 1
kinds:
  - system: argo-rollouts
    group: argoproj.io
    kind: Rollout
    absentMeansZero: true
    observedGeneration: status.observedGeneration
    revision: [spec.template, spec.workloadRef]
    # An analysis moves no pod, and with traffic routing no old pod goes before the promotion. Make this longer
    # than the longest stretch between two pauses.
    progressDeadline: 1h
    paused:
      anyOf:
        - spec.paused
        - {path: status.phase, equals: Paused}
    unfinished:
      anyOf:
        - {path: status.stableRS, notEqualsField: status.currentPodHash}
        # An edit to the Deployment in workloadRef changes no generation here.
        - path: metadata.annotations["rollout.argoproj.io/workload-generation"]
          notEqualsField: status.workloadObservedGeneration
    errors:
      - reason: InvalidSpec
        when: status.conditions[type=InvalidSpec].status
        message: status.conditions[type=InvalidSpec].message
      - {reason: Aborted, when: status.abort, message: status.message}
      - {reason: Degraded, when: {path: status.phase, equals: Degraded}, message: status.message}
    counters:
      total: spec.replicas
      existing: status.replicas
      upToDate: status.updatedReplicas
      ready: status.availableReplicas
      # After a promotion the old pods stay for scaleDownDelaySeconds.
      ignoreOld: {path: status.stableRS, equalsField: status.currentPodHash}
