package terraform

import (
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

	"github.com/hashicorp/terraform-exec/tfexec"

	"github.com/refit-project/refit/internal/text"
	"github.com/refit-project/refit/spec"
)

// After its one interrupt, terraform finishes the calls in flight and saves its
// state. Killing it sooner would lose the state and leave it locked.
const stopGrace = time.Hour

// terragruntShim makes Terragrunt take terraform's commands. Its own retries are
// off, since they would apply a plan twice.
const terragruntShim = `#!/bin/sh
exec %s run --non-interactive --no-auto-retry --no-color --tf-forward-stdout --log-level error -- "$@"
`

// prepare finds the program, and sets the environment that it inherits.
func (s *session) prepare() (err error) {
	for _, pair := range os.Environ() { // these could add flags such as -destroy
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "TF_CLI_ARGS") {
			_ = os.Unsetenv(name)
		}
	}
	if s.program, err = exec.LookPath(string(s.Spec.Binary)); err != nil {
		return err
	}
	if s.Spec.Binary == spec.BinaryTerragrunt {
		shim := filepath.Join(s.scratch, "terragrunt")
		err := os.WriteFile(shim, fmt.Appendf(nil, terragruntShim, text.Shell(s.program)), 0o700)
		s.program = shim
		return err
	}
	// Both settings are kept in .terraform, which another run or a person may be using.
	if s.Spec.Workspace != "" || len(s.Spec.BackendConfig) > 0 {
		return os.Setenv("TF_DATA_DIR", s.DataDir)
	}
	return nil
}

// call gives each command a new handle: a writer stays attached to an old one,
// and would get the whole plan, secrets included. It notes in the outcome what kind an error is.
func (s *session) call(ctx context.Context, verb string, command func(*tfexec.Terraform) error) error {
	tf, err := tfexec.NewTerraform(s.Spec.Dir, s.program)
	if err != nil {
		return err
	}
	start, err := s.output.Seek(0, io.SeekEnd)
	if err = errors.Join(err, tf.SetWaitDelay(stopGrace)); err != nil {
		return err
	}
	s.out.Final, s.out.Lock = false, nil
	if err = command(tf); err == nil {
		return nil
	}
	stream := Stream{Path: s.output.Name(), offset: start}
	stream.Read()
	what := fmt.Sprintf("%s %s", s.Spec.Binary, verb)
	switch {
	// A wrapper, or a panic, turns a death into an ordinary exit code.
	case killed(err) || (ctx.Err() == nil && len(stream.errors) == 0 && len(stream.Progress().InFlight) > 0):
		return fmt.Errorf("%s: %w", what, ErrKilled)
	case errors.Is(ctx.Err(), context.DeadlineExceeded): // the library's own error can panic when printed
		s.out.Final = true
		return fmt.Errorf("%s was interrupted at its timeout of %s", what, s.Spec.Timeout)
	case ctx.Err() != nil:
		s.out.Final = true
		return fmt.Errorf("%s was interrupted", what)
	}
	d := diagnose(stream.errors, err.Error(), s.secrets)
	s.out.Final, s.out.Lock, s.out.Stale, s.out.LeftLock = d.final, d.lock, d.stale, d.leftLock
	return fmt.Errorf("%s failed in %s:\n%s", what, s.Spec.Dir, text.Indent(d.message))
}

// killed leaves out the signals that terraform dies of only before it has begun.
func killed(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return false
	}
	status, ok := exit.Sys().(syscall.WaitStatus)
	return ok && status.Signaled() && status.Signal() != syscall.SIGINT && status.Signal() != syscall.SIGTERM
}
