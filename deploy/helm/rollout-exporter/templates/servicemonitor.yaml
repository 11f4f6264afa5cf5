{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "rollout-exporter.metadata" (dict "root" . "labels" .Values.serviceMonitor.labels) }}
spec:
  selector:
    matchLabels: {{- include "rollout-exporter.selectorLabels" . | nindent 6 }}
  endpoints:
    - port: metrics
      scheme: {{ ternary "https" "http" .Values.webConfig.tls }}
      {{- range $field, $value := omit .Values.serviceMonitor "enabled" "labels" }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
{{- end }}
