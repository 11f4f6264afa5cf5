# yaml-language-server: $schema=../docs/custom-kinds.schema.json
# Rancher's system-upgrade-controller, which upgrades K3s and RKE2 nodes.
# https://github.com/rancher/system-upgrade-controller/blob/d357e23/pkg/upgrade/handle_upgrade.go
version: 1
kinds:
  - system: system-upgrade-controller
    group: upgrade.cattle.io
    kind: Plan
    absentMeansZero: true
    revision: [spec.version, status.latestHash]
    version: status.latestVersion
    maxConcurrent: spec.concurrency
    progressDeadline: 2h
    # Outside spec.window.
    paused: {path: "status.conditions[type=Complete].reason", equals: Waiting}
    errors:
      - reason: InvalidPlan
        when: {path: "status.conditions[type=Validated].status", equals: "False"}
        message: status.conditions[type=Validated].message
      - reason: VersionNotResolved
        when: {path: "status.conditions[type=LatestResolved].status", equals: "False"}
        message: status.conditions[type=LatestResolved].message
      - reason: JobsNotCreated
        when: {path: "status.conditions[type=Complete].reason", in: [SelectNodesFailed, ValidationFailed]}
        message: status.conditions[type=Complete].message
      # Among several nodes, only the message says whose job it was.
      - reason: JobFailed
        when:
          allOf:
            - {path: "status.conditions[type=Complete].reason", equals: JobFailed}
            - {path: "status.applying[1]", exists: true}
        message: status.conditions[type=Complete].message
    children:
      group: ""
      kind: Node
      scope: Cluster
      # https://github.com/rancher/system-upgrade-controller/blob/d357e23/pkg/upgrade/plan/plan.go
      selector: spec.nodeSelector
      filter:
        allOf:
          - {path: &hostname "metadata.labels['kubernetes.io/hostname']", exists: true}
          - {path: &hash "metadata.labels['plan.upgrade.cattle.io/' + $name]", notEquals: disabled}
      # status.applying changes as each node starts and finishes.
      datedBy: parent
      upToDate: &current
        allOf:
          - {path: *hash, exists: true}
          - {path: *hash, equalsParent: status.latestHash}
          # There is no observed generation. Until the controller sees a new version, the hash is the old one's.
          - anyOf:
              - {path: $parent.spec.version, exists: false}
              - {path: $parent.spec.version, sameVersionAs: $parent.status.latestVersion}
      states:
        - {state: updated, when: {allOf: [*current, "status.conditions[type=Ready].status"]}}
        - {state: notReady, when: *current, since: "status.conditions[type=Ready].lastTransitionTime"}
        - state: failed
          reason: JobFailed
          when:
            allOf:
              - &applying {path: *hostname, inField: $parent.status.applying}
              - {path: "$parent.status.conditions[type=Complete].reason", equals: JobFailed}
              - {path: "$parent.status.applying[1]", exists: false}
          message: $parent.status.conditions[type=Complete].message
        - {state: updating, reason: Applying, when: *applying}
        - {state: waiting, reason: Outdated}
