apiVersion: apps/v1
kind: Deployment
metadata:
  name: tvnn-pattern
  namespace: tvnn
spec:
  template:
    spec:
      # The image is built on vLLM's x86-64 release.
      nodeSelector:
        kubernetes.io/arch: amd64
      containers:
        - name: gateway
          env:
            # On two cores, a pretrained base takes seconds over a long prompt.
            - {name: TVNN_VLLM_TIMEOUT, value: "15"}
