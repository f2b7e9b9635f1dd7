# Written by refit init. Replace each FILL_IN, or delete what you don't need. Then: refit plan
# Kubernetes v1.33.5+k3s1 (k3s), with 1 node.
# System-upgrade Plans: system-upgrade/server-plan.
apiVersion: refit/v1
kind: Upgrade
cluster: prod
version: FILL_IN  # the version to reach, such as v1.34.N+k3s1
steps:
  # Kubernetes can't be downgraded, so this is the way back. Each snapshot is kept in /var/backups/refit on a
  # control-plane node.
  - snapshot:
      preset: k3s
      job: {image: FILL_IN}  # an image with sh and chroot, such as busybox
  # A Plan that follows a channel could start in mid-run, and is refused. Give it today's version instead.
  - nodes:
      maxUnavailable: 1  # or a share, such as 25%
      upgrade:
        systemUpgrade:
          plan: FILL_IN  # the file with your Plans, which refit aims at one drained node at a time
  # Left out, as managed by helm-controller: kube-system/traefik.
