apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rollout-exporter
resources:
  - namespace.yaml
  - rollout-exporter.yaml
images:
  - name: localhost/rollout-exporter
    # Where you pushed the image.
    newName: localhost/rollout-exporter
# Karpenter's Events are in the namespace `default`, so the Role for them must stay there.
replacements:
  - source: {kind: Role, fieldPath: metadata.annotations.rollout-exporter/namespace}
    targets:
      - {select: {kind: Role}, fieldPaths: [metadata.namespace]}
      - {select: {kind: RoleBinding}, fieldPaths: [metadata.namespace]}
