apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: qdrant
spec:
  serviceName: qdrant
  selector:
    matchLabels: {app.kubernetes.io/name: qdrant}
  template:
    metadata:
      labels: {app.kubernetes.io/name: qdrant}
    spec:
      containers:
        - name: qdrant
          image: qdrant/qdrant:v1.19.0-unprivileged
          env:
            - {name: QDRANT__STORAGE__STORAGE_PATH, value: /data/storage}
            - {name: QDRANT__STORAGE__SNAPSHOTS_PATH, value: /data/snapshots}
            - {name: QDRANT_INIT_FILE_PATH, value: /data/initialized}
            - {name: QDRANT__TELEMETRY_DISABLED, value: "true"}
            - name: QDRANT__SERVICE__API_KEY
              valueFrom:
                secretKeyRef: {name: qdrant, key: key}
          ports:
            - {name: http, containerPort: 6333}
            - {name: grpc, containerPort: 6334}
          startupProbe:
            httpGet: {path: /livez, port: http}
            failureThreshold: 90
          readinessProbe:
            httpGet: {path: /readyz, port: http}
          livenessProbe:
            httpGet: {path: /livez, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 2Gi}
            limits: {cpu: "4", memory: 16Gi}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 200Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: qdrant
spec:
  selector: {app.kubernetes.io/name: qdrant}
  ports:
    - {name: grpc, port: 6334}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: qdrant
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: qdrant}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: qdrant
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: qdrant}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {matchLabels: {app.kubernetes.io/name: shard}}
      ports: [{port: 6334}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: shard-to-qdrant
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: shard}
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector: {matchLabels: {app.kubernetes.io/name: qdrant}}
      ports: [{port: 6334}]
