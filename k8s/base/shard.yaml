apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: shard
  labels: {patchsleuth/server: "true"}
spec:
  replicas: 3
  serviceName: shard
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: shard}
  template:
    metadata:
      labels: {app.kubernetes.io/name: shard}
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: shard}
      containers:
        - name: patchsleuth
          args: [serve, shard]
          env:
            # A pod that loses its volume gets the same repositories again, and no other shard's share moves.
            - name: PATCHSLEUTH_SHARD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          resources:
            requests: {cpu: "2", memory: 8Gi}
            limits: {cpu: "4", memory: 16Gi}
      volumes:
        - name: config
          configMap: {name: shard}
        - name: tls
          secret: {secretName: shard-tls}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 500Gi}
---
# Headless, so that DNS lists every shard.
apiVersion: v1
kind: Service
metadata:
  name: shard
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: shard}
  ports:
    - {name: grpc, port: 7460}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: shard
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: shard}
