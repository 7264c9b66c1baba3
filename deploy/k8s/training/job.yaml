# Trains line N of datasets.txt at index N. A model is published whole or not at all, so an index
# may be killed, retried or run twice.
apiVersion: batch/v1
kind: Job
metadata:
  name: tvnn-train
spec:
  completionMode: Indexed
  # The number of data sets in datasets.txt.
  completions: 2
  parallelism: 4
  backoffLimitPerIndex: 2
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - {type: DisruptionTarget, status: "True"}
      # Exit status 2 is bad input, which no retry mends. The other indexes go on.
      - action: FailIndex
        onExitCodes: {containerName: train, operator: In, values: [2]}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tvnn-train
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      # Else each Service adds variables such as TVNN_PATTERN_PORT, in the space of our settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 5
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: train
          image: tvnn-train
          command: [python, /etc/tvnn/train_index.py, /etc/tvnn/datasets.txt]
          workingDir: /data
          env:
            # The kustomization copies `completions` here.
            - {name: JOB_COMPLETIONS, value: "0"}
            - name: OMP_NUM_THREADS
              valueFrom:
                resourceFieldRef: {resource: limits.cpu}
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {cpu: "2", memory: 6Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: store, mountPath: /store}
            - {name: data, mountPath: /data, readOnly: true}
            - {name: datasets, mountPath: /etc/tvnn, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: store
          persistentVolumeClaim: {claimName: tvnn-store}
        - name: data
          persistentVolumeClaim: {claimName: tvnn-data, readOnly: true}
        - name: datasets
          configMap: {name: tvnn-datasets}
        - name: tmp
          emptyDir: {sizeLimit: 4Gi}
