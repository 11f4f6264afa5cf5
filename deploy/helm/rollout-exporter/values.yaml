# For a parent chart. These win over image.registry, and add to imagePullSecrets.
global:
  imageRegistry: ""
  imagePullSecrets: []

image:
  # Replaces the host in the repository, if that has one.
  registry: ""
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
# Left null, a system is on if the chart makes the role, so that an upgrade does not outgrow a role of your own.
systems:
  argo-cd: null
  caaph: true
  cluster-api: true
  fleet: true
  flux: null
  karpenter: true
  openshift: true
  # Rancher's cluster objects can hold credentials for the clusters that it manages. The exporter
  # keeps none of them, but whoever has its token can read them.
  rancher: false
  sveltos: true
# Narrows those systems to these kinds, such as [NodePool, ClusterProfile]. Application and HelmRelease are
# reported only when they are listed.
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
# Defaults to the release's namespace.
namespaceOverride: ""
# On every object.
commonLabels: {}

# Each replica watches and judges by itself. The alerts and dashboards count them once.
replicaCount: 1
# Of the Deployment. Kubernetes's defaults apply to those that are empty.
annotations: {}
revisionHistoryLimit: null
strategy: {}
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
dnsPolicy: ""
dnsConfig: {}
hostAliases: []
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
# By default, replicas prefer different nodes.
affinity: {}
topologySpreadConstraints: []

service:
  type: ClusterIP
  port: 9849
  labels: {}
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

# The label that tells your clusters' exporters apart, for the alerts and the dashboards.
clusterLabel: cluster
# Where people open Grafana. Each alert then links to its runbook and to its dashboard.
grafanaUrl: ""
# Where people open the status page. Each alert then links to its rollout. {cluster} stands for the cluster's name.
externalUrl: ""

serviceMonitor:
  enabled: false
  # Defaults to the exporter's namespace.
  namespace: ""
  annotations: {}
  # kube-prometheus-stack selects only objects labelled with its own release: {release: <its name>}.
  labels: {}
  interval: 30s
  scrapeTimeout: 10s
  # The rest are passed on as they are, unless empty. The operator's API reference explains them.
  jobLabel: ""
  targetLabels: []
  podTargetLabels: []
  sampleLimit: 0
  targetLimit: 0
  labelLimit: 0
  labelNameLengthLimit: 0
  labelValueLengthLimit: 0
  honorLabels: false
  proxyUrl: ""
  tlsConfig: {}
  basicAuth: {}
  relabelings: []
  metricRelabelings: []

prometheusRule:
  enabled: false
  # As for the ServiceMonitor.
  namespace: ""
  labels: {}
  annotations: {}
  # On every alert.
  alertLabels: {}
  alertAnnotations: {}
  # Where you serve docs/runbooks, if runbook_url should lead there and not to Grafana.
  runbookBaseUrl: ""
  # By alert name, for example:
  #   RolloutHeldTooLong: {enabled: false}
  #   RolloutFailing: {severity: critical, for: 30m, labels: {team: sre}, annotations: {owner: sre}}
  alerts: {}

# One ConfigMap for each dashboard, for Grafana's sidecar.
dashboards:
  enabled: false
  # Defaults to the exporter's namespace.
  namespace: ""
  labels:
    grafana_dashboard: "1"
  annotations: {}
