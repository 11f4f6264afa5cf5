apiVersion: v1
kind: Namespace
metadata:
  name: rollout-exporter
  labels:
    pod-security.kubernetes.io/enforce: restricted
