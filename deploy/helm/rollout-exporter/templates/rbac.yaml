{{- if .Values.rbac.create }}
{{- $resources := (include "rollout-exporter.selection" . | fromYaml).resources }}
{{- $role := ternary "ClusterRole" "Role" (empty .Values.namespaces) }}
{{- range .Values.namespaces | default (list "") }}
{{- $metadata := include "rollout-exporter.metadata" (dict "root" $ "namespace" . "clusterWide" (empty .)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role }}
{{ $metadata }}
rules:
  {{- range $group, $plurals := $resources }}
  - apiGroups: [{{ quote $group }}]
    resources: {{ toJson $plurals }}
    verbs: [list, watch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role }}Binding
{{ $metadata }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $role }}
  name: {{ include "rollout-exporter.fullname" $ | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "rollout-exporter.serviceAccountName" $ | quote }}
    namespace: {{ quote $.Release.Namespace }}
{{- end }}
{{- end }}
