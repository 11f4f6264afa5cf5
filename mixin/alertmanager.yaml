# An example for rollouts.yaml. Copy what you need into your own configuration, with your own receivers.
route:
  receiver: platform-chat
  # One group per rollout. The exporter's own alerts lack the last labels, and group per system or job.
  group_by: [__CLUSTER_LABEL__, job, system, kind, rollout_namespace, rollout]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 12h
  routes:
    # A managed cluster that holds up many rollouts is one incident.
    - matchers: ['target_cluster!=""']
      group_by: [__CLUSTER_LABEL__, job, target_namespace, target_cluster]
      routes:
        # With --label-allowlist=team, alerts carry the rollout's own `team` label as label_team.
        - &payments
          matchers: ['label_team="payments"']
          receiver: payments-chat
          routes:
            - matchers: ['severity="critical"']
              receiver: payments-pager
        - &everyone-else
          matchers: ['severity="critical"']
          receiver: platform-pager
    - *payments
    - *everyone-else

inhibit_rules:
  # A stall's text has the failures, the error and the lag behind it.
  - source_matchers: ['alertname="RolloutStalled"']
    target_matchers: ['alertname=~"Rollout(Failing|Blocked|GenerationLag|TargetsNotReady)"']
    equal: [__CLUSTER_LABEL__, job, system, kind, rollout_namespace, rollout]
  # Without sight of a system, its alerts may be out of date. A stall is never muted.
  - source_matchers: ['alertname="RolloutExporterBlind"']
    target_matchers: ['alertname=~"Rollout(Failing|Blocked|GenerationLag|TargetsNotReady|HeldTooLong|Unknown)"']
    equal: [__CLUSTER_LABEL__, job, system]
  - source_matchers: ['alertname="RolloutExporterDown"']
    target_matchers: ['alertname=~"Rollout(Failing|Blocked|GenerationLag|TargetsNotReady|HeldTooLong|Unknown|ExporterBlind)"']
    equal: [__CLUSTER_LABEL__, job]

receivers:
  - name: platform-pager
    webhook_configs: [{url: 'https://hooks.example.com/platform-pager'}]
  - name: platform-chat
    webhook_configs: [{url: 'https://hooks.example.com/platform-chat'}]
  - name: payments-pager
    webhook_configs: [{url: 'https://hooks.example.com/payments-pager'}]
  - name: payments-chat
    webhook_configs: [{url: 'https://hooks.example.com/payments-chat'}]
