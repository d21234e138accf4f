# The base, with agents that run the tests of repairs in bubblewrap. For a model's repairs, name ../gpu instead of
# ../base. It needs Kubernetes 1.33 or later, on nodes that allow user namespaces.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: patchsleuth
resources:
  - ../base
patches:
  - path: agent.patch.yaml
  # Neither the restricted nor the baseline profile admits the agents. The other pods stay as they are.
  - patch: |-
      apiVersion: v1
      kind: Namespace
      metadata:
        name: patchsleuth
        labels:
          pod-security.kubernetes.io/enforce: privileged
          pod-security.kubernetes.io/warn: privileged
          pod-security.kubernetes.io/audit: restricted
