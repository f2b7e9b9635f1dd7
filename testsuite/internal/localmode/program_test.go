package localmode

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"go.uber.org/zap/zaptest"

	"github.com/refit-project/refit/internal/devserver"
	"github.com/refit-project/refit/internal/download/downloadtest"
	"github.com/refit-project/refit/testsuite/internal/lab"
	"github.com/refit-project/refit/testsuite/internal/tools"
)

// mirror takes temporal off PATH and publishes a shell script as its release.
func mirror(t *testing.T, script string) (stop func()) {
	t.Helper()
	name := fmt.Sprintf("temporal_cli_1.7.0_%s_%s.tar.gz", runtime.GOOS, runtime.GOARCH)
	archive := downloadtest.TarGz(t, "temporal", "#!/bin/sh\n"+script+"\n")
	server := downloadtest.Serve(t, map[string]string{
		"/v1.7.0/" + name:       archive,
		"/v1.7.0/checksums.txt": downloadtest.Sum(archive) + "  " + name + "\n",
	})
	t.Setenv("REFIT_TEMPORAL_MIRROR", server.URL)
	t.Setenv("PATH", t.TempDir())
	return server.Close
}

func wantOpenError(t *testing.T, dir, want string) {
	t.Helper()
	if _, err := devserver.Open(t.Context(), dir, zaptest.NewLogger(t)); err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("error = %v, want one with %q", err, want)
	}
}

func TestTheProgramIsDownloaded(t *testing.T) {
	dir := isolate(t)
	mirror(t, fmt.Sprintf(`exec '%s' "$@"`, lab.Program(t, tools.Temporal)))
	lab.Must(t, devserver.Probe(t.Context(), open(t, dir).Address))
}

func TestOfflineSaysHowToInstall(t *testing.T) {
	dir := isolate(t)
	mirror(t, "")()
	wantOpenError(t, dir, "brew install temporal")
}

func TestAServerThatExitsIsQuoted(t *testing.T) {
	dir := isolate(t)
	t.Setenv("TEMPORAL_API_KEY", "set")
	stop := mirror(t, `echo "the disk is full, the key is ${TEMPORAL_API_KEY-unset}"; exit 1`)
	wantOpenError(t, dir, "the disk is full, the key is unset")
	// The second time, the program comes from the cache.
	stop()
	wantOpenError(t, dir, "the disk is full")
}

func TestAStaleProcessIDIsNotSignalled(t *testing.T) {
	dir := isolate(t)
	mirror(t, "exit 1")
	bystander := exec.Command("/bin/cat")
	bystander.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stdin, err := bystander.StdinPipe()
	lab.Must(t, err)
	lab.Must(t, bystander.Start())
	lab.Must(t, os.MkdirAll(dir, 0o700))
	lab.Must(t, os.WriteFile(filepath.Join(dir, "server.lock"), fmt.Appendln(nil, bystander.Process.Pid), 0o600))

	wantOpenError(t, dir, "it exited")
	lab.Must(t, stdin.Close())
	if err := bystander.Wait(); err != nil {
		t.Errorf("the process that reused the ID ended with %v", err)
	}
}
