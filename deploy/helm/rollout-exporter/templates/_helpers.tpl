{{- define "rollout-exporter.name" -}}
{{- default .Chart.Name .Values.nameOverride | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "rollout-exporter.fullname" -}}
{{- $name := include "rollout-exporter.name" . -}}
{{- $joined := ternary .Release.Name (printf "%s-%s" .Release.Name $name) (contains $name .Release.Name) -}}
{{- default $joined .Values.fullnameOverride | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "rollout-exporter.namespace" -}}
{{- .Values.namespaceOverride | default .Release.Namespace -}}
{{- end -}}

{{- define "rollout-exporter.image" -}}
{{- $image := .Values.image -}}
{{- $registry := dig "imageRegistry" "" (.Values.global | default dict) | default $image.registry -}}
{{- $repository := $image.repository -}}
{{- if $registry -}}
  {{- /* As container runtimes read a name, its first part is a host if it is localhost or has a dot or a port. */ -}}
  {{- $repository = printf "%s/%s" (trimSuffix "/" $registry) (regexReplaceAll "^(localhost|[^/]*[.:][^/]*)/" $repository "") -}}
{{- end -}}
{{- $tag := kindIs "float64" $image.tag | ternary (int64 $image.tag) $image.tag | default .Chart.AppVersion -}}
{{ $repository }}{{ if $image.digest }}@{{ $image.digest }}{{ else }}:{{ $tag }}{{ end }}
{{- end -}}

{{- define "rollout-exporter.serviceAccountName" -}}
{{- if and (not .Values.serviceAccount.create) (not .Values.serviceAccount.name) -}}
{{- fail "set serviceAccount.name, or the role would go to an account that other pods share" -}}
{{- end -}}
{{- default (include "rollout-exporter.fullname" .) .Values.serviceAccount.name -}}
{{- end -}}

{{- define "rollout-exporter.selectorLabels" -}}
app.kubernetes.io/name: {{ include "rollout-exporter.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* Takes the root context and further labels. Those that selectors use cannot be overridden. */}}
{{- define "rollout-exporter.labels" -}}
{{- $root := first . -}}
{{- $standard := dict
  "app.kubernetes.io/version" $root.Chart.AppVersion
  "app.kubernetes.io/managed-by" $root.Release.Service
  "helm.sh/chart" (printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_") -}}
{{- $selector := include "rollout-exporter.selectorLabels" $root | fromYaml -}}
{{- merge $selector (last . | default dict) ($root.Values.commonLabels | default dict) $standard | toYaml -}}
{{- end -}}

{{/* Takes a dict: root, and optionally name, namespace, clusterWide, labels and annotations. */}}
{{- define "rollout-exporter.metadata" -}}
metadata:
  name: {{ .name | default (include "rollout-exporter.fullname" .root) | quote }}
  {{- if not .clusterWide }}
  namespace: {{ .namespace | default (include "rollout-exporter.namespace" .root) | quote }}
  {{- end }}
  labels: {{- include "rollout-exporter.labels" (list .root .labels) | nindent 4 }}
  {{- with .annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end -}}

{{/* Takes the root context, a path and the probe's timing. */}}
{{- define "rollout-exporter.probe" -}}
{{- $web := (index . 0).Values.webConfig -}}
{{- $action := dict "httpGet" (dict "path" (index . 1) "port" "metrics" "scheme" (ternary "HTTPS" "HTTP" $web.tls)) -}}
{{- if $web.clientCertificates -}}
{{- $action = dict "tcpSocket" (dict "port" "metrics") -}}
{{- end -}}
{{- merge $action (index . 2 | default dict) | toYaml -}}
{{- end -}}

{{- define "rollout-exporter.config" -}}
{{- dict "version" 1 "kinds" .Values.customKinds | toYaml -}}
{{- end -}}
