apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tvnn
labels:
  - pairs:
      app.kubernetes.io/part-of: tvnn
    includeTemplates: true
resources:
  - job.yaml
configMapGenerator:
  - name: tvnn-datasets
    files:
      - datasets.txt
      - train_index.py
replacements:
  - source: {kind: Job, fieldPath: spec.completions}
    targets:
      - select: {kind: Job}
        fieldPaths:
          - spec.template.spec.containers.[name=train].env.[name=JOB_COMPLETIONS].value
images:
  - name: tvnn-train
    newTag: 0.1.0
