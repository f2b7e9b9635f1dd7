# Written by refit init. Replace each FILL_IN, or delete what you don't need. Then: refit plan
# Kubernetes v1.33.5-eks-3025e55 (EKS), with 4 nodes.
# Workers by eks.amazonaws.com/nodegroup: general (1), gpu (1).
apiVersion: refit/v1
kind: Upgrade
cluster: "arn:aws:eks:eu-west-1:111122223333:cluster/prod"
version: v1.35
steps:
  # These steps run once for each minor version. refit works the hops out when the run starts.
  - eachMinor:
      steps:
        # Without Terraform, put your own command in this step's place: - run: {exec: [./upgrade-cluster.sh]}
        - terraform:
            dir: FILL_IN  # the folder of the cluster's root module
            vars: {FILL_IN: "${{ version.minor }}"}  # the name of the module's variable for the version
            targets: [FILL_IN]  # the control plane's resource alone, such as module.eks.aws_eks_cluster.this
            expect: {controlPlaneVersion: "${{ version }}"}
          validate: {timeout: 1h}
        - soak: {for: 30m}  # end it early with: refit skip
  # If EKS refuses a hop until the node groups match, move the steps below into eachMinor, before its soak.
  # This apply gives the pools the version. They may lag by three minors, so refit repeats it earlier only if
  # it must.
  - name: pools
    terraform:
      dir: FILL_IN  # the folder of the cluster's root module
      vars: {FILL_IN: "${{ version.minor }}"}  # the name of the module's variable for the version
  # Left out: node-3 and its like. A Fargate node keeps its version for as long as its pod lives. Restart
  # their workloads once the control plane has moved.
  # The step above has the nodes rolled. This one waits until they and their workloads are back.
  - nodes:
      selector: "eks.amazonaws.com/compute-type!=fargate"
      upgrade: {managed: {}, timeout: 3h}
    validate: {timeout: 30m}  # Karpenter takes some minutes to see the new version
  # Left out, as managed by Argo CD: shop/cart.
  # Left out, as managed by Flux: shop/db.
  # Keep the releases to upgrade. A chart is a path or oci://HOST/PATH/NAME:VERSION. For one in a repository,
  # write its name, and add repo and version. A release keeps the values that it was given.
  - helm:
      releases:
        - name: argocd
          namespace: argocd
          chart: FILL_IN  # the new chart for argocd/argocd, which has argo-cd 8.1.2
          crds: apply  # or skip, if something else upgrades the CRDs in its crds folder
