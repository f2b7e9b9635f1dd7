package preflight

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/kube/await"
	"github.com/refit-project/refit/internal/terraform"
	"github.com/refit-project/refit/internal/terraform/guard"
	"github.com/refit-project/refit/internal/terraform/tfconfig"
	"github.com/refit-project/refit/spec"
)

const maxPlanError = 4 << 10

// progress is what a run will have done when it comes to a step.
type progress struct {
	// changed is true once any step but an approval has run.
	changed bool
	// applied has the Terraform steps whose plans are not known to be empty.
	applied []spec.Step
}

// terraformPlans plans and guards the Terraform steps. A run leaves out its first change, which
// guards its own plan in time, and the plans that could refuse nothing yet.
func (c *checker) terraformPlans(ctx context.Context, _ target) {
	var soFar progress
	for i, step := range c.Upgrade.Steps {
		if !step.Changes().ByRefit() || Past(step, c.plan.From) {
			continue
		}
		if step.Terraform != nil {
			wanted := c.Details || ((soFar.changed || c.backendIsUnknown(step)) && c.outage == nil && soFar.sameState(step) == "")
			if !wanted || !c.terraformPlan(ctx, step, soFar, &c.plan.Steps[i]) {
				soFar.applied = append(soFar.applied, step)
			}
		}
		soFar.changed = true
	}
}

// sameState names the last step that will have changed this one's state.
func (p progress) sameState(step spec.Step) string {
	t := step.Terraform
	for _, earlier := range slices.Backward(p.applied) {
		if e := earlier.Terraform; filepath.Clean(e.Dir) == filepath.Clean(t.Dir) && e.Workspace == t.Workspace && slices.Equal(e.BackendConfig, t.BackendConfig) {
			return earlier.Name
		}
	}
	return ""
}

// reliesOn names the last step whose apply may change this one's plan. Terragrunt has dependencies beside data sources.
func (p progress) reliesOn(step spec.Step, plan terraform.Outcome) string {
	if len(p.applied) > 0 && (plan.ReadsData || step.Terraform.Binary == spec.BinaryTerragrunt) {
		return p.applied[len(p.applied)-1].Name
	}
	return p.sameState(step)
}

// terraformPlan reports whether the step is known to have nothing to apply.
func (c *checker) terraformPlan(ctx context.Context, step spec.Step, soFar progress, planned *spec.PlannedStep) (empty bool) {
	object, t := "step "+step.Name, step.Terraform
	planned.Summary = t.Dir + ": not planned"
	if c.cannotPlan(object) {
		return false
	}
	plan, err := c.previewModule(ctx, terraform.Locate(*t, c.Dir))
	if ctx.Err() != nil {
		c.outage = ctx.Err()
		return false
	}
	if unclear, is := errors.AsType[terraform.UnclearWorkspace](err); is {
		c.report(spec.FindingTerraformWorkspaceUnclear, object, unclear.Remedy, "It names no workspace, and %s.", unclear.Choice)
		return false
	}
	if c.backendIsUnknown(step) && !c.judgeBackend(step, plan.Backend) {
		return false
	}
	if err != nil {
		report, remedy := c.report, "Mend that, or plan with credentials that can read the state and the resources."
		if soFar.changed {
			report, remedy = c.warn, "Mend that, unless an earlier step does. The run plans and guards this step when it comes to it."
		}
		report(spec.FindingTerraformPlanFailed, object, remedy, "What it would change or destroy is unknown: %s", text.Clip(err.Error(), maxPlanError))
		c.plan.Findings[len(c.plan.Findings)-1].NotChecked = true
		return false
	}
	planned.Summary, planned.After = t.Dir+": "+guard.Summary(plan.Changes), soFar.reliesOn(step, plan)
	if plan.Pending && len(plan.Changes) == 0 {
		planned.Summary = t.Dir + ": only outputs change"
	}
	c.poolsLeftBehind(step, plan.Changes)
	policy := guard.PolicyOf(*t)
	if c.Details {
		planned.Terraform = new(guard.Preview(plan.Changes, policy))
	}
	c.guardPlan(object, plan.Changes, policy, planned.After)
	if !soFar.changed {
		c.planRollers(ctx, step, plan.Rollers)
		c.planTemplates(ctx, step, plan.Rollers)
	}
	return !plan.Pending && planned.After == ""
}

// cannotPlan is true if a finding has said why a plan would fail, or would start from the wrong state.
// One that is waived is marked, or the step would seem to have passed the guard.
func (c *checker) cannotPlan(object string) (found bool) {
	causes := []spec.FindingID{
		spec.FindingTerraformDirMissing, spec.FindingTerraformVarFileUnusable, spec.FindingProgramMissing, spec.FindingTerraformStateUnsaved,
		spec.FindingTerraformStateLocal, spec.FindingTerraformSettingIgnored, spec.FindingTerraformBackendUnclear,
	}
	marked, _ := waive(c.plan.Findings, c.Upgrade.Waive)
	for i, f := range marked {
		if f.Object == object && slices.Contains(causes, f.ID) {
			found, c.plan.Findings[i].NotChecked = true, f.Severity == spec.SeverityWaived
		}
	}
	return found
}

// backendIsUnknown is true if a step runs in a new checkout, and its files don't show where its state is.
func (c *checker) backendIsUnknown(step spec.Step) bool {
	return slices.ContainsFunc(c.plan.Findings, func(f spec.Finding) bool {
		return f.ID == spec.FindingTerraformBackendUnknown && f.Object == "step "+step.Name
	})
}

// judgeBackend replaces that doubt with what a plan has found, and reports whether the step can go on.
func (c *checker) judgeBackend(step spec.Step, found tfconfig.Backend) bool {
	if found != tfconfig.Unknown {
		c.plan.Findings = slices.DeleteFunc(c.plan.Findings, func(f spec.Finding) bool {
			return f.ID == spec.FindingTerraformBackendUnknown && f.Object == "step "+step.Name
		})
	}
	if found == tfconfig.Local {
		c.stateInCheckout(step)
	}
	return found != tfconfig.Local
}

// planning keeps refit plan to one Terraform at a time. The clusters of a fleet have their own data folders, but may share
// a module's lock file, Terragrunt's cache and the plugin cache, none of which bears two writers.
var planning sync.Mutex

// awaitTerraformTurn makes no run wait for another.
func (c *checker) awaitTerraformTurn() (done func()) {
	if !c.Details {
		return func() {}
	}
	planning.Lock()
	return planning.Unlock
}

func (c *checker) previewModule(ctx context.Context, t spec.Terraform) (plan terraform.Outcome, err error) {
	defer c.awaitTerraformTurn()()
	if c.Details { // a run's own init would write it anyway
		restore := terraform.KeepLockFile(t.Dir)
		defer func() { err = errors.Join(err, restore()) }()
	}
	await.Say(ctx, "planning "+t.Dir)
	defer await.Say(ctx, "")
	return terraform.Preview(ctx, t, c.Secrets())
}

func (c *checker) guardPlan(object string, changes []contract.PlannedChange, policy guard.Policy, after string) {
	refusal := guard.Judge(changes, policy, contract.Consent{}).Refusal
	cause, remedy := guard.Objection(changes, policy.AllowDestroy)
	switch {
	case cause == "" && refusal == "":
	case after != "":
		c.warn(spec.FindingTerraformDestroys, object, "The run guards it again after step "+after+". "+remedy, "It may plan differently after step %s, but today %s", after, cmp.Or(cause, refusal))
	case refusal != "":
		c.report(spec.FindingTerraformDestroys, object, cmp.Or(remedy, "Or take approval out of the step."), "The guard refuses it: %s", cmp.Or(cause, refusal))
	default:
		c.warn(spec.FindingTerraformDestroys, object, remedy, "The run will stop and ask, since %s", cause)
	}
}

// planRollers makes the check that follows the guard in a run.
func (c *checker) planRollers(ctx context.Context, step spec.Step, found contract.Rollers) {
	c.read(ctx, "system-upgrade Plans", func() error {
		refusal, err := applyRefusal(ctx, c.Subject, step.Name, found)
		if refusal != "" && err == nil {
			c.report(spec.FindingOtherOwnerPlan, "step "+step.Name, "Change the module or the upgrade file as that says.", "Its apply would be refused: %s", refusal)
		}
		return err
	})
}
