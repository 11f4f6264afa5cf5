# Alerts for rollout-exporter, for Prometheus 2.42 or later. docs/alerts.md explains them.
#
# An alert starts on what the exporter says now, and ends only on evidence of recovery. Missing data is
# no evidence, so several rules read ALERTS to keep what is already firing. Rules read the results of
# those above them, and must stay in one group and in this order.
groups:
  - name: rollout-exporter
    rules:
      # 1 while no replica can read everything that the system needs, else 0.
      - record: system:rollout_exporter_blind:bool
        expr: |
          min by (cluster, job, system) (
            max by (cluster, job, system, instance) (rollout_exporter_resource_status{status=~"forbidden|stale|syncing"})
          )

      # The present time, while some replica has a verdict on the rollout.
      - record: rollout:observed:timestamp_seconds
        expr: |
          max by (cluster, job, system, kind, rollout_namespace, rollout) (
            timestamp(fleet_rollout_phase{phase!="unknown"} == 1 or fleet_rollout_targets_up_to_date)
          )

      # For how long no replica has had one, up to an hour. A rollout that is missing from a system
      # in full view has been deleted, and is left out.
      - record: rollout:unobserved:seconds
        expr: |
          (time() - max_over_time(rollout:observed:timestamp_seconds[1h]) > 0 < 60 * 60)
          unless (
            max_over_time(rollout:observed:timestamp_seconds[1h])
            and on (cluster, job, system) system:rollout_exporter_blind:bool == 0
            unless on (cluster, job, system, kind, rollout_namespace, rollout) fleet_rollout_phase
          )

      # The alerts that are carried over such a gap. A pending one is carried only for a time that is
      # short beside its `for`, so that a blip before an outage does not become an alert.
      - record: rollout:alerts:carried
        expr: |
          max by (alertname, cluster, job, system, kind, rollout_namespace, rollout) (
              (ALERTS{alertname=~"Rollout.+", alertstate="firing"} or ALERTS{alertname="RolloutHeldTooLong"})
              and on (cluster, job, system, kind, rollout_namespace, rollout) rollout:unobserved:seconds
            or
              ALERTS{alertname=~"RolloutBlocked|RolloutGenerationLag"}
              and on (cluster, job, system, kind, rollout_namespace, rollout) rollout:unobserved:seconds < 5 * 60
          )

      # One series per rollout, which gives its alerts their labels. To route by other labels from
      # --label-allowlist, name them in place of label_team.
      - record: rollout:labels:info
        expr: |
          topk by (cluster, job, system, kind, rollout_namespace, rollout) (
            1, max by (cluster, job, system, kind, rollout_namespace, rollout, label_team) (fleet_rollout_labels)
          )
          or on (cluster, job, system, kind, rollout_namespace, rollout) (
            rollout:labels:info and on (cluster, job, system, kind, rollout_namespace, rollout)
            max_over_time(rollout:observed:timestamp_seconds[1h])
          )
          or on (cluster, job, system, kind, rollout_namespace, rollout)
          max by (cluster, job, system, kind, rollout_namespace, rollout) (fleet_rollout_phase)

      # A restart can reset the progress clock. So the alert also stays while no replica has seen progress
      # since its own first minutes, unless the deadline has been raised or turned off.
      - alert: RolloutStalled
        expr: |
          rollout:labels:info and on (cluster, job, system, kind, rollout_namespace, rollout) (
              fleet_rollout_phase{phase="stalled"} == 1
            or
              rollout:alerts:carried{alertname="RolloutStalled"}
            or
              ALERTS{alertname="RolloutStalled", alertstate="firing"}
              and on (cluster, job, system, kind, rollout_namespace, rollout) fleet_rollout_phase{phase="progressing"} == 1
              and on (cluster, job, system, kind, rollout_namespace, rollout) (
                max by (cluster, job, system, kind, rollout_namespace, rollout) (
                  fleet_rollout_last_progress_timestamp_seconds
                  - on (cluster, job, instance) group_left () max by (cluster, job, instance) (process_start_time_seconds)
                ) < 5 * 60
              )
              and on (cluster, job, system, kind, rollout_namespace, rollout) (
                max by (cluster, job, system, kind, rollout_namespace, rollout) (fleet_rollout_progress_deadline_seconds)
                <= min by (cluster, job, system, kind, rollout_namespace, rollout) (
                  min_over_time(fleet_rollout_progress_deadline_seconds[15m])
                )
              )
          )
        for: 2m
        keep_firing_for: 1m
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ $labels.kind }} {{ with $labels.rollout_namespace }}{{ . }}/{{ end }}{{ $labels.rollout }}
            {{- with $labels.cluster }} in {{ . }}{{ end }} has stalled.
          # Each sentence is left out when its figures are unknown.
          description: &standing >-
            {{ $of := printf "cluster=%q, job=%q, system=%q, kind=%q, rollout_namespace=%q, rollout=%q"
            $labels.cluster $labels.job $labels.system $labels.kind $labels.rollout_namespace $labels.rollout -}}
            {{ range printf "rollout:unobserved:seconds{%s}" $of | query -}}
            Last seen {{ .Value | humanizeDuration }} ago; it may have recovered since. {{ end -}}
            {{ range printf "max(fleet_rollout_targets_up_to_date{%s})" $of | query -}}
            {{ .Value | printf "%.0f" }} of
            {{ range printf "max(sum without (state) (fleet_rollout_targets{%s}))" $of | query -}}
            {{ .Value | printf "%.0f" }}{{ end }} targets up to date
            {{- range printf "max by (state) (fleet_rollout_targets{%s, state!~'updated|unknown'}) > 0
            or min by (state) (fleet_rollout_targets{%[1]s, state='unknown'}) > 0" $of | query | sortByLabel "state" -}}
            , {{ .Value | printf "%.0f" }} {{ .Labels.state }}{{ end }}. {{ end -}}
            {{ range printf "floor(time() - min(fleet_rollout_last_progress_timestamp_seconds{%s}))
            and on () fleet_rollout_phase{%[1]s, phase=~'stalled|progressing'} == 1" $of | query -}}
            No progress for at least {{ .Value | humanizeDuration }}. {{ end -}}
            {{ range printf "max by (reason) (fleet_rollout_error{%s})" $of | query | sortByLabel "reason" -}}
            Error: {{ .Labels.reason }}. {{ end -}}
            {{ range printf "max(fleet_rollout_generation_lag{%s}) > 0" $of | query -}}
            Generations not yet observed: {{ .Value | printf "%.0f" }}. {{ end -}}
            {{ $blockers := printf "min by (target, state, reason) (fleet_rollout_blocker_since_timestamp_seconds{%s, state=~%%q})" $of -}}
            {{ with printf "sort(bottomk(5, %s - 2e9 or %s - 1e9 or %s))" (printf $blockers "failed")
            (printf $blockers "unknown|updating|notReady") (printf $blockers "waiting|paused") | query -}}
            Worst blockers: {{ range $index, $blocker := . }}{{ if $index }}, {{ end -}}
            {{ .Labels.target }} ({{ .Labels.state }}: {{ .Labels.reason }}){{ end }}. {{ end -}}
            Details: rollout-exporter status {{ $labels.kind }}/{{ $labels.rollout }}
            {{- with $labels.rollout_namespace }} -n {{ . }}{{ end }}
          runbook: docs/runbooks/RolloutStalled.md

      # A target that is being retried is updating or waiting. So the alert stays while there is such a
      # target and the latest failure is recent.
      - alert: RolloutFailing
        expr: |
          rollout:labels:info and on (cluster, job, system, kind, rollout_namespace, rollout) (
              time() - fleet_rollout_state_since_timestamp_seconds{state="failed"} >= 15 * 60
            or
              rollout:alerts:carried{alertname="RolloutFailing"}
            or
              ALERTS{alertname="RolloutFailing"}
              and on (cluster, job, system, kind, rollout_namespace, rollout)
              fleet_rollout_targets{state=~"failed|updating|waiting"} > 0
              and on (cluster, job, system, kind, rollout_namespace, rollout)
              max_over_time(fleet_rollout_targets{state="failed"}[15m]) > 0
          )
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.kind }} {{ with $labels.rollout_namespace }}{{ . }}/{{ end }}{{ $labels.rollout }}
            {{- with $labels.cluster }} in {{ . }}{{ end }} has a target that keeps failing.
          description: *standing
          runbook: docs/runbooks/RolloutFailing.md

      - alert: RolloutBlocked
        expr: |
          rollout:labels:info and on (cluster, job, system, kind, rollout_namespace, rollout) (
            fleet_rollout_error == 1 or rollout:alerts:carried{alertname="RolloutBlocked"}
          )
        for: 10m
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.kind }} {{ with $labels.rollout_namespace }}{{ . }}/{{ end }}{{ $labels.rollout }}
            {{- with $labels.cluster }} in {{ . }}{{ end }} is blocked by an error.
          description: *standing
          runbook: docs/runbooks/RolloutBlocked.md

      - alert: RolloutGenerationLag
        expr: |
          rollout:labels:info and on (cluster, job, system, kind, rollout_namespace, rollout) (
              fleet_rollout_generation_lag > 0
              unless on (cluster, job, system, kind, rollout_namespace, rollout) fleet_rollout_phase{phase="held"} == 1
            or
              rollout:alerts:carried{alertname="RolloutGenerationLag"}
          )
        for: 15m
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.kind }} {{ with $labels.rollout_namespace }}{{ . }}/{{ end }}{{ $labels.rollout }}
            {{- with $labels.cluster }} in {{ . }}{{ end }} has an edit that its controller has not picked up.
          description: *standing
          runbook: docs/runbooks/RolloutGenerationLag.md

      # A restart forgets since when an undated target has been unready. So the alert also stays while a
      # target has been so since a replica's first minutes.
      - alert: RolloutTargetsNotReady
        expr: |
          rollout:labels:info and on (cluster, job, system, kind, rollout_namespace, rollout) (
              time() - fleet_rollout_state_since_timestamp_seconds{state="notReady"} >= 60 * 60
            or
              rollout:alerts:carried{alertname="RolloutTargetsNotReady"}
            or
              ALERTS{alertname="RolloutTargetsNotReady"}
              and on (cluster, job, system, kind, rollout_namespace, rollout) (
                fleet_rollout_state_since_timestamp_seconds{state="notReady"}
                - on (cluster, job, instance) group_left () max by (cluster, job, instance) (process_start_time_seconds)
              ) < 5 * 60
          )
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.kind }} {{ with $labels.rollout_namespace }}{{ . }}/{{ end }}{{ $labels.rollout }}
            {{- with $labels.cluster }} in {{ . }}{{ end }} has a target that stays unready.
          description: *standing
          runbook: docs/runbooks/RolloutTargetsNotReady.md

      # One empty evaluation would restart the week, and a scrape can fail after the rules above have run.
      # last_over_time looks past that.
      - alert: RolloutHeldTooLong
        expr: |
          rollout:labels:info and on (cluster, job, system, kind, rollout_namespace, rollout) (
              last_over_time(fleet_rollout_phase{phase="held"}[5m]) == 1
              and on (cluster, job, system, kind, rollout_namespace, rollout)
              last_over_time(fleet_rollout_progress_deadline_seconds[5m])
            or
              rollout:alerts:carried{alertname="RolloutHeldTooLong"}
          )
        for: 7d
        keep_firing_for: 1m
        labels:
          severity: info
        annotations:
          summary: >-
            {{ $labels.kind }} {{ with $labels.rollout_namespace }}{{ . }}/{{ end }}{{ $labels.rollout }}
            {{- with $labels.cluster }} in {{ . }}{{ end }} has been held for a long time.
          description: *standing
          runbook: docs/runbooks/RolloutHeldTooLong.md

      - alert: RolloutExporterBlind
        expr: |
          max by (cluster, job, system) (
              last_over_time(system:rollout_exporter_blind:bool[5m]) == 1
            or
              last_over_time(system:rollout_exporter_blind:bool[1h]) == 1
              and on (cluster, job, system) ALERTS{alertname="RolloutExporterBlind", alertstate="firing"}
          )
        for: 10m
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          summary: >-
            rollout-exporter{{ with $labels.cluster }} in {{ . }}{{ end }} cannot read what it needs for {{ $labels.system }}.
          description: >-
            {{ range printf "max by (group, resource, status) (rollout_exporter_resource_status{cluster=%q, job=%q,
            system=%q, status=~'forbidden|stale|syncing'}) == 1" $labels.cluster $labels.job $labels.system
            | query | sortByLabel "status" | sortByLabel "group" | sortByLabel "resource" -}}
            {{ .Labels.resource }}{{ with .Labels.group }}.{{ . }}{{ end }} is {{ .Labels.status }}. {{ end -}}
            A stall in the rollouts that depend on it would go unnoticed.
          runbook: docs/runbooks/RolloutExporterBlind.md

      - alert: RolloutExporterDown
        expr: |
          max by (cluster, job) (present_over_time(rollout_exporter_build_info[1d]))
          unless max by (cluster, job) (rollout_exporter_build_info)
        for: 10m
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          summary: >-
            rollout-exporter{{ with $labels.cluster }} in {{ . }}{{ end }} is down.
          description: No replica of the job {{ $labels.job }} can be scraped, so a stall would go unnoticed.
          runbook: docs/runbooks/RolloutExporterDown.md
