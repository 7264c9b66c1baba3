apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
patches:
  - path: pattern.yaml
  # With no GPU to pay for, keep a second replica, so that a node's drain interrupts nothing.
  - target: {kind: HorizontalPodAutoscaler, name: tvnn-pattern}
    patch: |
      - {op: replace, path: /spec/minReplicas, value: 2}
