# Written by refit init. Replace each FILL_IN, or delete what you don't need. Then: refit plan
# Kubernetes v1.33.5+rke2r1 (RKE2), with 2 nodes.
apiVersion: refit/v1
kind: Upgrade
cluster: prod
version: FILL_IN  # the version to reach, such as v1.34.N+rke2r1
params: {user: FILL_IN}  # who logs in to the nodes
steps:
  # Kubernetes can't be downgraded, so this is the way back. Each snapshot is kept in /var/backups/refit on a
  # control-plane node.
  - snapshot:
      ssh: {preset: rke2, user: "${{ params.user }}", sudo: true}
  - nodes:
      maxUnavailable: 1  # or a share, such as 25%
      upgrade:
        ssh: {preset: rke2, user: "${{ params.user }}", sudo: true}
        # Delete env if RKE2 was installed from RPMs.
        env: {RELEASES_URL: FILL_IN}  # the address with a folder for each release: RKE2's releases/download on GitHub, or a mirror
