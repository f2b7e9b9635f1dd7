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
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-exec/tfexec"
	tfjson "github.com/hashicorp/terraform-json"

	"github.com/refit-project/refit/internal/guard"
	"github.com/refit-project/refit/internal/redact"
	"github.com/refit-project/refit/internal/text"
	"github.com/refit-project/refit/spec"
)

// ErrKilled means that terraform died with no chance to save or unlock its state.
var ErrKilled = errors.New("it was killed")

// Job is one plan or one apply.
type Job struct {
	// Spec has absolute paths in Dir and VarFiles.
	Spec spec.Terraform `json:"spec"`
	// PlanFile is written by a plan. An apply uses it up.
	PlanFile string `json:"planFile"`
	// DataDir is the run's own place for what terraform init keeps.
	DataDir string `json:"dataDir"`
	Apply   bool   `json:"apply,omitempty"`
	// LockWait is how long someone else's lock on the state is waited for.
	LockWait time.Duration `json:"lockWait,omitempty"`
	// Unlock is the ID of the one lock that a plan may break.
	Unlock string `json:"unlock,omitempty"`
}

// Outcome is all that may leave the worker: plans hold secrets in clear. It is
// filled in as far as the job came.
type Outcome struct {
	// Pending is true if the plan has anything to apply, even only outputs.
	Pending  bool           `json:"pending,omitempty"`
	Changes  []guard.Change `json:"changes,omitempty"`
	Releases []Release      `json:"releases,omitempty"`
	// NoPlan is true if an apply didn't start, because the plan file isn't here.
	NoPlan bool `json:"noPlan,omitempty"`
	Trouble
}

// Trouble says what kind of error a job met, and what it did about a lock.
type Trouble struct {
	// Final is true if the error can't pass by itself.
	Final bool `json:"final,omitempty"`
	// Lock is the lock that kept the job from starting, and Unlocked is true if the job broke one.
	Lock     *Lock `json:"lock,omitempty"`
	Unlocked bool  `json:"unlocked,omitempty"`
	// Stale is true if the state changed between plan and apply, so nothing was applied.
	Stale bool `json:"stale,omitempty"`
	// LeftLock is true if terraform could not give its own lock back.
	LeftLock bool `json:"leftLock,omitempty"`
	// Unsaved is the file with the state that terraform could not save.
	Unsaved string `json:"unsaved,omitempty"`
}

// session is a job in progress.
type session struct {
	Job
	out     Outcome
	program string
	scratch string
	output  *os.File
	secrets redact.Secrets
}

// Run does the job, logging to output. When ctx ends, terraform is interrupted
// once. Scratch is a private folder. Errors quote terraform without the secrets.
func (j Job) Run(ctx context.Context, scratch string, output *os.File, secrets redact.Secrets) (Outcome, error) {
	// The signal that kills terraform with its parent follows the thread that started it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if limit := time.Duration(j.Spec.Timeout); limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	s := &session{Job: j, scratch: scratch, output: output, secrets: secrets}
	err := s.prepare()
	switch {
	case err != nil:
		s.out.Final = true
	case j.Apply:
		err = s.apply(ctx)
	default:
		err = s.plan(ctx)
	}
	return s.out, err
}

func (s *session) plan(ctx context.Context) error {
	// A plan from the backend's older state would create again what exists.
	if s.out.Unsaved = Unsaved(s.Spec.Dir); s.out.Unsaved != "" {
		return errors.New(DescribeUnsaved(s.out.Unsaved))
	}
	options, err := s.planOptions()
	if err != nil {
		return err
	}
	if err := s.initialize(ctx); err != nil {
		return err
	}
	err = s.whenUnlocked(ctx, "plan", func(tf *tfexec.Terraform) (err error) {
		s.out.Pending, err = tf.PlanJSON(ctx, s.output, options...)
		return err
	})
	if err != nil {
		return err
	}
	var plan *tfjson.Plan
	err = s.call(ctx, "show", func(tf *tfexec.Terraform) (err error) {
		plan, err = tf.ShowPlanFile(ctx, s.PlanFile)
		return err
	})
	if err != nil {
		return err
	}
	if err = s.checkVars(plan); err == nil {
		s.out.Changes, err = guard.Changes(plan)
	}
	s.out.Releases, s.out.Final = releases(plan), err != nil
	return err
}

func (s *session) planOptions() ([]tfexec.PlanOption, error) {
	options := []tfexec.PlanOption{tfexec.Out(s.PlanFile)}
	for _, path := range s.Spec.VarFiles {
		options = append(options, tfexec.VarFile(path))
	}
	if len(s.Spec.Vars) > 0 {
		// In a file, values stay off the command line and are never read as HCL.
		varFile := filepath.Join(s.scratch, "refit.tfvars.json")
		data, err := json.Marshal(s.Spec.Vars)
		if err = errors.Join(err, os.WriteFile(varFile, data, 0o600)); err != nil {
			return nil, fmt.Errorf("writing the variables: %w", err)
		}
		options = append(options, tfexec.VarFile(varFile))
	}
	for _, address := range s.Spec.Targets {
		options = append(options, tfexec.Target(address))
	}
	return options, os.MkdirAll(filepath.Dir(s.PlanFile), 0o700)
}

// initialize never creates a workspace: from an empty one, Terraform would plan a second cluster.
func (s *session) initialize(ctx context.Context) error {
	options := []tfexec.InitOption{tfexec.Reconfigure(len(s.Spec.BackendConfig) > 0)}
	for _, setting := range s.Spec.BackendConfig {
		options = append(options, tfexec.BackendConfig(setting))
	}
	err := s.call(ctx, "init", func(tf *tfexec.Terraform) error { return tf.Init(ctx, options...) })
	if err != nil || s.Spec.Workspace == "" {
		return err
	}
	var names []string
	err = s.call(ctx, "workspace", func(tf *tfexec.Terraform) (err error) {
		if names, _, err = tf.WorkspaceList(ctx); err != nil || !slices.Contains(names, s.Spec.Workspace) {
			return err
		}
		return tf.WorkspaceSelect(ctx, s.Spec.Workspace)
	})
	if err == nil && !slices.Contains(names, s.Spec.Workspace) {
		s.out.Final = true
		return fmt.Errorf("the backend of %s has no workspace %q, only %s. Correct the name, or create it", s.Spec.Dir, s.Spec.Workspace, text.List(names, 10))
	}
	return err
}

// checkVars is needed since Terraform only warns of an unknown name in a file, and then plans without the value.
func (s *session) checkVars(plan *tfjson.Plan) error {
	unknown := slices.DeleteFunc(slices.Collect(maps.Keys(s.Spec.Vars)), func(name string) bool {
		return plan.Config != nil && plan.Config.RootModule != nil && plan.Config.RootModule.Variables[name] != nil
	})
	if len(unknown) > 0 {
		return fmt.Errorf("vars sets %s, which the module doesn't declare. Correct the name, or declare the variable", text.List(unknown, 5))
	}
	return nil
}

func (s *session) apply(ctx context.Context) error {
	// Terraform would apply a plan again after a kill that saved no state. Once
	// moved, this one can't be found a second time.
	spent := filepath.Join(s.scratch, "plan")
	if err := os.Rename(s.PlanFile, spent); errors.Is(err, fs.ErrNotExist) {
		s.out.NoPlan = true
		return nil
	} else if err != nil {
		return err
	}
	err := s.whenUnlocked(ctx, "apply", func(tf *tfexec.Terraform) error {
		return tf.ApplyJSON(ctx, s.output, tfexec.DirOrPlan(spent))
	})
	if err == nil {
		return nil
	}
	if s.out.Unsaved = Unsaved(s.Spec.Dir); s.out.Unsaved != "" {
		return fmt.Errorf("%s\n%w", DescribeUnsaved(s.out.Unsaved), err)
	}
	return err
}

// Unsaved returns the path of an errored.tfstate in a root module, or in Terragrunt's copy of it.
func Unsaved(dir string) (path string) {
	const name = "errored.tfstate"
	if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
		return filepath.Join(dir, name)
	}
	_ = filepath.WalkDir(filepath.Join(dir, ".terragrunt-cache"), func(p string, e fs.DirEntry, err error) error {
		switch {
		case err == nil && e.Name() == name:
			path = p
			return fs.SkipAll
		case err == nil && e.IsDir() && strings.HasPrefix(e.Name(), ".") && e.Name() != ".terragrunt-cache":
			return fs.SkipDir
		}
		return nil
	})
	return path
}

// DescribeUnsaved says what an errored.tfstate is, and what to do with it.
func DescribeUnsaved(path string) string {
	return fmt.Sprintf("Terraform could not save its state, so the backend's is out of date. The newer one is kept on the worker, in %s.\n"+
		"Nothing more is planned or applied until you upload it with terraform state push, and then move the file away.", path)
}
