{{- if .Values.dashboards.enabled }}
{{- range $path, $_ := .Files.Glob "files/dashboards/*.json" }}
{{- $name := printf "%s-%s" (include "rollout-exporter.fullname" $) (base $path | trimSuffix ".json") }}
---
apiVersion: v1
kind: ConfigMap
{{ include "rollout-exporter.metadata" (merge (dict "root" $ "name" $name) $.Values.dashboards) }}
data:
  {{- /* The sidecar writes every chart's dashboards into one folder, by key. */}}
  {{ $name }}.json: | {{- include "rollout-exporter.fill" (list $ ($.Files.Get $path)) | trim | nindent 4 }}
{{- end }}
{{- end }}
