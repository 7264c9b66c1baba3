# The forecast API. Its replicas only read the store.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tvnn-forecast
spec:
  # No `replicas`: the autoscaler owns it.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: tvnn-forecast
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tvnn-forecast
    spec:
      automountServiceAccountToken: false
      # Else each Service adds variables such as TVNN_PATTERN_PORT, in the space of our settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 35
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
              app.kubernetes.io/name: tvnn-forecast
      containers:
        - name: forecast
          image: tvnn-forecast
          args: [serve, forecast, --host, 0.0.0.0, --port, "8000", --no-page,
                 --pattern-url, "http://tvnn-pattern:8001"]
          ports:
            - {name: http, containerPort: 8000}
          env:
            - name: TVNN_API_KEYS
              valueFrom:
                secretKeyRef: {name: tvnn-keys, key: TVNN_API_KEYS}
            # After SIGTERM, keep accepting while the cluster takes this pod out of its Service.
            - {name: TVNN_DRAIN_SECONDS, value: "5"}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {cpu: "1", memory: 2Gi}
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
      volumes:
        - name: store
          persistentVolumeClaim: {claimName: tvnn-store, readOnly: true}
        - name: tmp
          emptyDir: {sizeLimit: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: tvnn-forecast
spec:
  selector:
    app.kubernetes.io/name: tvnn-forecast
  ports:
    - name: http
      port: 8000
      targetPort: http
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: tvnn-forecast
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: tvnn-forecast}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 80}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tvnn-forecast
spec:
  maxUnavailable: 1
  # A pod with no sound model is not ready, and must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: tvnn-forecast
