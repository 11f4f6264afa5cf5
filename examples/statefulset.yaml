# yaml-language-server: $schema=../docs/custom-kinds.schema.json
# A parent and its children, so that blockers have names. This watches every pod in scope.
version: 1
kinds:
  - system: kubernetes
    group: apps
    kind: StatefulSet
    absentMeansZero: true
    observedGeneration: status.observedGeneration
    revision: [spec.template]
    paused:
      anyOf:
        - {path: spec.updateStrategy.type, equals: OnDelete}
        - {path: spec.updateStrategy.rollingUpdate.partition, notEquals: 0}
    children:
      group: ""
      kind: Pod
      total: spec.replicas
      upToDate: &current
        path: metadata.labels.controller-revision-hash
        equalsParent: status.updateRevision
      states:
        - state: failed
          when: {path: status.phase, equals: Failed}
          message: status.message
        # One that is ready and not up to date is waiting.
        - state: updated
          when: status.conditions[type=Ready].status
        # currentRevision catches up when a rollout ends. After that an unready pod is no work.
        - state: notReady
          when:
            allOf:
              - *current
              - {path: metadata.labels.controller-revision-hash, equalsParent: status.currentRevision}
        - {state: updating, reason: Starting, when: *current}
        - {state: waiting, reason: Outdated}
