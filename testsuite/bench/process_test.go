package bench_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/refit-project/refit/testsuite/internal/lab"
)

// command runs as the contenders' account. Env is added to the lab's.
func (f *fleet) command(env []string, program string, args ...string) *exec.Cmd {
	if !filepath.IsAbs(program) {
		program = filepath.Join(filepath.Dir(lab.Refit(f.b)), program)
	}
	cmd := f.Command(program, args...)
	cmd.Dir, cmd.Env = f.dir, append(append(cmd.Env, "KUBECONFIG="+f.path("kubeconfig")), env...)
	return cmd
}

// run keeps the output in a file, so that reading it costs the benchmark nothing.
func (f *fleet) run(cmd *exec.Cmd) error {
	output, err := os.CreateTemp(f.dir, "output-")
	if err != nil {
		return err
	}
	defer output.Close()
	cmd.Stdout, cmd.Stderr = output, output
	if err := cmd.Run(); err != nil {
		said, _ := os.ReadFile(output.Name())
		return fmt.Errorf("%s: %w\n%s", cmd, err, said[max(0, len(said)-4000):])
	}
	return nil
}

func (f *fleet) refit(server *lab.Temporal, args ...string) error {
	return f.run(f.command([]string{server.Env()}, "refit", args...))
}

// A worker is a process of refit worker.
type worker struct {
	f   *fleet
	cmd *exec.Cmd
}

// startWorker serves the fleet's own context, unless args say otherwise.
func (f *fleet) startWorker(server *lab.Temporal, args ...string) worker {
	if len(args) == 0 {
		args = []string{"--cluster", lab.Context}
	}
	w := worker{f, f.command([]string{server.Env()}, "refit", append([]string{"worker", "--state-dir", f.path("worker")}, args...)...)}
	f.must(w.cmd.Start())
	f.b.Cleanup(w.kill)
	return w
}

func (w worker) kill() {
	if w.cmd.Process.Kill() == nil {
		_ = w.cmd.Wait() // it was killed
	}
}
