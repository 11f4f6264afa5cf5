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
{{ include "rollout-exporter.metadata" (dict "root" . "annotations" .Values.annotations) }}
spec:
  replicas: {{ .Values.replicaCount }}
  {{- if not (kindIs "invalid" .Values.revisionHistoryLimit) }}
  revisionHistoryLimit: {{ .Values.revisionHistoryLimit }}
  {{- end }}
  {{- with .Values.strategy }}
  strategy: {{- toYaml . | nindent 4 }}
  {{- end }}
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
          image: {{ include "rollout-exporter.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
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
      {{- $pullSecrets := .Values.imagePullSecrets | default list }}
      {{- range dig "imagePullSecrets" list (.Values.global | default dict) }}
        {{- $pullSecrets = append $pullSecrets (kindIs "string" . | ternary (dict "name" .) .) }}
      {{- end }}
      {{- with $pullSecrets }}
      imagePullSecrets: {{- uniq . | toYaml | nindent 8 }}
      {{- end }}
      {{- range $field := list "priorityClassName" "dnsPolicy" "dnsConfig" "hostAliases" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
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
