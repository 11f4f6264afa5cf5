# Generated from what the exporter watches. Rewrite it with: UPDATE_GENERATED=1 tests/run deploy::generated
kinds:
  - name: ClusterProfile
    system: sveltos
    fitsInANamespace: false
    resources:
      - {group: "config.projectsveltos.io", plural: clusterprofiles, namespaced: false}
      - {group: "config.projectsveltos.io", plural: profiles, namespaced: true}
      - {group: "config.projectsveltos.io", plural: clusterpromotions, namespaced: false}
      - {group: "config.projectsveltos.io", plural: clustersummaries, namespaced: true}
      - {group: "lib.projectsveltos.io", plural: sveltosclusters, namespaced: true}
      - {group: "cluster.x-k8s.io", plural: clusters, namespaced: true}
      - {group: "source.toolkit.fluxcd.io", plural: gitrepositories, namespaced: true}
      - {group: "source.toolkit.fluxcd.io", plural: ocirepositories, namespaced: true}
      - {group: "source.toolkit.fluxcd.io", plural: buckets, namespaced: true}
  - name: Profile
    system: sveltos
    fitsInANamespace: true
    resources:
      - {group: "config.projectsveltos.io", plural: profiles, namespaced: true}
      - {group: "config.projectsveltos.io", plural: clusterprofiles, namespaced: false}
      - {group: "config.projectsveltos.io", plural: clustersummaries, namespaced: true}
      - {group: "lib.projectsveltos.io", plural: sveltosclusters, namespaced: true}
      - {group: "cluster.x-k8s.io", plural: clusters, namespaced: true}
      - {group: "source.toolkit.fluxcd.io", plural: gitrepositories, namespaced: true}
      - {group: "source.toolkit.fluxcd.io", plural: ocirepositories, namespaced: true}
      - {group: "source.toolkit.fluxcd.io", plural: buckets, namespaced: true}
  - name: ClusterPromotion
    system: sveltos
    fitsInANamespace: false
    resources:
      - {group: "config.projectsveltos.io", plural: clusterpromotions, namespaced: false}
      - {group: "config.projectsveltos.io", plural: clusterprofiles, namespaced: false}
      - {group: "config.projectsveltos.io", plural: profiles, namespaced: true}
      - {group: "config.projectsveltos.io", plural: clustersummaries, namespaced: true}
      - {group: "lib.projectsveltos.io", plural: sveltosclusters, namespaced: true}
      - {group: "cluster.x-k8s.io", plural: clusters, namespaced: true}
      - {group: "source.toolkit.fluxcd.io", plural: gitrepositories, namespaced: true}
      - {group: "source.toolkit.fluxcd.io", plural: ocirepositories, namespaced: true}
      - {group: "source.toolkit.fluxcd.io", plural: buckets, namespaced: true}
  - name: NodePool
    system: karpenter
    fitsInANamespace: false
    resources:
      - {group: "karpenter.sh", plural: nodepools, namespaced: false}
      - {group: "karpenter.sh", plural: nodeclaims, namespaced: false}
      - {group: "", plural: nodes, namespaced: false}
      - {group: "", plural: events, namespaced: true, namespace: default}
      - {group: "", plural: events, namespaced: true, namespace: default}
      - {group: "karpenter.k8s.aws", plural: ec2nodeclasses, namespaced: false}
      - {group: "eks.amazonaws.com", plural: nodeclasses, namespaced: false}
      - {group: "karpenter.azure.com", plural: aksnodeclasses, namespaced: false}
      - {group: "karpenter.k8s.gcp", plural: gcenodeclasses, namespaced: false}
      - {group: "karpenter.kwok.sh", plural: kwoknodeclasses, namespaced: false}
  - name: HelmChartProxy
    system: caaph
    fitsInANamespace: true
    resources:
      - {group: "addons.cluster.x-k8s.io", plural: helmchartproxies, namespaced: true}
      - {group: "addons.cluster.x-k8s.io", plural: helmreleaseproxies, namespaced: true}
      - {group: "cluster.x-k8s.io", plural: clusters, namespaced: true}
  - name: ClusterVersion
    system: openshift
    fitsInANamespace: false
    resources:
      - {group: "config.openshift.io", plural: clusterversions, namespaced: false}
      - {group: "config.openshift.io", plural: clusteroperators, namespaced: false}
  - name: MachineConfigPool
    system: openshift
    fitsInANamespace: false
    resources:
      - {group: "machineconfiguration.openshift.io", plural: machineconfigpools, namespaced: false}
      - {group: "", plural: nodes, namespaced: false}
      - {group: "machineconfiguration.openshift.io", plural: machineconfignodes, namespaced: false}
      - {group: "config.openshift.io", plural: clusterversions, namespaced: false}
      - {group: "config.openshift.io", plural: clusteroperators, namespaced: false}
  - name: ClusterImport
    system: rancher
    fitsInANamespace: false
    resources:
      - {group: "management.cattle.io", plural: clusters, namespaced: false}
      - {group: "cluster.x-k8s.io", plural: clusters, namespaced: true}
      - {group: "", plural: namespaces, namespaced: false}
  - name: ClusterAgent
    system: rancher
    fitsInANamespace: false
    resources:
      - {group: "management.cattle.io", plural: clusters, namespaced: false}
      - {group: "management.cattle.io", plural: settings, namespaced: false}
  - name: MachineDeployment
    system: cluster-api
    fitsInANamespace: true
    resources:
      - {group: "cluster.x-k8s.io", plural: machinedeployments, namespaced: true}
      - {group: "cluster.x-k8s.io", plural: machines, namespaced: true}
      - {group: "cluster.x-k8s.io", plural: clusters, namespaced: true}
      - {group: "cluster.x-k8s.io", plural: machinesets, namespaced: true}
      - {group: "rke.cattle.io", plural: rkecontrolplanes, namespaced: true}
  - name: KubeadmControlPlane
    system: cluster-api
    fitsInANamespace: true
    resources:
      - {group: "controlplane.cluster.x-k8s.io", plural: kubeadmcontrolplanes, namespaced: true}
      - {group: "cluster.x-k8s.io", plural: machines, namespaced: true}
      - {group: "cluster.x-k8s.io", plural: clusters, namespaced: true}
  - name: GitRepository
    system: flux
    fitsInANamespace: true
    resources:
      - {group: "source.toolkit.fluxcd.io", plural: gitrepositories, namespaced: true}
      - {group: "source.toolkit.fluxcd.io", plural: ocirepositories, namespaced: true}
      - {group: "kustomize.toolkit.fluxcd.io", plural: kustomizations, namespaced: true}
      - {group: "helm.toolkit.fluxcd.io", plural: helmreleases, namespaced: true}
      - {group: "source.toolkit.fluxcd.io", plural: helmcharts, namespaced: true}
  - name: OCIRepository
    system: flux
    fitsInANamespace: true
    resources:
      - {group: "source.toolkit.fluxcd.io", plural: gitrepositories, namespaced: true}
      - {group: "source.toolkit.fluxcd.io", plural: ocirepositories, namespaced: true}
      - {group: "kustomize.toolkit.fluxcd.io", plural: kustomizations, namespaced: true}
      - {group: "helm.toolkit.fluxcd.io", plural: helmreleases, namespaced: true}
      - {group: "source.toolkit.fluxcd.io", plural: helmcharts, namespaced: true}
  - name: HelmRelease
    system: flux
    fitsInANamespace: true
    onRequest: true
    resources:
      - {group: "source.toolkit.fluxcd.io", plural: gitrepositories, namespaced: true}
      - {group: "source.toolkit.fluxcd.io", plural: ocirepositories, namespaced: true}
      - {group: "kustomize.toolkit.fluxcd.io", plural: kustomizations, namespaced: true}
      - {group: "helm.toolkit.fluxcd.io", plural: helmreleases, namespaced: true}
      - {group: "source.toolkit.fluxcd.io", plural: helmcharts, namespaced: true}
  - name: Bundle
    system: fleet
    fitsInANamespace: true
    resources:
      - {group: "fleet.cattle.io", plural: bundles, namespaced: true}
      - {group: "fleet.cattle.io", plural: bundledeployments, namespaced: true}
      - {group: "fleet.cattle.io", plural: gitrepos, namespaced: true}
  - name: ApplicationSet
    system: argo-cd
    fitsInANamespace: true
    resources:
      - {group: "argoproj.io", plural: applicationsets, namespaced: true}
      - {group: "argoproj.io", plural: applications, namespaced: true}
      - {group: "argoproj.io", plural: appprojects, namespaced: true}
  - name: Application
    system: argo-cd
    fitsInANamespace: true
    onRequest: true
    resources:
      - {group: "argoproj.io", plural: applications, namespaced: true}
      - {group: "argoproj.io", plural: appprojects, namespaced: true}
