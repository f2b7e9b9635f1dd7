package terraform

import (
	"slices"
	"strings"
	"time"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/terraform/guard"
	"github.com/refit-project/refit/spec"
)

// maxResources bounds the addresses in the report of an apply.
const maxResources = 40

// NewJob returns the job for a step's plan, its apply, or its look at an output. The caller adds its files, and the Key if MayAsk.
func NewJob(in contract.TerraformInput, work contract.Work) *Job {
	job := &Job{Spec: Locate(*in.Spec.Terraform, in.Dir), Apply: work.Key == in.Apply().Key, Unlock: in.Unlock}
	if work.Key == in.Output().Key {
		job.Output = in.RevisionOutput
	}
	if !in.Probe {
		job.LockWait = time.Duration(in.Spec.Validate.Timeout)
	}
	if MayAsk(in, work) {
		job.Consent = in.Consent
	}
	return job
}

// MayAsk is true for a plan that a person may be asked about.
func MayAsk(in contract.TerraformInput, work contract.Work) bool {
	policy := guard.PolicyOf(*in.Spec.Terraform)
	return (policy.AskAlways || policy.AskToDestroy) && work.Key == in.Plan().Key
}

// JudgePlan adds to a plan's outcome what the plan would change, and the guard's verdict on that.
func JudgePlan(in contract.TerraformInput, plan contract.TerraformResult, out *contract.Outcome) {
	out.Pending, out.Host = plan.Pending, plan.Host
	out.Summary, out.Changes = guard.Summary(plan.Changes), guard.Lines(plan.Changes)
	out.Destroys = guard.Destroyed(plan.Changes)
	out.Verdict = guard.Judge(plan.Changes, guard.PolicyOf(*in.Spec.Terraform), in.Consent)
}

// WillApply is false for a plan whose file is not needed: after an answer, a new one is made.
func WillApply(in contract.TerraformInput, planned contract.Outcome) bool {
	return !in.Probe && planned.Pending && planned.Verdict.Refusal == "" && planned.Verdict.Question == ""
}

// ReportApply adds to an apply's outcome how far it came, and the consent that is left after that.
func ReportApply(in contract.TerraformInput, plan contract.TerraformResult, p Progress, out *contract.Outcome) {
	out.Consent = guard.ConsentAfter(in.Consent, plan.Changes, p.Done)
	out.Done, out.InFlight = text.Cap(p.Done, maxResources), text.Cap(p.InFlight, maxResources)
}

// Locate returns a step with absolute paths.
func Locate(t spec.Terraform, dir contract.Dir) spec.Terraform {
	t.Dir, t.VarFiles, t.BackendConfig = dir.Path(t.Dir), dir.Paths(t.VarFiles), slices.Clone(t.BackendConfig)
	for i, setting := range t.BackendConfig {
		if !strings.Contains(setting, "=") {
			t.BackendConfig[i] = dir.Path(setting)
		}
	}
	return t
}
