# Build the Dockerfile's image, push it to a registry that the cluster can pull from, and set image below. Then run:
#   kubectl create secret generic sakia --from-literal=key="$(openssl rand -hex 32)" \
#     --from-literal=tokens="operator operate $(openssl rand -hex 16)"
#   kubectl apply -f kubernetes.yaml
# For more than one replica, give --state a postgres:// URL.
apiVersion: v1
kind: ConfigMap
metadata: {name: sakia-routes}
data:
  application.properties: |
    camel.component.kafka.brokers=kafka:9092
  lab.yaml: |
    - from:
        uri: kafka:clinical.lab.results
        steps:
          - wireTap: {id: WT-LAB-01, uri: "kafka:obs.clinical.lab.results", redact: phi, delivery: durable}
          - to: kafka:emr.lab.results.inbound
---
apiVersion: v1
kind: Service
metadata: {name: sakia}
spec:
  clusterIP: None
  # An instance with a stuck lane is not ready, and that is when its console and metrics are needed.
  publishNotReadyAddresses: true
  selector: {app: sakia}
  ports: [{name: admin, port: 8080}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: sakia}
spec:
  serviceName: sakia
  replicas: 1
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: sakia}}
  template:
    metadata: {labels: {app: sakia}}
    spec:
      terminationGracePeriodSeconds: 30
      securityContext: {runAsNonRoot: true, fsGroup: 65532, fsGroupChangePolicy: OnRootMismatch, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: sakia
          image: sakia:latest
          imagePullPolicy: IfNotPresent
          args: [run, /routes, --state, /state/sakia, --admin, "0.0.0.0:8080", --admin-tokens, /secrets/tokens, --admin-host, sakia]
          env: [{name: SAKIA_KEY_FILE, value: /secrets/key}]
          ports: [{name: admin, containerPort: 8080}]
          livenessProbe: {httpGet: {path: /healthz, port: admin}, periodSeconds: 10, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: admin}, periodSeconds: 5, timeoutSeconds: 5}
          resources: {requests: {cpu: 250m, memory: 256Mi}, limits: {memory: 1Gi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: routes, mountPath: /routes, readOnly: true}
            - {name: secrets, mountPath: /secrets, readOnly: true}
            - {name: state, mountPath: /state}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: routes, configMap: {name: sakia-routes}}
        - {name: secrets, secret: {secretName: sakia}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 20Gi}}}
