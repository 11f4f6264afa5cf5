{{/* The plural of a user-defined resource, guessed as the exporter and kubectl guess it. */}}
{{- define "rollout-exporter.plural" -}}
{{- $kind := lower .kind -}}
{{- if .plural }}{{ .plural }}
{{- else if hasSuffix "endpoints" $kind }}{{ $kind }}
{{- else if hasSuffix "s" $kind }}{{ $kind }}es
{{- else if hasSuffix "y" $kind }}{{ trimSuffix "y" $kind }}ies
{{- else }}{{ $kind }}s
{{- end -}}
{{- end -}}

{{/*
What the values choose, as YAML: `systems`, `kinds`, whether those are `narrowed` within a system, `resources` by group,
and those that are read in one `fixedNamespaces` only.
Both the arguments and the role are made from it, so they cannot disagree.
*/}}
{{- define "rollout-exporter.selection" -}}
{{- $candidates := list -}}
{{- $off := list -}}
{{- range (.Files.Get "files/kinds.yaml" | fromYaml).kinds -}}
  {{- $on := get $.Values.systems .system -}}
  {{- $on = kindIs "bool" $on | ternary $on $.Values.rbac.create -}}
  {{- if not $on }}{{ $off = append $off .system }}{{ end -}}
  {{- if and $on (or (not .onRequest) (has .name $.Values.kinds)) }}{{ $candidates = append $candidates . }}{{ end -}}
{{- end -}}
{{- $narrowed := not (empty .Values.kinds) -}}
{{- range .Values.customKinds -}}
  {{- /* Naming this kind's system must not bring back a built-in one of the same name that is off. */ -}}
  {{- $narrowed = or $narrowed (has .system $off) -}}
  {{- $resources := list -}}
  {{- $fits := true -}}
  {{- range list . .children .owner | compact -}}
    {{- $resources = append $resources (dict "group" .group "plural" (include "rollout-exporter.plural" .) "namespaced" (ne (.scope | default "") "Cluster")) -}}
    {{- $fits = and $fits (ne (.scope | default "") "Cluster") -}}
  {{- end -}}
  {{- $candidates = append $candidates (dict "name" (.name | default .kind) "system" .system "fitsInANamespace" $fits "resources" $resources) -}}
{{- end -}}

{{- $systems := list -}}
{{- $kinds := list -}}
{{- $groups := dict -}}
{{- $fixed := dict -}}
{{- range $candidates -}}
  {{- if and (or (not $.Values.kinds) (has .name $.Values.kinds)) (or (not $.Values.namespaces) .fitsInANamespace) -}}
    {{- $systems = append $systems .system -}}
    {{- $kinds = append $kinds .name -}}
    {{- range .resources -}}
      {{- if .namespace -}}
        {{- $_ := set $fixed .namespace (append (get $fixed .namespace | default list) (pick . "group" "plural") | uniq) -}}
      {{- else if or .namespaced (not $.Values.namespaces) -}}
        {{- /* That leaves out an optional resource with no namespace, which a Role cannot grant. */ -}}
        {{- $_ := set $groups .group (append (get $groups .group | default list) .plural | uniq | sortAlpha) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- range .Values.kinds -}}
  {{- if not (has . $kinds) -}}
    {{- fail (printf "kinds: %s is misspelt, belongs to a system that is off, or needs a cluster-wide read" .) -}}
  {{- end -}}
{{- end -}}
{{- if not $kinds -}}
  {{- fail "nothing to report: turn on one of `systems`, add `customKinds`, or clear `namespaces`" -}}
{{- end -}}
{{- dict "systems" ($systems | uniq | sortAlpha) "kinds" $kinds "narrowed" $narrowed "resources" $groups "fixedNamespaces" $fixed | toYaml -}}
{{- end -}}
