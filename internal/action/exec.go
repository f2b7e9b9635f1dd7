// Package action runs the commands of an upgrade file.
package action

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/refit-project/refit/internal/source"
	"github.com/refit-project/refit/internal/text"
)

const killDelay = 10 * time.Second

// Command is an exec action, ready to run.
type Command struct {
	Args []string   `json:"args"`
	Dir  source.Dir `json:"dir"`
	// Env is added to the worker's environment.
	Env        []string      `json:"env"`
	Kubeconfig []byte        `json:"kubeconfig"`
	Timeout    time.Duration `json:"timeout"`
}

// Program finds the command's executable: under dir if its name has a slash,
// and on PATH otherwise.
func Program(dir source.Dir, name string) (string, error) {
	if strings.Contains(name, "/") {
		name = dir.Path(name)
	}
	return exec.LookPath(name)
}

// Run runs the command to its end or its timeout, which ends its whole process
// group. Scratch is a private folder. The command inherits the file alive.
func (c Command) Run(scratch string, output, alive *os.File) error {
	program, err := Program(c.Dir, c.Args[0])
	if err != nil {
		return fmt.Errorf("could not start: %w", err)
	}
	kubeconfig := filepath.Join(scratch, "kubeconfig")
	if err := os.WriteFile(kubeconfig, c.Kubeconfig, 0o600); err != nil {
		return fmt.Errorf("could not start: %w", err)
	}
	cmd := &exec.Cmd{
		Path: program, Args: c.Args, Dir: string(c.Dir),
		Stdout: output, Stderr: output, ExtraFiles: []*os.File{alive},
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	cmd.Env = append(append(cmd.Environ(), c.Env...), "KUBECONFIG="+kubeconfig)
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("could not start: %w", err)
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	select {
	case err := <-ended:
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			return fmt.Errorf("ended with %w", exit)
		}
		return err
	case <-time.After(c.Timeout):
		endGroup(cmd.Process.Pid, ended)
		return fmt.Errorf("was stopped at its timeout of %s", text.Duration(c.Timeout))
	}
}

func endGroup(leader int, ended <-chan error) {
	_ = syscall.Kill(-leader, syscall.SIGTERM)
	select {
	case <-ended:
	case <-time.After(killDelay):
	}
	_ = syscall.Kill(-leader, syscall.SIGKILL)
}
