{{- if .Values.customKinds }}
apiVersion: v1
kind: ConfigMap
{{ include "rollout-exporter.metadata" (dict "root" .) }}
data:
  kinds.yaml: | {{- include "rollout-exporter.config" . | nindent 4 }}
{{- end }}
