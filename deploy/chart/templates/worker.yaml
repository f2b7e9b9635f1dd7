{{- $name := include "refit.name" . -}}
# There is no disruption budget: the worker has to evict itself.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- include "refit.labels" . | nindent 4 }}
spec:
  # A second worker would not know which node the first one runs on.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "refit.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "refit.labels" . | nindent 8 }}
      annotations:
        {{- $defaults := dict "prometheus.io/scrape" "true" "prometheus.io/port" "9464" }}
        {{- toYaml (merge dict .Values.podAnnotations $defaults) | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      terminationGracePeriodSeconds: {{ int .Values.terminationGracePeriodSeconds }}
      # A Service named temporal would otherwise add TEMPORAL_* variables.
      enableServiceLinks: false
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $field, $value := pick .Values "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- if $value }}
      {{ $field }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      containers:
        - name: worker
          image: {{ required "Set image to your build of refit's Dockerfile" .Values.image | quote }}
          args:
            - worker
            - --supervise
            - {{ printf "--cluster=%s" (required "Set cluster to the name that upgrade files use" .Values.cluster) | quote }}
            - --in-cluster
            - --service-account-dir=/var/run/secrets/kubernetes.io/serviceaccount
            - --root=/srv/refit
            - --state-dir=/var/lib/refit
            - --listen=:9464
          env:
            - {name: REFIT_POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: REFIT_POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: REFIT_POD_NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: TEMPORAL_ADDRESS, value: {{ required "Set temporal.address to Temporal's HOST:PORT" .Values.temporal.address | quote }}}
            - {name: TEMPORAL_NAMESPACE, value: {{ quote .Values.temporal.namespace }}}
            {{- with .Values.notify.secretName }}
            - {name: REFIT_NOTIFY_URL, valueFrom: {secretKeyRef: {name: {{ quote . }}, key: url}}}
            - {name: REFIT_NOTIFY_FORMAT, value: {{ $.Values.notify.format }}}
            {{- end }}
            {{- with .Values.notify.uiUrl }}
            - {name: REFIT_UI_URL, value: {{ quote . }}}
            {{- end }}
            {{- range .Values.env }}
            - {{ toJson . }}
            {{- end }}
          envFrom: {{ toJson .Values.envFrom }}
          ports:
            - {name: metrics, containerPort: 9464}
          # Patient, since the port is closed while the supervisor restarts the worker.
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 20, timeoutSeconds: 6, failureThreshold: 15}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 10, timeoutSeconds: 6}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/refit}
            {{- if .Values.scripts }}
            - {name: scripts, mountPath: /srv/refit/scripts}
            {{- end }}
            {{- range .Values.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        {{- if .Values.state.persistent }}
        - {name: state, persistentVolumeClaim: {claimName: {{ $name }}}}
        {{- else }}
        - {name: state, emptyDir: {}}
        {{- end }}
        {{- if .Values.scripts }}
        - {name: scripts, configMap: {name: {{ $name }}, defaultMode: 0555}}
        {{- end }}
        {{- range .Values.volumes }}
        - {{ toJson . }}
        {{- end }}
