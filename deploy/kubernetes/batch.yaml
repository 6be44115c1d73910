# `gradport batch` in eight shards. The claim holds the inputs and the results, and every node must
# be able to write to it. Afterwards, run `gradport batch merge /work/run` wherever it is mounted.
apiVersion: batch/v1
kind: Job
metadata:
  name: gradport-batch
spec:
  completionMode: Indexed
  completions: 8
  parallelism: 4
  backoffLimit: 24
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets:
        - name: gradport-registry
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: shard
          image: registry.example.org/gradport:0.2.0
          workingDir: /work
          command: [tini, --, gradport, batch, --device, gpu]
          args: [model.gp, --inputs, table.csv, --points, points.npy, --out, run]
          env:
            - {name: GRADPORT_SHARDS, value: "8"}  # As `completions`.
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {nvidia.com/gpu: 1}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: work, mountPath: /work}
      volumes:
        - name: work
          persistentVolumeClaim: {claimName: gradport-work}
