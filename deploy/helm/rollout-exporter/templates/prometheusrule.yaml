{{- if .Values.prometheusRule.enabled }}
{{- $settings := .Values.prometheusRule }}
{{- $changes := $settings.alerts | default dict }}
{{- $placeholders := include "rollout-exporter.placeholders" . | fromYaml }}
{{- $names := list }}
{{- $rules := list }}
{{- range (.Files.Get "files/alerts.yaml" | fromYaml).alerts }}
  {{- $rule := .rule }}
  {{- $names = append $names $rule.alert }}
  {{- $change := get $changes $rule.alert | default dict }}
  {{- if .threshold }}
    {{- $seconds := include "rollout-exporter.seconds" ($change.for | default (printf "%ds" (int .threshold))) }}
    {{- $_ := set $rule "expr" (replace "__THRESHOLD__" $seconds $rule.expr) }}
  {{- else if $change.for }}
    {{- $_ := set $rule "for" $change.for }}
  {{- end }}
  {{- range .links }}
    {{- if get $placeholders .needs }}{{ $_ := set $rule.annotations .name .url }}{{ end }}
  {{- end }}
  {{- $_ := set $rule "expr" (include "rollout-exporter.fill" (list $ $rule.expr)) }}
  {{- range $name, $text := $rule.annotations }}
    {{- $_ := set $rule.annotations $name (include "rollout-exporter.fill" (list $ $text)) }}
  {{- end }}
  {{- $_ := mergeOverwrite $rule.labels ($settings.alertLabels | default dict) ($change.labels | default dict) (pick $change "severity") }}
  {{- $_ := mergeOverwrite $rule.annotations ($settings.alertAnnotations | default dict) ($change.annotations | default dict) }}
  {{- if dig "enabled" true $change }}{{ $rules = append $rules $rule }}{{ end }}
{{- end }}
{{- range $name, $_ := $changes }}
  {{- if not (has $name $names) }}
    {{- fail (printf "prometheusRule.alerts: there is no alert %s; choose from %s" $name (join ", " $names)) }}
  {{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "rollout-exporter.metadata" (merge (dict "root" .) (pick $settings "namespace" "labels" "annotations")) }}
spec:
  groups: {{- list (dict "name" "rollout-exporter" "rules" $rules) | toYaml | nindent 4 }}
{{- end }}
