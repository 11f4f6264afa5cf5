{{- if .Values.serviceAccount.create }}
{{- $name := include "rollout-exporter.serviceAccountName" . }}
apiVersion: v1
kind: ServiceAccount
{{ include "rollout-exporter.metadata" (dict "root" . "name" $name "annotations" .Values.serviceAccount.annotations) }}
{{- end }}
