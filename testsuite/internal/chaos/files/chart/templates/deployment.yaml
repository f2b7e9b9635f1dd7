apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  # With one replica, Helm's own wait would pass a rolling update before any new pod is ready.
  strategy: {type: Recreate}
  selector:
    matchLabels:
      app: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
    spec:
      {{- if .Values.gated }}
      nodeSelector: {gate: open}
      {{- end }}
      containers:
        - name: app
          image: example.invalid/{{ .Release.Name }}:{{ .Values.tag }}
