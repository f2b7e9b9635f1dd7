// Package localmode tests internal/devserver against the real temporal program, which
// only packages under testsuite can install.
package localmode

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"go.temporal.io/api/workflowservice/v1"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/refit-project/refit/internal/await"
	"github.com/refit-project/refit/internal/devserver"
	"github.com/refit-project/refit/testsuite/internal/lab"
	"github.com/refit-project/refit/testsuite/internal/tools"
)

// With this set, the test binary stands in for refit: it opens a server and waits to be killed.
const ownerVariable = "LOCALMODE_OWNER"

func TestMain(m *testing.M) {
	dir := os.Getenv(ownerVariable)
	if dir == "" {
		lab.Main(m)
	}
	s, err := devserver.Open(context.Background(), dir, zap.NewNop())
	if err != nil {
		panic(err)
	}
	fmt.Println(s.Address)
	_, _ = io.ReadAll(os.Stdin)
}

// isolate puts the real temporal on PATH, away from the user's home, and returns a folder for it.
func isolate(t *testing.T) string {
	t.Helper()
	t.Setenv("PATH", filepath.Dir(lab.Program(t, tools.Temporal)))
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
	t.Setenv("XDG_CONFIG_HOME", "")
	return filepath.Join(t.TempDir(), "temporal")
}

func open(t *testing.T, dir string) *devserver.Server {
	t.Helper()
	s, err := devserver.Open(t.Context(), dir, zaptest.NewLogger(t))
	lab.Must(t, err)
	t.Cleanup(func() { lab.Must(t, s.Close()) })
	return s
}

func serverPID(t *testing.T, dir string) int {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, "server.lock"))
	lab.Must(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	lab.Must(t, err)
	return pid
}

type identity struct{ cluster, namespace string }

func identify(t *testing.T, s *devserver.Server) identity {
	t.Helper()
	conn, err := grpc.NewClient(s.Address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	lab.Must(t, err)
	defer conn.Close()
	service := workflowservice.NewWorkflowServiceClient(conn)
	cluster, err := service.GetClusterInfo(t.Context(), &workflowservice.GetClusterInfoRequest{})
	lab.Must(t, err)
	namespace, err := service.DescribeNamespace(t.Context(), &workflowservice.DescribeNamespaceRequest{Namespace: "default"})
	lab.Must(t, err)
	id := identity{cluster.GetClusterId(), namespace.GetNamespaceInfo().GetId()}
	t.Logf("identity: %+v", id)
	return id
}

func TestTheLastUserStopsTheServer(t *testing.T) {
	dir := isolate(t)
	if devserver.Exists(dir) {
		t.Error("a database exists before the first start")
	}
	first, second := open(t, dir), open(t, dir)
	id := identify(t, first)
	page, err := http.Get(first.UIURL)
	lab.Must(t, err)
	page.Body.Close()
	if page.StatusCode != http.StatusOK {
		t.Errorf("the Web UI answered %s", page.Status)
	}

	lab.Must(t, first.Close())
	lab.Must(t, devserver.Probe(t.Context(), second.Address))
	lab.Must(t, second.Close())
	if second.Ensure(t.Context()) == nil || devserver.Probe(t.Context(), second.Address) == nil {
		t.Fatal("the server runs after its last user has closed it")
	}
	if !devserver.Exists(dir) {
		t.Error("the database is gone")
	}

	// Someone takes the API port meanwhile. The Web UI stays where it was.
	squatter, err := net.Listen("tcp", first.Address)
	lab.Must(t, err)
	defer squatter.Close()
	resumed := open(t, dir)
	if resumed.Address == first.Address || resumed.UIURL != first.UIURL {
		t.Errorf("resumed at %s and %s, after %s and %s", resumed.Address, resumed.UIURL, first.Address, first.UIURL)
	}
	if got := identify(t, resumed); got != id {
		t.Errorf("identity = %v after a restart, want %v", got, id)
	}
	if other := identify(t, open(t, t.TempDir())); other.namespace == id.namespace {
		t.Errorf("two databases share the namespace ID %s", id.namespace)
	}
}

func TestEnsureRestartsAKilledServer(t *testing.T) {
	dir := isolate(t)
	s := open(t, dir)
	id, pid := identify(t, s), serverPID(t, dir)
	lab.Must(t, s.Ensure(t.Context()))
	if serverPID(t, dir) != pid {
		t.Fatal("Ensure replaced a live server")
	}
	lab.Must(t, syscall.Kill(pid, syscall.SIGKILL))
	lab.Must(t, lab.Await(t.Context(), "the server to die", func(context.Context) error {
		if syscall.Kill(pid, 0) == nil {
			return errors.New("it lives")
		}
		return nil
	}))
	lab.Must(t, s.Ensure(t.Context()))
	if got := identify(t, s); got != id {
		t.Errorf("identity = %v after a kill, want %v", got, id)
	}
}

func TestAnOrphanIsAdopted(t *testing.T) {
	dir := isolate(t)
	owner := exec.Command(os.Args[0])
	owner.Env = append(os.Environ(), ownerVariable+"="+dir)
	owner.Stderr = os.Stderr
	owner.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, err := owner.StdinPipe()
	lab.Must(t, err)
	stdout, err := owner.StdoutPipe()
	lab.Must(t, err)
	lab.Must(t, owner.Start())
	address, err := bufio.NewReader(stdout).ReadString('\n')
	lab.Must(t, err)
	pid := serverPID(t, dir)
	lab.Must(t, syscall.Kill(-owner.Process.Pid, syscall.SIGKILL))
	_ = owner.Wait()

	s := open(t, dir)
	if s.Address != strings.TrimSpace(address) || serverPID(t, dir) != pid {
		t.Fatalf("opened process %d at %s, want the orphan %d at %s", serverPID(t, dir), s.Address, pid, address)
	}
	lab.Must(t, s.Close())
	if devserver.Probe(t.Context(), s.Address) == nil {
		t.Error("the adopted server runs after Close")
	}
}

// The real program makes its tables within a few milliseconds of the file, so a script stands in for one that is caught between.
func TestAnInterruptedFirstStartLeavesAUsableFolder(t *testing.T) {
	dir, slow := isolate(t), t.TempDir()
	lab.Must(t, os.WriteFile(filepath.Join(slow, "temporal"), []byte("#!/bin/sh\n: >temporal.db\nexec /bin/sleep 600\n"), 0o700))
	path := os.Getenv("PATH")
	t.Setenv("PATH", slow)
	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		defer interrupt()
		_ = await.Briskly(ctx, func() (bool, error) { return devserver.Exists(dir), nil }) // it ends with the test
	}()
	if _, err := devserver.Open(ctx, dir, zaptest.NewLogger(t)); !errors.Is(err, context.Canceled) {
		t.Fatalf("the start was not interrupted: %v", err)
	}

	t.Setenv("PATH", path)
	identify(t, open(t, dir))
}
