apiVersion: refit/v1
kind: Upgrade
cluster: kubeadm
steps:
  - snapshot:
      ssh: {preset: kubeadm, config: ssh_config, user: ops, sudo: true}
  - snapshot:
      preset: kubeadm
      job: {image: localhost/k8s/busybox:local}
