package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/refit-project/refit/spec"
)

const (
	hookSecret     = "a-secret-for-the-lab-only"
	hookRepository = "example/platform"
)

// A receiver is a running refit webhook.
type receiver struct {
	*process
	url string
}

// A reply is what a receiver says to a delivery or a poll.
type reply struct {
	Code                       int
	Body                       string
	Result, Message            string
	WorkflowID, RunID, Cluster string
	StatusURL                  string
	Phase                      spec.Phase
	Done                       bool
	ExitCode                   *int
}

// receive starts a receiver whose route "github" starts the upgrade file on a push
// of any tag. Each param is written like "tag: tag". Call serve first.
func (s *scene) receive(file string, params ...string) *receiver {
	s.t.Helper()
	return s.startReceiver(s.hookConfig(gitHubRoute(file, params...)))
}

func gitHubRoute(file string, params ...string) string {
	return fmt.Sprintf(`name: github, provider: github, upgrade: %q, events: [{type: push, repository: %s, tag: "*"}], params: {%s}`,
		file, hookRepository, strings.Join(params, ", "))
}

// hookConfig writes a configuration, and returns its path. Each route gets hookSecret.
func (s *scene) hookConfig(routes ...string) string {
	s.t.Helper()
	config := "apiVersion: refit/v1\nkind: Webhook\nroutes:\n"
	for _, route := range routes {
		config += "  - {secretFile: hook-secret, " + route + "}\n"
	}
	s.write("hook-secret", hookSecret+"\n")
	return s.write("webhook.yaml", config)
}

var listening = regexp.MustCompile(`"address":"([^"]+)"`)

func (s *scene) startReceiver(config string) *receiver {
	s.t.Helper()
	p := s.start("webhook", "--config", config, "--listen", "127.0.0.1:0")
	p.awaitOutput("webhook started", "connected to Temporal")
	return &receiver{p, "http://" + listening.FindStringSubmatch(p.output())[1]}
}

// tagPush is the payload of GitHub's push event for a tag.
func tagPush(tag string) string {
	ref, _ := json.Marshal("refs/tags/" + tag)
	return fmt.Sprintf(`{"ref": %s, "after": "6113728f27ae82c7b1a177c8d03f9e96e0adf246", "repository": {"full_name": %q}}`, ref, hookRepository)
}

// signed has the headers with which GitHub delivers a push.
func signed(id, payload, secret string) map[string]string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(payload))
	return map[string]string{"X-GitHub-Event": "push", "X-GitHub-Delivery": id, "X-Hub-Signature-256": fmt.Sprintf("sha256=%x", mac.Sum(nil))}
}

// push delivers the push of a tag as GitHub does, and wants that status code.
func (r *receiver) push(code int, id, tag string) reply {
	r.s.t.Helper()
	return r.post(code, "github", signed(id, tagPush(tag), hookSecret), tagPush(tag))
}

func (r *receiver) post(code int, route string, headers map[string]string, body string) reply {
	r.s.t.Helper()
	got, err := r.request(http.MethodPost, r.url+"/hooks/"+route, headers, body)
	r.s.must(err)
	if got.Code != code {
		r.s.t.Fatalf("POST %s: got %d %s, want %d", route, got.Code, got.Body, code)
	}
	return got
}

// awaitDone polls a status URL as CI would, and wants that exit code.
func (r *receiver) awaitDone(statusURL string, code int) (got reply) {
	r.s.t.Helper()
	r.await("the run's end", func() (err error) {
		if got, err = r.request(http.MethodGet, statusURL, nil, ""); err != nil {
			return err
		}
		return unless(got.Done, "the status is %d %s", got.Code, got.Body)
	})
	if got.ExitCode == nil || *got.ExitCode != code {
		r.s.t.Fatalf("the status is %s, want exit code %d", got.Body, code)
	}
	return got
}

// request may be called from any goroutine.
func (r *receiver) request(method, url string, headers map[string]string, body string) (got reply, err error) {
	req, err := http.NewRequestWithContext(r.s.ctx, method, url, strings.NewReader(body))
	if err != nil {
		return got, err
	}
	for name, value := range headers {
		req.Header.Set(name, value)
	}
	response, err := http.DefaultClient.Do(req)
	if err != nil {
		return got, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	got.Code, got.Body = response.StatusCode, string(data)
	if err == nil && response.Header.Get("Content-Type") == "application/json" {
		err = json.Unmarshal(data, &got)
	}
	return got, err
}
