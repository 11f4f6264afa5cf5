{{/* The names that the exporter gives to the labels in labelAllowlist, separated by commas. */}}
{{- define "rollout-exporter.routingLabels" -}}
{{- $names := list -}}
{{- range . -}}
  {{- $snakeCase := regexReplaceAll "([a-z0-9])([A-Z])" . "${1}_${2}" | lower -}}
  {{- $name := print "label_" (regexReplaceAll "[^a-z0-9]" $snakeCase "_") -}}
  {{- if has $name $names }}{{ fail (printf "labelAllowlist: two keys would both be the alert label %s" $name) }}{{ end -}}
  {{- $names = append $names $name -}}
{{- end -}}
{{- join ", " $names -}}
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

{{/* Takes an alerting rule and a duration, and changes the rule in place. */}}
{{- define "rollout-exporter.setDuration" -}}
{{- $rule := first . -}}
{{- /* A rule that reads how long a state has lasted has its threshold in the expression. */ -}}
{{- $threshold := ">= [0-9]+ \\* 60" -}}
{{- if and (not $rule.for) (regexMatch $threshold $rule.expr) -}}
  {{- $_ := set $rule "expr" (regexReplaceAll $threshold $rule.expr (print ">= " (include "rollout-exporter.seconds" (last .)))) -}}
{{- else -}}
  {{- $_ := set $rule "for" (last .) -}}
{{- end -}}
{{- end -}}
