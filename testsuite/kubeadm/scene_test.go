package kubeadm

import (
	"context"
	"crypto/tls"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/refit-project/refit/testsuite/internal/lab"
	"github.com/refit-project/refit/testsuite/internal/tools"
)

const kubeContext = "kubernetes-admin@kubernetes"

// A scene is the running cluster, and a Temporal beside it.
type scene struct {
	t      *testing.T
	client kubernetes.Interface
	// apiServer is the load balancer's address, and admin the credentials for it.
	apiServer string
	admin     *tls.Config
	// state is the folder that up.sh made.
	state string
	env   []string
}

func newScene(t *testing.T) *scene {
	s := &scene{t: t, state: filepath.Join(workDir(t), labName)}
	lab.Must(t, os.CopyFS(s.state, os.DirFS("testdata"))) // the upgrade files name the ssh_config beside them
	kubeconfig := s.path("kubeconfig")
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	lab.Must(t, err)
	s.client, err = kubernetes.NewForConfig(config)
	lab.Must(t, err)
	s.apiServer = config.Host
	s.admin, err = rest.TLSConfigFor(config)
	lab.Must(t, err)
	s.env = []string{"PATH=" + os.Getenv("PATH"), "KUBECONFIG=" + kubeconfig, lab.NewTemporal(t).Env()}
	for _, variable := range os.Environ() {
		if strings.HasPrefix(variable, "REFIT_LAB_MARK_") { // for the sandbox's reaper
			s.env = append(s.env, variable)
		}
	}
	return s
}

func (s *scene) path(name string) string { return filepath.Join(s.state, name) }

// command has a home of its own, so a second worker knows nothing of the first.
func (s *scene) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.t.Context(), program, args...)
	cmd.Env, cmd.Stderr = append([]string{"HOME=" + s.t.TempDir()}, s.env...), os.Stderr
	return cmd
}

func (s *scene) kubectl(args ...string) {
	s.t.Helper()
	cmd := s.command(lab.Program(s.t, tools.Kubectl), args...)
	if output, err := cmd.Output(); err != nil {
		s.t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
}

func (s *scene) start(args ...string) *exec.Cmd {
	s.t.Helper()
	cmd := s.command(*refit, args...)
	cmd.Stdout = os.Stdout
	lab.Must(s.t, cmd.Start())
	return cmd
}

// run wants refit to end with the exit code, and returns what it printed.
func (s *scene) run(code int, args ...string) string {
	s.t.Helper()
	var output strings.Builder
	cmd := s.command(*refit, args...)
	cmd.Stdout = io.MultiWriter(os.Stdout, &output)
	cmd.Stderr = cmd.Stdout
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != code {
		s.t.Fatalf("%s: got %v, want the exit code %d", cmd, err, code)
	}
	return output.String()
}

// on runs a shell command as the node's root.
func (s *scene) on(node, script string) {
	s.t.Helper()
	lab.Must(s.t, s.ssh(node, script).Run())
}

func (s *scene) ssh(node, script string) *exec.Cmd {
	return s.command("ssh", "-F", s.path("ssh_config"), node, script)
}

func (s *scene) startWorker() *exec.Cmd {
	s.t.Helper()
	return s.start("worker", "--cluster", "kubeadm="+kubeContext, "--root", s.state)
}

// read returns a file that a node has written, or nothing. It looks at the upper layer of the node's root.
func (s *scene) read(node, path string) string {
	s.t.Helper()
	data, err := os.ReadFile(filepath.Join(s.state, "nodes", node, "upper", path))
	if !os.IsNotExist(err) {
		lab.Must(s.t, err)
	}
	return string(data)
}

func (s *scene) await(what string, condition func(context.Context) error) {
	s.t.Helper()
	lab.Must(s.t, lab.Await(s.t.Context(), what, condition))
}
