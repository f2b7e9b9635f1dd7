# What `make demo` runs against the lab.
apiVersion: refit/v1
kind: Upgrade
cluster: lab
version: v1.34.3
validate: {stableFor: 1s}
steps:
  - terraform:
      dir: infra
      vars: {kubernetes_version: "${{ version }}"}
      # The stand-in for a control plane is replaced on every new version, and that needs consent.
      allowDestroy: [terraform_data.control_plane]
      expect: {controlPlaneVersion: "${{ version }}"}
  - nodes:
      upgrade: {exec: [./upgrade-node.sh]}
  - helm:
      releases:
        - {name: ingress, namespace: platform, chart: ./charts/ingress, values: {tag: "2.0"}}
        - {name: metrics, namespace: platform, chart: ./charts/metrics, values: {tag: "2.0"}}
