apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
  labels: {patchsleuth/server: "true"}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: gateway}
  template:
    metadata:
      labels: {app.kubernetes.io/name: gateway}
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: gateway}
      containers:
        - name: patchsleuth
          args: [serve, gateway]
          env:
            - name: PATCHSLEUTH_REDIS_URL
              valueFrom:
                secretKeyRef: {name: redis, key: url}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {cpu: "2", memory: 4Gi}
          volumeMounts:
            - {name: identity, mountPath: /etc/patchsleuth/identity, readOnly: true}
            - {name: tokens, mountPath: /etc/patchsleuth/tokens, readOnly: true}
      volumes:
        - name: config
          configMap: {name: gateway}
        # What clients see. It can be replaced by a certificate for a public name.
        - name: tls
          secret: {secretName: public-tls}
        # What shards and agents see.
        - name: identity
          secret: {secretName: gateway-tls}
        - name: tokens
          secret: {secretName: tokens}
        # Copies of the advisory database, and the room that an import needs.
        - name: data
          emptyDir: {sizeLimit: 16Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: gateway
spec:
  selector: {app.kubernetes.io/name: gateway}
  ports:
    - {name: grpc, port: 7460}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: gateway
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: gateway}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gateway
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: gateway}
