package e2e

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/refit-project/refit/testsuite/internal/lab"
)

// copyingChart puts each of its secrets in every place where charts do.
const copyingChart = `{{- $labels := printf "{helm.sh/chart: shop-%s}" .Chart.Version }}
{{- $found := (lookup "v1" "Secret" .Release.Namespace "outside").data.word | b64dec }}
{{- $secrets := list .Values.db.password .Values.plain $found }}
{apiVersion: v1, kind: Secret, metadata: {name: login}, data: {word: {{ .Values.plain | b64enc }}}, stringData: {own: hush-{{ .Chart.Version }}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: shop, labels: {{ $labels }}}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: shop, annotations: {note: {{ join " " $secrets | quote }}}}
data:
  drawn: x{{ randAlpha 6 }}
  settings: |
    host: {{ .Values.db.host }}
    {{- range $secrets }}
    copy: {{ . }} {{ b64enc . }} {{ printf "me:%s" . | b64enc }} {{ b64enc . | b64enc }} https://db/?q={{ urlquery . }}
    {{- end }}
  markup: "{{ .Chart.Version }}\e[2J\n` + "```" + `\n</details>\n::error::x"
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}, annotations: {checksum/all: {{ join "" $secrets | sha256sum }}}}
    spec:
      containers:
        - name: web
          image: example.invalid/shop:{{ .Chart.Version }}
          args: {{ toJson $secrets }}
          env: [{name: DB, value: "postgres://app:{{ .Values.db.password }}@{{ .Values.db.host }}/shop"}, {name: ALL, value: {{ join "," $secrets | quote }}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {helm.sh/hook: "pre-upgrade,pre-rollback"}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: example.invalid/migrate, args: {{ toJson $secrets }}}]}}}
`

func TestDiffShowsFieldsAndNoSecret(t *testing.T) {
	s := newScene(t, workers(1)...)
	s.serve()
	s.install("ingress") // for the namespace
	s.inPlatform("create", "secret", "generic", "outside", "--from-literal=word=hush-outside")
	edition := func(n int) {
		s.write("charts/shop/Chart.yaml", fmt.Sprintf("{apiVersion: v2, name: shop, version: %d.0.0}", n))
		s.write("values.yaml", fmt.Sprintf("{replicas: %d, plain: hush-plain-%[1]d, db: {password: hush&word-%[1]d, host: db-%[1]d.example.com}}", n))
	}
	s.write("charts/shop/templates/all.yaml", copyingChart)
	diff := func(step string, want ...string) {
		t.Helper()
		file := s.upgrade(step)
		text := s.refit(0, "plan", file, "--diff", "--context", lab.Context).wantOutput(want...).output()
		comment := s.refit(0, "plan", file, "--diff", "--context", lab.Context, "--output=markdown").wantOutput("<details>", "````diff").output()
		all := text + comment + s.refit(0, "plan", file, "--diff", "--context", lab.Context, "--output=json").wantOutput(`"fields"`).output()
		for _, unwanted := range []string{"hush", "\x1b", "\n::error"} {
			wantNoText(t, all, unwanted)
		}
		for _, word := range strings.FieldsFunc(all, func(r rune) bool { return strings.ContainsRune(" \n\",:[]", r) }) {
			for range 2 {
				decoded, _ := base64.StdEncoding.DecodeString(word)
				word = string(decoded)
				wantNoText(t, word, "hush")
			}
		}
	}
	fromFile := helmStep(release("shop", "install: true, valuesFiles: [values.yaml]"))

	edition(1)
	diff(fromFile, "@@ add Deployment shop @@", "+ spec.replicas: 1", "+   host: db-1.example.com")

	s.write("charts/shop/templates/old.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: old}}")
	s.helmUpgrade("shop", "--install", "--values", s.path("values.yaml"))
	s.write("charts/shop/templates/old.yaml", "")
	edition(2)
	const summary = `
    platform/shop: shop 1.0.0 → shop 2.0.0
      remove ConfigMap old
      change Deployment shop (restarts its pods)
               replicas: 1 → 2
               containers[web].image: example.invalid/shop:1.0.0 → example.invalid/shop:2.0.0
      change ConfigMap shop
      change Secret login
      change only version labels in 1 object
      hook   Job migrate (pre-upgrade): example.invalid/migrate
`
	wantNoText(t, s.refit(0, "plan", s.upgrade(fromFile), "--context", lab.Context).wantOutput(summary).output(), "@@")
	diff(fromFile, summary, "-   host: db-1.example.com", "+   host: db-2.example.com", "data.drawn: (random",
		"+ spec.template.spec.containers[web].env[DB].value: postgres://app:[.Values.db.password]@db-2.example.com/shop")

	s.run(0, s.upgrade(fromFile))
	wantNoText(t, s.refit(0, "plan", s.upgrade(fromFile), "--context", lab.Context, "--diff").wantOutput("no object changes").output(), "migrate")
	diff(helmStep(revision("shop", 1)), "replicas: 2 → 1", "hook   Job migrate (pre-rollback)", "+   host: db-1.example.com")
}
