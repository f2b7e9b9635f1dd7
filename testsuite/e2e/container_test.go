package e2e

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/refit-project/refit/testsuite/internal/tools"
)

// startContainer runs refit as a container would, with no engine. Here maps the
// container's paths and addresses to this machine's.
func (s *scene) startContainer(args, env []string, here map[string]string) *process {
	s.t.Helper()
	var pairs []string
	for _, inside := range slices.SortedFunc(maps.Keys(here), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		pairs = append(pairs, inside, here[inside])
	}
	mapped := func(values []string) (out []string) {
		for _, value := range values {
			out = append(out, strings.NewReplacer(pairs...).Replace(value))
		}
		return out
	}
	container := *s
	container.env = append([]string{"KUBECONFIG="}, mapped(env)...)
	return container.start(mapped(args)...)
}

// inRepository is the path of one of the project's own files.
func (s *scene) inRepository(name string) string {
	s.t.Helper()
	root, err := tools.Root()
	s.must(err)
	return filepath.Join(root, name)
}

// fetchPage returns the body of an answer with that status.
func (s *scene) fetchPage(url string, status int) (string, error) {
	request, err := http.NewRequestWithContext(s.ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != status {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return string(body), err
}

// awaitPage waits until the process answers with that status and text, and returns the body.
func (p *process) awaitPage(url string, status int, parts ...string) (body string) {
	p.s.t.Helper()
	p.await(url, func() (err error) {
		if body, err = p.s.fetchPage(url, status); err != nil {
			return err
		}
		return mentions(body, parts...)
	})
	return body
}
