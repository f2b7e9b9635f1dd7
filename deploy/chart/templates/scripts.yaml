{{- with .Values.scripts }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "refit.name" $ }}
  labels: {{- include "refit.labels" $ | nindent 4 }}
data: {{- toYaml . | nindent 2 }}
{{- end }}
