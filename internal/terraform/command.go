package terraform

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

	"github.com/hashicorp/terraform-exec/tfexec"

	"github.com/refit-project/refit/internal/source"
	"github.com/refit-project/refit/internal/text"
	"github.com/refit-project/refit/spec"
)

// After its one interrupt, terraform finishes the calls in flight and saves its
// state. Killing it sooner would lose the state and leave it locked.
const stopGrace = time.Hour

const shebang = "#!/bin/sh\n"

// terragruntShim makes Terragrunt take terraform's commands. Its own retries are
// off, since they would apply a plan twice. A workspace that was selected would stay so in its cache.
const terragruntShim = `case $1 in init | workspace) ;; *) [ -z %[2]s ] || export TF_WORKSPACE=%[2]s ;; esac
exec %[1]s run --non-interactive --no-auto-retry --no-color --tf-forward-stdout --log-level error -- "$@"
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
		err := os.WriteFile(shim, fmt.Appendf([]byte(shebang), terragruntShim, text.Shell(s.program), text.Shell(s.Spec.Workspace)), 0o700)
		s.program = shim
		return err
	}
	// Both settings are kept in .terraform, which another run or a person may be using.
	if s.Spec.Workspace != "" || len(s.Spec.BackendConfig) > 0 {
		selected, _ := os.ReadFile(s.inOwnDataDir("environment"))
		s.Spec.Workspace = cmp.Or(s.Spec.Workspace, strings.TrimSpace(string(selected)))
		return os.Setenv("TF_DATA_DIR", s.DataDir)
	}
	return nil
}

// inOwnDataDir is the path of a file that a plain terraform init keeps for the module.
func (s *session) inOwnDataDir(name string) string {
	return source.Dir(s.Spec.Dir).Path(filepath.Join(cmp.Or(os.Getenv("TF_DATA_DIR"), ".terraform"), name))
}

// call gives each command a new handle: a writer stays attached to an old one,
// and would get the whole plan, secrets included. It notes in the outcome what kind an error is.
func (s *session) call(ctx context.Context, verb string, command func(*tfexec.Terraform) error) error {
	tf, err := tfexec.NewTerraform(s.Spec.Dir, s.program)
	if err != nil {
		return err
	}
	start, err := s.output.Seek(0, io.SeekEnd)
	grace := stopGrace
	if s.preview {
		grace = previewGrace
	}
	if err = errors.Join(err, tf.SetWaitDelay(grace)); err != nil {
		return err
	}
	s.out.Final, s.out.Lock = false, nil
	err = command(tf)
	stream := Stream{Path: s.output.Name(), offset: start}
	stream.Read()
	what, stderr := fmt.Sprintf("%s %s", s.Spec.Binary, verb), ""
	// The stream decides: Terragrunt can exit 0 after an error, and after terraform was killed.
	switch {
	case killed(err) || (ctx.Err() == nil && stream.cutShort(verb)):
		return fmt.Errorf("%s: %w", what, ErrKilled)
	case err == nil && len(stream.errors) == 0:
		return nil
	case err != nil && ctx.Err() == nil: // after a cancel, the library's error can panic when printed
		stderr = err.Error()
	}
	d := diagnose(stream.errors, stderr, s.secrets)
	s.out.Final, s.out.Lock, s.out.Stale, s.out.LeftLock = d.final || ctx.Err() != nil, d.lock, d.stale, d.leftLock
	s.wantsVars, s.notSaved = d.wantsVars, d.notSaved
	how := "failed in " + s.Spec.Dir
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		how = "was interrupted at its timeout of " + s.Spec.Timeout.String()
	} else if ctx.Err() != nil {
		how = "was interrupted"
	}
	if d.message != "" {
		how += ":\n" + text.Indent(d.message)
	}
	return errors.New(what + " " + how)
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
