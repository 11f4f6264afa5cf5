apiVersion: v2
name: rollout-exporter
description: A Prometheus exporter that tells whether a change has reached every cluster or node
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [prometheus, exporter, rollout, monitoring]
