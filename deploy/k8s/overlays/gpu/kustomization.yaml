apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
patches:
  - path: pattern.yaml
  # Each replica holds a whole GPU.
  - target: {kind: HorizontalPodAutoscaler, name: tvnn-pattern}
    patch: |
      - {op: replace, path: /spec/maxReplicas, value: 2}
images:
  - name: tvnn-pattern
    newTag: 0.1.0-gpu
