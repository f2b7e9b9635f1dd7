# EKS to 1.34 with terraform-aws-modules/eks, whose kubernetes_version is a variable of infra. EKS moves one
# minor at a time, and rolls the managed node groups inside each apply. Karpenter and Auto Mode then replace their nodes.
# Run it again after a failure: it goes on from where the cluster is.
apiVersion: refit/v1
kind: Upgrade
cluster: prod
version: "1.34"
validate: {timeout: 30m}  # Karpenter takes some minutes to see a new version
steps:
  - eachMinor:
      steps:
        - terraform:
            dir: infra
            vars: {kubernetes_version: "${{ version.minor }}"}
            expect: {controlPlaneVersion: "${{ version }}"}
        - nodes:
            # Nothing rolls these, and AWS wants them at the control plane's version before each hop. So if you have any, take
            # one hop a run. After it, restart your Fargate workloads, and upgrade hybrid nodes with nodeadm.
            selector: eks.amazonaws.com/compute-type notin (fargate, hybrid)
            upgrade: {managed: {}, timeout: 2h}
