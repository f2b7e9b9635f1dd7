# The cluster's name in upgrade files. Required.
cluster: ""

# Your build of refit's Dockerfile, with its tag or digest. Required.
image: ""
imagePullSecrets: []

temporal:
  # HOST:PORT. Required. Set TEMPORAL_API_KEY and TEMPORAL_TLS_* through env or envFrom.
  address: ""
  namespace: default

notify:
  # A Secret whose key "url" has the address for notifications.
  secretName: ""
  # slack or json
  format: slack
  # The address of Temporal's Web UI, for the link in each notification. Temporal Cloud needs none.
  uiUrl: ""

rbac:
  drain:
    # For drain.onTimeout: delete. The worker can then remove any pod, past its disruption budget.
    deletePods: false
    # To ask beforehand whether an evicted pod would be admitted again. RBAC has no right to only a dry run, so the worker can then run any pod.
    dryRun: false
    # For drain.singleReplica: surge, and for auto to start a second replica. The worker can then change any Deployment, and so run any pod.
    surge: false
  jobs:
    # For job actions, which use kube-system unless they name another. The worker can then be root on any node.
    namespaces: []
  systemUpgrade:
    # For systemUpgrade actions: the controller's namespace. The worker can then be root on any node.
    namespaces: []
  kured:
    # To keep kured from rebooting nodes during a roll: the DaemonSet that has its lock. The worker can then be root on any node.
    namespace: ""
    name: kured
  # Helm steps need the right to write whatever their charts hold, Secrets included.
  helm:
    # The worker becomes admin of these namespaces, which must exist.
    namespaces: []
    # For charts with CRDs, ClusterRoles or webhooks.
    clusterAdmin: false
  # More rules for the worker's ClusterRole, for what your commands do with kubectl.
  extraRules: []

# The warden frees what a run holds if the worker doesn't come back. It may undo only what rbac lets the worker do.
warden:
  # Turn it off if the cluster has another, such as that of refit warden install.
  enabled: true
  # How long a run may show no life. At least 20s.
  after: 5m
  # By default, the worker's. That of make image is smaller.
  image: ""
  resources:
    requests: {cpu: 10m, memory: 64Mi}
  # With the worker's image, the worker's nodeSelector applies too.
  nodeSelector: {kubernetes.io/os: linux}
  # These are added to its own and the worker's.
  tolerations: []
  podSecurityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    seccompProfile: {type: RuntimeDefault}

serviceAccount:
  # For a cloud's workload identity.
  annotations: {}

state:
  # The volume must be able to follow the worker to another node. Without one, the
  # outcome of a command is unknown whenever the pod is lost.
  persistent: true
  storageClass: ""
  size: 2Gi

# Small files by name. They appear, executable, in ./scripts under the worker's root.
scripts: {}

# A stop waits for a running apply or command. When this runs out they are killed.
terminationGracePeriodSeconds: 7200

resources:
  requests: {cpu: 100m, memory: 256Mi}

# These go into the worker's pod as they are.
env: []
envFrom: []
volumes: []
volumeMounts: []
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# runAsUser is the image's UID.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  fsGroup: 1000
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
