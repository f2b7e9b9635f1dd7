// Package command runs the commands of an upgrade file.
package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/refit-project/refit/internal/base/redact"
	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/kube"
)

const (
	killDelay = 10 * time.Second
	// EndsWithin is how long a command may outlast its timeout.
	EndsWithin = 2 * killDelay
)

// Command is an exec action, ready to run.
type Command struct {
	Args []string     `json:"args"`
	Dir  contract.Dir `json:"dir"`
	// Env is added to what a program may inherit of the worker's environment.
	Env        []string      `json:"env"`
	Kubeconfig []byte        `json:"kubeconfig"`
	Timeout    time.Duration `json:"timeout"`

	log     io.Writer
	shownBy string
}

// LogTo has Run copy the output.
func (c *Command) LogTo(log io.Writer, shownBy string) { c.log, c.shownBy = log, shownBy }

// Program finds the command's executable: under dir if its name has a slash,
// and on PATH otherwise.
func Program(dir contract.Dir, name string) (string, error) {
	if strings.Contains(name, "/") {
		name = dir.Path(name)
	}
	return exec.LookPath(name)
}

// Kind names the command for the runner.
func (Command) Kind() string { return "command" }

// OutlivesRunner is true: the command has a process group of its own.
func (c Command) OutlivesRunner() (timeout time.Duration, outlives bool) { return c.Timeout, true }

// Run runs the command to its end or its timeout, which ends its whole process group.
// It can't be stopped sooner: half an upgrade is worse than a whole one.
func (c Command) Run(_ context.Context, scratch string, output, alive *os.File, secrets redact.Secrets) (result contract.WorkResult, err error) {
	stored := &storedOutput{file: output, log: cmp.Or(c.log, io.Discard)}
	if pipe, finish := capture(stored, output); pipe != nil {
		err = c.run(scratch, pipe, alive)
		finish()
	} else { // better too much output than a command that dies with its runner
		err = c.run(scratch, output, alive)
		stored.readBack()
	}
	where := stored.close(c.shownBy)
	if err == nil {
		result.Result = contract.ResultIn(string(stored.end.Bytes()))
		return result, nil
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		result.Exit = exit.ExitCode()
	}
	return result, fmt.Errorf("%s %w%s", c.Args[0], err, stored.quote(where, secrets))
}

func (c Command) run(scratch string, output, alive *os.File) error {
	cmd := &exec.Cmd{Stdout: output, Stderr: output, ExtraFiles: []*os.File{alive}}
	if err := c.start(cmd, scratch); err != nil {
		return fmt.Errorf("could not start: %w", err)
	}
	defer kube.ShareTokens(kubeconfigIn(scratch))()
	return c.wait(context.Background(), cmd)
}

// start completes cmd, and starts it in a process group of its own.
func (c Command) start(cmd *exec.Cmd, scratch string) error {
	program, err := Program(c.Dir, c.Args[0])
	if err != nil {
		return err
	}
	kubeconfig := kubeconfigIn(scratch)
	if err := os.WriteFile(kubeconfig, c.Kubeconfig, 0o600); err != nil {
		return err
	}
	cmd.Path, cmd.Args, cmd.Dir = program, c.Args, string(c.Dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Env = append(append(redact.Inherited(cmd.Environ()), c.Env...), "KUBECONFIG="+kubeconfig)
	return cmd.Start()
}

func kubeconfigIn(scratch string) string { return filepath.Join(scratch, "kubeconfig") }

func (c Command) wait(ctx context.Context, cmd *exec.Cmd) error {
	var err error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		err = cmd.Wait()
	}()
	select {
	case <-ended:
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			return fmt.Errorf("ended with %w", exit)
		}
		return err
	case <-ctx.Done():
		endGroup(cmd.Process.Pid, ended)
		return ctx.Err()
	case <-afterByTheWallClock(c.Timeout, ended):
		endGroup(cmd.Process.Pid, ended)
		return fmt.Errorf("was stopped at its timeout of %s", text.Duration(c.Timeout))
	}
}

// afterByTheWallClock counts the time that the machine sleeps, which a timer doesn't. A warden may have released the node by then.
func afterByTheWallClock(d time.Duration, abandon <-chan struct{}) <-chan struct{} {
	const lookEvery = 200 * time.Millisecond
	due, passed := time.Now().Round(0).Add(d), make(chan struct{})
	go func() {
		for left := d; left > 0; left = time.Until(due) {
			select {
			case <-abandon:
				return
			case <-time.After(min(left, lookEvery)):
			}
		}
		close(passed)
	}()
	return passed
}

// endGroup doesn't wait without end for a leader that can't be killed, as one under sudo.
func endGroup(leader int, ended <-chan struct{}) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		_ = syscall.Kill(-leader, signal)
		select {
		case <-ended:
		case <-time.After(killDelay):
		}
	}
}

// pipeDelay is how long a process that the command left behind may keep its output open.
const pipeDelay = time.Second

// Probe runs a command that is safe to repeat, and so to stop: the end of ctx ends
// its process group, as its timeout does. Nothing in that group outlives the call.
func (c Command) Probe(ctx context.Context, output io.Writer) error {
	scratch, err := os.MkdirTemp("", "refit-check-")
	if err != nil {
		return fmt.Errorf("could not start: %w", err)
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	cmd := &exec.Cmd{Stdout: output, Stderr: output, WaitDelay: pipeDelay}
	if err := c.start(cmd, scratch); err != nil {
		return fmt.Errorf("could not start: %w", err)
	}
	defer kube.ShareTokens(kubeconfigIn(scratch))()
	err = c.wait(ctx, cmd)
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	if errors.Is(err, exec.ErrWaitDelay) { // it exited with 0
		return nil
	}
	return err
}
