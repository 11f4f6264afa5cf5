{{- if .Values.prometheusRule.enabled }}
{{- $settings := .Values.prometheusRule }}
{{- $changes := $settings.alerts | default dict }}
{{- $groups := (.Files.Get "files/alerts.yaml" | fromYaml).groups | required "files/alerts.yaml must link to alerts/rollouts.yaml" }}
{{- $names := list }}
{{- range $group := $groups }}
  {{- $kept := list }}
  {{- range $rule := $group.rules }}
    {{- $change := get $changes ($rule.alert | default "") | default dict }}
    {{- if $rule.alert }}
      {{- $names = append $names $rule.alert }}
      {{- $_ := mergeOverwrite $rule.labels ($settings.alertLabels | default dict) (pick $change "severity") }}
      {{- with $change.for }}{{ include "rollout-exporter.setDuration" (list $rule .) }}{{ end }}
      {{- with $settings.runbookBaseUrl }}
        {{- $_ := set $rule.annotations "runbook_url" (printf "%s/%s.md" (trimSuffix "/" .) $rule.alert) }}
      {{- end }}
    {{- end }}
    {{- with $.Values.labelAllowlist }}
      {{- $_ := set $rule "expr" (replace "label_team" (include "rollout-exporter.routingLabels" .) $rule.expr) }}
    {{- end }}
    {{- if dig "enabled" true $change }}{{ $kept = append $kept $rule }}{{ end }}
  {{- end }}
  {{- $_ := set $group "rules" $kept }}
{{- end }}
{{- range $name, $_ := $changes }}
  {{- if not (has $name $names) }}
    {{- fail (printf "prometheusRule.alerts: there is no alert %s; choose from %s" $name (join ", " $names)) }}
  {{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "rollout-exporter.metadata" (dict "root" . "labels" $settings.labels) }}
spec:
  groups: {{- toYaml $groups | nindent 4 }}
{{- end }}
