{{- if .Values.serviceMonitor.enabled }}
{{- $settings := .Values.serviceMonitor }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "rollout-exporter.metadata" (merge (dict "root" .) (pick $settings "namespace" "labels" "annotations")) }}
spec:
  selector:
    matchLabels: {{- include "rollout-exporter.selectorLabels" . | nindent 6 }}
  namespaceSelector:
    matchNames: [{{ include "rollout-exporter.namespace" . | quote }}]
  {{- range $field, $value := pick $settings "jobLabel" "targetLabels" "podTargetLabels" "sampleLimit" "targetLimit" "labelLimit" "labelNameLengthLimit" "labelValueLengthLimit" }}
  {{- if $value }}
  {{- dict $field $value | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
  endpoints:
    - port: metrics
      scheme: {{ ternary "https" "http" .Values.webConfig.tls }}
      {{- range $field, $value := pick $settings "interval" "scrapeTimeout" "honorLabels" "proxyUrl" "tlsConfig" "basicAuth" "relabelings" "metricRelabelings" }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
{{- end }}
