{{- $selection := include "rollout-exporter.selection" . | fromYaml }}
{{- $web := .Values.webConfig }}
{{- if and (or $web.tls $web.clientCertificates) (not (and $web.existingSecret $web.tls)) }}
  {{- fail "webConfig.clientCertificates needs webConfig.tls, which needs webConfig.existingSecret" }}
{{- end }}
{{- $annotations := deepCopy (.Values.podAnnotations | default dict) }}
{{- $volumes := .Values.extraVolumes | default list }}
{{- $mounts := .Values.extraVolumeMounts | default list }}
{{- if .Values.customKinds }}
  {{- /* The file is read once, so a change must restart the pods. */}}
  {{- $_ := set $annotations "checksum/config" (include "rollout-exporter.config" . | sha256sum) }}
  {{- $volumes = append $volumes (dict "name" "config" "configMap" (dict "name" (include "rollout-exporter.fullname" .))) }}
  {{- $mounts = append $mounts (dict "name" "config" "mountPath" "/etc/rollout-exporter/config" "readOnly" true) }}
{{- end }}
{{- if $web.existingSecret }}
  {{- $volumes = append $volumes (dict "name" "web" "secret" (dict "secretName" $web.existingSecret)) }}
  {{- $mounts = append $mounts (dict "name" "web" "mountPath" "/etc/rollout-exporter/web" "readOnly" true) }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
{{ include "rollout-exporter.metadata" (dict "root" .) }}
spec:
  replicas: {{ .Values.replicaCount }}
  selector:
    matchLabels: {{- include "rollout-exporter.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "rollout-exporter.labels" (list . .Values.podLabels) | nindent 8 }}
      {{- with $annotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "rollout-exporter.serviceAccountName" . | quote }}
      automountServiceAccountToken: true
      enableServiceLinks: false
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: rollout-exporter
          {{- with .Values.image }}
          {{- $tag := kindIs "float64" .tag | ternary (int64 .tag) .tag | default $.Chart.AppVersion }}
          image: "{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ $tag }}{{ end }}"
          imagePullPolicy: {{ .pullPolicy }}
          {{- end }}
          args:
            - --systems={{ join "," $selection.systems }}
            {{- if $selection.narrowed }}
            - --kinds={{ join "," $selection.kinds }}
            {{- end }}
            {{- range .Values.namespaces }}
            - --namespace={{ . }}
            {{- end }}
            {{- if .Values.explainDrains }}
            - --explain-drains
            {{- end }}
            {{- with .Values.labelAllowlist }}
            - --label-allowlist={{ join "," . }}
            {{- end }}
            {{- if .Values.customKinds }}
            - --config=/etc/rollout-exporter/config/kinds.yaml
            {{- end }}
            {{- if $web.existingSecret }}
            - --web.config.file=/etc/rollout-exporter/web/{{ $web.key }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with .Values.extraEnv }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: metrics
              containerPort: 9849
          livenessProbe: {{- include "rollout-exporter.probe" (list . "/livez" .Values.livenessProbe) | nindent 12 }}
          readinessProbe: {{- include "rollout-exporter.probe" (list . "/readyz" .Values.readinessProbe) | nindent 12 }}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext: {{- toYaml .Values.securityContext | nindent 12 }}
          {{- with $mounts }}
          volumeMounts: {{- toYaml . | nindent 12 }}
          {{- end }}
      {{- with $volumes }}
      volumes: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if not .Values.affinity }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- include "rollout-exporter.selectorLabels" . | nindent 20 }}
      {{- end }}
