package e2e

import (
	"io"
	"regexp"
	"testing"

	"github.com/creack/pty"

	"github.com/refit-project/refit/testsuite/internal/lab"
)

func TestNoColor(t *testing.T) {
	s := newScene(t, workers(1)...)
	s.serve()
	file := s.upgrade(rollNodes)
	colour := regexp.MustCompile(`\x1b\[[0-9;]*m`)

	s.env = append(s.env, "TERM=xterm", "NO_COLOR=1")
	plain := s.onTerminal("run", file)
	wantText(t, plain, "✓ Done", "\x1b[J") // it still redraws in place
	wantEqual(t, "the colours", colour.FindAllString(plain, -1), nil)

	s.env = append(s.env, "NO_COLOR=") // which counts as not set
	wantText(t, s.onTerminal("run", file), "\x1b[32m✓\x1b[0m Done")
}

// onTerminal runs refit, which must succeed, and returns all that it sent to its terminal.
func (s *scene) onTerminal(args ...string) string {
	s.t.Helper()
	screen, terminal, err := pty.Open()
	s.must(err)
	defer screen.Close()
	defer terminal.Close()
	shown := make(chan []byte, 1)
	go func() {
		all, _ := io.ReadAll(screen) // a terminal ends with an error
		shown <- all
	}()
	s.startProgram("/bin/sh", append([]string{"-c", `exec "$@" >"$0" 2>&1`, terminal.Name(), lab.Refit(s.t)}, args...)...).wantExit(0)
	s.must(terminal.Close())
	return string(<-shown)
}
