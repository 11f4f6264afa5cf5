# yaml-language-server: $schema=../docs/custom-kinds.schema.json
# An object that is its own single target. Flux's HelmChart stands for any operator with a Ready condition.
version: 1
kinds:
  - system: flux
    group: source.toolkit.fluxcd.io
    kind: HelmChart
    absentMeansZero: true
    # status.observedGeneration would stay behind while a failure is retried. The condition has its own.
    observedGeneration: status.conditions[type=Ready].observedGeneration
    paused: spec.suspend
    version: status.artifact.revision
    itself:
      states:
        - state: updated
          when: status.conditions[type=Ready].status
        - state: failed
          when: {path: "status.conditions[type=Ready].status", equals: "False"}
          message: status.conditions[type=Ready].message
          since: status.conditions[type=Ready].lastTransitionTime
        - state: updating
