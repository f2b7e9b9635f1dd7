# Each row is from its project's own docs or code. docs/addons.md explains the fields.
# An address names the commit or tag that was read. Where it can't, a comment says how old the copy was.
addons:
  - name: argo-cd
    images: [argocd, argoproj/argocd]
    source: https://github.com/argoproj/argo-cd/blob/v3.5.1/docs/operator-manual/tested-kubernetes-versions.md
    read: 2027-01-01
    knownUpTo: 1.36
    versions:
      - {version: 2.9, testedMin: 1.25, testedMax: 1.28, source: &argo211 "https://github.com/argoproj/argo-cd/blob/v2.11.14/docs/operator-manual/tested-kubernetes-versions.md"}
      - {version: 2.10, testedMin: 1.25, testedMax: 1.28, source: *argo211}
      - {version: 2.11, testedMin: 1.25, testedMax: 1.29, source: *argo211}
      - {version: 2.12, testedMin: 1.26, testedMax: 1.29, source: &argo214 "https://github.com/argoproj/argo-cd/blob/v2.14.21/docs/operator-manual/tested-kubernetes-versions.md"}
      - {version: 2.13, testedMin: 1.27, testedMax: 1.30, source: *argo214}
      - {version: 2.14, testedMin: 1.28, testedMax: 1.31, source: *argo214}
      - {version: 3.0, testedMin: 1.29, testedMax: 1.32, source: &argo32 "https://github.com/argoproj/argo-cd/blob/v3.2.12/docs/operator-manual/tested-kubernetes-versions.md"}
      - {version: 3.1, testedMin: 1.31, testedMax: 1.34, source: *argo32}
      - {version: 3.2, testedMin: 1.31, testedMax: 1.34, source: *argo32}
      - {version: 3.3, testedMin: 1.32, testedMax: 1.35}
      - {version: 3.4, testedMin: 1.32, testedMax: 1.35}
      - {version: 3.5, testedMin: 1.33, testedMax: 1.36}

  # Calico adds to a version's list later on. These copies may be older than that, so each knows only what it lists.
  - name: calico
    images: [calico/node]
    source: https://github.com/tigera/docs/blob/69ef9b0fbb9e9f743676ac897afc79981f51ebd9/calico_versioned_docs/version-3.32/_includes/partials/_system-requirements.mdx
    read: 2027-01-01
    knownUpTo: 1.36
    versions:
      - {version: 3.28, min: 1.21, testedMin: 1.27, testedMax: 1.30, knownUpTo: 1.30, source: "https://github.com/tigera/docs/blob/1054f3f9baf9d31c653989c043eb7f9e92a3c2df/calico_versioned_docs/version-3.28/getting-started/kubernetes/requirements.mdx"}
      - {version: 3.29, min: 1.21, testedMin: 1.29, testedMax: 1.31, knownUpTo: 1.31, source: "https://github.com/tigera/docs/blob/01059829892525c0c5f9b1fb26477077c937e9d7/calico_versioned_docs/version-3.29/getting-started/kubernetes/requirements.mdx"}
      - {version: 3.30, min: 1.21, testedMin: 1.31, testedMax: 1.33, knownUpTo: 1.33, source: "https://github.com/tigera/docs/blob/1bbcbaeda8a66d00cc5e69c9973412eeb550522b/calico_versioned_docs/version-3.30/_includes/partials/_system-requirements.mdx"}
      - {version: 3.31, min: 1.21, testedMin: 1.32, testedMax: 1.34, knownUpTo: 1.34, source: "https://github.com/tigera/docs/blob/1815866ddf94102c12020fb7862dea6d2ee2529d/calico_versioned_docs/version-3.31/_includes/partials/_system-requirements.mdx"}
      - {version: 3.32, min: 1.21, testedMin: 1.34, testedMax: 1.36}

  # The page has "supported" or "compatible" versions, and tells those from the tested ones.
  - name: cert-manager
    images: [cert-manager-controller, jetstack/cert-manager-controller]
    source: https://github.com/cert-manager/website/blob/776e5dba56510fc9de84206b806b568447077f25/content/docs/releases/README.md
    read: 2027-01-01
    knownUpTo: 1.36
    versions:
      - {version: 1.8, min: 1.19, max: 1.24}
      - {version: 1.9, min: 1.20, max: 1.24}
      - {version: 1.10, min: 1.20, max: 1.26}
      - {version: 1.11, min: 1.21, max: 1.27}
      - {version: 1.12, min: 1.22, max: 1.32}
      - {version: 1.13, min: 1.21, max: 1.27}
      - {version: 1.14, min: 1.24, max: 1.31}
      - {version: 1.15, min: 1.25, max: 1.32}
      - {version: 1.16, min: 1.25, max: 1.32}
      - {version: 1.17, min: 1.29, max: 1.33}
      - {version: 1.18, min: 1.29, max: 1.33}
      - {version: 1.19, min: 1.31, max: 1.35}
      - {version: 1.20, min: 1.32, max: 1.35}
      - {version: 1.21, min: 1.33, max: 1.36}

  # Other versions than the tested ones depend on Kubernetes' own compatibility.
  # The pages of 1.16.7, 1.19.3 and 1.20.4 were read in others' copies, the last of 2026-11-01.
  - name: cilium
    images: [cilium, cilium/cilium]
    source: https://docs.cilium.io/en/stable/network/kubernetes/compatibility/
    read: 2027-01-01
    knownUpTo: 1.36
    versions:
      - {version: 1.16, testedMin: 1.27, testedMax: 1.30, source: "https://github.com/cilium/cilium/blob/2ab5f8da5915992a1e548c290105dbc08f4be52d/Documentation/network/kubernetes/requirements.rst"}
      - {version: 1.18, testedMin: 1.30, testedMax: 1.33, source: "https://github.com/cilium/cilium/blob/v1.18.14/Documentation/network/kubernetes/compatibility.rst"}
      - {version: 1.19, testedMin: 1.32, testedMax: 1.35, source: "https://github.com/cilium/cilium/blob/v1.19.3/Documentation/network/kubernetes/compatibility.rst"}
      - {version: 1.20, testedMin: 1.33, testedMax: 1.36}

  # Since 1.12 each version is meant for the Kubernetes of the same number, and is tested with no other.
  - name: cluster-autoscaler
    images: [cluster-autoscaler, autoscaling/cluster-autoscaler]
    source: https://github.com/kubernetes/autoscaler/blob/000ac4aab4d093675376af12025fbc9f193abab7/cluster-autoscaler/README.md
    read: 2027-01-01
    sameMinor: true

  # At each tag, min is from cmd/flux/check.go, tag from manifests/bases, and the tested versions from .github/workflows.
  - name: flux
    images: [fluxcd/source-controller, fluxcd/kustomize-controller]
    source: https://github.com/fluxcd/flux2/tree/v2.9.4
    read: 2027-01-01
    knownUpTo: 1.36
    versions:
      - {version: 2.0, tag: 1.0, min: 1.24, testedMin: 1.25, testedMax: 1.27, source: "https://github.com/fluxcd/flux2/tree/v2.0.1"}
      - {version: 2.1, tag: 1.1, min: 1.25, testedMax: 1.28, source: "https://github.com/fluxcd/flux2/tree/v2.1.2"}
      - {version: 2.2, tag: 1.2, min: 1.26, testedMax: 1.29, source: "https://github.com/fluxcd/flux2/tree/v2.2.3"}
      - {version: 2.3, tag: 1.3, min: 1.28, testedMax: 1.30, source: "https://github.com/fluxcd/flux2/tree/v2.3.0"}
      - {version: 2.4, tag: 1.4, min: 1.28, testedMin: 1.29, testedMax: 1.31, source: "https://github.com/fluxcd/flux2/tree/v2.4.0"}
      - {version: 2.5, tag: 1.5, min: 1.30, testedMax: 1.32, source: "https://github.com/fluxcd/flux2/tree/v2.5.1"}
      - {version: 2.6, tag: 1.6, min: 1.31, testedMax: 1.33, source: "https://github.com/fluxcd/flux2/tree/v2.6.4"}
      - {version: 2.7, tag: 1.7, min: 1.32, testedMax: 1.34, source: "https://github.com/fluxcd/flux2/tree/v2.7.5"}
      - {version: 2.8, tag: 1.8, min: 1.33, testedMax: 1.35, source: "https://github.com/fluxcd/flux2/tree/v2.8.8"}
      - {version: 2.9, tag: 1.9, min: 1.33, testedMin: 1.34, testedMax: 1.36}

  # By "supported" the page means that the end-to-end tests pass.
  - name: ingress-nginx
    images: [ingress-nginx/controller, ingress-nginx/controller-chroot]
    source: https://github.com/kubernetes/ingress-nginx/blob/dbb11b92ddb77bee9c35e462479129354c84f939/README.md
    read: 2027-01-01
    knownUpTo: 1.35
    versions:
      - {version: 1.9, testedMin: 1.25, testedMax: 1.28}
      - {version: 1.9.6, testedMin: 1.25, testedMax: 1.29}
      - {version: 1.10, testedMin: 1.26, testedMax: 1.29}
      - {version: 1.10.1, testedMin: 1.26, testedMax: 1.30}
      - {version: 1.11, testedMin: 1.26, testedMax: 1.30}
      - {version: 1.12, testedMin: 1.28, testedMax: 1.32}
      - {version: 1.13, testedMin: 1.29, testedMax: 1.33}
      - {version: 1.14, testedMin: 1.30, testedMax: 1.34}
      - {version: 1.15, testedMin: 1.31, testedMax: 1.35}

  # testedMin and max are the "supported" versions. min is the oldest that is "tested, but not supported".
  # The copy of master was from July 2026 or later, and that of the page from when 1.26 was the newest.
  - name: istio
    images: [istio/pilot, istio-release/pilot, istio.io/release/pilot]
    source: https://github.com/istio/istio.io/blob/master/data/compatibility/supportStatus.yml
    read: 2027-01-01
    knownUpTo: 1.36
    versions:
      - {version: 1.18, min: 1.20, testedMin: 1.24, max: 1.27, source: &istio122 "https://github.com/istio/istio.io/blob/0a759c7fabfea45ce4e62701df28f684a96987cc/data/compatibility/supportStatus.yml"}
      - {version: 1.19, min: 1.21, testedMin: 1.25, max: 1.28, source: *istio122}
      - {version: 1.20, min: 1.23, testedMin: 1.25, max: 1.29, source: *istio122}
      - {version: 1.21, min: 1.23, testedMin: 1.26, max: 1.29, source: *istio122}
      - {version: 1.22, min: 1.23, testedMin: 1.27, max: 1.30, source: *istio122}
      - {version: 1.23, min: 1.23, testedMin: 1.27, max: 1.30, source: &istio126 "https://istio.io/latest/zh/docs/releases/supported-releases/"}
      - {version: 1.24, min: 1.23, testedMin: 1.28, max: 1.31, source: *istio126}
      - {version: 1.25, min: 1.24, testedMin: 1.29, max: 1.32, source: *istio126}
      - {version: 1.26, min: 1.24, testedMin: 1.29, max: 1.33}
      - {version: 1.27, min: 1.24, testedMin: 1.29, max: 1.33}
      - {version: 1.28, min: 1.25, testedMin: 1.30, max: 1.34}
      - {version: 1.29, min: 1.26, testedMin: 1.31, max: 1.35}
      - {version: 1.30, min: 1.27, testedMin: 1.32, max: 1.36}

  # This is the provider for AWS. Azure's has numbers of its own.
  - name: karpenter
    images: [karpenter/controller]
    except: [aks/karpenter/controller]
    source: https://github.com/aws/karpenter-provider-aws/blob/1d927085dd81a9df9301e613f371dac5b4d16bfe/hack/docs/compatibilitymatrix_gen/compatibility.yaml
    read: 2027-01-01
    knownUpTo: 1.36
    versions:
      - {version: 0.32, min: 1.23, max: 1.28}
      - {version: 0.33, min: 1.23, max: 1.28}
      - {version: 0.34, min: 1.23, max: 1.29}
      - {version: 0.35, min: 1.23, max: 1.29}
      - {version: 0.36, min: 1.23, max: 1.29}
      - {version: 0.37, min: 1.23, max: 1.30}
      - {version: 1.0, min: 1.25, max: 1.30}
      - {version: 1.0.5, min: 1.25, max: 1.31}
      - {version: 1.1, min: 1.25, max: 1.31}
      - {version: 1.2, min: 1.25, max: 1.32}
      - {version: 1.3, min: 1.25, max: 1.32}
      - {version: 1.4, min: 1.25, max: 1.32}
      - {version: 1.5, min: 1.26, max: 1.33}
      - {version: 1.6, min: 1.26, max: 1.34}
      - {version: 1.7, min: 1.26, max: 1.34}
      - {version: 1.8, min: 1.26, max: 1.34}
      - {version: 1.9, min: 1.26, max: 1.35}
      - {version: 1.10, min: 1.26, max: 1.35}
      - {version: 1.11, min: 1.26, max: 1.35}
      - {version: 1.12, min: 1.26, max: 1.35}
      - {version: 1.13, min: 1.26, max: 1.36}
      - {version: 1.14, min: 1.26, max: 1.36}

  # min is from each version's deploy.md, at the same commit.
  - name: keda
    images: [keda, kedacore/keda]
    source: https://github.com/kedacore/keda-docs/blob/a55c5d345e2cbd9923ab4936f1cabc2a17e9abac/content/docs/2.20/operate/cluster.md
    read: 2027-01-01
    knownUpTo: 1.36
    versions:
      - {version: 2.11, min: 1.24, testedMin: 1.25, testedMax: 1.27}
      - {version: 2.12, min: 1.24, testedMin: 1.26, testedMax: 1.28}
      - {version: 2.13, min: 1.24, testedMin: 1.27, testedMax: 1.29}
      - {version: 2.14, min: 1.27, testedMax: 1.29}
      - {version: 2.15, min: 1.27, testedMin: 1.28, testedMax: 1.30}
      - {version: 2.16, min: 1.27, testedMin: 1.29, testedMax: 1.31}
      - {version: 2.17, min: 1.29, testedMin: 1.30, testedMax: 1.32}
      - {version: 2.18, min: 1.30, testedMin: 1.31, testedMax: 1.33}
      - {version: 2.19, min: 1.30, testedMin: 1.32, testedMax: 1.34}
      - {version: 2.20, min: 1.30, testedMin: 1.33, testedMax: 1.35}

  # The older pages head a column "Max", but the project says that other versions may work, and are only not tested.
  - name: kyverno
    images: [kyverno, kyverno/kyverno]
    source: https://github.com/kyverno/website/blob/7c0814a5ca77662ea9aaa33c6ee7434865409c07/src/content/docs/docs/installation/releases.md
    read: 2027-01-01
    knownUpTo: 1.36
    versions:
      - {version: 1.12, testedMin: 1.26, testedMax: 1.29, source: &kyverno114 "https://github.com/kyverno/website/blob/cd5aa9b6cf81826e15998d0241a66b722afc5c36/content/en/docs/installation/_index.md"}
      - {version: 1.13, testedMin: 1.28, testedMax: 1.31, source: *kyverno114}
      - {version: 1.14, testedMin: 1.29, testedMax: 1.32, source: *kyverno114}
      - {version: 1.15, testedMin: 1.30, testedMax: 1.33, source: &kyverno117 "https://github.com/kyverno/website/blob/71ffe181887d22c1c4766f43b87922f9a09aeb1d/src/content/docs/docs/installation/installation.md"}
      - {version: 1.16, testedMin: 1.31, testedMax: 1.34, source: *kyverno117}
      - {version: 1.17, testedMin: 1.32, testedMax: 1.35, source: *kyverno117}
      - {version: 1.18, testedMin: 1.33, testedMax: 1.35}

  # From each version's best-practices.md and deploy/install. Those of 1.11.3 disagree on its min.
  - name: longhorn
    images: [longhorn-manager, longhornio/longhorn-manager]
    source: https://github.com/longhorn/website/tree/0f622500d3b8233f6f160932851f7189e3f8ba0e/content/docs
    read: 2027-01-01
    knownUpTo: 1.36
    versions:
      - {version: 1.6.4, min: 1.21, testedMin: 1.29, testedMax: 1.31}
      - {version: 1.7.3, min: 1.21, testedMin: 1.30, testedMax: 1.32}
      - {version: 1.8, min: 1.25, testedMin: 1.29, testedMax: 1.31}
      - {version: 1.8.1, min: 1.25, testedMin: 1.30, testedMax: 1.32}
      - {version: 1.8.2, min: 1.25, testedMin: 1.31, testedMax: 1.33}
      - {version: 1.9, min: 1.25, testedMin: 1.30, testedMax: 1.33}
      - {version: 1.9.2, min: 1.25, testedMin: 1.31, testedMax: 1.33}
      - {version: 1.10, min: 1.25, testedMin: 1.30, testedMax: 1.33}
      - {version: 1.11, min: 1.25, testedMin: 1.32, testedMax: 1.35}
      - {version: 1.11.3, testedMin: 1.34, testedMax: 1.36}
      - {version: 1.12, min: 1.25, testedMin: 1.33, testedMax: 1.36}

  - name: metrics-server
    images: [metrics-server, metrics-server/metrics-server, rancher/mirrored-metrics-server]
    source: https://github.com/kubernetes-sigs/metrics-server/blob/5ed5d3a2cf940a8c7541cfbac19af822f4c97844/README.md
    read: 2027-01-01
    knownUpTo: 1.36
    versions:
      - {version: 0.3, min: 1.8, max: 1.21}
      - {version: 0.4, min: 1.8}
      - {version: 0.5, min: 1.8}
      - {version: 0.6, min: 1.25}
      - {version: 0.7, min: 1.27}
      - {version: 0.8, min: 1.31}
      - {version: 0.9, min: 1.34}

  # Toolboxes and helpers have the operator's image too, often an old one.
  - name: rook
    images: [rook/ceph]
    workload: rook-ceph-operator
    source: https://github.com/rook/rook/blob/v1.20.6/Documentation/Getting-Started/Prerequisites/prerequisites.md
    read: 2027-01-01
    knownUpTo: 1.36
    versions:
      - {version: 1.13.4, min: 1.23, max: 1.29, source: "https://github.com/rook/rook/blob/v1.13.10/Documentation/Getting-Started/Prerequisites/prerequisites.md"}
      - {version: 1.14, min: 1.25, max: 1.29, source: "https://github.com/rook/rook/blob/v1.14.0/Documentation/Getting-Started/Prerequisites/prerequisites.md"}
      - {version: 1.14.2, min: 1.25, max: 1.30, source: "https://github.com/rook/rook/blob/v1.14.12/Documentation/Getting-Started/Prerequisites/prerequisites.md"}
      - {version: 1.15, min: 1.26, max: 1.31, source: "https://github.com/rook/rook/blob/v1.15.9/Documentation/Getting-Started/Prerequisites/prerequisites.md"}
      - {version: 1.16, min: 1.27, max: 1.32, source: "https://github.com/rook/rook/blob/v1.16.9/Documentation/Getting-Started/Prerequisites/prerequisites.md"}
      - {version: 1.17, min: 1.28, max: 1.32, source: "https://github.com/rook/rook/blob/v1.17.0/Documentation/Getting-Started/Prerequisites/prerequisites.md"}
      - {version: 1.17.2, min: 1.28, max: 1.33, source: "https://github.com/rook/rook/blob/v1.17.9/Documentation/Getting-Started/Prerequisites/prerequisites.md"}
      - {version: 1.18, min: 1.29, max: 1.33, source: "https://github.com/rook/rook/blob/v1.18.0/Documentation/Getting-Started/Prerequisites/prerequisites.md"}
      - {version: 1.18.3, min: 1.29, max: 1.34, source: "https://github.com/rook/rook/blob/v1.18.11/Documentation/Getting-Started/Prerequisites/prerequisites.md"}
      - {version: 1.19, min: 1.30, max: 1.35, source: "https://github.com/rook/rook/blob/v1.19.10/Documentation/Getting-Started/Prerequisites/prerequisites.md"}
      - {version: 1.20, min: 1.31, max: 1.36}
