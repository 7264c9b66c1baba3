apiVersion: v1
kind: Namespace
metadata:
  name: tvnn
  labels:
    pod-security.kubernetes.io/enforce: restricted
    # `enforce` looks at pods alone; `warn` also speaks up when a Deployment or Job is applied.
    pod-security.kubernetes.io/warn: restricted
