apiVersion: v1
kind: Service
{{ include "rollout-exporter.metadata" (dict "root" . "labels" .Values.service.labels "annotations" .Values.service.annotations) }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "rollout-exporter.selectorLabels" . | nindent 4 }}
  ports:
    - name: metrics
      port: {{ .Values.service.port }}
      targetPort: metrics
