# The page and its training jobs.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tvnn-web
spec:
  # One process owns the job queue, so the old pod stops before the new one starts.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: tvnn-web
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tvnn-web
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
      containers:
        - name: web
          image: tvnn-train
          args: [serve, forecast, --host, 0.0.0.0, --port, "8000",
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
            requests: {cpu: "1", memory: 2Gi}
            limits: {cpu: "2", memory: 6Gi}
          startupProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /livez, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          # Not /readyz: if every model is damaged, this is where a new one is trained.
          readinessProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: store, mountPath: /store}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: store
          persistentVolumeClaim: {claimName: tvnn-store}
        - name: tmp
          emptyDir: {sizeLimit: 8Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: tvnn-web
spec:
  selector:
    app.kubernetes.io/name: tvnn-web
  ports:
    - name: http
      port: 8000
      targetPort: http
