apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent
spec:
  template:
    spec:
      # Its user is nobody on the node, and it still has no capability and no root.
      hostUsers: false
      containers:
        - name: patchsleuth
          image: patchsleuth-sandbox:0.1.0
          env:
            - {name: PATCHSLEUTH_ALLOW_COMMANDS, value: "true"}
          securityContext:
            # bubblewrap makes namespaces and mounts, which the default profiles forbid, and needs a whole /proc.
            seccompProfile: {type: Unconfined}
            appArmorProfile: {type: Unconfined}
            procMount: Unmasked
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {cpu: "4", memory: 16Gi}
      volumes:
        - name: scratch
          emptyDir: {sizeLimit: 32Gi}
