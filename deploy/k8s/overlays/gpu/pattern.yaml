apiVersion: apps/v1
kind: Deployment
metadata:
  name: tvnn-pattern
  namespace: tvnn
  labels:
    processor: gpu
spec:
  # A new pod would wait for ever for the GPU that the old one holds. With a GPU to spare, remove
  # this, and rollouts interrupt nothing.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  template:
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: gateway
          env:
            # CUDA images ask for every GPU of the node, and the gateway needs none.
            - {name: NVIDIA_VISIBLE_DEVICES, value: void}
        - name: vllm
          resources:
            # Feeding the GPU takes about one core, which is what the autoscaler watches.
            requests: {cpu: "1", memory: 8Gi}
            limits: {memory: 12Gi, nvidia.com/gpu: 1}
