# Written by refit init. Replace each FILL_IN, or delete what you don't need. Then: refit plan
# Kubernetes v1.34.3 (kubeadm), with 4 nodes.
# Workers by topology.kubernetes.io/zone: a (1), b (1).
apiVersion: refit/v1
kind: Upgrade
cluster: prod
version: FILL_IN  # the version to reach, such as v1.35.N
params: {user: FILL_IN}  # who logs in to the nodes
steps:
  # Kubernetes can't be downgraded, so this is the way back. Each snapshot is kept in /var/backups/refit on a
  # control-plane node.
  - snapshot:
      ssh: {preset: kubeadm, user: "${{ params.user }}", sudo: true}
  - nodes:
      maxUnavailable: 1  # or a share, such as 25%
      groupBy: topology.kubernetes.io/zone
      selector: "!karpenter.sh/nodepool"  # Karpenter's nodes are not upgraded in place
      upgrade:
        ssh: {preset: kubeadm, user: "${{ params.user }}", sudo: true}
        # If the kubelets aren't from apt or dnf, set KUBE_BINARIES in env. If kubeadm was given --patches,
        # set KUBEADM_PATCHES.
