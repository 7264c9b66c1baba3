# The pattern API. Each gateway shares a pod with its own vLLM, so a rollout replaces both at once,
# and vLLM can listen on loopback: private even in a cluster that enforces no network policy.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tvnn-pattern
spec:
  # No `replicas`: the autoscaler owns it.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  progressDeadlineSeconds: 1800
  selector:
    matchLabels:
      app.kubernetes.io/name: tvnn-pattern
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tvnn-pattern
    spec:
      automountServiceAccountToken: false
      # Else each Service adds variables such as TVNN_PATTERN_PORT, in the space of our settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: tvnn-pattern
      containers:
        - name: gateway
          image: tvnn-pattern
          args: [serve, pattern, --host, 0.0.0.0, --port, "8001",
                 --vllm-url, "http://127.0.0.1:8002"]
          ports:
            - {name: http, containerPort: 8001}
          env:
            - name: TVNN_API_KEYS
              valueFrom:
                secretKeyRef: {name: tvnn-keys, key: TVNN_API_KEYS}
            # After SIGTERM, keep accepting while the cluster takes this pod out of its Service.
            - {name: TVNN_DRAIN_SECONDS, value: "5"}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {cpu: "1", memory: 1Gi}
          startupProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /livez, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: store, mountPath: /store, readOnly: true}
            - {name: tmp, mountPath: /tmp}
        - name: vllm
          image: tvnn-pattern
          args: [vllm, --host, 127.0.0.1, --port, "8002"]
          envFrom:
            - configMapRef: {name: tvnn-classifier}
          env:
            # Unbound, vLLM would size its threads by the node, not by these limits.
            - {name: VLLM_CPU_OMP_THREADS_BIND, value: nobind}
            - name: OMP_NUM_THREADS
              valueFrom:
                resourceFieldRef: {resource: limits.cpu}
          resources:
            requests: {cpu: "2", memory: 6Gi}
            limits: {cpu: "2", memory: 8Gi}
          # The kubelet cannot reach loopback, so these probes run inside the container.
          startupProbe:
            exec: {command: [tvnn-probe, "8002", /health]}
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            exec: {command: [tvnn-probe, "8002", /health]}
            timeoutSeconds: 5
            failureThreshold: 6
          # Both containers are told to stop at once: outlast the gateway's last requests.
          lifecycle:
            preStop:
              exec: {command: [sleep, "26"]}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: store, mountPath: /store, readOnly: true}
            - {name: vllm-tmp, mountPath: /tmp}
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        - name: store
          persistentVolumeClaim: {claimName: tvnn-store, readOnly: true}
        - name: tmp
          emptyDir: {sizeLimit: 1Gi}
        - name: vllm-tmp
          emptyDir: {sizeLimit: 4Gi}
        - name: shared-memory
          emptyDir: {medium: Memory, sizeLimit: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: tvnn-pattern
spec:
  selector:
    app.kubernetes.io/name: tvnn-pattern
  ports:
    - name: http
      port: 8001
      targetPort: http
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: tvnn-pattern
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: tvnn-pattern}
  minReplicas: 1
  maxReplicas: 4
  metrics:
    - type: ContainerResource
      containerResource:
        name: cpu
        container: vllm
        target: {type: Utilization, averageUtilization: 70}
  behavior:
    # vLLM is busy while it starts; that must not count as load and start yet more replicas.
    scaleUp:
      stabilizationWindowSeconds: 120
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tvnn-pattern
spec:
  maxUnavailable: 1
  # A pod with no sound model is not ready, and must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: tvnn-pattern
