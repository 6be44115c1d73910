# Servers with one GPU and one volume each. docs/deployment.md names the secrets to create.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: gradport
spec:
  serviceName: gradport
  replicas: 1
  selector:
    matchLabels: {app: gradport}
  template:
    metadata:
      labels: {app: gradport}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false  # Their variables would start with GRADPORT_, as the flags' do.
      imagePullSecrets:
        - name: gradport-registry
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: registry.example.org/gradport:0.2.0
          env:
            - {name: GRADPORT_DEVICE, value: gpu}
            - {name: GRADPORT_JOB_QUOTA, value: 90GiB}
            - {name: GRADPORT_TOKEN_FILE, value: /etc/gradport/tokens}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: health, containerPort: 50052}
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {nvidia.com/gpu: 1}
          startupProbe:
            grpc: {port: 50052}
            periodSeconds: 2
            failureThreshold: 90
          readinessProbe:
            grpc: {port: 50052, service: gradport.v1.Gradport}
          livenessProbe:
            grpc: {port: 50052}
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/gradport}
            - {name: access, mountPath: /etc/gradport, readOnly: true}
      volumes:
        - name: access
          secret: {secretName: gradport-access}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 100Gi}
---
# Headless, so that a client can name one server: gradport-0.gradport:50051.
apiVersion: v1
kind: Service
metadata:
  name: gradport
spec:
  clusterIP: None
  selector: {app: gradport}
  ports:
    - {name: grpc, port: 50051, appProtocol: grpc}
---
# Only pods with this label may reach the servers.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: gradport
spec:
  podSelector:
    matchLabels: {app: gradport}
  ingress:
    - from:
        - podSelector:
            matchLabels: {gradport-client: "true"}
      ports:
        - port: 50051
