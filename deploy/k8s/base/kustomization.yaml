apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tvnn
labels:
  - pairs:
      app.kubernetes.io/part-of: tvnn
    includeTemplates: true
resources:
  - namespace.yaml
  - store.yaml
  - forecast.yaml
  - web.yaml
  - pattern.yaml
  - network.yaml
# A changed value changes the ConfigMap's name, which rolls the pattern pods.
configMapGenerator:
  - name: tvnn-classifier
    literals:
      # The classifier that vLLM serves: the built-in one, until you put your own NAME@VERSION here.
      - TVNN_MODEL=tvnn/patterns
images:
  - name: tvnn-forecast
    newTag: 0.1.0
  - name: tvnn-train
    newTag: 0.1.0
  - name: tvnn-pattern
    newTag: 0.1.0-cpu
