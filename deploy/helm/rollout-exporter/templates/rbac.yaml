{{- define "rollout-exporter.role" }}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- $metadata := include "rollout-exporter.metadata" (set . "clusterWide" (empty .namespace)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ $metadata }}
rules:
  {{- range .rules }}
  - apiGroups: [{{ quote .group }}]
    resources: {{ toJson .plurals }}
    verbs: {{ .verbs | default "[list, watch]" }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ $metadata }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ .name | default (include "rollout-exporter.fullname" .root) | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "rollout-exporter.serviceAccountName" .root | quote }}
    namespace: {{ include "rollout-exporter.namespace" .root | quote }}
{{- end }}

{{- if .Values.rbac.create }}
{{- $selection := include "rollout-exporter.selection" . | fromYaml }}
{{- $rules := list }}
{{- range $group, $plurals := $selection.resources }}
  {{- $rules = append $rules (dict "group" $group "plurals" $plurals) }}
{{- end }}
{{- if .Values.explainDrains }}
  {{- if .Values.namespaces }}{{ fail "explainDrains needs a cluster-wide read; clear `namespaces`" }}{{ end }}
  {{- $rules = append $rules (dict "group" "" "plurals" (list "pods") "verbs" "[list]") }}
  {{- $rules = append $rules (dict "group" "policy" "plurals" (list "poddisruptionbudgets") "verbs" "[list]") }}
{{- end }}
{{- range .Values.namespaces | default (list "") }}
{{- include "rollout-exporter.role" (dict "root" $ "namespace" . "rules" $rules) }}
{{- end }}
{{- range $namespace, $resources := $selection.fixedNamespaces }}
  {{- $rules := list }}
  {{- range $resources }}{{ $rules = append $rules (dict "group" .group "plurals" (list .plural)) }}{{ end }}
  {{- $name := printf "%s-%s" (include "rollout-exporter.fullname" $) $namespace }}
  {{- $annotations := dict "rollout-exporter/namespace" $namespace }}
{{- include "rollout-exporter.role" (dict "root" $ "namespace" $namespace "name" $name "annotations" $annotations "rules" $rules) }}
{{- end }}
{{- end }}
