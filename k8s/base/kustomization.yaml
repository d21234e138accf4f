apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: patchsleuth
resources:
  - namespace.yaml
  - gateway.yaml
  - shard.yaml
  - agent.yaml
  - redis.yaml
  - network.yaml
components:
  - ../hardening
patches:
  - path: server.patch.yaml
    target:
      labelSelector: patchsleuth/server=true
configMapGenerator:
  - name: gateway
    files: [config.toml=gateway.toml]
  - name: shard
    files: [config.toml=shard.toml]
  - name: agent
    files: [config.toml=agent.toml]
  - name: redis
    files: [redis.conf]
  # Variables for all three services, such as PATCHSLEUTH_OTLP_URL. Overlays merge into it.
  - name: environment
    literals:
      - PATCHSLEUTH_CONFIG=/etc/patchsleuth/config/config.toml
      - PATCHSLEUTH_LISTEN=0.0.0.0:7460
      - PATCHSLEUTH_METRICS_LISTEN=0.0.0.0:9460
      - PATCHSLEUTH_TLS_CERT=/etc/patchsleuth/tls/tls.crt
      - PATCHSLEUTH_TLS_KEY=/etc/patchsleuth/tls/tls.key
      - PATCHSLEUTH_HOME=/var/lib/patchsleuth
      - PATCHSLEUTH_DRAIN_SECONDS=50
