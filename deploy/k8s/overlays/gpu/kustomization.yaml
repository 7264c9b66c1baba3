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
# Turns the tag's `cpu` into `gpu`. An `images` entry would go by the image's name, and so would
# miss it once the base has given it a `newName`.
replacements:
  - source: {kind: Deployment, name: tvnn-pattern, fieldPath: metadata.labels.processor}
    targets:
      - select: {kind: Deployment, name: tvnn-pattern}
        fieldPaths: [spec.template.spec.containers.*.image]
        options: {delimiter: ":0.1.0-", index: 1}
