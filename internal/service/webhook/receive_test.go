package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/refit-project/refit/spec/specfile"
)

func testConfig(t *testing.T) Config {
	t.Helper()
	c, err := load(t, testUpgrade,
		`name: github, provider: github, secretFile: secret, params: {p: payload.sender.id}, events: [
			{type: push, repository: example/platform, branch: "release/*"},
			{type: push, repository: example/platform, tag: "v1.*"},
			{type: release, repository: example/platform, tag: "v2.*"},
			{type: workflow_run, repository: example/platform, branch: main, workflow: CI, acceptBranchOrTag: true},
			{type: workflow_run, repository: example/platform, branch: main, workflow: .github/workflows/check.yml, conclusion: failure, acceptBranchOrTag: true}]`,
		`name: gitlab, provider: gitlab, secretFile: secret, params: {p: commit}, events: [
			{type: push, repository: example/ops/platform, branch: main},
			{type: push, repository: example/ops/platform, tag: "v1.*"},
			{type: release, repository: example/ops/platform, tag: "v2.*", acceptTests: true},
			{type: pipeline, repository: example/ops/platform, branch: main, acceptTests: true}]`,
		`name: ci, provider: bearer, secretFile: secret, params: {p: payload.image.tag}`)
	require.NoError(t, err)
	return c
}

func headers(pairs ...string) http.Header {
	h := http.Header{}
	for i := 0; i < len(pairs); i += 2 {
		h.Set(pairs[i], pairs[i+1])
	}
	return h
}

func fromGitHub(kind, body string) http.Header {
	mac := hmac.New(sha256.New, []byte(testSecret))
	mac.Write([]byte(body))
	return headers("X-GitHub-Event", kind, "X-GitHub-Delivery", "id-1", signatureHeader, fmt.Sprintf("sha256=%x", mac.Sum(nil)))
}

// outcome is the argument that the node's command would get, or else the refusal.
func outcome(r route, h http.Header, body string) string {
	err := r.provider.checkHeader(h, r.secret)
	if err == nil {
		_, in, refused := r.admit(h, []byte(body))
		if err = refused; err == nil {
			u, _ := specfile.DecodeStored(in.Upgrade)
			return "runs with " + u.Steps[0].Nodes.Upgrade.Exec[1] + "."
		}
	}
	return fmt.Sprintf("%s: %v", asRefusal(err).result, err)
}

func TestGitHubSignature(t *testing.T) {
	// The test values of GitHub's page on validating deliveries.
	const body, signature = "Hello, World!", "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
	r := testConfig(t).routes["github"]
	ping := func(name, value string) http.Header {
		return headers("X-GitHub-Event", "ping", "X-GitHub-Delivery", "id-1", name, value)
	}
	assert.Equal(t, "ping: the secret is right", outcome(r, ping(signatureHeader, signature), body))
	assert.Contains(t, outcome(r, ping(signatureHeader, signature), body+"\n"), "unauthorized")
	for _, wrong := range []string{"", "sha256=", signature[:len(signature)-1], signature + "0", signature[7:], "sha1=" + signature[7:], testSecret} {
		assert.Contains(t, outcome(r, ping(signatureHeader, wrong), body), "unauthorized", wrong)
	}
	assert.Contains(t, outcome(r, ping("Authorization", "Bearer "+testSecret), body), "unauthorized")
}

func TestTokens(t *testing.T) {
	routes := testConfig(t).routes
	for _, c := range []struct {
		route, header, value string
		ok                   bool
	}{
		{"ci", "Authorization", "Bearer " + testSecret, true},
		{"ci", "Authorization", "bearer  " + testSecret, true},
		{"ci", "Authorization", "Basic " + testSecret, false},
		{"ci", "Authorization", "Bearer " + testSecret[1:], false},
		{"ci", "Authorization", "Bearer ", false},
		{"ci", "X-Gitlab-Token", testSecret, false},
		{"gitlab", "X-Gitlab-Token", testSecret, true},
		{"gitlab", "X-Gitlab-Token", testSecret + "!", false},
		{"gitlab", "Authorization", "Bearer " + testSecret, false},
	} {
		got := outcome(routes[c.route], headers(c.header, c.value), "{}")
		assert.Equal(t, c.ok, !strings.HasPrefix(got, "unauthorized"), "%+v: %s", c, got)
	}
}

func TestGitHubEvents(t *testing.T) {
	const (
		common  = `"repository": {"full_name": "Example/Platform"}, "sender": {"id": 7}}`
		push    = `{"ref": "refs/tags/v1.2", "after": "abc", ` + common
		release = `{"action": "published", "release": {"tag_name": "v2.0"}, ` + common
		run     = `{"action": "completed", "workflow": {"name": "CI", "path": ".github/workflows/ci.yml"}, "workflow_run": {"event": "push",
			"conclusion": "success", "head_branch": "main", "head_sha": "abc", "head_repository": {"full_name":"Example/Platform"}}, ` + common
		runs = "runs with 7."
	)
	r := testConfig(t).routes["github"]
	for _, c := range []struct {
		kind, body string
		edits      []string
		want       string
	}{
		{"push", push, nil, runs},
		{"push", "payload=" + url.QueryEscape(push), nil, runs},
		{"push", push, []string{"tags/v1.2", "heads/release/1/2"}, runs},
		{"push", push, []string{"tags/", "heads/"}, `ignored: none of the route's events matches a push of "v1.2" in "Example/Platform"`},
		{"push", push, []string{"v1.2", "v102"}, "ignored: none"},
		{"push", push, []string{"v1.2", "old-v1.2"}, "ignored: none"},
		{"push", push, []string{"Example/", "other/"}, "ignored: none"},
		{"push", push, []string{"abc", strings.Repeat("0", 40)}, "ignored: the push has no commit"},
		{"push", push, []string{`"abc"`, "1"}, "malformed: the payload's after"},
		{"push", push[1:], nil, "malformed: the body is not a JSON object"},
		{"push", "payload=%zz", nil, "malformed"},
		{"", push, nil, "malformed"},
		{"issues", push, nil, "ignored: only push"},
		{"release", release, nil, runs},
		{"release", release, []string{"published", "created"}, "ignored: a release counts only"},
		{"release", release, []string{"published", "released"}, runs},
		{"release", release, []string{`"v2.0"`, `"v2.0", "prerelease": true`}, `ignored: "v2.0" is a prerelease`},
		{"push", push, []string{"v1.2", "v1.2.0-rc.1"}, `ignored: "v1.2.0-rc.1" is a prerelease`},
		{"workflow_run", run, nil, runs},
		{"workflow_run", run, []string{`"push"`, `"release"`}, "ignored: none"},
		{"workflow_run", run, []string{"completed", "requested"}, "ignored: the workflow run has not completed"},
		{"workflow_run", run, []string{"success", "failure"}, `ignored: none of the route's events matches a workflow_run of "main" in "Example/Platform" by workflow "CI" with conclusion "failure"`},
		{"workflow_run", run, []string{"success", "failure", "ci.yml", "check.yml"}, runs},
		{"workflow_run", run, []string{`"CI"`, `"Docs"`}, "ignored: none"},
		{"workflow_run", run, []string{`"full_name":"Example/`, `"full_name":"fork/`}, "ignored: the workflow ran for a fork"},
		{"workflow_run", run, []string{`"push"`, `"pull_request"`}, "ignored: a workflow run counts only"},
		{"workflow_run", run, []string{`"push"`, `"pull_request_target"`}, "ignored: a workflow run counts only"},
		// A signed body under another event's name.
		{"push", release, nil, "ignored"},
		{"release", run, nil, "ignored"},
		{"workflow_run", push, nil, "ignored"},
	} {
		body := strings.NewReplacer(c.edits...).Replace(c.body)
		assert.Contains(t, outcome(r, fromGitHub(c.kind, body), body), c.want, "%s %v", c.kind, c.edits)
	}
}

func TestGitLabEvents(t *testing.T) {
	const (
		common   = `"project": {"path_with_namespace": "example/ops/platform"}}`
		push     = `{"ref": "refs/heads/main", "after": "abc", ` + common
		release  = `{"action": "create", "tag": "v2.0", "commit": {"id": "abc"}, ` + common
		pipeline = `{"object_attributes": {"ref": "main", "tag": false, "sha": "abc", "source": "push", "status": "success"}, "merge_request": null, ` + common
		runs     = "runs with abc."
	)
	r := testConfig(t).routes["gitlab"]
	for _, c := range []struct{ kind, body, old, new, want string }{
		{"Push Hook", push, "", "", runs},
		{"Push Hook", push, `"ref"`, `"before": "a", "commits": [{"id": "b"}, {"id": "abc"}], "ref"`, runs},
		{"Push Hook", push, `"ref"`, `"before": "a", "commits": [{"id": "abc"}, {"id": "a"}], "ref"`, "ignored: the secret is right"},
		{"Push Hook", push, "abc", "0000", "ignored: the push has no commit"},
		{"Tag Push Hook", push, "heads/main", "tags/v1.2", runs},
		{"Tag Push Hook", push, "heads/", "tags/", "ignored: none"},
		{"Merge Request Hook", push, "", "", "ignored: only push"},
		{"Release Hook", release, "", "", runs},
		{"Release Hook", release, "create", "update", "ignored: a release counts only"},
		{"Pipeline Hook", pipeline, "", "", runs},
		{"Pipeline Hook", pipeline, "success", "running", "ignored: none"},
		{"Pipeline Hook", pipeline, "false", "true", "ignored: none"},
		{"Pipeline Hook", pipeline, `"push"`, `"merge_request_event"`, "ignored: a pipeline counts only"},
		{"Pipeline Hook", pipeline, `"push"`, `"parent_pipeline"`, "ignored: a pipeline counts only"},
		{"Pipeline Hook", pipeline, "null", `{"source_branch": "main"}`, "ignored: a pipeline counts only"},
	} {
		h := headers("X-Gitlab-Token", testSecret, "X-Gitlab-Event", c.kind)
		assert.Contains(t, outcome(r, h, strings.Replace(c.body, c.old, c.new, 1)), c.want, "%s %s", c.kind, c.new)
	}

	id := func(body, name, value string) string {
		d, err := readGitLab(headers("X-Gitlab-Event", "Push Hook", name, value), []byte(body))
		require.NoError(t, err)
		return d.id
	}
	assert.Equal(t, "a", id(push, "Idempotency-Key", "a"))
	assert.Equal(t, "a", id(push, "webhook-id", "a"))
	assert.Equal(t, id(push, "X-Gitlab-Event-UUID", "a"), id(push, "X-Gitlab-Event-UUID", "b"))
	assert.NotEqual(t, id(push, "X-Gitlab-Event-UUID", "a"), id(strings.Replace(push, "abc", "def", 1), "X-Gitlab-Event-UUID", "a"))
}

func TestParams(t *testing.T) {
	r, h := testConfig(t).routes["ci"], headers("Authorization", "Bearer "+testSecret, "Idempotency-Key", "job-1")
	withTag := func(value string) string { return `{"image": {"tag": ` + value + `}}` }
	for body, want := range map[string]string{
		withTag(`"v1.34.3+k3s1"`):                "runs with v1.34.3+k3s1.",
		withTag(`"sha256:0a"`):                   "runs with sha256:0a.",
		withTag("1.30"):                          "runs with 1.30.",
		withTag("true"):                          "runs with true.",
		withTag("null"):                          "invalid: param p: payload.image.tag is missing",
		withTag(`["a"]`):                         "invalid: param p: payload.image.tag is missing",
		"":                                       "invalid: param p: payload.image.tag is missing",
		"[]":                                     "malformed",
		withTag(`"a", "dryRun": true`):           `invalid: the route doesn't read "payload.image.dryRun"; send only payload.image.tag`,
		`{"image.tag": "a"}`:                     "invalid: the route doesn't read",
		`{"image": {"tag": "a"}, "q": "b"}`:      `invalid: the route doesn't read "payload.q"`,
		`{"steps": [{"run": {"exec": ["id"]}}]}`: `invalid: the route doesn't read "payload.steps"`,
	} {
		assert.Contains(t, outcome(r, h, body), want, body)
	}
	for _, value := range []string{
		`a"b`, "a'b", "a\n", "a\nb", "a\x00", "a b", "a;b", "a$(id)", "a`id`", "a${HOME}", "a${{ params.q }}", "a{{ .Values }}", "a,b=c", `a\b`,
		"a*b*", "a[b](c)", "a<b>", "a|b", "-rf", "../a", "a/b", "a..b", ".a", "a@b", "а", strings.Repeat("a", 129),
	} {
		quoted, err := json.Marshal(value)
		require.NoError(t, err)
		assert.Contains(t, outcome(r, h, withTag(string(quoted))), "invalid: param p: payload.image.tag must be", value)
	}
	for _, key := range []string{"", "a b", strings.Repeat("a", 129)} {
		assert.Contains(t, outcome(r, headers("Authorization", "Bearer "+testSecret, "Idempotency-Key", key), withTag("1")), "malformed: the header Idempotency-Key")
	}

	// The file is checked again after an edit.
	require.NoError(t, os.WriteFile(r.Upgrade, []byte(strings.Replace(testUpgrade, "./node.sh", `"${{ params.p }}"`, 1)), 0o600))
	assert.Contains(t, outcome(r, h, withTag(`"reboot"`)), "broken: the route's upgrade file is unusable")
	require.NoError(t, os.Remove(r.Upgrade))
	assert.Equal(t, "broken: the route's upgrade file is unusable; the receiver's log says why", outcome(r, h, withTag("1")))
}
