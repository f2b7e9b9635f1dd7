// Package terraform plans and applies through terraform-exec. It must run inside
// the runner: the library has terraform killed when its parent dies.
package terraform

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/terraform-exec/tfexec"

	"github.com/refit-project/refit/internal/guard"
	"github.com/refit-project/refit/internal/redact"
	"github.com/refit-project/refit/internal/text"
)

// Binary is the program that is looked up on PATH.
const Binary = "terraform"

// After its one interrupt, terraform finishes the calls in flight and saves its
// state. Killing it sooner would lose the state and leave it locked.
const stopGrace = time.Hour

// ErrKilled means that terraform died with no chance to save or unlock its state.
var ErrKilled = errors.New("it was killed")

// Job is one plan or one apply.
type Job struct {
	Dir string `json:"dir"`
	// VarFiles are absolute. Later ones win, and Vars wins over all.
	VarFiles []string                   `json:"varFiles,omitempty"`
	Vars     map[string]json.RawMessage `json:"vars,omitempty"`
	// PlanFile is written by a plan. An apply uses it up.
	PlanFile string `json:"planFile"`
	Apply    bool   `json:"apply,omitempty"`

	secrets redact.Secrets
}

// Outcome is all that may leave the worker: plans hold secrets in clear.
type Outcome struct {
	// Pending is true if the plan has anything to apply, even only outputs.
	Pending bool           `json:"pending,omitempty"`
	Changes []guard.Change `json:"changes,omitempty"`
	// NoPlan is true if an apply didn't start, because the plan file isn't here.
	NoPlan bool `json:"noPlan,omitempty"`
}

// Run does the job, logging to output. When ctx ends, terraform is interrupted
// once. Scratch is a private folder. Errors quote terraform without the secrets.
func (j Job) Run(ctx context.Context, scratch string, output *os.File, secrets redact.Secrets) (Outcome, error) {
	j.secrets = secrets
	// The signal that kills terraform with its parent follows the thread that started it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	dropExtraArguments()
	if j.Apply {
		return j.apply(ctx, scratch, output)
	}
	return j.plan(ctx, scratch, output)
}

func (j Job) plan(ctx context.Context, scratch string, output *os.File) (Outcome, error) {
	options := []tfexec.PlanOption{tfexec.Out(j.PlanFile)}
	for _, path := range j.VarFiles {
		options = append(options, tfexec.VarFile(path))
	}
	if len(j.Vars) > 0 {
		// In a file, values stay off the command line and are never read as HCL.
		varFile := filepath.Join(scratch, "refit.tfvars.json")
		data, err := json.Marshal(j.Vars)
		if err = errors.Join(err, os.WriteFile(varFile, data, 0o600)); err != nil {
			return Outcome{}, fmt.Errorf("writing the variables: %w", err)
		}
		options = append(options, tfexec.VarFile(varFile))
	}
	if err := os.MkdirAll(filepath.Dir(j.PlanFile), 0o700); err != nil {
		return Outcome{}, err
	}
	var out Outcome
	err := j.call(ctx, "init", output, func(tf *tfexec.Terraform) error { return tf.Init(ctx) })
	if err != nil {
		return out, err
	}
	err = j.call(ctx, "plan", output, func(tf *tfexec.Terraform) (err error) {
		out.Pending, err = tf.PlanJSON(ctx, output, options...)
		return err
	})
	if err != nil {
		return out, err
	}
	err = j.call(ctx, "plan", output, func(tf *tfexec.Terraform) error {
		plan, err := tf.ShowPlanFile(ctx, j.PlanFile)
		if err != nil {
			return err
		}
		// Terraform only warns of an unknown name in a file, and then plans without the value.
		unknown := slices.DeleteFunc(slices.Collect(maps.Keys(j.Vars)), func(name string) bool {
			return plan.Config != nil && plan.Config.RootModule != nil && plan.Config.RootModule.Variables[name] != nil
		})
		if len(unknown) > 0 {
			return fmt.Errorf("vars sets %s, which the module doesn't declare. Correct the name, or declare the variable", text.List(unknown, 5))
		}
		out.Changes, err = guard.Changes(plan)
		return err
	})
	return out, err
}

func (j Job) apply(ctx context.Context, scratch string, output *os.File) (Outcome, error) {
	// Terraform would apply a plan again after a kill that saved no state. Once
	// moved, this one can't be found a second time.
	spent := filepath.Join(scratch, "plan")
	if err := os.Rename(j.PlanFile, spent); errors.Is(err, fs.ErrNotExist) {
		return Outcome{NoPlan: true}, nil
	} else if err != nil {
		return Outcome{}, err
	}
	return Outcome{}, j.call(ctx, "apply", output, func(tf *tfexec.Terraform) error {
		return tf.ApplyJSON(ctx, output, tfexec.DirOrPlan(spent))
	})
}

// call gives each command a new handle: a writer stays attached to an old one,
// and would get the whole plan, secrets included.
func (j Job) call(ctx context.Context, verb string, output *os.File, command func(*tfexec.Terraform) error) error {
	binary, err := exec.LookPath(Binary)
	if err != nil {
		return err
	}
	tf, err := tfexec.NewTerraform(j.Dir, binary)
	if err != nil {
		return err
	}
	if err := tf.SetWaitDelay(stopGrace); err != nil {
		return err
	}
	switch err = command(tf); {
	case err == nil:
		return nil
	case killed(err):
		return fmt.Errorf("terraform %s: %w", verb, ErrKilled)
	case ctx.Err() != nil: // the library's own error can panic when printed
		return fmt.Errorf("terraform %s was interrupted", verb)
	}
	return fmt.Errorf("terraform %s failed in %s:\n%s", verb, j.Dir, text.Indent(diagnose(output.Name(), err, j.secrets)))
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

// dropExtraArguments keeps the environment from adding flags such as -destroy.
func dropExtraArguments() {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "TF_CLI_ARGS") {
			_ = os.Unsetenv(name)
		}
	}
}
