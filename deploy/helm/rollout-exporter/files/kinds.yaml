# Generated from what the exporter watches. Rewrite it with: UPDATE_GENERATED=1 tests/run deploy::generated
kinds:
  - name: ClusterProfile
    system: sveltos
    fitsInANamespace: false
    resources:
      - {group: "config.projectsveltos.io", plural: clusterprofiles}
      - {group: "config.projectsveltos.io", plural: clustersummaries}
      - {group: "lib.projectsveltos.io", plural: sveltosclusters}
      - {group: "cluster.x-k8s.io", plural: clusters}
  - name: Profile
    system: sveltos
    fitsInANamespace: true
    resources:
      - {group: "config.projectsveltos.io", plural: profiles}
      - {group: "config.projectsveltos.io", plural: clustersummaries}
      - {group: "lib.projectsveltos.io", plural: sveltosclusters}
      - {group: "cluster.x-k8s.io", plural: clusters}
  - name: NodePool
    system: karpenter
    fitsInANamespace: false
    resources:
      - {group: "karpenter.sh", plural: nodepools}
      - {group: "karpenter.sh", plural: nodeclaims}
      - {group: "", plural: nodes}
  - name: HelmChartProxy
    system: caaph
    fitsInANamespace: true
    resources:
      - {group: "addons.cluster.x-k8s.io", plural: helmchartproxies}
      - {group: "addons.cluster.x-k8s.io", plural: helmreleaseproxies}
      - {group: "cluster.x-k8s.io", plural: clusters}
  - name: ClusterVersion
    system: openshift
    fitsInANamespace: false
    resources:
      - {group: "config.openshift.io", plural: clusterversions}
      - {group: "config.openshift.io", plural: clusteroperators}
  - name: MachineConfigPool
    system: openshift
    fitsInANamespace: false
    resources:
      - {group: "machineconfiguration.openshift.io", plural: machineconfigpools}
  - name: ClusterImport
    system: rancher
    fitsInANamespace: false
    resources:
      - {group: "management.cattle.io", plural: clusters}
      - {group: "cluster.x-k8s.io", plural: clusters}
      - {group: "", plural: namespaces}
  - name: ClusterAgent
    system: rancher
    fitsInANamespace: false
    resources:
      - {group: "management.cattle.io", plural: clusters}
      - {group: "management.cattle.io", plural: settings}
  - name: MachineDeployment
    system: cluster-api
    fitsInANamespace: true
    resources:
      - {group: "cluster.x-k8s.io", plural: machinedeployments}
      - {group: "cluster.x-k8s.io", plural: machines}
      - {group: "cluster.x-k8s.io", plural: clusters}
  - name: KubeadmControlPlane
    system: cluster-api
    fitsInANamespace: true
    resources:
      - {group: "controlplane.cluster.x-k8s.io", plural: kubeadmcontrolplanes}
      - {group: "cluster.x-k8s.io", plural: machines}
      - {group: "cluster.x-k8s.io", plural: clusters}
  - name: Bundle
    system: fleet
    fitsInANamespace: true
    resources:
      - {group: "fleet.cattle.io", plural: bundles}
