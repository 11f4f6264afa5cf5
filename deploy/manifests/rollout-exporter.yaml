# Generated from the Helm chart's defaults. Rewrite it with: UPDATE_GENERATED=1 tests/run deploy::generated
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "rollout-exporter"
  namespace: "rollout-exporter"
  labels:
    app.kubernetes.io/instance: rollout-exporter
    app.kubernetes.io/name: rollout-exporter
    app.kubernetes.io/version: 0.1.0
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "rollout-exporter"
  labels:
    app.kubernetes.io/instance: rollout-exporter
    app.kubernetes.io/name: rollout-exporter
    app.kubernetes.io/version: 0.1.0
rules:
  - apiGroups: [""]
    resources: ["nodes"]
    verbs: [list, watch]
  - apiGroups: ["addons.cluster.x-k8s.io"]
    resources: ["helmchartproxies","helmreleaseproxies"]
    verbs: [list, watch]
  - apiGroups: ["argoproj.io"]
    resources: ["applications","applicationsets","appprojects"]
    verbs: [list, watch]
  - apiGroups: ["cluster.x-k8s.io"]
    resources: ["clusters","machinedeployments","machines","machinesets"]
    verbs: [list, watch]
  - apiGroups: ["config.openshift.io"]
    resources: ["clusteroperators","clusterversions"]
    verbs: [list, watch]
  - apiGroups: ["config.projectsveltos.io"]
    resources: ["clusterprofiles","clusterpromotions","clustersummaries","profiles"]
    verbs: [list, watch]
  - apiGroups: ["controlplane.cluster.x-k8s.io"]
    resources: ["kubeadmcontrolplanes"]
    verbs: [list, watch]
  - apiGroups: ["eks.amazonaws.com"]
    resources: ["nodeclasses"]
    verbs: [list, watch]
  - apiGroups: ["fleet.cattle.io"]
    resources: ["bundledeployments","bundles","gitrepos"]
    verbs: [list, watch]
  - apiGroups: ["helm.toolkit.fluxcd.io"]
    resources: ["helmreleases"]
    verbs: [list, watch]
  - apiGroups: ["karpenter.azure.com"]
    resources: ["aksnodeclasses"]
    verbs: [list, watch]
  - apiGroups: ["karpenter.k8s.aws"]
    resources: ["ec2nodeclasses"]
    verbs: [list, watch]
  - apiGroups: ["karpenter.k8s.gcp"]
    resources: ["gcenodeclasses"]
    verbs: [list, watch]
  - apiGroups: ["karpenter.kwok.sh"]
    resources: ["kwoknodeclasses"]
    verbs: [list, watch]
  - apiGroups: ["karpenter.sh"]
    resources: ["nodeclaims","nodepools"]
    verbs: [list, watch]
  - apiGroups: ["kustomize.toolkit.fluxcd.io"]
    resources: ["kustomizations"]
    verbs: [list, watch]
  - apiGroups: ["lib.projectsveltos.io"]
    resources: ["sveltosclusters"]
    verbs: [list, watch]
  - apiGroups: ["machineconfiguration.openshift.io"]
    resources: ["machineconfignodes","machineconfigpools"]
    verbs: [list, watch]
  - apiGroups: ["rke.cattle.io"]
    resources: ["rkecontrolplanes"]
    verbs: [list, watch]
  - apiGroups: ["source.toolkit.fluxcd.io"]
    resources: ["buckets","gitrepositories","helmcharts","ocirepositories"]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "rollout-exporter"
  labels:
    app.kubernetes.io/instance: rollout-exporter
    app.kubernetes.io/name: rollout-exporter
    app.kubernetes.io/version: 0.1.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "rollout-exporter"
subjects:
  - kind: ServiceAccount
    name: "rollout-exporter"
    namespace: "rollout-exporter"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "rollout-exporter-default"
  namespace: "default"
  labels:
    app.kubernetes.io/instance: rollout-exporter
    app.kubernetes.io/name: rollout-exporter
    app.kubernetes.io/version: 0.1.0
  annotations:
    rollout-exporter/namespace: default
rules:
  - apiGroups: [""]
    resources: ["events"]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "rollout-exporter-default"
  namespace: "default"
  labels:
    app.kubernetes.io/instance: rollout-exporter
    app.kubernetes.io/name: rollout-exporter
    app.kubernetes.io/version: 0.1.0
  annotations:
    rollout-exporter/namespace: default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "rollout-exporter-default"
subjects:
  - kind: ServiceAccount
    name: "rollout-exporter"
    namespace: "rollout-exporter"
---
apiVersion: v1
kind: Service
metadata:
  name: "rollout-exporter"
  namespace: "rollout-exporter"
  labels:
    app.kubernetes.io/instance: rollout-exporter
    app.kubernetes.io/name: rollout-exporter
    app.kubernetes.io/version: 0.1.0
spec:
  type: ClusterIP
  selector:
    app.kubernetes.io/name: "rollout-exporter"
    app.kubernetes.io/instance: "rollout-exporter"
  ports:
    - name: metrics
      port: 9849
      targetPort: metrics
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "rollout-exporter"
  namespace: "rollout-exporter"
  labels:
    app.kubernetes.io/instance: rollout-exporter
    app.kubernetes.io/name: rollout-exporter
    app.kubernetes.io/version: 0.1.0
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: "rollout-exporter"
      app.kubernetes.io/instance: "rollout-exporter"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: rollout-exporter
        app.kubernetes.io/name: rollout-exporter
        app.kubernetes.io/version: 0.1.0
    spec:
      serviceAccountName: "rollout-exporter"
      automountServiceAccountToken: true
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: rollout-exporter
          image: "localhost/rollout-exporter:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - --systems=argo-cd,caaph,cluster-api,fleet,flux,karpenter,openshift,sveltos
          ports:
            - name: metrics
              containerPort: 9849
          livenessProbe:
            httpGet:
              path: /livez
              port: metrics
              scheme: HTTP
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet:
              path: /readyz
              port: metrics
              scheme: HTTP
            periodSeconds: 10
            timeoutSeconds: 10
          resources:
            limits:
              memory: 128Mi
            requests:
              cpu: 10m
              memory: 32Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: "rollout-exporter"
                    app.kubernetes.io/instance: "rollout-exporter"
