# docs/operations.md says what to fill in. The pods meet the Pod Security Standard `restricted`.
apiVersion: v1
kind: ConfigMap
metadata:
  name: toolyard
data:
  toolyard.toml: |
    [server]
    public_url = "https://tools.example.com"
    trusted_proxies = [] # the ingress controller's network
    drain_delay = "5s"
---
# Each pod keeps its disk, because an MCP server's data is on the node that runs it.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: toolyard
spec:
  replicas: 3
  serviceName: toolyard
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app: toolyard }
  template:
    metadata:
      labels: { app: toolyard }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The pause container then reaps what a killed tool leaves.
      shareProcessNamespace: true
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 7411
        runAsGroup: 7411
        fsGroup: 7411
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: toolyard
          image: toolyard:0.1.0
          args: [serve, "--listen=0.0.0.0:7411", "--metrics=0.0.0.0:7412", "--node-address=$(POD_IP):7413"]
          envFrom:
            - secretRef: { name: toolyard }
          env:
            - { name: TOOLYARD_HOME, value: /home/toolyard }
            - name: POD_IP
              valueFrom:
                fieldRef: { fieldPath: status.podIP }
          ports:
            - { name: http, containerPort: 7411 }
            - { name: metrics, containerPort: 7412 }
            - { name: nodes, containerPort: 7413 }
          startupProbe:
            httpGet: { path: /livez, port: http }
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /livez, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
            timeoutSeconds: 3
          resources:
            requests: { cpu: "1", memory: 2Gi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data, subPath: data }
            - { name: data, mountPath: /home/toolyard, subPath: home }
            - { name: settings, mountPath: /home/toolyard/toolyard.toml, subPath: toolyard.toml }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: settings
          configMap: { name: toolyard }
        - name: tmp
          emptyDir: { sizeLimit: 4Gi }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 20Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: toolyard
spec:
  selector: { app: toolyard }
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: toolyard
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: toolyard }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: toolyard
spec:
  podSelector:
    matchLabels: { app: toolyard }
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: http }]
    - ports: [{ port: metrics }]
      from:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: monitoring }
    - ports: [{ port: nodes }]
      from:
        - podSelector:
            matchLabels: { app: toolyard }
