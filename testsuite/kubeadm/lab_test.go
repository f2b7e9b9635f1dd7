package kubeadm

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/refit-project/refit/testsuite/internal/lab"
	"github.com/refit-project/refit/testsuite/internal/tools"
)

// As in lib.sh.
const (
	labName = "refit-kubeadm"
	hub     = "/run/netns/" + labName + "-hub"
)

// The cluster starts at this version, a minor before lab.Old.
const oldest = "v1.32.3"

var (
	controlPlanes = []string{"cp1", "cp2", "cp3"}
	nodes         = slices.Concat(controlPlanes, []string{"w1", "w2"})

	enabled = flag.Bool("kubeadm", false, "start a kubeadm cluster on this machine")
	refit   = flag.String("refit", "", "the binary to test; set once the test is inside the lab's network")
)

func address(node string) string { return fmt.Sprint("10.213.0.", 10+slices.Index(nodes, node)) }

func TestMain(m *testing.M) {
	if flag.Parse(); *enabled {
		lab.Main(m)
	}
}

// inLab starts the cluster, runs the test again in the one network namespace that reaches it, and removes it.
func inLab(t *testing.T) {
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if deadline, ok := t.Deadline(); ok { // go test's own timeout would skip the cleanup
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-2*time.Minute))
		defer cancel()
	}
	lab.Must(t, os.MkdirAll(workDir(t), 0o755))
	lock := flock.New(filepath.Join(workDir(t), "lock"))
	defer lock.Close()
	if free, err := lock.TryLock(); !free {
		t.Fatalf("another test has %s (error: %v); wait for it to end", lock.Path(), err)
	}

	env := scriptEnv(t)
	run := func(ctx context.Context, program string, args ...string) {
		cmd := exec.CommandContext(ctx, program, args...)
		cmd.Env, cmd.Stdout, cmd.Stderr = env, os.Stdout, os.Stderr
		// Out of the reach of Ctrl-C, which must not stop down.sh.
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
		if err := cmd.Run(); err != nil {
			t.Fatalf("%s: %v", cmd, err)
		}
	}
	binary := lab.Refit(t)
	self, err := os.Executable()
	lab.Must(t, err)

	run(ctx, "./down.sh") // what a killed test has left
	defer run(context.WithoutCancel(ctx), "./down.sh")
	run(ctx, "./up.sh")
	run(ctx, "nsenter", "--net="+hub, self, "-test.v", "-test.run=^"+t.Name()+"$", "-kubeadm", "-refit="+binary)
}

func scriptEnv(t *testing.T) []string {
	cache, err := tools.DefaultCache()
	lab.Must(t, err)
	bin := func(tool tools.Tool) string {
		dir, err := cache.Install(t.Context(), tool)
		lab.Must(t, err)
		return filepath.Join(dir, "bin")
	}
	versions := []string{strings.TrimPrefix(oldest, "v"), tools.OldKubernetes, tools.NewKubernetes}
	var bins []string
	for _, version := range versions {
		bins = append(bins, bin(tools.ControlPlane(version)))
	}
	return append(os.Environ(), "WORK_DIR="+workDir(t), "KUBE_VERSIONS="+strings.Join(versions, " "), "KUBE_BINS="+strings.Join(bins, ":"),
		"KUBECTL="+filepath.Join(bin(tools.Kubectl), "kubectl"), "ETCD="+filepath.Join(bin(tools.Etcd), "etcd"),
		"ETCDCTL="+filepath.Join(bin(tools.Etcdctl), "etcdctl"), "ETCDUTL="+filepath.Join(bin(tools.Etcdutl), "etcdutl"))
}

func workDir(t *testing.T) string {
	cache, err := tools.DefaultCache()
	lab.Must(t, err)
	return filepath.Join(string(cache), "kubeadm")
}
