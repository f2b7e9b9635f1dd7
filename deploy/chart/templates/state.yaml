{{- if .Values.state.persistent }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "refit.name" . }}
  labels: {{- include "refit.labels" . | nindent 4 }}
  # It may hold the only record of how a command ended.
  annotations: {helm.sh/resource-policy: keep}
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.state.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote .Values.state.size }}}
{{- end }}
