package review

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/refit-project/refit/internal/helm/manifest"
	"github.com/refit-project/refit/spec"
)

func objectsIn(t *testing.T, rendered string) Objects {
	t.Helper()
	all, err := manifest.Documents("---\n" + rendered)
	require.NoError(t, err)
	objects := Objects{}
	for _, o := range all {
		objects[manifest.ID{Kind: o.GetKind(), Name: o.GetName()}] = o
	}
	return objects
}

func valuesIn(t *testing.T, document string) map[string]any {
	t.Helper()
	values, err := chartutil.ReadValues([]byte(document))
	require.NoError(t, err)
	return values
}

func object(kind, fields string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {name: a}, %s}", kind, fields)
}

func brief(fields []spec.FieldChange) string {
	var lines []string
	for _, f := range fields {
		switch {
		case f.Random:
			lines = append(lines, f.Path+" is random")
		case len(f.Lines) > 0:
			lines = append(lines, f.Path+": "+strings.Join(f.Lines, "|"))
		default:
			lines = append(lines, f.Path+": "+f.Old+" → "+f.New)
		}
	}
	return strings.Join(lines, "; ")
}

func TestFields(t *testing.T) {
	for _, c := range []struct{ name, before, after, again, want string }{
		{"values", `a: 1, b: x, c: null`, `a: "1", d: {}, e.f/g: ""`, "", `spec.a: 1 → "1"; spec.b: x → ; spec.d:  → {}; spec["e.f/g"]:  → ""`},
		{"items by name", `env: [{name: A, value: x}, {name: B, value: b}]`, `env: [{name: C, value: c}, {name: A, value: z}]`, "",
			"spec.env[B].value: b → ; spec.env[C].value:  → c; spec.env[A].value: x → z"},
		{"their order", `init: [{name: a}, {name: b}]`, `init: [{name: b}, {name: a}]`, "", "spec.init (order): [a, b] → [b, a]"},
		{"an item with only a name", `pull: []`, `pull: [{name: a}]`, "", "spec.pull[a].name:  → a"},
		{"an item put first", `rules: [{verbs: [get]}]`, `rules: [{verbs: [list]}, {verbs: [get]}]`, "", "spec.rules[0].verbs:  → [list]"},
		{"another type", `a: {b: 1}`, `a: x`, "", "spec.a.b: 1 → ; spec.a:  → x"},
		{"a text", `a: "1\n2\n3\n4\n5\n"`, `a: "1\n2\n3\n4\nfive\n"`, "", "spec.a:  3| 4|-5|+five"},
		{"only a line's end", `a: "1\r\n2"`, `a: "1\n2"`, "", "spec.a:  (the same lines, in another form)"},
		{"only a secret", `a: "x: 1\npassword: one"`, `a: "x: 1\npassword: two"`, "", "spec.a:  x: 1|-password: [redacted]|+password: [redacted]"},
		{"a random value", `a: abc, b: 1`, `a: def, b: 2`, `a: ghi, b: 2`, "spec.a is random; spec.b: 1 → 2"},
		{"a random line", `a: "id: abc\nx: 1"`, `a: "id: def\nx: 2"`, `a: "id: ghi\nx: 2"`, "spec.a: -id: (random)|-x: 1|+id: (random)|+x: 2"},
		{"a random line with no label", `a: "abc\nx"`, `a: "def\nx"`, `a: "ghi\nx"`, "spec.a is random"},
		{"a huge value", `a: x`, `a: ` + strings.Repeat("x", 300<<10), "", "spec.a: x → (300 KiB, too large to show)"},
	} {
		t.Run(c.name, func(t *testing.T) {
			with := func(fields string) Objects { return objectsIn(t, object("Thing", "spec: {"+fields+"}")) }
			r := Review{Secrets: NewSecrets("a"), Fields: true}
			if c.again != "" {
				r.Again = with(c.again)
			}
			require.Equal(t, c.want, brief(r.Changes(with(c.before), with(c.after)).Details[0].Fields))
		})
	}
}

func TestWhatAReviewerSees(t *testing.T) {
	const deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: a, labels: {helm.sh/chart: a-1, version: v1}}, spec: {replicas: 1,
  selector: {matchLabels: {chart: sel-1}}, updateStrategy: {type: Rolling},
  template: {metadata: {labels: {app.kubernetes.io/version: app-1}}, spec: {containers: [{name: web, image: "web:1", resources: {limits: {cpu: 1m}}}]}}}}`
	for _, c := range []struct {
		name, edits      string
		folded, restarts bool
		highlights       string
	}{
		{name: "a chart's label", edits: "a-1 a-2", folded: true},
		{name: "a label of the pods", edits: "app-1 app-2", folded: true, restarts: true},
		{name: "the app's version", edits: "v1}} v2}}", folded: true},
		{name: "another version", edits: "v1}} canary}}"},
		{name: "a selector", edits: "a-1 a-2 sel-1 sel-2"},
		{name: "a label that goes", edits: "a-1 null"},
		{name: "pods that stay", edits: "app-1 app-2 Rolling OnDelete"},
		{name: "image and resources", edits: "web:1 web:2 1m 2m", restarts: true,
			highlights: "spec.template.spec.containers[web].image: web:1 → web:2; spec.template.spec.containers[web].resources.limits.cpu: 1m → 2m"},
		{name: "replicas", edits: "1,\n 3,\n", highlights: "spec.replicas: 1 → 3"},
	} {
		t.Run(c.name, func(t *testing.T) {
			edits := strings.Split(c.edits, " ")
			r := Review{Secrets: NewSecrets("a"), Versions: []string{"v2"}}
			d := r.Changes(objectsIn(t, deployment), objectsIn(t, strings.NewReplacer(edits...).Replace(deployment))).Details[0]
			require.Equal(t, c.folded, d.VersionLabelsOnly)
			require.Equal(t, c.restarts, d.Restarts)
			require.Equal(t, c.highlights, brief(d.Highlights))
			require.Empty(t, d.Fields)
		})
	}
}

func encoded(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }

// diffOf shows an object as added, and as it would be if it lost its fields.
func diffOf(t *testing.T, secrets *Secrets, kind, fields string) string {
	t.Helper()
	r, with := Review{Secrets: secrets, Fields: true}, objectsIn(t, object(kind, fields))
	return brief(r.Changes(nil, with).Details[0].Fields) + "\n" + brief(r.Changes(with, objectsIn(t, object(kind, ""))).Details[0].Fields)
}

func TestSecretsAreHiddenWhereTheyStand(t *testing.T) {
	for _, fields := range []string{
		`data: {password: marker}`, `data: {API_KEY: marker}`, `data: {tls.key: marker}`, `data: {password: "$marker"}`, `data: {password: "/marker"}`,
		`env: [{name: DB_PASS, value: marker}]`, `env: [{name: TOKEN, value: marker}, {name: TOKEN, value: marker}]`,
		`args: [--token, marker]`, `args: [--db-password=marker]`, `args: ["sh", "-c", "run --password marker --fast"]`, `args: ["PGPASSWORD='a marker' psql"]`,
		`url: "postgres://app:marker@db/app"`, `url: "https://db/?a=1&access_token=marker"`, `source: "app:marker@tcp(db)/app"`,
		`url: "https://hooks.slack.com/services/T1/B1/marker"`, `header: "Authorization: Bearer marker"`,
		`annotations: {example.com/api-token: marker}`, `credentials: {first: marker}`, `template: {stringData: {a: marker}}`,
		`conf: "a: 1\npassword: two words marker\n"`, `conf: "secret = marker"`, `conf: '{"a":1,"clientSecret":"a marker"}'`, `conf: "<password>marker</password>"`,
		`conf: "port 1\nrequirepass marker\n"`, `conf: "token: |\n  marker\nb: 1"`, `conf: "- name: TOKEN\n  value: marker"`,
		`conf: "-----BEGIN RSA PRIVATE KEY-----\nmarker\n-----END RSA PRIVATE KEY-----"`,
		`id: 4a7marker9c1d2e3f4`, `id: QmarkerXZpLKvTRs`, `blob: ` + encoded("password=marker"), `blob: ` + encoded(encoded("password=marker")),
	} {
		shown := diffOf(t, NewSecrets("a"), "Thing", "spec: {"+fields+"}")
		require.Contains(t, shown, hidden, fields)
		require.NotContains(t, shown, "marker", fields)
		require.NotContains(t, shown, encoded("password=marker")[12:], fields)
	}
	require.NotContains(t, diffOf(t, NewSecrets("a"), "Secret", "data: {user: marker}, stringData: {a: [marker]}"), "marker")
}

func TestKnownSecretsAreHiddenWhereverTheyAreCopied(t *testing.T) {
	const marker = "my marker&co"
	for name, learn := range map[string]func(*Secrets){
		"a value":             func(s *Secrets) { s.LearnValues(valuesIn(t, "db: {password: '"+marker+"'}")) },
		"a value in a group":  func(s *Secrets) { s.LearnValues(valuesIn(t, "secrets: {a: ['"+marker+"']}")) },
		"a variable":          func(s *Secrets) { s.LearnValues(valuesIn(t, "env: [{name: TOKEN, value: '"+marker+"'}]")) },
		"a part of a value":   func(s *Secrets) { s.LearnValues(valuesIn(t, `conf: "a: 1\npassword: `+marker+`"`)) },
		"a Secret's data":     func(s *Secrets) { learnSecret(t, s, "data: {a: "+encoded(marker)+"}") },
		"its stringData":      func(s *Secrets) { learnSecret(t, s, "stringData: {a: '"+marker+"'}") },
		"a subchart's values": func(s *Secrets) { s.LearnDefaults(withSubchart(valuesIn(t, "a: [{password: '"+marker+"'}]"))) },
	} {
		secrets := NewSecrets("a")
		learn(secrets)
		for _, copied := range []string{marker, "my+marker%26co", "my%20marker&co", encoded(marker), encoded("me:" + marker), encoded(encoded(marker))} {
			shown := diffOf(t, secrets, "Thing", fmt.Sprintf(`spec: {a: %q, b: [x, "-x=%[1]s"], c: "1\n2 %[1]s 3", %[1]q: 1, image: "%[1]s"}`, copied))
			require.NotContains(t, shown, copied, name)
			require.NotContains(t, shown, "marker", name)
		}
	}
}

func learnSecret(t *testing.T, s *Secrets, fields string) {
	for _, o := range objectsIn(t, object("Secret", fields)) {
		s.LearnObject(o)
	}
}

func withSubchart(values map[string]any) *chart.Chart {
	parent := &chart.Chart{}
	parent.AddDependency(&chart.Chart{Values: values})
	return parent
}

func TestOtherFormsOfAKnownSecret(t *testing.T) {
	secrets := NewSecrets("a")
	secrets.LearnValues(valuesIn(t, "{password: abcd, pin: 12345678, token: current-one, secret: sunshine, url: 'redis://:a%40b-cdef@cache'}"))
	r := Review{Secrets: secrets, Fields: true}
	changes := r.Changes(objectsIn(t, object("Thing", "spec: {d: forgotten-one}")),
		objectsIn(t, object("Thing", "spec: {a: 'me:abcd abcde', b: 'x 1.2345678e+07', c: 'x a@b-cdef', d: current-one, e: 'run sunshine'}")))
	require.Equal(t, "spec.a:  → me:[.Values.password] abcde; spec.b:  → x [.Values.pin]; spec.c:  → x [.Values.url]; spec.d: [redacted] → [.Values.token]; "+
		"spec.e:  → run [.Values.secret]", brief(changes.Details[0].Fields))
}

func TestOrdinaryValuesStayReadable(t *testing.T) {
	const sha = "3f2a1b9c8d7e6f5a4b3c2d1e0f9a8b7c6d5e4f3a"
	secrets := NewSecrets("a")
	secrets.LearnValues(valuesIn(t, `{image: {repository: example.com/postgres, tag: `+sha+`}, host: db.example.com,
  auth: {username: postgres, existingSecret: db-login, enabled: true}, tolerations: [{key: dedicated}], tlsSecret: web-cert}`))
	learnSecret(t, secrets, "stringData: {username: postgres, host: db.example.com, debug: 'true', level: debug}")
	for _, fields := range []string{
		`image: "example.com/postgres:` + sha + `"`, `ref: "web@sha256:` + sha + `"`, `url: "https://db.example.com:5432/a"`,
		`secretKeyRef: {name: db-login, key: password}`, `tolerations: [{key: dedicated}]`, `secret: {secretName: web-cert, defaultMode: 420, optional: true}`,
		`automountServiceAccountToken: false`, `topologyKey: kubernetes.io/hostname`, `passwordFile: /etc/db/password`, `resources: [secrets, tokenreviews]`,
		`args: [--token-ttl=15m, "--password=$(DB_PASSWORD)", --enable-auth, --v=2]`, `policy: RequiredDuringSchedulingIgnoredDuringExecution`,
		`mountPath: /var/run/secrets/kubernetes.io/serviceaccount`, `conf: "password: ${DB_PASSWORD}\nlevel: debug"`, `args: ["--secret-name=web-cert"]`,
		`imagePullSecrets: [registry]`, `conf: "- key: kubernetes.io/os"`, `script: "TOKEN=$(cat a); curl -H 'Authorization: Bearer ${TOKEN}'"`,
	} {
		shown := diffOf(t, secrets, "Thing", "spec: {"+fields+"}")
		require.NotRegexp(t, `\[(redacted|\.Values|Secret)`, shown, fields)
	}
}

func TestHugeObjectsAreBounded(t *testing.T) {
	fields, lines := map[string]string{}, make([]string, 5000)
	for i := range lines {
		fields[fmt.Sprint("k", i)], lines[i] = "v", fmt.Sprint("line ", i)
	}
	fields["a"], fields["b"] = strings.Join(lines, "\n"), strings.Repeat("é ", 50_000)+"new"
	data, err := json.Marshal(fields)
	require.NoError(t, err)
	r := Review{Secrets: NewSecrets("a"), Fields: true}
	d := r.Changes(objectsIn(t, object("ConfigMap", "data: {b: "+strings.Repeat("é ", 50_000)+"old}")), objectsIn(t, object("ConfigMap", "data: "+string(data)))).Details[0]
	require.Len(t, d.Fields, maxFields)
	require.Equal(t, 5002-maxFields, d.MoreFields)
	require.Equal(t, " … and 4800 more lines", d.Fields[0].Lines[maxLines])
	require.Regexp(t, `^….{1,200} old$`, d.Fields[1].Old)
	require.Regexp(t, `^….{1,200} new$`, d.Fields[1].New)
}
