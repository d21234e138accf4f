# Nothing but DNS, unless another policy allows it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: default
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - to:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}
      ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
---
# Label the namespace of Prometheus and the collector patchsleuth/monitoring=true.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: telemetry
spec:
  podSelector:
    matchLabels: {patchsleuth/server: "true"}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector: {matchLabels: {patchsleuth/monitoring: "true"}}
      ports: [{port: 9460}]
  egress:
    - to:
        - namespaceSelector: {matchLabels: {patchsleuth/monitoring: "true"}}
      ports: [{port: 4317}]
---
# Forges, advisory databases and models. An allowed name that resolves to a private address still gets nowhere.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: internet
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/name, operator: In, values: [gateway, shard, agent, chat, embeddings]}
  policyTypes: [Egress]
  egress:
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
      ports: [{port: 443}]
---
# Clients come from anywhere, and need a token.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: gateway
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: gateway}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 7460}]
  egress:
    - to:
        - podSelector: {matchLabels: {app.kubernetes.io/name: shard}}
        - podSelector: {matchLabels: {app.kubernetes.io/name: agent}}
      ports: [{port: 7460}]
    - to:
        - podSelector: {matchLabels: {app.kubernetes.io/name: redis}}
      ports: [{port: 6379}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: shard
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: shard}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector: {matchLabels: {app.kubernetes.io/name: gateway}}
        - podSelector: {matchLabels: {app.kubernetes.io/name: agent}}
      ports: [{port: 7460}]
  egress:
    - to:
        - podSelector: {matchLabels: {app.kubernetes.io/name: embeddings}}
      ports: [{port: 8000}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: agent
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: agent}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector: {matchLabels: {app.kubernetes.io/name: gateway}}
      ports: [{port: 7460}]
  egress:
    - to:
        - podSelector: {matchLabels: {app.kubernetes.io/name: shard}}
      ports: [{port: 7460}]
    - to:
        - podSelector: {matchLabels: {app.kubernetes.io/name: chat}}
      ports: [{port: 8000}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: redis
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: redis}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {matchLabels: {app.kubernetes.io/name: gateway}}
      ports: [{port: 6379}]
