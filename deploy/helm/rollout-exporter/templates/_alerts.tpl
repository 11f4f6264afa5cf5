{{/* The names that the exporter gives to the labels in labelAllowlist, each after a comma. */}}
{{- define "rollout-exporter.routingLabels" -}}
{{- $names := list -}}
{{- range . -}}
  {{- $snakeCase := regexReplaceAll "([a-z0-9])([A-Z])" . "${1}_${2}" | lower -}}
  {{- $name := print "label_" (regexReplaceAll "[^a-z0-9]" $snakeCase "_") -}}
  {{- if has $name $names }}{{ fail (printf "labelAllowlist: two keys would both be the alert label %s" $name) }}{{ end -}}
  {{- $names = append $names $name -}}
{{- end -}}
{{- range $names }}, {{ . }}{{ end -}}
{{- end -}}

{{/* A Prometheus duration in seconds. */}}
{{- define "rollout-exporter.seconds" -}}
{{- $units := dict "s" 1 "m" 60 "h" 3600 "d" 86400 "w" 604800 -}}
{{- $seconds := 0 -}}
{{- range regexFindAll "[0-9]+[a-z]" . -1 -}}
  {{- $seconds = add $seconds (mul (regexFind "[0-9]+" . | atoi) (get $units (regexFind "[a-z]" .))) -}}
{{- end -}}
{{- $seconds -}}
{{- end -}}

{{/* The value of each placeholder in files/alerts.yaml and files/dashboards, as YAML. mixin/settings.py has the same. */}}
{{- define "rollout-exporter.placeholders" -}}
__CLUSTER_LABEL__: {{ .Values.clusterLabel | default "cluster" | quote }}
__ROUTING_LABELS__: {{ include "rollout-exporter.routingLabels" (.Values.labelAllowlist | default (list "team")) | quote }}
__GRAFANA_URL__: {{ .Values.grafanaUrl | default "" | trimSuffix "/" | quote }}
__EXTERNAL_URL__: {{ .Values.externalUrl | default "" | trimSuffix "/" | quote }}
__RUNBOOK_BASE_URL__: {{ .Values.prometheusRule.runbookBaseUrl | default "" | trimSuffix "/" | quote }}
{{- end -}}

{{/* Takes the root context and a text. */}}
{{- define "rollout-exporter.fill" -}}
{{- $text := last . -}}
{{- range $placeholder, $value := include "rollout-exporter.placeholders" (first .) | fromYaml -}}
  {{- $text = replace $placeholder $value $text -}}
{{- end -}}
{{- $text -}}
{{- end -}}
