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
