package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/refit-project/refit/testsuite/internal/lab"
)

// rollNodes is the plainest nodes step.
const rollNodes = "nodes: {upgrade: {exec: [./node.sh]}}"

// upgrade writes an upgrade file with one step for each argument, and returns its path.
func (s *scene) upgrade(steps ...string) string {
	s.t.Helper()
	return s.upgradeWith("", steps...)
}

// upgradeWith also takes lines for the top level.
func (s *scene) upgradeWith(top string, steps ...string) string {
	s.t.Helper()
	content := fmt.Sprintf("apiVersion: refit/v1\nkind: Upgrade\ncluster: %s\nversion: %s\nvalidate: {stableFor: 0s}\n%s\nsteps:\n", s.name, lab.New, top)
	for _, step := range steps {
		content += "  - " + strings.ReplaceAll(step, "\n", "\n    ") + "\n"
	}
	earlier, err := filepath.Glob(s.path("upgrade-*.yaml"))
	s.must(err)
	return s.write(fmt.Sprintf("upgrade-%d.yaml", len(earlier)+1), content)
}

func (s *scene) path(name string) string { return filepath.Join(s.dir, name) }

func (s *scene) write(name, content string) string {
	s.t.Helper()
	s.must(os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
	s.must(os.WriteFile(s.path(name), []byte(content), 0o755))
	return s.path(name)
}

// read returns nothing for a file that doesn't exist.
func (s *scene) read(name string) string {
	s.t.Helper()
	data, err := os.ReadFile(s.path(name))
	if !errors.Is(err, fs.ErrNotExist) {
		s.must(err)
	}
	return string(data)
}
