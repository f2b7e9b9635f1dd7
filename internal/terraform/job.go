// Package terraform plans and applies through terraform-exec. A Job must run inside
// the runner: the library has terraform killed when its parent dies.
package terraform

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"time"

	"github.com/refit-project/refit/internal/base/redact"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/terraform/tfconfig"
	"github.com/refit-project/refit/spec"
)

// Job is one plan, one apply, or one look at an output.
type Job struct {
	// Spec has absolute paths in Dir and VarFiles.
	Spec spec.Terraform `json:"spec"`
	// PlanFile is written by a plan. An apply uses it up.
	PlanFile string `json:"planFile"`
	// DataDir is the run's own place for what terraform init keeps.
	DataDir string `json:"dataDir"`
	Apply   bool   `json:"apply,omitempty"`
	// Output makes the job only read the output of that name.
	Output string `json:"output,omitempty"`
	// LockWait is how long someone else's lock on the state is waited for.
	LockWait time.Duration `json:"lockWait,omitempty"`
	// Unlock is the ID of the one lock that a plan may break.
	Unlock string `json:"unlock,omitempty"`
	// Key is set for a plan that a person may be asked about. It keeps the digests of its values from being guessed.
	Key string `json:"key,omitempty"`
	// Consent is what has been approved so far.
	Consent contract.Consent `json:"consent,omitzero"`

	log io.Writer
}

// LogTo has Run tell what Terraform does.
func (j *Job) LogTo(log io.Writer, _ string) { j.log = log }

// Outcome is a job's result, and what only a preview needs.
type Outcome struct {
	contract.TerraformResult
	// ReadsData is true if the module has a data source, through which another module's apply could change its plan.
	ReadsData bool
	// Backend is where a preview found the state of a Terragrunt unit whose own files don't say.
	Backend tfconfig.Backend
}

// session is a job in progress.
type session struct {
	Job
	settings
	out     Outcome
	program string
	scratch string
	output  *recorder
	secrets redact.Secrets
	// env has the changes to the environment that the program inherits.
	env map[string]string
	// initialized is true once init has succeeded.
	initialized bool
	// last describes the last command's error.
	last diagnosis
	// preview is true for a plan that takes no lock, and is never applied.
	preview bool
}

// Kind names the job for the runner.
func (Job) Kind() string { return "terraform" }

// OutlivesRunner is false: terraform is killed when its parent dies.
func (Job) OutlivesRunner() (timeout time.Duration, outlives bool) { return 0, false }

// Run does the job, logging to output. When ctx ends, terraform is interrupted
// once. Scratch is a private folder. Errors quote terraform without the secrets.
func (j Job) Run(ctx context.Context, scratch string, output, _ *os.File, secrets redact.Secrets) (contract.WorkResult, error) {
	// The signal that kills terraform with its parent follows the thread that started it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	ctx, cancel := withTimeout(ctx, j.Spec)
	defer cancel()
	s := &session{Job: j, scratch: scratch, output: &recorder{file: output, narrator: narrator{to: j.log, secrets: secrets}}, secrets: secrets}
	defer s.output.flush()
	err := s.prepare()
	switch {
	case err != nil:
		s.out.Final = true
	case j.Output != "":
		err = s.readOutput(ctx)
	case j.Apply:
		err = s.apply(ctx)
	default:
		err = s.plan(ctx, cacheOf(ctx, j.Spec))
	}
	if err != nil && j.log != nil && len(s.output.command.errors) == 0 { // no event has told it, as after a failed init
		_, _ = fmt.Fprintln(j.log, err)
	}
	return contract.WorkResult{Terraform: s.out.TerraformResult}, err
}

// withTimeout applies the step's, if it has one.
func withTimeout(ctx context.Context, t spec.Terraform) (context.Context, context.CancelFunc) {
	if t.Timeout <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, time.Duration(t.Timeout))
}
