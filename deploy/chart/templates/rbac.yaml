{{- $name := include "refit.globalName" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "refit.name" . }}
  labels: {{- include "refit.labels" . | nindent 4 }}
  annotations: {{- toYaml .Values.serviceAccount.annotations | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote $name }}
  labels: {{- include "refit.labels" . | nindent 4 }}
rules:
  # The cluster's identity.
  - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
  # The lock. It is in kube-system, or in default where that takes no Lease, and then no Role either. Kubernetes can't limit create to one name.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [refit-lock, refit-vacancies, refit-hop], verbs: [get, update, delete]}
  # Cordons and marks.
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch]}
  # Drains.
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get]}
  - {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [list, watch]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  {{- if .Values.rbac.drain.deletePods }}
  - {apiGroups: [""], resources: [pods], verbs: [delete]}
  {{- end }}
  {{- if .Values.rbac.drain.surge }}
  - {apiGroups: [apps], resources: [deployments], verbs: [patch]}
  {{- end }}
  # Whether an eviction would fail a Job for good.
  - {apiGroups: [batch], resources: [jobs], verbs: [get]}
  # Whether an evicted pod's replacement would be admitted and placed.
  - {apiGroups: [""], resources: [namespaces, resourcequotas], verbs: [list]}
  - {apiGroups: [storage.k8s.io], resources: [csinodes], verbs: [list]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims, resourceslices], verbs: [list]}
  - {apiGroups: [apps], resources: [controllerrevisions], verbs: [get]}
  {{- if .Values.rbac.drain.dryRun }}
  - {apiGroups: [""], resources: [pods], verbs: [create]}
  {{- end }}
  # Whether replicated storage is healthy again.
  - {apiGroups: [longhorn.io], resources: [volumes, replicas], verbs: [list]}
  - {apiGroups: [ceph.rook.io], resources: [cephclusters], verbs: [list]}
  # Whether Karpenter will replace its nodes.
  - {apiGroups: [karpenter.sh], resources: [nodepools], verbs: [get]}
  - {apiGroups: [karpenter.k8s.aws], resources: [ec2nodeclasses], verbs: [get]}
  # Whether a node and the workloads are back.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get]}
  - {apiGroups: [apps], resources: [replicasets], verbs: [get]}
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [get, list, watch]}
  # What else upgrades nodes.
  - {apiGroups: [upgrade.cattle.io], resources: [plans], verbs: [list]}
  - {apiGroups: [brupop.bottlerocket.aws], resources: [bottlerocketshadows], verbs: [list]}
  # Webhooks that could refuse an uncordon.
  - {apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations], verbs: [list]}
  # Which pods serve them.
  - {apiGroups: [""], resources: [services], verbs: [get]}
  # Calls to APIs that the target removes.
  - {nonResourceURLs: [/metrics], verbs: [get]}
  - {apiGroups: [flowcontrol.apiserver.k8s.io], resources: [flowschemas, prioritylevelconfigurations], verbs: [list]}
  # How many API servers count those calls.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list]}
  # Whether the volumes of a pod, or of the worker, can follow it to another node.
  - {apiGroups: [""], resources: [persistentvolumes], verbs: [get]}
  # Local volumes on machines that are replaced, and load balancers that have only one node.
  - {apiGroups: [""], resources: [persistentvolumes, persistentvolumeclaims, services], verbs: [list]}
  {{- with .Values.rbac.extraRules }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
---
{{ include "refit.binding" (dict "root" . "kind" "ClusterRole" "role" $name) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ printf "%s:self" $name | quote }}
  labels: {{- include "refit.labels" . | nindent 4 }}
rules:
  # The worker's own pod and its claims.
  - {apiGroups: [""], resources: [pods, persistentvolumeclaims], verbs: [get]}
---
{{ include "refit.binding" (dict "root" . "kind" "Role" "role" (printf "%s:self" $name) "suffix" ":self" "namespace" .Release.Namespace) }}
{{- range uniq .Values.rbac.helm.namespaces }}
---
{{ include "refit.binding" (dict "root" $ "kind" "ClusterRole" "role" "admin" "suffix" ":helm" "namespace" (required "rbac.helm.namespaces has an empty name" .)) }}
{{- end }}
{{- if .Values.rbac.helm.clusterAdmin }}
---
{{ include "refit.binding" (dict "root" . "kind" "ClusterRole" "role" "cluster-admin" "suffix" ":helm") }}
{{- end }}
