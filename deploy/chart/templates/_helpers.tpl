{{- define "refit.name" -}}
{{ .Release.Name }}-worker
{{- end }}

{{/* For objects outside the release's namespace, where two releases could meet. */}}
{{- define "refit.globalName" -}}
{{ .Release.Namespace }}:{{ include "refit.name" . }}
{{- end }}

{{- define "refit.labels" -}}
app.kubernetes.io/name: refit
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Binds a role to the worker: in a namespace, or with none in the whole cluster. */}}
{{- define "refit.binding" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if .namespace }}RoleBinding{{ else }}ClusterRoleBinding{{ end }}
metadata:
  name: {{ printf "%s%s" (include "refit.globalName" .root) (default "" .suffix) | quote }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "refit.labels" .root | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ .kind }}, name: {{ quote .role }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "refit.name" .root }}, namespace: {{ quote .root.Release.Namespace }}}
{{- end }}
