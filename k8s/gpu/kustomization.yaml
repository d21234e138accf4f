# The base, with vLLM servers for chat and embeddings, and Qdrant. Each vLLM server needs one GPU of 48 GB or more.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: patchsleuth
resources:
  - ../base
  - chat.yaml
  - embeddings.yaml
  - qdrant.yaml
components:
  - ../hardening
patches:
  - path: vllm.patch.yaml
    target:
      name: chat|embeddings
      kind: StatefulSet
  - patch: |-
      apiVersion: apps/v1
      kind: StatefulSet
      metadata:
        name: shard
      spec:
        template:
          spec:
            containers:
              - name: patchsleuth
                env:
                  - name: PATCHSLEUTH_QDRANT_KEY
                    valueFrom:
                      secretKeyRef: {name: qdrant, key: key}
configMapGenerator:
  - name: environment
    behavior: merge
    literals:
      - PATCHSLEUTH_MODEL=Qwen/Qwen3-30B-A3B-Instruct-2507-FP8
      - PATCHSLEUTH_MODEL_URL=http://chat:8000/v1
      - PATCHSLEUTH_MODEL_CONTEXT=65536
      - PATCHSLEUTH_EMBEDDER=Qwen/Qwen3-Embedding-8B
      - PATCHSLEUTH_EMBEDDER_URL=http://embeddings:8000/v1
      - PATCHSLEUTH_QDRANT_URL=http://qdrant:6334
