image:
  # Where you pushed the image.
  repository: localhost/rollout-exporter
  # Defaults to the chart's appVersion.
  tag: ""
  # sha256:..., which wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The systems to report. The role may list and watch just what these need.
# A system that is on but not installed costs nothing; one that is off raises no alert.
systems:
  caaph: true
  cluster-api: true
  fleet: true
  karpenter: true
  openshift: true
  # Rancher's cluster objects can hold credentials for the clusters that it manages. The exporter
  # keeps none of them, but whoever has its token can read them.
  rancher: false
  sveltos: true
# Narrows those systems to these kinds, such as [NodePool, ClusterProfile].
kinds: []
# Reads only these namespaces, with a Role in each. Kinds that need a cluster-wide read are left out.
namespaces: []
# Names the pods and budgets that block a drain. The role then lists every pod, which exposes their specs.
explainDrains: false
# Kinds of your own: the `kinds` list of a --config file. The role grows to match.
customKinds: []
# Object labels to show in fleet_rollout_labels, and to put on alerts for routing.
labelAllowlist: []
# Further flags, such as [--progress-deadline=NodePool=4h, --log.format=json].
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# TLS and basic auth. The Secret is mounted at /etc/rollout-exporter/web, so it can hold certificates too.
webConfig:
  existingSecret: ""
  # The key of the exporter-toolkit file in that Secret.
  key: web-config.yaml
  # Whether that file turns on TLS. Probes and the ServiceMonitor then use HTTPS.
  tls: false
  # Whether it requires client certificates. The kubelet has none, so probes then only open a connection.
  clientCertificates: false

rbac:
  create: true
serviceAccount:
  create: true
  # Defaults to the release's full name.
  name: ""
  annotations: {}

nameOverride: ""
fullnameOverride: ""
# On every object.
commonLabels: {}

# Each replica watches and judges by itself. The alerts and dashboards count them once.
replicaCount: 1
resources:
  requests:
    cpu: 10m
    memory: 32Mi
  limits:
    memory: 128Mi
podAnnotations: {}
podLabels: {}
# No user id is set: the image has a numeric one, and OpenShift assigns its own.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
# Timing only; the chart sets what is probed.
livenessProbe:
  periodSeconds: 20
  timeoutSeconds: 10
readinessProbe:
  periodSeconds: 10
  timeoutSeconds: 10
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
# By default, replicas prefer different nodes.
affinity: {}
topologySpreadConstraints: []

service:
  type: ClusterIP
  port: 9849
  annotations: {}

podDisruptionBudget:
  enabled: false
  maxUnavailable: 1

networkPolicy:
  enabled: false
  # The peers that may reach the exporter's port. Empty allows any.
  from: []
  # The exporter calls only the API server, whose address differs between clusters.
  egress:
    - ports:
        - {protocol: TCP, port: 443}
        - {protocol: TCP, port: 6443}

serviceMonitor:
  enabled: false
  # kube-prometheus-stack selects only objects labelled with its own release: {release: <its name>}.
  labels: {}
  interval: 30s
  scrapeTimeout: 10s
  # These four are passed to the endpoint as they are.
  tlsConfig: {}
  basicAuth: {}
  relabelings: []
  metricRelabelings: []

prometheusRule:
  enabled: false
  # As for the ServiceMonitor.
  labels: {}
  # On every alert.
  alertLabels: {}
  # Where you serve docs/runbooks. Gives each alert a runbook_url.
  runbookBaseUrl: ""
  # By alert name, for example:
  #   RolloutHeldTooLong: {enabled: false}
  #   RolloutFailing: {severity: critical, for: 30m}
  alerts: {}

# One ConfigMap for each dashboard, for Grafana's sidecar.
dashboards:
  enabled: false
  # Defaults to the release's namespace.
  namespace: ""
  labels:
    grafana_dashboard: "1"
  annotations: {}
