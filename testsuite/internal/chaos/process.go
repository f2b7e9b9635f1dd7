package chaos

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/refit-project/refit/testsuite/internal/lab"
)

// A process is a program that a case started. Its mark also finds what it has detached.
type process struct {
	cmd    *exec.Cmd
	mark   lab.Mark
	log    string
	exited chan struct{}
}

func (r *run) start(name, program string, args ...string) (*process, error) {
	p := &process{cmd: r.cluster.Command(program, args...), mark: lab.NewMark(), log: r.path(name + ".log"), exited: make(chan struct{})}
	output, err := os.Create(p.log)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	path := strings.Join([]string{r.path("bin"), r.rig.sandbox.Bin(), os.Getenv("PATH")}, string(filepath.ListSeparator))
	p.cmd.Env = append(p.cmd.Env, string(p.mark), r.server.Env(), "KUBECONFIG="+r.path("kubeconfig"),
		"PATH="+path, "CHAOS_DIR="+r.dir, "CHAOS_TOOLS="+r.rig.sandbox.Bin())
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = r.dir, output, output
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	r.note("started %s", name)
	go func() {
		_ = p.cmd.Wait() // the exit code is read from its state
		close(p.exited)
	}()
	return p, nil
}

// startWorker makes a new worker the current one.
func (r *run) startWorker() (err error) {
	r.started++
	if r.started == 1 || r.elsewhere {
		r.stateDir = r.path(fmt.Sprintf("state-%d", r.started))
	}
	r.worker, err = r.start(fmt.Sprintf("worker-%d", r.started), r.rig.refit, "worker", "--cluster", r.name+"="+lab.Context,
		"--kubeconfig", r.path("kubeconfig"), "--state-dir", r.stateDir, "--root", r.dir)
	return err
}

func (p *process) signal(s syscall.Signal) error { return p.cmd.Process.Signal(s) }

func (p *process) signalGroup(s syscall.Signal) error { return syscall.Kill(-p.cmd.Process.Pid, s) }

func (p *process) running() bool { return !closed(p.exited) }

func (p *process) awaitExit(ctx context.Context) error {
	select {
	case <-p.exited:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("waiting for %s to exit: %w", strings.TrimSuffix(filepath.Base(p.log), ".log"), ctx.Err())
	}
}

func (p *process) kill(ctx context.Context) error {
	if err := p.signal(syscall.SIGKILL); err != nil {
		return err
	}
	return p.awaitExit(ctx)
}

func (p *process) awaitLog(ctx context.Context, text string) error {
	return lab.Await(ctx, fmt.Sprintf("%q in %s", text, filepath.Base(p.log)), func(context.Context) error {
		data, err := os.ReadFile(p.log)
		return errors.Join(err, unless(strings.Contains(string(data), text)))
	})
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// unless turns a condition into what lab.Await wants.
func unless(met bool) error {
	if met {
		return nil
	}
	return errors.New("not yet")
}
